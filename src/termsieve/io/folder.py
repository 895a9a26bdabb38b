"""A folder per class, with one text a file."""

import io
import logging
import os
import re
import shlex
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from termsieve.core.errors import TermsieveError
from termsieve.io import arrow
from termsieve.io.arrow import Batch, is_utf8, runs, strings
from termsieve.io.columns import Layout, listing
from termsieve.io.decoding import (
    MARK_ERRORS,
    Damage,
    detect,
    encoding_note,
    is_utf8_text,
    refuse_other_kinds,
    sure_encoding,
)
from termsieve.io.request import Request

SAMPLE_FILES = 20
LITTER = re.compile(  # Hugging Face leaves the results of `map` in cache-*.arrow
    r"\..*|~\$.*|.*~|__MACOSX|Thumbs\.db|desktop\.ini|cache-[0-9a-f]{16}\w*\.arrow", re.IGNORECASE
)
NOT_A_TEXT = re.compile(
    r"\.(csv|tsv|jsonl|parquet|arrow|xlsx?|docx?|pptx?|pdf|jpe?g|png|gif|zip|rar|7z|gz|bz2|xz|zst)$",
    re.IGNORECASE,
)
SPLIT = re.compile(
    r"(?:.*[._ -])?(train|test|dev|val|valid|validation|eval)(?:ing)?"
    r"(?:[._ -]?(?:set|data)|[._ -].*)?|(训练|测试|验证)集?",
    re.IGNORECASE,
)
_UNLABELLED = re.compile(r"unsup|unlabell?ed", re.IGNORECASE)  # as in the IMDb reviews
_SURE = 0.5  # chardet's confidence in a file of a paragraph or more


def read_folder(request: Request, *, is_class: bool = False) -> Iterator[Batch]:
    """A table with the columns file, text and, if the folder is a class or holds classes, label."""
    root, labelled = request.path, request.columns.labelled
    if is_class and root.name in ("", ".."):
        root = root.resolve()
    found = list(names_in(root, f"{root.name}/" * is_class))
    root = root.parent if is_class else root
    files = [file for file in found if not NOT_A_TEXT.search(file)]
    in_classes = [file for file in files if "/" in file]
    if labelled and not is_class:
        _require_class_folders(root, in_classes, told=request.input_format == "txt")
    if not files:
        raise TermsieveError(f"{request.name} holds no text files. For a table, give its path.")
    names = ["file", "text"]
    if labelled or len(in_classes) > len(files) / 2:  # the rest are a README and the like
        files, names = in_classes, [*names, "label"]
    if skipped := set(found).difference(files):
        request.say(
            f"skipped {len(skipped)} stray file(s), such as {root / min(skipped)}.", logging.WARNING
        )
    layout = request.locate_among(names)
    request.say("one text a file" + ("." if layout.label is None else ", and a class a folder."))
    return _batches(files, layout, _Decoder(request, root, files))


def names_in(folder: Path, prefix: str = "") -> Iterator[str]:
    """The paths of the files inside, with `/`, in an order that no locale or file system changes.

    They are strings, since making a `Path` takes as long as reading a small file.
    """
    with os.scandir(folder) as listed:
        entries = sorted(listed, key=lambda entry: os.fsencode(entry.name))
    for entry in entries:
        if LITTER.fullmatch(entry.name):
            continue
        if entry.is_dir():
            yield from names_in(folder / entry.name, f"{prefix}{entry.name}/")
        elif entry.is_file():
            yield prefix + entry.name


def walk(folder: Path) -> Iterator[Path]:
    return (folder / name for name in names_in(folder))


def size_of(folder: Path) -> int:
    """The bytes in its files."""
    return sum(map(os.path.getsize, names_in(folder, f"{folder}/")))


def split_named(name: str) -> str | None:
    """The part of a data set that a file or folder is named after, such as `train`."""
    return (found[1] or found[2]).lower() if (found := SPLIT.fullmatch(name)) else None


def _require_class_folders(root: Path, files: list[str], *, told: bool) -> None:
    """Refuse a folder whose own folders are not the classes, and point to one whose are."""
    folders = [folder.split("/") for folder in {file.rpartition("/")[0] for file in files}]
    tops = sorted({parts[0] for parts in folders})
    if not tops:
        raise TermsieveError(
            f"{root} has no class folders that hold text files. Lay it out as "
            f"{root / 'CLASS' / 'TEXT.txt'}, or give the path of a table. If each file is a class "
            "with a text a line, give --input-format lines."
        )
    nested = not told and all(len(parts) > 1 for parts in folders)
    if all(map(split_named, tops)) or (nested and len(tops) == 1):
        inner = next((name for name in tops if split_named(name) in ("train", "训练")), tops[0])
        raise TermsieveError(
            f"The folders in {root} ({', '.join(tops[:5])}) are not classes with their text files. "
            f"Give the one that has those, such as {root / inner}."
        )
    if nested:
        raise two_levels([root / name for name in tops], [root / "*" / "*"])


def two_levels(outer: list[Path], inner: list[Path]) -> TermsieveError:
    """The refusal of folders of folders. `inner` are patterns for the lower ones."""
    return TermsieveError(
        f"The texts lie in folders inside {listing(list(map(str, outer)))}, so either level may be "
        "the classes. For the outer folders, give --input-format txt. For the inner ones, give "
        f"{shlex.join(map(str, inner))} as the data."
    )


def _batches(files: list[str], layout: Layout, decoder: "_Decoder") -> Iterator[Batch]:
    """A character is taken for three bytes, as in Chinese."""
    cells, n_done = (decoder.name, decoder.read, decoder.label), 0
    rows = ([cells[i](file) for i in layout.positions] for file in files)
    for run in runs(((row, 3 * sum(map(len, row))) for row in rows), arrow.BATCH_BYTES):
        n_done += len(run)
        columns = dict(zip(layout.positions, map(strings, zip(*run, strict=True)), strict=True))
        yield layout.batch(columns.__getitem__, n_done / len(files))
    decoder.damage.report()


class _Decoder:
    """Decodes each file as Unicode, or else in the one other encoding that the folder uses.

    A short or damaged file says too little about that, so the surest of a sample decides.
    """

    def __init__(self, request: Request, root: Path, files: list[str]) -> None:
        self._request, self._files = request, files
        self._start = str(root / "_")[:-1]  # of each path
        self._labels: dict[str, str] = {}
        self.damage = Damage(request.name)
        self._other: str | None = None

    def read(self, file: str) -> str:
        data = _content(path := self._start + file)
        refuse_other_kinds(data, path)
        text = data.decode(self._encoding(data, path), MARK_ERRORS)
        text = text.removeprefix("\ufeff").rstrip("\0").replace("\r\n", "\n")
        return self.damage.mend(text, path)

    def label(self, file: str) -> str:
        if (folder := file.partition("/")[0]) not in self._labels:
            name = self.name(folder)
            self._labels[folder] = "" if _UNLABELLED.fullmatch(name) else name
        return self._labels[folder]

    def name(self, file: str) -> str:
        """The path inside the folder, which an archive may have left in the texts' encoding."""
        name, path = os.fsencode(file), self._start + file
        encoding = "utf-8" if is_utf8(name) else self._encoding(name, path)
        return self.damage.mend(name.decode(encoding, MARK_ERRORS), path)

    def _encoding(self, data: bytes, file: str) -> str:
        if self._request.encoding or is_utf8_text(data):
            return self._request.encoding or "utf-8"
        if _is_wide(data) and (form := detect(data)[1] or "").startswith("utf-"):
            return form
        self._other = self._other or self._choose(chain([(file, data)], self._sample()))
        return self._other

    def _choose(self, sample: Iterator[tuple[str, bytes]]) -> str:
        answers = {file: detect(data) for file, data in sample}
        sure = {
            encoding: file
            for file, (confidence, encoding) in answers.items()
            if confidence >= _SURE
        }
        if len(sure) > 1:
            both = " and ".join(
                f"{file} in {encoding}" for encoding, file in list(sure.items())[:2]
            )
            raise TermsieveError(
                f"The files of {self._request.name} seem to be in several encodings: {both}. "
                "Convert them to UTF-8, or if they are all in one, name it with --encoding."
            )
        first = next(iter(answers))
        encoding = sure_encoding(max(answers.values(), key=lambda answer: answer[0]), first)
        self._request.say(
            f"files that are not Unicode, such as {first}, are {encoding_note(encoding)}"
        )
        return encoding

    def _sample(self) -> Iterator[tuple[str, bytes]]:
        for file in self._files[:: len(self._files) // SAMPLE_FILES + 1]:
            if not (is_utf8_text(data := _content(path := self._start + file)) or _is_wide(data)):
                yield path, data


def _content(path: str) -> bytes:
    with io.FileIO(path) as file:
        return file.readall()


def _is_wide(data: bytes) -> bool:
    """Whether it may be UTF-16."""
    return data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in data.rstrip(b"\0")
