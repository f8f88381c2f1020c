"""A plan as callers get it: a fold per row or per id, or a column per split."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints, Numbers, combine, first_rows
from foldwise.dataset.groups import renumber_spellings
from foldwise.dataset.model import Dataset
from foldwise.dataset.pins import match_pins
from foldwise.errors import InvalidRequestError
from foldwise.names import loosely
from foldwise.plan import Plan
from foldwise.roles import ROLES, TEST, TRAIN
from foldwise.schemas import Groups
from foldwise.values.columns import as_text, from_integers, from_values, to_values

GroupTable: TypeAlias = tuple[dict[str, pa.Array], pa.Array]
_SIDE_NAMES = pa.array(list(ROLES))


def side_names(roles: Ints) -> pa.Array:
    used, sides = np.packbits(roles != 0, bitorder="little"), roles >> 1  # the roles 1, 2 and 4 are sides 0, 1 and 2
    indices = pa.Array.from_buffers(pa.int8(), len(roles), [pa.py_buffer(used), pa.py_buffer(sides)])
    return pa.DictionaryArray.from_arrays(indices, _SIDE_NAMES, safe=False)


def fold_column(plan: Plan, rows: Ints | slice = slice(None)) -> pa.Array | None:
    """Each row's fold number or part name, if one column describes the splits."""
    if (column := plan.column()) is None:
        return None
    if plan.columns:
        (named,) = plan.columns.values()
        return named[rows] if isinstance(rows, slice) else named.take(rows)
    values, are_roles = column
    if are_roles:
        return side_names(values[rows])
    buckets, scheme = from_integers(values[rows].astype(np.int32)), plan.layouts[0].scheme
    if scheme.final_bucket is None:
        return buckets
    return pa.DictionaryArray.from_arrays(buckets, list(map(str, scheme.bucket_names)), safe=False)


def fold_names(folds: pa.DictionaryArray) -> list[int | str]:
    """An Arrow column has one type, so beside `test` its fold numbers are text. JSON and NumPy get them as numbers."""
    return [int(name) if name.isdecimal() else name for name in folds.dictionary.to_pylist()]


def fold_values(folds: pa.Array) -> Numbers:
    if pa.types.is_integer(folds.type) and not folds.null_count:
        return np.asarray(folds.to_numpy().copy())
    if not pa.types.is_dictionary(folds.type):
        return np.array(to_values(folds), object)
    names = np.array([*fold_names(folds), None], object)
    return np.asarray(names.take(folds.indices.fill_null(len(names) - 1).to_numpy()))


def group_table(data: Dataset, plan: Plan) -> GroupTable:
    """Each id as it was sent (a column per key), and its fold. Every spelling is listed, so a join loses no row.

    Pinned ids that the data lacks come last, so that they keep their folds when they return.
    """
    rows = _listed_rows(data, plan)
    ids = {key.name: key.sent.take(key.spellings[rows]) for key in data.units.ids}
    folds = fold_column(plan, rows)
    assert folds is not None
    pinned = getattr(data.options, "pinned", None)
    if not pinned or not (absent := match_pins(pinned, data).absent):
        return ids, folds
    absent_ids = zip(*(values for values, _ in absent), strict=True)
    ids = {name: _extended(column, more) for (name, column), more in zip(ids.items(), absent_ids, strict=True)}
    names = pa.array([str(fold).removesuffix(".0") for _, fold in absent])
    if pa.types.is_dictionary(folds.type):
        places = pc.index_in(names, folds.dictionary).cast(folds.indices.type)
        return ids, pa.concat_arrays([folds, pa.DictionaryArray.from_arrays(places, folds.dictionary)])
    return ids, pa.concat_arrays([folds, names.cast(folds.type)])


def inner_folds(data: Dataset, plan: Plan, n_ids: int) -> list[list[Any] | None]:
    """For each split, the inner fold or part of each id of the group table; None if that cannot describe them."""
    rows = _listed_rows(data, plan)
    found: list[list[Any] | None] = []
    for split in plan:
        roles = np.array([inner.roles.take(rows) for inner in split.inner_splits()])
        trains, tested = split.roles.take(rows) == TRAIN, roles == TEST
        if len(roles) == 1:
            folds = side_names(roles[0])
        elif (tested.sum(axis=0) == trains).all() and (roles.all(axis=0) == trains).all():
            folds = pa.array(tested.argmax(axis=0), mask=~trains)
        else:
            folds = None
        found.append(None if folds is None else folds.to_pylist() + [None] * (n_ids - len(rows)))
    return found


def _listed_rows(data: Dataset, plan: Plan) -> Ints:
    """A row for each spelling of each id."""
    groups, column = data.groups, plan.column()
    if groups and groups.ids and column:
        everyone = np.arange(data.n_rows)
        codes, count = combine([renumber_spellings(key, everyone) for key in groups.ids])
        rows = first_rows(codes, count)
        if (column[0].take(rows).take(codes) == column[0]).all():
            return rows[np.argsort(groups.codes[rows], kind="stable")]
    detail = (
        'Here a row\'s fold does not follow from its id alone, so `"output": "groups"` cannot describe the split. '
        f'Use "{"folds" if column else "splits"}".'
    )
    raise InvalidRequestError("output_not_supported", "output", detail)


def _extended(ids: pa.Array, more: Sequence[Any]) -> pa.Array:
    """In the column's own type, if that changes no spelling. JSON keys, for one, make text of every number."""
    texts = as_text(from_values(more))
    with suppress(pa.ArrowException):
        if as_text(typed := texts.cast(ids.type)).to_pylist() == texts.to_pylist():
            return pa.concat_arrays([ids, typed])
    return from_values([*to_values(ids), *more])


def group_lists(table: GroupTable) -> Groups:
    """The form that `pinned` reads back. With several keys, each id is a list."""
    ids, folds = table
    columns = [to_values(column) for column in ids.values()]
    if len(columns) == 1:
        return {"ids": columns[0], "folds": fold_values(folds).tolist()}
    return {"keys": list(ids), "ids": list(map(list, zip(*columns, strict=True))), "folds": fold_values(folds).tolist()}


def split_columns(plan: Plan, name: str | None = None) -> dict[str, pa.Array]:
    """The splits as one value per row: a `fold` column where that says it all, else a column for each split."""
    if plan.columns:
        return plan.columns
    column = fold_column(plan)
    columns = {} if column is None else {name or "fold": column}
    stem = "split" if name is None or loosely(name) == "fold" else name
    if column is None or plan.inner:
        for number, split in enumerate(plan):
            columns[f"{stem}_{number}"] = side_names(split.roles)
            for position, inner in enumerate(split.inner_splits()):
                columns[f"{stem}_{number}_inner_{position}"] = side_names(inner.roles)
    return columns
