"""Arrow columns: made from Python values without losing any, and read back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NoReturn, Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json, to_json

from foldwise.arrays import Ints, Mask, Numbers, renumber
from foldwise.errors import InvalidRequestError
from foldwise.values.texts import is_tidy
from foldwise.wording import quote, rows_text, shorten

# Values of several types, or integers past 64 bits, are each kept as JSON text: Arrow would round or refuse them.
MIXED = pa.json_()
_arrow_type = cache(pa.from_numpy_dtype)
_PLAIN = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}


class _HasName(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=_HasName)


def from_values(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {list, tuple}:
        items = [item for row in values if row for item in row]
        if not any(isinstance(item, list | tuple) for item in items):
            ends = np.cumsum([0, *(len(row) if row else 0 for row in values)])
            return pa.LargeListArray.from_arrays(
                ends, from_values(items), mask=pa.array([row is None for row in values])
            )
    try:
        if kinds == {int, float}:
            return pa.array(values, pa.float64())  # raises if an integer would be rounded
        if len(kinds) < 2 and not kinds & {list, tuple, dict}:
            return single(pa.array(values, _PLAIN.get(next(iter(kinds), None))))  # type: ignore[arg-type]
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError, UnicodeEncodeError):
        pass
    values = [spell(value) if isinstance(value, str | bytes) else value for value in values]
    if kinds == {str}:
        return pa.array(values, pa.large_string())
    texts = [None if value is None else to_json(value, fallback=str) for value in values]
    return pa.ExtensionArray.from_storage(MIXED, pa.array(texts, pa.string()))


def from_integers(numbers: Numbers) -> pa.Array:
    """`pa.array` without its search for pandas' types, which a small call would notice."""
    data = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(_arrow_type(numbers.dtype), len(numbers), [None, data])


def to_values(column: pa.Array) -> list[Any]:
    """The values as JSON can hold them."""
    if pa.types.is_integer(column.type) and not column.null_count:
        integers: list[Any] = column.to_numpy().tolist()
        return integers
    if column.type == MIXED:
        values = [None if text is None else _from_json(text) for text in column.storage.to_pylist()]
    elif is_number(column) or is_text(column) or pa.types.is_boolean(column.type):
        values = column.to_pylist()
    else:
        values = as_text(column).to_pylist()
    return [None if value != value else value for value in values]


def _from_json(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:  # Arrow does not check that a JSON column holds JSON
        return text


def single(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array, of a type that Arrow's kernels all take."""
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    elif pa.types.is_binary_view(column.type):
        column = column.cast(pa.large_binary())
    elif pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    elif pa.types.is_decimal(column.type) and column.type.bit_width < 128:
        column = column.cast(pa.decimal128(column.type.precision, column.type.scale))
    elif isinstance(column.type, pa.FixedShapeTensorType):
        return single(column.cast(column.type.storage_type))
    elif isinstance(column.type, pa.ListViewType | pa.LargeListViewType):
        return _list_of_views(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)
    elif pa.types.is_run_end_encoded(column.type):
        return single(pc.run_end_decode(column))
    elif pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        column = column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    if pa.types.is_dictionary(column.type):  # the chunks together may have more values than a narrow index can count
        if any(chunk.dictionary.null_count for chunk in column.chunks):  # Arrow cannot merge these
            return single(column.cast(column.type.value_type))
        column = column.cast(pa.dictionary(pa.int32(), column.type.value_type))
    return column.combine_chunks()


def decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _list_of_views(views: pa.Array) -> pa.Array:
    ends = np.append(0, np.cumsum(pc.fill_null(pc.list_value_length(views), 0).to_numpy(), dtype=np.int64))
    return pa.LargeListArray.from_arrays(ends, views.flatten(), mask=views.is_null())


def is_bytes(column: pa.Array) -> bool:
    return column.type in (pa.binary(), pa.large_binary()) or type(column.type) is pa.FixedSizeBinaryType


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_number(column: pa.Array) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def is_list(column: pa.Array) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def as_text(column: pa.Array) -> pa.Array:
    if column.type == MIXED:
        return pa.array([None if value is None else str(value) for value in to_values(column)], pa.large_string())
    if is_bytes(column) or isinstance(column.type, pa.UuidType):
        return pa.array([None if value is None else spell(value) for value in column.to_pylist()], pa.large_string())
    if isinstance(column.type, pa.BaseExtensionType):
        return as_text(single(column.storage))
    if pa.types.is_decimal(column.type):  # without the zeros that the type's scale adds
        return pc.replace_substring_regex(column.cast(pa.string()), r"^(0)E-\d+$|\.0+$|(\.\d*[1-9])0+$", r"\1\2")
    if pa.types.is_timestamp(column.type):  # one spelling, whatever the unit and zone
        texts = column.view(pa.timestamp(column.type.unit, column.type.tz and "UTC")).cast(pa.string())
        texts = pc.replace_substring_regex(texts, r"(?:\.0+|(\.\d*[1-9])0*)(Z?)$", r"\1\2")
        return pc.replace_substring_regex(texts, " 00:00:00$", "")
    return column if is_text(column) else column.cast(pa.string())


def spell(value: object) -> str:
    """A value as valid text. Bytes that are not UTF-8, and lone surrogates, are escaped."""
    if isinstance(value, bytes):
        return value.replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace")
    return str(value).encode(errors="backslashreplace").decode()


def mask_of(flags: pa.Array) -> Mask:
    """A boolean Arrow array in NumPy, with null as false."""
    return np.asarray((pc.fill_null(flags, False) if flags.null_count else flags).to_numpy(zero_copy_only=False))


@dataclass(frozen=True)
class Column:
    """One input column, which can say which of its rows are at fault.

    Work is done on `values`. They are the distinct values if `positions` maps rows to them, else the rows.
    """

    field: str
    name: str
    values: pa.Array
    positions: Ints | None = None
    owners: Ints | None = None  # the row of each item, if the rows held lists

    @classmethod
    def of(cls, field: str, name: str, array: pa.Array) -> "Column":
        if not pa.types.is_dictionary(array.type):
            return cls(field, name, array)
        values, indices = single(array.dictionary), array.indices
        if indices.null_count:
            indices = pc.fill_null(indices.cast(pa.int64()), len(values))
            values = pa.concat_arrays([values, pa.nulls(1, values.type)])
        positions, used = renumber(indices.to_numpy().astype(np.intp), len(values))
        return cls(field, name, values if len(used) == len(values) else values.take(used), positions)

    def distinct(self) -> "Column":
        """The same column with `positions`."""
        if self.positions is not None:
            return self
        values = self.flat().values
        if isinstance(values.type, pa.BaseExtensionType):
            encoded = values.storage.dictionary_encode(null_encoding="encode")
            distinct = pa.ExtensionArray.from_storage(values.type, encoded.dictionary)
        else:
            encoded = (as_text(values) if pa.types.is_null(values.type) else values).dictionary_encode("encode")
            distinct = encoded.dictionary
        return replace(self, values=distinct, positions=encoded.indices.to_numpy().astype(np.intp))

    def items(self) -> "Column":
        """The items of a column of lists."""
        lists = self.values if self.positions is None else self.values.take(self.positions)
        owners = np.repeat(np.arange(len(lists)), pc.fill_null(pc.list_value_length(lists), 0).to_numpy())
        return replace(Column.of(self.field, self.name, single(lists.flatten())), owners=owners)

    def flat(self) -> "Column":
        """Refuse lists and objects where single values belong."""
        kind = getattr(self.values.type, "storage_type", self.values.type)
        nested = np.full(len(self.values), pa.types.is_nested(kind) or pa.types.is_interval(kind))
        if self.values.type == MIXED:
            nested = mask_of(pc.match_substring_regex(self.values.storage, r"^[\[{]"))
        if nested.any():
            self.refuse("invalid_column", nested, "a list or an object", "Send one plain value per row.", show=False)
        return self

    @cached_property
    def is_tidy(self) -> bool:
        """Whether all values are text with nothing to trim."""
        return is_text(self.values) and is_tidy(self.values)

    def spread(self, per_value: Numbers) -> Numbers:
        """From one entry per value to one per row."""
        return per_value if self.positions is None else per_value[self.positions]

    @property
    def title(self) -> str:
        return f"`{self.field}`" if self.name == self.field else f"Column {quote(self.name)} (`{self.field}`)"

    def refuse(self, code: str, faulty: Mask, what: str, remedy: str, *, show: bool = True) -> NoReturn:
        """Raise an error that names the rows of the `faulty` values."""
        self.refuse_rows(code, self.spread(faulty), what, remedy, show=show)

    def refuse_rows(self, code: str, faulty: Mask, what: str, remedy: str, *, show: bool = True) -> NoReturn:
        places = np.flatnonzero(faulty)
        rows = places if self.owners is None else np.unique(self.owners[places])
        example = ""
        if show:
            index = places[0] if self.positions is None else self.positions[places[0]]
            example = f" ({quote(to_values(self.values.slice(index, 1))[0])})"
        detail = f"{self.title} has {what} in {rows_text(rows)}{example}. {remedy}"
        raise InvalidRequestError(code, self.field, detail, rows=rows[:20].tolist(), n_faulty_rows=len(rows))


def in_name_order(columns: Iterable[Named]) -> list[Named]:
    """The one order of keys and labels, so that folds do not depend on the order in which they were sent."""
    return sorted(columns, key=lambda column: column.name.casefold())


def brief(value: Any) -> Any:
    """A caller's value, cut short, for a diagnostic."""
    if isinstance(value, list):
        return [brief(part) for part in value]
    return shorten(str(value), 100) if len(str(value)) > 100 else value
