"""Compiles a loop with Numba into an object file that runs without Numba.

The file exports one entry point. That checks that the arguments have the types that the loop was
compiled for, unpacks them, releases the GIL and calls the loop. It relies on Python's stable C
interface and on NumPy 2's array layout.
"""

import logging
import re
import sys
from collections.abc import Hashable
from functools import cache
from types import FunctionType
from typing import Any, Protocol

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from termsieve.backends.cpu.jit.abi import (
    CLASSES,
    FAILED,
    OTHER_TYPES,
    ArrayKind,
    Kind,
    TupleKind,
    target_machine,
)
from termsieve.backends.cpu.jit.instructions import I8, I32, I64, INSTRUCTIONS

# Loops get all their buffers from the caller. That lets Numba's runtime be turned off, with the
# reference counts that would put atomic operations round every inner call that takes an array.
_OPTIONS = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}

_OBJECT, _SIZES, _VOID = I8.as_pointer(), I64.as_pointer(), ir.VoidType()
_HEAD = ir.ArrayType(I8, object.__basicsize__)

# The first fields of NumPy's PyArrayObject and PyArray_Descr.
_ARRAY = {"head": _HEAD, "data": _OBJECT, "ndim": I32, "shape": _SIZES, "strides": _SIZES}
_ARRAY |= {"base": _OBJECT, "dtype": _OBJECT, "flags": I32}
_DTYPE = {"head": _HEAD, "scalar": _OBJECT, "kind": I8, "char": I8, "byte_order": I8}
_C_CONTIGUOUS = 1
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")


class Source(Hashable, Protocol):
    """What is compiled: a `Loop`."""

    function: Any
    inline: bool

    @property
    def uses(self) -> dict[str, Any]: ...


def compile_loop(loop: Source, kind: Kind, symbol: str) -> bytes:
    """The object file of `loop` for arguments of this kind. It exports `symbol` alone."""
    _log_compiling_once()
    dispatcher, argument_types = _dispatcher(loop), tuple(numba_type(kind))
    dispatcher.compile(argument_types)
    entry = entry_point(dispatcher.overloads[argument_types], kind, symbol)
    module = llvm.parse_assembly(str(entry))
    assembly = dispatcher.inspect_llvm(argument_types)
    assert not re.search(r"target-cpu|target-features|llvm\.x86", assembly), "it needs this host"
    module.link_in(llvm.parse_assembly(_keep_selects(assembly)))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"
    needed = [f.name for f in module.functions if f.name.startswith(("numba_", "NRT_"))]
    assert not needed, f"{symbol} calls into Numba, which later runs do not load: {needed}"
    return target_machine().emit_object(module)


def _keep_selects(assembly: str) -> str:
    """Stop LLVM from turning selects into branches on x86, which text makes unpredictable."""
    return re.sub(r"(?m)^  %\S+ = select .*", r"\g<0>, !unpredictable !{}", assembly)


@cache
def _dispatcher(loop: Source) -> Any:
    """Numba's view of a loop, in which the loops and instructions that it uses are Numba's too."""
    scope = {"__name__": loop.function.__module__}
    for name, value in loop.uses.items():
        if isinstance(value, type(loop)):
            value = _dispatcher(value)
        scope[name] = INSTRUCTIONS[value] if isinstance(value, FunctionType) else value
    function = FunctionType(loop.function.__code__, scope)
    dispatcher = numba.njit(forceinline=loop.inline, **_OPTIONS)(function)
    # Numba would compile it again for each constant that a caller passes. LLVM folds those anyway.
    typed = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: typed(tuple(map(types.unliteral, args)), kws)
    return dispatcher


@cache
def _log_compiling_once() -> None:
    logging.getLogger("termsieve").info(
        "Compiling for this machine. That takes some seconds, and is kept if the cache is writable."
    )


def numba_type(kind: Kind) -> Any:
    if isinstance(kind, ArrayKind):
        element = numba.from_dtype(np.dtype(kind.dtype))
        return types.Array(element, kind.ndim, "C" if kind.contiguous else "A")
    if isinstance(kind, TupleKind):
        return types.BaseTuple.from_types([numba_type(item) for item in kind.items], kind.form)
    return types.int64 if kind is int else types.float64


def entry_point(compiled: Any, kind: Kind, symbol: str) -> ir.Module:
    """A module with `int64 symbol(arguments, CLASSES)`, which calls Numba's compiled function."""
    context, signature = compiled.target_context, compiled.signature
    module = context.create_module(symbol)
    entry = _Entry(context, ir.Function(module, ir.FunctionType(I64, [_OBJECT] * 2), symbol))
    builder, callee = entry.builder, context.declare_function(module, compiled.fndesc)
    arguments = cgutils.unpack_tuple(builder, entry.unpack(builder.function.args[0], kind))

    thread = entry.call("PyEval_SaveThread", _OBJECT)
    status, result = context.call_conv.call_function(
        builder, callee, signature.return_type, signature.args, arguments
    )
    entry.call("PyEval_RestoreThread", _VOID, thread)
    if signature.return_type == types.none:
        result = I64(0)
    else:
        result = context.cast(builder, result, signature.return_type, types.int64)
    builder.ret(builder.select(status.is_error, I64(FAILED), result))
    return module


class _Entry:
    """Writes the code that turns Python's objects into Numba's values, or gives up on them."""

    def __init__(self, context: Any, function: ir.Function) -> None:
        self._context, self.builder = context, ir.IRBuilder(function.append_basic_block())
        self._give_up = function.append_basic_block()
        with self.builder.goto_block(self._give_up):
            self.call("PyErr_Clear", _VOID)
            self.builder.ret(I64(OTHER_TYPES))
        self._classes = {kind: self._item(function.args[1], i) for i, kind in enumerate(CLASSES)}

    def call(self, name: str, result: ir.Type, *arguments: Any) -> Any:
        form = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, form, name)
        return self.builder.call(function, arguments)

    def unpack(self, value: Any, kind: Kind) -> Any:
        if isinstance(kind, ArrayKind):
            return self._unpack_array(value, kind)
        if isinstance(kind, TupleKind):
            self._require_class(value, tuple)
            self._require(self.call("PyTuple_Size", I64, value), "==", len(kind.items))
            items = [self.unpack(self._item(value, i), item) for i, item in enumerate(kind.items)]
            return self._context.make_tuple(self.builder, numba_type(kind), items)
        if kind is float:
            self._require_class(value, float)
            return self.call("PyFloat_AsDouble", ir.DoubleType(), value)
        number = self.call("PyLong_AsLongLong", I64, value)
        self._require(self.call("PyErr_Occurred", _OBJECT), "==", None)
        return number

    def _unpack_array(self, value: Any, kind: ArrayKind) -> Any:
        builder = self.builder
        self._require_class(value, np.ndarray)
        fields = self._fields(value, _ARRAY)
        dtype = self._fields(fields["dtype"], _DTYPE)
        self._require(dtype["char"], "==", ord(kind.dtype))
        self._require(dtype["byte_order"], "!=", _SWAPPED)
        self._require(fields["ndim"], "==", kind.ndim)
        self._require(builder.and_(fields["flags"], I32(_C_CONTIGUOUS)), "==", int(kind.contiguous))

        shape, strides = (
            [builder.load(builder.gep(fields[name], [I64(axis)])) for axis in range(kind.ndim)]
            for name in ("shape", "strides")
        )
        array = self._context.make_array(numba_type(kind))(self._context, builder)
        data, size = builder.bitcast(fields["data"], array.data.type), np.dtype(kind.dtype).itemsize
        self._context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=I64(size), meminfo=None
        )
        return array._getvalue()

    def _fields(self, value: Any, layout: dict[str, ir.Type]) -> dict[str, Any]:
        struct = self.builder.bitcast(value, ir.LiteralStructType(layout.values()).as_pointer())
        return {
            name: self.builder.load(cgutils.gep_inbounds(self.builder, struct, 0, i))
            for i, name in enumerate(layout)
        }

    def _item(self, items: Any, position: int) -> Any:
        return self.call("PyTuple_GetItem", _OBJECT, items, I64(position))

    def _require_class(self, value: Any, wanted: type) -> None:
        self._require(self.call("PyObject_IsInstance", I32, value, self._classes[wanted]), "==", 1)

    def _require(self, value: Any, relation: str, constant: int | None) -> None:
        holds = self.builder.icmp_unsigned(relation, value, value.type(constant))
        self.builder.cbranch(holds, onward := self.builder.append_basic_block(), self._give_up)
        self.builder.position_at_end(onward)
