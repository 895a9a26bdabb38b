"""Flat files of numbers, which only ever grow and are read by mapping them."""

import mmap
import os
import zlib
from collections.abc import Mapping
from typing import IO

import numpy as np

from termsieve import memory
from termsieve.devices.matrices import Csr

Arrays = dict[str, np.ndarray]

COUNTS = {"ends": "<i8", "lengths": "<i4", "indices": "<i4", "counts": "<i4", "keys": "<i8"}
TYPES = COUNTS | {"labels": "<i4", "hashes": "<i8"}


class Columns:
    """Open files, by their names in TYPES."""

    def __init__(self, files: Mapping[str, IO[bytes]]) -> None:
        self.files = files
        self.sizes = dict.fromkeys(files, 0)

    def cut(self, sizes: Mapping[str, int]) -> None:
        """Keep so many values of each column, and go on from there."""
        for name, size in sizes.items():
            self.files[name].seek(size * np.dtype(TYPES[name]).itemsize)
            self.files[name].truncate()
            self.sizes[name] = size

    def append(self, **arrays: np.ndarray) -> None:
        for name, values in arrays.items():
            self.files[name].write(np.ascontiguousarray(values, TYPES[name]).data)
            self.files[name].flush()
            self.sizes[name] += len(values)

    def mapped(self) -> Arrays:
        return {name: map_file(file, TYPES[name]) for name, file in self.files.items()}


def map_file(file: IO[bytes], dtype: str, size: int | None = None) -> np.ndarray:
    """The first `size` values in a file, or all, read-only. The file may then be closed."""
    width = np.dtype(dtype).itemsize
    size = os.fstat(file.fileno()).st_size // width if size is None else size
    content = mmap.mmap(file.fileno(), size * width, access=mmap.ACCESS_READ) if size else b""
    return np.frombuffer(content, dtype, size)


def checksum(values: np.ndarray) -> int:
    return zlib.crc32(values.data)


def as_matrix(arrays: Arrays) -> Csr:
    indptr = memory.zeros(len(arrays["ends"]) + 1, np.int64)
    indptr[1:] = arrays["ends"]
    return Csr(indptr, arrays["indices"], arrays["counts"], len(arrays["keys"]), arrays["lengths"])
