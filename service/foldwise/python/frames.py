"""Folds for tables that are too large to send: only their counts leave the engine that holds them."""

import warnings
from collections.abc import Sequence
from typing import Any, TypeVar, cast

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.errors import InvalidRequestError, quote
from foldwise.formats.selection import locate
from foldwise.python.calls import Splitter

Frame = TypeVar("Frame")

_COUNT, _FOLD = "_foldwise_count", "_foldwise_fold"
_ROW_WISE = ("times", "end_times", "features", "links", "duplicates", "n_rows", "output")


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
    header = table.collect_schema().names()
    keys, strata = _names("groups", groups, header), _names("labels", labels or (), header)
    _check(header, column, options)
    total = nw.len()
    if weights is not None:
        (name,) = _names("weights", weights, header)
        table = table.with_columns(
            nw.when(nw.col(name) > 0).then(nw.col(name).cast(nw.Float64)).otherwise(-1e99).alias(_COUNT)
        )
        total = nw.col(_COUNT).sum()  # one weight that is not positive makes its sum negative, which is refused
    counted = table.group_by(*dict.fromkeys(keys + strata), drop_null_keys=False).agg(total.alias(_COUNT))
    counts = counted.lazy().collect(backend="pyarrow").to_native()
    result = (client or Splitter()).split(
        counts, groups=keys, labels=strata or None, weights=_COUNT, output="folds", **options
    )
    for notice in result.warnings:
        warnings.warn(f"{notice['code']}: {notice['message']}", stacklevel=2)
    folds = counts.select(keys).append_column(_FOLD, pa.array(result.folds))
    table = nw.from_native(cast(Any, frame))
    return cast(Frame, _join(table, folds, keys).rename({_FOLD: column}).to_native())


def _names(field: str, names: str | Sequence[str], header: list[str]) -> list[str]:
    return [header[locate(field, name, header)] for name in ([names] if isinstance(names, str) else names)]


def _check(header: list[str], column: str, options: dict[str, Any]) -> None:
    if column.casefold() in map(str.casefold, header):
        detail = f"The frame already has a column {quote(column)}. Drop it, or pass another name as `column`."
        raise InvalidRequestError("invalid_option", "column", detail)
    row_wise = [name for name in _ROW_WISE if options.get(name) is not None]
    for name in row_wise + ["missing_groups"] * (options.get("missing_groups") == "separate"):
        detail = f"assign_folds sees counts, not rows, so it cannot honour this `{name}`. Use `foldwise.split`."
        raise InvalidRequestError("option_not_supported", name, detail)


def _join(table: Any, folds: pa.Table, keys: list[str]) -> Any:
    """A left join in which a missing id matches itself, as it does not in SQL."""
    header = table.collect_schema().names()
    on: dict[str, Any] = {}
    for number, key in enumerate(keys):
        ids = folds[key].cast(folds[key].type.value_type) if pa.types.is_dictionary(folds[key].type) else folds[key]
        same: Any = (
            nw.col(key).cast(nw.String) if table.collect_schema()[key] in (nw.Categorical, nw.Enum) else nw.col(key)
        )
        if ids.null_count:
            stand_in = ids.drop_null()[0]
            on[f"_foldwise_null_{number}"] = nw.col(key).is_null(), ids.is_null()
            same, ids = same.fill_null(stand_in.as_py()), pc.fill_null(ids, stand_in)
        on[f"_foldwise_key_{number}"] = same, ids
    lookup = pa.table({name: ids for name, (_, ids) in on.items()} | {_FOLD: folds[_FOLD]})
    lookup = lookup.group_by(lookup.column_names, use_threads=False).aggregate([])
    keyed = table.with_columns(**{name: same for name, (same, _) in on.items()})
    right = _beside(table, lookup)
    if isinstance(table, nw.LazyFrame):
        return keyed.join(right, on=list(on), how="left").select(*header, _FOLD)
    in_order = keyed.select(*on).with_row_index(_COUNT).join(right, on=list(on), how="left").sort(_COUNT)
    return table.with_columns(in_order[_FOLD])


def _beside(table: Any, lookup: pa.Table) -> Any:
    """`lookup` on the engine, and in the session, that holds `table`."""
    native = table.to_native()
    if table.implementation.is_duckdb():
        return nw.from_native(native.query("foldwise_rows", "select * from lookup"))  # DuckDB finds the local by name
    if table.implementation.is_spark_like():
        return nw.from_native(native.sparkSession.createDataFrame(lookup))
    if isinstance(table, nw.LazyFrame):
        return nw.from_native(lookup).lazy(backend=table.implementation)
    return nw.from_arrow(lookup, backend=table.implementation)
