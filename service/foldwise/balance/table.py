"""The groups x columns count table that the optimiser works on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Floats, Ints, Numbers

Entries = tuple[Ints, Ints, Floats | None, int]  # groups, classes, weights, and the number of classes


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
        classes: Sequence[Entries] = (),
        drifts: Sequence[Floats] = (),
    ) -> "CountTable":
        """Sum each set of entries into columns of its own."""
        n_groups = len(sizes)
        n_counts = 1 + sum(n_classes for *_, n_classes in classes)
        width = n_counts + len(drifts)
        if width == 1:
            return cls(np.arange(n_groups + 1), np.zeros(n_groups, np.int32), sizes, 1, 1)
        crowded = n_groups * width <= 4 * (n_groups + sum(len(entries[0]) for entries in classes))
        indices, values = (_by_matrix if crowded else _by_sorting)(sizes, classes, drifts, width)
        columns = (indices - indices // width * width).astype(np.int32)
        return cls(np.append(np.flatnonzero(columns == 0), len(columns)), columns, values, n_counts, width)

    @property
    def n_groups(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Floats:
        return self.values[self.starts[:-1]]

    def per_entry(self, per_group: Numbers) -> Numbers:
        return per_group if self.n_columns == 1 else np.repeat(per_group, np.diff(self.starts))

    @cached_property
    def totals(self) -> Floats:
        return np.bincount(self.columns, self.values, self.n_columns).astype(np.float64)

    @cached_property
    def holders(self) -> Ints:
        """How many groups have something in each count column."""
        return np.bincount(self.columns, minlength=self.n_columns)[: self.n_counts]

    def loads(self, folds: Ints, n_folds: int) -> Floats:
        """The folds x columns sums. Groups in fold -1 are left out."""
        places = self.per_entry((folds.astype(np.int64) + 1) * self.n_columns)
        places += self.columns
        sums = np.bincount(places, self.values, (n_folds + 1) * self.n_columns).astype(np.float64)
        return sums.reshape(-1, self.n_columns)[1:]


def _places(classes: Sequence[Entries], width: int) -> Iterator[tuple[Ints, Floats | None]]:
    """Each entry's place in the flattened table, and its weight."""
    offset = 1
    for groups, codes, weights, n_classes in classes:
        places = np.multiply(groups, width, dtype=np.int64)
        places += codes
        places += offset
        yield places, weights
        offset += n_classes


def _by_matrix(sizes: Floats, classes: Sequence[Entries], drifts: Sequence[Floats], width: int) -> tuple[Ints, Floats]:
    matrix = np.zeros(len(sizes) * width)
    for places, weights in _places(classes, width):
        np.add.at(matrix, places, 1.0 if weights is None else weights)
    for column, amounts in zip([0, *range(width - len(drifts), width)], [sizes, *drifts], strict=True):
        matrix[column::width] = amounts
    indices = np.flatnonzero(matrix != 0)
    return indices, matrix.take(indices)


def _by_sorting(sizes: Floats, classes: Sequence[Entries], drifts: Sequence[Floats], width: int) -> tuple[Ints, Floats]:
    heads = np.arange(len(sizes)) * width
    parts = [(heads, sizes), *(sum_by_index(*entries, len(sizes) * width) for entries in _places(classes, width))]
    parts += [(heads + column, drift) for column, drift in enumerate(drifts, width - len(drifts))]
    indices, values = (np.concatenate(part) for part in zip(*parts, strict=True))
    order = np.argsort(indices, kind="stable")
    return indices[order], values[order]


def sum_by_index(indices: Ints, weights: Floats | None, bound: int) -> tuple[Ints, Floats]:
    """The distinct indices in order, and the weight (positive) of each."""
    if bound <= 2 * len(indices) + 4096:
        sums = np.bincount(indices, weights, bound)
        distinct = np.flatnonzero(sums != 0)
        return distinct, sums[distinct].astype(np.float64)
    if weights is None:
        distinct, counts = np.unique(indices, return_counts=True)
        return distinct, counts.astype(np.float64)
    distinct, inverse = np.unique(indices, return_inverse=True)
    return distinct, np.bincount(inverse, weights).astype(np.float64)
