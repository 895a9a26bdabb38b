"""The one place that knows the CPU from the GPU."""

from __future__ import annotations

import logging
import math
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from termsieve.errors import TermsieveError, require_choice

if TYPE_CHECKING:
    from termsieve.devices.base import Device

Item = TypeVar("Item")
Result = TypeVar("Result")

DEVICES = ("auto", "cpu", "gpu")
GPU_WORTHY_BYTES = 64 << 20  # with less, the CPU is done before CUDA has started
LEAST_CAPABILITY = 75  # the oldest target of NVRTC 13

_NO_CUPY = "CuPy is not installed (the package's `cuda` extra brings it)"


def get_device(name: str, n_bytes: float = math.inf) -> Device:
    """The device for so much input. `gpu` without one is an error, never a quiet CPU run.

    The GPU is the card that is current on this thread, as `cupy.cuda.Device` sets it.
    """
    require_choice("device", name, DEVICES)
    if name == "cpu" or (name == "auto" and n_bytes < GPU_WORTHY_BYTES):
        return _open("cpu")
    device = _open(name, current_card())
    if device.name == "gpu":
        from termsieve.devices.rapids import restore_pool

        restore_pool(device)
    return device


def current_card() -> int:
    if not sys.modules.get("cupy"):  # until it is imported, no other card can have been chosen
        return 0
    import cupy  # waits for another thread that is importing it

    return cupy.cuda.Device().id if cupy.cuda.is_available() else 0


def on_current_card(work: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """`work` for other threads to run, which would each start on card 0."""
    import cupy

    card = current_card()

    def run(item: Item) -> Result:
        cupy.cuda.Device(card).use()
        return work(item)

    return run


def gpu_holds(n_bytes: int) -> bool:
    """Whether the GPU, which must be usable, has so much memory free."""
    from termsieve.devices.gpu.launch import free_bytes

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


@cache
def _open(name: str, card: int = 0) -> Device:
    """There is one object for each card, since callers keep their arrays by device."""
    if name == "cpu":
        from termsieve.devices.cpu.device import CpuDevice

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
    from termsieve.devices.gpu.device import GpuDevice

    return GpuDevice()
