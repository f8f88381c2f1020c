"""/inspect through every way in, and from its findings to splits that do not leak."""

import json
import random
import shlex
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foldwise
from conftest import problem
from interfaces import as_csv, as_parquet, command

EXAMPLES = Path(__file__).parent.parent / "examples/inherited"
PARTS = {name: pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("train", "test")}
TABLE = pd.concat([part.assign(which=name) for name, part in PARTS.items()], ignore_index=True)
PATIENTS = TABLE["image"].str.extract(r"patient(\d+)")[0]


def test_every_way_finds_the_patient_and_its_share(api, splitter):
    columns = TABLE.to_dict("list")
    tested = PATIENTS[TABLE["which"] == "test"]
    share = tested.isin(PATIENTS[TABLE["which"] == "train"]).mean()
    for answer in (
        splitter.inspect(TABLE).body,
        splitter.inspect(parts=PARTS, labels="diagnosis").body,
        api.ok("/inspect", table=columns, folds="which"),
        api.ok("/inspect", **columns),
        api.ok("/inspect", table=TABLE.drop(columns="which").to_dict("records"), labels="diagnosis")
        | {"findings": None},
        api.ok("/inspect", table={name: columns[name] for name in PARTS["test"]}, folds=columns["which"]),
        api.ok("/inspect", parts={name: part.to_dict("list") for name, part in PARTS.items()}),
        api.table("/inspect", as_csv(columns)).json(),
        api.table("/inspect", as_parquet(columns), "application/parquet").json(),
        api.post("/inspect", files={name: (EXAMPLES / f"{name}.csv").read_bytes() for name in PARTS}).json(),
    ):
        assert (answer["n_rows"], answer["n_columns"], answer["warnings"]) == (len(TABLE), 6, [])
        options = answer["request"]["options"]
        assert (
            foldwise.split(TABLE, groups=options["groups"], id_pattern=options["id_pattern"]).diagnostics["n_groups"]
            == 60
        )
        if answer["findings"] is None:
            assert answer["request"]["path"] == "/folds" and options["labels"] == ["diagnosis"]
            continue
        (found,) = answer["findings"]
        assert (found["kind"], found["column"], found["within"], found["crosses_split"]) == ("group", "image", [], True)
        assert found["share_of_test_rows"] == pytest.approx(share) and "image" in found["evidence"]
        assert found["id_pattern"] == options["id_pattern"] and answer["request"]["path"] == "/verify"


def pasted(printed):
    return shlex.split(printed.splitlines()[-1])[1:]


def test_from_inherited_files_to_repaired_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, printed, _ = command("inspect", EXAMPLES / "train.csv", EXAMPLES / "test.csv", "-o", "found.csv")
    assert code == 1 and list(pd.read_csv("found.csv")["kind"]) == ["group"]
    assert command(*pasted(printed))[0] == 1
    assert command("repair", *pasted(printed)[1:], "-o", "new/{part}.csv")[0] == 0
    code, printed, _ = command("inspect", "new/train.csv", "new/test.csv")
    assert code == 0 and "The split respects it." in printed
    code, printed, _ = command("inspect", "new/train.csv")
    assert code == 0 and pasted(printed)[0] == "split" and command(*pasted(printed))[0] == 0


def sentences(draw, count):
    return [" ".join(draw.choices(list(map("".join, permutations("taesn"))), k=30)) for _ in range(count)]


def test_similar_texts_and_an_ignored_time(api):
    texts = sentences(random.Random(0), 200)
    texts[190:] = [text + " indeed" for text in texts[:10]]
    days = [str(day.date()) for day in pd.date_range("2024-01-01", periods=200)]
    folds = ["train"] * 160 + ["test"] * 40
    found = api.ok("/inspect", table={"review": texts, "on": days[::-1]}, folds=folds)["findings"]
    assert [(one["kind"], one["share_of_test_rows"]) for one in found] == [("similar_text", 0.25), ("time", 1)]
    answer = api.ok("/inspect", table={"review": texts, "on": days}, folds=folds)
    assert [one["kind"] for one in answer["findings"]] == ["similar_text"]
    mended = foldwise.repair({"review": texts, "folds": folds}, **answer["request"]["options"], mode="drop_train")
    assert mended.repair["n_rows_changed"] == 10
    blanks = [text if row % 3 else " " for row, text in enumerate(texts[:190])]
    assert api.ok("/inspect", table={"review": blanks})["findings"] == []


def test_copied_rows_are_kept_together_by_the_request():
    draw = random.Random(1)
    rows = [
        {
            "a": round(draw.random(), 4),
            "b": draw.choice("xyz"),
            "d": round(draw.gauss(0, 1), 3),
            "e": draw.random() < 0.5,
            "f": round(draw.random(), 3),
            "c": draw.randrange(999) / 8 if draw.random() < 0.9 else None,
        }
        for _ in range(300)
    ]
    table = pd.DataFrame(rows + rows[:30]).rename_axis("row").reset_index()
    found = foldwise.inspect(table)
    assert [(one["kind"], one["crosses_split"]) for one in found.findings] == [("duplicate_rows", None)]
    folds = foldwise.split(table, **found.request["options"]).folds
    assert (folds[300:] == folds[:30]).all()


def test_the_report_keeps_a_columns_name_as_text(api):
    page = api.table(
        "/inspect", as_csv(TABLE.rename(columns={"image": "<b>"}).to_dict("list")), accept="text/html"
    ).text
    assert "&lt;b&gt;" in page and "<b>" not in page and "It crosses the split" in page


@pytest.mark.parametrize(
    "body",
    [{}, {"table": {}}, {"table": 3}, {"table": {"a": [1], "b": [1, 2]}}, {"table": {"a": [1]}, "labels": "y"}, []],
)
def test_what_is_no_table_is_refused(api, body):
    assert problem(api.post("/inspect", content=json.dumps(body)), 422)


def measurements(n_rows):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 4)).round(4), columns=list("abcd"))


def test_copies_are_found_in_files_that_number_their_rows_and_withhold_a_label(splitter):
    rows = measurements(450)
    train, test = rows.assign(y=np.arange(450) % 2).reset_index(), rows[300:].reset_index(drop=True).reset_index()
    found = splitter.inspect(parts={"train": train, "test": test}).body
    assert [(one["kind"], one["share_of_test_rows"]) for one in found["findings"]] == [("duplicate_rows", 1)]
    assert found["request"]["options"] == {"features": list("abcd")}


@pytest.mark.parametrize(
    "odd",
    [
        pd.date_range("2020", periods=540),
        [*range(539), "5+"],
        [np.inf, *range(539)],
        [[1], [1, 2]] * 270,
        [None, 1] * 270,
    ],
)
def test_the_request_for_copies_takes_any_column_but_the_old_folds(odd):
    rows = measurements(540).assign(odd=odd)
    rows = pd.concat([rows, rows[:60]], ignore_index=True).assign(fold=np.random.default_rng(1).integers(0, 5, 600))
    folds = foldwise.split(rows, **foldwise.inspect(rows).request["options"]).folds
    assert (folds[:60] == folds[540:]).all()


def test_a_number_equals_itself_in_a_column_with_blanks():
    rows = {"a": ["x", "y", "x"], "b": ["1.0", None, "1"]}
    with pytest.raises(foldwise.LeakageError):
        foldwise.verify(features=rows, folds=["train", "train", "test"])


@pytest.mark.parametrize("digits", [1, 2, 3, 4])
def test_decimal_commas_are_numbers(api, digits):
    ids = np.arange(600) % 60
    rows = (measurements(60).loc[ids].reset_index(drop=True) + measurements(600) / 3).round(digits)
    rows["who"] = [f"P{number}" for number in ids]
    found = [api.table("/inspect", rows.to_csv(sep=";", decimal=mark, index=False)).json() for mark in ".,"]
    assert found[0] == found[1] and found[1]["findings"][0]["column"] == "who"


def test_a_blank_text_leaves_the_request():
    texts = sentences(random.Random(0), 200)
    parts = {"train": pd.DataFrame({"t": [None, *texts]}), "test": pd.DataFrame({"t": [None, *texts[:20]]})}
    with pytest.raises(foldwise.LeakageError):
        foldwise.verify(parts=parts, **foldwise.inspect(parts=parts).request["options"])
