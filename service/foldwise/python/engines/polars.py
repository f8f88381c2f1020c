"""A polars LazyFrame."""

from typing import Any

import polars as pl

from foldwise.python.engines.base import CHANGED_ROWS, SIDE_LETTERS, Lookup, token_name
from foldwise.python.engines.query import QueryEngine

_AS_TEXT = (pl.Categorical, pl.Enum, pl.Int128, pl.UInt128, pl.Null)  # these do not come back from Arrow as they left


class PolarsEngine(QueryEngine):
    def __init__(self, frame: Any) -> None:
        schema = frame.collect_schema()
        self.rows = frame
        self.header: list[str] = schema.names()
        self.types: list[pl.DataType] = schema.dtypes()

    def is_plain(self, position: int) -> bool:
        kind = self.types[position]
        return not kind.is_nested() and not kind.is_object()

    def reads_as_split_does(self, position: int) -> bool:
        kind = self.types[position]
        return kind.is_numeric() and kind != pl.Float16

    def token(self, position: int) -> pl.Expr:
        column = pl.nth(position)
        kind = self.types[position]
        if kind in _AS_TEXT:
            return column.cast(pl.String)
        if kind == pl.Float16:
            return column.cast(pl.Float32)
        return column

    def number(self, position: int) -> pl.Expr:
        column = pl.nth(position)
        if self.types[position] in (pl.Float32, pl.Decimal):  # `split` reads these by their digits
            column = column.cast(pl.String)
        return column.cast(pl.Float64)

    def named(self, name: str) -> pl.Expr:
        return pl.col(name)

    def select(self, rows: Any, expressions: dict[str, Any]) -> Any:
        return rows.select(**expressions)

    def join(self, rows: Any, lookup: Lookup, name: str) -> Any:
        tokens = {token_name(position): self.token(position) for position in lookup.tokens}
        listed = pl.DataFrame(lookup.table(name)).lazy()
        joined = rows.with_columns(**tokens).join(listed, on=list(tokens), how="left", nulls_equal=True)
        return joined.drop(*tokens)

    def with_folds(self, folds: Lookup, name: str) -> Any:
        joined_name = "_foldwise_fold"
        checked = pl.col(joined_name).map_batches(_require_folds, pl.self_dtype(), is_elementwise=True)
        return self.join(self.rows, folds, joined_name).with_columns(checked).rename({joined_name: name})

    def with_sides(self, sides: Lookup, names: list[str]) -> Any:
        letters = pl.col("_foldwise_sides").str
        added = {name: letters.slice(at, 1).replace_strict(SIDE_LETTERS, default=None) for at, name in enumerate(names)}
        return self.with_folds(sides, "_foldwise_sides").with_columns(**added).drop("_foldwise_sides")


def _require_folds(folds: pl.Series) -> pl.Series:
    if folds.has_nulls():
        raise pl.exceptions.ComputeError(CHANGED_ROWS)  # polars rebuilds an error from its message alone
    return folds
