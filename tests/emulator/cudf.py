"""What `import cudf` gives with RAPIDS emulated. Arrow lays columns out as cuDF does."""

import glob
from enum import Enum
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq

from .calls import Use, recorded, uses

_TypeId = Enum("TypeId", "INT32 INT64 STRING")


@recorded("pylibcudf.span")
class Span:
    _buffer: pa.Buffer

    ptr = property(lambda self: self._buffer.address)
    size = property(lambda self: self._buffer.size)


@recorded("pylibcudf")
class DataType:
    _id: Enum

    def id(self) -> Enum:
        uses.add(Use(f"pylibcudf.TypeId.{self._id.name}"))
        return self._id


@recorded("pylibcudf")
class Column:
    _array: pa.Array

    def size(self) -> int:
        return len(self._array)

    def offset(self) -> int:
        return self._array.offset

    def null_count(self) -> int:
        return self._array.null_count

    def type(self) -> DataType:
        names = {pa.int32(): "INT32", pa.int64(): "INT64"}
        return _made(DataType, _id=_TypeId[names.get(self._array.type, "STRING")])

    def data(self) -> Span | None:
        buffer = self._array.buffers()[-1]
        return _made(Span, _buffer=buffer) if buffer else None

    def child(self, index: int) -> "Column":
        if index or not len(self._array):
            raise IndexError("list index out of range")
        kind = {pa.string(): pa.int32(), pa.large_string(): pa.int64()}[self._array.type]
        length, buffer = self._array.offset + len(self._array) + 1, self._array.buffers()[1]
        return _made(Column, _array=pa.Array.from_buffers(kind, length, [None, buffer]))


@recorded("cudf")
class Series:
    def __init__(self, data):
        self._array = data if isinstance(data, pa.Array) else pa.array(data)

    ndim = property(lambda self: 1)

    def __iter__(self):
        raise TypeError("Series object is not iterable.")

    def fillna(self, value) -> "Series":
        return Series(self._array.fill_null(value))

    def memory_usage(self) -> int:
        return self._array.nbytes

    def to_arrow(self) -> pa.Array:
        return self._array

    def to_pylibcudf(self) -> tuple[Column, dict]:
        return _made(Column, _array=self._array), {}


class DataFrame(dict):
    ndim = 2


class Index:
    """scikit-learn asks any imported cuDF whether its input is one."""


def _made(kind: type, **attributes):
    """An object that only the library itself makes."""
    made = object.__new__(kind)
    vars(made).update(attributes)
    return made


@recorded("cudf")
def read_parquet(
    path, *, columns, row_groups, use_pandas_metadata=True, dataset_kwargs=None
) -> DataFrame:
    """Like cuDF, it decodes dictionaries and does not check that strings are UTF-8.

    The path is fsspec's: `::` ends it, `~` is the home folder, and it is a pattern. A folder named
    `key=value` replaces the column `key`, unless partitioning is turned off.
    """
    pattern = Path(path.partition("::")[0]).expanduser().absolute()
    if not (found := sorted(glob.glob(str(pattern)))):  # noqa: PTH207
        raise FileNotFoundError(f"{[path]} could not be resolved to any files")
    table = pq.ParquetFile(found[0]).read_row_groups(row_groups, columns)
    arrays = {name: table[name].combine_chunks() for name in columns}
    if dataset_kwargs is None or dataset_kwargs.get("partitioning"):
        folders = (part.split("=", 1) for part in Path(found[0]).parent.parts if "=" in part)
        arrays |= {key: pa.array([value] * len(table)) for key, value in folders}
    return DataFrame(
        (name, Series(array.dictionary_decode() if pa.types.is_dictionary(array.type) else array))
        for name, array in arrays.items()
    )


@recorded("cudf.api.types")
def is_string_dtype(series: Series) -> bool:
    return series._array.type in (pa.string(), pa.large_string())


api = SimpleNamespace(types=SimpleNamespace(is_string_dtype=is_string_dtype))
