"""The device array: NumPy inside, and as unwilling as CuPy to meet a host array."""

from collections.abc import Callable

import numpy as np

from .cards import require_current
from .pool import pool

# NumPy takes these keywords and CuPy does not.
_NUMPY_ONLY = frozenset({"device", "initial", "like", "sorted", "stable", "where"})


def call(function: Callable, *args, **kwargs):
    """Apply a NumPy function to device arrays, and leave its results on the device."""
    if refused := _NUMPY_ONLY.intersection(kwargs):
        raise TypeError(f"CuPy does not take the keywords {sorted(refused)}.")
    if isinstance(function, np.ufunc) and any(isinstance(arg, list | tuple) for arg in args):
        raise TypeError("Unsupported type: a host sequence among device operands.")
    with np.errstate(all="ignore"):  # A device raises no floating-point warnings.
        result = function(*_unwrap(args), **{key: _unwrap(value) for key, value in kwargs.items()})
    out = kwargs.get("out")
    return out if isinstance(out, ndarray) else _wrap(result)


def _unwrap(value):
    if isinstance(value, ndarray):
        require_current(value._card, "An array")
        return value._host
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("Unsupported type: a host array among device operands.")
    if type(value) in (list, tuple):
        return type(value)(map(_unwrap, value))
    return value


def _wrap(value):
    if isinstance(value, np.ndarray | np.generic):
        return ndarray(np.asarray(value))
    if type(value) in (list, tuple):
        return type(value)(map(_wrap, value))
    return value


def _stable(kind: str | None) -> str:
    if kind not in (None, "stable"):
        raise ValueError(f"CuPy sorts are always stable; kind cannot be {kind!r}.")
    return "stable"


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    __slots__ = ("__weakref__", "_card", "_host")

    def __init__(self, host: np.ndarray | tuple[int, ...], dtype=None, memptr=None):
        """Wraps a NumPy array or, given a shape as CuPy's is, views another library's memory."""
        if memptr is not None:
            host = np.ndarray(host, dtype, memptr.bytes)
        if host.dtype.kind not in "biufc":
            raise ValueError(f"Unsupported dtype {host.dtype}")
        self._card, self._host = pool.track(host), host

    def get(self, stream=None, order="C", out=None, blocking=True) -> np.ndarray:
        if out is None:
            return self._host.copy(order)
        self._check_transfer(out)
        out[...] = self._host
        return out

    def set(self, arr: np.ndarray, stream=None) -> None:
        self._check_transfer(arr)
        if not self.flags.forc:
            raise RuntimeError("Cannot set to non-contiguous array")
        self._host[...] = arr

    def _check_transfer(self, host: np.ndarray) -> None:
        if not isinstance(host, np.ndarray) or host.dtype != self.dtype:
            raise TypeError(f"A transfer needs a NumPy array of {self.dtype}.")
        if host.shape != self.shape:
            raise ValueError(
                f"Shape mismatch: {self.shape} on the device, {host.shape} on the host."
            )

    def item(self):
        return self._host.item()

    def sort(self, axis=-1, kind=None) -> None:
        self._host.sort(axis, _stable(kind))

    def argsort(self, axis=-1, kind=None) -> "ndarray":
        return ndarray(self._host.argsort(axis, _stable(kind)))

    @property
    def T(self) -> "ndarray":
        return ndarray(self._host.T)

    def __getitem__(self, key) -> "ndarray":
        key = _unwrap(key if isinstance(key, tuple) else (key,))
        # With an ellipsis NumPy gives a 0-d view of one element, as CuPy always does.
        return ndarray(self._host[key if any(part is ... for part in key) else (*key, ...)])

    def __setitem__(self, key, value) -> None:
        if isinstance(value, list | tuple):
            raise TypeError("Unsupported type: a host sequence assigned to a device array.")
        self._host[_unwrap(key)] = _unwrap(value)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        if method != "__call__":
            return NotImplemented
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
        return call(ufunc, *inputs, **kwargs)


def _attribute(name: str) -> property:
    return property(lambda self: getattr(self._host, name))


def _host_method(name: str) -> Callable:
    return lambda self, *args: getattr(self._host, name)(*args)


def _device_method(name: str) -> Callable:
    return lambda self, *args, **kwargs: call(getattr(self._host, name), *args, **kwargs)


for _forward, _names in {
    _attribute: "dtype flags itemsize nbytes ndim shape size strides",
    _host_method: "__bool__ __float__ __format__ __int__ __len__ __repr__ __str__ tobytes tolist",
    _device_method: """all any argmax argmin astype clip copy cumsum dot fill flatten max mean min
        nonzero prod ravel repeat reshape round squeeze std sum swapaxes take transpose var view""",
}.items():
    for _name in _names.split():
        setattr(ndarray, _name, _forward(_name))
