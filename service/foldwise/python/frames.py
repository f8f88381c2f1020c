"""Folds for tables that are too large to send: only their counts leave the engine that holds them."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar, cast

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.dataset.columns import MIXED, as_text
from foldwise.errors import InvalidRequestError, quote
from foldwise.formats.selection import locate
from foldwise.python.calls import Splitter
from foldwise.python.inputs import to_array

Frame = TypeVar("Frame")

_COUNT, _FOLD = "_foldwise_count", "_foldwise_fold"
_NEEDS_ROWS = ("times", "end_times", "features", "links", "duplicates", "n_rows")
_NEEDS_COLUMNS = ("output", "inner", "n_repeats", "n_test_folds")


def assign_folds(
    frame: Frame,
    *,
    groups: str | Sequence[str],
    labels: str | Sequence[str] = (),
    weights: str | None = None,
    column: str = "fold",
    client: Splitter | None = None,
    **options: Any,
) -> Frame:
    """`frame` (PySpark, DuckDB, Dask, polars, pandas or Arrow) with each row's fold in a new column.

    The folds are those of the raw rows. They are made in this process, or by the service of `client`. A lazy frame
    stays lazy, and its engine may reorder the rows. The split's warnings are issued as Python warnings.
    """
    table: Any = nw.from_native(cast(Any, frame))
    header = list(map(str, table.collect_schema().names()))
    _check(header, column, options)
    keys, strata = _names("groups", groups, header), _names("labels", labels or (), header)
    amounts = _names("weights", weights or (), header)
    counts = _count(table, list(dict.fromkeys(keys + strata)), amounts)
    try:
        splitter = client or Splitter()
        result = splitter.split(counts, groups=keys, labels=strata or None, weights=_COUNT, output="folds", **options)
    except InvalidRequestError as error:
        raise _about_the_frame(error) from None
    for notice in result.warnings:
        warnings.warn(f"{notice['code']}: {notice['message']}", stacklevel=2)
    folds = counts.select(keys).append_column(_FOLD, pa.array(result.folds))
    folds = folds.group_by(folds.column_names, use_threads=False).aggregate([])
    if table.implementation.is_dask():  # by partition: a merge would shuffle the rows and drop the index
        native = table.to_native()
        meta = dict(native.dtypes) | {column: cast(Any, result.folds).dtype}
        return cast(Frame, native.map_partitions(partial(_with_folds, folds=folds, column=column), meta=meta))
    if isinstance(table, nw.LazyFrame):
        return cast(Frame, _join(table, folds).select(*header, nw.col(_FOLD).alias(column)).to_native())
    return cast(Frame, _with_folds(frame, folds, column))


def _names(field: str, names: str | Sequence[str], header: list[str]) -> list[str]:
    return [header[locate(field, name, header)] for name in ([names] if isinstance(names, str) else names)]


def _check(header: list[str], column: str, options: dict[str, Any]) -> None:
    if column.casefold() in map(str.casefold, header):
        detail = f"The frame already has a column {quote(column)}. Drop it, or pass another name as `column`."
        raise InvalidRequestError("invalid_option", "column", detail)
    asked = {
        name for name, value in options.items() if value is not None and not (name.startswith("n_") and value == 1)
    }
    for name in asked & {*_NEEDS_ROWS, *_NEEDS_COLUMNS} | {name for name in asked if options[name] == "separate"}:
        detail = f"assign_folds gives one fold per group, from counts, so it cannot honour this `{name}`. Use `split`."
        raise InvalidRequestError("option_not_supported", name, detail)


def _about_the_frame(error: InvalidRequestError) -> InvalidRequestError:
    """Row numbers in an error are those of the count table, which the caller has never seen."""
    details = {
        "missing_groups": 'Some rows have no id in `groups`. Fill them in, or set `missing_groups` to "together".',
        "invalid_weights": "Some rows have a weight that is missing, zero or negative. Filter them out.",
    }
    where = "Among the distinct groups and labels: " * ("rows" in error.extra)
    return InvalidRequestError(error.code, error.field, details.get(error.code, where + error.detail))


def _in_arrow(frame: Any, names: list[str]) -> Any:
    """These columns of a frame in memory, with values as `split` would read them."""
    arrays = [to_array(frame[name]) for name in names]
    plain = [array.dictionary_decode() if pa.types.is_dictionary(array.type) else array for array in arrays]
    return nw.from_native(pa.table([as_text(array) if array.type == MIXED else array for array in plain], names))


def _count(table: Any, keys: list[str], weights: list[str]) -> pa.Table:
    if not isinstance(table, nw.LazyFrame):
        table = _in_arrow(table.to_native(), list(dict.fromkeys(keys + weights)))
    for key in keys:
        if table.collect_schema()[key].is_nested():
            detail = f"Column {quote(key)} holds lists. Join them into text, and pass a `label_separator`."
            raise InvalidRequestError("invalid_column", "labels", detail)
    total = nw.len()
    for name in weights:  # one weight that is not positive makes its sum negative, which is refused
        table = table.with_columns(
            nw.when(nw.col(name) > 0).then(nw.col(name).cast(nw.Float64)).otherwise(-1e80).alias(_COUNT)
        )
        total = nw.col(_COUNT).sum()
    counted = table.group_by(*keys, drop_null_keys=False).agg(total.alias(_COUNT))
    counts = counted.lazy().collect(backend="pyarrow").to_native()
    return _in_arrow(counts, counts.column_names).to_native()


def _with_folds(frame: Any, folds: pa.Table, column: str) -> Any:
    """A frame in memory with the folds beside it, in its own order and with its own index."""
    keys = folds.column_names[:-1]
    ids = nw.from_native(_in_arrow(frame, keys).to_native().cast(folds.select(keys).schema))
    found = _join(ids.with_row_index(_COUNT), folds).sort(_COUNT)[_FOLD].to_numpy()
    table: Any = nw.from_native(frame)
    return table.with_columns(nw.new_series(column, found, backend=table.implementation)).to_native()


def _join(table: Any, folds: pa.Table) -> Any:
    """A left join in which a missing id matches itself, as it does not in SQL."""
    ours, theirs = {}, {}
    for number, key in enumerate(folds.column_names[:-1]):
        same: Any = nw.col(key)
        same, ids = (
            same.cast(nw.String) if table.collect_schema()[key] in (nw.Categorical, nw.Enum) else same,
            folds[key],
        )
        if ids.null_count:
            flag, stand_in = f"_foldwise_null_{number}", ids.drop_null()[0]
            ours[flag], theirs[flag] = same.is_null(), ids.is_null()
            same, ids = same.fill_null(stand_in.as_py()), pc.fill_null(ids, stand_in)
        ours[f"_foldwise_key_{number}"], theirs[f"_foldwise_key_{number}"] = same, ids
    lookup = _beside(table, pa.table(theirs | {_FOLD: folds[_FOLD]}))
    return table.with_columns(**ours).join(lookup, on=list(ours), how="left")


def _beside(table: Any, foldwise_lookup: pa.Table) -> Any:
    """An Arrow table on the engine, and in the session, that holds `table`."""
    native = table.to_native()
    if table.implementation.is_duckdb():  # DuckDB finds the local variable by its name
        return nw.from_native(native.query("foldwise_rows", "select * from foldwise_lookup"))
    if table.implementation.is_spark_like():
        return nw.from_native(native.sparkSession.createDataFrame(foldwise_lookup))
    lookup = nw.from_native(foldwise_lookup)
    return lookup.lazy(backend=table.implementation) if isinstance(table, nw.LazyFrame) else lookup
