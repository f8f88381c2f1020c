import random
from datetime import timedelta

import numpy as np
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit

import foldwise
from oracle import codes, listed, refusal


def pairs(splits):
    return [(list(train), list(test)) for train, test in splits]


@pytest.mark.parametrize("seed", range(40))
def test_blocked_equals_time_series_split_on_distinct_times(seed):
    draw = random.Random(seed)
    n_rows, k, gap = draw.randint(40, 90), draw.randint(2, 6), draw.randint(0, 3)
    window, block = draw.choice([None, 7]), draw.choice([None, 4])
    times = np.array(draw.sample(range(n_rows), n_rows))
    ours = foldwise.split(times=times, n_splits=k, gap=gap, train_span=window, test_span=block)
    theirs = TimeSeriesSplit(k, gap=gap, max_train_size=window, test_size=block).split(times)
    assert [(sorted(times[train]), sorted(times[test])) for train, test in ours] == pairs(theirs)


def test_purged_without_a_gap_is_k_fold():
    assert pairs(foldwise.split(times=range(23), strategy="purged_kfold")) == pairs(KFold(5).split(range(23)))


def test_the_embargo_adds_to_the_gap_after_each_tested_block():
    result = foldwise.split(times=range(20), strategy="purged_kfold", n_splits=4, n_test_folds=2, gap=1, embargo=2)
    assert len(result) == 6
    assert pairs(result)[1] == ([8, 18, 19], [0, 1, 2, 3, 4, 10, 11, 12, 13, 14])


def test_a_heavy_tie_moves_cuts_but_leaves_no_block_empty():
    result = foldwise.split(times=[0, 1, 2] + [3] * 50, n_splits=3)
    assert [len(test) for _, test in result] == [1, 1, 50]


def test_weights_move_the_cuts_as_rows_would():
    weights = [5, 1, 1, 3, 2, 2, 1, 6]
    raw = foldwise.split(times=np.repeat(range(8), weights), n_splits=3).diagnostics["splits"]
    counted = foldwise.split(times=range(8), weights=weights, n_splits=3).diagnostics["splits"]
    assert [split["test_times"] for split in counted] == [split["test_times"] for split in raw]


def test_a_decimal_gap_is_exact():
    assert pairs(foldwise.split(times=[0.1, 0.2, 0.3, 0.4], cutoffs=[0.4], gap=0.1)) == [([0, 1], [3])]


def test_nanoseconds_are_kept():
    times = [f"2024-01-01T00:00:00.00000000{tick}" for tick in range(6)]
    assert pairs(foldwise.split(times=times, n_splits=1, gap="1ns")) == [([0, 1], [3, 4, 5])]
    assert pairs(foldwise.split(times=[2**60 + tick for tick in range(6)], n_splits=1, gap=1)) == [([0, 1], [3, 4, 5])]


def test_a_training_label_must_be_known_before_the_test_starts():
    assert pairs(foldwise.split(times=range(6), end_times=[9, 2, 3, 3, 4, 5], n_splits=1)) == [([1], [3, 4, 5])]


def test_empty_test_windows_are_passed_over():
    result = foldwise.split(times=[0, 1, 10, 11, 30, 31], test_span=5, n_splits=2)
    assert pairs(result) == [([0, 1], [2, 3]), ([0, 1, 2, 3], [4, 5])]
    assert (result.warnings[0]["code"], result.warnings[0]["n_windows"]) == ("empty_windows", 3)


DAYS = [f"2024-01-{day:02}" for day in range(1, 31)]


@pytest.mark.parametrize(
    "gap", ["7d", "P7D", "1w", "168h", "6d 24h", "7 days", "P6DT23H60M", timedelta(7), np.timedelta64(7, "D")]
)
def test_durations(gap):
    (split,) = foldwise.split(times=DAYS, cutoffs=["2024-01-20"], gap=gap).diagnostics["splits"]
    assert (split["train_times"]["end"], split["gap"]) == ("2024-01-12T00:00:00", 8 * 86400)


@pytest.mark.parametrize("gap", [7, "7", -1, "-1d", "1M", "1MS", "P", "soon", "9" * 29 + "d"])
def test_spans_that_are_no_duration(gap):
    assert refusal(times=DAYS, gap=gap).code == "invalid_span"


@pytest.mark.parametrize("cutoffs", [[0], [50], [5, 3], [3, 3], [3.2, 3.6]])
def test_a_cutoff_that_leaves_a_side_empty_is_named(cutoffs):
    error = refusal(times=range(10), cutoffs=cutoffs)
    assert (error.code, error.field) == ("empty_side", "cutoffs")


PANEL = {"groups": [row % 20 for row in range(240)], "times": [row // 20 for row in range(240)]}


def test_a_panel_is_refused_with_what_each_mode_keeps():
    error = refusal(**PANEL)
    assert error.extra["keeps"]["drop_train"] == {"train": 0, "test": 1}
    assert error.extra["keeps"]["partition"] == {"train": 0.8, "test": 0.2}
    assert all(words in error.detail for words in ("drop_test", "leave `groups` out", "group_kfold"))


def test_partition_tests_each_fold_in_its_own_block():
    tested = [{PANEL["groups"][row] for row in test} for _, test in foldwise.split(**PANEL, shared_groups="partition")]
    assert sorted(group for fold in tested for group in fold) == list(range(20))


def test_groups_that_straddle_a_cut_lose_rows_on_the_chosen_side():
    data = {"groups": list("aabccdde"), "times": range(8), "n_splits": 1}
    assert pairs(foldwise.split(**data)) == [([0, 1, 2], [4, 5, 6, 7])]
    assert pairs(foldwise.split(**data, shared_groups="drop_test")) == [([0, 1, 2, 3], [5, 6, 7])]
    assert "rows_dropped" in codes(foldwise.split(**data))


def test_a_chronological_holdout_has_a_gap_before_each_later_part():
    result = foldwise.split(times=range(10), strategy="holdout", validation_size=0.3, gap=1)
    assert listed(result) == [{"train": [0, 1, 2, 3], "validation": [5, 6], "test": [8, 9]}]
    assert result.folds.tolist() == ["train"] * 4 + [None] + ["validation"] * 2 + [None] + ["test"] * 2


def test_times_that_are_not_split_on_are_pointed_out():
    assert "time_not_separated" in codes(foldwise.split(**PANEL, strategy="group_kfold"))


def test_a_row_right_at_the_gap_is_out_among_times_that_are_no_decimals():
    assert foldwise.split(times=[0.5, 0.6, 0.7, 0.8, 4 / 3], cutoffs=[0.8], gap=0.1)[0][0].tolist() == [0, 1]
