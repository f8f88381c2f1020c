"""A caller's splits as a Plan: from lists of row numbers, a `folds` column, or `split_N` columns."""

import re
from collections import Counter
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import first_rows, narrow
from foldwise.dataset.columns import Column, brief, from_values, is_number, is_text, single
from foldwise.dataset.ids import Ids, read_ids
from foldwise.dataset.numbers import read_row_numbers
from foldwise.dataset.read import column_of, columns_of
from foldwise.errors import InvalidRequestError, nearest, quote, some
from foldwise.limits import IN_PROCESS, Limits
from foldwise.names import SplitNumber, is_fold_column, loosely, split_number
from foldwise.options import VerifyOptions
from foldwise.plan import ROLES, TEST, TRAIN, TWO_SIDES, VALIDATION, Combinations, Given, Layout, Plan
from foldwise.request import Request

_PARTS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["validation", "validate", "valid", "val", "dev", "eval"], VALIDATION),
    **dict.fromkeys(["test", "testing", "holdout"], TEST),
}
_YES, _NO = {"true", "t", "yes", "y"}, {"false", "f", "no", "n"}
_FLAG_NAME = re.compile(rf"(?:is_?|in_)?({'|'.join(_PARTS)})(?:_set|_flag|_mask)?")
_ALWAYS_TRAINS = "-1"  # as in scikit-learn's PredefinedSplit


def read_plan(request: Request, options: VerifyOptions, n_rows: int, limits: Limits) -> Plan:
    """Every split that the request holds: none is passed over because another way of giving them is there too."""
    folds, columns = column_of(request, "folds"), columns_of(request, "splits")
    if options.splits is not None and not (folds or columns):
        return _from_lists(options.splits, n_rows, limits)
    check_size(len(columns), n_rows, limits)
    of_sides = _from_split_columns([column for column in columns if not is_fold_column(column.name)])
    if options.splits is not None or not (folds or of_sides.layouts):
        detail = (
            "Send the splits in exactly one way: as `splits`, as a `folds` column, or as a table's `split_N` columns."
        )
        raise InvalidRequestError("invalid_splits", "splits", detail)
    if folds and not of_sides.layouts:
        return _from_folds(folds, n_rows, limits)
    of_folds = [column for column in columns if is_fold_column(column.name)] + ([folds] if folds else [])
    others = {column.name: _from_folds(column, n_rows, limits) for column in of_folds}
    check_size(len(columns) + sum(map(len, others.values())), n_rows, limits)
    return _together(of_sides, others) if others else of_sides


def _together(first: Plan, others: dict[str, Plan]) -> Plan:
    """The splits of the first plan, and those that it lacks of the others, which go by the names of their columns."""
    layouts, seen = list(first.layouts), {sha256(split.roles.tobytes()).digest() for split in first}
    for source, plan in others.items():
        for number, split in enumerate(plan):
            if (mark := sha256(split.roles.tobytes()).digest()) not in seen:
                seen.add(mark)
                name = source if len(plan) == 1 else f"{source} {split.name or number}"
                layouts.append(Layout(split.roles, Given(split.sides), name=name))
    return Plan(layouts, first.inner and first.inner + [None] * (len(layouts) - len(first)))


def plan_of_answer(table: pa.Table, described: list[dict[str, Any]]) -> Plan:
    """The splits of a table that /folds wrote. `described` is the diagnostics of each."""
    columns = {name: Column.of("folds", name, single(table[name])) for name in table.column_names[1:]}
    folds = columns.pop("fold", None)
    plan = _from_split_columns(list(columns.values()))
    if folds is not None:
        plan = Plan(_from_folds(folds, len(table), IN_PROCESS).layouts, plan.inner)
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


def _from_folds(column: Column, n_rows: int, limits: Limits) -> Plan:
    """Part names make one split, and so does a flag; any other values make a k-fold."""
    ids = read_ids(column, normalize=True)
    texts = ids.texts.to_pylist() if ids.count <= len(_PARTS) else [""]
    if texts and all(text in _PARTS for text in texts):
        return Plan([_by_name(ids, is_column=True)])
    if flagged := _by_flag(ids, texts):
        return Plan([flagged])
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
    k_fold = Plan([Layout(narrow(ids.codes, ids.count), Combinations(ids.count), names=names)])
    never_tested = ids.texts.index(_ALWAYS_TRAINS).as_py()
    if never_tested < 0 or ids.count == 1:
        return k_fold
    check_size(ids.count, n_rows, limits)
    tested = [fold for fold in range(ids.count) if fold != never_tested]
    return Plan([Layout(k_fold[fold].roles, Given(TWO_SIDES), name=str(names[fold])) for fold in tested])


def _by_flag(ids: Ids, texts: list[str]) -> Layout | None:
    """True marks the test rows, unless the column's name says train. 0 and 1 are a flag only under a flag's name."""
    name = loosely(ids.name)
    yes, no = ({*_YES, "1"}, {*_NO, "0"}) if _FLAG_NAME.fullmatch(name) else (_YES, _NO)
    if not texts or not set(texts) <= yes | no:
        return None
    marks_train = "train" in name and "test" not in name
    roles = [TRAIN if (text in yes) == marks_train else TEST for text in texts]
    return Layout(np.array([*roles, 0], np.int8).take(ids.codes), Given(TWO_SIDES, is_column=True))


def _from_split_columns(columns: list[Column]) -> Plan:
    outer: list[tuple[float, Layout]] = []
    inner: list[tuple[SplitNumber, Layout]] = []
    for column in columns:
        number = split_number(column.name)
        if (layout := _of_sides(column, required=number is not None)) is None:
            continue
        if number is None or number.inner is None:
            outer.append((np.inf if number is None else number.outer, layout))
        else:
            inner.append((number, layout))
    outer.sort(key=lambda numbered: numbered[0])
    counts = Counter(number for number, _ in outer)
    nested: dict[float, list[Layout]] = {}
    for number, layout in sorted(inner, key=lambda numbered: numbered[0]):
        if counts[number.outer] != 1:
            detail = (
                f"The table has {quote(layout.name)}, but {counts[number.outer]} columns for split_{number.outer}. "
                "It needs exactly one, to be checked against."
            )
            raise InvalidRequestError("invalid_splits", "splits", detail)
        nested.setdefault(number.outer, []).append(layout)
    plan = Plan([layout for _, layout in outer])
    if nested:
        plan.inner = [Plan(nested[number]) if number in nested else None for number, _ in outer]
    return plan


def _of_sides(column: Column, *, required: bool) -> Layout | None:
    """A column whose name only begins like a split's is one if it names a side."""
    if not required and not (is_text(column.values) and _names_a_side(column.distinct().values)):
        return None
    ids = read_ids(column, normalize=True)
    unknown = np.array([text not in _PARTS for text in ids.texts.to_pylist()], bool)
    if unknown.any():
        remedy = "Each cell must be train, validation, test or empty."
        column.refuse_rows("invalid_splits", np.append(unknown, False)[ids.codes], "a value that is no side", remedy)
    return replace(_by_name(ids), name=column.name)


def _names_a_side(texts: pa.Array) -> bool:
    return bool(pc.any(pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(texts)), pa.array(list(_PARTS)))).as_py())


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
