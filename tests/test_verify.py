import random

import numpy as np
import pytest

import foldwise
from oracle import leaks, listed, refusal


def violations(**arguments):
    try:
        return foldwise.verify(**arguments).violations
    except foldwise.LeakageError as error:
        return error.violations


def test_the_verdict_equals_the_oracles_on_arbitrary_splits():
    verdicts = set()
    for seed in range(1500):
        draw = random.Random(seed)
        n_rows = draw.randint(3, 8)
        keys = {name: [draw.randrange(25) for _ in range(n_rows)] for name in "ab"}
        times = sorted(draw.randrange(40) for _ in range(n_rows))
        columns = {"times": times, "end_times": [time + draw.choice([0, 0, 4]) for time in times]}
        columns["links"] = [draw.sample(range(n_rows), 2)][: seed % 2]
        mode = draw.choice(["forward", "purged", "none"])
        rule = {"time_check": mode} | {
            name: draw.randrange(3) for name in {"forward": ["gap"], "purged": ["gap", "embargo"]}.get(mode, [])
        }
        sides = ["train", "validation", "test"] if seed % 4 == 0 else ["train", "test"]
        roles = [draw.choice([*sides, None]) for _ in range(n_rows)]
        if seed % 3 == 0:
            roles.sort(key=[*sides, None].index)
        split = {side: [row for row in range(n_rows) if roles[row] == side] for side in sides}
        split["test"] += split["train"][: seed % 10 == 1]
        expected = leaks(split, keys.values(), **columns, **rule)
        found = {
            violation["kind"]
            for violation in violations(groups=keys, id_space="separate", splits=[split], **columns, **rule)
        }
        assert found == expected or ("row_overlap" in expected and found <= expected), seed
        verdicts |= expected or {"valid"}
    assert len(verdicts) == 6


@pytest.mark.parametrize("seed", range(30))
def test_a_folds_column_is_checked_as_its_splits_would_be(seed):
    draw = np.random.default_rng(seed)
    groups = draw.integers(0, 30, 100)
    folds = groups % 6
    folds[draw.integers(0, 100, seed % 3)] = 0
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(6)]
    assert violations(groups=groups, folds=folds) == violations(groups=groups, splits=splits)


@pytest.mark.parametrize("strategy", ["stratified_group_kfold", "leave_one_group_out", "blocked"])
def test_one_row_moved_across_is_caught(strategy):
    draw = np.random.default_rng(0)
    columns = {"times": draw.permutation(600) // 3} if strategy == "blocked" else {"groups": np.arange(600) % 20}
    result = foldwise.split(**columns, labels=draw.integers(0, 3, 600), strategy=strategy)
    splits = listed(result)
    splits[1]["train"].append(splits[1]["test"].pop())
    (violation,) = violations(**columns, splits=splits, **result.verify_options)
    assert (violation["split"], violation["kind"]) == (1, "time_order" if strategy == "blocked" else "group_overlap")


def test_counts_are_exact_and_samples_are_bounded(api):
    groups = [f"{'x' * 500}{row % 1000}" for row in range(3000)]
    split = {"train": list(range(600)), "test": list(range(1000, 3000))}
    response = api.post(
        "/verify", json={"groups": groups, "labels": [row % 1000 < 300 for row in range(3000)], "splits": [split]}
    )
    (violation,) = response.json()["violations"]
    assert (violation["n_groups"], violation["n_test_rows"], violation["key"]) == (600, 1200, "groups")
    assert violation["class_shares"] == {"true": 1, "false": pytest.approx(3 / 7)}
    assert len(response.content) < 6000


def test_each_key_is_checked_on_its_own_unless_composite():
    data = {"groups": {"patient": [1, 1, 2], "device": [7, 8, 9]}, "folds": ["train", "test", "test"]}
    assert [violation["key"] for violation in violations(**data)] == ["patient"]
    assert not violations(**data, combine_groups="composite")


def test_part_names_are_one_split_in_their_order():
    assert len(foldwise.verify(times=range(4), folds=["Train", None, "val", "TEST "]).diagnostics["splits"]) == 1
    assert [found["kind"] for found in violations(times=range(3), folds=["train", "test", "validation"])] == [
        "time_order"
    ]
    assert [found["kind"] for found in violations(groups=[1, 2], folds=["train", "train"])] == ["empty_side"]
    assert len(foldwise.verify(groups=range(3), folds=["north", "south", "west"]).diagnostics["splits"]) == 3


def test_a_k_fold_with_times_trains_on_the_future():
    assert violations(times=range(4), folds=[0, 0, 1, 1])[0]["kind"] == "time_order"
    assert not violations(times=range(4), folds=[0, 0, 1, 1], time_check="purged")


def test_inner_splits_may_not_touch_the_outer_test_rows():
    split = {"train": [0, 1], "test": [2], "inner": [{"train": [0], "test": [1]}, {"train": [0, 2], "test": [1]}]}
    (violation,) = violations(groups=range(3), splits=[split])
    assert (violation["kind"], violation["inner"], violation["rows"]) == ("row_overlap", 1, [2])


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"splits": [{"train": [-1], "test": [1]}]}, "row_out_of_range"),
        ({"splits": [{"train": [0], "test": [3]}]}, "row_out_of_range"),
        ({"splits": [{"train": [0.5], "test": [1]}]}, "row_out_of_range"),
        ({"splits": [{"train": [True], "test": [False]}]}, "invalid_splits"),
        ({"splits": [{"train": [0], "tset": [1]}]}, "unknown_field"),
        ({"splits": [{"train": [0]}]}, "invalid_splits"),
        ({"splits": []}, "invalid_splits"),
        ({}, "invalid_splits"),
        ({"folds": [0, 1, None]}, "missing_folds"),
        ({"folds": ["train", "test", "tets"]}, "invalid_splits"),
        ({"folds": [0, 1, 1], "gap": 2}, "missing_column"),
        ({"folds": [0, 1, 1], "times": [1, 2, 3], "embargo": 2}, "option_not_supported"),
        ({"folds": [0, 1, 1], "groups": None}, "missing_column"),
    ],
)
def test_a_bad_request_is_not_a_verdict(api, fields, code):
    refused = api.refused("/verify", **{"groups": [1, 2, 3]} | fields)
    assert refused["code"] == code and "valid" not in refused


def test_many_leaking_splits_give_a_bounded_answer():
    error = refusal(foldwise.verify, groups=np.arange(5000) % 7, folds=np.arange(5000) % 1000)
    assert len(error.violations) == 50 and error.extra["warnings"][-1]["code"] == "more_violations"


def test_a_purged_test_side_is_one_block_unless_more_are_declared():
    check = {"times": range(10), "splits": [([0, 1, 2, 5, 8, 9], [3, 4, 6, 7])], "time_check": "purged"}
    assert [violation["train_rows"] for violation in violations(**check)] == [[5]]
    assert not violations(**check, n_test_folds=2)


def test_two_held_out_parts_are_never_taken_for_one():
    assert violations(groups=list("abb"), folds=["train", "eval", "test"])[0]["groups"] == ["b"]
    assert refusal(foldwise.verify, groups=list("abb"), folds=["train", "holdout", "test"]).code == "invalid_splits"
