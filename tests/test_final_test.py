"""A final test set beside folds."""

import pickle
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import pytest

import foldwise
from oracle import every_assignment, imbalance, refusal

DRAW = np.random.default_rng(0)
GROUPS = (DRAW.integers(0, 80, 600) ** 2 // 50).tolist()
LABELS = DRAW.choice(list("aab"), 600).tolist()
SHARES = {"test": 0.25, 0: 0.25, 1: 0.25, 2: 0.25}
REQUEST = {"groups": GROUPS, "labels": LABELS, "n_splits": 3, "test_size": 0.25}


def test_one_column_holds_the_test_set_and_the_folds(ask):
    answer = ask(**REQUEST)
    folds, diagnostics = answer["folds"], answer["diagnostics"]
    assert len(set(zip(GROUPS, folds, strict=True))) == len(set(GROUPS)) and set(folds) == SHARES.keys()
    for number, split in enumerate(answer["splits"]):
        assert split["test"] == [row for row, fold in enumerate(folds) if fold == number]
        assert split["train"] == [row for row, fold in enumerate(folds) if fold not in (number, "test")]
        described = diagnostics["splits"][number]
        assert (described["n_train"], described["n_unused"]) == (len(split["train"]), folds.count("test"))
        assert described["n_train_groups"] == len({GROUPS[row] for row in split["train"]})
    kept = [row for row, fold in enumerate(folds) if fold == "test"]
    classes = Counter(LABELS[row] for row in kept)
    assert diagnostics["final_test"] == {
        "n_rows": len(kept),
        "n_groups": len({GROUPS[row] for row in kept}),
        "labels": classes,
    }
    assert (
        diagnostics["balance"]["imbalance"] == pytest.approx(imbalance(folds, LABELS, SHARES))
        and not answer["warnings"]
    )
    verdict = ask("verify", groups=GROUPS, folds=list(map(str, folds)))
    assert (verdict["valid"], verdict["fingerprint"]) == (True, answer["fingerprint"])


def test_they_are_balanced_as_one_problem():
    groups = [group for group, size in enumerate([9, 7, 6, 4, 4, 3, 2]) for _ in range(size)]
    shares = {"test": 0.2, 0: 0.4, 1: 0.4}
    best = min(imbalance(folds, None, shares) for folds in every_assignment(groups, list(shares)))
    assert foldwise.split(groups=groups, n_splits=2, test_size=0.2).diagnostics["balance"][
        "imbalance"
    ] == pytest.approx(best)


@pytest.mark.parametrize("unnamed", [{}, {"split_0": ["train", "test", "test", "", ""]}])
def test_a_group_in_a_fold_and_in_the_test_set_is_a_leak(ask_with_table, unnamed):
    found = ask_with_table("verify", unnamed, groups=list("abcad"), folds=["0", "1", "1", "test", "test"])
    assert [(one["rows"], one["train_rows"]) for one in found["violations"]] == [([3], [0])]


def test_no_cv_sees_the_test_rows(splitter):
    result = splitter.split(**REQUEST)
    assert sorted([*result.rows, *result.test_rows]) == list(range(600))
    assert set(result.folds[result.test_rows]) == {"test"}
    for cv in result, result.inner(), pickle.loads(pickle.dumps(result)):
        assert "X[cv.rows]" in refusal(cv.split, np.zeros((600, 1))).detail
        for (train, test), own in zip(cv.split(cv.rows, groups=np.array(GROUPS)[cv.rows]), result, strict=True):
            assert (cv.rows[train].tolist(), cv.rows[test].tolist()) == (own[0].tolist(), own[1].tolist())


def test_a_class_of_one_group_is_never_only_in_the_test_set():
    for seed in range(12):
        folds = foldwise.split(groups=range(12), labels=["rare", *"a" * 11], n_splits=2, test_size=0.5, seed=seed).folds
        assert folds[0] != "test"


def test_pins_keep_the_test_set_and_carry_absent_ids():
    first = foldwise.split(groups=range(40), test_size=0.25)
    second = foldwise.split(groups=range(20, 60), test_size=0.25, pinned=first)
    assert foldwise.split(groups=range(60), test_size=0.25, pinned=second).folds[:40].tolist() == first.folds.tolist()


def test_assign_folds_gives_the_same_column():
    frame = pd.DataFrame({"id": GROUPS, "y": LABELS, "row": range(600)})
    expected = list(map(str, foldwise.split(**REQUEST).folds))
    options = {"groups": "id", "labels": "y", "n_splits": 3, "test_size": 0.25}
    assert foldwise.assign_folds(frame, **options)["fold"].tolist() == expected
    assert foldwise.assign_folds(duckdb.from_df(frame), **options).order("row").df()["fold"].tolist() == expected


@pytest.mark.parametrize("option", [{"n_repeats": 2}, {"n_test_folds": 2}, {"balance": "hash"}])
def test_what_would_give_no_single_column_is_refused(option):
    assert refusal(groups=GROUPS, test_size=0.2, **option).field in option
