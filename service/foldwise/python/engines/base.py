"""What `assign_folds` asks of the library that holds a frame: to count its rows, and to join values to them.

Both go by tokens. A token stands for a value, in a form that survives the trip to Arrow and back. Two rows share a
token only if `split` reads their values alike, whatever the engine's own `=` would say. A group may have many tokens.
Columns go by position, since each engine reads its own syntax into names.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Floats, Ints, combine, first_rows
from foldwise.values.columns import Column

SIDE_LETTERS = {"a": "train", "b": "validation", "c": "test"}
CHANGED_ROWS = (
    "A row has ids or a time that were not counted, so it has no fold. The frame gives other rows each time it is "
    "evaluated, or its source has changed. Store its rows first, then call assign_folds again."
)


@dataclass(frozen=True)
class Lookup:
    """A value for each combination of tokens. No combination is listed twice, so a join repeats no row."""

    tokens: dict[int, pa.Array]  # by column position
    values: pa.Array

    @classmethod
    def of(cls, tokens: dict[int, pa.Array], values: pa.Array) -> "Lookup":
        tokens = {position: _one_zero_one_nan(array) for position, array in tokens.items()}
        _, firsts = distinct_rows(tokens.values())
        return cls({position: array.take(firsts) for position, array in tokens.items()}, values.take(firsts))

    def table(self, name: str) -> pa.Table:
        keys = {token_name(position): array for position, array in self.tokens.items()}
        return pa.table(keys | {name: self.values})


@dataclass(frozen=True)
class Totals:
    """What to add up besides the rows. `sums` and `maxima` are row-wise expressions of the named `numbers`."""

    numbers: dict[str, int | Lookup] = field(default_factory=dict)  # a column's position, or a value per token
    sums: dict[str, nw.Expr] = field(default_factory=dict)
    maxima: dict[str, nw.Expr] = field(default_factory=dict)

    def aggregate(self, rows: Any, by: Sequence[str]) -> Any:
        """Group a Narwhals frame that has the `numbers` as columns."""
        terms = self.sums | self.maxima
        if terms:
            rows = rows.select(*by, **terms)
        return rows.group_by(*by, drop_null_keys=False).agg(
            nw.len().alias("size"),
            *(nw.col(name).sum() for name in self.sums),
            *(nw.col(name).max() for name in self.maxima),
        )

    def read(self, aggregated: pa.Table) -> dict[str, Floats]:
        names = ["size", *self.sums, *self.maxima]
        return {name: np.asarray(aggregated[name].to_numpy(), np.float64) for name in names}


@dataclass(frozen=True)
class Tally:
    """One entry for each combination of tokens that the rows have."""

    tokens: dict[int, pa.Array]
    values: dict[int, pa.Array]  # as `split` would get them from the rows
    totals: dict[str, Floats]  # "size" is the number of rows

    @property
    def n_rows(self) -> int:
        return int(self.totals["size"].sum())


class Engine(Protocol):
    @property
    def header(self) -> list[str]:
        """The names of the columns, then those of any index levels."""

    def is_plain(self, position: int) -> bool:
        """Whether the column has single values, of a type that the engine can count and hand over."""

    def reads_as_split_does(self, position: int) -> bool:
        """Whether the engine can turn the column into exactly the floats that `split` reads."""

    def count(self, positions: Sequence[int], totals: Totals) -> Tally:
        """Evaluate the frame, and group its rows by their tokens in these columns."""

    def with_folds(self, folds: Lookup, name: str) -> Any:
        """The frame with one more column. A row that `folds` does not list makes its evaluation fail."""

    def with_sides(self, sides: Lookup, names: list[str]) -> Any:
        """The same with a column for each name, from one join. The values have a letter of `SIDE_LETTERS` for each."""


def spell_sides(columns: list[pa.Array]) -> pa.Array:
    letters, names = pa.array([*SIDE_LETTERS, "-"]), pa.array([*SIDE_LETTERS.values(), None], pa.string())
    return pc.binary_join_element_wise(*(letters.take(pc.index_in(column, names)) for column in columns), "")


def token_name(position: int) -> str:
    return f"_foldwise_token_{position}"


def distinct_rows(arrays: Iterable[pa.Array]) -> tuple[Ints, Ints]:
    """A code for each row, equal where all the arrays are, and the first row that has each code."""
    parts = []
    for array in arrays:
        column = Column.of("groups", "groups", array).distinct()
        assert column.positions is not None
        parts.append((column.positions, len(column.values)))
    codes, count = combine(parts)
    return codes, first_rows(codes, count)


def _one_zero_one_nan(tokens: pa.Array) -> pa.Array:
    """Arrow tells floats apart by their bits, but to the engines -0.0 is 0.0, and all NaNs are equal."""
    if not pa.types.is_floating(tokens.type):
        return tokens
    unsigned_zeros = pc.add(tokens, pa.scalar(0.0, tokens.type))
    return pc.if_else(pc.is_nan(tokens), pa.scalar(np.nan, tokens.type), unsigned_zeros)
