"""Totals of the rows that have the same roles in a few splits, so that the rows are walked once for all of those."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints, Words, sum_by
from foldwise.dataset.model import Dataset
from foldwise.plan import Layout
from foldwise.roles import Roles, has_role
from foldwise.values.times import Extent

_BITS = 3  # of a row's roles in one split
_AT_ONCE = 5  # splits, whose roles fit into one 16-bit pattern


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
    timeline, n_splits = data.timeline, layout.scheme.n_splits
    if not layout.filters:  # the buckets are patterns already, for all the splits
        buckets, totals = _sum_up(data, layout.buckets, row_marks, layout.extents(timeline) if timeline else None)
        for split in range(n_splits):
            yield layout.roles(split), totals._replace(roles=layout.scheme.roles(buckets, split))
        return
    for start in range(0, n_splits, _AT_ONCE):
        all_roles = [layout.roles(split) for split in range(start, min(start + _AT_ONCE, n_splits))]
        packed = np.zeros(data.n_rows, np.int16)
        for roles in reversed(all_roles):
            packed <<= _BITS
            packed |= roles
        extent = timeline.extents(packed, int(packed.max()) + 1) if timeline else None
        patterns, totals = _sum_up(data, packed, row_marks, extent)
        for place, roles in enumerate(all_roles):
            yield roles, totals._replace(roles=(patterns >> _BITS * place & (1 << _BITS) - 1).astype(np.int8))


def _sum_up(data: Dataset, codes: Ints, row_marks: Words, extent: Extent | None) -> tuple[Ints, Patterns]:
    """The codes that occur, and their totals."""
    bound = int(codes.max()) + 1
    counts = sum_by(codes, np.broadcast_to(np.int64(1), len(codes)), bound)
    present = np.flatnonzero(counts)
    weights = counts.astype(np.float64) if data.weights is None else sum_by(codes, data.weights, bound)
    marks = sum_by(codes, row_marks, bound)
    extent = extent and Extent(*(times[present] for times in extent))
    return present, Patterns(np.zeros(len(present), np.int8), counts[present], weights[present], marks[present], extent)
