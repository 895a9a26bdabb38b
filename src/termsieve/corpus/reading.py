"""One entry to every input format."""

import logging
import os
import shutil
import sys
import unicodedata
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pyarrow as pa

from termsieve.corpus.arrow import compute
from termsieve.corpus.batch import Batch
from termsieve.corpus.columns import Columns
from termsieve.corpus.decoding import codec_name
from termsieve.corpus.delimited import parse_delimited
from termsieve.corpus.folder import read_folder
from termsieve.corpus.jsonl import parse_json
from termsieve.corpus.lines import COMPRESSIONS, Block, read_blocks
from termsieve.corpus.parquet import read_parquet
from termsieve.corpus.plain import parse_any, parse_fasttext, parse_lines
from termsieve.corpus.request import Request
from termsieve.corpus.workbook import read_workbook
from termsieve.errors import TermsieveError, require_choice

Reader = Callable[[Request], Iterator[Batch]]


def _of_text(parse: Callable[[Iterator[Block], Request], Iterator[Batch]]) -> Reader:
    return lambda request: parse(read_blocks(request), request)


# By suffix, or by --input-format.
READERS: dict[str, Reader] = {
    "parquet": read_parquet,
    "csv": _of_text(partial(parse_delimited, delimiters=",;\t")),
    "tsv": _of_text(partial(parse_delimited, delimiters="\t,;")),
    **dict.fromkeys(["json", "jsonl", "ndjson"], _of_text(parse_json)),
    **dict.fromkeys(["xlsx", "xlsm", "xls", "ods"], read_workbook),
    "fasttext": _of_text(parse_fasttext),
    "lines": _of_text(parse_lines),
    "txt": _of_text(parse_any),
}
_PACKING_GAIN = 3  # about how much larger text is than its compressed file


class Corpus:
    """A file, a folder per class, or standard input as `-`. It can be read any number of times.

    With `labelled=None`, labels are read if there are any. Several text columns are joined.
    `carry` names columns to hand over beside the texts, or is "all".
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        labelled: bool | None,
        text_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        input_format: str | None = None,
        carry: str | Sequence[str] | None = None,
    ) -> None:
        path = Path(path)
        self.reader = _reader(path, input_format)
        if sheet is not None and self.reader is not read_workbook:
            raise TermsieveError(f"{path} is not a workbook. Leave out --sheet.")
        columns = Columns(labelled, _several(text_column), label_column, _several(carry))
        encoding = codec_name(encoding) if encoding else None
        self.name = "standard input" if str(path) == "-" else str(path)
        if str(path) == "-" or path.is_fifo():
            path = self._spool(path)
        self.request = Request(path, self.name, columns, encoding, sheet)

    @property
    def n_bytes(self) -> int:
        """Roughly how much text there is."""
        path = self.request.path
        files = path.rglob("*") if path.is_dir() else [path]
        packed = path.suffix in COMPRESSIONS or self.reader in (read_parquet, read_workbook)
        return sum(f.stat().st_size for f in files if f.is_file()) * _PACKING_GAIN**packed

    def batches(self) -> Iterator[Batch]:
        """Every row, in order. No batch is empty, so an input with no rows yields nothing.

        A missing file or column raises TermsieveError at once, and a later fault when it is met.
        """
        with self.request.explained():
            return self._watched(self.reader(self.request))

    def _watched(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        labels: set[str] = set()
        with self.request.explained():
            for batch in batches:
                if batch.labels is not None:
                    labels.update(filter(None, compute("unique", batch.labels).to_pylist()))
                if len(batch.texts):
                    yield batch
        pa.default_memory_pool().release_unused()
        report_lookalikes(labels, self.name)

    def _spool(self, pipe: Path) -> Path:
        """A pipe can be read only once, so it is copied to a file that lasts as long as we do."""
        copy = Path(mkdtemp(prefix="termsieve-"), pipe.name)
        weakref.finalize(self, shutil.rmtree, copy.parent, ignore_errors=True)
        opened = nullcontext(sys.stdin.buffer) if str(pipe) == "-" else pipe.open("rb")
        with opened as stream, copy.open("wb") as file:
            shutil.copyfileobj(stream, file)
        return copy


def read_corpus(
    path: str | os.PathLike[str], *, labelled: bool | None, **how: Any
) -> Iterator[Batch]:
    """The batches of a `Corpus`, which takes the same arguments."""
    return Corpus(path, labelled=labelled, **how).batches()


def _reader(path: Path, input_format: str | None) -> Reader:
    if path.is_dir():
        return read_folder
    if input_format is not None:
        require_choice("--input-format", input_format, READERS)
        return READERS[input_format]
    inner = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return READERS.get(inner.suffix[1:].lower(), READERS["txt"])


def _several(names: str | Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def report_lookalikes(labels: set[str], name: str) -> None:
    """Labels stay as typed, but a stray space should not found a class unnoticed."""
    spellings: dict[str, list[str]] = {}
    for label in sorted(labels):
        key = "".join(unicodedata.normalize("NFKC", label).casefold().split())
        spellings.setdefault(key, []).append(label)
    if alike := [group for group in spellings.values() if len(group) > 1]:
        logging.getLogger("termsieve").warning(
            "%s: %d set(s) of labels differ only in spacing, width or case, such as %s. "
            "They count as separate classes.",
            name,
            len(alike),
            " and ".join(map(repr, alike[0])),
        )
