"""Intervals for a mean: the bootstrap's, widened where the scores pile up at a bound.

Near a bound, a sample that misses the rare bad groups has both too good a mean and too small a spread, and no
resample of it shows that. So the far end comes from the spread that the scores would have if the truth lay there.
"""

import math
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats
from foldwise.options import ScoreOptions
from foldwise.stats.bootstrap import Sample, bootstrap_reach, t_quantile

_PERCENT = 100.0
_PILED = 1.4  # standard deviations from mean to bound: exponential scores have 1, uniform ones 1.7
_PILED_MARGIN = 1.0  # standard errors, since few rows say little about their shape
_NEGLIGIBLE = 1e-3  # of the mean: such a score is as good as 0
_MOST_STRETCH = 3.0  # times the bootstrap's reach, for a loss
_FADE = 3  # by simulation: at 2 ordinary intervals grow, and at 4 rare errors are barely covered
_ROUNDING = 1e-9  # of a rate


class Interval(NamedTuple):
    low: float
    high: float


class Scale(NamedTuple):
    """Of scores that are rates: they run from 0 to `top`, and binary ones take no value in between."""

    top: float
    is_binary: bool


def rate_scale(sample: Sample) -> Scale | None:
    """The scale of scores that are binary, or piled at an end of 0 to 1 or of 0 to 100."""
    scores = sample.scores
    highest = float(scores.max())
    if highest > _PERCENT or scores.min() < 0:
        return None
    top = 1.0 if highest <= 1 else _PERCENT
    n_zeros = int(np.count_nonzero(scores == 0))
    if n_zeros + np.count_nonzero(scores == top) == len(scores):
        return Scale(top, is_binary=True)
    if _nearest_end(sample.mean / top) == 1:
        is_rate = _is_piled(sample, top)
    else:  # small losses also lie near 0, and have no top
        is_rate = (top == 1 and _is_mostly_zero(sample)) or (highest == top and _is_piled(sample, 0))
    return Scale(top, is_binary=False) if is_rate else None


def group_interval(sample: Sample, scale: Scale | None, options: ScoreOptions) -> list[float] | None:
    if len(sample.sizes) < 2:
        return None
    reach = bootstrap_reach(sample, options)
    if scale is None and _is_loss(sample):
        return list(_stretched(sample, reach, bound=0.0))
    if scale is None:
        return list(_around(sample.mean, reach))
    rate = sample.mean / scale.top
    group_rates = rate + sample.sums / sample.sizes / scale.top
    exceptions = np.abs(group_rates - _nearest_end(rate))
    count = _effective_count(_error(sample) / scale.top, rate * (1 - rate), exceptions, _kish(sample.sizes))
    low, high = _wilson(rate, count, t_quantile(len(sample.sizes) - 1, options.confidence))
    if not scale.is_binary:  # the distance from the bound is a loss, which cannot pass the other bound
        stretched = _stretched(sample, reach, bound=scale.top * _nearest_end(rate))
        low = min(low, max(stretched.low / scale.top, 0))
        high = max(high, min(stretched.high / scale.top, 1))
    return _widened(sample.mean, reach, Interval(low, high), scale, bottom=0.0)


def row_interval(sample: Sample, scale: Scale | None, confidence: float) -> list[float] | None:
    """The interval that would hold if rows were independent: Student's, widened to Wilson's for rates."""
    n_rows = len(sample.scores)
    if n_rows < 2:
        return None
    critical = t_quantile(n_rows - 1, confidence)
    reach = critical * sample.row_error
    if scale is None:
        return list(_around(sample.mean, reach))
    rate = sample.mean / scale.top
    count = float(n_rows)
    if not scale.is_binary:
        exceptions = np.abs(sample.scores / scale.top - _nearest_end(rate))
        count = _effective_count(sample.row_error / scale.top, rate * (1 - rate), exceptions, n_rows)
    return _widened(sample.mean, reach, _wilson(rate, count, critical), scale, bottom=0.0)


def difference_interval(
    differences: Sample, first: Scale | None, second: Scale | None, options: ScoreOptions
) -> list[float]:
    """For two or more groups, given the scale of each model."""
    reach = bootstrap_reach(differences, options)
    scale = _shared_scale(differences.scores, first, second)
    if scale is None:
        return list(_around(differences.mean, reach))
    lead = differences.mean / scale.top
    sizes = differences.sizes
    disputed = differences.totals(np.abs(differences.scores)) / scale.top
    disagreement = float(disputed.sum() / sizes.sum())
    exceptions = disputed / sizes
    if usual := _nearest_end(lead):  # one model wins most rows, so the other rows are the exceptions
        exceptions = np.abs(lead + differences.sums / sizes / scale.top - usual)
    count = _effective_count(_error(differences) / scale.top, disagreement - lead**2, exceptions, _kish(sizes))
    critical = t_quantile(len(differences.sizes) - 1, options.confidence)
    wins = (disagreement + lead) / 2
    losses = (disagreement - lead) / 2
    return _widened(differences.mean, reach, _newcombe(wins, losses, count, critical), scale, bottom=-scale.top)


def _shared_scale(differences: Floats, first: Scale | None, second: Scale | None) -> Scale | None:
    """The scale of two rates that are binary or mostly agree. Others differ as continuous scores do."""
    if first is None or second is None:
        return None
    is_binary = first.is_binary and second.is_binary
    if is_binary or 2 * np.count_nonzero(differences) <= len(differences):
        return Scale(max(first.top, second.top), is_binary)
    return None


def _is_piled(sample: Sample, bound: float) -> bool:
    deviations = _PILED + _PILED_MARGIN / math.sqrt(len(sample.scores))
    return abs(sample.mean - bound) <= deviations * sample.deviation + _ROUNDING * bound


def _is_mostly_zero(sample: Sample) -> bool:
    n_negligible = int(np.count_nonzero(sample.scores <= _NEGLIGIBLE * sample.mean))
    return 2 * n_negligible >= len(sample.scores)


def _nearest_end(rate: float) -> int:
    """-1, 0 or 1. An exact half goes to 0 however it was rounded."""
    return round(rate * (1 - _ROUNDING))


def _is_loss(sample: Sample) -> bool:
    """Whether the scores are piled on one side of 0, as losses and negated losses are."""
    if not _is_piled(sample, 0):
        return False
    return bool(sample.scores.min() >= 0 or sample.scores.max() <= 0)


def _stretched(sample: Sample, reach: float, bound: float) -> Interval:
    """The end away from `bound` allows for a standard error that grows in step with the true mean's distance."""
    plain = _around(sample.mean, reach)
    distance = abs(sample.mean - bound)
    if distance == 0:
        return plain
    # Solves far = reach * (distance + far) / distance.
    far = reach / max(1 - reach / distance, 1 / _MOST_STRETCH)
    if sample.mean > bound:
        return Interval(plain.low, sample.mean + far)
    return Interval(sample.mean - far, plain.high)


def _error(sample: Sample) -> float:
    """The standard error. Groups that happen to score alike do not make the mean exact, so the rows then stand in."""
    return sample.error if sample.error > _ROUNDING * sample.deviation else sample.row_error


def _effective_count(error: float, variance: float, exceptions: Floats, fewest: float) -> float:
    """How many independent rows of this `variance` would give this standard `error` (Korn and Graubard).

    `exceptions` is each group's rate of the rare outcome, such as the errors of a good model. When few groups hold
    them all, the standard error cannot be trusted. The count is then drawn towards `fewest`, which is what the
    groups are worth if each one's rows are copies of one row.
    """
    if variance <= 0:
        return fewest
    worst = 1 / fewest
    measured = min(error**2 / variance, worst)
    holders = _kish(exceptions)
    doubt = max(1 - holders / len(exceptions), 0) ** _FADE / (1 + holders)
    blended = doubt * worst + (1 - doubt) * measured
    return 1 / blended if blended else math.inf


def _kish(amounts: Floats) -> float:
    """How many equal amounts these are worth."""
    if not amounts.any():
        return 0.0
    shares = amounts / amounts.sum()
    return 1 / float(np.square(shares).sum())


def _wilson(rate: float, count: float, critical: float) -> Interval:
    rate = min(max(rate, 0.0), 1.0)
    pull = critical**2 / count
    centre = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return _around(centre, reach)


def _newcombe(wins: float, losses: float, count: float, critical: float) -> Interval:
    """For the share of rows won less the share lost, from Wilson's interval for each."""
    won = _wilson(wins, count, critical)
    lost = _wilson(losses, count, critical)
    # No row is both won and lost, so the two shares move against each other.
    opposition = 0.0
    if min(wins, losses) > _ROUNDING:
        opposition = math.sqrt(wins * losses / ((1 - wins) * (1 - losses)))

    def combined(one: float, other: float) -> float:
        return math.sqrt(one**2 + other**2 + 2 * opposition * one * other)

    below = combined(wins - won.low, lost.high - losses)
    above = combined(won.high - wins, losses - lost.low)
    return Interval(wins - losses - below, wins - losses + above)


def _widened(mean: float, reach: float, rates: Interval, scale: Scale, bottom: float) -> list[float]:
    """The span of both intervals. Only binary scores are sure of their bounds, so only they are clipped."""
    low = min(mean - reach, rates.low * scale.top)
    high = max(mean + reach, rates.high * scale.top)
    if scale.is_binary:
        return [max(low, bottom), min(high, scale.top)]
    return [low, high]


def _around(mean: float, reach: float) -> Interval:
    return Interval(mean - reach, mean + reach)
