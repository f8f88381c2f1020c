import numpy as np
import pytest
from benchmarks import intervals
from benchmarks.intervals import accuracy, coverage, disagreement, simulate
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
    assert (same["t_test"]["p_value"], same["wilcoxon"]["p_value"], same["cohens_d"]) == (1, 1, 0)
    assert -0.2 < same["ci"][0] == -same["ci"][1] < 0  # agreeing on 30 groups does not prove that they always do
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


def wilcoxon_with_ties(differences):
    """SciPy's default for tied differences, spelled out because it was another before 1.15."""
    return stats.wilcoxon(differences, method=stats.PermutationMethod() if len(differences) <= 13 else "approx")


@pytest.mark.parametrize("n_groups", [2, 5, 8])
def test_wilcoxon_with_ties_and_zeros_agrees_with_scipy(n_groups):
    differences = np.array([1, -2, 0, 1, 3, 3, -1, 2])[:n_groups]
    (pair,) = foldwise.scores(scores={"a": differences, "b": [0] * n_groups}, groups=range(n_groups)).comparisons
    assert pair["wilcoxon"]["p_value"] == pytest.approx(wilcoxon_with_ties(differences).pvalue)


def test_one_outlying_group_does_not_make_the_interval_vast():
    assert np.ptp(foldwise.scores(scores=[*np.arange(11) / 1000, 1], groups=range(12)).models["score"]["ci"]) < 1.5


def model_of(scores, groups=None, **options):
    groups = range(len(scores)) if groups is None else groups
    return foldwise.scores(scores=scores, groups=groups, **options).models["score"]


def pair_of(first, second, groups=None):
    groups = range(len(first)) if groups is None else groups
    return foldwise.scores(scores={"a": first, "b": second}, groups=groups).comparisons[0]


def wilson(successes, count, confidence=0.95):
    """SciPy's Wilson interval, at Student's quantile in place of the normal one."""
    level = 2 * stats.norm.cdf(stats.t.ppf(0.5 + confidence / 2, count - 1)) - 1
    return np.array(stats.binomtest(successes, count).proportion_ci(level, "wilson"))


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
@pytest.mark.parametrize(("score", "top"), [(1, 1), (0, 1), (True, 1), (False, 1), (100, 100)])
def test_a_perfect_score_is_only_as_sure_as_its_number_of_groups(score, top, confidence):
    model = model_of([score] * 100, np.arange(100) % 20, confidence=confidence)
    assert model["ci"] == pytest.approx(top * wilson(20 * bool(score), 20, confidence))
    assert model["naive_ci"] == pytest.approx(top * wilson(100 * bool(score), 100, confidence))


@pytest.mark.parametrize("n_groups", [8, 12, 21, 64])
def test_exact_coverage_with_a_row_per_group(n_groups):
    counts = np.arange(n_groups + 1)
    low, high = np.transpose([model_of(np.arange(n_groups) < count)["ci"] for count in counts])
    rates = np.arange(1, 100)[:, None] / 100
    covered = stats.binom.pmf(counts, n_groups, rates) * ((low <= rates) & (rates <= high))
    assert covered.sum(axis=1).min() >= 0.93


@pytest.mark.parametrize(
    ("kind", "n_groups", "size", "correlation"),
    [
        (accuracy(0.99), 8, None, 0.9),
        (accuracy(0.01), 20, 20, 0.5),
        (accuracy(0.9), 12, None, 0.9),
        (intervals.PILED_AT_ONE, 12, 1, 0),
        (intervals.SQUARED_ERROR, 12, None, 0.9),
        (intervals.LOG_LOSS, 12, None, 0.5),
        (disagreement(0.02, 0.005), 20, 20, 0.5),
    ],
)
def test_the_interval_covers_skewed_scores(kind, n_groups, size, correlation):
    assert simulate(kind, n_groups, size, correlation, trials=500, n_resamples=200)[0] >= 0.93


@pytest.mark.parametrize(("size", "correlation"), [(20, 0), (20, 0.5), (None, 0.5)])
def test_ordinary_accuracies_are_not_covered_too_often(size, correlation):
    assert 0.93 <= simulate(accuracy(0.8), 12, size, correlation, trials=1000, n_resamples=200)[0] < 0.98


def test_error_rates_and_percentages_mirror_accuracy():
    right = OLD < 2.5
    low, high = model_of(right, GROUPS)["ci"]
    assert model_of(~right, GROUPS)["ci"] == pytest.approx([1 - high, 1 - low])
    assert model_of(100 * right, GROUPS)["ci"] == pytest.approx([100 * low, 100 * high])


def test_scores_that_are_all_but_perfect_leave_room_for_a_bad_group():
    errors = np.array([1e-30, 1e-12, 1e-9, 1e-20, 1e-15, 1e-4, 1e-10, 1e-6])
    assert model_of(errors)["ci"][1] > 0.1
    assert model_of(1 - errors)["ci"][0] < 0.9


def test_groups_that_score_alike_do_not_collapse_the_interval():
    assert model_of([0, 1, 1, 1] * 10, np.arange(40) // 4)["ci"][0] < 0.65


@pytest.mark.parametrize("factor", [1e-6, 1000, -1])
def test_the_interval_of_a_loss_leans_away_from_zero_in_any_unit(factor):
    model = model_of(OLD**2, GROUPS)
    assert np.mean(model["ci"]) > 1.01 * model["mean"]
    assert model_of(factor * OLD**2, GROUPS)["ci"] == pytest.approx(sorted(factor * np.array(model["ci"])))


@pytest.mark.parametrize("scores", [OLD, OLD + 10, 0.7 + OLD / 30, stats.rankdata(OLD)])
def test_scores_away_from_a_bound_have_a_symmetric_interval(scores):
    model = model_of(scores, GROUPS)
    assert np.mean(model["ci"]) == pytest.approx(model["mean"])


def test_models_that_never_err_may_still_differ():
    _, most = wilson(0, 20)
    assert pair_of([1] * 20, [1] * 20)["ci"] == pytest.approx([-most, most])
    assert pair_of([1] * 20, [0] * 20)["ci"][0] < 1 - most


def test_rounding_does_not_break_ties():
    pair = pair_of([0.3, 0.1, 0.5, 0.9, 0.2, 0.8], [0.2, 0.2, 0.4, 0.8, 0.1, 0.7])
    assert pair["wilcoxon"] == {"statistic": 3.5, "p_value": 14 / 64}  # one sign of six equal ranks, or none


@pytest.mark.parametrize("size", [1, 3, 200])
@pytest.mark.parametrize("n_groups", [6, 14, 60, 1500])
def test_wilcoxon_agrees_with_scipy_on_integers_in_any_unit_and_order(n_groups, size):
    draw = np.random.default_rng(n_groups)
    groups = draw.permutation(n_groups * size) % n_groups
    first, second = draw.integers(0, 6, (2, len(groups)))
    test = wilcoxon_with_ties(np.bincount(groups, first - second))
    expected = pytest.approx({"statistic": test.statistic, "p_value": test.pvalue})
    units = [
        lambda scores: scores,
        lambda scores: scores / 10,
        lambda scores: scores * 1e-30,
        lambda scores: scores / 3 + 1e6,
        lambda scores: scores / 10 + 100 - 100,
        lambda scores: (scores / 3).astype(np.float32),
        lambda scores: (scores / 7).astype(np.float32).astype(np.float64),
    ]
    for unit in units:
        assert pair_of(unit(first), unit(second), groups)["wilcoxon"] == expected


@pytest.mark.parametrize(
    ("differences", "p_value"),
    [
        (range(1, 51), 2 / 2**50),
        (range(1, 52), 2 * stats.norm.sf(663 / 11381.5**0.5)),
        ([1] * 15 + [-1] * 5, 2 * stats.norm.sf(5**0.5)),
        ([1] * 4 + [0] * 16, 2 * stats.norm.sf(2)),
    ],
    ids=["exact", "many", "ties", "zeros"],
)
def test_wilcoxons_method_does_not_depend_on_scipys_version(differences, p_value):
    pair = pair_of(list(differences), [0] * len(differences))
    assert pair["wilcoxon"]["p_value"] == pytest.approx(p_value, abs=0, rel=1e-6)


def test_small_real_differences_are_not_ties():
    differences = np.array([1e-9, -2e-9, 3e-9, 1, -1 - 1e-9, 2, 1e9])
    assert pair_of(differences, [0] * 7)["wilcoxon"]["statistic"] == stats.wilcoxon(differences).statistic


def test_rounding_alone_is_neither_a_difference_nor_a_spread():
    assert pair_of(OLD * 0.1 * 10, OLD, GROUPS)["t_test"]["p_value"] == 1
    assert pair_of(OLD + 1e6 + 0.1, OLD + 1e6, GROUPS)["cohens_d"] is None


@pytest.mark.parametrize("scores", [OLD.round(1), OLD**2, OLD < 2])
def test_row_order_changes_nothing_even_with_rows_that_lack_an_id(scores):
    groups = np.where(GROUPS < 3, None, GROUPS)
    answers = []
    for rows in np.arange(400), np.random.default_rng(2).permutation(400):
        models = {"a": scores[rows], "b": np.roll(scores, 1)[rows]}
        result = foldwise.scores(scores=models, groups=groups[rows].tolist(), missing_groups="separate")
        (pair,) = result.comparisons
        answers.append([*result.models["a"]["ci"], *pair["ci"], pair["wilcoxon"]["p_value"], pair["cohens_d"]])
    assert answers[0] == pytest.approx(answers[1], rel=1e-9)
