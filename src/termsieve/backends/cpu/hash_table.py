"""A hash table that numbers 63-bit keys in order of arrival, for use inside loops."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import inner, u64
from termsieve.backends.cpu.jit.simd import prefetch
from termsieve.core import memory
from termsieve.core.errors import TermsieveError
from termsieve.core.texts import HASH_FACTOR, ID_MASK, UNKNOWN

_SIZE, _LIMIT = 0, 1


class KeyTable(NamedTuple):
    """Open addressing, at most half full. A key of 0 marks a free slot."""

    slots: Array  # [slot, (key, id)]
    keys: Array  # by id
    state: Array  # the number of keys, and the most that there may be

    @property
    def size(self) -> int:
        return int(self.state[_SIZE])

    def used_keys(self) -> Array:
        return self.keys[: self.size]


def empty_table(n_keys: int, room: int) -> KeyTable:
    """For exactly `n_keys`; or with any `room`, for at least so many more, as its slots allow."""
    n_slots = table_slots(n_keys + room)
    limit = n_slots // 2 - 1 if room else n_keys
    slots, by_id = memory.zeros((n_slots, 2), np.int64), memory.empty(limit, np.int64)
    return KeyTable(slots, by_id, np.array([0, limit], np.int64))


def table_slots(n_keys: int) -> int:
    """The number of slots, a power of two, in a table for so many keys."""
    if n_keys > ID_MASK:
        raise TermsieveError(
            f"The corpus has too many distinct terms: the limit is {ID_MASK // 4:,}."
        )
    return 2 << n_keys.bit_length()


@inner
def intern(table: KeyTable, key: int) -> int:
    """A key's id. A new key gets the next id, or UNKNOWN if the table is at its limit."""
    slots, state = table.slots, table.state
    slot = _first_slot(key)
    while True:
        at = u64(slot & len(slots) - 1)
        if slots[at, 0] == key:
            return slots[at, 1]
        if slots[at, 0] == 0:
            term = state[_SIZE]
            if term == state[_LIMIT]:
                return UNKNOWN
            slots[at, 0], slots[at, 1], table.keys[term] = key, term, key
            state[_SIZE] = term + 1
            return term
        slot += 1


@inner
def is_full(table: KeyTable) -> bool:
    return table.state[_SIZE] == table.state[_LIMIT]


@inner
def prefetch_key(table: KeyTable, key: int) -> None:
    """Fetch the slot of a key that is soon to be looked up. Large tables miss the cache."""
    prefetch(table.slots, 2 * (_first_slot(key) & len(table.slots) - 1))


@inner
def _first_slot(key: int) -> int:
    return (key ^ key >> 29) * HASH_FACTOR >> 32
