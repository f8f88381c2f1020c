"""`per`: each entity's own history, beside plain Python."""

import random

import pytest

import foldwise
from oracle import codes, leaks, listed, refusal


def test_the_last_row_of_each_user(ask):
    answer = ask(per=list("aaabbbc"), times=[1, 2, 3, 4, 5, 6, 9], test_size=1)
    assert answer["splits"] == [{"train": [0, 1, 3, 4, 6], "test": [2, 5]}] and codes(answer) == ["short_histories"]
    assert answer["diagnostics"]["per"] == {"n_entities": 3, "n_never_tested": 1, "share_of_test_rows_exposed": 1}
    assert (
        ask(per=list("aaabbb"), times=[1, 2, 3, 4, 5, 6], test_size=1)["diagnostics"]["per"][
            "share_of_test_rows_exposed"
        ]
        == 0.5
    )


def test_verify_needs_to_be_told(ask):
    split = {"times": [1, 2, 3, 4, 5, 6], "folds": ["train", "train", "test", "train", "test", "train"]}
    assert ask("verify", **split)["violations"][0]["train_rows"] == [3, 5]
    (found,) = ask("verify", **split, per=list("aaabbb"))["violations"]
    assert (found["kind"], found["groups"], found["rows"], found["train_rows"]) == ("time_order", ["b"], [4], [5])


def own_splits(times, ends, n_splits, size, gap):
    """Of one entity: for each split its training rows and its test rows, by their place in `times`."""
    ordered, block = sorted(times), size or len(times) // (n_splits + 1)
    cuts = [ordered[max(len(times) - max(block * left, 1), 0)] for left in range(n_splits, 0, -1)]
    rows = range(len(times))
    if len(set(cuts)) < n_splits or min(ends) >= cuts[0] - gap:
        return [(rows, [])] * n_splits
    stops = [*cuts[1:], float("inf")]
    return [
        ([row for row in rows if ends[row] < cut - gap], [row for row in rows if cut <= times[row] < stop])
        for cut, stop in zip(cuts, stops, strict=True)
    ]


@pytest.mark.parametrize("seed", range(60))
def test_each_history_is_cut_as_it_would_be_alone(seed):
    draw = random.Random(seed)
    users = [int(9 * draw.random() ** 2) for _ in range(90)]
    unit = draw.choice([1, 1 / 3, 10**16])
    times = [draw.randrange(80) * unit for _ in users]
    ends = [time + unit * draw.choice([0, 2]) * (seed % 3 == 0) for time in times]
    n_splits, size, gap = draw.randint(1, 3), draw.choice([None, 1, 3]), draw.choice([0, 2.5 * unit])
    columns = {"per": users, "times": times, "end_times": ends}
    result = foldwise.split(**columns, n_splits=n_splits, test_size=size, gap=gap)
    expected = [{"train": [], "test": []} for _ in range(n_splits)]
    for user in set(users):
        rows = [row for row, own in enumerate(users) if own == user]
        own = own_splits([times[row] for row in rows], [ends[row] for row in rows], n_splits, size, gap)
        for split, (train, test) in zip(expected, own, strict=True):
            split["train"] = sorted(split["train"] + [rows[place] for place in train])
            split["test"] = sorted(split["test"] + [rows[place] for place in test])
    assert listed(result) == expected and foldwise.verify(**columns, splits=result).valid


@pytest.mark.parametrize("seed", range(20))
def test_three_parts_weights_and_a_sliding_window_do_not_leak(seed):
    draw = random.Random(seed)
    users, times = [draw.randrange(5) for _ in range(80)], [draw.randrange(60) for _ in range(80)]
    weights = [draw.randint(1, 3) for _ in users]
    options = draw.choice([{"validation_size": 0.2, "test_size": 3}, {"n_splits": 2, "train_span": 15}]) | {"gap": 1}
    result = foldwise.split(per=users, times=times, weights=weights, **options)
    raw = [row for row, weight in enumerate(weights) for _ in range(weight)]
    of_raw = foldwise.split(per=[users[row] for row in raw], times=[times[row] for row in raw], **options)
    for split, repeated in zip(listed(result), listed(of_raw), strict=True):
        assert split == {side: sorted({raw[row] for row in rows}) for side, rows in repeated.items()}
        for user in range(5):
            own = {side: [row for row in rows if users[row] == user] for side, rows in split.items()}
            assert leaks(own, times=times, time_check="forward", gap=1) <= {"empty_side"}


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"strategy": "purged_kfold"}, "per"),
        ({"cutoffs": [3]}, "cutoffs"),
        ({"test_size": 3}, "per"),
        ({"times": None}, "times"),
        ({"per": ["a", None, "a", "b", "b", "b"]}, "per"),
    ],
)
def test_what_cannot_be_cut_per_entity_is_refused(options, field):
    assert refusal(**{"per": list("aaabbb"), "times": range(6)} | options).field == field
