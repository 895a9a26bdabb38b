"""A loop to an object file that runs without Numba."""

import logging
import re
from functools import cache
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba

from termsieve.devices.cpu.jit.entry import entry_point, numba_type
from termsieve.devices.cpu.jit.instructions import INSTRUCTIONS
from termsieve.devices.cpu.jit.loops import Kind, Loop, target_machine

# Loops get all their buffers from the caller. That lets Numba's runtime be turned off, with the
# reference counts that would put atomic operations round every inner call that takes an array.
_OPTIONS = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def compile_loop(loop: Loop, kind: Kind, symbol: str) -> bytes:
    """The object file of `loop` for arguments of this kind. It exports `symbol` alone."""
    _explain_the_pause()
    dispatcher, argument_types = _dispatcher(loop), tuple(numba_type(kind))
    dispatcher.compile(argument_types)
    entry = entry_point(dispatcher.overloads[argument_types], kind, symbol)
    module = llvm.parse_assembly(str(entry))
    module.link_in(llvm.parse_assembly(_keep_selects(dispatcher.inspect_llvm(argument_types))))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"
    needed = [f.name for f in module.functions if f.name.startswith(("numba_", "NRT_"))]
    assert not needed, f"{symbol} calls into Numba, which later runs do not load: {needed}"
    return target_machine().emit_object(module)


def _keep_selects(assembly: str) -> str:
    """For x86, LLVM would turn many into branches, which text makes a processor guess wrong."""
    return re.sub(r"(?m)^  %\S+ = select .*", r"\g<0>, !unpredictable !{}", assembly)


@cache
def _dispatcher(loop: Loop) -> Any:
    """Numba's view of a loop, in which the loops and instructions that it uses are Numba's too."""
    scope = {"__name__": loop.function.__module__}
    for name, value in loop.uses.items():
        if isinstance(value, Loop):
            value = _dispatcher(value)
        scope[name] = INSTRUCTIONS[value] if isinstance(value, FunctionType) else value
    function = FunctionType(loop.function.__code__, scope)
    return numba.njit(forceinline=loop.inline, **_OPTIONS)(function)


@cache
def _explain_the_pause() -> None:
    logging.getLogger("termsieve").info(
        "Compiling for this machine. That takes some seconds, and is kept for later runs."
    )
