"""How much more alike the rows of a group are than other rows: an analysis of variance for each trait."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints

_TINY = 1e-12  # stands for a variance of nothing
_NORMAL_KURTOSIS = 3  # normal effects look as if a third of the groups carried them


class Likeness(NamedTuple):
    """Each holds one number per trait. A share is of the trait's variance, and a score is in standard errors."""

    share: Floats  # that lies between groups: the intraclass correlation
    score: Floats
    jagged_share: Floats  # that lies between a group and its two neighbours, which a smooth trend leaves out
    jagged_score: Floats
    carriers: Floats  # in effect, how many groups stand out
    constant: Floats  # 1 if it never varies within a group


def measure(traits: Floats, sizes: Ints) -> Likeness:
    """`traits` has a row per trait and a column per table row, sorted by group. Every group has several rows."""
    n_rows, n_groups = traits.shape[1], len(sizes)
    centred = traits - traits.mean(axis=1, keepdims=True)
    centred /= np.maximum(centred.std(axis=1, keepdims=True), _TINY)
    starts = np.cumsum(sizes) - sizes
    means = np.add.reduceat(centred, starts, axis=1) / sizes
    scatter = np.add.reduceat((centred - np.repeat(means, sizes, axis=1)) ** 2, starts, axis=1)
    freedom = n_rows - n_groups
    within = scatter.sum(axis=1) / freedom

    offsets = sizes * means**2
    between = offsets.sum(axis=1) / (n_groups - 1)
    typical_size = (n_rows - (sizes**2).sum() / n_rows) / (n_groups - 1)
    variance = np.maximum(between - within, 0) / typical_size
    total = np.maximum(variance + within, _TINY)

    precision = 1 / (1 / sizes[1:-1] + (1 / sizes[:-2] + 1 / sizes[2:]) / 4)
    bends = precision * (means[:, 1:-1] - (means[:, :-2] + means[:, 2:]) / 2) ** 2
    jagged = (bends.mean(axis=1) - within) / precision.mean() / 1.5  # a bend holds 1 + 1/4 + 1/4 group variances
    return Likeness(
        share=variance / total,
        score=_score(offsets, within, n_groups - 1, freedom),
        jagged_share=jagged / total,
        jagged_score=_score(bends, within, (n_groups - 2) / 2, freedom),  # bends overlap, so half of them count
        carriers=_carriers(offsets),
        constant=(within < _TINY).astype(np.float64),
    )


def _carriers(squares: Floats) -> Floats:
    return np.asarray(squares.sum(axis=1) ** 2 / np.maximum((squares**2).sum(axis=1), _TINY))


def _score(squares: Floats, within: Floats, most: float, freedom: int) -> Floats:
    """An F ratio as a normal deviate (Paulson). It has less freedom if few groups carry it, as rare values do."""
    root = np.cbrt(squares.mean(axis=1) / np.maximum(within, _TINY))
    above = 2 / (9 * np.clip(_NORMAL_KURTOSIS * _carriers(squares), 1, most))
    below = 2 / (9 * freedom)
    return np.asarray(((1 - below) * root - (1 - above)) / np.sqrt(below * root**2 + above))
