"""A PySpark DataFrame."""

from importlib import import_module
from typing import Any

import pyarrow as pa

from foldwise.errors import InvalidRequestError
from foldwise.python.engines.base import CHANGED_ROWS, SIDE_LETTERS, Lookup, token_name
from foldwise.python.engines.query import QueryEngine
from foldwise.wording import quote

# By name, so that the types can be checked where the spark extra is not installed.
functions = import_module("pyspark.sql.functions")
types = import_module("pyspark.sql.types")

# Text goes by its bytes, since it may have a collation.
_AS_BYTES = (types.StringType, types.CharType, types.VarcharType, types.NullType)
_TIMES = (types.DateType, types.TimestampType, types.TimestampNTZType, types.DayTimeIntervalType)
_OWN_TOKENS = (types.NumericType, types.BooleanType, types.BinaryType, *_TIMES)


class SparkEngine(QueryEngine):
    def __init__(self, frame: Any) -> None:
        self.rows = frame
        self.header: list[str] = frame.columns
        self.types = [field.dataType for field in frame.schema]

    def is_plain(self, position: int) -> bool:
        kind = self.types[position]
        return isinstance(kind, _AS_BYTES + _OWN_TOKENS) or kind.typeName() == "time"  # new in Spark 4.1

    def reads_as_split_does(self, position: int) -> bool:
        # `split` reads a float by its shortest digits, and Java before 19 sometimes writes more.
        return isinstance(self.types[position], types.IntegralType | types.DoubleType | types.DecimalType)

    def token(self, position: int) -> Any:
        column = self._column(position)
        if isinstance(self.types[position], _AS_BYTES):
            return column.cast("binary")
        return column

    def values(self, position: int, tokens: pa.Array) -> pa.Array:
        if isinstance(self.types[position], _AS_BYTES):
            return tokens.cast(pa.large_string(), safe=False)  # Spark does not hold text to UTF-8
        return tokens

    def number(self, position: int) -> Any:
        column = self._column(position)
        if isinstance(self.types[position], types.DecimalType):  # `split` reads these by their digits
            column = column.cast("string")
        return column.cast("double")

    def named(self, name: str) -> Any:
        return functions.col("`" + name.replace("`", "``") + "`")

    def select(self, rows: Any, expressions: dict[str, Any]) -> Any:
        return rows.select(*(expression.alias(name) for name, expression in expressions.items()))

    def join(self, rows: Any, lookup: Lookup, name: str) -> Any:
        tokens = {token_name(position): self.token(position) for position in lookup.tokens}
        # Without a schema, a timestamp that has no zone would be given the session's.
        token_fields = self.select(rows, tokens).schema.fields
        fields = [types.StructField(field.name, field.dataType) for field in token_fields]
        schema = types.StructType(fields).add(name, _value_type(lookup.values))
        listed = rows.sparkSession.createDataFrame(lookup.table(name), schema)
        matches = [token.eqNullSafe(self.named(listed_name)) for listed_name, token in tokens.items()]
        return rows.join(listed, matches, "left").drop(*tokens)

    def with_folds(self, folds: Lookup, name: str) -> Any:
        joined_name = "_foldwise_fold"
        joined = self.join(self.rows, folds, joined_name)
        checked = functions.coalesce(self.named(joined_name), functions.raise_error(CHANGED_ROWS))
        return joined.select("*", checked.alias(name)).drop(joined_name)

    def with_sides(self, sides: Lookup, names: list[str]) -> Any:
        joined_name = "_foldwise_sides"

        def side(at: int) -> Any:
            letter = functions.substring(self.named(joined_name), at, 1)
            return functions.coalesce(*(functions.when(letter == own, name) for own, name in SIDE_LETTERS.items()))

        added = [side(at).alias(name) for at, name in enumerate(names, 1)]
        return self.with_folds(sides, joined_name).select("*", *added).drop(joined_name)

    def _column(self, position: int) -> Any:
        name = self.header[position]
        n_alike = sum(other.lower() == name.lower() for other in self.header)
        if n_alike > 1 and self.rows.sparkSession.conf.get("spark.sql.caseSensitive").lower() != "true":
            detail = f"{n_alike} columns could be {quote(name)}, since Spark ignores case. Rename one."
            raise InvalidRequestError("ambiguous_column", "frame", detail)
        return self.named(name)


def _value_type(values: pa.Array) -> Any:
    if pa.types.is_integer(values.type):
        return types.IntegerType()
    if pa.types.is_floating(values.type):
        return types.DoubleType()
    return types.StringType()
