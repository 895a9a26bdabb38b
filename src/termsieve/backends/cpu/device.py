"""The CPU as a `Device`."""

from typing import Any

import numpy as np

from termsieve.backends.cpu import neighbours, rows, scoring, tables
from termsieve.core.threads import thread_count


class CpuDevice:
    name = "cpu"
    engine = "Numba"
    xp: Any = np

    upload = download = staticmethod(np.asarray)
    tabulate = staticmethod(tables.tabulate)
    score = staticmethod(scoring.score)
    take_columns = staticmethod(rows.take_columns)
    weigh = staticmethod(rows.weigh)
    multiply = staticmethod(rows.multiply)
    class_sums = staticmethod(rows.class_sums)
    index = staticmethod(neighbours.CpuIndex)

    def describe(self) -> str:
        return f"CPU, {thread_count()} thread{'s' * (thread_count() > 1)}"
