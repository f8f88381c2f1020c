"""A call's result before it has a wire format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from foldwise.arrays import Ints, combine, first_rows
from foldwise.dataset.columns import to_values
from foldwise.dataset.groups import renumber_spellings
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError, LeakageError
from foldwise.options import Call
from foldwise.plan import ROLES, Plan

Shape = Literal["lists", "table", "summary"]  # how rows will be written, which decides the size of the answer
GroupTable: TypeAlias = tuple[dict[str, pa.Array], pa.Array]

_SIDE_NAMES = pa.array(list(ROLES))
_LEAKS_IN_PROBLEM = 3


@dataclass(frozen=True)
class Answer:
    """`body` is everything but the lists that grow with the rows; those come from `plan` as they are written."""

    call: Call
    body: dict[str, Any]
    data: Dataset | Callable[[], Dataset] | None = None  # the client reads it only if it is needed
    plan: Plan | None = None
    output: str = "diagnostics"
    groups: GroupTable | None = None

    def dataset(self) -> Dataset:
        assert self.data is not None
        return self.data if isinstance(self.data, Dataset) else self.data()

    def raise_if_leaking(self) -> None:
        if violations := self.body.get("violations"):
            said = " ".join(violation["message"] for violation in violations[:_LEAKS_IN_PROBLEM])
            more = " `violations` lists more." if len(violations) > _LEAKS_IN_PROBLEM else ""
            remedy = "Move or drop those rows, or let /folds make the splits."
            raise LeakageError("leakage", "splits", f"The splits leak. {said}{more} {remedy}", **self.body)


def side_names(roles: Ints) -> pa.Array:
    used, sides = np.packbits(roles != 0, bitorder="little"), roles >> 1  # the roles 1, 2 and 4 are sides 0, 1 and 2
    indices = pa.Array.from_buffers(pa.int8(), len(roles), [pa.py_buffer(used), pa.py_buffer(sides)])
    return pa.DictionaryArray.from_arrays(indices, _SIDE_NAMES, safe=False)


def fold_column(plan: Plan, rows: Ints | slice = slice(None)) -> pa.Array | None:
    """Each row's fold number or part name, if one column describes the splits."""
    if (column := plan.column()) is None:
        return None
    values, are_roles = column
    return side_names(values[rows]) if are_roles else pa.array(values[rows].astype(np.int32))


def group_table(data: Dataset, plan: Plan) -> GroupTable:
    """Each id as it was sent (a column per key), and its fold. Every spelling is listed, so a join loses no row."""
    groups, column = data.groups, plan.column()
    if groups and groups.ids and column:
        everyone = np.arange(data.n_rows)
        codes, count = combine([renumber_spellings(key, everyone) for key in groups.ids])
        rows = first_rows(codes, count)
        if (column[0].take(rows).take(codes) == column[0]).all():
            rows = rows[np.argsort(groups.codes[rows], kind="stable")]
            return {key.name: key.sent.take(key.spellings[rows]) for key in groups.ids}, fold_column(plan, rows)
    detail = (
        'Here a row\'s fold does not follow from its id alone, so `"output": "groups"` cannot describe the split. '
        f'Use "{"folds" if column else "splits"}".'
    )
    raise InvalidRequestError("output_not_supported", "output", detail)


def group_lists(table: GroupTable) -> dict[str, Any]:
    """The form that `pinned` reads back. With several keys, each id is a list."""
    ids, folds = table
    columns = [to_values(column) for column in ids.values()]
    if len(columns) == 1:
        return {"ids": columns[0], "folds": folds.to_pylist()}
    return {"keys": list(ids), "ids": list(map(list, zip(*columns, strict=True))), "folds": folds.to_pylist()}


def split_columns(plan: Plan) -> dict[str, pa.Array]:
    """The splits as one value per row: a `fold` column where that says it all, else a column for each split."""
    column = fold_column(plan)
    columns = {} if column is None else {"fold": column}
    if column is None or plan.inner:
        for number, split in enumerate(plan):
            columns[f"split_{number}"] = side_names(split.roles)
            for position, inner in enumerate(split.inner_splits()):
                columns[f"split_{number}_inner_{position}"] = side_names(inner.roles)
    return columns
