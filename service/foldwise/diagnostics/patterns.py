"""Totals of the rows that have the same roles in a few splits, so that the rows are walked once for all of those."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints, Numbers, Words
from foldwise.dataset.model import Dataset
from foldwise.plan import Layout
from foldwise.roles import Roles, has_role

_BITS = 3  # of a row's roles in one split
_AT_ONCE = 5  # splits, whose roles fit into one 16-bit pattern


class Extent(NamedTuple):
    """The stretch of time that a side covers."""

    first: Numbers
    last: Numbers
    last_end: Numbers


class Patterns(NamedTuple):
    """Each array has an entry per pattern."""

    roles: Roles  # in one of the splits
    rows: Ints
    weight: Floats
    mark: Words
    extent: Extent | None

    def total(self, role: int) -> tuple[Ints, Floats, Words, Extent | None]:
        """Of the rows with this role, each as an array of one entry. The extent of no rows means nothing."""
        has = has_role(self.roles, role)
        rows, weight, mark = (amounts[has].sum(keepdims=True) for amounts in (self.rows, self.weight, self.mark))
        if self.extent is None:
            return rows, weight, mark, None
        first, *lasts = (times[has] if rows[0] else times[:1] for times in self.extent)
        return rows, weight, mark, Extent(first.min(keepdims=True), *(times.max(keepdims=True) for times in lasts))


def by_split(data: Dataset, layout: Layout, row_marks: Words) -> Iterator[tuple[Roles, Patterns]]:
    """Each split's roles, of the rows and of the patterns."""
    n_splits = layout.scheme.n_splits
    for start in range(0, n_splits, _AT_ONCE):
        all_roles = [layout.roles(split) for split in range(start, min(start + _AT_ONCE, n_splits))]
        packed = np.zeros(data.n_rows, np.int16)
        for roles in reversed(all_roles):
            packed <<= _BITS
            packed |= roles
        patterns, totals = _sum_up(data, packed.astype(np.intp), row_marks)
        for place, roles in enumerate(all_roles):
            yield roles, totals._replace(roles=(patterns >> _BITS * place & (1 << _BITS) - 1).astype(np.int8))


def _sum_up(data: Dataset, packed: Ints, row_marks: Words) -> tuple[Ints, Patterns]:
    counts = np.bincount(packed)
    present = np.flatnonzero(counts)

    def reduced(combine: np.ufunc, values: Numbers, start: Numbers | int) -> Numbers:
        totals = np.full(len(counts), start, values.dtype)
        combine.at(totals, packed, values)
        return totals[present]

    rows, extent = counts[present], None
    weight = rows.astype(np.float64) if data.weights is None else reduced(np.add, data.weights, 0)
    if timeline := data.timeline:
        starts, ends, earliest = timeline.starts, timeline.ends, timeline.starts.min()
        last = reduced(np.maximum, starts, earliest)
        last_end = last if ends is starts else reduced(np.maximum, ends, earliest)
        extent = Extent(reduced(np.minimum, starts, last.max()), last, last_end)
    return present, Patterns(np.zeros(len(rows), np.int8), rows, weight, reduced(np.add, row_marks, 0), extent)
