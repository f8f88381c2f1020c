"""Samples drawn by value, so that the rows of an id come together."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.suspicions.table import N_BUCKETS, SMALL, Buckets, Table

_LARGE_GROUP = 60  # rows; a larger group is thinned to about this, or it would crowd out the others
_HEADROOM = 4  # times the mean bucket, which buckets of small groups do not reach


class Sample(NamedTuple):
    rows: Ints  # in the order of their buckets
    weights: Floats  # how many of the table's rows each stands for within its group


def whole(rows: Ints) -> Sample:
    return Sample(rows, np.ones(len(rows)))


def by_value(table: Table, buckets: Buckets) -> Sample:
    if len(table) <= SMALL:
        return whole(np.arange(len(table)))
    sizes = np.bincount(buckets, minlength=N_BUCKETS)
    most = max(_LARGE_GROUP, _HEADROOM * len(table) // N_BUCKETS)
    last = int(np.searchsorted(np.cumsum(np.minimum(sizes, most)), SMALL))
    rows = np.flatnonzero(buckets <= np.uint16(min(last, N_BUCKETS - 1)))
    limits = most / np.maximum(sizes, 1) * 2.0**64
    rows = rows[table.lots.take(rows) <= limits.take(buckets.take(rows))]
    rows = rows[np.argsort(buckets[rows], kind="stable")]
    drawn = buckets[rows]
    return Sample(rows, sizes[drawn] / np.bincount(drawn)[drawn])
