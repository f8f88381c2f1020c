"""Python arguments to a Request: lists, NumPy, pandas, polars and Arrow alike."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.errors import InvalidRequestError
from foldwise.formats.selection import locate
from foldwise.listing import split_columns
from foldwise.names import find_split_columns
from foldwise.options import MODELS, SPANS, Call
from foldwise.python.convert import plain, to_array
from foldwise.python.results import Folds
from foldwise.request import Request
from foldwise.roles import ROLES, TWO_SIDES
from foldwise.values.columns import spell
from foldwise.wording import quote

_ARROW_TABLES = pa.Table | pa.RecordBatch


def to_request(call: Call, data: Any, arguments: Mapping[str, Any]) -> Request:
    """Each column argument is an array, the name of a column of `data`, or several of either."""
    given = {name: value for name, value in arguments.items() if value is not None}
    request, table = Request(), _Table(data)
    splits = given.pop("splits", None) if call == "verify" else None
    if isinstance(splits, Folds):
        given = splits.verify_options | given
        columns = split_columns(splits.plan)
        folds = columns.pop("fold", None)
        request.columns |= {"splits": columns} if columns else {"folds": {"folds": folds}}
    elif splits is not None:
        request.options["splits"] = _splits(splits)
    elif call == "verify" and (names := find_split_columns(table.columns)):
        request.columns["splits"] = {name: table.array(name, "splits") for name in names}
    for name, value in given.items():
        if name in MODELS[call].columns:
            request.columns[name] = _columns(name, value, table)
        else:
            request.options[name] = _option(name, value)
    if data is not None and call != "scores" and not isinstance(data, Mapping):
        request.options.setdefault("n_rows", len(data))
    return request


class _Table:
    """A table in memory, whose columns go by their names as text. The levels of a pandas index count too."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.columns = {spell(name): name for name in _column_names(data)}
        levels = getattr(getattr(data, "index", None), "names", ())
        self.levels = {spell(name): name for name in levels if name is not None and spell(name) not in self.columns}
        self.names = [*self.columns, *self.levels]

    def array(self, name: str, field: str) -> pa.Array:
        if not self.names:
            detail = f"`{field}` is the name {quote(name)}, but no table was passed. Pass one first, or pass an array."
            raise InvalidRequestError("unknown_column", field, detail)
        name = self.names[locate(field, spell(name), self.names)]
        if name in self.levels:
            return to_array(self.data.index.get_level_values(self.levels[name]), field)
        return to_array(self.data[self.columns[name]], field)

    def are_names(self, value: Any) -> bool:
        """Whether a list of texts names columns, and is not itself a column of ids."""
        if not (isinstance(value, list | tuple) and value and self.columns and all(isinstance(v, str) for v in value)):
            return False
        n_rows = len(self.data[next(iter(self.columns.values()))])
        return len(value) != n_rows or (set(value) <= set(self.names) and len(set(value)) == n_rows)


def _column_names(data: Any) -> Iterable[Any]:
    if data is None or isinstance(data, Mapping | np.ndarray):
        return (data.dtype.names if isinstance(data, np.ndarray) else data) or ()
    lazy = not hasattr(data, "__len__") or any(hasattr(type(data), mark) for mark in ("fetchall", "npartitions"))
    names = None if lazy else getattr(data, "column_names" if isinstance(data, _ARROW_TABLES) else "columns", None)
    if names is None:
        detail = (
            f"`data` is a {type(data).__name__}, not a table in memory. Pass a pandas, polars or Arrow table, "
            "pass the columns as arrays, or for a lazy or distributed frame use `assign_folds`."
        )
        raise InvalidRequestError("invalid_request", "data", detail)
    return list(names)


def _columns(field: str, value: Any, table: _Table) -> dict[str, pa.Array]:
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
    if isinstance(value, Mapping) or hasattr(value, "columns"):
        return {spell(name): resolve(value[name]) for name in _column_names(value)} or {field: pa.nulls(0)}
    if isinstance(value, np.ndarray) and value.ndim == 2 and field != "features":
        return {f"{field}_{number}": to_array(column, field) for number, column in enumerate(np.asarray(value).T)}
    name = getattr(value, "name", None) if field == "folds" else None  # that of a flag says which side it marks
    return {spell(name) if isinstance(name, str) and name else field: to_array(value, field)}


def _option(name: str, value: Any) -> Any:
    if isinstance(value, Folds):
        return value.groups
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
                name: to_array(rows) if name in ROLES and rows is not None else _splits(rows)
                for name, rows in split.items()
            }
        listed.append(split)
    return listed
