"""The groups x columns count table that the optimiser works on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Floats, Ints, Numbers, blocks, sum_by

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
        columns, values = (_by_matrix if crowded else _by_sorting)(sizes, classes, drifts, width)
        return cls(np.append(np.flatnonzero(columns == 0), len(columns)), columns, values, n_counts, width)

    @property
    def n_groups(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Floats:
        return self.values if self.n_columns == 1 else self.values.take(self.starts[:-1])

    def per_entry(self, per_group: Numbers) -> Numbers:
        return per_group if self.n_columns == 1 else np.repeat(per_group, np.diff(self.starts))

    @cached_property
    def totals(self) -> Floats:
        if self.n_columns == 1:
            return np.array([self.values.sum()])
        return sum_by(self.columns, self.values, self.n_columns)

    @cached_property
    def holders(self) -> Ints:
        """How many groups have something in each count column."""
        return np.bincount(self.columns, minlength=self.n_columns)[: self.n_counts]

    def loads(self, folds: Ints, n_folds: int) -> Floats:
        """The folds x columns sums. Groups in fold -1 are left out."""
        from foldwise.balance import kernels  # whoever has folds for the groups has loaded the compiler already

        assert len(folds) == self.n_groups and folds.max() < n_folds  # the kernel checks no bounds
        loads = np.zeros((n_folds, self.n_columns))
        kernels.add_loads(self.starts, self.columns, self.values, folds.astype(np.int64, copy=False), loads)
        return loads


def _places(classes: Sequence[Entries], width: int, *, in_blocks: bool) -> Iterator[tuple[Ints, Floats | None]]:
    """Each entry's place in the flattened table, and its weight."""
    offset = 1
    for groups, codes, weights, n_classes in classes:
        for block in blocks(len(groups)) if in_blocks else [slice(None)]:
            places = np.multiply(groups[block], width, dtype=np.int64)
            places += codes[block]
            places += offset
            yield places, None if weights is None else weights[block]
        offset += n_classes


def _by_matrix(sizes: Floats, classes: Sequence[Entries], drifts: Sequence[Floats], width: int) -> tuple[Ints, Floats]:
    """Counts are kept in the narrowest type that holds them, since rows hit the matrix in no order."""
    are_counts = all(weights is None for _, _, weights, _ in classes)
    matrix = np.zeros(len(sizes) * width, np.min_scalar_type(int(sizes.max())) if are_counts else np.float64)
    for places, weights in _places(classes, width, in_blocks=True):
        np.add.at(matrix, places, matrix.dtype.type(1) if weights is None else weights)
    matrix[::width] = sizes
    for column, drift in enumerate(drifts, width - len(drifts)):
        matrix[column::width] = drift != 0
    indices = (matrix != 0).nonzero()[0]
    columns, values = _columns(indices, width), matrix.take(indices).astype(np.float64, copy=False)
    for column, drift in enumerate(drifts, width - len(drifts)):
        values[np.flatnonzero(columns == column)] = drift[drift != 0]
    return columns, values


def _by_sorting(sizes: Floats, classes: Sequence[Entries], drifts: Sequence[Floats], width: int) -> tuple[Ints, Floats]:
    heads, entries = np.arange(len(sizes)) * width, _places(classes, width, in_blocks=False)
    parts = [(heads, sizes), *(sum_by_index(places, weights, len(sizes) * width) for places, weights in entries)]
    parts += [(heads + column, drift) for column, drift in enumerate(drifts, width - len(drifts))]
    indices, values = (np.concatenate(part) for part in zip(*parts, strict=True))
    order = np.argsort(indices, kind="stable")
    return _columns(indices[order], width), values[order]


def _columns(indices: Ints, width: int) -> Ints:
    columns = np.empty(len(indices), np.int32)
    for block in blocks(len(indices)):
        columns[block] = indices[block] - indices[block] // width * width
    return columns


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
