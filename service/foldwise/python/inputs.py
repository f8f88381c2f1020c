"""Python arguments to a Request: lists, NumPy, pandas, polars and Arrow alike."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise import media
from foldwise.errors import InvalidRequestError
from foldwise.formats.paths import input_at, load
from foldwise.formats.query import read_options
from foldwise.formats.reading import Input, is_json_option, read_inputs
from foldwise.given.columns import SIDE_WORDS
from foldwise.limits import IN_PROCESS
from foldwise.listing import split_columns
from foldwise.names import find_split_columns, loosely
from foldwise.options import MODELS, SPANS, Call
from foldwise.python.convert import plain, to_array
from foldwise.python.results import Folds
from foldwise.python.tables import Table, column_names
from foldwise.request import TABLE, Request
from foldwise.roles import ROLES, TWO_SIDES
from foldwise.values.columns import spell


def to_request(call: Call, data: Any, arguments: Mapping[str, Any]) -> Request:
    """Each column argument is an array, the name of a column of `data`, or several of either."""
    given = {name: value for name, value in arguments.items() if value is not None}
    stored = None
    if call == "folds" and "pinned" in given:
        pinned, stored = _pins(given.pop("pinned"), data)
        given |= {} if pinned is None else {"pinned": pinned}
    parts = given.pop("parts", None)
    if parts is None and isinstance(data, Mapping) and data and all(map(_is_table, data.values())):
        data, parts = None, data  # such as a DatasetDict
    if parts is None:
        return read_inputs(call, [_input("data", data)], given, IN_PROCESS, stored, as_parts=False)
    if data is not None or not isinstance(parts, Mapping):
        detail = '`parts` takes the place of the table, as in parts={"train": a, "test": b}. Pass only that.'
        raise InvalidRequestError("invalid_option", "parts", detail)
    inputs = [_part(call, str(name), part, given) for name, part in parts.items()]
    return read_inputs(call, inputs, given, IN_PROCESS, stored, as_parts=True)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_table(value: Any) -> bool:
    return hasattr(type(value), "columns") or hasattr(type(value), "column_names")


def _input(name: str, data: Any) -> Input:
    if not _is_path(data):
        return Input(name, None, partial(_of_table, data))
    file = input_at(os.fspath(data), name=name)

    def read(call: Call, arguments: Mapping[str, Any]) -> Request:
        """Names go to the file's reader, and everything else is read as it is without a file."""
        names = {
            field: value for field, value in arguments.items() if field in MODELS[call].columns and _are_names(value)
        }
        others = _of_table(None, call, {field: value for field, value in arguments.items() if field not in names})
        request = file.read(call, names | others.options)
        return replace(request, columns=request.columns | others.columns)

    return file._replace(read=read)


def _are_names(value: Any) -> bool:
    return isinstance(value, str) or (
        isinstance(value, list | tuple) and len(value) <= 100 and all(isinstance(name, str) for name in value)
    )


def _part(call: Call, name: str, part: Any, arguments: Mapping[str, Any]) -> Input:
    """Unless columns are named, a part is its ids, or a dict of column arguments."""
    if _is_path(part) or _is_table(part) or arguments.keys() & set(MODELS[call].columns) or call == "inspect":
        return _input(name, part)
    columns = part if isinstance(part, Mapping) else {"groups": part}
    return Input(name, None, lambda call, options: _of_table(None, call, {**options, **columns}))


def _pins(pinned: Any, data: Any) -> tuple[Any, Input | None]:
    """`pinned` as an option, or else the stored table that it is."""
    if _is_table(pinned) and not isinstance(pinned, Folds):
        levels = [name for name in getattr(getattr(pinned, "index", None), "names", ()) if name is not None]
        return None, _input(
            "pinned", pinned.reset_index() if levels and not set(levels) & set(pinned.columns) else pinned
        )
    if isinstance(pinned, os.PathLike) or (
        isinstance(pinned, str) and Path(pinned).suffix.lower() in (*media.ENDINGS, *media.COMPRESSIONS)
    ):
        path = os.fspath(pinned)
        if not Path(path).is_dir() and is_json_option("pinned", *(loaded := load(path))):
            return read_options("folds", [("pinned", loaded[0].decode("utf-8-sig"))])["pinned"], None
        return None, _input("pinned", path)
    if hasattr(pinned, "iloc"):
        return _of_series(pinned, data), None
    return pinned, None


def _of_series(folds: Any, data: Any) -> Any:
    """A column of the same rows, or a fold for each id in the index."""
    index = folds.index
    is_named = any(name is not None for name in index.names)
    if (
        hasattr(data, "iloc")
        and index.equals(data.index)
        and (folds.name is not None or is_named or index.dtype.kind == "i")
    ):
        return folds
    if index.dtype.kind in "iu" and not is_named and folds.name is not None:
        if data is None or not hasattr(data, "iloc"):
            return folds
        detail = (
            "`pinned` is a Series whose index is neither that of the table nor plainly ids. Pass the stored table "
            "itself, or index the Series by id, as in stored.set_index('patient_id')['fold']."
        )
        raise InvalidRequestError("invalid_option", "pinned", detail)
    known = folds.dropna()
    pins = {"ids": known.index.tolist(), "folds": known.tolist()}
    return pins | {"keys": list(index.names)} if index.nlevels > 1 else pins


def _of_table(data: Any, call: Call, arguments: Mapping[str, Any]) -> Request:
    given, table = dict(arguments), Table(data)
    request = Request(header=table.names, original=table if table.names else None)
    splits = given.pop("splits", None) if call in ("verify", "repair") else None
    if isinstance(splits, Folds):
        given = splits.verify_options | given
        columns = split_columns(splits.plan)
        folds = columns.pop("fold", None)
        request.columns |= {"splits": columns} if columns else {}
        request.columns |= (
            {"folds": {"folds": folds}} if folds is not None and (not columns or splits.plan.final_split) else {}
        )
    elif splits is not None:
        request.options["splits"] = _splits(splits)
    elif call in ("verify", "repair", "inspect") and (names := find_split_columns(table.columns)):
        request.columns["splits"] = {name: table.array(name, "splits") for name in names}
    for name, value in given.items():
        if name in MODELS[call].columns:
            request.columns[name] = _columns(name, value, table)
        elif name == "pinned" and not isinstance(value, str | Mapping | Folds) and isinstance(value, Iterable):
            request.columns[name] = {name: to_array(value, name)}
        else:
            request.options[name] = _option(name, value)
    if call == "inspect":
        named = {loosely(name) for columns in request.columns.values() for name in columns}
        others = {
            name: table.array(name, TABLE) for name in table.names if loosely(name) and loosely(name) not in named
        }
        request.columns |= {TABLE: others} if table.names else {}
        return request
    pinned = given.get("pinned")
    if isinstance(pinned, str) and loosely(pinned) in map(loosely, table.names):
        request.columns["pinned"] = {pinned: table.array(pinned, "pinned")}
    if data is not None and call != "scores" and not isinstance(data, Mapping):
        request.options.setdefault("n_rows", len(data))
    return request


def _columns(field: str, value: Any, table: Table) -> dict[str, pa.Array]:
    def resolve(source: Any) -> pa.Array:
        return table.array(source, field) if isinstance(source, str) else to_array(source, field)

    if isinstance(value, Folds):
        value = value.folds
    if getattr(value, "nlevels", 1) > 1:  # a pandas MultiIndex
        value = value.to_frame()
    if isinstance(value, str):
        return {spell(value): resolve(value)}
    if table.are_names(value):
        return {spell(name): resolve(name) for name in value}
    if (isinstance(value, Mapping) and not hasattr(value, "tocsr")) or hasattr(value, "columns"):
        return {spell(name): resolve(value[name]) for name in column_names(value)} or {field: pa.nulls(0)}
    if isinstance(value, np.ndarray) and value.ndim == 2 and field != "features":
        return {f"{field}_{number}": to_array(column, field) for number, column in enumerate(np.asarray(value).T)}
    name = getattr(value, "name", None) if field == "folds" else None  # that of a flag says which side it marks
    return {spell(name) if isinstance(name, str) and name else field: to_array(value, field)}


def _option(name: str, value: Any) -> Any:
    if isinstance(value, Folds):
        return value.groups
    if isinstance(value, re.Pattern):
        return ("(?i)" if value.flags & re.IGNORECASE else "") + value.pattern
    if name == "inner" and isinstance(value, Mapping):
        return {str(inner): _option(inner, item) for inner, item in value.items()}
    written = plain(value, name)
    if name in SPANS and written is None and value is not None:
        return str(value)  # NaT comes of a calculation that went wrong, and must not pass for no gap
    return written


def _splits(splits: Any) -> Any:
    """Pairs of (train, test) as scikit-learn yields them, triples with validation, or the answer's own objects."""
    if not isinstance(splits, Iterable) or isinstance(splits, str | Mapping):
        return plain(splits, "splits")
    listed = []
    for split in splits:
        if isinstance(split, tuple | list) and len(split) in (2, 3):
            split = dict(zip(TWO_SIDES if len(split) == 2 else ROLES, split, strict=True))
        if isinstance(split, Mapping):
            split = {
                name: to_array(rows) if name in SIDE_WORDS and rows is not None else _splits(rows)
                for name, rows in split.items()
            }
        listed.append(split)
    return listed
