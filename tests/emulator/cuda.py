"""`cupy.cuda` for cards that finish all work at once, so streams have nothing to order."""

import ctypes
import threading
from types import SimpleNamespace

from .calls import recorded
from .cards import RUNTIME_VERSION, machine, require_current, thread
from .pool import POISON, OutOfMemoryError, pool


class Event:
    done = True

    def __init__(self, block=False, disable_timing=False, interprocess=False):
        pass

    def record(self, stream=None) -> None:
        pass

    def synchronize(self) -> None:
        pass


class Stream:
    done = True

    def __init__(self, null=False, non_blocking=False):
        self._card = None if null else thread.card

    def __enter__(self) -> "Stream":
        if self._card is not None:
            require_current(self._card, "The stream")
        _current.streams.append(self)
        return self

    def __exit__(self, *exception) -> None:
        _current.streams.pop()

    def record(self, event: Event | None = None) -> Event:
        return event or Event()

    def wait_event(self, event: Event) -> None:
        if not isinstance(event, Event):
            raise TypeError(f"wait_event needs an Event, not {event!r}.")

    def synchronize(self) -> None:
        pass


class _Current(threading.local):
    def __init__(self) -> None:
        self.streams = [Stream.null]


Stream.null = Stream(null=True)
_current = _Current()


class CUDARuntimeError(RuntimeError):
    def __init__(self, status: int, message: str):
        super().__init__(message)
        self.status = status


@recorded("cupy.cuda.runtime")
def getDeviceCount() -> int:
    if machine.driver < RUNTIME_VERSION:  # the same whether the driver is old or missing
        raise CUDARuntimeError(
            35,
            "cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime "
            "version",
        )
    if not machine.capabilities:
        raise CUDARuntimeError(100, "cudaErrorNoDevice: no CUDA-capable device is detected")
    return len(machine.capabilities)


@recorded("cupy.cuda.runtime")
def driverGetVersion() -> int:
    return machine.driver


@recorded("cupy.cuda.runtime")
def runtimeGetVersion() -> int:
    return RUNTIME_VERSION


class Device:
    def __init__(self, device: int | None = None):
        if device is None:
            getDeviceCount()
        self.id = thread.card if device is None else device

    @property
    def compute_capability(self) -> str:
        if not 0 <= self.id < getDeviceCount():
            raise CUDARuntimeError(101, "cudaErrorInvalidDevice: invalid device ordinal")
        return machine.capabilities[self.id]

    def __enter__(self) -> "Device":
        self._before = thread.card
        return self.use()

    def __exit__(self, *exception) -> None:
        thread.card = self._before

    def use(self) -> "Device":
        assert self.compute_capability
        thread.card = self.id
        return self

    def synchronize(self) -> None:
        pass


@recorded("cupy.cuda")
class UnownedMemory:
    def __init__(self, ptr: int, size: int, owner):
        self.bytes = (ctypes.c_char * size).from_address(ptr)
        self.bytes.owner = owner


@recorded("cupy.cuda")
class MemoryPointer:
    def __init__(self, mem: UnownedMemory, offset: int):
        self.bytes = memoryview(mem.bytes)[offset:]


_allocators = [pool.malloc]


@recorded("cupy.cuda")
def get_allocator():
    return _allocators[0]


@recorded("cupy.cuda")
def set_allocator(allocator) -> None:
    _allocators[0] = allocator


def is_available() -> bool:
    """Like CuPy's, it swallows the reason."""
    try:
        return getDeviceCount() > 0
    except CUDARuntimeError:
        return False


def get_current_stream() -> Stream:
    return _current.streams[-1]


def alloc_pinned_memory(size: int) -> bytearray:
    """Poisoned, and like CuPy's often longer than asked for: give np.frombuffer a count."""
    return bytearray([POISON]) * max(512, 1 << (int(size) - 1).bit_length())


def _device_properties(device: int) -> dict:
    major, minor = divmod(int(Device(device).compute_capability), 10)
    return {
        "name": b"host emulator",
        "major": major,
        "minor": minor,
        "multiProcessorCount": 2,
        "totalGlobalMem": pool.free_and_total()[1],
    }


memory = SimpleNamespace(OutOfMemoryError=OutOfMemoryError)
runtime = SimpleNamespace(
    driverGetVersion=driverGetVersion,
    runtimeGetVersion=runtimeGetVersion,
    getDeviceCount=getDeviceCount,
    getDeviceProperties=_device_properties,
    memGetInfo=pool.free_and_total,
)
