"""The caller's table with the folds in it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foldwise.errors import InvalidRequestError
from foldwise.listing import split_columns
from foldwise.names import loosely
from foldwise.plan import Plan
from foldwise.request import Original, Request
from foldwise.values.columns import decoded
from foldwise.wording import quote


@dataclass(frozen=True)
class TableBack:
    original: Original
    header: list[str]
    column: str | None
    filled_in: tuple[str, ...]  # the columns that new ones may replace
    can_pin: bool
    names_files: bool = False  # the rows came from a file for each part, and such files need no column
    emptied: str | None = None  # a column of folds that the new columns outdate, and that would still leak

    @classmethod
    def of(cls, request: Request, column: str | None) -> "TableBack":
        can_pin = "groups" in request.columns and "times" not in request.columns and not request.options.get("pinned")
        can_pin &= not request.columns.keys() & {"folds", "splits"} and not request.options.get("splits")
        if request.original:
            return cls(
                request.original,
                request.header,
                column or request.filled_in,
                tuple(filter(None, [request.filled_in])),
                can_pin,
            )
        sent = _Sent(request.columns, int(request.options.get("n_rows") or 0))
        return cls(sent, list(sent.columns()), column, (), can_pin)

    def added(self, plan: Plan, *, one_part: bool = False) -> dict[str, pa.Array]:
        """The new columns. One that has the name of a column of the table takes its place."""
        taken = {loosely(name): name for name in self.header}
        added: dict[str, pa.Array] = {}
        if self.names_files and one_part:
            return added
        for name, column in split_columns(plan, self.column).items():
            if loosely(name) in taken and loosely(name) not in map(loosely, self.filled_in):
                detail = f"The table already has a column {quote(taken[loosely(name)])}. Set `column` to another name."
                if not added and plan.column() and self.can_pin:
                    detail += f" Or, to keep its folds and fill in its blanks, set `pinned` to {quote(name)}."
                raise InvalidRequestError("invalid_option", "column", detail)
            added[taken.get(loosely(name), name)] = column
        if self.emptied and loosely(self.emptied) in taken:
            added.setdefault(taken[loosely(self.emptied)], pa.nulls(len(column), pa.string()))
        return added


def with_columns(table: pa.Table, added: dict[str, pa.Array]) -> pa.Table:
    for name, column in added.items():
        if name in table.column_names:
            table = table.set_column(table.column_names.index(name), name, column)
        else:
            table = table.append_column(name, column)
    return table


@dataclass(frozen=True)
class _Sent(Original):
    """Without a table, the arrays that were sent."""

    fields: dict[str, dict[str, pa.Array]]
    n_rows: int

    def columns(self) -> dict[str, pa.Array]:
        columns: dict[str, pa.Array] = {}
        for field, named in self.fields.items():
            for name, array in named.items():
                columns[f"{field}.{name}" if name in columns else name] = array
        return columns

    def table(self) -> pa.Table:
        """Whether a reader happened to encode a column must not show in its type."""
        columns = {name: decoded(array) for name, array in self.columns().items()}
        return pa.table(columns or {"row": np.arange(self.n_rows)})
