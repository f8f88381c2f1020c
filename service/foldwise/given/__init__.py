"""A caller's splits as a Plan: from lists of row numbers, a `folds` column, or `split_N` columns."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.dataset.read import column_of, columns_of
from foldwise.errors import InvalidRequestError
from foldwise.given.columns import from_folds, from_split_columns
from foldwise.given.lists import from_lists
from foldwise.given.parts import from_parts, place
from foldwise.given.size import check_size
from foldwise.limits import IN_PROCESS, Limits
from foldwise.names import is_fold_column
from foldwise.options import GivenOptions
from foldwise.plan import Layout, Plan
from foldwise.request import Request
from foldwise.schemes.given import Given
from foldwise.values.columns import (
    Column,
    single,
)


def read_plan(request: Request, options: GivenOptions, n_rows: int, limits: Limits) -> Plan:
    """Every split that the request holds: none is passed over because another way of giving them is there too."""
    folds, columns = column_of(request, "folds"), columns_of(request, "splits")
    if options.parts:
        if folds or options.splits is not None:
            detail = "Several tables are the splits themselves. Leave out `folds` and `splits`, or send one table."
            raise InvalidRequestError("invalid_splits", "parts", detail)
        return from_parts(place(options.parts, n_rows), n_rows)
    if options.splits is not None and not (folds or columns):
        return from_lists(options.splits, n_rows, limits)
    check_size(len(columns), n_rows, limits)
    of_sides = from_split_columns([column for column in columns if not is_fold_column(column.name)])
    if options.splits is not None or not (folds or of_sides.layouts):
        detail = (
            "Send the splits in exactly one way: as `splits`, as a `folds` column, as a table's `split_N` columns, "
            "or as several tables."
        )
        raise InvalidRequestError("invalid_splits", "splits", detail)
    if folds and not of_sides.layouts:
        return from_folds(folds, n_rows, limits)
    of_folds = [column for column in columns if is_fold_column(column.name)] + ([folds] if folds else [])
    of_folds = [column for column in of_folds if not _is_empty(column)]  # /repair empties one
    others = {column.name: from_folds(column, n_rows, limits) for column in of_folds}
    check_size(len(columns) + sum(map(len, others.values())), n_rows, limits)
    return _together(of_sides, others) if others else of_sides


def _is_empty(column: Column) -> bool:
    return bool(pc.all(column.values.is_null(nan_is_null=True)).as_py())


def _together(first: Plan, others: dict[str, Plan]) -> Plan:
    """The splits of the first plan, and those that it lacks of the others, which go by the names of their columns."""
    layouts, seen = list(first.layouts), {sha256(split.roles.tobytes()).digest() for split in first}
    for source, plan in others.items():
        for number, split in enumerate(filter(None, [*plan, plan.final_split])):
            if (mark := sha256(split.roles.tobytes()).digest()) not in seen:
                seen.add(mark)
                name = source if len(plan) == 1 else f"{source} {split.name or number}"
                layouts.append(Layout(split.roles, Given(split.sides), name=name))
    return Plan(layouts, first.inner and first.inner + [None] * (len(layouts) - len(first)))


def plan_of_answer(table: pa.Table, described: list[dict[str, Any]]) -> Plan:
    """The splits of a table that /folds wrote. `described` is the diagnostics of each."""
    columns = {name: Column.of("folds", name, single(table[name])) for name in table.column_names[1:]}
    folds = columns.pop("fold", None)
    plan = from_split_columns(list(columns.values()))
    if folds is not None:
        plan = Plan(from_folds(folds, len(table), IN_PROCESS).layouts, plan.inner)
    _number_repeats(plan, described)
    return plan


def _number_repeats(plan: Plan, described: list[dict[str, Any]]) -> None:
    """A table does not say which repeat a split belongs to."""
    if "repeat" in described[0]:
        pairs = zip(plan.layouts, described, strict=True)
        plan.layouts = [replace(layout, repeat=split["repeat"]) for layout, split in pairs]
    for inner, split in zip(plan.inner, described, strict=False):
        if inner:
            _number_repeats(inner, split["inner"])
