"""Rows on different sides that have a code in common."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from foldwise.arrays import Ints, Mask, run_starts
from foldwise.dataset.groups import Grouping
from foldwise.dataset.id_space import Pool
from foldwise.plan import Layout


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


def buckets_that_share(pools: Sequence[Pool], layout: Layout) -> Mask:
    """The buckets that have a code of some pool in common with another bucket.

    Each code is given one bucket, and its rows are held to that. If they fit any choice, nothing is shared, so the
    layout's own is tried first without being trusted.
    """
    buckets, sharing = layout.buckets, np.zeros(layout.scheme.n_buckets, bool)
    for pool in pools:
        if layout.group_buckets is not None and len(layout.group_buckets) == pool.count:
            claimed = layout.group_buckets.astype(buckets.dtype)
            if not any(np.count_nonzero(claimed[codes] != buckets) for codes in pool.codes):
                continue
        some_bucket = np.empty(pool.count, buckets.dtype)
        for codes in pool.codes:
            some_bucket[codes] = buckets
        for codes in pool.codes:
            strays = np.flatnonzero(some_bucket[codes] != buckets)
            sharing[buckets[strays]] = sharing[some_bucket[codes[strays]]] = True
    return sharing
