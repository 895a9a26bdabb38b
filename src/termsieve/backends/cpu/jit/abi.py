"""What the compiler and the loader agree on: argument types, result codes and the target."""

from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np

# An entry point takes the arguments and CLASSES. It returns the loop's result, or one of these.
OTHER_TYPES, FAILED = -(1 << 63), 1 - (1 << 63)
CLASSES = (np.ndarray, tuple, float)


class ArrayKind(NamedTuple):
    dtype: str  # its character
    ndim: int
    contiguous: bool


class TupleKind(NamedTuple):
    form: type  # tuple, or a named one
    items: tuple["Kind", ...]


Kind = ArrayKind | TupleKind | type[int] | type[float]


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


# What each level of x86-64 adds. The loops' vectors have 256 bits, so AVX-512 is not used.
_X86_LEVELS = {
    "x86-64-v2": "cx16 sahf popcnt sse3 sse4.1 sse4.2 ssse3",
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
}


@cache
def host_processor() -> str:
    """The instruction set that loops are compiled for. Their code runs on all that have it."""
    if not llvm.get_process_triple().startswith("x86_64"):
        return "generic"
    features, level = llvm.get_host_cpu_features(), "x86-64"
    for name, added in _X86_LEVELS.items():
        if not all(map(features.get, added.split())):
            break
        level = name
    return level


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(host_processor(), opt=3, jit=True)
