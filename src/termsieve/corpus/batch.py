"""The unit in which every reader hands over text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import pyarrow as pa

from termsieve.corpus.arrow import as_strings, join, without_nulls

BATCH_BYTES = 4 << 20
MAX_ROW_BYTES = 256 << 20

Item = TypeVar("Item")


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a corpus."""

    texts: pa.StringArray | pa.LargeStringArray
    """Valid UTF-8 with no nulls: a missing text is empty."""
    labels: pa.StringArray | pa.LargeStringArray | None
    """From a `Corpus`, null where a label is missing or blank. None if none were asked for."""
    done: float
    """The share of the input read so far."""
    carried: pa.Table | None = None
    """Other columns, as they are in the input, if any were asked for."""

    @classmethod
    def of(
        cls,
        texts: Sequence[pa.Array],
        labels: pa.Array | None,
        done: float,
        carried: pa.Table | None,
    ) -> Self:
        """From string columns that may hold nulls. Several texts become paragraphs."""
        parts = [without_nulls(column) for column in texts]
        whole = parts[0] if len(parts) == 1 else join(list(map(as_strings, parts)), "\n\n")
        return cls(whole, labels, done, carried)


def runs(sized: Iterable[tuple[Item, int]], limit: int) -> Iterator[list[Item]]:
    """Gather (item, size) pairs, in order, into lists that each just reach `limit`."""
    run: list[Item] = []
    total = 0
    for item, size in sized:
        run.append(item)
        total += size
        if total >= limit:
            yield run
            run, total = [], 0
    if run:
        yield run
