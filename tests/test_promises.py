"""The four promises, over requests whose strategy, columns and options are drawn together."""

import math
import random
from collections import Counter
from itertools import combinations

import pytest

import foldwise
from conftest import BATCHES
from oracle import SIDES, leaks, listed, on_two_sides

STRATEGIES = [
    "group_kfold",
    "stratified_group_kfold",
    "leave_one_group_out",
    "blocked",
    "purged_kfold",
    "holdout",
    "kfold",
]
BY_GROUP = {"n_splits": [2, 3, 4], "n_repeats": [2, 3], "n_test_folds": [2], "pinned": [{"1": 0}, {"1": 1, "2": 0}]}
BY_TIME = {"gap": [0, 1, 2.5], "shared_groups": ["drop_train", "drop_test", "partition"]}
OPTIONS = {
    "group_kfold": BY_GROUP | {"balance": ["size", "greedy", "count", "random", "hash"]},
    "stratified_group_kfold": BY_GROUP,
    "leave_one_group_out": {"n_test_folds": [2]},
    "blocked": BY_TIME | {"n_splits": [1, 2, 3], "train_span": [4, 15], "test_span": [3, 6], "cutoffs": [[15, 22]]},
    "purged_kfold": BY_TIME | {"n_splits": [2, 3, 5], "embargo": [1, 3], "n_test_folds": [2]},
    "holdout": BY_TIME
    | {"test_size": [0.3, 0.5], "validation_size": [0.2], "balance": ["count", "random"], "n_repeats": [2]},
    "kfold": {"n_splits": [2, 3], "n_repeats": [2], "n_test_folds": [2]},
}


def draw_design(draw):
    strategy = draw.choice(STRATEGIES)
    options = OPTIONS[strategy] if draw.random() < 0.9 else OPTIONS[draw.choice(STRATEGIES)]
    return {"strategy": strategy} | {
        name: draw.choice(values) for name, values in options.items() if draw.random() < 0.3
    }


def draw_request(seed):
    draw = random.Random(seed)
    design, n_rows = draw_design(draw), draw.choice([3, 12, 40, 70])
    strategy = design["strategy"]

    def column(values):
        return [draw.choice(values) for _ in range(n_rows)]

    def sometimes(usual, rarely=0.25):
        return draw.random() < (0.95 if usual else rarely)

    columns = {"n_rows": n_rows}
    if sometimes("group" in strategy or strategy == "holdout", 0.05 if strategy == "kfold" else 0.6):
        columns["groups"] = {"a": column(range(draw.choice([4, 12, 100])))}
        if draw.random() < 0.3:
            columns["groups"]["b"] = column(range(draw.choice([8, 300])))
            design["combine_groups"] = draw.choice(["linked", "composite", "crossed"])
            design["id_space"] = [None, "separate", "shared"][seed % 3]
    if sometimes(strategy.startswith("stratified"), 0.4):
        kinds = [column("xyz"), column([0.5, 1.25, 7.0, 9.5, None]), column([[], ["x"], ["x", "y"], ["z"]])]
        columns["labels"] = draw.choice([*kinds, dict(zip("pqr", kinds, strict=True))])
    if sometimes(strategy in ("blocked", "purged_kfold"), 0.4):
        columns["times"] = column(range(30) if draw.random() < 0.5 else [tick / 4 for tick in range(120)])
        if draw.random() < 0.4:
            columns["end_times"] = [time + draw.choice([0, 1, 3]) for time in columns["times"]]
    if draw.random() < 0.2:
        columns["weights"] = column(draw.choice([[1, 2, 9], [0.1, 0.7, 3.3]]))
    if draw.random() < 0.1:
        columns["links"] = [draw.sample(range(n_rows), 2) for _ in range(3)]
    if draw.random() < 0.1:
        columns["features"] = [[value, 1] for value in column(range(3 * n_rows))]
    if draw.random() < 0.15:
        design["inner"] = draw_design(draw)
    return columns, design | {"seed": draw.randrange(9)}


def attempt(columns, design):
    try:
        return foldwise.split(**columns, **design)
    except foldwise.FoldwiseError as error:
        assert error.status in (413, 422) and error.field and len(error.detail) > 40
        return None


def oracle_finds(split, columns, design, rule):
    keys = list(columns.get("groups", {}).values())
    if design.get("combine_groups") == "composite":
        keys = [list(zip(*keys, strict=True))]
    elif design.get("id_space") == "shared" and on_two_sides(columns["groups"], split):
        return {"group_overlap"}
    if "features" in columns:
        keys.append(list(map(tuple, columns["features"])))
    timing = {name: rule[name] for name in ("time_check", "gap", "embargo", "n_test_folds") if name in rule}
    return leaks(split, keys, columns.get("links", ()), columns.get("times"), columns.get("end_times"), **timing)


def promised(design, columns):
    """The time rule that the API's text promises for a design."""
    forward = design["strategy"] == "blocked" or (design["strategy"] == "holdout" and "times" in columns)
    return design | {
        "time_check": "forward" if forward else "purged" if design["strategy"] == "purged_kfold" else "none"
    }


@pytest.mark.parametrize("batch", BATCHES)
def test_each_request_is_refused_or_free_of_leaks(api, batch):
    answered = Counter()
    for seed in range(400 * batch, 400 * (batch + 1)):
        columns, design = draw_request(seed)
        response = api.post("/folds", json=columns | design)
        if response.status_code != 200:
            assert response.status_code in (413, 422) and len(response.json()["detail"]) > 40, (seed, response.text)
            continue
        answer = response.json()
        answered[design["strategy"]] += 1
        for split, described in zip(answer["splits"], answer["diagnostics"]["splits"], strict=True):
            assert not oracle_finds(split, columns, design, promised(design, columns)), seed
            assert all(split[side] == sorted(set(split[side])) for side in SIDES if side in split)
            assert (described["n_train"], described["n_test"]) == (len(split["train"]), len(split["test"]))
            for inner in split.get("inner", ()):
                assert set(inner["train"] + inner["test"]) <= set(split["train"]), seed
                assert not oracle_finds(inner, columns, design, promised(design["inner"], columns)), seed
        if len(response.content) < 300_000:
            verdict = api.ok("/verify", **(columns | answer["verify_options"]), splits=answer["splits"])
            assert verdict["fingerprint"] == answer["fingerprint"], seed
        if answer["folds"] is not None:
            assert api.ok("/verify", **(columns | answer["verify_options"]), folds=answer["folds"])["valid"], seed
    assert min(answered[strategy] for strategy in STRATEGIES) >= 8


def test_drawn_backtests_are_refused_or_free_of_leaks():
    more = {"test_span": [3, 6], "step": [1, 4], "min_train_span": [5, 12], "test_size": [2, 0.1]}
    answered = 0
    for seed in range(1500):
        columns, design = draw_request(seed)
        draw = random.Random(seed)
        design |= {name: draw.choice(values) for name, values in more.items() if draw.random() < 0.4}
        if design["strategy"] == "blocked" and (result := attempt(columns, design)):
            answered += 1
            assert not any(oracle_finds(split, columns, design, promised(design, columns)) for split in listed(result))
    assert answered > 20


@pytest.mark.parametrize("batch", BATCHES)
def test_each_request_with_a_buffer_is_refused_or_keeps_its_distance(api, batch):
    n_answered = 0
    for seed in range(400 * batch, 400 * (batch + 1)):
        columns, design = draw_request(seed)
        draw = random.Random(seed)
        columns.pop("features", None)
        near = columns.pop("links", [])
        if near:
            extra = {"links": near, "buffer": {"metric": "links"}}
        else:
            points = [[draw.randrange(30), draw.randrange(30)] for _ in range(columns["n_rows"])]
            extra = {"features": points, "buffer": {"metric": "euclidean", "threshold": 2}}
            near = [(a, b) for a, b in combinations(range(len(points)), 2) if math.dist(points[a], points[b]) <= 2]
        if not (result := attempt(columns | extra, design)) or len(result) > 100:
            continue
        n_answered += 1
        for split in listed(result):
            for one in (split, *split.get("inner", ())):
                assert not oracle_finds(one, columns | {"links": near}, design, {}), seed
        sent = columns | {name: value for name, value in extra.items() if name != "buffer"}
        verdict = api.ok("/verify", **(sent | result.verify_options), splits=listed(result))
        assert verdict["fingerprint"] == result.fingerprint and "buffer_overlap" in verdict["checked"], seed
    assert n_answered >= 25


def test_a_folds_column_comes_only_where_it_says_what_to_train_on():
    for seed in range(600):
        if (result := attempt(*draw_request(seed))) and result.folds is not None and result.strategy != "holdout":
            for number, (train, test) in enumerate(result):
                assert test.tolist() == [row for row, fold in enumerate(result.folds) if fold == number]
                assert len(train) + len(test) == result.n_rows


def rearranged(value, order, change=lambda item: item):
    if isinstance(value, dict):
        return {name: rearranged(column, order, change) for name, column in reversed(value.items())}
    return [change(value[row]) for row in order]


def test_row_order_key_order_and_id_type_change_nothing():
    compared = 0
    for seed in range(1200):
        columns, design = draw_request(seed)
        if "groups" not in columns or not (first := attempt(columns, design)) or len(first) > 100:
            continue
        order = random.Random(seed).sample(range(columns["n_rows"]), columns["n_rows"])
        moved = {
            name: rearranged(value, order, *[str] * (name == "groups"))
            for name, value in columns.items()
            if name not in ("n_rows", "links")
        }
        if "links" in columns:
            moved["links"] = [[order.index(row) for row in pair] for pair in columns["links"]]

        def in_old_rows(split, order=order):
            return {
                side: list(map(in_old_rows, rows)) if side == "inner" else sorted(order[row] for row in rows)
                for side, rows in split.items()
            }

        assert list(map(in_old_rows, listed(foldwise.split(**moved, **design)))) == listed(first), seed
        compared += 1
    assert compared > 300


def test_the_folds_of_this_engine_version_do_not_drift():
    """When this fails, folds have changed: raise `engine_version`, say so in the changelog, and record the new hash."""
    from hashlib import sha256

    results = [attempt(*draw_request(seed)) for seed in range(200)]
    draw = random.Random(0)
    groups = [int(300 * draw.random() * draw.random()) for _ in range(5000)]
    for labels in ([draw.choice("aaaabbc") for _ in groups], [group % 17 + draw.random() for group in groups]):
        results.append(foldwise.split(groups=groups, labels=labels, n_splits=20))
    digest = sha256("".join(result.fingerprint for result in results if result).encode()).hexdigest()[:16]
    assert (results[-1].engine_version, digest) == (2, "554e35657e03fea3")


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"labels": [0, 1, 0, 1]}, "groups", "kfold"),
        ({"n_rows": 10}, "groups", "kfold"),
        ({"n_rows": 10, "links": []}, "groups", "kfold"),
        ({}, "groups", "no columns"),
        ({"groups": []}, "groups", "empty"),
        ({"group": [1, 2]}, "group", "Did you mean 'groups'"),
        ({"groups": [1, 2], "nsplits": None}, "nsplits", "Did you mean 'n_splits'"),
        ({"groups": [1, 2], "strategy": "groupkfold"}, "strategy", "Did you mean 'group_kfold'"),
        ({"groups": [1, 2], "inner": {"stratgy": "kfold"}}, "inner.stratgy", "Did you mean 'strategy'"),
        ({"groups": [1, 2], "n_splits": True}, "n_splits", "true or false"),
        ({"groups": [1, 2], "n_splits": 1}, "n_splits", "holdout"),
        ({"groups": [1, 2, 3], "n_splits": 4}, "n_splits", "only 3"),
        ({"groups": [1, 2], "gap": 1}, "gap", "blocked"),
        ({"groups": [1, 2], "labels": [1]}, "labels", "has 1 rows"),
        ({"groups": [1, 2], "strategy": "kfold"}, "groups", "would leak"),
        ({"groups": [1, 2], "strategy": "blocked"}, "times", "row numbers"),
        ({"groups": [1, 2], "end_times": [1, 2]}, "times", "needs `times`"),
        ({"groups": [1, 2], "duplicates": {}}, "features", "needs `features`"),
        ({"features": [1, 2], "duplicates": {"threshold": 1e300}}, "duplicates.threshold", "less than"),
        ({"groups": [1, 2], "weights": [1, 0]}, "weights", "row 1"),
        ({"groups": "patient"}, "groups", "must be an array"),
        ({"groups": [[1], [2]]}, "groups", "a list"),
        ({"n_rows": 9, "strategy": "holdout"}, "groups", "independent_rows"),
        ({"times": [1, 2, 3], "n_splits": 2, "output": "folds"}, "output", '"splits"'),
        ({"times": [1, 2, 3], "n_splits": 2, "gap": 1}, "gap", "train side of split 0 is empty"),
        ({"groups": [1, None], "n_splits": 9, "gap": 1}, "groups", "row 1"),
    ],
)
def test_nothing_is_guessed(api, fields, field, words):
    refused = api.refused(**fields)
    assert refused["field"] == field and words in refused["detail"]
