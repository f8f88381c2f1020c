"""Paired tests on each group's mean difference, with ties that survive rounding."""

from typing import NamedTuple

import numpy as np
from scipy import special

from foldwise.arrays import Floats
from foldwise.schemas import Test
from foldwise.stats.bootstrap import Sample

_MOST_LISTED = 13  # groups, up to which every pattern of signs is counted
_MOST_EXACT = 50  # groups, up to which the p-value is exact if there are no ties or zeros
_DOUBLE = float(np.finfo(np.float64).eps)
_SINGLE = float(np.finfo(np.float32).eps)
_DOUBLE_ROUNDINGS = 4  # a score may have been through a few operations
_RESIDUE = 1e-12  # of a typical difference: what is left of the rounding of larger numbers that since cancelled
_COARSEST = 1e-3  # of a typical difference: float32 steps any larger are taken as the scores' own
_PROBED = 64  # rows that are tried first, since they usually settle a question about all


def group_differences(differences: Sample, first: Floats, second: Floats, *, float32: bool) -> Floats:
    """Each group's mean of first minus second. Those that only rounding sets apart, or off zero, are made equal."""
    sizes = differences.sizes
    means = differences.totals(differences.scores) / sizes
    if not means.any() or (_is_whole(first) and _is_whole(second)):  # equal ratios of exact sums round alike
        return means

    magnitudes = np.abs(means)
    typical = float(np.median(magnitudes[magnitudes > 0]))
    largest = max(differences.scores.max(), -differences.scores.min())
    levels = differences.totals(np.abs(first) + np.abs(second)) / sizes
    slack = _DOUBLE_ROUNDINGS * _DOUBLE * levels
    slack += _DOUBLE * sizes * np.minimum(levels, largest)  # from adding up the rows, in any order
    slack += _RESIDUE * typical
    if float32 or _was_float32(first) or _was_float32(second):
        slack += np.minimum(_SINGLE * levels, _COARSEST * typical)
    return np.copysign(_restore_ties(magnitudes, slack), means)


class PairedTests(NamedTuple):
    t_test: Test
    wilcoxon: Test
    cohens_d: float | None


def paired_tests(differences: Floats) -> PairedTests:
    if not differences.any():
        return PairedTests(_test(0.0, 1.0), _test(0.0, 1.0), 0.0)
    wilcoxon = _wilcoxon(differences)
    if np.ptp(differences) == 0:  # the same difference in every group: the effect has no finite size
        return PairedTests(_test(None, 0.0), wilcoxon, None)
    scaled = differences / np.abs(differences).max()  # the squares of tiny differences would vanish
    effect = float(scaled.mean() / scaled.std(ddof=1))
    statistic = effect * len(differences) ** 0.5
    p_value = 2 * special.stdtr(len(differences) - 1, -abs(statistic))
    return PairedTests(_test(statistic, p_value), wilcoxon, effect)


def _wilcoxon(differences: Floats) -> Test:
    from scipy import stats  # slow to import, and only needed with several models

    n_groups = len(differences)
    differences = differences[differences != 0]
    ranks = stats.rankdata(np.abs(differences))
    statistic = float(min(ranks[differences > 0].sum(), ranks[differences < 0].sum()))

    # The method is chosen here, as SciPy 1.15 chooses it: older releases overlook ties.
    if n_groups > _MOST_LISTED:
        if n_groups <= _MOST_EXACT and len(np.unique(ranks)) == n_groups:
            return _test(statistic, stats.wilcoxon(differences, method="exact").pvalue)
        deviation = np.sqrt(np.square(ranks).sum()) / 2  # of a sum that takes each rank or not, so ties are allowed for
        return _test(statistic, 2 * special.ndtr((statistic - ranks.sum() / 2) / deviation))

    # SciPy's exact p-value, which it takes half a second to find with ties.
    patterns = np.arange(2 ** len(ranks))
    is_positive = (patterns[:, None] >> np.arange(len(ranks))) & 1
    tail = float((is_positive @ ranks <= statistic).mean())
    return _test(statistic, min(2 * tail, 1.0))


def _test(statistic: float | None, p_value: float) -> Test:
    return {"statistic": statistic, "p_value": float(p_value)}


def _restore_ties(magnitudes: Floats, slack: Floats) -> Floats:
    """Give one value to each run of magnitudes that lie within their slack of each other."""
    magnitudes = np.where(magnitudes <= slack, 0.0, magnitudes)
    slack = np.where(magnitudes == 0, 0.0, slack)
    order = np.argsort(magnitudes)
    ordered = magnitudes[order]
    slack = slack[order]

    is_apart = np.diff(ordered) > slack[:-1] + slack[1:]
    starts = np.flatnonzero(np.append(True, is_apart))
    lengths = np.diff(starts, append=len(ordered))
    widths = ordered[starts + lengths - 1] - ordered[starts]
    is_tie = widths <= 2 * np.maximum.reduceat(slack, starts)  # a wider run is a crowd of distinct values

    tied = np.repeat(ordered[starts], lengths)
    magnitudes[order] = np.where(np.repeat(is_tie, lengths), tied, ordered)
    return magnitudes


def _is_whole(scores: Floats) -> bool:
    """Whether the scores are integers small enough to add up exactly."""
    if not all((rows == np.rint(rows)).all() for rows in (scores[:_PROBED], scores)):
        return False
    return bool(max(scores.max(), -scores.min()) * len(scores) <= 2**52)


def _was_float32(scores: Floats) -> bool:
    """Whether the scores are fractions that fit float32 exactly, as those widened from it do."""
    with np.errstate(over="ignore"):
        fits = all((rows == rows.astype(np.float32)).all() for rows in (scores[:_PROBED], scores))
    return fits and not _is_whole(scores)
