"""Holdouts, repeats, pins, hashing, combinations and nesting."""

from collections import Counter
from hashlib import sha256
from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import LeavePGroupsOut

import foldwise
from oracle import by_sizes, codes, partition, refusal

DRAW = np.random.default_rng(0)
GROUPS = np.array(by_sizes(np.ceil(DRAW.lognormal(2, 1, 400)).astype(int)))
LABELS = DRAW.choice(3, len(GROUPS), p=[0.6, 0.3, 0.1])


def as_map(result):
    return dict(zip(result.groups["ids"], result.groups["folds"], strict=True))


def test_a_holdout_has_its_shares_of_each_class_and_of_large_and_small_groups():
    result = foldwise.split(groups=GROUPS, labels=LABELS, strategy="holdout", test_size=0.15, validation_size=0.15)
    for part, share in ("train", 0.7), ("validation", 0.15), ("test", 0.15):
        assert np.abs(np.bincount(LABELS[result.folds == part]) - share * np.bincount(LABELS)).max() < 2
        assert len(set(GROUPS[result.folds == part])) == pytest.approx(400 * share, rel=0.3)


@pytest.mark.parametrize("balance", ["count", "random"])
@pytest.mark.parametrize(("n_groups", "counts"), [(23, [16, 4, 3]), (10, [7, 2, 1]), (3, [1, 1, 1])])
def test_a_holdout_by_groups_uses_the_largest_remainder(balance, n_groups, counts):
    groups = by_sizes(range(1, n_groups + 1))
    result = foldwise.split(groups=groups, strategy="holdout", test_size=0.14, validation_size=0.16, balance=balance)
    found = Counter(result.groups["folds"])
    assert [found[part] for part in ("train", "validation", "test")] == counts


def test_row_level_designs_must_be_asked_for():
    assert len(foldwise.split(n_rows=50, strategy="holdout", independent_rows=True)[0][1]) == 10
    result = foldwise.split(labels=[0] * 40 + [1] * 10, strategy="kfold")
    assert [split["test_labels"] for split in result.diagnostics["splits"]] == [{"0": 8, "1": 2}] * 5


@pytest.mark.parametrize("labels", [None, LABELS])
def test_repeats_are_balanced_and_unrelated(labels):
    result = foldwise.split(groups=GROUPS, labels=labels, n_repeats=6)
    folds = np.zeros((6, 400), int)
    for number, (_, test) in enumerate(result):
        folds[number // 5, GROUPS[test]] = number % 5
    assert max(adjusted_rand_score(*pair) for pair in combinations(folds, 2)) < 0.1
    assert all(repeat["optimal"] for repeat in result.diagnostics["repeats"])
    assert [split["repeat"] for split in result.diagnostics["splits"]] == by_sizes([5] * 6)
    assert result.folds is None and not result.warnings


def test_too_few_partitions_are_all_used_and_warned_of():
    result = foldwise.split(groups=by_sizes([2] * 4), n_splits=2, n_repeats=5)
    assert {len(test) for _, test in result} == {4} and len({tuple(test) for _, test in result}) == 6
    assert (result.warnings[0]["code"], result.warnings[0]["n_partitions"]) == ("few_partitions", 3)


def test_repeats_differ_even_where_one_partition_is_best():
    result = foldwise.split(groups=by_sizes(np.arange(20, 34) ** 2), n_splits=3, n_repeats=4)
    assert len({frozenset(tuple(result[3 * repeat + fold][1]) for fold in range(3)) for repeat in range(4)}) == 4


@pytest.mark.parametrize("options", [{}, {"balance": "count"}, {"balance": "random"}, {"strategy": "holdout"}])
def test_pinned_folds_survive_new_data(options):
    old = foldwise.split(groups=GROUPS[GROUPS < 300], **options)
    for pinned in (old, old.groups, as_map(old)):
        new = foldwise.split(groups=GROUPS[GROUPS > 0], pinned=pinned, **options)
        assert all(as_map(new)[group] == fold for group, fold in as_map(old).items() if group)
        assert codes(new) == ["pins_ignored"]
    assert "balance" in options or new.diagnostics["balance"]["optimal"]


@pytest.mark.parametrize("mode", ["linked", "composite"])
def test_an_answer_with_several_keys_can_be_pinned(mode):
    keys = {"school": GROUPS, "region": GROUPS // 10}
    old = foldwise.split(groups=keys, combine_groups=mode)
    assert foldwise.split(groups=keys, combine_groups=mode, pinned=old, seed=9).fingerprint == old.fingerprint


KEYS = {"patient": [1, 2, 3, 4, 5], "device": [7, 7, 8, 1, 9]}
APART = {"id_space": "separate", "n_splits": 2}


@pytest.mark.parametrize(
    ("groups", "pinned", "code"),
    [
        (list("abc"), {"a": 0, "A": 1}, "pin_conflict"),
        (KEYS, {"2": 0, "7": 1}, "pin_conflict"),
        (KEYS, {"1": 0}, "pin_conflict"),
        (KEYS, {"ward": {"1": 0}}, "invalid_option"),
        (list("abc"), {"a": 2}, "invalid_option"),
        (list("abc"), {"a": 0, "b": 0, "c": 0}, "empty_side"),
        (list("abc"), ["a"], "length_mismatch"),
    ],
)
def test_pins_that_cannot_hold(groups, pinned, code):
    error = refusal(groups=groups, pinned=pinned, **APART)
    assert (error.code, error.field) == (code, "pinned")


def test_a_pin_can_name_its_key():
    assert foldwise.split(groups=KEYS, pinned={"device": {"1": 1, "7": 0}}, **APART).folds[[0, 1, 3]].tolist() == [
        0,
        0,
        1,
    ]


def test_the_hash_is_the_documented_function():
    result = foldwise.split(groups=[f"P{group} " for group in GROUPS], balance="hash", seed=3)
    expected = [int.from_bytes(sha256(f"3:p{group}".encode()).digest()[:8]) % 5 for group in GROUPS]
    assert result.folds.tolist() == expected


def test_the_hash_is_refused_where_it_could_not_stay():
    assert refusal(groups=KEYS, balance="hash", **APART).code == "option_not_supported"
    assert refusal(groups=range(50), links=[[0, 1]], balance="hash").code == "option_not_supported"
    assert refusal(groups=range(12), balance="hash", n_splits=12).code == "empty_side"


def test_leave_p_groups_out_equals_scikit_learn():
    groups = [3, 1, 1, 20, 3, 7]
    result = foldwise.split(groups=groups, strategy="leave_one_group_out", n_test_folds=2)
    assert [test.tolist() for _, test in result] == [
        test.tolist() for _, test in LeavePGroupsOut(2).split(groups, groups=groups)
    ]
    assert result.diagnostics["splits"][0]["groups"] == [1, 3]


def test_inner_folds_are_those_of_the_training_rows_alone():
    result = foldwise.split(
        groups=GROUPS, labels=LABELS, strategy="holdout", validation_size=0.1, inner={"n_splits": 3}
    )
    train = result.parts()["train"]
    alone = foldwise.split(groups=GROUPS[train], labels=LABELS[train], n_splits=3)
    assert [test.tolist() for _, test in result.inner()] == [train[test].tolist() for _, test in alone]


def test_an_inner_fault_says_where_it_is():
    error = refusal(groups=range(6), n_splits=2, inner={"n_splits": 4})
    assert error.field == "inner.n_splits" and "inner splits of split 0" in error.detail
    assert refusal(groups=range(6), n_splits=2, inner={"strategy": "kfold"}).code == "option_not_supported"


def test_links_join_groups():
    result = foldwise.split(groups=list("aabcd"), links=[[1, 2]], strategy="leave_one_group_out")
    assert partition("aabcd", result.folds) == {frozenset("ab"), frozenset("c"), frozenset("d")}
    assert refusal(groups=list("abc"), links=[[0, 3]]).code == "row_out_of_range"


@pytest.mark.parametrize(
    ("output", "fields"),
    [("splits", {"splits", "folds"}), ("folds", {"folds"}), ("groups", {"groups"}), ("diagnostics", set())],
)
def test_outputs_differ_only_in_what_they_list(api, output, fields):
    answer, default = api.folds(groups=list("aabbccde"), output=output), api.folds(groups=list("aabbccde"))
    assert answer.keys() & {"splits", "folds", "groups"} == fields
    assert all(answer[name] == default[name] for name in ("fingerprint", "diagnostics", "warnings"))


def test_a_holdout_far_from_its_shares_says_so():
    assert codes(foldwise.split(times=[0] * 5 + [1] * 95, strategy="holdout")) == ["share_missed"] * 2


def test_a_holdout_of_few_groups_is_not_trapped_by_its_classes():
    counts = np.array(
        [[0, 2, 2], [1, 1, 0], [9, 0, 1], [9, 1, 2], [1, 2, 0], [3, 0, 1], [1, 0, 0], [1, 9, 3], [0, 1, 3], [3, 3, 3]]
    )
    groups, labels = np.nonzero(counts)
    result = foldwise.split(
        groups=groups, labels=labels, weights=counts[counts > 0], strategy="holdout", test_size=0.4, validation_size=0.1
    )
    assert result.diagnostics["balance"]["imbalance"] < 0.2


def test_the_key_that_chains_the_rows_is_named():
    keys = {"patient": [1, 1, 2, 2, 3, 3, 4, 4], "sex": by_sizes([4, 4]), "device": [1, 2, 2, 3, 3, 4, 4, 5]}
    assert "value of 'device'" in refusal(groups=keys, n_splits=2).detail
