"""A DuckDB relation."""

from typing import Any

import duckdb
import pyarrow as pa

from foldwise.errors import InvalidRequestError
from foldwise.python.engines.base import CHANGED_ROWS, SIDE_LETTERS, Lookup, token_name
from foldwise.python.engines.query import QueryEngine

_INTEGERS = {"tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger", "ubigint"}
_TIMES = {"date", "time", "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns", "timestamp with time zone"}
# Any other type goes by the bytes of its text: it may have a collation, or no equal in Arrow.
_OWN_TOKENS = {*_INTEGERS, *_TIMES, "boolean", "float", "double", "decimal", "blob", "uuid"}
_NOT_PLAIN = {"list", "array", "struct", "map", "union", "variant", "interval"}


class DuckDBEngine(QueryEngine):
    """Expressions are SQL. Until the last step the columns are c0, c1 and so on, as their own names may repeat."""

    def __init__(self, frame: Any) -> None:
        self.header: list[str] = frame.columns
        self.types = frame.types
        self.rows = self.select(frame, {f"c{position}": f"#{position + 1}" for position in range(len(self.header))})

    def is_plain(self, position: int) -> bool:
        return self.types[position].id not in _NOT_PLAIN

    def reads_as_split_does(self, position: int) -> bool:
        # `split` reads a FLOAT by its shortest digits, and DuckDB sometimes writes more.
        return self.types[position].id in {*_INTEGERS, "hugeint", "double", "decimal"}

    def token(self, position: int) -> str:
        if self.types[position].id in _OWN_TOKENS:
            return f"c{position}"
        return f"encode(c{position}::VARCHAR)"

    def values(self, position: int, tokens: pa.Array) -> pa.Array:
        if self.types[position].id in _OWN_TOKENS:
            return tokens
        return tokens.cast(pa.large_string())

    def number(self, position: int) -> str:
        if self.types[position].id in ("decimal", "hugeint"):  # `split` reads these by their digits
            return f"c{position}::VARCHAR::DOUBLE"
        return f"c{position}::DOUBLE"

    def named(self, name: str) -> str:
        return name

    def select(self, rows: Any, expressions: dict[str, Any]) -> Any:
        return rows.project(", ".join(f"{expression} AS {_quoted(name)}" for name, expression in expressions.items()))

    def join(self, rows: Any, lookup: Lookup, name: str) -> Any:
        listed = self._on_connection(lookup.table(name))
        matches = [
            f"{self.token(position)} IS NOT DISTINCT FROM {self._listed(position)}" for position in lookup.tokens
        ]
        joined = rows.set_alias("counted").join(listed.set_alias("listed"), " AND ".join(matches), how="left")
        return joined.project(f"counted.*, listed.{name}")

    def with_folds(self, folds: Lookup, name: str) -> Any:
        return self._with(folds, {name: "fold"})

    def with_sides(self, sides: Lookup, names: list[str]) -> Any:
        cases = " ".join(f"WHEN '{letter}' THEN '{side}'" for letter, side in SIDE_LETTERS.items())
        return self._with(sides, {name: f"CASE fold[{at}] {cases} END" for at, name in enumerate(names, 1)})

    def _with(self, lookup: Lookup, added: dict[str, str]) -> Any:
        joined = self.join(self.rows, lookup, "fold")
        columns = [f"c{position} AS {_quoted(own_name)}" for position, own_name in enumerate(self.header)]
        checked = f"CASE WHEN fold IS NULL THEN error('{CHANGED_ROWS}')"
        columns += [f"{checked} ELSE {value} END AS {_quoted(name)}" for name, value in added.items()]
        return joined.project(", ".join(columns))

    def _listed(self, position: int) -> str:
        """A lookup's tokens in the column's own type: a UUID comes back from Arrow as text."""
        kind = self.types[position]
        if kind.id in _OWN_TOKENS:
            return f"{token_name(position)}::{kind}"
        return token_name(position)

    def _on_connection(self, foldwise_lookup: pa.Table) -> Any:
        """A relation does not show its connection, but a query on it finds a local variable by name."""
        try:
            return self.rows.query("foldwise_rows", "SELECT * FROM foldwise_lookup")
        except (duckdb.CatalogException, duckdb.PermissionException) as error:
            detail = (
                "The folds cannot be handed to DuckDB, because this connection may not read Python objects. "
                "Use one with `python_enable_replacements` and `enable_external_access` on, or pass an Arrow table."
            )
            raise InvalidRequestError("invalid_request", "frame", detail) from error


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
