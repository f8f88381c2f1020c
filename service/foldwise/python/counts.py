"""A frame's rows as a table of counts, which `split` deals into the same folds as the rows themselves.

`split` rounds each row's weight up to whole units before it adds any (`summable`). Rounding a sum gives something
else, so the engine rounds each row in the same way. Sums of whole units are exact in any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from foldwise.arrays import Floats
from foldwise.errors import InvalidRequestError
from foldwise.exact_sums import EXACT_BELOW, unit_for
from foldwise.python.engines.base import Engine, Lookup, Tally, Totals
from foldwise.values.columns import Column
from foldwise.values.numbers import read_weights
from foldwise.values.totals import is_total
from foldwise.wording import quote

_HEAVIEST = 1e100  # that `read_weights` takes


@dataclass(frozen=True)
class Columns:
    """The positions of a request's columns, by the caller's names: those order the keys, and `pinned` uses them."""

    groups: dict[str, int]
    labels: dict[str, int]
    weights: int | None
    timing: dict[str, dict[str, int]] = field(default_factory=dict)  # times, end_times and per

    @property
    def counted(self) -> Sequence[int]:
        return sorted({*self.deciding, *self.labels.values()})

    @property
    def deciding(self) -> Sequence[int]:
        """Those from which a row's role follows."""
        return sorted({at for named in (self.groups, *self.timing.values()) for at in named.values()})


@dataclass(frozen=True)
class Counts:
    """`totals` is what was asked of the engine. With weights, it has each row's whole units as the sum "units"."""

    columns: Columns
    totals: Totals
    tally: Tally

    @property
    def weights(self) -> Floats:
        return self.tally.totals["size" if self.columns.weights is None else "units"]

    def arguments(self) -> dict[str, Any]:
        """The columns to pass to `split`."""
        groups = {name: self.tally.values[position] for name, position in self.columns.groups.items()}
        labels = {name: self.tally.values[position] for name, position in self.columns.labels.items()}
        timing = {
            kind: {name: self.tally.values[position] for name, position in named.items()}
            for kind, named in self.columns.timing.items()
        }
        return {"groups": groups or None, "labels": labels or None, "weights": self.weights.astype(np.int64), **timing}


def count(engine: Engine, columns: Columns, decimal: str | None) -> Counts:
    if columns.weights is None:
        return _evaluate(engine, columns, Totals())
    name = engine.header[columns.weights]
    numbers = {"weight": _weight_source(engine, columns.weights, decimal)}
    counts = _evaluate(engine, columns, _as_given(numbers))
    found = counts.tally.totals
    if found["faulty"].any():
        detail = (
            f"Some rows have a weight in {quote(name)} that is missing, zero, negative or past 1e100. "
            "Correct them, or filter them out."
        )
        raise InvalidRequestError("invalid_weights", "weights", detail)
    if not found["fraction"].any() and counts.weights.sum() < EXACT_BELOW:
        return counts
    units = in_units(nw.col("weight"), unit_for(found["most_units"].max(), counts.tally.n_rows))
    counts = recount(engine, counts, Totals(numbers, {"units": units}, {"most_units": units}))
    if not counts.weights.all():
        detail = f"Some weights in {quote(name)} are too small to count beside the largest. Filter those rows out."
        raise InvalidRequestError("invalid_weights", "weights", detail)
    return counts


def recount(engine: Engine, counts: Counts, totals: Totals) -> Counts:
    """Other totals of the same rows."""
    tally = _tally(engine, counts.columns.counted, totals)
    if tally.n_rows != counts.tally.n_rows or not all(np.isfinite(found).all() for found in tally.totals.values()):
        detail = "The frame gave other rows when it was evaluated again. Store its rows first, then call assign_folds."
        raise InvalidRequestError("frame_changed", "frame", detail)
    return replace(counts, totals=totals, tally=tally)


def in_units(amount: nw.Expr, unit: float) -> nw.Expr:
    return (amount * (1 / unit)).ceil().cast(nw.Float64)  # the unit is a power of two, so its inverse is exact


def _evaluate(engine: Engine, columns: Columns, totals: Totals) -> Counts:
    tally = _tally(engine, columns.counted, totals)
    if not tally.n_rows:
        raise InvalidRequestError("no_rows", "groups", "The frame is empty. Pass at least one row for each side.")
    return Counts(columns, totals, tally)


def _tally(engine: Engine, positions: Sequence[int], totals: Totals) -> Tally:
    """An engine lists its counts in any order, so an id such as Total must not pass for a last line of totals."""
    tally = engine.count(positions, totals)
    rows = np.arange(len(tally.totals["size"]))
    last = next((row for row in rows[::-1] if not any(is_total(ids[row].as_py()) for ids in tally.values.values())), -1)
    if last in (-1, len(rows) - 1):
        return tally
    rows[[last, -1]] = rows[[-1, last]]

    def swapped(columns: dict[Any, Any]) -> dict[Any, Any]:
        return {name: column.take(rows) for name, column in columns.items()}

    return Tally(swapped(tally.tokens), swapped(tally.values), swapped(tally.totals))


def _weight_source(engine: Engine, position: int, decimal: str | None) -> int | Lookup:
    """The column itself if the engine can read it; else its distinct values, read here."""
    if engine.reads_as_split_does(position):
        return position
    distinct = _evaluate(engine, Columns({"weights": position}, {}, None), Totals()).tally
    column = Column.of("weights", engine.header[position], distinct.values[position])
    return Lookup.of(distinct.tokens, pa.array(read_weights(column, decimal)))


def _as_given(numbers: dict[str, int | Lookup]) -> Totals:
    """The weights' plain sums, and what it takes to tell whether those will do."""
    given = nw.col("weight")
    is_valid = ((given > 0) & (given <= _HEAVIEST)).fill_null(False)  # older Narwhals passes a null through `when`
    weight = nw.when(is_valid).then(given).otherwise(0.0)
    bounded = weight.clip(upper_bound=EXACT_BELOW)  # Spark's floor is a 64-bit integer
    maxima = {
        "most_units": weight,
        "fraction": bounded - bounded.floor(),
        "faulty": nw.when(is_valid).then(0.0).otherwise(1.0),
    }
    return Totals(numbers, {"units": weight}, maxima)
