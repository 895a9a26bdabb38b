"""One behaviour suite runs on the CPU, on the emulated GPU and on a real one."""

import re
import sys
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, settings

from termsieve.backends import devices

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_emulated_modules = {}


def forget_devices():
    devices.gpu_obstacle.cache_clear()
    devices._open.cache_clear()


def _swap_gpu_modules(incoming):
    names = [name for name in sys.modules if re.match(r"termsieve\..*[._]gpu\b", name)]
    outgoing = {name: sys.modules.pop(name) for name in names}
    sys.modules.update(incoming)
    forget_devices()
    return outgoing


@contextmanager
def emulated_gpu():
    """The real GPU back end, imported over the stand-in for CuPy."""
    import emulator

    with emulator.installed():
        real = _swap_gpu_modules(_emulated_modules)
        try:
            yield devices.get_device("gpu")
        finally:
            _emulated_modules.update(_swap_gpu_modules(real))


def _open(name):
    if name == "emulated":
        if sys.platform != "linux":
            pytest.skip("the emulator needs Linux")
        with emulated_gpu() as device:
            yield device
    elif name == "gpu" and devices.gpu_obstacle():
        pytest.skip("needs a CUDA device")
    else:
        yield devices.get_device(name)


_GPUS = [
    pytest.param("emulated", marks=pytest.mark.kernels),
    pytest.param("gpu", marks=pytest.mark.gpu),
]


@pytest.fixture(params=["cpu", *_GPUS])
def device(request):
    yield from _open(request.param)


@pytest.fixture(params=_GPUS)
def gpu(request):
    yield from _open(request.param)


@pytest.fixture
def emulated():
    yield from _open("emulated")
