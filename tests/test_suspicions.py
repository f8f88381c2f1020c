"""Groups, copied rows and times are told from the values alone, and independent data raises nothing."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from foldwise.suspicions.find import find, long_texts
from foldwise.values.columns import Column, from_values
from foldwise.values.id_patterns import extract_ids


def inspect(table, labels=()):
    return find({name: pa.array(values) for name, values in table.items()}, labels)


def named(table, labels=()):
    return [(found.kind, found.column) for found in inspect(table, labels)]


def as_csv(table):
    return {name: pa.array(values).cast(pa.string()) for name, values in table.items()}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def visits(rng, n_patients=200, n_rows=1000):
    patient = rng.integers(0, n_patients, n_rows)
    return {
        "row": np.arange(n_rows),
        "a": patient,
        "age": rng.integers(20, 80, n_patients)[patient],
        "sex": rng.choice(["f", "m"], n_patients)[patient],
        "ward": rng.choice(["icu", "day", "surgical", "medical"], n_rows),
        "pulse": (rng.normal(70, 8, n_patients)[patient] + rng.normal(0, 4, n_rows)).round(2),
    }


def independent(rng, n_rows):
    age = rng.normal(50, 12, n_rows).round().astype(int)
    job = rng.integers(0, 12, n_rows)
    return {
        "patient_id": np.arange(n_rows),
        "age": age,
        "months": age * 12,
        "band": np.char.add("from ", (age // 10 * 10).astype(str)),
        "job": np.array(list("abcdefghijkl"))[job],
        "pay": (age * 10 + job * 50 + rng.normal(0, 60, n_rows)).round().astype(int),
        "weight": (age / 2 + rng.normal(50, 8, n_rows)).round(1),
        "children": rng.poisson(1.5, n_rows),
    }


def test_the_id_is_found_and_not_what_comes_with_it(rng):
    (found,) = inspect(visits(rng))
    assert (found.kind, found.column, found.id_pattern) == ("group", "a", None)
    assert "in 1,000 rows" in found.evidence and "'age' and 'sex'" in found.evidence


@pytest.mark.parametrize("n_rows", [1000, 40_000])
def test_row_order_changes_nothing(rng, n_rows):
    table = visits(rng, n_rows // 5, n_rows)
    order = rng.permutation(n_rows)
    assert named(table) == [("group", "a")]
    assert inspect({name: values[order] for name, values in table.items()}) == inspect(table)


def test_types_change_nothing(rng):
    table = visits(rng)
    typed = table | {
        "a": pa.array([Decimal(int(value)) for value in table["a"]], pa.decimal128(9, 2)),
        "sex": pa.array(table["sex"]).dictionary_encode(),
        "ward": pa.array(table["ward"]).cast(pa.binary()),
        "age": table["age"].astype(float),
    }
    assert inspect(table) == inspect(as_csv(table)) == inspect(typed)


def test_keys_say_where_they_nest(rng):
    pupil = np.repeat(np.arange(400), 3)
    school = rng.integers(0, 40, 400)[pupil]
    score = rng.normal(size=40)[school] + rng.normal(size=400)[pupil] + rng.normal(0, 0.5, 1200)
    found = inspect({"school": school, "pupil": pupil, "same": pupil + 5000, "score": score})
    assert [(one.column, one.within) for one in found] == [("pupil", ("school",)), ("school", ())]


@pytest.mark.parametrize(
    "spelling",
    [
        "images/{id:08}_{row:03}.png",
        "train/patient{id}/study{visit}/view{row}.jpg",
        "P{id:03}_{side}_CC{row}.dcm",
        "C:\\scans\\{row}-subj{id}.nii.gz",
        "p{id}s{row}.wav",
        "{folders}{id}_{row}.png",
    ],
)
def test_an_id_is_found_in_a_path_beside_a_label_alone(rng, spelling):
    ids = rng.integers(0, 300, 1000)
    sick = rng.random(1000) < rng.beta(0.5, 0.5, 300)[ids]
    paths = [
        spelling.format(id=id, row=row, visit=row % 3, side="LR"[row % 2], folders="old/" * (row % 3))
        for row, id in enumerate(ids)
    ]
    (found,) = inspect({"path": paths, "sick": sick}, ["sick"])
    (key,) = extract_ids([Column.of("groups", "path", pa.array(paths))], found.id_pattern)
    assert len(set(zip(key.positions, ids, strict=True))) == len(key.values) == len(set(ids))


def test_a_folder_of_classes_is_no_group(rng):
    kinds = rng.integers(0, 100, 2000)
    table = {"path": [f"train/n{kind:04}/{row}.jpg" for row, kind in enumerate(kinds)], "kind": kinds}
    assert named(table, ["kind"]) == []


@pytest.mark.parametrize("as_lists", [False, True])
def test_a_few_ids_with_near_copies_are_found_among_singletons(rng, as_lists):
    ids = np.concatenate([np.arange(1000), rng.choice(1000, 30, replace=False)])
    vectors = rng.normal(size=(1000, 8))[ids] + rng.normal(0, 0.05, (1030, 8))
    features = {"v": vectors.tolist()} if as_lists else {f"v{place}": vectors[:, place] for place in range(8)}
    assert named({"a": rng.permutation(10**5)[ids], **features}) == [("group", "a")]


@pytest.mark.parametrize("n_rows", [1, 2, 10, 40, 300, 3000, 30_000])
def test_independent_rows_raise_nothing(rng, n_rows):
    table = independent(rng, n_rows)
    assert named(table) == []
    assert named({name: table[name] for name in ("age", "job", "children")}) == []


def test_copies_are_found_under_new_row_ids(rng):
    rows = np.concatenate([np.arange(1000), np.arange(50)])
    table = {f"x{place}": rng.normal(size=1000).round(2)[rows] for place in range(5)}
    (found,) = inspect({"row": np.arange(1050), **table})
    assert (found.kind, found.columns) == ("duplicate_rows", tuple(table))
    assert found.evidence.startswith("50 rows (4.8%)")
    codes = found.row_codes()
    assert codes.max() == 999 and (codes[:50] == codes[1000:]).all()


def test_times_are_those_that_a_split_can_read(rng):
    seconds = 1_700_000_000 + rng.integers(0, 10**7, 200)
    stamps = seconds.astype("datetime64[s]")
    times = {
        "stamp": stamps,
        "iso": stamps.astype(str),
        "spelled": [stamp.strftime("%d %b %Y") for stamp in stamps.tolist()],
        "digits": [int(stamp.strftime("%Y%m%d")) for stamp in stamps.tolist()],
        "millis": seconds * 1000,
        "year": rng.integers(1995, 2020, 200),
    }
    others = {
        "count": np.arange(200) * 7,
        "phone": rng.integers(10**9, 2 * 10**9, 200),
        "unclear": [f"{1 + row % 12}/{1 + row % 11}/2020" for row in range(200)],
        "holed": [None, *stamps[1:].tolist()],
    }
    for name, values in (times | others).items():
        assert named({name: values}) == [("time", name)] * (name in times)


def test_odd_columns_are_passed_over(rng):
    odd = [
        pa.nulls(1000),
        pa.nulls(1000, pa.list_(pa.float32())),
        pa.array([[], None, [1.5, None], [2.0]] * 250),
        pa.array([["a"], None] * 500),
        pa.array([{"a": 1}, None] * 500),
        pa.array([b"\xff\x00", b""] * 500),
        pa.array([np.inf, np.nan, -np.inf, 1e308] * 250),
        pa.array([2**64 - 1, 0] * 500, pa.uint64()),
        pa.array([2**62, -(2**62)] * 500, pa.timestamp("s")),
        pa.array([1, 2] * 500, pa.duration("s")),
        pa.array(["", "é" * 300, "\0", None] * 250),
        from_values([1, "a", [2], None] * 250),
    ]
    assert named(visits(rng) | {f"odd{place}": column for place, column in enumerate(odd)})[0] == ("group", "a")
    for column in odd:
        assert named({"odd": column}) == named({"odd": column[:3]}) == []
    assert named({}) == []


def test_prose_is_told_from_names_and_long_categories(rng):
    words = np.array("the patient was seen with mild chest pain and no fever".split())
    columns = {
        "note": pa.array([" ".join(rng.choice(words, 12)) for _ in range(100)]),
        "chinese": pa.array(["".join(rng.choice(list("病人胸痛没有发烧"), 30)) for _ in range(100)]),
        "path": pa.array([f"some/long/folder/of/scans/number/{row}.png" for row in range(100)]),
        "answer": pa.array(["I do not agree with this at all", "I agree with most of what it says"] * 50),
        "nothing": pa.nulls(100),
    }
    assert long_texts(columns) == ["note", "chinese"]
