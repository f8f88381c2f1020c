"""Means of per-row scores, with intervals and tests that treat the group as the unit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.options import ScoreOptions
from foldwise.schemas import Comparison, ModelScores
from foldwise.stats.bootstrap import Sample
from foldwise.stats.intervals import Scale, difference_interval, group_interval, rate_scale, row_interval
from foldwise.stats.paired import group_differences, paired_tests
from foldwise.values.ids import Ids


@dataclass(frozen=True, eq=False)
class Model:
    """One model's score for each row, with NaN for an unscored one."""

    scores: Floats
    groups: Ints
    is_float32: bool

    @cached_property
    def scale(self) -> Scale | None:
        return rate_scale(Sample(*_scored(self.scores, self.groups)))


def summarize(model: Model, folds: Ids | None, options: ScoreOptions) -> ModelScores:
    sample = Sample(*_scored(model.scores, model.groups))
    summary: ModelScores = {
        "mean": sample.mean,
        "ci": group_interval(sample, model.scale, options),
        "naive_ci": row_interval(sample, model.scale, options.confidence),
        "n_rows": len(sample.scores),
        "n_groups": len(sample.sizes),
    }
    if folds is not None:
        summary["fold_means"] = _fold_means(model, folds)
        means = np.array([mean for mean in summary["fold_means"] if mean is not None])
        summary["fold_std"] = float(means.std(ddof=1)) if len(means) > 1 else None
        summary["fold_spread"] = float(np.ptp(means)) if len(means) else None
    return summary


def compare(pair: dict[str, Model], options: ScoreOptions) -> Comparison:
    """First minus second, over the rows that both scored. The tests are on each group's mean difference."""
    first, second = pair.values()
    differences, groups, firsts, seconds = _scored(
        first.scores - second.scores, first.groups, first.scores, second.scores
    )
    found: Comparison = {
        "models": list(pair),
        "mean_difference": None,
        "ci": None,
        "group_mean_difference": None,
        "t_test": None,
        "wilcoxon": None,
        "cohens_d": None,
        "n_rows": len(differences),
        "n_groups": 0,
    }
    if not len(differences):
        return found
    sample = Sample(differences, groups)
    by_group = group_differences(sample, firsts, seconds, float32=first.is_float32 or second.is_float32)
    found["n_groups"] = len(by_group)
    found["mean_difference"] = sample.mean
    found["group_mean_difference"] = float(by_group.mean())
    if len(by_group) > 1:
        found["ci"] = difference_interval(sample, first.scale, second.scale, options)
        found["t_test"], found["wilcoxon"], found["cohens_d"] = paired_tests(by_group)
    return found


def _fold_means(model: Model, folds: Ids) -> list[float | None]:
    scores, codes = _scored(model.scores, folds.codes)
    counts = np.bincount(codes, minlength=folds.count)[: folds.count].tolist()
    sums = np.bincount(codes, scores, folds.count)[: folds.count].tolist()
    return [total / count if count else None for total, count in zip(sums, counts, strict=True)]


def _scored(scores: Floats, *columns: Ints | Floats) -> list[Any]:
    """The scores and the other columns, without the unscored rows."""
    known = ~np.isnan(scores)
    if known.all():
        return [scores, *columns]
    return [column[known] for column in (scores, *columns)]
