"""Runs CUDA kernels and the CuPy code around them on a Linux host with g++ 12 or later.

    with emulator.installed() as cupy:
        kernel = cupy.RawModule(code=source).get_function("scale")
        kernel((n_blocks,), (256,), (cupy.asarray(values), np.int32(len(values))))

It catches accesses outside an argument, reads of unwritten memory (by poison), missing barriers
(by shuffling threads), deadlocks, wrong arguments, and host arrays or another card's among device
arrays. It cannot catch what needs true concurrency: blocks run one after another, memory is always
coherent, and streams finish their work at once.

The script `run` installs it for a command of the shell.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from unittest.mock import patch

from . import cuda, cupy, launch, nvrtc, rmm, sparse
from .build import CompileError
from .cards import cards
from .launch import KernelError
from .pool import memory

__all__ = ["CompileError", "KernelError", "cards", "installed", "memory", "nvrtc", "with_rapids"]

CUPY = {"cupy": cupy, "cupy.cuda": cuda, "cupyx.scipy.sparse": sparse}
RMM = {"rmm": rmm, "rmm.allocators.cupy": rmm}


@contextmanager
def installed(*, seed: int = 0) -> Iterator[ModuleType]:
    """Make `import cupy` give the stand-in. `seed` fixes the order of threads in every launch.

    The real cuDF and cuML, which could not work with it, are hidden.
    """
    launch.schedule.seed(seed)
    with _importing(CUPY | dict.fromkeys(["cudf", "cuml", *RMM])):
        yield cupy


@contextmanager
def with_rapids() -> Iterator[ModuleType]:
    """Inside `installed`, import the stand-ins for cuDF, cuML and XGBoost. Yields the first."""
    from . import cudf, cuml, xgboost

    allocator = cuda.get_allocator()
    with _importing(RMM | {"cudf": cudf, "cuml": cuml}), patch("xgboost.Booster", xgboost.Booster):
        rmm.replace_cupys_pool()
        try:
            yield cudf
        finally:
            cuda.set_allocator(allocator)


@contextmanager
def _importing(modules: dict[str, ModuleType | None]) -> Iterator[None]:
    before = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(before)
