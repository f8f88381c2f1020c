"""Ids in every ordinary spelling: what is one thing is one group, and what is two stays two."""

import json
import random
from decimal import Decimal
from hashlib import sha256

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import foldwise
from conftest import problem
from interfaces import as_parquet
from oracle import codes, partition, refusal


def test_zero_padding_is_one_more_spelling(ask):
    split = {"groups": ["00013", "13", "14"], "folds": ["train", "test", "test"]}
    assert ask("verify", **split)["violations"][0]["groups"] == ["00013", "13"]
    assert ask("verify", **split, id_match="exact")["valid"]


@pytest.mark.parametrize(("ids", "pin"), [("{}", "{:05}"), ("{:05}", "{}"), ("P{:03}", "p{}")])
def test_pins_are_found_whatever_their_padding(ask, ids, pin):
    pins = {pin.format(number): number % 2 for number in range(8, 16)}
    answer = ask(groups=[ids.format(number) for number in range(8, 16)], pinned=pins, n_splits=2)
    assert answer["folds"] == [0, 1] * 4


def test_zeros_inside_other_ids_are_no_padding():
    assert foldwise.split(groups=[f"{number:x}" for number in range(4096)]).diagnostics["n_groups"] == 4096
    assert foldwise.split(groups=["1.1", "1.01", "v.1", "v.01", "x"]).diagnostics["n_groups"] == 5


@pytest.mark.parametrize(
    "ids",
    [
        ["P007", "P7", "control"],
        ["P007", "P7", "C01", "C02", "C03"],
        ["2024-01-01T10:00:00", "2024-01-01 10:00:00", "0000-00-00 00:00:00", "2024-02-30 10:00", "2024-01-01 25:00"],
    ],
)
def test_other_ids_do_not_hide_two_spellings_of_one(ask, ids):
    folds = ["train"] + ["test"] * (len(ids) - 1)
    assert ask("verify", groups=ids, folds=folds)["violations"][0]["rows"] == [1]


def test_the_hash_takes_an_id_as_it_is_written():
    ids = [f"{number:03}" for number in range(40)] + ["1000"]
    expected = [int.from_bytes(sha256(f"0:{text}".encode()).digest()[:8]) % 5 for text in ids]
    assert foldwise.split(groups=ids, balance="hash").folds.tolist() == expected
    assert "several ways" in refusal(groups=[*ids, "7"], balance="hash").detail


NUMBERS = [str, int, float, "{:05}".format, " {} ".format, "{}.0".format, "{:04}.0".format, Decimal, np.int32]
LABELLED = ["P{}".format, "p{:03}".format, " P{:05}".format, "Ｐ{}".format]


def instant(zone, spell):
    return lambda number: spell((pd.Timestamp("2024-01-01", tz="UTC") + pd.Timedelta(hours=number)).tz_convert(zone))


INSTANTS = [
    instant(zone, spell)
    for zone in ("UTC", "Asia/Kolkata", "America/New_York")
    for spell in (str, pd.Timestamp.isoformat, pd.Timestamp.to_pydatetime, lambda time: f"{time:%Y-%m-%d %H:%M %z}")
]


@pytest.mark.parametrize("spellings", [NUMBERS, LABELLED, INSTANTS], ids=["numbers", "labelled", "instants"])
def test_ids_in_any_mix_of_spellings_get_the_folds_of_their_true_values(spellings):
    for seed in range(40):
        draw = random.Random(seed)
        true = [draw.randrange(120) for _ in range(60)]
        used = draw.sample(spellings, draw.choice([1, 2, 4]))
        written = [draw.choice(used)(number) for number in true]
        assert foldwise.split(groups=written).fingerprint == foldwise.split(groups=true).fingerprint, written


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_hourly_ids_get_the_same_folds_from_csv_and_parquet(api, zone):
    frame = pd.DataFrame({"hour": pd.date_range("2024-01-01", periods=60, freq="h", tz=zone).repeat(2), "x": 0})
    text = api.table("/folds", frame.to_csv(), groups="hour").json()
    assert text["folds"] == api.table("/folds", as_parquet(frame), "application/parquet", groups="hour").json()["folds"]


def test_an_id_for_every_row_is_pointed_out(ask):
    paths = [f"scans/patient{row // 2}/{row}.png" for row in range(30)]
    assert codes(ask("verify", groups=paths, folds=["train", "test"] * 15)) == ["unique_groups"]
    assert codes(ask(groups=paths)) == ["unique_groups"]
    assert codes(ask(groups=paths, weights=[2] * 30)) == codes(ask(groups=[*paths, paths[0]])) == []


class Patient:
    def __init__(self, number):
        self.number = number

    def __eq__(self, other):
        return self.number == other.number

    def __hash__(self):
        return self.number


@pytest.mark.parametrize("ids", [[Patient(row // 2) for row in range(40)], [Decimal("1.10"), Decimal("1.1")]])
def test_equal_objects_with_different_texts_are_refused(splitter, ids):
    for column in ids, pd.Series(ids), np.array(ids):
        assert "identifies it" in refusal(splitter.split, groups=column, n_splits=2).detail


BYTES = [number.to_bytes(12) for number in range(256)]


@pytest.mark.parametrize(
    "ids",
    [
        np.array([b"\0" + text for text in BYTES], "S16"),
        pa.array(BYTES, pa.binary(12)),
        pa.array([bytes([number]) for number in range(256)]),
        BYTES,
        np.array([f"a\0{number}" for number in range(256)]),
        np.array([f"\udc80{number}" for number in range(256)]),
        [f"file\udc80{number}" for number in range(256)],
        pa.array(map(Decimal, range(256)), pa.decimal32(5, 1)),
        pa.chunked_array([pa.array(pd.Categorical([f"{side}{n}" for n in range(64)])) for side in "wxyz"]),
    ],
    ids=lambda ids: str(getattr(ids, "type", getattr(ids, "dtype", "list"))),
)
def test_no_id_is_cut_folded_or_lost(splitter, ids):
    result = splitter.split(groups=ids)
    assert result.diagnostics["n_groups"] == 256
    assert (
        splitter.split(groups=ids, pinned=json.loads(json.dumps(result.groups)), seed=1).fingerprint
        == result.fingerprint
    )


@pytest.mark.parametrize("padding", ["", " " * 30_000], ids=["short", "long"])
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/folds", '{"groups": [1, 1, 2], "groups": [1, 2, 3]}'),
        ("/folds", '{"groups": {"id": [1, 1, 2], "id": [1, 2, 3]}}'),
        ("/folds", '{"groups": [1, 2, 3], "pinned": {"1": 0, "1": 1}}'),
        ("/verify", '{"groups": [1, 1, 2], "splits": [{"train": [0], "test": [1], "test": [2]}]}'),
    ],
)
def test_a_json_name_given_twice_is_refused(api, path, body, padding):
    assert problem(api.post(path, content=body + padding), 422)["code"] == "repeated_key"


PRICES = np.random.default_rng(0).lognormal(12.2, 0.6, 2000).astype(int)


def test_whole_number_prices_are_numeric(ask):
    answer = ask(groups=[row // 4 for row in range(2000)], labels=PRICES.tolist())
    means = [PRICES[split["test"]].mean() for split in answer["splits"]]
    assert answer["label_kind"] == "numeric" and np.ptp(means) < 0.01 * PRICES.mean()


ROWS = np.arange(2000)


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (PRICES[ROWS // 4], "numeric"),
        (np.where(ROWS % 5, 0, PRICES), "numeric"),
        (PRICES // 100 * 100, "numeric"),
        (ROWS % 500, "class"),
        (ROWS // 4, "class"),
        (10_000 + ROWS % 97 * 13, "class"),
    ],
)
def test_whole_numbers_are_read_alike_from_rows_and_from_counts(labels, kind):
    rows = pd.DataFrame({"g": ROWS // 4, "y": labels})
    raw = foldwise.split(rows, groups="g", labels="y")
    counted = foldwise.split(rows.value_counts().reset_index(), groups="g", labels="y", weights="count")
    assert (raw.body["label_kind"], counted.body["label_kind"], counted.groups) == (kind, kind, raw.groups)


@pytest.mark.parametrize("seed", range(4))
def test_classes_too_small_for_both_sides_train(ask, seed):
    labels = ["s1", "s2", "p", "p", "p", "p"]
    answer = ask(groups=list(range(6)), labels=labels, strategy="holdout", test_size=0.5, seed=seed)
    assert answer["folds"][:2] == ["train", "train"] and set(answer["folds"][2:]) == {"train", "test"}


def test_no_holdout_tests_a_small_class_that_it_never_trains_on():
    for seed in range(60):
        draw = random.Random(seed)
        labels = [*"abcdd", *draw.choices("pq", k=25)]
        design = {"test_size": draw.choice([0.3, 0.5]), "validation_size": draw.choice([None, 0.3])}
        design |= {"balance": draw.choice(["size", "count", "random"]), "n_repeats": draw.choice([1, 2])}
        for train, _ in foldwise.split(groups=range(30), labels=labels, strategy="holdout", seed=seed, **design):
            assert {labels[row] for row in train} >= set("abc" if not design["validation_size"] else "abcd"), seed


@pytest.mark.parametrize("seed", range(10))
def test_rows_without_ids_are_dealt_by_their_values(seed):
    draw = np.random.default_rng(seed)
    features = draw.integers(0, 4, (90, 3)) + 0.5
    ids = np.where(draw.random(90) < 0.4, None, draw.integers(0, 20, 90))
    requests = [
        ({"features": features}, {}),
        ({"features": features}, {"duplicates": {"metric": "cosine", "threshold": 1e-3}}),
        ({"groups": ids, "labels": draw.random(90)}, {"missing_groups": "separate"}),
        (
            {"groups": ids, "labels": draw.integers(0, 3, 90), "weights": draw.random(90)},
            {"missing_groups": "separate"},
        ),
    ]
    for columns, options in requests:
        forward = foldwise.split(**columns, **options).folds
        backward = foldwise.split(**{name: values[::-1] for name, values in columns.items()}, **options).folds
        assert partition(range(90), forward) == partition(range(89, -1, -1), backward)
        assert forward.tolist() == backward.tolist()[::-1]


@pytest.mark.parametrize(("n_outer", "n_inner"), [(5, 5), (4, 6), (5, 3)])
def test_an_inner_hash_is_independent_of_the_outer_one(ask, n_outer, n_inner):
    hashed = {"balance": "hash", "n_splits": n_inner}
    answer = ask(groups=list(range(3000)), balance="hash", n_splits=n_outer, inner=hashed)
    for split in answer["splits"]:
        share = len(split["train"]) / n_inner
        assert [len(inner["test"]) for inner in split["inner"]] == pytest.approx([share] * n_inner, rel=0.15)
