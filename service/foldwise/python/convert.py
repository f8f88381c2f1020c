"""Python values as the engine takes them: arrays in Arrow, and options as JSON would carry them."""

import re
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.errors import InvalidRequestError
from foldwise.options import TIME_FIELDS
from foldwise.values.columns import from_values, single, spell
from foldwise.values.item_sets import SPARSE_ROW
from foldwise.values.periods import period_starts
from foldwise.wording import quote

_AS_THEY_ARE = {str, int, float, bool, bytes, type(None)}
_READ_BY_VALUE = (str, date, np.datetime64)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>")
_ARROW_UNITS = ("s", "ms", "us", "ns")


def to_array(values: Any, field: str = "splits") -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return period_starts(single(values)) if field in TIME_FIELDS else single(values)
    if field == "features" and hasattr(values, "tocsr") and values.ndim == 2:
        return _of_sparse(values)
    kind = str(getattr(values, "dtype", "object"))
    if hasattr(values, "to_arrow"):  # polars would export objects as their addresses, and has its own 128-bit integers
        return to_array(values.to_list() if kind in ("Object", "Int128", "UInt128") else values.to_arrow(), field)
    if kind.startswith("period"):
        return to_array(getattr(values, "array", values).to_timestamp(), field)
    shaped = isinstance(values, np.ndarray) and values.ndim > 0
    if not isinstance(values, Iterable) or (getattr(values, "ndim", 1) != 1 and not shaped):
        detail = f"`{field}` is {quote(values)}. Pass one dense array with a value per row, or the name of a column."
        raise InvalidRequestError("invalid_column", field, detail)
    if isinstance(values, np.ndarray):
        if values.ndim > 1:
            flat = to_array(np.asarray(values).reshape(-1), field)
            return pa.FixedSizeListArray.from_arrays(flat, max(len(flat) // max(len(values), 1), 1))
        if values.dtype.kind in "mM":
            values = values.astype(f"{values.dtype.kind}8[{_arrow_unit(values.dtype)}]", copy=False)
    if kind != "object" and (array := _converted(values)) is not None:
        return array
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    if kind.startswith("|S"):  # NumPy drops NULs from the end, and so leaves nothing of a digest of zeros
        items = [item or b"\0" for item in items]
    return from_values(items if set(map(type, items)) <= _AS_THEY_ARE else _of_objects(items, field))


def nonzero_rows(matrix: Any) -> Any:
    """A copy of a sparse matrix, by rows, that stores each value once and no zero."""
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def _of_sparse(matrix: Any) -> pa.Array:
    """The places where each row is not zero. A NaN has a null for its place, so that it is refused by row."""
    rows = nonzero_rows(matrix)
    places = pa.array(rows.indices.astype(np.int64), mask=rows.data != rows.data)
    entries = pa.StructArray.from_arrays([places], fields=list(SPARSE_ROW.value_type))
    return pa.LargeListArray.from_arrays(rows.indptr.astype(np.int64), entries)


def _arrow_unit(dtype: np.dtype[Any]) -> str:
    """Arrow knows four units, and overlooks the 10 of datetime64[10s]."""
    unit = np.datetime_data(dtype)[0]
    if unit in _ARROW_UNITS:
        return unit
    return "ns" if unit in ("ps", "fs", "as") else "s"


def _converted(values: Any) -> pa.Array | None:
    """By Arrow itself, if that loses nothing. It cuts NumPy's bytes and text at a NUL."""
    with suppress(pa.ArrowException, UnicodeError):  # such as categories of several types
        array = single(pa.array(values))
        if isinstance(values, np.ndarray) and values.dtype.kind in "SU":
            lengths = pc.binary_length(array) if values.dtype.kind == "S" else pc.utf8_length(array)
            if (pc.sum(lengths).as_py() or 0) < np.char.str_len(np.asarray(values)).sum():
                return None
        if not isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType):
            return array
    return None


def _of_objects(items: list[Any], field: str) -> list[Any]:
    """Other objects are compared by their text, so equal ids must not have different texts."""
    values = [item if isinstance(item, bytes) else plain(item, field) for item in items]
    if field != "groups":
        return values
    texts: dict[Any, str] = {}
    for row, (item, value) in enumerate(zip(items, values, strict=True)):
        if not isinstance(value, str) or not isinstance(item, Hashable) or isinstance(item, _READ_BY_VALUE):
            continue
        if _without_point(texts.setdefault(item, value)) != _without_point(value):
            detail = (
                f"`{field}` has an object in row {row} that equals an earlier one, but reads {quote(value)} and "
                f"not {quote(texts[item])}. Pass the value that identifies it, as text or a number."
            )
            raise InvalidRequestError("invalid_column", field, detail)
    return values


def _without_point(text: str) -> str:
    return re.sub(r"\.0+$", "", text)


def plain(value: Any, field: str) -> Any:
    """A value as JSON would carry it, so that a call means the same in process and over HTTP."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.timedelta64):
        if np.datetime_data(value.dtype)[0] in ("Y", "M", "generic") or np.isnat(value):
            return str(value)
        unit = _arrow_unit(value.dtype)
        return f"{value.astype(f'm8[{unit}]').astype(np.int64)}{unit}"
    if isinstance(value, timedelta):
        micros, nanos = value // timedelta(microseconds=1), getattr(value, "nanoseconds", 0)
        if value.days > 0 and not nanos and not value % timedelta(1):
            return f"{value.days}d"
        return f"{micros * 1000 + nanos}ns" if nanos else f"{micros}us"
    if isinstance(value, date | np.datetime64):
        text = value.isoformat(" ") if isinstance(value, datetime) else str(value).replace("T", " ", value == value)
        return text.removesuffix(" 00:00:00") if value == value else None
    if isinstance(value, np.generic):
        return plain(value.item(), field) if isinstance(value, np.str_ | np.bytes_) else value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.tolist()
    if isinstance(value, int | float):
        return value
    if isinstance(value, str | bytes):
        return spell(str.__str__(value) if isinstance(value, str) else value)  # a text enum is its value
    if isinstance(value, Mapping):
        return {str(plain(name, field)): plain(item, field) for name, item in value.items()}
    if isinstance(value, Iterable):
        return [plain(item, field) for item in value]
    if _ADDRESS.search(text := spell(value)):
        detail = (
            f"`{field}` holds a {type(value).__name__} that reads only as its place in memory, so equal ones would "
            "differ. Pass the value that identifies it, as text or a number."
        )
        raise InvalidRequestError("invalid_column", field, detail)
    return text
