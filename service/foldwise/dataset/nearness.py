"""The ways in which two rows can be near. Only direct nearness counts: a chain of near rows is not followed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from foldwise.arrays import Floats, Ints, Mask, Numbers, first_rows
from foldwise.dataset import neighbours
from foldwise.dataset.duplicates import Twins, same_rows
from foldwise.dataset.grid import Grid, bulk
from foldwise.dataset.groups import Edges

_SAMPLE = 1000
_MOST_ROUNDING = 0.01  # of the radius
# In the unit of `max_duplicate_work`.
_WORK_PER_ROW, _WORK_PER_LINK = 300, 300
_TREE_SHARE, _PRODUCT_SHARE = 1 / 16, 1 / 2  # of the work of linking all the points, for one search


@dataclass(frozen=True, eq=False)
class NearPoints:
    points: Numbers
    radius: float

    @property
    def has_few_axes(self) -> bool:
        return bool(self.points.shape[1] <= neighbours.MOST_TREE_DIMENSIONS)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        lows, highs = np.array([bulk(values) for values in self.points.T]).T
        return lows, highs

    def despite_rounding(self) -> "NearPoints":
        """500.2 and 500.3 are 0.1 apart, though their floats are a little further."""
        if self.points.dtype.kind != "f":
            return self
        error = float(np.finfo(self.points.dtype).eps) * math.hypot(*np.abs(self.bounds).max(axis=0))
        return NearPoints(self.points, self.radius + min(2 * error, self.radius * _MOST_ROUNDING))

    @property
    def work(self) -> float:
        return neighbours.work(*self.points.shape) * (_TREE_SHARE if self.has_few_axes else _PRODUCT_SHARE)

    def near(self, rows: Ints, among: Ints) -> Mask:
        found = self._grid.beside(rows, among)
        if len(suspects := rows[found]):
            among = among[self._grid.beside(among, suspects)]
            is_near = self._measured(suspects, among[:: len(among) // _SAMPLE + 1])  # settles most of a wide buffer
            if len(among) >= _SAMPLE and len(doubtful := suspects[~is_near]):
                is_near[~is_near] = self._measured(doubtful, among)
            found[found] = is_near
        return found

    def _measured(self, rows: Ints, among: Ints) -> Mask:
        targets = self.points[among]
        distinct = targets[first_rows(*same_rows(targets))]  # a tree cannot part equal points
        return neighbours.nearby(self.points[rows], distinct, self.radius)

    def take(self, rows: Ints) -> "NearPoints":
        return NearPoints(self.points[rows], self.radius)

    @cached_property
    def _grid(self) -> Grid:
        return Grid(self.points, self.radius, *self.bounds)


@dataclass(frozen=True, eq=False)
class NearTwins:
    """Equal rows, or sets that overlap. Their codes do not follow from the order of the rows."""

    twins: Twins

    @property
    def work(self) -> float:
        """A search among sets counts its further work as it goes."""
        return _WORK_PER_ROW * len(self.twins.codes)

    def near(self, rows: Ints, among: Ints) -> Mask:
        return self.twins.have_twin(rows, among)

    def take(self, rows: Ints) -> "NearTwins":
        return NearTwins(replace(self.twins, codes=self.twins.codes.take(rows)))


@dataclass(frozen=True, eq=False)
class NearLinks:
    links: Edges
    n_rows: int

    @property
    def work(self) -> float:
        return _WORK_PER_LINK * len(self.links[0])

    def near(self, rows: Ints, among: Ints) -> Mask:
        ones, others = self.links
        present, touched = np.zeros((2, self.n_rows), bool)
        present[among] = True
        touched[ones[present.take(others)]] = True
        touched[others[present.take(ones)]] = True
        return np.asarray(touched.take(rows))

    def take(self, rows: Ints) -> "NearLinks":
        numbers = np.full(self.n_rows, -1)
        numbers[rows] = np.arange(len(rows))
        ones, others = (numbers.take(ends) for ends in self.links)
        kept = (ones >= 0) & (others >= 0)
        return NearLinks((ones[kept], others[kept]), len(rows))


Nearness: TypeAlias = NearPoints | NearTwins | NearLinks
