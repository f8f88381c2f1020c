"""A caller's splits as a Plan: from lists of row numbers, a `folds` column, or `split_N` columns."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.arrays import first_rows, narrow
from foldwise.dataset.columns import Column, brief, from_values, is_number, single
from foldwise.dataset.ids import Ids, read_ids
from foldwise.dataset.numbers import read_row_numbers
from foldwise.dataset.read import column_of, columns_of
from foldwise.errors import InvalidRequestError, nearest, quote, some
from foldwise.limits import IN_PROCESS, Limits
from foldwise.options import VerifyOptions
from foldwise.plan import ROLES, TEST, TRAIN, TWO_SIDES, VALIDATION, Combinations, Given, Layout, Plan
from foldwise.request import Request

SPLIT_COLUMN = re.compile(r"split_([0-9]{1,9})(?:_inner_([0-9]{1,9}))?")

_PARTS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["validation", "validate", "valid", "val", "dev", "eval"], VALIDATION),
    **dict.fromkeys(["test", "testing", "holdout"], TEST),
}


def read_plan(request: Request, options: VerifyOptions, n_rows: int, limits: Limits) -> Plan:
    folds, columns = column_of(request, "folds"), columns_of(request, "splits")
    if (options.splits is not None) + (folds is not None) + bool(columns) != 1:
        detail = (
            "Send the splits in exactly one way: as `splits`, as a `folds` column, or as a table's `split_N` columns."
        )
        raise InvalidRequestError("invalid_splits", "splits", detail)
    if options.splits is not None:
        return _from_lists(options.splits, n_rows, limits)
    check_size(len(columns), n_rows, limits)
    return _from_split_columns(columns) if folds is None else _from_folds(folds, limits)


def plan_of_answer(table: pa.Table) -> Plan:
    """The splits of a table that /folds wrote."""
    columns = {name: Column.of("folds", name, single(table[name])) for name in table.column_names[1:]}
    folds = columns.pop("fold", None)
    if folds is None:
        return _from_split_columns(list(columns.values()))
    plan = _from_folds(folds, IN_PROCESS)
    plan.inner = _from_split_columns(list(columns.values())).inner if columns else []
    return plan


def _from_lists(splits: Any, n_rows: int, limits: Limits) -> Plan:
    _check_list(splits, "splits")
    n_splits = len(splits) + sum(len(inner) for split in splits if isinstance(inner := split.get("inner"), list))
    check_size(n_splits, n_rows, limits)
    plan = Plan([_listed(split, n_rows, f"splits[{number}]") for number, split in enumerate(splits)])
    if any(split.get("inner") is not None for split in splits):
        plan.inner = [_inner(split.get("inner"), n_rows, f"splits[{n}].inner") for n, split in enumerate(splits)]
    return plan


def check_size(n_splits: int, n_rows: int, limits: Limits) -> None:
    remedy = "Verify fewer splits at a time, or send a `folds` column."
    limits.check("max_splits", n_splits, "splits", remedy, "splits")
    limits.check("max_row_visits", n_splits * n_rows, "rows x splits to check", remedy, "splits")
    limits.reserve(2 * n_splits * n_rows)


def _check_list(splits: Any, where: str) -> None:
    if not isinstance(splits, list) or not splits or not all(isinstance(split, dict) for split in splits):
        detail = f'`{where}` must be a list of one or more objects such as {{"train": [0, 1], "test": [2]}}.'
        raise InvalidRequestError("invalid_splits", "splits", detail)


def _inner(splits: Any, n_rows: int, where: str) -> Plan | None:
    if splits is None:
        return None
    _check_list(splits, where)
    if any(split.get("inner") is not None for split in splits):
        raise InvalidRequestError("invalid_splits", "splits", f"`{where}` is nested again. Only one level is checked.")
    return Plan([_listed(split, n_rows, f"{where}[{number}]") for number, split in enumerate(splits)])


def _listed(split: dict[str, Any], n_rows: int, where: str) -> Layout:
    for name in split.keys() - {*ROLES, "inner", "repeat"}:
        detail = f"`{where}` has {quote(name)}.{nearest(name, ROLES)} A split has train, test, validation and inner."
        raise InvalidRequestError("unknown_field", "splits", detail)
    sides = TWO_SIDES if split.get("validation") is None else tuple(ROLES)
    roles = np.zeros(n_rows, np.int8)
    for side in sides:
        rows = split.get(side)
        rows = from_values(rows) if isinstance(rows, list) else rows
        if not isinstance(rows, pa.Array) or (len(rows) and (rows.null_count or not is_number(rows))):
            raise InvalidRequestError("invalid_splits", "splits", f"`{where}.{side}` must be a list of row numbers.")
        if len(rows):
            marked = np.zeros(n_rows, np.int8)
            marked[read_row_numbers(rows.to_numpy(), n_rows, "splits", f"`{where}.{side}`")] = ROLES[side]
            roles |= marked
    return Layout(roles, Given(sides))


def _from_folds(column: Column, limits: Limits) -> Plan:
    """Part names make one split; any other values make a k-fold."""
    ids = read_ids(column, normalize=True)
    texts = ids.texts.to_pylist() if ids.count <= len(_PARTS) else [""]
    if texts and all(text in _PARTS for text in texts):
        return Plan([_by_name(ids, is_column=True)])
    if {_PARTS.get(text) for text in texts} >= {TRAIN, TEST}:
        unknown = some([text for text in texts if text not in _PARTS])
        detail = (
            f"{column.title} holds train and test, but also {unknown}, so it is neither one split nor a k-fold. "
            "Name every row train, validation or test, and leave unused rows empty."
        )
        raise InvalidRequestError("invalid_splits", "folds", detail)
    if ids.has_missing:
        remedy = "In a k-fold every row needs one. Fill them in, or send `splits`, which can leave rows out."
        column.refuse_rows("missing_folds", ids.codes == ids.count, "no fold", remedy, show=False)
    limits.check("max_splits", ids.count, "folds", "Check that `folds` is the right column.", "folds")
    names = brief(ids.values(first_rows(ids.codes, ids.count)))
    return Plan([Layout(narrow(ids.codes, ids.count), Combinations(ids.count), names=names)])


def _from_split_columns(columns: list[Column]) -> Plan:
    layouts: dict[tuple[int, int], Layout] = {}
    for column in columns:
        match = SPLIT_COLUMN.fullmatch(column.name)
        assert match
        ids = read_ids(column, normalize=True)
        unknown = np.array([text not in _PARTS for text in ids.texts.to_pylist()] + [False])
        if unknown.any():
            remedy = "Each cell must be train, validation, test or empty."
            column.refuse_rows("invalid_splits", unknown[ids.codes], "a value that is no side", remedy)
        layouts[int(match[1]), int(match[2] or -1)] = _by_name(ids)
    inner: dict[int, list[Layout]] = {}
    for (number, nested), layout in sorted(layouts.items()):
        if (number, -1) not in layouts:
            detail = f"The table has split_{number}_inner_{nested} but no split_{number}. Send that column too."
            raise InvalidRequestError("invalid_splits", "splits", detail)
        inner.setdefault(number, []).append(layout)
    plan = Plan([outer for outer, *_ in inner.values()])
    if len(layouts) > len(inner):
        plan.inner = [Plan(nested) if nested else None for _, *nested in inner.values()]
    return plan


def _by_name(ids: Ids, *, is_column: bool = False) -> Layout:
    roles = [_PARTS[text] for text in ids.texts.to_pylist()]
    if len(set(roles)) < len(roles):
        names = some([text for text in ids.texts.to_pylist() if roles.count(_PARTS[text]) > 1])
        detail = f"{quote(ids.name)} holds {names}, which mean the same side. Use train, validation and test."
        raise InvalidRequestError("invalid_splits", "folds", detail)
    if TEST not in roles:  # the only part that is held out is the test side, whatever its name
        roles = [TEST if role == VALIDATION else role for role in roles]
    sides = tuple(ROLES) if VALIDATION in roles else TWO_SIDES
    return Layout(np.array([*roles, 0], np.int8).take(ids.codes), Given(sides, is_column))
