"""How far a pooled mean may be from the truth, judged by resampling whole groups."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from foldwise.arrays import Floats, Ints
from foldwise.options import ScoreOptions
from foldwise.shuffling import order_by_high_bits, random_words

MOST_RESAMPLED = 1000  # more groups are first merged at random into this many
_FEWEST_RESAMPLED = 6  # with fewer groups, too many resamples have no spread to say anything
_WIDEST = 3  # times Student's interval
_NO_SPREAD = 1e-9  # of the sample's standard error: a resample's is then only rounding
_DRAWS = 1 << 17  # per batch, to stay in cache


@dataclass(frozen=True, eq=False)
class Sample:
    """Scored rows, and the totals of the groups that have any."""

    scores: Floats
    groups: Ints

    @cached_property
    def mean(self) -> float:
        origin = self.scores[0]  # so that equal scores have exactly their own mean
        return float(origin + (self.scores - origin).mean())

    @cached_property
    def deviation(self) -> float:
        """The standard deviation of the rows."""
        squares = np.einsum("i,i->", self._centred, self._centred)
        return math.sqrt(squares / max(len(self.scores) - 1, 1))

    @property
    def row_error(self) -> float:
        """The standard error of the mean, if rows were independent."""
        return self.deviation / math.sqrt(len(self.scores))

    @cached_property
    def sizes(self) -> Floats:
        return self._counts[self._counts > 0].astype(np.float64)

    @cached_property
    def sums(self) -> Floats:
        """Each group's sum of deviations from the mean."""
        return self.totals(self._centred)

    @cached_property
    def error(self) -> float:
        """The standard error of the mean. It takes two groups."""
        return float(_jackknife(self.sums, self.sizes)[1])

    def totals(self, per_row: Floats) -> Floats:
        return np.bincount(self.groups, per_row).astype(np.float64)[self._counts > 0]

    @cached_property
    def _centred(self) -> Floats:
        return self.scores - self.mean

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.groups)


def bootstrap_reach(sample: Sample, options: ScoreOptions) -> float:
    """Half the width of a symmetric bootstrap-t interval, held at one to three times Student's.

    A percentile interval is too narrow with few groups, and without the cap one outlying group makes this one vast.
    """
    count = min(len(sample.sizes), MOST_RESAMPLED)
    students = t_quantile(count - 1, options.confidence)
    if count < _FEWEST_RESAMPLED:
        return students * sample.error
    critical = float(np.quantile(_pivots(sample, options), options.confidence, method="higher"))
    if not math.isfinite(critical):  # too many resamples have no spread
        return students * sample.error
    return min(max(critical, students), _WIDEST * students) * sample.error


def t_quantile(freedom: int, confidence: float) -> float:
    return float(special.stdtrit(freedom, 0.5 + confidence / 2))


def _pivots(sample: Sample, options: ScoreOptions) -> Floats:
    """How many of its own standard errors each resample's mean lies from the sample's."""
    sums, sizes = sample.sums, sample.sizes
    if len(sums) > MOST_RESAMPLED:
        merged = order_by_high_bits(random_words(len(sums), options.seed)) % MOST_RESAMPLED
        sums = np.bincount(merged, sums).astype(np.float64)
        sizes = np.bincount(merged, sizes).astype(np.float64)
    count = len(sums)
    batch = max(_DRAWS // count, 1)
    pivots = np.full(options.n_resamples, np.inf)
    for start in range(0, options.n_resamples, batch):
        found = pivots[start : start + batch]
        words = random_words(len(found) * count, options.seed, start)
        below_count = (words >> np.uint64(32)) * np.uint64(count) >> np.uint64(32)
        drawn = below_count.view(np.int64).reshape(-1, count)
        means, errors = _jackknife(sums.take(drawn), sizes.take(drawn))
        np.divide(np.abs(means), errors, out=found, where=errors > _NO_SPREAD * sample.error)
    return pivots


def _jackknife(sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The pooled mean along the last axis, and its standard error from leaving out one group at a time."""
    total = sizes.sum(axis=-1, keepdims=True)
    mean = sums.sum(axis=-1, keepdims=True) / total
    shifts = (sums - mean * sizes) / (total - sizes)
    squares = np.einsum("...i,...i->...", shifts, shifts)
    return mean[..., 0], np.sqrt(squares * (1 - 1 / sums.shape[-1]))
