"""Means of per-row scores, with intervals and tests that treat the group as the unit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.audit.bootstrap import Sample
from foldwise.audit.intervals import Scale, difference_interval, group_interval, rate_scale, row_interval
from foldwise.audit.paired import group_differences, paired_tests
from foldwise.options import ScoreOptions


@dataclass(frozen=True, eq=False)
class Model:
    """One model's score for each row, with NaN for an unscored one."""

    scores: Floats
    groups: Ints
    is_float32: bool

    @cached_property
    def scale(self) -> Scale | None:
        return rate_scale(Sample(*_scored(self.scores, self.groups)))


def summarize(model: Model, folds: Ints | None, n_folds: int, options: ScoreOptions) -> dict[str, Any]:
    sample = Sample(*_scored(model.scores, model.groups))
    summary: dict[str, Any] = {
        "mean": sample.mean,
        "ci": group_interval(sample, model.scale, options),
        "naive_ci": row_interval(sample, model.scale, options.confidence),
        "n_rows": len(sample.scores),
        "n_groups": len(sample.sizes),
    }
    if folds is not None:
        scores, folds = _scored(model.scores, folds)
        summary |= _by_fold(scores, folds, n_folds)
    return summary


def compare(first: Model, second: Model, options: ScoreOptions) -> dict[str, Any]:
    """First minus second, over the rows that both scored. The tests are on each group's mean difference."""
    differences, groups, firsts, seconds = _scored(
        first.scores - second.scores, first.groups, first.scores, second.scores
    )
    found: dict[str, Any] = dict.fromkeys(
        ["mean_difference", "ci", "group_mean_difference", "t_test", "wilcoxon", "cohens_d"]
    )
    if not len(differences):
        return found | {"n_rows": 0, "n_groups": 0}

    sample = Sample(differences, groups)
    by_group = group_differences(sample, firsts, seconds, float32=first.is_float32 or second.is_float32)
    found["mean_difference"] = sample.mean
    found["group_mean_difference"] = float(by_group.mean())
    if len(by_group) > 1:
        found["ci"] = difference_interval(sample, first.scale, second.scale, options)
        found |= paired_tests(by_group)
    return found | {"n_rows": len(differences), "n_groups": len(by_group)}


def _by_fold(scores: Floats, folds: Ints, n_folds: int) -> dict[str, Any]:
    counts = np.bincount(folds, minlength=n_folds + 1)[:n_folds]
    means = np.bincount(folds, scores, n_folds + 1)[:n_folds] / np.maximum(counts, 1)
    present = means[counts > 0]
    return {
        "fold_means": [mean if count else None for mean, count in zip(means.tolist(), counts, strict=True)],
        "fold_std": float(present.std(ddof=1)) if len(present) > 1 else None,
        "fold_spread": float(np.ptp(present)) if len(present) else None,
    }


def _scored(scores: Floats, *columns: Ints | Floats) -> list[Any]:
    """The scores and the other columns, without the unscored rows."""
    known = ~np.isnan(scores)
    if known.all():
        return [scores, *columns]
    return [column[known] for column in (scores, *columns)]
