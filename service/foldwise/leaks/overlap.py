"""Rows on different sides that have a code in common."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from foldwise.arrays import Ints, Mask, run_starts
from foldwise.dataset.groups import Grouping
from foldwise.dataset.id_space import Pool


def shared(grouping: Grouping, sides: list[Ints]) -> tuple[Ints, Ints]:
    """The rows whose group is also on an earlier side, and the rows whose group is also on a later one."""
    return met([grouping.codes], [grouping.codes], grouping.count, sides)


def met(held_out: Sequence[Ints], trained: Sequence[Ints], count: int, sides: list[Ints]) -> tuple[Ints, Ints]:
    """The same, where a later side's ids stand in the columns `held_out` and an earlier side's in `trained`."""

    def met_before(ordered: list[Ints], marked: Sequence[Ints], sought: Sequence[Ints]) -> Ints:
        seen, found = np.zeros(count, bool), []
        for previous, rows in pairwise(ordered):
            for codes in marked:
                seen[codes.take(previous)] = True
            found += [rows[seen.take(codes.take(rows))] for codes in sought]
        return union(found)

    exposed = met_before(sides, trained, held_out)
    return exposed, met_before(sides[::-1], held_out, trained) if len(exposed) else exposed


def union(parts: list[Ints]) -> Ints:
    rows = np.sort(np.concatenate(parts))
    return rows[run_starts(rows)]


def buckets_that_share(pools: Sequence[Pool], buckets: Ints, n_buckets: int) -> Mask:
    """The buckets that have a code of some pool in common with another bucket."""
    sharing = np.zeros(n_buckets, bool)
    for pool in pools:
        some_bucket = np.empty(pool.count, buckets.dtype)
        for codes in pool.codes:
            some_bucket[codes] = buckets
        for codes in pool.codes:
            strays = np.flatnonzero(some_bucket.take(codes) != buckets)
            sharing[buckets[strays]] = sharing[some_bucket[codes[strays]]] = True
    return sharing
