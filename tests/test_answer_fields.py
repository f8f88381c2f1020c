"""Every field of every answer, against values worked out in plain Python from the rows of the splits."""

import random
from collections import Counter
from itertools import pairwise
from statistics import fmean, pstdev, stdev

import pytest
from pydantic import TypeAdapter
from scipy import stats
from typing_extensions import is_typeddict

from foldwise import schemas
from oracle import SIDES, imbalance

DRAW = random.Random(0)
ROWS = range(90)
PATIENTS = [int(16 * DRAW.random() ** 1.5) for _ in ROWS]
WARDS = [f"ward {patient // 2}" for patient in PATIENTS]
LABELS = [DRAW.choice("ab") for _ in ROWS]
WEIGHTS = [DRAW.choice([1, 2, 5]) for _ in ROWS]
TIMES = [10 * patient + DRAW.randrange(14) for patient in PATIENTS]
COLUMNS = {"groups": PATIENTS, "labels": LABELS, "weights": WEIGHTS, "times": TIMES}

# Fields whose values need an oracle of their own, and the tests that have it.
ELSEWHERE = {
    "final_test": "test_final_test",
    "table": "test_table_back",
    **dict.fromkeys(["part", "file", "train_part", "train_file"], "test_several_tables"),
    **dict.fromkeys(["repair", *schemas.Repair.__annotations__], "test_repair"),
    **dict.fromkeys([*schemas.Finding.__annotations__, *schemas.NextRequest.__annotations__], "test_inspect"),
    **dict.fromkeys(["n_columns", "findings", "request"], "test_inspect"),
    **dict.fromkeys(["boundaries", *schemas.Boundaries.__annotations__], "test_calendar"),
    **dict.fromkeys(["per", *schemas.Entities.__annotations__], "test_histories"),
    "icc": "test_diagnostics",
    "effective_sample_size": "test_diagnostics",
    "lower_bound": "test_balance",
    "optimal": "test_balance",
    "fingerprint": "test_promises",
    "engine_version": "test_promises",
    "ci": "test_scores",
    "naive_ci": "test_scores",
}


def weight(rows):
    return sum(WEIGHTS[row] for row in rows)


def described(split, *, interleaved):
    sides = [side for side in SIDES if side in split]
    found = {"n_unused": len(ROWS) - sum(len(split[side]) for side in sides)}
    for side in sides:
        rows, times = split[side], [TIMES[row] for row in split[side]]
        found |= {
            f"n_{side}": len(rows),
            f"n_{side}_groups": len({PATIENTS[row] for row in rows}),
            f"{side}_weight": weight(rows),
            f"{side}_times": {"start": min(times), "end": max(times)},
            f"{side}_labels": {name: weight(row for row in rows if LABELS[row] == name) for name in "ab"},
        }
    if not interleaved:
        ranges = [found[f"{side}_times"] for side in sides]
        found["gap"] = min(later["start"] - earlier["end"] for earlier, later in pairwise(ranges))
    return found


def balance_of(splits):
    sizes = [weight(split["test"]) for split in splits]
    tested = [
        (fold, LABELS[row]) for fold, split in enumerate(splits) for row in split["test"] for _ in range(WEIGHTS[row])
    ]
    return {
        "size_spread": max(sizes) - min(sizes),
        "size_cv": pstdev(sizes) / fmean(sizes),
        "imbalance": imbalance(*map(list, zip(*tested, strict=True))),
    }


def assert_has(found, expected):
    assert {name: found[name] for name in expected} == {
        name: pytest.approx(value) if isinstance(value, float) else value for name, value in expected.items()
    }


def test_a_forward_split(api):
    answer = api.folds(**COLUMNS, n_splits=3, gap=3, seed=5)
    diagnostics, splits = answer["diagnostics"], answer["splits"]
    head = {"strategy": "blocked", "n_splits": 3, "n_rows": 90, "seed": 5, "label_kind": "class", "folds": None}
    assert_has(answer, head | {"verify_options": {"time_check": "forward", "gap": 3}})
    for split, found in zip(splits, diagnostics["splits"], strict=True):
        expected = described(split, interleaved=False)
        del expected["train_labels"], found["boundaries"]
        assert found == expected
    tested = {row for split in splits for row in split["test"]}
    sizes = [weight(row for row in ROWS if PATIENTS[row] == patient) for patient in set(PATIENTS)]
    never = set(PATIENTS) - {PATIENTS[row] for row in tested}
    assert never and balance_of(splits)["size_spread"]
    assert_has(
        diagnostics, {"n_groups": len(sizes), "n_never_tested": 90 - len(tested), "n_groups_never_tested": len(never)}
    )
    assert_has(
        diagnostics["group_size"], {"min": min(sizes), "max": max(sizes), "mean": fmean(sizes), "std": pstdev(sizes)}
    )
    assert_has(diagnostics["balance"], balance_of(splits))
    assert_has(diagnostics["labels"][0], {"name": "labels", "kind": "class", "n_classes": 2, "n_classes_listed": 2})


def test_three_parts(api):
    answer = api.folds(**COLUMNS, strategy="holdout", validation_size=0.25)
    (split,) = answer["splits"]
    del answer["diagnostics"]["splits"][0]["boundaries"]
    assert answer["diagnostics"]["splits"] == [described(split, interleaved=False)]
    assert answer["folds"] == [next((side for side in SIDES if row in split[side]), None) for row in ROWS]


def test_repeats_and_inner_splits(api):
    design = {"strategy": "group_kfold", "n_splits": 3}
    answer = api.folds(**COLUMNS, **design, n_repeats=2, inner=design)
    diagnostics, splits = answer["diagnostics"], answer["splits"]
    assert [one["repeat"] for one in splits] == [one["repeat"] for one in diagnostics["splits"]] == [0, 0, 0, 1, 1, 1]
    for repeat, found in enumerate(diagnostics["repeats"]):
        assert_has(found, balance_of(splits[3 * repeat : 3 * repeat + 3]))
    assert diagnostics["balance"] == max(diagnostics["repeats"], key=lambda balance: balance["imbalance"])
    for split, found in zip(splits, diagnostics["splits"], strict=True):
        assert_has(found["inner_balance"], balance_of(split["inner"]))
        assert [one["n_test"] for one in found["inner"]] == [len(one["test"]) for one in split["inner"]]
    assert [notice.get("outer_split") for notice in answer["warnings"] if "Inside split 4" in notice["message"]][
        :1
    ] == [4]


def test_keys_duplicates_and_bins(api):
    groups = {"patient": PATIENTS, "ward": WARDS}
    answer = api.folds(groups=groups, labels=[time + 0.5 for time in TIMES], n_bins=4, n_splits=2, output="groups")
    assert answer["diagnostics"]["keys"] == {"patient": len(set(PATIENTS)), "ward": len(set(WARDS))}
    assert_has(answer["diagnostics"]["labels"][0], {"kind": "numeric", "n_bins": 4})
    assert answer["groups"]["keys"] == ["patient", "ward"] and set(answer["groups"]["folds"]) == {0, 1}
    assert sorted(map(tuple, answer["groups"]["ids"])) == sorted(set(zip(PATIENTS, WARDS, strict=True)))
    found = api.folds(features=[1, 1, 1, 2, 2, 3, 4, 5], n_splits=2)["diagnostics"]["duplicates"]
    assert found == {"n_sets": 2, "n_rows": 5, "share_of_rows": 5 / 8, "largest_set": 3}


def test_splits_go_by_their_names(api):
    def names(answer, field):
        return [split[field] for split in answer["diagnostics"]["splits"]]

    one_out = {"groups": list("abc"), "strategy": "leave_one_group_out"}
    assert names(api.folds(**one_out), "group") == ["a", "b", "c"]
    assert names(api.folds(**one_out, n_test_folds=2), "groups") == [["a", "b"], ["a", "c"], ["b", "c"]]
    assert names(api.ok("/verify", groups=list("abc"), folds=list("xyx")), "fold") == ["x", "y"]
    assert names(api.table("/verify", "id,split_7\na,train\nb,test\n", groups="id").json(), "name") == ["split_7"]


def test_a_leak(api):
    found = api.refused("/verify", groups=list("aaabbccd"), labels=list("xxyxyxyy"), folds=list("ppqpqppq"))
    head = {"type": "about:blank", "status": 422, "code": "leakage", "field": "splits", "valid": False}
    assert_has(found, head | {"n_splits": 2, "n_rows": 8})
    assert found["title"].startswith("Unprocessable") and found["violations"][0]["message"] in found["detail"]
    assert found["violations"][0] == {
        "kind": "group_overlap",
        "split": 0,
        "name": "p",
        "key": "groups",
        "n_groups": 2,
        "n_test_rows": 3,
        "share_of_test_rows": 3 / 5,
        "n_train_rows": 2,
        "groups": ["a", "b"],
        "rows": [0, 1, 3],
        "train_rows": [2, 4],
        "class_shares": {"x": 3 / 4, "y": 0},
        "message": "In split 'p', 2 of the groups in 'groups' are on two sides, among them 'a' and 'b'.",
    }


ALWAYS = ["row_overlap", "empty_side"]
NESTED = {"splits": [{"train": [0, 1], "test": [2], "inner": [{"train": [0], "test": [1]}]}]}


@pytest.mark.parametrize(
    ("fields", "checked"),
    [
        ({"independent_rows": True, "n_rows": 3}, ALWAYS),
        ({"groups": [1, 2, 3]}, ["group_overlap", *ALWAYS]),
        ({"features": [1, 2, 3]}, [*ALWAYS, "duplicate_overlap"]),
        ({"times": [1, 2, 3]}, [*ALWAYS, "time_order"]),
        ({"times": [1, 2, 3], "time_check": "none"}, ALWAYS),
        ({"times": [1, 2, 3], "time_check": "none", "inner": {"time_check": "forward"}}, [*ALWAYS, "time_order"]),
    ],
)
def test_only_checks_that_ran_are_listed(api, fields, checked):
    assert_has(api.ok("/verify", **NESTED, **fields), {"valid": True, "violations": [], "checked": checked})


def test_scores(api):
    draw = random.Random(1)
    old, new = ([draw.gauss(5, 1) for _ in ROWS] for _ in range(2))
    answer = api.ok("/scores", groups=PATIENTS, folds=LABELS, scores={"old": old, "new": new}, confidence=0.9)
    size = {"n_rows": 90, "n_groups": len(set(PATIENTS))}
    assert_has(answer, size | {"confidence": 0.9, "fold_names": ["a", "b"], "warnings": []})
    means = [fmean(old[row] for row in ROWS if LABELS[row] == fold) for fold in "ab"]
    by_fold = {"fold_means": pytest.approx(means), "fold_std": stdev(means), "fold_spread": max(means) - min(means)}
    assert_has(answer["models"]["old"], size | by_fold | {"mean": fmean(old)})
    gaps = [fmean(old[row] - new[row] for row in ROWS if PATIENTS[row] == patient) for patient in Counter(PATIENTS)]
    (pair,) = answer["comparisons"]
    effect = {"group_mean_difference": fmean(gaps), "cohens_d": fmean(gaps) / stdev(gaps)}
    assert_has(pair, size | effect | {"models": ["old", "new"], "mean_difference": fmean(old) - fmean(new)})
    for name, test in ("t_test", stats.ttest_1samp(gaps, 0)), ("wilcoxon", stats.wilcoxon(gaps)):
        assert pair[name] == pytest.approx({"statistic": test.statistic, "p_value": test.pvalue})
    TypeAdapter(schemas.ScoresAnswer).validate_python(answer)


def test_no_field_is_left_out():
    with open(__file__) as file:
        text = file.read()
    named = text + " ".join(f'"{name}"' for name in described({side: [0] for side in SIDES}, interleaved=False))
    fields = {name for shape in vars(schemas).values() if is_typeddict(shape) for name in shape.__annotations__}
    assert [name for name in fields - {*SIDES, *ELSEWHERE} if f'"{name}"' not in named] == []
