"""Folds for tables that are too large to send: only their counts leave the engine that holds them."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar, Unpack, cast

import pyarrow as pa

from foldwise.errors import FoldwiseWarning, InvalidRequestError
from foldwise.formats.selection import locate
from foldwise.listing import fold_column
from foldwise.options import SplitOptions
from foldwise.python.calls import Calls
from foldwise.python.counts import Columns, count
from foldwise.python.engines import engine_for
from foldwise.python.engines.base import Engine, Lookup
from foldwise.python.engines.memory import MemoryEngine
from foldwise.python.inputs import to_request
from foldwise.python.keywords import AssignKeywords
from foldwise.python.moments import count_moments
from foldwise.python.results import Folds
from foldwise.wording import quote

Frame = TypeVar("Frame")

_NEEDS_ROWS = ("times", "end_times", "features", "links", "duplicates", "n_rows", "parts")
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
    groups: str | Sequence[str],
    labels: str | Sequence[str] = (),
    weights: str | None = None,
    column: str = "fold",
    client: Calls | None = None,
    **keywords: Unpack[AssignKeywords],
) -> Frame:
    """`frame` (PySpark, DuckDB, Dask, polars, pandas or Arrow) with each row's fold in a new column.

    The folds are those of the raw rows. They are made in this process, or by the service of `client`. A lazy frame
    stays lazy, and its engine may reorder the rows. The split's warnings are issued as Python warnings.
    """
    engine = engine_for(frame)
    options: dict[str, Any] = dict(keywords)
    _check_new_column(column, engine.header)
    _check_options(options)
    columns = _find_columns(engine, groups, labels, weights)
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
    arguments = {"groups": groups, "labels": labels or None, "weights": weights} | options
    result = Folds(Calls().answer("folds", to_request("folds", None, arguments)))
    return result, engine.with_column(_fold_array(result).to_numpy(zero_copy_only=False, writable=True), column)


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
    folds = _fold_array(result)
    keys = {position: counts.tally.tokens[position] for position in columns.groups.values()}
    return result, engine.with_folds(Lookup.of(keys, folds), column)


def _fold_array(result: Folds) -> pa.Array:
    folds = fold_column(result.plan)
    assert folds is not None
    return folds.dictionary_decode() if pa.types.is_dictionary(folds.type) else folds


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
                f"assign_folds gives one fold per group, from counts, so it cannot honour this `{name}`. "
                "Bring the columns into memory (collect(), df(), compute() or toPandas()), and pass them to `split`."
            )
            raise InvalidRequestError("option_not_supported", name, detail)


def _needs_split(option: str, value: object) -> bool:
    if option in _ONE_AT_MOST:
        return value != 1
    if option == "missing_groups":
        return value == "separate"
    return option in _NEEDS_ROWS or option in _NEEDS_COLUMNS


def _find_columns(engine: Engine, groups: object, labels: object, weights: object) -> Columns:
    keys = _positions("groups", groups, engine.header)
    if not keys:
        detail = "`groups` names no column, but assign_folds gives one fold per group. Name one, or use `split`."
        raise InvalidRequestError("missing_column", "groups", detail)
    amounts = list(_positions("weights", weights, engine.header).values())
    if len(amounts) > 1:
        raise InvalidRequestError("invalid_column", "weights", f"`weights` has {len(amounts)} columns. Name only one.")
    return Columns(keys, _positions("labels", labels, engine.header), amounts[0] if amounts else None)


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
    for field, positions in fields.items():
        if unfit := [position for position in positions if not engine.is_plain(position)]:
            remedy = "Cast it to text or numbers."
            if field == "labels":
                remedy += " Join a list of classes into text, and pass a `label_separator`."
            name = quote(engine.header[unfit[0]])
            detail = f"Column {name} (`{field}`) holds lists, objects or intervals, which cannot be counted. {remedy}"
            raise InvalidRequestError("invalid_column", field, detail)
