"""Splits that list ids, as nnU-Net stores them, turned into splits that list row numbers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.dataset.read import columns_of
from foldwise.errors import InvalidRequestError
from foldwise.given.size import check_size
from foldwise.limits import Limits
from foldwise.request import Request
from foldwise.values.columns import Column, from_values, is_text
from foldwise.values.id_patterns import extract_ids
from foldwise.values.ids import Ids, read_ids
from foldwise.wording import some


def with_row_numbers(request: Request, id_pattern: Any, limits: Limits) -> Request:
    """An id stands for all its rows. With no columns at all, each id is a row, and its own `groups` value."""
    splits = request.options.get("splits")
    lists = list(_lists_of_ids(splits))
    if not lists:
        return request
    names = pa.concat_arrays(
        [
            from_values(ids).cast(pa.large_string()) if isinstance(ids, list) else ids.cast(pa.large_string())
            for ids in lists
        ]
    ).unique()
    if not request.columns:
        request = replace(request, columns={"groups": {"groups": names}})
    key = _key_with(names, columns_of(request, "groups"), id_pattern)
    check_size(len(lists), len(key.codes), limits)
    return replace(request, options=request.options | {"splits": _numbered(splits, key)})


def _are_ids(rows: Any) -> bool:
    if isinstance(rows, pa.Array):
        return is_text(rows) and not rows.null_count
    return isinstance(rows, list) and bool(rows) and all(isinstance(name, str) for name in rows)


def _lists_of_ids(splits: Any) -> Iterator[Any]:
    for split in splits if isinstance(splits, list) else ():
        for name, rows in split.items() if isinstance(split, dict) else ():
            if _are_ids(rows):
                yield rows
            elif name == "inner":
                yield from _lists_of_ids(rows)


def _key_with(names: pa.Array, columns: list[Column], id_pattern: Any) -> Ids:
    """The key that has all the ids, as its column spells them or as `id_pattern` finds them."""
    if not columns:
        detail = "`splits` lists ids, so it needs the column that they stand in. Send it as `groups`."
        raise InvalidRequestError("missing_column", "groups", detail)
    candidates = [*columns, *extract_ids(columns, id_pattern)] if id_pattern else columns
    absent = names
    for normalize in (False, True):  # two spellings of an id on two sides are a leak of a group, not of a row
        for column in candidates:
            key = read_ids(column, normalize=normalize)
            lacking = names.filter(key.find(names) >= key.count)
            if not len(lacking):
                return key
            absent = min(absent, lacking, key=len)
    detail = (
        f"`splits` lists ids that `groups` lacks: {some(absent[:6].to_pylist())}. Add the column that has them as one "
        "more key of `groups`, or take them out. Row numbers are written as numbers, not as text."
    )
    raise InvalidRequestError("invalid_splits", "splits", detail)


def _numbered(splits: Any, key: Ids) -> Any:
    def rows_of(name: str, rows: Any) -> Any:
        if not _are_ids(rows):
            return _numbered(rows, key) if name == "inner" else rows
        listed = np.zeros(key.count + 2, bool)
        listed[key.find(from_values(rows) if isinstance(rows, list) else rows)] = True
        return pa.array(np.flatnonzero(listed.take(key.codes)))

    if not isinstance(splits, list) or not all(isinstance(split, dict) for split in splits):
        return splits
    return [{name: rows_of(name, rows) for name, rows in split.items()} for split in splits]
