"""Key columns that hold the same kind of id."""

import random

import numpy as np
import pytest

import foldwise
from oracle import connected, listed, on_two_sides, partition, refusal

HOLDOUT = ["train", "test"]


def test_text_in_two_columns_is_one_id(ask):
    pairs = {"q1": ["a", "B"], "q2": ["b", "c"]}
    (violation,) = ask("verify", groups=pairs, folds=HOLDOUT)["violations"]
    assert (violation["kind"], violation["key"], violation["groups"]) == ("group_overlap", "q1", ["B"])
    assert ask("verify", groups=pairs, folds=HOLDOUT, id_space="separate")["valid"]


def test_numbers_in_two_columns_are_refused_only_where_it_matters(ask):
    pairs = {"q1": [1, 2, 5, 7], "q2": [2, 3, 6, 8]}
    for call, fields in ("verify", {"folds": HOLDOUT * 2}), ("split", {"n_splits": 2}), ("scores", {"scores": [1] * 4}):
        assert ask(call, groups=pairs, **fields)["field"] == "id_space"
    assert ask("verify", groups=pairs, folds=HOLDOUT * 2, id_space="shared")["violations"][0]["groups"] in ([2], ["2"])
    assert ask("verify", groups=pairs, folds=["train", "train", "test", "test"])["valid"]
    assert ask(groups={"q1": [1, 2, 1, 7], "q2": [2, 3, 3, 8]}, n_splits=2)["diagnostics"]["n_groups"] == 2
    for id_space, n_groups in ("shared", 3), ("separate", 4):
        assert ask(groups=pairs, n_splits=2, id_space=id_space)["diagnostics"]["n_groups"] == n_groups


@pytest.mark.parametrize("parent", [lambda child: child // 5 * 3 + 2, lambda child: child * 2 // 3 + 1])
def test_a_hierarchy_of_numbers_needs_no_option(parent):
    keys = {"school": np.arange(60), "region": parent(np.arange(60))}
    result = foldwise.split(groups=keys)
    assert result.fingerprint == foldwise.split(groups=keys, id_space="separate").fingerprint
    assert foldwise.verify(groups=keys, splits=result).valid


def test_each_item_beside_its_neighbour_is_no_hierarchy():
    neighbours = np.random.default_rng(0).integers(0, 300, 300)
    assert refusal(groups={"item": np.arange(300), "neighbour": neighbours}).field == "id_space"


def test_a_composite_pair_is_the_same_in_either_order():
    words, numbers = {"x": list("abac"), "y": list("bacd")}, {"x": [1, 2, 1, 3], "y": [2, 1, 3, 4]}
    for keys, id_space, n_groups in (
        (words, None, 3),
        (words, "separate", 4),
        (numbers, None, 4),
        (numbers, "shared", 3),
    ):
        result = foldwise.split(groups=keys, combine_groups="composite", id_space=id_space, n_splits=2)
        assert result.diagnostics["n_groups"] == n_groups


def draw_pairs(seed, spell):
    draw = random.Random(seed)
    n_ids = draw.choice([25, 300])
    return {name: [spell(draw.randrange(n_ids)) for _ in range(120)] for name in ("q1", "q2", "q3")[: 2 + seed % 2]}


@pytest.mark.parametrize("spell", [int, "q{}".format])
@pytest.mark.parametrize(
    "design",
    [
        {},
        {"combine_groups": "crossed", "n_splits": 2},
        {"combine_groups": "crossed", "n_splits": 2, "labels": [0.5, 1, 2] * 40, "n_repeats": 2},
        {"combine_groups": "crossed", "n_splits": 2, "balance": "hash"},
        {"combine_groups": "crossed", "strategy": "holdout", "test_size": 0.4, "labels": ["a", "b"] * 60},
        {"combine_groups": "crossed", "times": range(120), "n_splits": 1, "shared_groups": "partition"},
        {"combine_groups": "crossed", "times": range(120), "strategy": "holdout", "shared_groups": "drop_test"},
        {"combine_groups": "crossed", "strategy": "holdout", "test_size": 0.3, "inner": {"n_splits": 2}},
    ],
)
def test_by_default_no_id_is_on_two_sides_in_any_column(design, spell):
    answered = 0
    for seed in range(24):
        keys = draw_pairs(seed, spell)
        try:
            result = foldwise.split(groups=keys, **design)
        except foldwise.InvalidRequestError:
            continue
        answered += 1
        for split in listed(result):
            assert not any(on_two_sides(keys, one) for one in [split, *split.get("inner", ())]), seed
        assert foldwise.verify(groups=keys, times=design.get("times"), splits=result).valid
    assert answered or (spell is int and not design)


@pytest.mark.parametrize("seed", range(0, 20, 2))
def test_shared_ids_link_what_plain_python_links(seed):
    keys = {name: [random.Random(f"{seed}{name}{row}").randrange(150) for row in range(40)] for name in "xy"}
    rows = [set(ids) for ids in zip(*keys.values(), strict=True)]
    pairs = [(one, other) for one in range(40) for other in range(one) if rows[one] & rows[other]]
    result = foldwise.split(groups=keys, id_space="shared", strategy="leave_one_group_out")
    assert partition(range(40), result.folds) == connected(40, pairs)


def test_a_pinned_id_keeps_its_part_in_the_other_column():
    old = foldwise.split(groups={"q1": list("abcdef"), "q2": list("uvwxyz")}, strategy="holdout", test_size=0.5)
    new = foldwise.split(groups={"q1": list("uvwxyz"), "q2": list("ghijkl")}, strategy="holdout", pinned=old, seed=5)
    assert new.folds.tolist() == old.folds.tolist()
