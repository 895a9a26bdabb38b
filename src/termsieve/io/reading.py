"""`Corpus`, the one entry to every input format."""

import codecs
import copy
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from termsieve.core.errors import TermsieveError, require_choice
from termsieve.io import files
from termsieve.io.arrow import Batch, as_text, table_of
from termsieve.io.columns import ColumnNames, Columns
from termsieve.io.decoding import codec_name
from termsieve.io.formats import READERS, files_of, name_of
from termsieve.io.label_cells import LabelCells
from termsieve.io.request import Findings, Request

_ANSWERS = {"yes": True, "no": False, True: True, False: False, None: None}


class Corpus:
    """Files, patterns, folders, or standard input as `-`. It can be read any number of times.

    With `labelled=None`, labels are read if there are any. Several text columns are joined,
    and several label columns hold 0 or 1.
    `carry` names columns to hand over beside the texts, or is "all". `marks` does the same for
    options that name a column, such as `split_column`. For a model, `trained_on`, `classes` and
    `multi_label` are its own.
    """

    def __init__(
        self,
        data: files.Data,
        *,
        labelled: bool | None,
        text_column: str | Sequence[str] | None = None,
        label_column: str | Sequence[str] | None = None,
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
        multi_label: bool = False,
        marks: Mapping[str, str] | None = None,
    ) -> None:
        if input_format is not None:
            require_choice("--input-format", input_format, READERS)
        paths, self._separator = files.expand(data), _unescaped(label_separator or "") or None
        self._remembered = trained_on.separator if trained_on else None
        self._multi_label, self._classes = multi_label, classes
        self.marks = marks or {}
        self.name = name_of(paths[0]) + f" and {len(paths) - 1:,} more" * (len(paths) > 1)
        self._request = Request(
            paths[0],
            self.name,
            Columns(
                labelled,
                _several(text_column),
                tuple(filter(None, _several(label_column))),
                _several(carry),
                trained_on,
                classes,
                self.marks,
            ),
            codec_name(encoding) if encoding else None,
            sheet,
            _delimiter(delimiter),
            _yes_or_no("--header", header),
            _yes_or_no("--quotes", quotes),
            input_format,
            Findings(),
        )
        with self._request.explained():
            self.files = files_of(paths, self._request)

    @property
    def n_bytes(self) -> int:
        """Roughly how much text there is."""
        return sum(file.n_bytes for file in self.files)

    @property
    def columns(self) -> ColumnNames | None:
        """Those of the first file, once it has been read."""
        names = self._request.findings.columns
        return names and replace(names, separator=self._separator or self._remembered)

    def expect_several(self, classes: Collection[str]) -> None:
        """From now on, read the labels as for a multi-label model with these classes."""
        self._multi_label, self._classes = True, classes

    def label_cells(self) -> LabelCells:
        """A reader of the labels, for one pass."""
        request = self._request
        classes = () if request.columns.labelled is False else self._classes
        return LabelCells(
            self._separator, request.say, self._remembered, classes, self._multi_label
        )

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
        cells, shape = self.label_cells(), None
        sizes = [file.n_bytes + 1 for file in self.files] if len(self.files) > 1 else [1]
        before, total = 0, sum(sizes)
        for (_, request, reader), size in zip(self.files, sizes, strict=True):
            with request.explained():
                for batch in reader(request) if before else first:
                    if not len(batch.texts):
                        continue
                    if self.marks and batch.carried is not None:  # files may differ in their types
                        cast = (as_text(one.combine_chunks()) for one in batch.carried.columns)
                        batch = replace(
                            batch, carried=table_of(dict(zip(self.marks, cast, strict=True)))
                        )
                    if _shape(batch) != (shape := shape or _shape(batch)):
                        raise TermsieveError(
                            f"{request.name} has {_shape(batch)}, and the files before it have "
                            f"{shape}. Give files with the same columns."
                        )
                    labels = batch.labels and cells.read(
                        batch.labels, request.name, batch.label_form
                    )
                    done = (before + batch.done * size) / total
                    yield replace(batch, labels=labels, done=done, label_form="read")
            before += size
        pa.default_memory_pool().release_unused()
        cells.finish(self.name)


def read_corpus(data: files.Data, *, labelled: bool | None, **how: Any) -> Iterator[Batch]:
    """The batches of a `Corpus`, which takes the same arguments."""
    return Corpus(data, labelled=labelled, **how).batches()


def _shape(batch: Batch) -> str:
    fields = [] if batch.carried is None else batch.carried.schema
    carried = [f"{field.name} ({str(field.type).removeprefix('large_')})" for field in fields]
    return ", ".join(["no labels" if batch.labels is None else "labels", *carried])


def _several(names: str | Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, () if names is None else names))


def _yes_or_no(flag: str, answer: str | bool | None) -> bool | None:
    if answer not in _ANSWERS:
        require_choice(flag, answer, ("yes", "no"))
    return _ANSWERS[answer]


def _unescaped(typed: str) -> str:
    """With `tab`, and the escapes `\\t` and `\\x01`, as a shell leaves them."""
    return re.sub(
        r"\\t|\\x[0-7][0-9a-fA-F]",
        lambda escape: codecs.decode(escape[0], "unicode_escape"),
        r"\t" if typed == "tab" else typed,
    )


def _delimiter(typed: str | None) -> str | None:
    if typed is None:
        return None
    if not (delimiter := _unescaped(typed)) or set(delimiter) & set('"\r\n\0'):
        raise TermsieveError(f"--delimiter cannot be {typed!r}. Give what stands between cells.")
    return delimiter
