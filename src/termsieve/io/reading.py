"""One entry to every input format."""

import codecs
import copy
import re
import shutil
import sys
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import Any, NamedTuple

import pyarrow as pa

from termsieve.core.errors import TermsieveError, require_choice
from termsieve.io import files
from termsieve.io.arrow import Batch
from termsieve.io.columnar import read_arrow, read_parquet
from termsieve.io.columns import ColumnNames, Columns
from termsieve.io.decoding import codec_name
from termsieve.io.folder import read_folder
from termsieve.io.jsonl import parse_json
from termsieve.io.label_cells import WHOLE, LabelCells, were_kept_whole
from termsieve.io.lines import COMPRESSIONS, peek, read_blocks
from termsieve.io.plain import (
    Parser,
    parse_any,
    parse_class,
    parse_csv,
    parse_fasttext,
    parse_lines,
    structure_of,
)
from termsieve.io.request import Findings, Request
from termsieve.io.workbook import read_workbook

Reader = Callable[[Request], Iterator[Batch]]


def _of_text(parse: Parser) -> Reader:
    return lambda request: parse(read_blocks(request), request)


# By suffix, or by --input-format.
READERS: dict[str, Reader] = {
    "parquet": read_parquet,
    **dict.fromkeys(["arrow", "feather"], read_arrow),
    "csv": _of_text(partial(parse_csv, delimiters=",;\t")),
    "tsv": _of_text(partial(parse_csv, delimiters="\t,;")),
    **dict.fromkeys(["json", "jsonl", "ndjson"], _of_text(parse_json)),
    **dict.fromkeys(["xlsx", "xlsm", "xls", "ods"], read_workbook),
    "fasttext": _of_text(parse_fasttext),
    "lines": _of_text(parse_lines),
    "txt": _of_text(parse_any),
}
_DELIMITED = [READERS[name] for name in ("csv", "tsv", "txt")]
_PACKING_GAIN = 3  # about how much larger text is than its compressed file
_ANSWERS = {"yes": True, "no": False, True: True, False: False, None: None}


class File(NamedTuple):
    path: Path  # as it was given: standard input is read from a copy
    request: Request
    reader: Reader

    @property
    def n_bytes(self) -> int:
        path = self.request.path
        inside = path.rglob("*") if path.is_dir() else [path]
        packed = path.suffix in COMPRESSIONS or self.reader in (read_parquet, read_workbook)
        return sum(f.stat().st_size for f in inside if f.is_file()) * _PACKING_GAIN**packed


class Corpus:
    """Files, patterns, folders, or standard input as `-`. It can be read any number of times.

    With `labelled=None`, labels are read if there are any. Several text columns are joined.
    `carry` names columns to hand over beside the texts, or is "all". For a model, `trained_on` and
    `classes` are its own. With `quiet`, it does not say how it reads.
    """

    def __init__(
        self,
        data: files.Data,
        *,
        labelled: bool | None,
        text_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
        label_separator: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        input_format: str | None = None,
        delimiter: str | None = None,
        header: str | bool | None = None,
        quotes: str | bool | None = None,
        carry: str | Sequence[str] | None = None,
        trained_on: ColumnNames | None = None,
        classes: Collection[str] = (),
        quiet: bool = False,
    ) -> None:
        if input_format is not None:
            require_choice("--input-format", input_format, READERS)
        if label_separator is None and labelled is not False and were_kept_whole(classes):
            label_separator = WHOLE
        paths, self.label_separator = files.expand(data), label_separator or None
        self.name = _name_of(paths[0]) + f" and {len(paths) - 1:,} more" * (len(paths) > 1)
        self._request = Request(
            paths[0],
            self.name,
            Columns(labelled, _several(text_column), label_column, _several(carry), trained_on),
            codec_name(encoding) if encoding else None,
            sheet,
            _delimiter(delimiter),
            _yes_or_no("--header", header),
            _yes_or_no("--quotes", quotes),
            Findings(quiet),
        )
        self._input_format, self._classes = input_format, classes
        with self._request.explained():
            self.files = self._files_of(paths)

    @property
    def n_bytes(self) -> int:
        """Roughly how much text there is."""
        return sum(file.n_bytes for file in self.files)

    @property
    def columns(self) -> ColumnNames | None:
        """Those of the first file, once it has been read."""
        return self._request.findings.columns

    def advice(self) -> str | None:
        """What the first table's columns hold, for a user who may have chosen the wrong ones."""
        if (table := self._request.findings.table) is None:
            return None
        return f"{self._request.columns.advice(table)}:\n{table.contents()}"

    def each_file(self) -> Iterator["Corpus"]:
        for file in self.files:
            one = copy.copy(self)
            one.files, one.name = [file], file.request.name
            yield one

    def batches(self) -> Iterator[Batch]:
        """Every row, in order. No batch is empty, so an input with no rows yields nothing.

        A missing file, or a missing column in the first, raises TermsieveError at once, and a
        later fault when it is met.
        """
        with self.files[0].request.explained():
            return self._joined(self.files[0].reader(self.files[0].request))

    def _joined(self, first: Iterator[Batch]) -> Iterator[Batch]:
        cells, shape = LabelCells(self.label_separator), None
        sizes = [file.n_bytes + 1 for file in self.files] if len(self.files) > 1 else [1]
        before, total = 0, sum(sizes)
        for (_, request, reader), size in zip(self.files, sizes, strict=True):
            n_rows = 0
            with request.explained():
                for batch in reader(request) if before else first:
                    if not len(batch.texts):
                        continue
                    if _shape(batch) != (shape := shape or _shape(batch)):
                        raise TermsieveError(
                            f"{request.name} has {_shape(batch)}, and the files before it have "
                            f"{shape}. Give files with the same columns."
                        )
                    labels = batch.labels and cells.read(batch.labels, request.name, n_rows)
                    n_rows += len(batch.texts)
                    yield replace(batch, labels=labels, done=(before + batch.done * size) / total)
            before += size
        pa.default_memory_pool().release_unused()
        cells.finish(self.name)

    def _files_of(self, paths: list[Path]) -> list[File]:
        if len(paths) == 1 and paths[0].is_dir() and self._input_format != "txt":
            inside = files.texts_directly_in(paths[0])
            if classes := self._as_classes(inside, in_folder=True):
                return classes
            if inside and self._input_format == "lines":
                paths = inside
        paths = [p for path in paths for p in (path.is_dir() and files.shards_in(path)) or [path]]
        return self._as_classes(paths, in_folder=False) or list(map(self._file, paths))

    def _as_classes(self, paths: list[Path], *, in_folder: bool) -> list[File]:
        """The files as one class each, with a text a line, if that is what they are.

        Those of a folder may be one text each instead, so they must have more lines than there are
        files, and where labels are not needed also no blank ones between paragraphs.
        """
        labelled, told = self._request.columns.labelled, self._input_format == "lines"
        if len(paths) < 2 or not all(path.is_file() for path in paths):
            return []
        names, each = files.class_names(paths), list(map(self._file, paths))
        if any(file.reader not in (READERS["txt"], READERS["lines"]) for file in each):
            return []
        if not (told and labelled):
            known = set(names) <= set(self._classes)
            if not files.are_class_names(names, self._classes) or (labelled is False and not known):
                return []
            sample = each[:: len(each) // 20 + 1]
            starts = [peek(read_blocks(file.request))[0] for file in sample]
            if not told and any(map(structure_of, starts, (file.request for file in sample))):
                return []
            lines = [start.lines(2000) for start in starts]
            many = median(map(len, lines)) >= max(len(paths), 1 if labelled else 10)
            dense = sum(some.count("") for some in lines) <= 0.1 * sum(map(len, lines))
            if in_folder and not (told or known or (many and (labelled or dense))):
                return []
        self._request.say("each file is a class, and each line a text.")
        return [
            file._replace(reader=_of_text(partial(parse_class, label=name)))
            for file, name in zip(each, names, strict=True)
        ]

    def _file(self, path: Path) -> File:
        request = self._request
        if path.is_dir():
            reader: Reader = read_folder
        else:
            reader = READERS.get(self._input_format or files.format_of(path), READERS["txt"])
        if request.sheet is not None and reader is not read_workbook:
            raise TermsieveError(f"{path} is not a workbook. Leave out --sheet.")
        for name in ("delimiter", "quotes", *["header"] * (reader is not read_workbook)):
            if getattr(request, name) is not None and reader not in _DELIMITED:
                raise TermsieveError(f"{path} is not read as CSV or TSV. Leave out --{name}.")
        if str(path) != "-" and not path.exists():
            raise TermsieveError(f"{path} does not exist. Check the path.")
        stored = self._spool(path) if str(path) == "-" or path.is_fifo() else path
        return File(path, replace(request, path=stored, name=_name_of(path)), reader)

    def _spool(self, pipe: Path) -> Path:
        """A pipe can be read only once, so it is copied to a file that lasts as long as we do."""
        spooled = Path(mkdtemp(prefix="termsieve-"), pipe.name)
        weakref.finalize(self._request.findings, shutil.rmtree, spooled.parent, ignore_errors=True)
        opened = nullcontext(sys.stdin.buffer) if str(pipe) == "-" else pipe.open("rb")
        with opened as stream, spooled.open("wb") as file:
            shutil.copyfileobj(stream, file)
        return spooled


def read_corpus(data: files.Data, *, labelled: bool | None, **how: Any) -> Iterator[Batch]:
    """The batches of a `Corpus`, which takes the same arguments."""
    return Corpus(data, labelled=labelled, **how).batches()


def _shape(batch: Batch) -> str:
    fields = [] if batch.carried is None else batch.carried.schema
    carried = [f"{field.name} ({str(field.type).removeprefix('large_')})" for field in fields]
    return ", ".join(["no labels" if batch.labels is None else "labels", *carried])


def _name_of(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def _several(names: str | Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _yes_or_no(flag: str, answer: str | bool | None) -> bool | None:
    if answer not in _ANSWERS:
        require_choice(flag, answer, ("yes", "no"))
    return _ANSWERS[answer]


def _delimiter(typed: str | None) -> str | None:
    """With `tab`, and the escapes `\\t` and `\\x01`, as a shell leaves them."""
    if typed is None:
        return None
    delimiter = re.sub(
        r"\\t|\\x[0-7][0-9a-fA-F]",
        lambda escape: codecs.decode(escape[0], "unicode_escape"),
        r"\t" if typed == "tab" else typed,
    )
    if not delimiter or set(delimiter) & set('"\r\n\0'):
        raise TermsieveError(f"--delimiter cannot be {typed!r}. Give what stands between cells.")
    return delimiter
