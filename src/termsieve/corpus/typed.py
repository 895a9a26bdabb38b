"""The typed columns of Parquet and Arrow files, as texts and labels."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import pyarrow as pa

from termsieve.corpus.arrow import as_strings, compute, scalar, strings
from termsieve.corpus.batch import Batch
from termsieve.corpus.cells import as_text
from termsieve.corpus.decoding import MARK_ERRORS, Damage
from termsieve.corpus.preview import Preview
from termsieve.corpus.request import TOKENS_NOTE, Request
from termsieve.errors import TermsieveError


class TypedTable:
    """`first_values` gives the start of the column with a name."""

    def __init__(
        self, request: Request, schema: pa.Schema, first_values: Callable[[str], pa.Array]
    ) -> None:
        self._request, self.damage = request, Damage(request.name)
        self.schema, self.class_names = schema, _class_names(schema)

        @cache
        def first_cells(position: int) -> list[str | None]:
            name = schema.names[position]
            return self._strings(first_values(name), name, Damage(request.name)).to_pylist()

        self.layout = request.locate(Preview(schema.names, first_cells))
        self.names = {i: schema.names[i] for i in self.layout.positions}
        for field in map(schema.field, self.layout.read):
            if pa.types.is_nested(field.type.value_type if _is_list(field.type) else field.type):
                raise TermsieveError(
                    f"Column {field.name!r} of {request.name} holds {field.type}, not one value a "
                    "row. Choose others with --text-column and --label-column."
                )
        if any(_is_list(schema.field(i).type) for i in self.layout.texts):
            request.say(TOKENS_NOTE)

    def batch(self, rows: pa.RecordBatch, done: float = 0) -> Batch:
        def read(position: int) -> pa.Array:
            column, name = rows[self.names[position]], self.names[position]
            if position in self.layout.texts and _is_list(column.type):
                tokens = compute("cast", column, target_type=pa.large_list(pa.large_string()))
                column = compute("binary_join", tokens, scalar(" "))
            return self._strings(column, name, self.damage)

        return self.layout.batch(read, done, lambda position: rows[self.names[position]])

    def _strings(self, column: pa.Array, name: str, damage: Damage) -> pa.Array:
        """Any column as valid strings. Parquet does not check that its strings are UTF-8."""
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if name in self.class_names:
            return strings([self._class_name(value, name) for value in column.to_pylist()])
        if pa.types.is_nested(column.type):
            return as_text(column)
        if pa.types.is_floating(column.type):
            return strings(
                [repr(x) if x is not None and x == x else "" for x in column.to_pylist()]
            )
        try:
            valid = column if column.type == pa.string() else as_strings(column)
            valid.validate(full=True)
        except pa.ArrowInvalid:
            cells = column.cast(pa.large_binary()).to_pylist()
            encoding = self._request.encoding or "utf-8"
            texts = ((cell or b"").decode(encoding, MARK_ERRORS) for cell in cells)
            return strings([damage.mend(text, f"column {name!r}") for text in texts])
        return valid

    def _class_name(self, value: int | list[int] | None, column: str) -> str:
        """In a ClassLabel, -1 is no label."""
        names = self.class_names[column]
        if isinstance(value, list):
            return json.dumps(
                [self._class_name(item, column) for item in value], ensure_ascii=False
            )
        if value is not None and not -1 <= value < len(names):
            raise TermsieveError(
                f"Column {column!r} of {self._request.name} holds {value}, but its metadata names "
                f"only {len(names)} classes. Export it again."
            )
        return "" if value is None or value < 0 else names[value]


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """The names that Hugging Face's `datasets` stores for each ClassLabel column of numbers."""
    found = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        for field in schema:
            feature, kind = features.get(field.name, {}), field.type
            if _is_list(kind):
                feature = feature[0] if isinstance(feature, list) else feature.get("feature", {})
                kind = kind.value_type
            if pa.types.is_integer(kind) and feature.get("_type") == "ClassLabel":
                found[field.name] = list(map(str, feature["names"]))
    return found


def _is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind)
