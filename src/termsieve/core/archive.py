"""Archives: a JSON header and plain arrays in one zip file, with checksums and no pickle.

Models are saved as archives, and so are the compiled tables and loops in each user's cache.
"""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from platformdirs import user_cache_path

from termsieve.core.atomic import atomic_write

_HEADER = "header.json"


class DamagedArchive(Exception):
    """The file could be opened, but is not a whole archive."""


def write_archive(
    path: str | os.PathLike[str] | BinaryIO,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
) -> None:
    """To a file object, or atomically to a path. Equal contents give equal bytes."""
    if isinstance(path, str | os.PathLike):
        with atomic_write(path) as file:
            _write_zip(file, header, arrays)
    else:  # a zip file is written with seeks, which a compressed or appending file cannot follow
        _write_zip(whole := io.BytesIO(), header, arrays)
        path.write(whole.getbuffer())


def _write_zip(file: BinaryIO, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(_HEADER), json.dumps(header, ensure_ascii=False, indent=1))
        for name, array in arrays.items():
            with archive.open(_entry(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.create_system = 3  # Unix's number, which Windows would not write by itself
    return entry


def read_archive(path: str | os.PathLike[str] | BinaryIO) -> tuple[Any, dict[str, np.ndarray]]:
    """The header and the arrays."""
    is_path = isinstance(path, str | os.PathLike)
    with Path(path).open("rb") if is_path else io.BytesIO(path.read()) as file:  # type: ignore[arg-type, union-attr]
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(archive.read(_HEADER))
                arrays = {}
                for name in set(archive.namelist()) - {_HEADER}:
                    with archive.open(name) as member:
                        array = np.lib.format.read_array(member, allow_pickle=False)
                        if member.read(1):  # the checksum is compared at the end
                            raise ValueError(f"{name} is longer than its array")
                    arrays[name.removesuffix(".npy")] = array
        except Exception as error:  # damage shows as a dozen kinds of error from zipfile and NumPy
            raise DamagedArchive(str(error)) from error
    return header, arrays


Arrays = dict[str, np.ndarray]

_LAYOUT = 1  # raise this whenever the contents of a cached table change


def cache_folder() -> Path:
    return Path(os.environ.get("TERMSIEVE_CACHE") or user_cache_path("termsieve"))


def cached_arrays(name: str, inputs: object, build: Callable[[], Arrays]) -> Arrays:
    """The arrays that `build` makes from `inputs`, which must be fit for JSON."""
    folder = cache_folder()
    digest = hashlib.sha256(json.dumps([_LAYOUT, inputs]).encode()).hexdigest()[:24]
    path = folder / f"{name}-{digest}.zip"
    with suppress(OSError, DamagedArchive):
        return read_archive(path)[1]
    arrays = build()
    with suppress(OSError):  # with nowhere to write, the next run builds them again
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_archive(path, {}, arrays)
    return arrays


def expect(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} is not as it should be")


def expect_array(array: Any, dtype: type, shape: tuple[int | None, ...], what: str) -> None:
    """None in `shape` allows any size. Floats must be finite."""
    expect(
        isinstance(array, np.ndarray) and array.dtype == dtype and array.flags.c_contiguous, what
    )
    expect(array.ndim == len(shape), what)
    expect(all(want in (None, size) for want, size in zip(shape, array.shape, strict=True)), what)
    expect(array.dtype.kind != "f" or np.isfinite(array).all(), what)


def expect_indices(array: Any, size: int | None, limit: int, what: str) -> None:
    """So many int32 values from 0 up to, but not including, `limit`."""
    expect_array(array, np.int32, (size,), what)
    expect(not len(array) or (array.min() >= 0 and array.max() < limit), what)


def expect_unsigned(array: Any, size: int | None, limit: int, what: str) -> None:
    """So many values below `limit`, of 8, 16 or 32 bits."""
    expect(getattr(array, "dtype", None) in (np.uint8, np.uint16, np.uint32), what)
    expect_array(array, array.dtype, (size,), what)
    expect(not len(array) or int(array.max()) < limit, what)


def expect_offsets(offsets: Any, end: int, what: str) -> None:
    expect_array(offsets, np.int64, (None,), what)
    expect(len(offsets) and offsets[0] == 0 and offsets[-1] == end, what)
    expect((offsets[1:] >= offsets[:-1]).all(), what)


def expect_rows(indptr: Any, indices: Any, data: Any, n_columns: int, what: str) -> None:
    """A CSR matrix of float32."""
    expect_indices(indices, None, n_columns, what)
    expect_array(data, np.float32, (len(indices),), what)
    expect_offsets(indptr, len(indices), what)
    expect(np.diff(indptr).max(initial=0) <= n_columns, what)
