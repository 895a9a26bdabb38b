"""Lets a counter on the GPU ask for texts there, while every other reader gets them on the host.

An encoded corpus has no texts to give, and offers a counter its rows of counts instead.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from termsieve.devices import rapids
from termsieve.devices.base import Device
from termsieve.devices.text_format import Texts, pieces_of
from termsieve.text.lead import with_openings
from termsieve.text.settings import TextSettings
from termsieve.threads import thread_map

if TYPE_CHECKING:
    from termsieve.scale.encoded import Rows

_PIECE_BYTES = 2 << 20


class Batches(Iterator[Texts]):
    """`read(None)` gives texts on the host, and `read(gpu)` on either side. Both start afresh."""

    def __init__(
        self, read: Callable[[Device | None], Iterator[Texts]], counted: "Rows | None" = None
    ) -> None:
        self.read, self.counted = read, counted
        self._on_host: Iterator[Texts] | None = None

    @classmethod
    def of_rows(cls, rows: "Rows") -> "Batches":
        return cls(rows.corpus.refuse_texts, rows)

    def __next__(self) -> Texts:
        self._on_host = self._on_host or self.read(None)
        return next(self._on_host)


def counted_rows(batches: Iterable[Texts]) -> "Rows | None":
    return getattr(iter(batches), "counted", None)


def for_counter(
    batches: Iterable[Texts],
    settings: TextSettings,
    device: Device,
    *,
    openings_apart: bool = False,
) -> Iterable[Texts]:
    """Segmented texts may stay on the GPU. Raw ones are rewritten and cleaned on the host."""
    batches = iter(batches)
    if isinstance(batches, Batches) and settings.segmented and rapids.offers(device, "cudf"):
        return batches.read(device)
    return prepared(batches, settings, openings_apart=openings_apart)


def prepared(
    batches: Iterable[Texts], settings: TextSettings, *, openings_apart: bool = False
) -> Iterable[Texts]:
    """The same texts in the same order, rewritten and with their openings, on all cores."""

    def prepare(texts: Texts) -> Texts:
        texts = settings.rewritten(texts)
        return with_openings(texts, apart=openings_apart) if settings.lead else texts

    return batches if settings.segmented else thread_map(prepare, pieces_of(batches, _PIECE_BYTES))
