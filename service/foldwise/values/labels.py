"""Labels: classes (one or several per row) or numbers, and the strata by which each is balanced."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from foldwise.arrays import Floats, Ints, Mask, Numbers, blocks, count_reached, cumulate, renumber, sum_by
from foldwise.exact_sums import summable
from foldwise.schemas import LabelKind
from foldwise.shuffling import random_words
from foldwise.wording import shorten

_DRIFT_WEIGHT = 3.0  # of a fold's standardised mean, against the relative error of one bin
MISSING_CLASS = "(missing)"
LEVELS = 2.0**20  # a numeric label is rounded to this many steps, so that its sums are exact


@dataclass(frozen=True)
class Strata:
    """A code per entry. An entry is a row, unless `rows` says which row each belongs to."""

    codes: Ints
    count: int
    rows: Ints | None = None


@dataclass(frozen=True, eq=False)
class Classes:
    name: str
    entries: Strata
    texts: pa.Array  # one per class; null for the class of missing labels
    n_rows: int
    integers: bool = False

    @property
    def kind(self) -> LabelKind:
        return "class" if self.entries.rows is None else "multilabel"

    @property
    def n_missing(self) -> int:
        return int(np.count_nonzero(self.entries.codes == self.entries.count - 1)) if self.texts.null_count else 0

    def strata(self, n_bins: int) -> Strata:
        return self.entries

    def sort_key(self) -> Numbers:
        """A value per row that is equal where the rows' classes are."""
        if self.entries.rows is None:
            return self.entries.codes
        return sum_by(self.entries.rows, random_words(self.entries.count).take(self.entries.codes), self.n_rows)

    def take(self, rows: Ints, weights: Floats | None) -> "Classes":
        kept, owners = rows, None
        if self.entries.rows is not None:
            place = np.full(self.n_rows, -1)
            place[rows] = np.arange(len(rows))
            kept = np.flatnonzero(place[self.entries.rows] >= 0)
            owners = place[self.entries.rows[kept]]
        codes, used = renumber(self.entries.codes.take(kept), self.entries.count)
        return replace(self, entries=Strata(codes, len(used), owners), texts=self.texts.take(used), n_rows=len(rows))


@dataclass(frozen=True, eq=False)
class Measures:
    """A numeric label; NaN is a missing one.

    A row's moment is its level times its weight, rounded so that sums are exact. No weights on fewer rows give the
    same sums, so a table that was counted elsewhere may bring `moments` along.
    """

    name: str
    values: Floats
    weights: Floats | None
    moments: Floats | None = None
    kind: ClassVar[LabelKind] = "numeric"
    _binned: dict[int, Strata] = field(default_factory=dict)

    @cached_property
    def known(self) -> Mask:
        return ~np.isnan(self.values)

    @cached_property
    def n_missing(self) -> int:
        return len(self.values) - int(np.count_nonzero(self.known))

    @cached_property
    def known_weights(self) -> Floats | None:
        """Each row's weight, with 0 for a missing label; None if all are 1."""
        if not self.n_missing:
            return self.weights
        return np.where(self.known, 1.0 if self.weights is None else self.weights, 0.0)

    @cached_property
    def filled(self) -> Floats:
        return np.where(self.known, self.values, 0.0) if self.n_missing else self.values

    @cached_property
    def _distribution(self) -> tuple[Floats, Floats]:
        known: Any = self.known if self.n_missing else slice(None)
        return cumulate(self.values[known], None if self.weights is None else self.weights[known])

    def strata(self, n_bins: int) -> Strata:
        """Quantile bins; equal values share a bin, and missing ones have the last."""
        if n_bins not in self._binned:
            distinct, below = self._distribution
            quantiles = below[-1] * np.arange(1, n_bins) / n_bins
            holding = np.minimum(np.searchsorted(below, quantiles, "right"), len(distinct)) - 1
            firsts = np.unique(holding + ((below[holding] + below[holding + 1]) / 2 < quantiles))
            edges = distinct[firsts[(firsts > 0) & (firsts < len(distinct))]]
            codes = count_reached(self.values, edges)
            count = len(edges) + bool(len(distinct))
            if self.n_missing:
                codes[~self.known] = count
            self._binned[n_bins] = Strata(codes, count + bool(self.n_missing))
        return self._binned[n_bins]

    def sort_key(self) -> Numbers:
        return self.values

    def levels(self) -> Floats:
        """Each row's value in steps from the least; 0 where it is missing, or if all are the same."""
        if len(self._distribution[0]) < 2:
            return np.zeros(len(self.values))
        levels = self._levels_of(self.filled)
        return np.where(self.known, levels, 0.0) if self.n_missing else levels

    def _levels_of(self, values: Floats) -> Floats:
        distinct = self._distribution[0]
        levels = np.empty(len(values))
        for block in blocks(len(values)):
            np.rint((values[block] - distinct[0]) / (distinct[-1] - distinct[0]) * LEVELS, out=levels[block])
        return levels

    def known_sizes(self, groups: Ints, sizes: Floats) -> Floats:
        """The groups' `sizes` without the rows that lack a value."""
        return np.bincount(groups, self.known_weights, len(sizes)).astype(np.float64) if self.n_missing else sizes

    def drift(self, groups: Ints, sizes: Floats) -> Floats:
        """Each group's pull on the mean of its fold, in standard deviations."""
        distinct, below = self._distribution
        if len(distinct) < 2:
            return np.zeros(len(sizes))
        steps, total = self._levels_of(distinct), below[-1]
        shares = np.diff(below) / total
        mean = (steps * shares).sum()
        for block in blocks(len(steps)):
            np.multiply(np.square(steps[block] - mean), shares[block], out=steps[block])
        deviation = np.sqrt(steps.sum())
        weights = self.known_weights
        amounts, unit = self.moments, 1.0
        if amounts is None:
            amounts, unit = (self.levels(), 1.0) if weights is None else summable(self.levels() * weights)
        excess = sum_by(groups, amounts, len(sizes)) * unit - mean * self.known_sizes(groups, sizes)
        return np.asarray(excess * (_DRIFT_WEIGHT / (deviation * total)))

    def take(self, rows: Ints, weights: Floats | None) -> "Measures":
        return Measures(self.name, self.values.take(rows), weights)


Label = Classes | Measures


def class_names(label: Classes, classes: Numbers) -> list[str]:
    """Short, distinct names."""
    names: dict[str, None] = {}
    for code in classes.tolist():
        text = label.texts[code].as_py()
        name = MISSING_CLASS if text is None else shorten(text, 100)
        names[f"{name} #{code}" if name in names else name] = None
    return list(names)
