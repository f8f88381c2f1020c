import random
from collections import Counter

import numpy as np
import pytest
from benchmarks.balance import generated, peers
from sklearn.model_selection import GroupKFold

import foldwise
from oracle import by_sizes, codes, every_assignment, imbalance


def small_case(seed):
    draw = random.Random(seed)
    groups = by_sizes([draw.randint(1, 6) for _ in range(draw.randint(3, 7))])
    return groups, [draw.choice("aaabbc") for _ in groups] if seed % 3 else None, draw.choice([2, 3])


def coverage(folds, labels):
    return len(set(zip(folds, labels or folds, strict=True)))


@pytest.mark.parametrize("seed", range(60))
def test_small_inputs_get_the_brute_force_answer_and_a_true_bound(seed):
    groups, labels, k = small_case(seed)
    result = foldwise.split(groups=groups, labels=labels, n_splits=k)
    scores = [(-coverage(folds, labels), imbalance(folds, labels)) for folds in every_assignment(groups, range(k))]
    balance, least = result.diagnostics["balance"], min(score for _, score in scores)
    assert balance["imbalance"] == pytest.approx(imbalance(result.folds.tolist(), labels))
    assert (-coverage(result.folds, labels), balance["imbalance"]) == pytest.approx(min(scores))
    assert balance["lower_bound"] <= least + 1e-9
    assert balance["optimal"] == (balance["imbalance"] <= least + 1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_optimal_is_never_claimed_for_a_split_that_can_be_bettered(seed):
    groups, labels, k = small_case(seed)
    shares = {"train": 0.5, "validation": 0.2, "test": 0.3}
    requests = [
        ({"strategy": "group_kfold", "n_splits": k, "balance": way}, None) for way in ("greedy", "count", "random")
    ]
    requests.append(({"strategy": "holdout", "test_size": 0.3, "validation_size": 0.2}, shares))
    for options, parts in requests:
        balance = foldwise.split(groups=groups, labels=labels, **options).diagnostics["balance"]
        least = min(imbalance(folds, labels, parts) for folds in every_assignment(groups, parts or range(k)))
        assert balance["lower_bound"] <= least + 1e-9
        assert not balance["optimal"] or balance["imbalance"] <= least + 1e-9


@pytest.mark.parametrize("seed", range(12))
def test_the_search_and_its_bound_hold_just_past_what_is_listed(seed):
    draw = np.random.default_rng(seed)
    counts = draw.integers(0, 9, (17, 3)) * draw.choice([1, 1, 5], (17, 1)) + [1, 0, 0]
    groups, labels = np.nonzero(counts)
    pinned = {"0": 1} if seed % 2 else None
    balance = foldwise.split(
        groups=groups, labels=labels, weights=counts[counts > 0], n_splits=2, pinned=pinned
    ).diagnostics["balance"]
    table = np.column_stack([counts, counts.sum(axis=1)])
    members = (np.arange(1, 2**16)[:, None] >> np.arange(17)) & 1
    least = np.sqrt(np.square(2 * members @ table / table.sum(axis=0) - 1).mean(axis=1)).min()
    assert balance["lower_bound"] <= least + 1e-9
    assert balance["imbalance"] == pytest.approx(least)


@pytest.mark.parametrize("seed", range(40))
def test_greedy_has_group_kfolds_sizes_and_the_default_is_never_wider(seed):
    draw = np.random.default_rng(seed)
    groups, k = by_sizes(np.ceil(draw.lognormal(2, 1, draw.integers(10, 60))).astype(int)), int(draw.integers(2, 11))
    greedy = [len(test) for _, test in foldwise.split(groups=groups, n_splits=k, balance="greedy")]
    assert greedy == [len(test) for _, test in GroupKFold(k).split(groups, groups=groups)]
    for repeat in foldwise.split(groups=groups, n_splits=k, n_repeats=2).diagnostics["repeats"]:
        assert repeat["size_spread"] <= max(greedy) - min(greedy)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "k"), [("50 groups, 3 classes", 5), ("200 groups, 8 classes", 10)])
def test_better_balanced_than_the_peers(name, k):
    groups, labels = generated()[name]
    ours = foldwise.split(groups=groups, labels=labels, n_splits=k).diagnostics["balance"]["imbalance"]
    assert all(ours <= imbalance(folds.tolist(), labels.tolist()) for folds in peers(groups, labels, k))


@pytest.mark.parametrize("balance", ["count", "random"])
def test_equal_numbers_of_groups(balance):
    groups = by_sizes(range(1, 24))
    results = [foldwise.split(groups=groups, balance=balance, seed=seed) for seed in (0, 1)]
    assert sorted(split["n_test_groups"] for split in results[0].diagnostics["splits"]) == [4, 4, 5, 5, 5]
    assert results[0].fingerprint != results[1].fingerprint


@pytest.mark.parametrize(("k", "slack"), [(5, 1), (10, 1), (40, 1.01)])
def test_large_inputs_reach_the_bound(k, slack):
    draw = np.random.default_rng(0)
    result = foldwise.split(groups=draw.integers(0, 20_000, 100_000), labels=draw.integers(0, 4, 100_000), n_splits=k)
    assert result.diagnostics["balance"]["imbalance"] <= slack * result.diagnostics["balance"]["lower_bound"]


def test_rare_classes_reach_as_many_folds_as_they_can():
    draw = np.random.default_rng(0)
    groups, labels = draw.integers(0, 150, 900), draw.integers(0, 120, 900)
    result = foldwise.split(groups=groups, labels=labels, n_splits=4)
    holders = Counter(label for _, label in set(zip(groups, labels, strict=True)))
    assert coverage(result.folds, labels.tolist()) == sum(min(count, 4) for count in holders.values())


def test_a_dominant_group_is_named_and_its_cost_is_in_the_bound():
    result = foldwise.split(groups=["big"] * 500 + list(range(100)))
    assert result.diagnostics["balance"]["optimal"]
    assert codes(result) == ["dominant_group"] and result.warnings[0]["group"] == "big"


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("options", [{}, {"strategy": "holdout", "validation_size": 0.1}, {"n_splits": 20}])
def test_a_count_table_gives_the_folds_of_its_rows(numeric, options):
    draw = np.random.default_rng(1)
    groups, labels = draw.integers(0, 90, 4000) ** 2 // 50, draw.integers(0, 30 if numeric else 4, 4000) + 0.5 * numeric
    table = Counter(zip(groups.tolist(), labels.tolist(), strict=True))
    ids, classes = zip(*table, strict=True)
    counted = foldwise.split(groups=ids, labels=classes, weights=list(table.values()), **options)
    raw = foldwise.split(groups=groups, labels=labels, **options)
    assert counted.groups == raw.groups
    assert counted.diagnostics["icc"] == pytest.approx(raw.diagnostics["icc"])


@pytest.mark.parametrize("seed", range(4))
def test_rows_get_the_folds_that_groups_of_one_row_would(seed):
    draw = np.random.default_rng(seed)
    for _ in range(60):
        n_rows, n_classes = int(draw.choice([7, 30, 500, 5000])), draw.integers(0, 6)
        request = {"n_splits": int(draw.integers(2, 8)), "seed": int(draw.integers(100))}
        if n_classes:
            request["labels"] = draw.choice(n_classes, n_rows, p=draw.dirichlet(np.ones(n_classes) / 2))
        by_row = foldwise.split(n_rows=n_rows, strategy="kfold", **request)
        by_group = foldwise.split(groups=np.arange(n_rows), **request)
        assert by_row.fingerprint == by_group.fingerprint
        assert by_row.diagnostics["balance"] == by_group.diagnostics["balance"]


@pytest.mark.parametrize("seed", range(30))
def test_the_bound_around_a_heavy_group_is_true_and_beats_that_of_the_columns(seed):
    """Eleven groups are too many to list. The first fills a third of one class, and lacks the other."""
    draw = np.random.default_rng(seed)
    counts = draw.integers(3, 12, (11, 2))
    counts[0] = counts[1:, 0].sum() // 2, 0
    groups, labels = np.nonzero(counts)
    shares, design = (np.full(3, 1 / 3), {"n_splits": 3}) if seed % 2 else (np.array([0.4, 0.3, 0.3]), {})
    design = design or {"strategy": "holdout", "test_size": 0.3, "validation_size": 0.3}
    result = foldwise.split(groups=groups, labels=labels, weights=counts[counts > 0], **design)
    table = np.column_stack([counts, counts.sum(axis=1)])
    places = np.arange(3**11)[:, None] // 3 ** np.arange(11) % 3
    squares = sum(np.square((places == fold) @ (table / table.sum(axis=0)) / shares[fold] - 1) for fold in range(3))
    by_column, least = np.sqrt(squares.min(axis=0).mean() / 3), np.sqrt(squares.mean(axis=1).min() / 3)
    bound = result.diagnostics["balance"]["lower_bound"]
    assert bound <= least + 1e-9
    assert bound > 1.5 * by_column or not seed % 2
