"""Loops that Numba compiles once, and that later runs load from the user's cache.

A loop takes arrays, numbers and tuples of them, and returns an integer or nothing. It allocates
nothing and releases the GIL. It does not check whether an array is writable.

Numba's own cache is not used, since importing Numba takes longer than training on a megabyte.
"""

import ctypes
import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from termsieve.backends.cpu.jit.abi import (
    CLASSES,
    FAILED,
    OTHER_TYPES,
    Kind,
    host_processor,
    kind_of,
    target_machine,
)
from termsieve.core.archive import Arrays, cached_arrays
from termsieve.core.machine import setting_up

# Casts for use inside loops. An unsigned index spares Numba's test for negative ones.
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
u64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
f64: Callable[[Any], float] = np.float64


_Entry = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.py_object)


def loop[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function for Python or other loops to call."""
    return Loop(function, inline=False)  # type: ignore[return-value]


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function into each loop that calls it."""
    return Loop(function, inline=True)  # type: ignore[return-value]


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
        used = [_fingerprint(value, code.co_names) for value in self.uses.values()]
        content = code.co_code, code.co_consts, code.co_names, used
        return hashlib.sha256(repr(content).encode()).hexdigest()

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


def _fingerprint(value: Any, names: tuple[str, ...]) -> Any:
    """What a global contributes to machine code, as a value whose repr is the same in every run.

    `names` are those in the loop's code, so they include each attribute that it reads of a module.
    """
    if isinstance(value, Loop):
        return value.digest, value.inline
    if isinstance(value, ModuleType):
        return value.__name__, [
            _fingerprint(vars(value)[name], names[:k] + names[k + 1 :])  # modules may form a cycle
            for k, name in enumerate(names)
            if name in vars(value)
        ]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return [_fingerprint(item, names) for item in (type(value), *value)]
    if callable(value):
        return getattr(value, "__name__", None), getattr(value, "_fields", None)
    return value


@cache
def _toolchain() -> list[Any]:
    """All else that machine code depends on: the processor, the compiler and its settings."""
    numba = find_spec("numba")
    assert numba and numba.origin
    sources = [Path(numba.origin).with_name("_version.py"), *Path(__file__).parent.glob("*.py")]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(sources)))).hexdigest()
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    return [host_processor(), llvm.llvm_version_info, sys.version, np.__version__, digest, settings]


@cache
def _engine() -> Any:
    """LLVM's linker for this process. The code lives as long as it does."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
