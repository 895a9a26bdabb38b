"""Loops as machine code, which Numba writes once and later runs load from the user's cache.

Numba's own cache needs Numba, whose import takes longer than training on a megabyte.

A loop takes arrays, numbers and tuples of them, and returns a whole number or nothing. It
allocates nothing and releases the GIL. It does not ask whether an array is writable.
"""

import ctypes
import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

import llvmlite.binding as llvm
import numpy as np

from termsieve.core.archive import Arrays, cached_arrays
from termsieve.core.machine import setting_up

# Casts for use inside loops. An unsigned index spares Numba's test for negative ones.
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
u64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
f64: Callable[[Any], float] = np.float64

Function = TypeVar("Function", bound=Callable[..., Any])

# An entry point takes the arguments and CLASSES. It returns the loop's result, or one of these.
OTHER_TYPES, FAILED = -(1 << 63), 1 - (1 << 63)
CLASSES = (np.ndarray, tuple, float)
_Entry = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.py_object)


class ArrayKind(NamedTuple):
    dtype: str  # its character
    ndim: int
    contiguous: bool


class TupleKind(NamedTuple):
    form: type  # tuple, or a named one
    items: tuple["Kind", ...]


Kind = ArrayKind | TupleKind | type[int] | type[float]


class Loop:
    """A function with an entry point for each set of argument types that it has met."""

    def __init__(self, function: Any, *, inline: bool) -> None:
        self.function, self.inline = function, inline
        self._entries: dict[Kind, Any] = {}

    def __call__(self, *arguments: Any) -> int:
        for entry in self._entries.values():
            if (result := entry(arguments, CLASSES)) != OTHER_TYPES:
                break
        else:
            result = self._load(kind_of(arguments))(arguments, CLASSES)
        if result <= FAILED:
            raise RuntimeError(f"The compiled loop {self.function.__name__} failed.")
        return result

    @cached_property
    def uses(self) -> dict[str, Any]:
        """The globals that the function reads. They are constants to the compiler."""
        scope = self.function.__globals__
        return {name: scope[name] for name in self.function.__code__.co_names if name in scope}

    @cached_property
    def digest(self) -> str:
        """Of the code and all that it uses, so that no change leaves stale machine code in use."""
        code = self.function.__code__
        content = hashlib.sha256(repr((code.co_code, code.co_consts, code.co_names)).encode())
        for value in self.uses.values():
            if isinstance(value, Loop):
                value = value.digest, value.inline
            elif isinstance(value, np.ndarray):
                value = value.dtype, value.shape, value.tobytes()
            content.update(b"" if isinstance(value, FunctionType) else repr(value).encode())
        return content.hexdigest()

    def _load(self, kind: Kind) -> Any:
        with setting_up:
            if kind not in self._entries:
                name = self.function.__name__.lstrip("_")
                inputs = [self.digest, repr(kind), *_toolchain()]
                symbol = f"{name}_{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}"
                code = cached_arrays(f"loop-{name}", inputs, lambda: self._compile(kind, symbol))
                engine = _engine()
                engine.add_object_file(llvm.ObjectFileRef.from_data(code["object"].tobytes()))
                engine.finalize_object()
                entry = _Entry(engine.get_function_address(symbol))
                self._entries = self._entries | {kind: entry}  # other threads may be reading it
        return self._entries[kind]

    def _compile(self, kind: Kind, symbol: str) -> Arrays:
        from termsieve.backends.cpu.jit.compiler import compile_loop

        return {"object": np.frombuffer(compile_loop(self, kind, symbol), np.uint8)}


def loop(function: Function) -> Function:
    """Compile a function for Python or other loops to call."""
    return Loop(function, inline=False)  # type: ignore[return-value]


def inner(function: Function) -> Function:
    """Compile a function into each loop that calls it."""
    return Loop(function, inline=True)  # type: ignore[return-value]


def kind_of(value: Any) -> Kind:
    if isinstance(value, np.ndarray) and value.ndim and value.dtype.isnative:
        return ArrayKind(value.dtype.char, value.ndim, value.flags.c_contiguous)
    if isinstance(value, tuple):
        return TupleKind(type(value), tuple(map(kind_of, value)))
    if isinstance(value, int | np.integer):
        return int
    if isinstance(value, float):
        return float
    raise TypeError(f"A compiled loop cannot take {value!r:.60}.")


@cache
def _processor() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _toolchain() -> list[Any]:
    """All else that machine code depends on: the processor, the compiler and its settings."""
    numba = find_spec("numba")
    assert numba and numba.origin
    sources = [Path(numba.origin).with_name("_version.py"), *Path(__file__).parent.glob("*.py")]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(sources)))).hexdigest()
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    return [_processor(), llvm.llvm_version_info, sys.version, np.__version__, digest, settings]


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*_processor(), opt=3, jit=True)


@cache
def _engine() -> Any:
    """LLVM's linker for this process. The code lives as long as it does."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
