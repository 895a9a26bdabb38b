"""Which files a user's paths and patterns stand for, and whether each of them is a class."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from termsieve.core.errors import TermsieveError
from termsieve.io.folder import NOT_A_TEXT, split_named, walk
from termsieve.io.lines import COMPRESSIONS

Data = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_SHARD_FORMATS = ("parquet", "arrow", "feather", "csv", "tsv", "jsonl", "ndjson")
_ABOUT_THE_DATA = re.compile(
    r"(readme|licen[cs]e)(\..*)?|_SUCCESS|_(common_)?metadata|(dataset_(infos?|dict)|state)\.json",
    re.IGNORECASE,
)


def as_paths(data: Any) -> list[str]:
    """The paths, if `data` is one or a list of `Path`s. A list of strings is texts."""
    if isinstance(data, str | os.PathLike):
        return [os.fspath(data)]
    listed = isinstance(data, list | tuple) and len(data) and isinstance(data[0], os.PathLike)
    return [os.fspath(path) for path in data] if listed else []


def expand(data: Data) -> list[Path]:
    """The paths in the order given, with those of a pattern sorted by name."""
    paths: list[Path] = []
    for given in as_paths(data) or list(map(str, data)):  # type: ignore[arg-type]
        if glob.escape(given) == given or os.path.lexists(given):
            paths.append(Path(given))
        elif not (found := sorted(glob.glob(given, recursive=True))):  # noqa: PTH207
            raise TermsieveError(f"There is no file {given}. Check the path.")
        else:  # `**` matches the folders as well as the files in them
            paths += [Path(p) for p in found if "**" not in given or not os.path.isdir(p)]  # noqa: PTH112
    return paths


def format_of(path: Path) -> str:
    """The suffix, before any that names a compression."""
    return _unpacked(path).suffix[1:].lower()


def shards_in(folder: Path) -> list[Path]:
    """The tables of a folder that holds nothing else."""
    shards = []
    for file in walk(folder):
        if format_of(file) in _SHARD_FORMATS:
            shards.append(file)
        elif not _ABOUT_THE_DATA.fullmatch(file.name):
            return []
    # Training on a data set's test part would go unnoticed.
    parts: dict[str, Path] = {}
    for file in shards:
        for depth, name in enumerate(steps := file.relative_to(folder).parts, 1):
            if split := split_named(name):
                stem = re.sub(r"\d[\w-]*(?=\.)", "*", name) if depth == len(steps) else name
                parts.setdefault(split, folder.joinpath(*steps[: depth - 1], stem))
                break
    if len(parts) > 1:
        raise TermsieveError(
            f"{folder} holds several parts of a data set ({', '.join(parts)}). Give one of them, "
            f"such as '{parts.get('train', next(iter(parts.values())))}'."
        )
    return shards


def texts_directly_in(folder: Path) -> list[Path]:
    """The text files of a folder that has no folders of them."""
    files = []
    for file in walk(folder):
        if not (NOT_A_TEXT.search(_unpacked(file).name) or _ABOUT_THE_DATA.fullmatch(file.name)):
            if file.parent != folder:
                return []
            files.append(file)
    return files


def class_names(files: list[Path]) -> list[str]:
    """Each file's name as a label: pos.txt and reviews.pos both give `pos`."""
    names = [_unpacked(file) for file in files]
    stems, suffixes = [name.stem for name in names], [name.suffix[1:] for name in names]
    return suffixes if len(set(stems)) == 1 and all(suffixes) else stems


def are_class_names(names: list[str], known: Collection[str] = ()) -> bool:
    """As against the parts of a data set, or numbered documents."""
    if len(set(names)) < 2:
        return False
    if set(names) <= set(known):
        return True
    numbered = len({re.sub(r"\d+", "#", name) for name in names}) <= len(names) / 2
    small_numbers = all(re.fullmatch(r"-?(0|[1-9]\d?)", name) for name in names)
    return (small_numbers or not numbered) and not all(map(split_named, names))


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
