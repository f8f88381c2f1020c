import json
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest

import foldwise
from oracle import by_sizes, codes, partition, refusal


def n_groups(ids, **options):
    return foldwise.split(
        groups=[*ids, "one more"] if isinstance(ids, list) else ids, n_splits=2, **options
    ).diagnostics["n_groups"] - isinstance(ids, list)


@pytest.mark.parametrize(
    ("ids", "count"),
    [
        ([7, 7.0, "7", "7.0", "7.00", " 7.0"], 1),
        ([7, "007", "7.5", 7.5, -7], 3),
        ([0, -0.0, "0.0", "-0.0"], 1),
        (["1.1", "1.10"], 2),
        ([100000, "1e+05", "1E5"], 2),
        ([True, "TRUE", 1], 2),
        (["é", "e\u0301", "É\u00a0", "e"], 2),
        (["Straße", "STRASSE", "Ｐ１", "p1"], 2),
        ([2**53, 2**53 + 1, 0.5, 10**40, 10**40 + 1], 5),
        (["NA", "null", "a\0b", "a\0c"], 4),
        (np.array([2**64 - 1, 2**64 - 2, 0], np.uint64), 3),
        (np.array([127, 0, 126] * 20, np.int8), 3),
        (pa.array([Decimal("7.0"), Decimal("7.5"), Decimal("7.0")]), 2),
        (pa.array([UUID(int=1).bytes, UUID(int=2).bytes], pa.uuid()), 2),
        (pa.array([b"\xff", b"\xfe", b"\\xff"]), 3),
    ],
)
def test_which_ids_are_one(ids, count):
    assert n_groups(ids) == count


def test_spellings_merge_with_a_warning_unless_matching_is_exact():
    ids = ["P01", "p01 ", "x", "y"]
    assert foldwise.split(groups=ids, n_splits=2).warnings[0]["groups"] == [["P01", "p01 "]]
    assert n_groups(ids, id_match="exact") == 4
    assert "ids_merged" not in codes(foldwise.split(groups=[7, "7", 7.0, "x"], n_splits=2))


@pytest.mark.parametrize("ids", [[1.0, 2.0**53], ["a", 1e300], ["1", "1.23457E+17"], np.array([1, 2**24], np.float32)])
def test_inexact_floats_are_refused(ids):
    error = refusal(groups=ids, n_splits=2)
    assert (error.code, error.extra["rows"]) == ("inexact_id", [1])


def test_missing_ids(api):
    ids = ["a", None, float("nan"), "", " \t", "b"]
    assert api.post("/folds", content=json.dumps({"groups": ids})).json()["rows"] == [1, 2, 3, 4]
    assert n_groups(ids, missing_groups="together") == 3
    assert n_groups(ids, missing_groups="separate") == 6


def test_the_groups_output_has_every_id_as_it_was_sent(api):
    answer = api.folds(groups=["P1", "p1", 7, "x", None], n_splits=2, missing_groups="together", output="groups")
    folds = dict(zip(answer["groups"]["ids"], answer["groups"]["folds"], strict=True))
    assert folds.keys() == {"P1", "p1", 7, "x", None} and folds["P1"] == folds["p1"]
    assert not answer.keys() & {"splits", "folds"}


def test_composite_keys_are_one_id_without_being_joined_as_text():
    keys = {"name": ["a", "a", "a b", "a"], "year": ["1", "2", "c", "b c"]}
    assert n_groups(keys, combine_groups="composite") == 4


def test_too_few_linked_groups_name_the_key_and_the_ways_out():
    keys = {"student": [row % 30 for row in range(210)], "teacher": [row % 7 for row in range(210)]}
    assert all(word in refusal(groups=keys).detail for word in ("value of 'teacher'", "crossed", "composite"))
    for train, test in foldwise.split(groups=keys, combine_groups="crossed"):
        assert all(not set(np.take(key, train)) & set(np.take(key, test)) for key in keys.values())


def test_a_missing_key_links_nothing_when_rows_are_separate():
    keys = {"a": [1, None, None, 2, 3], "b": [5, 5, None, None, 6]}
    result = foldwise.split(groups=keys, missing_groups="separate", strategy="leave_one_group_out")
    assert partition(range(5), result.folds) == set(map(frozenset, [[0, 1], [2], [3], [4]]))


@pytest.mark.parametrize(
    ("labels", "options", "kind"),
    [
        ([1, 2, 1.0, 2], {}, "class"),
        (["1", "2.5", "1", "2"], {}, "numeric"),
        ([1, 2.5, 1, 2], {"label_kind": "class"}, "class"),
        ([1, 2, 3, 4], {"label_kind": "numeric"}, "numeric"),
        (["a", 0.5, True, 2], {}, "class"),
        ([["a"], "b", [], ["a", "b"]], {}, "multilabel"),
        (["a|b", "b", "a | b", "a"], {"label_separator": "|"}, "multilabel"),
    ],
)
def test_the_answer_says_how_labels_were_read(labels, options, kind):
    assert foldwise.split(groups=range(4), labels=labels, n_splits=2, **options).body["label_kind"] == kind


@pytest.mark.parametrize("labels", [["a", None] * 4, [0.5, float("nan")] * 4, [["a"], None] * 4])
def test_missing_labels_are_a_class(labels):
    result = foldwise.split(groups=range(8), labels=labels, n_splits=2)
    assert codes(result) == ["unique_groups", "missing_labels"]
    assert all(sum(test % 2) == 2 for _, test in result)


def test_integers_that_make_very_many_classes_are_pointed_out():
    assert "many_classes" in codes(foldwise.split(groups=range(300), labels=np.arange(300) % 100))


def test_each_class_of_a_multilabel_is_within_a_row_of_its_share():
    draw = np.random.default_rng(0)
    held = draw.random((2000, 12)) < np.geomspace(0.3, 0.005, 12)
    result = foldwise.split(groups=draw.integers(0, 1200, 2000), labels=[np.flatnonzero(row) for row in held])
    assert all((np.abs(held[test].sum(axis=0) - held.sum(axis=0) / 5) < 1).all() for _, test in result)


def test_several_label_columns_are_each_balanced():
    labels = {"sex": [row % 2 for row in range(120)], "site": [row // 40 for row in range(120)]}
    for split in foldwise.split(groups=range(120), labels=labels, n_splits=4).diagnostics["splits"]:
        assert split["test_labels"] == {"sex": {"0": 15, "1": 15}, "site": {"0": 10, "1": 10, "2": 10}}


def test_the_fold_means_of_a_skewed_label_are_evened_out():
    draw = np.random.default_rng(0)
    groups = np.array(by_sizes([30] * 50))
    labels = draw.lognormal(0, 0.6, 50)[groups] + draw.normal(0, 0.1, 1500)
    result = foldwise.split(groups=groups, labels=labels)
    means = [labels[test].mean() for _, test in result]
    assert [split["test_labels"] for split in result.diagnostics["splits"]] == pytest.approx(means)
    assert np.ptp(means) < 0.15 * labels.std()


@pytest.mark.parametrize("prefix", ["", "patient-", "é"])
def test_groups_are_ordered_by_length_and_then_by_bytes(prefix):
    draw = np.random.default_rng(0)
    ids = [prefix + "".join(draw.choice(["a", "b", "\0", "ü"], length)) + "z" for length in draw.integers(0, 14, 5000)]
    listed = foldwise.split(groups=ids).groups["ids"]
    assert listed == sorted(set(ids), key=lambda text: (len(text.encode()), text.encode()))


def test_decimal_ids_are_their_numbers():
    decimals = pa.array([Decimal(number) / 2 for number in range(12)], pa.decimal128(38, 10))
    assert foldwise.split(groups=decimals).fingerprint == foldwise.split(groups=np.arange(12) / 2).fingerprint


def test_a_separator_leaves_other_label_columns_alone():
    labels = {"findings": ["a|b"] * 12, "dose": [str(number / 4) for number in range(12)]}
    described = foldwise.split(groups=range(12), labels=labels, label_separator="|").diagnostics["labels"]
    assert [label["kind"] for label in described] == ["numeric", "multilabel"]
