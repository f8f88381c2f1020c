"""Whatever was stored of earlier folds, as the `pinned` that the engine takes: {"keys", "ids", "folds"}."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.arrays import combine, first_rows
from foldwise.dataset.pins import pin_refusal
from foldwise.dataset.read import column_of, columns_of, count_rows
from foldwise.errors import InvalidRequestError
from foldwise.given.columns import SIDE_WORDS
from foldwise.limits import IN_PROCESS
from foldwise.names import loosely, split_number
from foldwise.request import Request
from foldwise.roles import ROLES
from foldwise.values.columns import Column, from_values, to_values
from foldwise.values.id_patterns import Patterns, extract_ids
from foldwise.values.ids import read_ids
from foldwise.wording import nearest, quote, some

ReadTable = Callable[[dict[str, Any]], Request]  # takes the names of `groups` and `folds`

_SIDE_NAMES = {word: side for word, role in SIDE_WORDS.items() for side in ROLES if ROLES[side] == role}
_STORE_IDS = 'Pin a table or an answer that has the ids, as `"output": "table"` and `"output": "groups"` give.'


def with_pins(request: Request, id_pattern: Patterns) -> Request:
    """Pins from a whole answer, or from a column of the request that is blank for new rows."""
    pinned = request.options.get("pinned")
    if isinstance(pinned, dict) and {"fingerprint", "engine_version"} <= pinned.keys():
        return replace(request, options=request.options | {"pinned": _of_answer(pinned, request, id_pattern)})
    if isinstance(pinned, list | pa.Array):
        values = from_values(pinned) if isinstance(pinned, list) else pinned
        request = replace(request, columns=request.columns | {"pinned": {"pinned": values}})
    folds = column_of(request, "pinned")
    if folds is None:
        if isinstance(pinned, str):
            detail = (
                f"`pinned` is {quote(pinned)}, which is no column of the table."
                f"{nearest(pinned, request.header[:1000])} Name the column of folds, or send the earlier table itself."
            )
            raise pin_refusal("unknown_column", detail)
        return request
    count_rows(request, None, IN_PROCESS)
    _refuse_inner_folds(request, request.header)
    pins = _of_columns(extract_ids(columns_of(request, "groups"), id_pattern), folds)
    columns = {field: named for field, named in request.columns.items() if field != "pinned"}
    filled_in = folds.name if isinstance(pinned, str) else None
    return replace(request, columns=columns, options=request.options | {"pinned": pins}, filled_in=filled_in)


def of_table(read: ReadTable, request: Request, id_pattern: Patterns) -> dict[str, Any] | None:
    """Pins from a stored table: the caller's own with its folds, or that of `"output": "groups"`."""
    fold_column = request.options.get("column") or "fold"
    try:
        header = read({"folds": [fold_column]}).header
    except InvalidRequestError as error:
        if error.code != "unknown_column":
            raise
        detail = f"The pinned table has no column {quote(fold_column)}. Set `column` to the name of its folds. "
        detail += "Repeats and time splits have no one fold per group, so they cannot be pinned."
        raise pin_refusal("unknown_column", detail) from None
    _refuse_inner_folds(request, header)
    sent = columns_of(request, "groups")
    others = [name for name in header if loosely(name) != loosely(fold_column)]
    has = {loosely(name) for name in others}
    if sent and has >= {loosely(key.name) for key in sent}:
        stored = read({"groups": [key.name for key in sent], "folds": [fold_column]})
        keys = extract_ids(columns_of(stored, "groups"), id_pattern, lenient=True)
    else:
        names = [key.name for key in extract_ids(sent, id_pattern)]
        if len(names) == len(others) == 1 and has != {"row"}:
            names = others
        elif not names or not has >= set(map(loosely, names)):
            detail = f"The pinned table has no ids for `groups`: its columns are {some(header, 30)}. {_STORE_IDS}"
            raise pin_refusal("unknown_column", detail)
        stored = read({"groups": names, "folds": [fold_column]})
        keys = columns_of(stored, "groups")
    (folds,) = columns_of(stored, "folds")
    return _of_columns(keys, folds)


def _refuse_inner_folds(request: Request, header: list[str]) -> None:
    numbers = filter(None, map(split_number, header))
    if request.options.get("inner") and any(number.inner is not None for number in numbers):
        detail = (
            "The stored table has inner folds, which would not stay. To deal them anew, remove its split_N columns. "
            "To keep them, pin the result of the earlier Python call."
        )
        raise pin_refusal("invalid_option", detail)


def _of_answer(answer: dict[str, Any], request: Request, id_pattern: Patterns) -> Any:
    if isinstance(answer.get("groups"), dict):
        return answer["groups"]
    records = answer.get("table")
    if not (isinstance(records, list) and records and all(isinstance(record, dict) for record in records)):
        detail = (
            "This answer gives folds by row number, and nothing in it shows that the rows are still the same. If they "
            f"are, send its list of folds as `pinned`, with null for each new row. {_STORE_IDS}"
        )
        raise pin_refusal("invalid_option", detail)

    def read(fields: dict[str, Any]) -> Request:
        header = {loosely(name): name for name in records[0]}
        columns = {
            field: {name: from_values([row.get(header.get(loosely(name))) for row in records]) for name in names}
            for field, names in fields.items()
        }
        if loosely(fold_column := fields["folds"][0]) not in header:
            raise pin_refusal("unknown_column", fold_column)
        return Request(columns, header=list(records[0]))

    return of_table(read, request, id_pattern)


def _of_columns(keys: list[Column], folds: Column) -> dict[str, Any] | None:
    """Each distinct combination of ids and fold, of the rows that have a fold."""
    if not keys:
        raise pin_refusal("missing_column", "`pinned` keeps the folds of groups, so it needs `groups`.")
    given = read_ids(folds, normalize=True)
    rows = np.flatnonzero(given.codes < given.count)
    if not len(rows):
        return None
    distinct = [key.distinct() for key in keys]
    places = [key.spread(np.arange(len(key.values))).take(rows) for key in distinct]
    codes = [(place, len(key.values)) for place, key in zip(places, distinct, strict=True)]
    firsts = first_rows(*combine([*codes, (given.codes.take(rows), given.count)]))
    ids = [to_values(key.values.take(place[firsts])) for place, key in zip(places, distinct, strict=True)]
    names = np.array([_SIDE_NAMES.get(name, name) for name in given.texts.to_pylist()], object)
    pins = {"ids": ids[0], "folds": names[given.codes[rows[firsts]]].tolist()}
    if len(keys) > 1:
        pins |= {"keys": [key.name for key in keys], "ids": list(map(list, zip(*ids, strict=True)))}
    return pins
