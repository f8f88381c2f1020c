"""Counting on an engine that plans queries, and groups and joins by itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import pyarrow as pa

from foldwise.python.engines.base import Lookup, Tally, Totals, token_name
from foldwise.values.columns import single


class QueryEngine(ABC):
    """Frames and expressions here are the engine's own."""

    rows: Any

    def count(self, positions: Sequence[int], totals: Totals) -> Tally:
        rows = self.rows
        names = [token_name(position) for position in positions]
        selected = {name: self.token(position) for name, position in zip(names, positions, strict=True)}
        for name, source in totals.numbers.items():
            if isinstance(source, Lookup):
                joined_name = f"_foldwise_{name}"
                rows = self.join(rows, source, joined_name)
                selected[name] = self.named(joined_name)
            else:
                selected[name] = self.number(source)
        query = totals.aggregate(nw.from_native(self.select(rows, selected)), names)
        aggregated = query.collect(backend="pyarrow").to_native()
        tokens = {position: single(aggregated[token_name(position)]) for position in positions}
        values = {position: self.values(position, tokens[position]) for position in positions}
        return Tally(tokens, values, totals.read(aggregated))

    def values(self, position: int, tokens: pa.Array) -> pa.Array:
        """What the column's tokens stand for."""
        return tokens

    @abstractmethod
    def token(self, position: int) -> Any:
        """An expression for the column's tokens."""

    @abstractmethod
    def number(self, position: int) -> Any:
        """An expression for the column as 64-bit floats."""

    @abstractmethod
    def named(self, name: str) -> Any:
        """An expression for a column that `join` added."""

    @abstractmethod
    def select(self, rows: Any, expressions: dict[str, Any]) -> Any:
        """A frame of these expressions alone."""

    @abstractmethod
    def join(self, rows: Any, lookup: Lookup, name: str) -> Any:
        """`rows` with the lookup's values as a last column: a left join in which a null token matches itself."""
