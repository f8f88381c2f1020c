"""How alike the rows of a group are, and what that leaves of the sample size."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, sum_by
from foldwise.dataset.groups import Grouping
from foldwise.dataset.model import Dataset
from foldwise.values.labels import Measures


class Correlation(NamedTuple):
    icc: float | None
    effective_sample_size: float | None


def correlations(data: Dataset, groups: Grouping, n_bins: int) -> list[Correlation]:
    """`icc` and `effective_sample_size` for each label. Weights count as rows."""
    table = data.table(groups, n_bins)
    results, start = [], 1
    squares = None
    for label in data.labels:
        stop = start + label.strata(n_bins).count
        if isinstance(label, Measures):
            sizes, between, total = _numeric_squares(label, groups, table.sizes)
        else:
            if squares is None:
                squares = np.square(table.values)
                squares /= table.per_entry(table.sizes)
                squares = sum_by(table.columns, squares, table.n_columns)
            sizes, counts = table.sizes, table.totals[start:stop]
            chance = np.square(counts).sum() / table.totals[0]
            between, total = squares[start:stop].sum() - chance, counts.sum() - chance
        unit = 1.0 if data.weight_unit == 1 else data.n_rows / table.totals[0]  # fractions are no counts of rows
        results.append(_from_squares(sizes * unit, float(between * unit), float(total * unit)))
        start = stop
    return results


def _numeric_squares(label: Measures, groups: Grouping, sizes: Floats) -> tuple[Floats, float, float]:
    """The groups' sizes, and the sums of squares between the groups and in all."""
    weights, sizes = label.known_weights, label.known_sizes(groups.codes, sizes)
    if not sizes.any():
        return sizes[:0], 0.0, 0.0
    centred = label.filled - label.filled[label.known.argmax()]  # so that a constant label gives exactly 0
    centred -= np.average(centred, weights=weights)
    weighted = centred if weights is None else centred * weights
    sums = sum_by(groups.codes, weighted, groups.count)[sizes > 0]
    sizes = sizes[sizes > 0]
    return sizes, float((np.square(sums) / sizes).sum()), float(np.multiply(weighted, centred, out=centred).sum())


def _from_squares(sizes: Floats, between: float, total: float) -> Correlation:
    """One-way ANOVA for unequal sizes. The ICC is undefined with one group, one row per group, or no variation."""
    n_rows, n_groups = float(sizes.sum()), len(sizes)
    if n_groups < 2 or n_rows - n_groups < 0.5 or total <= 0:
        return Correlation(None, n_rows if n_rows - n_groups < 0.5 else None)
    typical = float(np.square(sizes).sum()) / n_rows
    mean_between, mean_within = between / (n_groups - 1), max(total - between, 0) / (n_rows - n_groups)
    scale = mean_between + ((n_rows - typical) / (n_groups - 1) - 1) * mean_within
    icc = max((mean_between - mean_within) / scale, -1.0) if scale > 0 else 0.0
    return Correlation(icc, n_rows / (1 + (typical - 1) * max(icc, 0)))
