"""A held-out row with a duplicate on an earlier side."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from foldwise.arrays import Ints, Mask
from foldwise.dataset.duplicates import Twins, duplicate_sets
from foldwise.dataset.groups import Grouping
from foldwise.dataset.id_space import Pool
from foldwise.leaks.check import Check, Leak, Sides
from foldwise.leaks.overlap import buckets_that_share, shared, union
from foldwise.plan import Layout


class DuplicateOverlap(Check):
    kind = "duplicate_overlap"

    @property
    def applies(self) -> bool:
        return self.data.links is not None or self.data.twins is not None

    @cached_property
    def _linked(self) -> Grouping:
        return duplicate_sets(self.data.links, None, self.data.n_rows)

    def leaks(self, sides: Sides) -> Iterator[Leak]:
        once = sides.rows
        if len(sides.on_two_sides):  # a row is not its own duplicate
            once = [np.setdiff1d(rows, sides.on_two_sides) for rows in once]
        found = []
        if self.data.links:
            found.append(Leak(self, "links", *shared(self._linked, once)))
        if self.data.twins:
            found.append(Leak(self, "features", *_twinned(self.data.twins, once)))
        return (leak for leak in found if len(leak.exposed))

    def sentence(self, leak: Leak, n_groups: int, names: list[Any]) -> str:
        return f"some test rows have a duplicate in training, by `{leak.key}`: {leak.counted_rows}."

    def suspect_folds(self, layout: Layout) -> Mask:
        assert self.data.duplicate_sets
        return buckets_that_share([Pool.of_one(0, self.data.duplicate_sets)], layout)


def _twinned(twins: Twins, sides: list[Ints]) -> tuple[Ints, Ints]:
    """Only rows whose chain of twins crosses the boundary can have a twin across it."""
    exposed, sources = [sides[0][:0]], [sides[0][:0]]
    for pair in combinations(sides, 2):
        later, earlier = shared(twins.sets, list(pair))
        if len(later) and len(later := later[twins.have_twin(later, earlier)]):
            exposed.append(later)
            sources.append(earlier[twins.have_twin(earlier, later)])
    return union(exposed), union(sources)
