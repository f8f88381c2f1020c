"""Folds for tables that are too large to send: only their counts leave the engine that holds them."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar, Unpack, cast

import pyarrow as pa

from foldwise.errors import FoldwiseWarning, InvalidRequestError
from foldwise.formats.selection import locate
from foldwise.listing import split_columns
from foldwise.options import SplitOptions
from foldwise.python.calls import Calls
from foldwise.python.counts import Columns, count
from foldwise.python.engines import engine_for
from foldwise.python.engines.base import Engine, Lookup, spell_sides
from foldwise.python.engines.memory import MemoryEngine
from foldwise.python.inputs import to_request
from foldwise.python.keywords import AssignKeywords
from foldwise.python.moments import count_moments
from foldwise.python.results import Folds
from foldwise.values.columns import decoded
from foldwise.wording import quote

Frame = TypeVar("Frame")

_NEEDS_ROWS = ("features", "links", "duplicates", "buffer", "n_rows", "parts")
_BY_TIME = ("blocked", "purged_kfold", "holdout")
_NEEDS_COLUMNS = ("output", "inner")
_ONE_AT_MOST = ("n_repeats", "n_test_folds")

# The remedies that `split` gives for these would be refused here.
_OWN_DETAILS = {
    "missing_groups": 'Some rows have no id in `groups`. Fill them in, or set `missing_groups` to "together".',
    "output_not_supported": "With crossed keys, one fold per row does not say what to train on. Use `split`.",
}


def assign_folds(
    frame: Frame,
    *,
    groups: str | Sequence[str] = (),
    times: str | None = None,
    end_times: str | None = None,
    per: str | Sequence[str] = (),
    labels: str | Sequence[str] = (),
    weights: str | None = None,
    column: str = "fold",
    client: Calls | None = None,
    **keywords: Unpack[AssignKeywords],
) -> Frame:
    """`frame` (PySpark, DuckDB, Dask, polars, pandas or Arrow) with each row's fold in a new column.

    Time splits that no one column describes get a `split_N` column each.

    The folds are those of the raw rows. They are made in this process, or by the service of `client`. A lazy frame
    stays lazy, and its engine may reorder the rows. The split's warnings are issued as Python warnings.
    """
    engine = engine_for(frame)
    options: dict[str, Any] = dict(keywords)
    _check_options(options)
    columns = _find_columns(engine, groups, labels, weights, {"times": times, "end_times": end_times, "per": per})
    if not columns.timing:
        _check_new_column(column, engine.header)
        options |= {"output": "folds"}
    try:
        if isinstance(engine, MemoryEngine) and client is None:
            result, folded = _split_rows(engine, columns, column, options)
        else:
            result, folded = _split_counts(engine, columns, column, options, client or Calls())
    except InvalidRequestError as error:
        if error.code not in _OWN_DETAILS:
            raise
        raise InvalidRequestError(error.code, error.field, _OWN_DETAILS[error.code]) from None
    for notice in result.warnings:
        warnings.warn(f"{notice['code']}: {notice['message']}", FoldwiseWarning, stacklevel=2)
    return cast(Frame, folded)


def _split_rows(engine: MemoryEngine, columns: Columns, column: str, options: dict[str, Any]) -> tuple[Folds, Any]:
    """The rows are at hand and need not be sent, so counting them would save nothing."""
    groups = {name: engine.array(position) for name, position in columns.groups.items()}
    labels = {name: engine.array(position) for name, position in columns.labels.items()}
    weights = None
    if columns.weights is not None:
        weights = {engine.header[columns.weights]: engine.array(columns.weights)}
    timing = {kind: {name: engine.array(at) for name, at in named.items()} for kind, named in columns.timing.items()}
    arguments = {"groups": groups or None, "labels": labels or None, "weights": weights} | timing | options
    result = Folds(Calls().answer("folds", to_request("folds", None, arguments)))
    frame = engine.frame
    for name, values in _new_columns(result, column, engine.header).items():
        frame = MemoryEngine(frame).with_column(values, name)
    return result, frame


def _split_counts(
    engine: Engine, columns: Columns, column: str, options: dict[str, Any], splitter: Calls
) -> tuple[Folds, Any]:
    _require_plain(engine, columns)
    decimal = SplitOptions.parse(to_request("folds", None, options).options).decimal  # before any costly counting
    try:
        counts = count(engine, columns, decimal)
        counts, moments = count_moments(engine, counts, to_request("folds", None, counts.arguments() | options))
        request = replace(to_request("folds", None, counts.arguments() | options), moments=moments)
        result = Folds((Calls() if moments else splitter).answer("folds", request))  # no wire format has moments
    except InvalidRequestError as error:
        if "rows" not in error.extra:
            raise
        # The row numbers are those of a count table, which the caller has never seen.
        raise InvalidRequestError(error.code, error.field, f"Among the distinct values: {error.detail}") from None
    keys = {position: counts.tally.tokens[position] for position in columns.deciding}
    added = _new_columns(result, column, engine.header)
    if not columns.timing:
        return result, engine.with_folds(Lookup.of(keys, added[column]), column)
    return result, engine.with_sides(Lookup.of(keys, spell_sides(list(added.values()))), list(added))


def _new_columns(result: Folds, column: str, header: list[str]) -> dict[str, pa.Array]:
    if result.diagnostics["splits"][0].get("test_times") and result.strategy not in _BY_TIME:
        detail = f"{result.strategy} takes no account of `times`. Leave them out, or use {' or '.join(_BY_TIME)}."
        raise InvalidRequestError("option_not_supported", "strategy", detail)
    added = {name: decoded(values) for name, values in split_columns(result.plan, column).items()}
    for name in added:
        _check_new_column(name, header)
    return added


def _check_new_column(column: object, header: list[str]) -> None:
    if not isinstance(column, str) or not column:
        detail = f"`column` is {quote(column)}, which is not a name. Pass the name of the new column."
        raise InvalidRequestError("invalid_option", "column", detail)
    if column.casefold() in map(str.casefold, header):
        detail = f"The frame already has a column {quote(column)}. Drop it, or pass another name as `column`."
        raise InvalidRequestError("invalid_option", "column", detail)


def _check_options(options: dict[str, Any]) -> None:
    for name, value in options.items():
        if value is not None and _needs_split(name, value):
            detail = (
                f"assign_folds works from counts, so it cannot honour this `{name}`. "
                "Bring the columns into memory (collect(), df(), compute() or toPandas()), and pass them to `split`."
            )
            raise InvalidRequestError("option_not_supported", name, detail)


def _needs_split(option: str, value: object) -> bool:
    if option in _ONE_AT_MOST:
        return value != 1
    if option == "missing_groups":
        return value == "separate"
    return option in _NEEDS_ROWS or option in _NEEDS_COLUMNS


def _find_columns(
    engine: Engine, groups: object, labels: object, weights: object, timing: dict[str, object]
) -> Columns:
    keys = _positions("groups", groups, engine.header)
    timed = {kind: named for kind, names in timing.items() if (named := _positions(kind, names, engine.header))}
    if not keys and not timed:
        detail = "Neither `groups` nor `times` names a column, so there is nothing to count by. Name one."
        raise InvalidRequestError("missing_column", "groups", detail)
    amounts = list(_positions("weights", weights, engine.header).values())
    if len(amounts) > 1:
        raise InvalidRequestError("invalid_column", "weights", f"`weights` has {len(amounts)} columns. Name only one.")
    return Columns(keys, _positions("labels", labels, engine.header), amounts[0] if amounts else None, timed)


def _positions(field: str, names: object, header: list[str]) -> dict[str, int]:
    if names is None:
        return {}
    if isinstance(names, str):
        names = [names]
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        detail = f"`{field}` is {quote(names)}, but assign_folds takes names. Pass a column's name, or a list of them."
        raise InvalidRequestError("invalid_option", field, detail)
    return {name: locate(field, name, header) for name in names}


def _require_plain(engine: Engine, columns: Columns) -> None:
    weights = [] if columns.weights is None else [columns.weights]
    fields = {"groups": list(columns.groups.values()), "labels": list(columns.labels.values()), "weights": weights}
    fields |= {kind: list(named.values()) for kind, named in columns.timing.items()}
    for field, positions in fields.items():
        if unfit := [position for position in positions if not engine.is_plain(position)]:
            remedy = "Cast it to text or numbers."
            if field == "labels":
                remedy += " Join a list of classes into text, and pass a `label_separator`."
            name = quote(engine.header[unfit[0]])
            detail = f"Column {name} (`{field}`) holds lists, objects or intervals, which cannot be counted. {remedy}"
            raise InvalidRequestError("invalid_column", field, detail)
