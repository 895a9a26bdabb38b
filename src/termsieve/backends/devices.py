"""The `Device` protocol, which holds every operation written for both the CPU and the GPU, and
`get_device`, which opens one of the two.
"""

from __future__ import annotations

import logging
import math
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np

from termsieve.backends.formula import Formula
from termsieve.core.errors import TermsieveError, require_choice
from termsieve.core.matrices import Array, ClassTables, Csr, Weighting
from termsieve.core.options import DEVICES
from termsieve.core.threads import thread_count

GPU_WORTHY_BYTES = 64 << 20  # with less, the CPU is done before CUDA has started
LEAST_CAPABILITY = 75  # the oldest target of NVRTC 13

_NO_CUPY = "CuPy is not installed (the package's `cuda` extra brings it)"


class Index(Protocol):
    def nearest(self, queries: Csr, k: int) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the `k` known rows with the largest dot product, and those products."""


class Device(Protocol):
    """`Array`, and the structures made of it, are on the device; `np.ndarray` is on the host.

    Labels are int32 class numbers. With `inplace`, the result may overwrite the matrix given.
    """

    name: str
    engine: str  # what runs the stages that we write ourselves
    xp: Any  # numpy or cupy

    def describe(self) -> str:
        """The hardware, in a few words."""

    def upload(self, array: np.ndarray) -> Array: ...

    def download(self, array: Array) -> np.ndarray: ...

    def tabulate(self, counts: Csr, labels: np.ndarray, n_classes: int) -> ClassTables:
        """The class tables of the documents whose label is not negative."""

    def score(self, tables: ClassTables, formula: Formula, weights: np.ndarray | None) -> Array:
        """For each term, the weighted sum of the formula over classes; with None, the maximum.

        It is SKIPPED if every class skips the term, and NaN if any gives no finite number.
        """

    def take_columns(
        self, matrix: Csr, column_of: Array, n_terms: int, *, inplace: bool = False
    ) -> Csr:
        """Move each column to its place in `column_of` (int32), and drop those with -1."""

    def weigh(self, counts: Csr, weighting: Weighting, *, inplace: bool = False) -> Csr: ...

    def multiply(self, matrix: Csr, dense: Array) -> Array:
        """`matrix @ dense[:-1] + dense[-1]` in float64, for float32 weights and `dense`."""

    def class_sums(self, matrix: Csr, labels: np.ndarray, n_classes: int) -> Array:
        """The sum of each class's rows, as float64 [class, term]."""

    def index(self, known: Csr) -> Index:
        """These rows, made ready for searching."""


class CpuDevice:
    """The loops of `cpu/` as a `Device`. They are imported when it is opened."""

    name = "cpu"
    engine = "Numba"
    xp: Any = np
    upload = download = staticmethod(np.asarray)

    def __init__(self) -> None:
        from termsieve.backends.cpu import neighbours, rows, scoring, tables

        self.tabulate = tables.tabulate
        self.score = scoring.score
        self.take_columns = rows.take_columns
        self.weigh = rows.weigh
        self.multiply = rows.multiply
        self.class_sums = rows.class_sums
        self.index = neighbours.CpuIndex

    def describe(self) -> str:
        return f"CPU, {thread_count()} thread{'s' * (thread_count() > 1)}"


def get_device(name: str, n_bytes: float = math.inf) -> Device:
    """The device for so much input. `gpu` without one is an error, never a quiet CPU run.

    The GPU is the card that is current on this thread, as `cupy.cuda.Device` sets it.
    """
    require_choice("device", name, DEVICES)
    if name == "cpu" or (name == "auto" and n_bytes < GPU_WORTHY_BYTES):
        return _open("cpu")
    device = _open(name, current_card())
    if device.name == "gpu":
        restore_pool(device)
    return device


@cache
def _open(name: str, card: int = 0) -> Device:
    """There is one object for each card, since callers keep their arrays by device."""
    if name == "cpu":
        return CpuDevice()
    obstacle = gpu_obstacle(card)
    if name == "auto":
        if obstacle not in (None, _NO_CUPY):
            logging.getLogger("termsieve").warning("Using the CPU, as %s.", obstacle)
        return _open("cpu") if obstacle else _open("gpu", card)
    if obstacle:
        raise TermsieveError(
            f"No GPU can be used: {obstacle}. Use --device cpu to run without one."
        )
    from termsieve.backends.gpu.device import GpuDevice

    return GpuDevice()


def restore_pool(device: Device) -> None:
    """Undo what cuDF or cuML did to CuPy if a Dask-CUDA worker or the user imported them.

    An allocator of the user's own stays, and so does RMM's once it has been given a pool.
    """
    cupy, hook = device.xp, sys.modules.get("rmm.allocators.cupy")
    if cupy.cuda.get_allocator() is getattr(hook, "rmm_cupy_allocator", False):
        resources = sys.modules["rmm"].mr
        if isinstance(resources.get_current_device_resource(), resources.CudaMemoryResource):
            cupy.cuda.set_allocator(cupy.get_default_memory_pool().malloc)


def current_card() -> int:
    if not sys.modules.get("cupy"):  # until it is imported, no other card can have been chosen
        return 0
    import cupy  # waits for another thread that is importing it

    return cupy.cuda.Device().id if cupy.cuda.is_available() else 0


def on_current_card[Item, Result](work: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """`work` for other threads to run, which would each start on card 0."""
    import cupy

    card = current_card()

    def run(item: Item) -> Result:
        cupy.cuda.Device(card).use()
        return work(item)

    return run


def gpu_holds(n_bytes: int) -> bool:
    """Whether the GPU, which must be usable, has so much memory free."""
    from termsieve.backends.gpu.launch import free_bytes

    return n_bytes < GPU_WORTHY_BYTES or n_bytes < free_bytes()


@cache
def gpu_obstacle(card: int = 0) -> str | None:
    """Why this card cannot be used, or None if it can."""
    try:
        import cupy
    except ImportError as error:
        return f"CuPy fails to load ({str(error).strip()})" if find_spec("cupy") else _NO_CUPY
    try:
        capability = int(cupy.cuda.Device(card).compute_capability)
    except RuntimeError as error:  # which `cupy.cuda.is_available` would swallow
        return _driver_obstacle(cupy.cuda.runtime) or f"CUDA fails to start ({error})"
    if capability < LEAST_CAPABILITY:
        return (
            f"card {card} has compute capability {capability / 10:.1f}, and "
            f"{LEAST_CAPABILITY / 10:.1f} or later is needed"
        )
    return None


def _driver_obstacle(runtime: Any) -> str | None:
    """A version is 1000 times the major one plus 10 times the minor, and only the major counts."""
    try:
        driver, needed = runtime.driverGetVersion(), runtime.runtimeGetVersion() // 1000
    except RuntimeError:
        return None
    if not driver:
        return "no NVIDIA driver is installed"
    if driver // 1000 < needed:
        return (
            f"the NVIDIA driver is for CUDA {driver // 1000}.{driver % 1000 // 10}, and CuPy needs "
            f"one for CUDA {needed}"
        )
    return None
