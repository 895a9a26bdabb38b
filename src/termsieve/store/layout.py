"""The folder of an encoded corpus, and the checks that come before any use of it.

    termsieve.json  the format version, text settings, classes, input files and its own checksum
    NAME.bin        a column of `TYPES`: a flat file of numbers that only grows, shard by shard
    shards.bin      for each shard, where it ends in each column and its checksum there

A shard is stored once it is in shards.bin, which is written after it. It is part of the corpus
once termsieve.json, which is replaced last, counts it in `n_shards`. Shards past that number are
what an unfinished run left, and only `encode` looks at them.
"""

import json
import mmap
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from termsieve.core import memory
from termsieve.core.archive import expect
from termsieve.core.atomic import atomic_write
from termsieve.core.errors import TermsieveError
from termsieve.core.labels import from_json, to_json
from termsieve.core.matrices import Csr
from termsieve.core.targets import Targets
from termsieve.core.texts import ID_MASK, LINK, PAIR
from termsieve.core.threads import thread_map
from termsieve.io.columns import ColumnNames
from termsieve.text.lexicon import jieba_digest
from termsieve.text.settings import TextSettings

MANIFEST = "termsieve.json"  # the file that marks a folder as an encoded corpus


Arrays = dict[str, np.ndarray]

COUNTS = {"ends": "<i8", "lengths": "<i4", "indices": "<i4", "counts": "<i4", "keys": "<i8"}
TYPES = COUNTS | {"labels": "<i4", "hashes": "<i8"}


class Columns:
    """Open files, by their names in TYPES."""

    def __init__(self, files: Mapping[str, IO[bytes]]) -> None:
        self.files = files
        self.sizes = dict.fromkeys(files, 0)

    def cut(self, sizes: Mapping[str, int]) -> None:
        """Keep so many values of each column, and go on from there."""
        for name, size in sizes.items():
            self.files[name].seek(size * np.dtype(TYPES[name]).itemsize)
            self.files[name].truncate()
            self.sizes[name] = size

    def append(self, **arrays: np.ndarray) -> None:
        for name, values in arrays.items():
            self.files[name].write(np.ascontiguousarray(values, TYPES[name]).data)
            self.files[name].flush()
            self.sizes[name] += len(values)

    def mapped(self) -> Arrays:
        return {name: map_file(file, TYPES[name]) for name, file in self.files.items()}


def map_file(file: IO[bytes], dtype: str, size: int | None = None) -> np.ndarray:
    """The first `size` values in a file, or all, read-only. The file may then be closed."""
    width = np.dtype(dtype).itemsize
    size = os.fstat(file.fileno()).st_size // width if size is None else size
    content = mmap.mmap(file.fileno(), size * width, access=mmap.ACCESS_READ) if size else b""
    return np.frombuffer(content, dtype, size)


def checksum(values: np.ndarray) -> int:
    return zlib.crc32(values.data)


def as_matrix(arrays: Arrays) -> Csr:
    indptr = memory.zeros(len(arrays["ends"]) + 1, np.int64)
    indptr[1:] = arrays["ends"]
    return Csr(indptr, arrays["indices"], arrays["counts"], len(arrays["keys"]), arrays["lengths"])


FORMAT, VERSION = "termsieve-corpus", 3
_UNCHECKED_VERSIONS = (1, 2)  # their manifests have no checksum
JOURNAL = "shards.bin"
RECORD = (2, len(TYPES))  # the shape of a shard's int64 values in the journal


@dataclass
class Manifest:
    settings: TextSettings
    openings_apart: bool = False  # see openings.py; never in version 1
    classes: list[Any] = field(default_factory=list)  # in the order that they were met
    inputs: list[dict[str, Any]] = field(default_factory=list)  # path, stamp and number of rows
    n_bytes: int = 0  # of text
    n_shards: int | None = None
    columns: ColumnNames | None = None  # those of the first input, from version 3 on
    weights: int | None = None  # the checksum of the row weights, if there are any; likewise

    def write(self, folder: Path) -> None:
        jieba = None if self.settings.segmented else jieba_digest()
        content = {"format": FORMAT, "version": VERSION, "jieba": jieba, **asdict(self)}
        content["classes"] = list(map(to_json, self.classes))
        content["checksum"] = _checksum_of(content)
        with atomic_write(folder / MANIFEST) as file:
            file.write(json.dumps(content, indent=1).encode())

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        with _damage_explained(folder):
            stored = json.loads((folder / MANIFEST).read_bytes())
            expect(stored["format"] == FORMAT, "the format")
            version, said = stored["version"], stored.pop("checksum", None)
            intact = (
                version in _UNCHECKED_VERSIONS if said is None else said == _checksum_of(stored)
            )
            later = version > VERSION
        if later:
            raise TermsieveError(
                f"{folder} has format version {version}, and this termsieve reads up to "
                f"{VERSION}. Upgrade termsieve."
                if intact
                else f"{folder / MANIFEST} is damaged, or has the later format version {version}. "
                "Upgrade termsieve if a later one wrote it, or else copy it again."
            )
        with _damage_explained(folder):
            expect(intact, "the checksum")
            del stored["format"], stored["version"]
            jieba = stored.pop("jieba")
            stored["settings"] = TextSettings.from_json(stored["settings"])
            stored["classes"] = list(map(from_json, stored["classes"]))
            stored["columns"] = ColumnNames.from_json(stored.get("columns"))
            found = cls(**stored)
            expect(len(set(found.classes)) == len(Targets.of(found.classes)), "the classes")
            for one in found.inputs:
                expect(one.keys() == {"path", "stamp", "rows"}, "an input")
                expect(type(one["path"]) is str and type(one["rows"]) is int, "an input")
            expect(type(found.n_bytes) is type(found.n_shards or 0) is int, "a size")
        if jieba not in (None, jieba_digest()):
            raise TermsieveError(
                f"{folder} was cut with another jieba dictionary than the installed one. "
                "Install that jieba, or encode the texts into a new folder."
            )
        return found


def _checksum_of(content: dict[str, Any]) -> int:
    """Of the values, so that a copy with other line endings still opens."""
    return zlib.crc32(json.dumps(content).encode())


@contextmanager
def _damage_explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise TermsieveError(
            f"{folder / MANIFEST} is damaged, or is not termsieve's ({error}). Copy it again, "
            "or encode the texts into a new folder."
        ) from error


def weights_file(folder: Path, crc: int) -> Path:
    """It is named by its content, so that new weights take effect together with the manifest."""
    return folder / f"weights-{crc:08x}.bin"


def read_weights(folder: Path, manifest: Manifest, n_rows: int) -> np.ndarray | None:
    if manifest.weights is None:
        return None
    weights = _map(path := weights_file(folder, manifest.weights), "<f8")
    if len(weights) != n_rows or checksum(weights) != manifest.weights:
        raise TermsieveError(f"{path} is damaged. Mend it with the same `termsieve encode`.")
    return weights


def stamp_of(path: Path) -> list[int] | None:
    """What changes when a file does."""
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.is_file() else None


def file_of(folder: Path, column: str) -> Path:
    return folder / f"{column}.bin"


def read_journal(folder: Path) -> np.ndarray:
    """A record for each shard that was stored."""
    values, width = _map(folder / JOURNAL, "<i8"), np.prod(RECORD)
    return values[: len(values) // width * width].reshape(-1, *RECORD).copy()


def sound_part(
    folder: Path, manifest: Manifest, journal: np.ndarray, *, check: bool = True
) -> np.ndarray:
    """The records up to the first whose shard is unfinished or damaged."""
    arrays = {name: _map(file_of(folder, name), dtype) for name, dtype in TYPES.items()}
    bounds = np.vstack([np.zeros(len(TYPES), np.int64), journal[:, 0]])

    def is_sound(i: int) -> bool:
        spans = dict(zip(TYPES, map(slice, bounds[i], bounds[i + 1]), strict=True))
        if not all(0 <= at.start <= at.stop <= len(arrays[name]) for name, at in spans.items()):
            return False
        shard = {name: arrays[name][at] for name, at in spans.items()}
        # An unfinished run has not named its classes. Its labels are compared with the input.
        n_classes = len(manifest.classes) if i < (manifest.n_shards or 0) else np.inf
        return not check or (
            list(map(checksum, shard.values())) == journal[i, 1].tolist()
            and _is_in_range(shard, spans, manifest)
            and bool(((shard["labels"] >= -1) & (shard["labels"] < n_classes)).all())
        )

    return journal[: [*thread_map(is_sound, range(len(journal))), False].index(False)]


def row_ends(journal: np.ndarray) -> np.ndarray:
    """How many rows there are up to the end of each shard."""
    return journal[:, 0, list(TYPES).index("labels")]


def columns_of(folder: Path, journal: np.ndarray) -> Arrays:
    """The columns as far as these sound shards go. What follows is not mapped, and can be cut."""
    sizes = journal[-1, 0].tolist() if len(journal) else [0] * len(TYPES)
    return {
        name: _map(file_of(folder, name), dtype, size)
        for (name, dtype), size in zip(TYPES.items(), sizes, strict=True)
    }


def _map(path: Path, dtype: str, size: int | None = None) -> np.ndarray:
    if not path.exists():
        return np.empty(0, dtype)
    with path.open("rb") as file:
        return map_file(file, dtype, size)


def _is_in_range(shard: Arrays, spans: dict[str, slice], manifest: Manifest) -> bool:
    """Whether compiled loops, which check no index, can be trusted with this shard."""
    entries, keys = spans["indices"], shard["keys"]
    ends = np.concatenate([[entries.start], shard["ends"]])
    pair_parts = np.maximum(keys >> 30 & ID_MASK, keys & ID_MASK)
    made_of = np.select([keys >= LINK, keys >= PAIR], [keys >> 32 & ID_MASK, pair_parts], -1)
    return bool(
        spans["ends"] == spans["lengths"] == spans["labels"] == spans["hashes"]
        and entries == spans["counts"]
        and ends[-1] == entries.stop
        and (ends[1:] >= ends[:-1]).all()
        and (not len(shard["indices"]) or shard["indices"].view("<u4").max() < spans["keys"].stop)
        and (
            shard["counts"].all() if manifest.openings_apart else shard["counts"].min(initial=1) > 0
        )
        and ((keys > 0) & (made_of < spans["keys"].start + np.arange(len(keys)))).all()
    )
