"""Python arguments to a Request: lists, NumPy, pandas, polars and Arrow alike."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.answer import split_columns
from foldwise.audit.given import SPLIT_COLUMN
from foldwise.dataset.columns import from_values, single
from foldwise.errors import InvalidRequestError, quote
from foldwise.formats.selection import locate
from foldwise.options import MODELS, Call
from foldwise.plan import ROLES, TWO_SIDES
from foldwise.python.results import Folds
from foldwise.request import Request

_ARROW_TABLES = pa.Table | pa.RecordBatch


def to_request(call: Call, data: Any, arguments: Mapping[str, Any]) -> Request:
    """Each column argument is an array, the name of a column of `data`, or several of either."""
    given = {name: value for name, value in arguments.items() if value is not None}
    request, header = Request(), _header(data)
    splits = given.pop("splits", None) if call == "verify" else None
    if isinstance(splits, Folds):
        given = splits.verify_options | given
        columns = split_columns(splits.plan)
        folds = columns.pop("fold", None)
        request.columns |= {"splits": columns} if columns else {"folds": {"folds": folds}}
    elif splits is not None:
        request.options["splits"] = _splits(splits)
    for name, value in given.items():
        if name in MODELS[call].columns:
            request.columns[name] = _columns(name, value, data, header)
        else:
            request.options[name] = _plain(value)
    if call == "verify" and splits is None and "folds" not in given and header:
        named = {name: to_array(data[name]) for name in filter(SPLIT_COLUMN.fullmatch, header)}
        request.columns |= {"splits": named} if named else {}
    if data is not None and call != "scores" and not isinstance(data, Mapping):
        request.options.setdefault("n_rows", len(data))
    return request


def _header(data: Any) -> dict[str, Any]:
    """A table's column names as text, and as the table knows them."""
    if data is None or isinstance(data, Mapping | np.ndarray):
        return {str(name): name for name in (data.dtype.names if isinstance(data, np.ndarray) else data) or ()}
    lazy = not hasattr(data, "__len__") or any(hasattr(type(data), mark) for mark in ("fetchall", "npartitions"))
    names = None if lazy else getattr(data, "column_names" if isinstance(data, _ARROW_TABLES) else "columns", None)
    if names is None:
        detail = (
            f"`data` is a {type(data).__name__}, not a table in memory. Pass a pandas, polars or Arrow table, "
            "pass the columns as arrays, or for a lazy or distributed frame use `assign_folds`."
        )
        raise InvalidRequestError("invalid_request", "data", detail)
    return {str(name): name for name in names}


def _columns(field: str, value: Any, data: Any, header: dict[str, Any]) -> dict[str, pa.Array]:
    def resolve(source: Any) -> pa.Array:
        if not isinstance(source, str):
            return to_array(source, field)
        if not header:
            detail = (
                f"`{field}` is the name {quote(source)}, but no table was passed. Pass one first, or pass an array."
            )
            raise InvalidRequestError("unknown_column", field, detail)
        names = list(header)
        return to_array(data[header[source if source in header else names[locate(field, source, names)]]], field)

    if isinstance(value, Folds):
        value = value.folds
    if getattr(value, "nlevels", 1) > 1:  # a pandas MultiIndex
        value = value.to_frame()
    if isinstance(value, str):
        return {value: resolve(value)}
    if isinstance(value, list | tuple) and header and value and all(isinstance(name, str) for name in value):
        n_rows = len(data[next(iter(header.values()))])
        if len(value) != n_rows or (header.keys() >= set(value) and len(set(value)) == n_rows):
            return {name: resolve(name) for name in value}
    if isinstance(value, Mapping) or hasattr(value, "columns"):
        return {text: resolve(value[name]) for text, name in _header(value).items()} or {field: pa.nulls(0)}
    if isinstance(value, np.ndarray) and value.ndim == 2 and field != "features":
        return {f"{field}_{number}": to_array(column, field) for number, column in enumerate(value.T)}
    return {field: to_array(value, field)}


def to_array(values: Any, field: str = "splits") -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return single(values)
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
        if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] not in ("s", "ms", "us", "ns"):
            values = values.astype(f"{values.dtype.kind}8[s]")
    if kind != "object":
        with suppress(pa.ArrowException):  # such as categories of several types
            array = single(pa.array(values))
            if not isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType):
                return array
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    if not set(map(type, items)) <= {str, int, float, bool, type(None)}:
        items = [_plain(item) for item in items]
    return from_values(items)


def _splits(splits: Any) -> Any:
    """Pairs of (train, test) as scikit-learn yields them, triples with validation, or the answer's own objects."""
    if not isinstance(splits, Iterable) or isinstance(splits, str | Mapping):
        return _plain(splits)
    listed = []
    for split in splits:
        if isinstance(split, tuple | list) and len(split) in (2, 3):
            split = dict(zip(TWO_SIDES if len(split) == 2 else ROLES, split, strict=True))
        if isinstance(split, Mapping):
            split = {
                name: to_array(rows) if name in ROLES and rows is not None else _splits(rows)
                for name, rows in split.items()
            }
        listed.append(split)
    return listed


def _plain(value: Any) -> Any:
    """A value as JSON would carry it, so that a call means the same in process and over HTTP."""
    if isinstance(value, Folds):
        return value.groups
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.timedelta64):
        if np.datetime_data(value.dtype)[0] in ("Y", "M", "generic") or np.isnat(value):
            return str(value)
        return f"{value / np.timedelta64(1, 'ns'):.0f}ns"
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    if isinstance(value, date | np.datetime64):
        text = value.isoformat(" ") if isinstance(value, datetime) else str(value).replace("T", " ", value == value)
        return text.removesuffix(" 00:00:00") if value == value else None
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(_plain(name)): _plain(item) for name, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(map(_plain, value))
    return value if value is None or isinstance(value, str | bytes | int | float) else str(value)
