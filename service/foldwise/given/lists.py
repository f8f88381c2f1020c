"""Splits given as lists of row numbers."""

from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.errors import InvalidRequestError
from foldwise.given.columns import SIDE_WORDS
from foldwise.given.size import check_size
from foldwise.limits import Limits
from foldwise.plan import Layout, Plan
from foldwise.roles import ROLES, TWO_SIDES, VALIDATION
from foldwise.schemes.given import Given
from foldwise.values.columns import from_values, is_number
from foldwise.values.numbers import read_row_numbers
from foldwise.wording import nearest, quote


def from_lists(splits: Any, n_rows: int, limits: Limits) -> Plan:
    _check_list(splits, "splits")
    n_splits = len(splits) + sum(len(inner) for split in splits if isinstance(inner := split.get("inner"), list))
    check_size(n_splits, n_rows, limits)
    plan = Plan([_listed(split, n_rows, f"splits[{number}]") for number, split in enumerate(splits)])
    if any(split.get("inner") is not None for split in splits):
        plan.inner = [_inner(split.get("inner"), n_rows, f"splits[{n}].inner") for n, split in enumerate(splits)]
    return plan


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


def with_side_names(split: dict[str, Any]) -> dict[str, Any]:
    """`val` and the like become `validation`, or `test` if nothing else is held out."""
    held_out = [name for name, rows in split.items() if SIDE_WORDS.get(name) == VALIDATION and rows is not None]
    if len(held_out) != 1:
        return split
    side = "test" if split.get("test") is None else "validation"
    return {name: rows for name, rows in split.items() if name not in (*held_out, side)} | {side: split[held_out[0]]}


def _listed(split: dict[str, Any], n_rows: int, where: str) -> Layout:
    split = with_side_names(split)
    if unknown := split.keys() - {*ROLES, "inner", "repeat"}:
        name = min(unknown)
        detail = f"`{where}` has {quote(name)}.{nearest(name, ROLES)} A split has train, test, validation and inner."
        raise InvalidRequestError("unknown_field", "splits", detail)
    sides = TWO_SIDES if split.get("validation") is None else tuple(ROLES)
    roles = np.zeros(n_rows, np.int8)
    for side in sides:
        rows = split.get(side)
        rows = from_values(rows) if isinstance(rows, list) else rows
        if not isinstance(rows, pa.Array) or (len(rows) and (rows.null_count or not is_number(rows))):
            raise InvalidRequestError(
                "invalid_splits", "splits", f"`{where}.{side}` must be a list of row numbers, or of ids as text."
            )
        if len(rows):
            marked = np.zeros(n_rows, np.int8)
            marked[read_row_numbers(rows.to_numpy(), n_rows, "splits", f"`{where}.{side}`")] = ROLES[side]
            roles |= marked
    return Layout(roles, Given(sides))
