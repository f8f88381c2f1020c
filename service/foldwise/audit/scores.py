"""Means of per-row scores, with intervals and tests that treat the group as the unit."""

import math
from typing import Any

import numpy as np
from scipy import special

from foldwise.arrays import Floats, Ints, order_by_high_bits, random_keys
from foldwise.options import ScoreOptions

MOST_RESAMPLED = 1000  # more groups are first merged at random into this many
_MOST_LISTED = 13  # groups
_DRAWS = 1 << 17  # per batch, to stay in cache


def summarize(scores: Floats, groups: Ints, folds: Ints | None, n_folds: int, options: ScoreOptions) -> dict[str, Any]:
    """`scores` has NaN for an unscored row."""
    scores, groups, *kept = _scored(scores, groups, *([] if folds is None else [folds]))
    mean, sums, sizes = _totals(scores, groups)
    error = float(scores.std(ddof=1)) / len(scores) ** 0.5 if len(scores) > 1 else None
    reach = None if error is None else _t_quantile(len(scores) - 1, options.confidence) * error
    summary: dict[str, Any] = {
        "mean": mean,
        "ci": _around(mean, _reach(sums, sizes, options)),
        "naive_ci": _around(mean, reach),
        "n_rows": len(scores),
        "n_groups": len(sizes),
    }
    if summary["ci"] and ((scores == 0) | (scores == 1)).all():
        summary["ci"] = np.clip(summary["ci"], 0, 1).tolist()
    if kept:
        counts = np.bincount(kept[0], minlength=n_folds + 1)[:n_folds]
        means = np.bincount(kept[0], scores, n_folds + 1)[:n_folds] / np.maximum(counts, 1)
        present = means[counts > 0]
        summary["fold_means"] = [value if count else None for value, count in zip(means.tolist(), counts, strict=True)]
        summary["fold_std"] = float(present.std(ddof=1)) if len(present) > 1 else None
        summary["fold_spread"] = float(np.ptp(present)) if len(present) else None
    return summary


def compare(first: Floats, second: Floats, groups: Ints, options: ScoreOptions) -> dict[str, Any]:
    """First minus second, over the rows that both scored. The tests are on each group's mean difference."""
    differences, groups = _scored(first - second, groups)
    found: dict[str, Any] = dict.fromkeys(
        ["mean_difference", "ci", "group_mean_difference", "t_test", "wilcoxon", "cohens_d"]
    )
    if not len(differences):
        return found | {"n_rows": 0, "n_groups": 0}
    mean, sums, sizes = _totals(differences, groups)
    by_group = np.bincount(groups, differences)[np.bincount(groups) > 0] / sizes
    by_group[np.abs(by_group) < 1e-13 * np.abs(differences).max()] = 0  # rounding, not a difference
    found |= {"mean_difference": mean, "ci": _around(mean, _reach(sums, sizes, options))}
    found |= {"group_mean_difference": float(by_group.mean()), "n_rows": len(differences), "n_groups": len(sizes)}
    return found | (_paired_tests(by_group) if len(by_group) > 1 else {})


def _paired_tests(differences: Floats) -> dict[str, Any]:
    from scipy import stats  # slow to import, and only needed with several models

    if not differences.any():
        return {"t_test": _test(0.0, 1.0), "wilcoxon": _test(0.0, 1.0), "cohens_d": 0.0}
    signed = stats.wilcoxon(differences, method="auto" if len(differences) > _MOST_LISTED else "asymptotic")
    wilcoxon = _test(float(signed.statistic), signed.pvalue)
    if len(differences) <= _MOST_LISTED:  # SciPy's exact p-value, which it takes half a second to find with ties
        ranks = stats.rankdata(np.abs(differences[differences != 0]))
        sums = ((np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks))) & 1) @ ranks
        wilcoxon["p_value"] = min(2 * float((sums <= signed.statistic).mean()), 1.0)
    mean, deviation = float(differences.mean()), float(differences.std(ddof=1))
    if deviation <= 1e-13 * abs(mean):  # the same difference in every group: the effect has no finite size
        return {"t_test": _test(None, 0.0), "wilcoxon": wilcoxon}
    statistic = mean / deviation * len(differences) ** 0.5
    return {
        "t_test": _test(statistic, 2 * special.stdtr(len(differences) - 1, -abs(statistic))),
        "wilcoxon": wilcoxon,
        "cohens_d": mean / deviation,
    }


def _test(statistic: float | None, p_value: float) -> dict[str, Any]:
    return {"statistic": statistic, "p_value": float(p_value)}


def _scored(scores: Floats, *columns: Ints) -> list[Any]:
    known = ~np.isnan(scores)
    return [scores, *columns] if known.all() else [column[known] for column in (scores, *columns)]


def _totals(scores: Floats, groups: Ints) -> tuple[float, Floats, Floats]:
    """The pooled mean, and each group's sum of deviations from it and size."""
    mean = float(scores[0] + (scores - scores[0]).mean())
    sizes = np.bincount(groups).astype(np.float64)
    return mean, np.bincount(groups, scores - mean).astype(np.float64)[sizes > 0], sizes[sizes > 0]


def _jackknife(sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The pooled mean along the last axis, and its standard error from leaving out one group at a time."""
    total = sizes.sum(axis=-1, keepdims=True)
    mean = sums.sum(axis=-1, keepdims=True) / total
    shifts = (sums - mean * sizes) / (total - sizes)
    return mean[..., 0], np.sqrt(np.einsum("...i,...i->...", shifts, shifts) * (1 - 1 / sums.shape[-1]))


def _reach(sums: Floats, sizes: Floats, options: ScoreOptions) -> float | None:
    """Half the width of a symmetric bootstrap-t interval, held at one to three times Student's.

    A percentile interval is too narrow with few groups, and without the cap one outlying group makes this one vast.
    """
    if len(sums) < 2:
        return None
    error = float(_jackknife(sums, sizes)[1])
    if len(sums) > MOST_RESAMPLED:
        merged = order_by_high_bits(random_keys(len(sums), options.seed)) % MOST_RESAMPLED
        sums, sizes = (np.bincount(merged, amounts).astype(np.float64) for amounts in (sums, sizes))
    count, batch = len(sums), max(_DRAWS // len(sums), 1)
    pivots = []
    for start in range(0, options.n_resamples, batch):
        words = random_keys(min(batch, options.n_resamples - start) * count, options.seed, start)
        drawn = ((words >> np.uint64(32)) * np.uint64(count) >> np.uint64(32)).view(np.int64).reshape(-1, count)
        means, errors = _jackknife(sums.take(drawn), sizes.take(drawn))
        pivots.append(np.divide(np.abs(means), errors, out=np.full(len(means), np.inf), where=errors > 1e-9 * error))
    critical = float(np.quantile(np.concatenate(pivots), options.confidence, method="higher"))
    if count < 6 or not math.isfinite(critical):  # too many resamples have no spread to say anything
        critical = 0.0
    students = _t_quantile(count - 1, options.confidence)
    return min(max(critical, students), 3 * students) * error


def _t_quantile(freedom: int, confidence: float) -> float:
    return float(special.stdtrit(freedom, 0.5 + confidence / 2))


def _around(mean: float, reach: float | None) -> list[float] | None:
    return None if reach is None else [mean - reach, mean + reach]
