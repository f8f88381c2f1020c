from collections import Counter
from statistics import fmean, pstdev

import numpy as np
import pytest

import foldwise
from oracle import codes

DRAW = np.random.default_rng(0)
GROUPS = DRAW.integers(0, 14, 300) ** 2 // 9
LABELS = (GROUPS + DRAW.integers(0, 2, 300)) % 3
TIMES = GROUPS * 10 + DRAW.integers(0, 15, 300)


@pytest.mark.parametrize(
    "options",
    [{"strategy": "group_kfold", "n_test_folds": 2}, {"strategy": "leave_one_group_out"}, {"n_splits": 3, "gap": 4}],
)
def test_each_split_is_described_as_its_rows_are(options):
    result = foldwise.split(groups=GROUPS, labels=LABELS, times=TIMES, **options)
    for (train, test), described in zip(result, result.diagnostics["splits"], strict=True):
        assert described["n_unused"] == 300 - len(train) - len(test)
        for side, rows in ("train", train), ("test", test):
            assert described[f"n_{side}_groups"] == len(set(GROUPS[rows]))
            assert described[f"{side}_times"] == {"start": TIMES[rows].min(), "end": TIMES[rows].max()}
        assert Counter(described["test_labels"]) == Counter(map(str, LABELS[test]))
        assert "gap" not in options or described["gap"] == TIMES[test].min() - TIMES[train].max() > 4
    sizes = list(Counter(GROUPS).values())
    expected = {"min": min(sizes), "max": max(sizes), "mean": fmean(sizes), "std": pstdev(sizes)}
    assert result.diagnostics["group_size"] == pytest.approx(expected)
    assert result.diagnostics["n_never_tested"] == 300 - len({row for _, test in result for row in test})


def anova_icc(columns):
    sizes = np.array(list(Counter(GROUPS).values()))
    means = np.array([columns[group == GROUPS].mean(axis=0) for group in GROUPS])
    between = np.square(means - columns.mean(axis=0)).sum() / (len(sizes) - 1)
    within = np.square(columns - means).sum() / (300 - len(sizes))
    return (between - within) / (
        between + ((300 - sizes @ sizes / 300) / (len(sizes) - 1) - 1) * within
    ), sizes @ sizes / 300


@pytest.mark.parametrize("numeric", [False, True])
def test_icc_is_the_one_way_anova(numeric):
    labels = TIMES + 0.5 if numeric else LABELS
    icc, typical = anova_icc(labels if numeric else np.eye(3)[labels])
    diagnostics = foldwise.split(groups=GROUPS, labels=labels).diagnostics
    assert (diagnostics["icc"], diagnostics["effective_sample_size"]) == pytest.approx(
        (icc, 300 / (1 + (typical - 1) * icc))
    )


@pytest.mark.parametrize("labels", [["a"] * 300, [0.1] * 300])
def test_a_constant_label_has_no_icc(labels):
    assert foldwise.split(groups=GROUPS, labels=labels).diagnostics["icc"] is None


def test_the_fingerprint_follows_the_splits_alone():
    by_time = foldwise.split(times=[1, 1, 2, 3], strategy="purged_kfold", n_splits=3)
    by_group = foldwise.split(groups=list("aabc"), strategy="leave_one_group_out")
    assert by_time.fingerprint == by_group.fingerprint
    assert by_group.fingerprint != foldwise.split(groups=list("aacb"), strategy="leave_one_group_out").fingerprint


def test_few_groups_is_under_three_per_fold():
    assert codes(foldwise.split(groups=[*range(14)] * 2)) == ["few_groups"]
    assert codes(foldwise.split(groups=[*range(15)] * 2)) == []


def test_a_missing_class_is_unavoidable_only_when_proven():
    result = foldwise.split(groups=[*range(6), 5], labels=list("aabbbbb"), pinned={"0": 0, "1": 0}, n_splits=2)
    assert [(notice["class"], notice["folds"], notice["unavoidable"]) for notice in result.warnings] == [
        ("a", [1], False)
    ]


def test_very_many_classes_give_a_bounded_answer(api):
    response = api.post(
        "/folds",
        json={"groups": list(range(20_000)), "labels": [f"c{n}" for n in range(20_000)], "output": "diagnostics"},
    )
    assert response.status_code == 200 and len(response.content) < 100_000
    assert response.json()["diagnostics"]["labels"][0]["n_classes"] == 20_000
