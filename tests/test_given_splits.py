"""What /verify takes for the splits of a table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

import foldwise

IDS = ["a", "a", "b", "b", "c", "c"]
CLEAN = ["train", "train", "train", "train", "test", "test"]
OTHER = ["test", "test", "train", "train", "train", "train"]
LEAKING = ["train", "test", "train", "train", None, None]


def names(verdict):
    return [violation["name"] for violation in verdict["violations"]]


def test_split_columns_are_checked_beside_a_named_fold_column(ask_with_table):
    nested = {"split_0": CLEAN, "split_0_inner_0": LEAKING}
    assert names(ask_with_table("verify", nested, groups=IDS, folds={"fold": CLEAN})) == ["split_0_inner_0"]


def test_a_fold_column_is_checked_beside_split_columns(ask_with_table):
    assert names(ask_with_table("verify", {"split_0": CLEAN, "Fold": LEAKING}, groups=IDS)) == ["Fold"]
    assert names(ask_with_table("verify", {"split_0": CLEAN}, groups=IDS, folds={"mine": LEAKING})) == ["mine"]


@pytest.mark.parametrize(
    "name", ["Split_1", "split_01", "split 1", "SPLIT-2", "split1", "split.1", "split_1_x", "split_1.1"]
)
def test_no_split_column_is_passed_over(ask_with_table, name):
    verdict = ask_with_table("verify", {"split_0": CLEAN, "split_1": OTHER, name: LEAKING}, groups=IDS)
    assert names(verdict) == [name] and verdict["n_splits"] == 3


def test_a_column_that_only_begins_like_a_split_is_left_alone(ask_with_table):
    assert ask_with_table("verify", {"split_0": CLEAN, "split_0_score": [0.5] * 6}, groups=IDS)["n_splits"] == 1


def test_a_leak_goes_by_the_callers_name(ask_with_table):
    (violation,) = ask_with_table("verify", {"split_1": CLEAN, "split_2": LEAKING}, groups=IDS)["violations"]
    assert violation["message"].startswith("In split 'split_2',") and violation["split"] == 1
    assert names(ask_with_table("verify", groups=IDS, folds=[1, 2, 2, 2, 3, 3])) == ["1", "2"]


def test_our_own_nested_table_is_one_plan_however_it_is_named():
    groups = np.arange(60) // 3
    result = foldwise.split(groups=groups, n_splits=3, inner={"n_splits": 2})
    table = result.to_arrow().to_pandas().assign(id=groups)
    for folds in (None, "fold", "split_1"):
        assert foldwise.verify(table, groups="id", folds=folds).fingerprint == result.fingerprint


def test_minus_one_always_trains(ask):
    assert ask("verify", times=[1, 2, 3, 4], folds=[-1, -1, 0, 0])["valid"]
    folds = [-1, -1, 0, 0, 1, 1]
    expected = foldwise.verify(groups=IDS, splits=PredefinedSplit(folds).split())
    assert ask("verify", groups=IDS, folds=folds)["fingerprint"] == expected.fingerprint
    assert names(ask("verify", groups=IDS, folds=[-1, 1, 0, 0, 1, 1])) == ["1"]


def test_a_flag_is_one_split(ask):
    assert ask("verify", times=[1, 2, 3], folds=[False, False, True])["valid"]
    assert not ask("verify", times=[1, 2, 3], folds=[True, False, False])["valid"]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("is_test", [0, 0, 1]),
        ("held_out", ["no", "No", "YES"]),
        ("is_train", [True, True, False]),
        ("train", [1, 1, 0]),
    ],
)
def test_a_flags_name_says_which_side_it_marks(ask_with_table, name, flags):
    assert ask_with_table("verify", times=[1, 2, 3], folds={name: flags})["valid"]
    assert not ask_with_table("verify", times=[3, 2, 1], folds={name: flags})["valid"]


def test_a_series_brings_its_name():
    assert foldwise.verify(times=[1, 2, 3], folds=pd.Series([True, True, False], name="is_train")).valid


def test_a_given_holdout_is_not_called_balanced(ask):
    balance = ask("verify", groups=IDS, folds=CLEAN)["diagnostics"]["balance"]
    assert (balance["imbalance"], balance["optimal"]) == (None, False)
    assert not ask("verify", groups=IDS, labels=[0, 1] * 3, folds=CLEAN)["diagnostics"]["balance"]["optimal"]
    assert "imbalance" not in repr(foldwise.verify(groups=IDS, folds=CLEAN))
