"""Texts and their labels, from a file or from memory, as one kind of thing.

A corpus with spaces between its tokens.

The model-written sample corpus inside the package.
"""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from termsieve.backends.devices import Device
from termsieve.backends.rapids import is_cudf
from termsieve.core.errors import TermsieveError
from termsieve.core.options import ReadingOptions, TextOptions, flag_of
from termsieve.core.progress import stage
from termsieve.core.texts import Texts
from termsieve.core.threads import thread_map
from termsieve.io.arrow import as_strings, as_texts, from_arrow, strings, table_of, to_arrow
from termsieve.io.columns import ColumnNames, unused
from termsieve.io.files import Data, expand
from termsieve.io.label_cells import WHOLE
from termsieve.io.reading import Corpus
from termsieve.store.cudf_input import column_readers, parquet_reader
from termsieve.store.layout import MANIFEST
from termsieve.text.counting import Batches
from termsieve.text.lexicon import WordSource
from termsieve.text.tokens import exact_lexicon, with_spaces

if TYPE_CHECKING:
    from termsieve.store.encoded import EncodedCorpus

Part = tuple[Texts, Any]  # with the Arrow array of their labels, or None
Options = TypeVar("Options", bound=TextOptions)

READING = tuple(spec.name for spec in fields(ReadingOptions))


def _nothing() -> None:
    return None


@dataclass(frozen=True)
class Source:
    parts: Callable[[], Iterator[Part]]  # each call reads from the start
    n_bytes: int  # roughly; it decides whether a GPU is worth starting
    _carried: deque[pa.Table] = field(default_factory=deque)  # read, and not yet taken
    gpu_parts: Callable[[Device], Iterator[Part]] | None = None  # `parts`, left there by cuDF
    encoded: "EncodedCorpus | None" = None  # it has the counts and labels, and `parts` refuses
    columns: Callable[[], ColumnNames | None] = _nothing  # of a file, once it has been read
    advice: Callable[[], str | None] = _nothing  # likewise, on which of them to choose

    def parts_for(self, gpu: Device | None) -> Iterator[Part]:
        return self.gpu_parts(gpu) if gpu and self.gpu_parts else self.parts()

    def texts(self) -> Iterator[Texts]:
        if self.encoded:
            return Batches.of_rows(self.encoded.whole())
        return Batches(lambda gpu: (texts for texts, _ in self.parts_for(gpu)))

    def adapt(self, options: Options) -> Options:
        """The options, with defaults that an encoded corpus can meet."""
        return self.encoded.adapt(options) if self.encoded else options

    def beside(self, results: pa.Table) -> pa.Table:
        """The carried columns of the next rows, if there are any, and then their results."""
        if not self._carried:
            return results
        waiting = pa.concat_tables(self._carried)
        self._carried.clear()
        self._carried.append(waiting[len(results) :])
        names = results.column_names
        for name in waiting.column_names:
            names.insert(-results.num_columns, unused(name, names))
        return pa.Table.from_arrays([*waiting[: len(results)].columns, *results.columns], names)

    @classmethod
    def of_texts(cls, column: Any) -> "Source":
        if hasattr(type(column), "refuse_texts"):
            manifest = column.manifest
            return cls(
                column.refuse_texts,
                manifest.n_bytes,
                encoded=column,
                columns=lambda: manifest.columns,
            )
        if is_cudf(column):
            on_host, on_gpu = column_readers(column)
            return cls(on_host, int(column.memory_usage()), gpu_parts=on_gpu)
        batches = as_texts(column)
        n_bytes = sum(batch.stream_size for batch in batches)
        return cls(lambda: ((batch, None) for batch in batches), n_bytes)

    @classmethod
    def of_file(
        cls,
        data: Data,
        *,
        labelled: bool | None,
        trained_on: ColumnNames | None = None,
        classes: Collection[str] = (),
        **how: Any,
    ) -> "Source":
        """The arguments are those of `Corpus`. One path may also be an encoded corpus."""
        if not (path := encoded_among(paths := expand(data))):
            return cls.of_corpus(
                Corpus(paths, labelled=labelled, trained_on=trained_on, classes=classes, **how)
            )
        from termsieve.store.encoded import EncodedCorpus

        if len(paths) > 1:
            raise TermsieveError(
                f"{path} is an encoded corpus, which goes with no other DATA. Give it alone, or "
                "encode all the files into one."
            )
        if given := [name for name, value in how.items() if value and value != WHOLE]:
            raise TermsieveError(
                f"{path} is an encoded corpus, which has no columns or text to read. Leave "
                f"out {flag_of(given[0])}, or give the raw texts."
            )
        source = cls.of_texts(EncodedCorpus(path))
        if trained_on and (own := source.columns()) and own.width == trained_on.width:
            trained_on.require_same_texts(own, str(path))
        return source

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> "Source":
        carried: deque[pa.Table] = deque()

        def parts() -> Iterator[Part]:
            batches = corpus.batches()
            with stage(f"Reading {Path(corpus.name).name}") as report:
                for batch in batches:
                    if batch.carried is not None:
                        carried.append(batch.carried)
                    yield from_arrow(batch.texts), batch.labels
                    report(batch.done)

        on_gpu = parquet_reader(corpus, parts)
        return cls(
            parts, corpus.n_bytes, carried, on_gpu, None, lambda: corpus.columns, corpus.advice
        )


def encoded_among(paths: list[Path]) -> Path | None:
    return next((path for path in paths if os.path.isfile(path / MANIFEST)), None)  # noqa: PTH113 (it never raises)


def segmented_tables(source: Source, user_dict: WordSource | None) -> Iterator[pa.Table]:
    """Tables with the column `text`, after `label` if the source has labels."""
    lexicon = exact_lexicon(user_dict)

    def segmented(part: Part) -> pa.Table:
        texts, labels = part
        columns = {} if labels is None else {"label": as_strings(labels)}
        cut = pa.concat_arrays([to_arrow(piece) for piece in with_spaces(texts, lexicon)])
        return table_of(columns | {"text": cut})

    tables = thread_map(segmented, source.parts())  # these run on while the caller writes
    yield next(tables, table_of({"text": strings([])}))
    yield from tables
