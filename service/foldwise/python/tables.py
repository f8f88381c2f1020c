"""A table in memory: pandas, polars, Arrow, a Hugging Face Dataset, or a dict of arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.errors import InvalidRequestError
from foldwise.formats.selection import locate
from foldwise.python.convert import to_array
from foldwise.python.same_rows import snapshot
from foldwise.request import Original
from foldwise.table_back import with_columns
from foldwise.values.columns import spell
from foldwise.wording import quote


class Table(Original):
    """A table in memory, whose columns go by their names as text. The levels of a pandas index count too."""

    def __init__(self, data: Any) -> None:
        self.data = snapshot(data)
        self.columns = {spell(name): name for name in column_names(data)}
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
        return to_array(self._column(self.columns[name]), field)

    def _column(self, name: Any) -> Any:
        # A Dataset's own table ignores a shuffle or a filter, and its default format makes Python objects.
        return (
            self.data.select_columns([name]).with_format("arrow")[:][name]
            if _is_dataset(self.data)
            else self.data[name]
        )

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.data.values()))) if isinstance(self.data, Mapping) else len(self.data)

    def table(self) -> pa.Table:
        if isinstance(self.data, pa.Table):
            return self.data
        return pa.table({name: self.array(name, "data") for name in [*self.levels, *self.columns]})

    def with_added(self, added: dict[str, pa.Array]) -> Any:
        """A table of the same kind, with these columns."""
        data = self.data
        if isinstance(data, pa.Table | pa.RecordBatch):
            return with_columns(data, added)
        if isinstance(data, np.ndarray):
            return with_columns(self.table(), added)
        if _is_dataset(data):
            for name, column in added.items():
                data = (data.remove_columns(name) if name in self.columns else data).add_column(name, column)
            return data
        if hasattr(data, "with_columns"):
            return data.with_columns([type(data[:, 0])(name, column) for name, column in added.items()])
        values = {name: column.to_numpy(zero_copy_only=False, writable=True) for name, column in added.items()}
        return {**data, **values} if isinstance(data, Mapping) else data.assign(**values)

    def are_names(self, value: Any) -> bool:
        """Whether a list of texts names columns, and is not itself a column of ids."""
        if not (isinstance(value, list | tuple) and value and self.columns and all(isinstance(v, str) for v in value)):
            return False
        n_rows = self.n_rows
        return len(value) != n_rows or (set(value) <= set(self.names) and len(set(value)) == n_rows)


def column_names(data: Any) -> Iterable[Any]:
    if data is None or isinstance(data, Mapping | np.ndarray):
        return (data.dtype.names if isinstance(data, np.ndarray) else data) or ()
    lazy = not hasattr(data, "__len__") or any(hasattr(type(data), mark) for mark in ("fetchall", "npartitions"))
    names = None if lazy else getattr(data, "column_names" if hasattr(type(data), "column_names") else "columns", None)
    if names is None:
        detail = (
            f"`data` is a {type(data).__name__}, not a table in memory. Pass a pandas, polars or Arrow table, or "
            "arrays. Bring a lazy frame's columns into memory (collect(), df(), compute() or toPandas()); or "
            "pass it as it is to `assign_folds`, which splits by groups and times."
        )
        raise InvalidRequestError("invalid_request", "data", detail)
    return list(names)


def _is_dataset(data: Any) -> bool:
    return hasattr(type(data), "with_format") and hasattr(type(data), "add_column")
