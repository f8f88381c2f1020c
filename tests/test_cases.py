"""Small inputs that other splitters get wrong, through the real service."""

import random
from collections import Counter

import pytest

from oracle import by_sizes, codes, partition


def stratified(api, k, groups, labels):
    return api.folds(groups=list(groups), labels=list(labels), n_splits=k)


def parts(*names):
    return set(map(frozenset, names))


def sides(answer):
    return [(split["train"], split["test"]) for split in answer["splits"]]


def fold_sizes(answer):
    return sorted(Counter(answer["folds"]).values())


def test_no_stratified_fold_is_empty(api):
    assert partition("aaabbbccdd", stratified(api, 4, "aaabbbccdd", "0010112212")["folds"]) == parts(*"abcd")


def test_class_counts_are_equal_where_they_can_be(api):
    answer = stratified(api, 2, "aaabbcdd", "11101011")
    assert partition("aaabbcdd", answer["folds"]) == parts("ac", "bd")
    assert [split["test_labels"] for split in answer["diagnostics"]["splits"]] == [{"0": 1, "1": 3}] * 2


def test_every_class_in_every_fold_comes_before_balance(api):
    assert partition("abbccccddd", stratified(api, 2, "abbccccddd", "1001122022")["folds"]) == parts("ad", "bc")


def test_a_class_in_one_group_is_unavoidably_missing(api):
    warnings = stratified(api, 2, "aabbccdd", "11000000")["warnings"]
    (missing,) = [notice for notice in warnings if notice["code"] == "class_missing_from_fold"]
    assert (missing["class"], missing["unavoidable"]) == ("1", True)


def test_the_search_beats_the_greedy_pass(api):
    groups = by_sizes([3, 3, 2, 2, 2])
    best, greedy = api.folds(groups=groups, n_splits=2), api.folds(groups=groups, n_splits=2, balance="greedy")
    assert (fold_sizes(best), best["diagnostics"]["balance"]["optimal"]) == ([6, 6], True)
    assert (fold_sizes(greedy), greedy["diagnostics"]["balance"]["optimal"]) == ([5, 7], False)


@pytest.mark.parametrize("seed", [0, 1, 2, 42, 2**64 - 1])
def test_a_seed_never_costs_balance(api, seed):
    assert fold_sizes(api.folds(groups=by_sizes([6, 6, 1, 1, 1, 1]), n_splits=2, seed=seed)) == [8, 8]


def test_id_type_and_row_order_do_not_matter(api):
    maps = []
    for seed in range(6):
        for ids in ([1, 2, 10], ["1", "2", "10"], [1.0, "2.0", 10]):
            random.Random(seed).shuffle(ids)
            maps.append(dict(zip(map(float, ids), api.folds(groups=ids, n_splits=2)["folds"], strict=True)))
    assert all(one == maps[0] for one in maps)


def test_huge_integers_stay_distinct(api):
    ids = [2**63, 2**63 + 1, 2**64, 2**64 + 1, 1]
    answer = api.folds(groups=ids, output="groups")
    assert answer["diagnostics"]["n_groups"] == 5
    assert sorted(answer["groups"]["ids"]) == sorted(ids)


def test_missing_ids_are_refused_by_row(api):
    refused = api.refused(groups=["a", "a", "b", "b", None, None])
    assert (refused["field"], refused["rows"]) == ("groups", [4, 5])
    assert "rows 4 and 5" in refused["detail"]


def test_equal_times_are_never_parted(api):
    answer = api.folds(times=[1, 1, 1, 2, 2, 3, 3, 3, 3], n_splits=2)
    assert sides(answer) == [([0, 1, 2], [3, 4]), ([0, 1, 2, 3, 4], [5, 6, 7, 8])]
    assert answer["folds"] is None


def test_unsorted_times(api):
    assert sides(api.folds(times=[1, 2, 3, 1, 2, 3], n_splits=2)) == [([0, 3], [1, 4]), ([0, 1, 3, 4], [2, 5])]


def test_the_gap_is_in_time_not_rows(api):
    answer = api.folds(times=[0, 10, 20, 30, 31, 32, 33], cutoffs=[32, 33], gap=5)
    assert sides(answer) == [([0, 1, 2], [5]), ([0, 1, 2], [6])]


def test_blocks_of_doubled_times(api):
    answer = api.folds(times=[time for time in range(24) for _ in "ab"], n_splits=2)
    assert sides(answer) == [(list(range(16)), list(range(16, 32))), (list(range(32)), list(range(32, 48)))]


def test_purging_uses_closed_intervals(api):
    answer = api.folds(strategy="purged_kfold", n_splits=3, times=list(range(9)), end_times=list(range(2, 11)))
    assert sides(answer)[1] == ([0, 8], [3, 4, 5])


def test_a_holdout_share_is_of_rows(api):
    assert len(api.folds(strategy="holdout", groups=by_sizes([12, 4, 2, 1, 1]))["splits"][0]["test"]) == 4


def test_a_holdout_is_stratified(api):
    answer = api.folds(strategy="holdout", test_size=0.25, groups=by_sizes([2] * 8), labels=by_sizes([8, 8]))
    assert answer["diagnostics"]["splits"][0]["test_labels"] == {"0": 2, "1": 2}


def test_keys_link(api):
    answer = api.folds(groups={"patient": [1, 1, 2, 2, 3, 4], "device": [7, 8, 8, 9, 5, 5]}, n_splits=2)
    assert partition(range(6), answer["folds"]) == parts([0, 1, 2, 3], [4, 5])


def test_numeric_labels_are_stratified(api):
    answer = stratified(api, 2, "aabbccdd", [0.1, 0.2, 9.1, 9.2, 0.3, 0.4, 9.3, 9.4])
    assert answer["label_kind"] == "numeric"
    assert all(len(fold & set("ac")) == len(fold & set("bd")) == 1 for fold in partition("aabbccdd", answer["folds"]))


def test_new_groups_balance_around_pins(api):
    answer = api.folds(groups=list("aaabbbccdeeee"), n_splits=2, pinned={"a": 0, "d": 0, "b": 1, "c": 1})
    assert answer["folds"] == [0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0]


def test_verify_names_the_groups(api):
    leak = api.refused("/verify", groups=list("abcabc"), splits=[{"train": [0, 1, 2], "test": [3, 4, 5]}])
    (violation,) = leak["violations"]
    assert (leak["code"], leak["valid"]) == ("leakage", False)
    assert (violation["kind"], violation["groups"]) == ("group_overlap", ["a", "b", "c"])


def test_verify_shows_both_spellings(api):
    leak = api.refused("/verify", groups=["P01", "p01 ", "x", "y"], splits=[{"train": [0, 2], "test": [1, 3]}])
    assert (leak["violations"][0]["groups"], leak["violations"][0]["n_groups"]) == (["P01", "p01 "], 1)
    assert "ids_merged" in codes(leak)


def test_effective_sample_size(api):
    # The mean square within groups is 20/19; an ICC of 0.6 needs 31 times that between them.
    shift = (31 * 20 / 19 * 49 / 1000) ** 0.5
    labels = [shift * (-1) ** group + (-1) ** row for group in range(50) for row in range(20)]
    diagnostics = api.folds(groups=by_sizes([20] * 50), labels=labels)["diagnostics"]
    assert diagnostics["icc"] == pytest.approx(0.6)
    assert diagnostics["effective_sample_size"] == pytest.approx(80.6, abs=0.05)
