"""A source's texts as tables of segmented text."""

from collections.abc import Iterator

import pyarrow as pa

from termsieve.core.threads import thread_map
from termsieve.io.arrow import as_strings, strings, table_of, to_arrow
from termsieve.io.label_cells import WHOLE, as_written
from termsieve.store.sources import Part, Source
from termsieve.text.lexicon import WordSource
from termsieve.text.tokens import exact_lexicon, with_spaces


def segmented_tables(source: Source, user_dict: WordSource | None) -> Iterator[pa.Table]:
    """Tables with the column `text`, after `label` if the source has labels."""
    lexicon = exact_lexicon(user_dict)

    def written(labels: pa.Array) -> pa.Array:
        # Out of a list, a lone label such as `a b` could be taken for the labels `a` and `b`.
        own = source.columns()
        as_lists = own is not None and (own.separator not in (None, WHOLE) or bool(own.indicators))
        return as_strings(as_written(labels, as_lists=as_lists))

    def segmented(part: Part) -> pa.Table:
        texts, labels = part
        columns = {} if labels is None else {"label": written(labels)}
        cut = pa.concat_arrays([to_arrow(piece) for piece in with_spaces(texts, lexicon)])
        return table_of(columns | {"text": cut})

    tables = thread_map(segmented, source.parts())  # these run on while the caller writes
    yield next(tables, table_of({"text": strings([])}))
    yield from tables
