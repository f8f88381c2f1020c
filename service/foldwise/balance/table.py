"""The groups x columns count table that the optimiser works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class CountTable:
    """Sparse rows, one per group. Column 0 is the group's size and the classes follow; all are whole numbers.

    Columns from `n_counts` on are drifts: signed amounts whose sum should be 0 in every fold.
    """

    starts: Ints
    columns: Ints
    values: Floats
    n_counts: int
    n_columns: int

    @classmethod
    def build(
        cls,
        sizes: Floats,
        classes: Sequence[tuple[Ints, Ints, Floats | None, int]] = (),
        drifts: Sequence[Floats] = (),
    ) -> "CountTable":
        """Sum each (group, class, weight, number of classes) set of entries into columns of its own."""
        n_groups = len(sizes)
        n_counts = 1 + sum(n_classes for *_, n_classes in classes)
        width = n_counts + len(drifts)
        if width == 1:
            return cls(np.arange(n_groups + 1), np.zeros(n_groups, np.int64), sizes, 1, 1)
        heads = np.arange(n_groups + 1) * width
        keys, sums = [heads[:-1]], [sizes]
        offset = 1
        for groups, codes, weights, n_classes in classes:
            cells = groups.astype(np.int64) * width
            cells += codes
            cells, totals = sum_by_key(cells, weights, n_groups * width)
            keys.append(cells + offset)
            sums.append(totals)
            offset += n_classes
        keys += [heads[:-1] + column for column in range(n_counts, width)]
        merged = np.concatenate(keys)
        order = np.argsort(merged, kind="stable")
        columns = merged[order]
        columns -= columns // width * width
        starts = np.append(np.flatnonzero(columns == 0), len(columns))
        return cls(starts, columns, np.concatenate([*sums, *drifts])[order], n_counts, width)

    @property
    def n_groups(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Floats:
        return self.values[self.starts[:-1]]

    @cached_property
    def owners(self) -> Ints:
        """The group of each entry."""
        return np.repeat(np.arange(self.n_groups), np.diff(self.starts))

    @cached_property
    def totals(self) -> Floats:
        return np.bincount(self.columns, self.values, self.n_columns).astype(np.float64)

    @cached_property
    def holders(self) -> Ints:
        """How many groups have something in each count column."""
        return np.bincount(self.columns, minlength=self.n_columns)[: self.n_counts]

    def loads(self, folds: Ints, n_folds: int) -> Floats:
        """The folds x columns sums. Groups in fold -1 are left out."""
        cells = ((folds.astype(np.int64) + 1) * self.n_columns).take(self.owners) + self.columns
        sums = np.bincount(cells, self.values, (n_folds + 1) * self.n_columns).astype(np.float64)
        return sums.reshape(-1, self.n_columns)[1:]


def sum_by_key(keys: Ints, weights: Floats | None, bound: int) -> tuple[Ints, Floats]:
    """The distinct keys in order, and the weight (positive) of each."""
    if bound <= 2 * len(keys) + 4096:
        sums = np.bincount(keys, weights, bound)
        distinct = np.flatnonzero(sums != 0)
        return distinct, sums[distinct].astype(np.float64)
    if weights is None:
        distinct, counts = np.unique(keys, return_counts=True)
        return distinct, counts.astype(np.float64)
    distinct, inverse = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(inverse, weights).astype(np.float64)
