import numpy as np
import pytest
from benchmarks.intervals import coverage
from scipy import stats

import foldwise
from oracle import codes

DRAW = np.random.default_rng(0)
GROUPS = DRAW.integers(0, 30, 400)
OLD = DRAW.normal(size=30)[GROUPS] + DRAW.normal(size=400)
NEW = OLD + DRAW.normal(0.1, 0.5, 400)


def test_means_are_pooled_by_row_and_the_naive_interval_is_students(api):
    scores = [None if row % 7 == 0 else score for row, score in enumerate(OLD)]
    model = api.ok("/scores", scores=scores, groups=GROUPS.tolist(), folds=(GROUPS % 3).tolist())["models"]["score"]
    scored = np.arange(400) % 7 > 0
    means = [OLD[scored & (fold == GROUPS % 3)].mean() for fold in range(3)]
    assert model["mean"] == pytest.approx(OLD[scored].mean())
    assert model["naive_ci"] == pytest.approx(list(stats.ttest_1samp(OLD[scored], 0).confidence_interval()))
    assert (model["fold_means"], model["fold_std"]) == (pytest.approx(means), pytest.approx(np.std(means, ddof=1)))
    assert np.ptp(model["ci"]) > 2 * np.ptp(model["naive_ci"])


def test_paired_tests_agree_with_scipy():
    (pair,) = foldwise.scores(scores={"new": NEW, "old": OLD}, groups=GROUPS).comparisons
    new, old = (np.bincount(GROUPS, scores) / np.bincount(GROUPS) for scores in (NEW, OLD))
    for name, test in ("t_test", stats.ttest_rel(new, old)), ("wilcoxon", stats.wilcoxon(new, old)):
        assert pair[name] == pytest.approx({"statistic": test.statistic, "p_value": test.pvalue})
    assert pair["cohens_d"] == pytest.approx((new - old).mean() / (new - old).std(ddof=1))
    assert pair["ci"][0] < pair["mean_difference"] == pytest.approx((NEW - OLD).mean())


@pytest.mark.parametrize(("n_groups", "unequal"), [(12, False), (12, True), (50, True)])
def test_the_interval_covers_the_truth_and_the_naive_one_does_not(n_groups, unequal):
    honest, naive = coverage(n_groups, unequal, trials=1200, n_resamples=500)
    assert 0.93 <= honest <= 0.97 and naive < 0.7


def test_many_groups_agree_with_the_normal_interval():
    scores = np.random.default_rng(1).normal(size=20_000)
    model = foldwise.scores(scores=scores, groups=range(20_000)).models["score"]
    assert np.ptp(model["ci"]) == pytest.approx(np.ptp(model["naive_ci"]), rel=0.06)


def test_identical_and_shifted_models():
    same, shifted, _ = foldwise.scores(
        scores={"a": GROUPS % 2, "b": GROUPS % 2, "c": GROUPS % 2 + 1}, groups=GROUPS
    ).comparisons
    assert (same["ci"], same["t_test"]["p_value"], same["wilcoxon"]["p_value"], same["cohens_d"]) == ([0, 0], 1, 1, 0)
    assert (shifted["ci"], shifted["t_test"]["p_value"], shifted["cohens_d"]) == ([-1, -1], 0, None)


def test_a_single_group_has_a_mean_but_no_interval():
    result = foldwise.scores(scores={"a": [1, 2, 6], "b": [0, 0, 0]}, groups=[1, 1, 1])
    assert (result.models["a"]["mean"], result.models["a"]["ci"], result.comparisons[0]["t_test"]) == (3, None, None)
    assert codes(result) == ["few_groups"] and "nan" not in repr(result)


def test_row_order_does_not_change_the_interval():
    forward, backward = (foldwise.scores(scores=OLD[::step], groups=GROUPS[::step]).models["score"] for step in (1, -1))
    assert forward["ci"] == pytest.approx(backward["ci"])


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"scores": [1, 2]}, "groups"),
        ({"scores": [None, None], "groups": [1, 2]}, "scores"),
        ({"scores": [1, "x"], "groups": [1, 2]}, "scores"),
    ],
)
def test_refusals(api, fields, field):
    assert api.refused("/scores", **fields)["field"] == field


@pytest.mark.parametrize("n_groups", [2, 5, 8])
def test_wilcoxon_with_ties_and_zeros_agrees_with_scipy(n_groups):
    differences = np.array([1, -2, 0, 1, 3, 3, -1, 2])[:n_groups]
    (pair,) = foldwise.scores(scores={"a": differences, "b": [0] * n_groups}, groups=range(n_groups)).comparisons
    assert pair["wilcoxon"]["p_value"] == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_one_outlying_group_does_not_make_the_interval_vast():
    assert np.ptp(foldwise.scores(scores=[*np.arange(11) / 1000, 1], groups=range(12)).models["score"]["ci"]) < 1.5
