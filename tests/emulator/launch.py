"""CuPy's RawModule over host builds. Unlike CuPy, it checks what each kernel is given."""

import ctypes
import random
import threading
from functools import cache

import numpy as np

from . import build
from .array import ndarray
from .cards import OLDEST_TARGET, machine, require_current, thread

schedule = random.Random(0)  # Seeds each launch's order of blocks and threads.
_one_launch = threading.Lock()
_IGNORED_OPTIONS = {"--std=c++17", "--fmad=false"}  # The host build always behaves so.


class KernelError(Exception):
    """A kernel left its arrays, deadlocked, or was launched with an impossible shape."""


class _Parameter(ctypes.Structure):
    _fields_ = (("is_pointer", ctypes.c_bool), ("kind", ctypes.c_char), ("size", ctypes.c_uint8))

    def accepts(self, dtype: np.dtype) -> bool:
        """Signedness may differ: atomics on int64 arrays go through unsigned pointers."""
        kind = b"i" if dtype.kind in "biu" else dtype.kind.encode()
        return self.kind == b"V" or (self.kind, self.size) == (kind, dtype.itemsize)

    def __str__(self) -> str:
        name = {b"i": "integer", b"f": "float"}.get(self.kind)
        element = f"{8 * self.size}-bit {name}" if name else "any type"
        return f"a contiguous device array ({element})" if self.is_pointer else f"a {element}"


class _Kernel(ctypes.Structure):
    _fields_ = (
        ("thunk", ctypes.c_void_p),
        ("allocate_shared_memory", ctypes.CFUNCTYPE(None)),
        ("max_threads", ctypes.c_int),
        ("n_parameters", ctypes.c_int),
        ("parameters", _Parameter * 64),
    )


class _Failure(ctypes.Structure):
    _fields_ = (("caller", ctypes.c_void_p), ("message", ctypes.c_char * 256))


@cache
def _runtime() -> ctypes.CDLL:
    library = ctypes.CDLL(str(build.runtime()))
    pointer, number = ctypes.c_void_p, ctypes.c_uint
    library.launch.argtypes = (pointer, number, number, pointer, pointer, number, number, pointer)
    library.launch.restype = ctypes.c_bool
    return library


class RawModule:
    def __init__(self, *, code: str, options: tuple[str, ...] = ()):
        if not isinstance(options, tuple):
            raise TypeError("options must be a tuple")
        defines = tuple(option for option in options if option.startswith("-D"))
        if unknown := set(options) - set(defines) - _IGNORED_OPTIONS:
            raise ValueError(f"The emulator does not know the options {sorted(unknown)}.")
        self.code = code
        self._path = build.kernels(code, defines)
        self._library = ctypes.CDLL(str(self._path))

    def get_function(self, name: str) -> "RawKernel":
        try:
            return RawKernel(self, name, _Kernel.in_dll(self._library, f"kernel_{name}"))
        except ValueError:
            raise KernelError(f'The module has no extern "C" kernel named {name}.') from None

    def _quote(self, return_address: int | None) -> str:
        """The line of source that made a call, if it can be found."""
        load_address = ctypes.c_size_t.from_address(self._library._handle).value  # link_map.l_addr
        line = return_address and build.line_at(self._path, return_address - 1 - load_address)
        quoted = self.code.split("\n")[line - 1 : line] if line else []
        return "".join(f"\n  line {line}: {text.strip()}" for text in quoted)


class RawKernel:
    def __init__(self, module: RawModule, name: str, kernel: _Kernel):
        self.name = name
        self._module = module
        self._kernel = kernel

    def __call__(self, grid: tuple[int], block: tuple[int], args: tuple) -> None:
        if int(capability := machine.capabilities[thread.card]) < OLDEST_TARGET:
            raise build.CompileError(
                f"nvrtc: invalid value for --gpu-architecture: sm_{capability}"
            )
        n_blocks = self._extent("grid", grid, 2**31 - 1)
        n_threads = self._extent("block", block, self._kernel.max_threads)
        words, spans = self._pack(args)
        runtime, failure = _runtime(), _Failure()
        with _one_launch:
            self._kernel.allocate_shared_memory()
            if runtime.launch(
                *(self._kernel.thunk, n_blocks, n_threads),
                *(words.ctypes.data, spans.ctypes.data, len(args)),
                *(schedule.getrandbits(31), ctypes.byref(failure)),
            ):
                return
            at = [ctypes.c_uint.in_dll(runtime, index).value for index in ("blockIdx", "threadIdx")]
        raise KernelError(
            f"{self.name}, block {at[0]}, thread {at[1]}: {failure.message.decode()}"
            + self._module._quote(failure.caller)
        )

    def _extent(self, what: str, shape: tuple[int], most: int) -> int:
        if not isinstance(shape, tuple) or any(extent != 1 for extent in shape[1:]):
            raise TypeError(f"{self.name}: the {what} must be a tuple (x,), not {shape!r}.")
        if not 1 <= shape[0] <= most:
            raise KernelError(f"{self.name}: a {what} of {shape[0]} is outside 1 to {most}.")
        return shape[0]

    def _pack(self, args: tuple) -> tuple[np.ndarray, np.ndarray]:
        """Each argument as one word, and the (address, bytes) that it lets the kernel touch."""
        if len(args) != (n := self._kernel.n_parameters):
            raise TypeError(f"{self.name} takes {n} arguments, not {len(args)}.")
        words, spans = np.zeros(n, np.uint64), np.zeros((n, 2), np.uint64)
        for i, (parameter, arg) in enumerate(zip(self._kernel.parameters[:n], args, strict=True)):
            value = np.array(arg)[()] if type(arg) in (bool, int, float) else arg
            if parameter.is_pointer and isinstance(value, np.uint64) and value == 0:  # null
                continue
            fits = isinstance(value, ndarray if parameter.is_pointer else np.generic)
            if not (fits and parameter.accepts(value.dtype) and value.flags.c_contiguous):
                got = f"{type(arg).__module__}.{type(arg).__name__} {getattr(value, 'dtype', '')}"
                raise TypeError(f"{self.name}: argument {i} must be {parameter}; got {got}")
            if parameter.is_pointer:
                require_current(value._card, f"{self.name}: argument {i}")
                words[i] = value._host.ctypes.data
                spans[i] = value._host.ctypes.data, value.nbytes
            else:
                words[i] = int.from_bytes(value.tobytes(), "little")
        return words, spans
