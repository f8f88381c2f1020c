"""Separate train and test files, splits that list ids, and ids inside names."""

import ast
import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import foldwise
from conftest import problem
from foldwise.python import keywords, write_keywords
from interfaces import as_csv, as_parquet, command
from oracle import codes, refusal

PARTS = {"train": {"id": [1, 2, 2, 3]}, "valid": {"id": [4, 5]}, "test": {"id": [6, 2, 7, 5]}}
LEAKS = [("train", "test", [1, 2], [1], 0.25), ("valid", "test", [1], [3], 0.25)]


def pairs(found):
    return [
        (
            Path(one["train_part"]).stem,
            Path(one["part"]).stem,
            one["train_rows"],
            one["rows"],
            one["share_of_test_rows"],
        )
        for one in found["violations"]
    ]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text(as_csv(PARTS["train"]))
    Path("valid.jsonl").write_text('{"ID": "4"}\n{"ID": "05"}\n')
    Path("test.parquet").write_bytes(as_parquet(PARTS["test"]))
    return ["test.parquet", "train.csv", "valid.jsonl"]


def test_every_way_names_the_parts_and_their_own_rows(api, server, splitter, files):
    uploads = {Path(file).stem: (file, Path(file).read_bytes()) for file in files}
    for found in (
        api.refused("/verify", parts=PARTS, groups="id"),
        api.refused("/verify", parts={name: {"groups": part["id"]} for name, part in PARTS.items()}),
        api.refused(
            "/verify", parts={name: [{"id": one} for one in part["id"]] for name, part in PARTS.items()}, groups="id"
        ),
        problem(api.post("/verify?groups=id", files=uploads), 422),
        refusal(splitter.verify, parts={name: pd.DataFrame(part) for name, part in PARTS.items()}, groups="id").extra,
        refusal(splitter.verify, parts={name: part["id"] for name, part in PARTS.items()}).extra,
        refusal(splitter.verify, parts={Path(file).stem: file for file in files}, groups="id").extra,
        json.loads(command("verify", *files, "--groups=id", "--json", f"--url={server.url}")[1]),
    ):
        assert pairs(found) == LEAKS
    first = found["violations"][0]
    assert (first["train_file"], first["file"]) == ("train.csv", "test.parquet")
    assert "'train.csv' and 'test.parquet'" in first["message"] and "25.0%" in first["message"]


@pytest.mark.parametrize(
    ("names", "valid"),
    [
        (["b_train.csv", "a_test.csv"], True),
        (["test/data.csv", "train/data.csv"], False),
        (["2023.csv", "2024.csv"], True),
        (["latest.csv", "contest.csv"], True),
        (["TestSet.csv", "other.csv"], False),
    ],
)
def test_names_or_else_the_order_say_which_is_earlier(api, names, valid):
    parts = {name: {"times": [time]} for time, name in enumerate(names)}
    assert api.post("/verify", json={"parts": parts}).json()["valid"] is valid


def test_files_of_one_side_may_share_groups_and_folds_may_not(api):
    assert api.ok("/verify", parts={"train-0": [1], "train-1": [1], "test": [2]})["valid"]
    found = api.refused("/verify", parts={"0": [1], "1": [2], "2": [3, 1], "test": [4, 2]})
    assert pairs(found) == [("0", "2", [0], [1], 0.5), ("1", "test", [0], [1], 0.5)]
    assert api.refused("/verify", parts={"train": [1]})["code"] == "invalid_splits"


def test_every_offending_row_can_be_written(api, files):
    assert command("verify", *files, "--groups=id", "--output=rows", "-o", "leaks.csv")[0] == 1
    rows = [
        (row["part"], row["side"], row["row"], row["id"])
        for row in csv.DictReader(Path("leaks.csv").read_text().splitlines())
    ]
    assert rows[:3] == [
        ("test.parquet", "test", "1", "2"),
        ("train.csv", "train", "1", "2"),
        ("train.csv", "train", "2", "2"),
    ]
    many = {"groups": [*range(100)] * 2, "folds": ["train"] * 100 + ["test"] * 100, "output": "rows"}
    response = api.post("/verify", json=many, headers={"Accept": "text/csv"})
    assert response.status_code == 422 and sorted(pd.read_csv(io.StringIO(response.text))["row"]) == list(range(200))
    clean = api.post("/verify", json=many | {"groups": list(range(200))}, headers={"Accept": "text/csv"})
    assert (clean.status_code, clean.text) == (200, "split,inner,kind,key,side,row,group\n")


def test_a_fault_names_its_file(files):
    Path("more.csv").write_text("id,x\n8,a\n,b\n")
    assert "row 1 of 'more.csv'" in command("verify", "train.csv", "test=more.csv", "--groups=id")[2]
    assert (
        "In 'train.csv': The table has no column 'x' for --groups"
        in command("verify", "train.csv", "more.csv", "--groups=x")[2]
    )


def test_a_form_that_is_cut_short_is_refused(api):
    body = b'--x\r\nContent-Disposition: form-data; name="data"; filename="a.csv"\r\n\r\nid\n1\n2\n3\n4\n5\n6'
    kind = "multipart/form-data; boundary=x"
    assert problem(api.table("/folds", body, kind, groups="id"), 400)["code"] == "invalid_form"
    assert problem(api.table("/folds", body, "multipart/form-data", groups="id"), 400)["code"] == "invalid_form"
    assert api.table("/folds", body + b"\r\n--x--\r\n", kind, groups="id").json()["n_rows"] == 6


NNUNET = [{"train": ["p1_a", "p2_a"], "val": ["p1_b", "p3_a"]}]


def test_splits_may_list_ids(api, splitter):
    assert api.post("/verify", json=NNUNET).json()["valid"]
    assert api.post("/verify", params={"id_pattern": r"(p\d)_"}, json=NNUNET).json()["violations"][0]["groups"] == [
        "p1"
    ]
    cases = {"case": ["p3_a", "p1_b", "p1_a", "p2_a", "p2_a", "p9_a"], "patient": [3, 1, 1, 2, 2, 9]}
    (found,) = refusal(splitter.verify, cases, groups=["case", "patient"], splits=NNUNET).violations
    assert (found["key"], found["rows"], found["train_rows"]) == ("patient", [1], [2])
    assert "lacks" in refusal(splitter.verify, cases, groups="patient", splits=NNUNET).detail
    assert api.ok("/verify", times=[1, 2, 3], splits=[{"train": [0], "val": [1], "test": [2]}])["valid"]
    assert api.refused("/verify", splits=[{"train": ["a"], "val": ["a", "b"]}])["code"] == "leakage"


PATHS = [f"site{row % 2}/Patient{row % 6:02}/(x)_{row}.png" for row in range(18)]


@pytest.mark.parametrize("pattern", [r"Patient(\d+)", r"(?i)(?:patient)(?P<who>[0-9(]+)/\(", r"[(]?t0*(\d+)/"])
def test_a_pattern_gives_the_folds_of_the_ids(ask, pattern):
    expected = foldwise.split(groups=[row % 6 for row in range(18)], n_splits=3).folds.tolist()
    answer = ask(groups=PATHS, id_pattern=pattern, n_splits=3)
    assert answer["folds"] == expected and answer["verify_options"] == {"id_pattern": pattern}


def test_several_capture_groups_or_patterns_are_several_keys(api):
    found = api.folds(groups=PATHS, id_pattern=r"(?P<site>site\d)/(Patient\d+)", n_splits=2)["diagnostics"]
    assert found["keys"] == {"site": 2, "groups_2": 6}
    groups = {"path": PATHS, "scanner": [f"s{row % 3}" for row in range(18)]}
    for patterns in {"path": r"Patient(\d+)"}, [r"Patient(\d+)", "(.*)"]:
        assert api.folds(groups=groups, id_pattern=patterns, n_splits=3)["diagnostics"]["keys"] == {
            "path": 6,
            "scanner": 3,
        }


@pytest.mark.parametrize(
    ("pattern", "code"),
    [
        (r"site0/Patient(\d+)", "id_unmatched"),
        (r"Patient(x*)", "id_unmatched"),
        (r"Patient\d+", "invalid_option"),
        (r"(?<=Patient)(\d+)", "invalid_option"),
        (r"(\d+", "invalid_option"),
        ({"nope": "(.)"}, "invalid_option"),
    ],
)
def test_a_pattern_that_finds_no_id_is_refused(api, pattern, code):
    assert api.refused(groups=PATHS, id_pattern=pattern)["code"] == code


def test_a_pattern_that_backtracking_never_finishes(api):
    assert api.refused(groups=["a" * 50_000] * 5, id_pattern="^(?:(a+)+)b")["code"] == "id_unmatched"


def test_the_command_speaks_of_flags_and_its_remedies_work(tmp_path):
    tags = ["|".join(tag for bit, tag in enumerate("abcde") if row >> bit & 1) for row in range(1, 32)]
    (file := tmp_path / "in.csv").write_text(as_csv({"id": [row // 2 for row in range(31)], "y": tags, "t": range(31)}))
    for flags, said, remedy in [
        (["--labels=y", "--balance=hash", "--n-splits=2"], "set --strategy to group_kfold.", "--strategy=group_kfold"),
        (["--labels=y", "--strict"], "set --label-separator to '|'", "--label-separator=|"),
        (["--n-splits=20"], "Ask for fewer folds", None),
        (["--n-repeats=2", "--output=folds"], "--output folds cannot", None),
    ]:
        code, _, errors = command("split", file, "--groups=id", *flags)
        assert code == 2 and said in errors and "`" not in errors
        assert remedy is None or command("split", file, "--groups=id", *flags, remedy)[0] == 0
    assert "--label-separator" in command("split", file, "--groups=id", "--labels=y")[1]
    assert "joined_labels" not in codes(
        foldwise.split(groups=range(60), labels=[f"{a} {b}" for a in "xyz" for b in "uv"] * 10)
    )


def test_the_keywords_are_those_of_the_models():
    assert ast.dump(ast.parse(write_keywords.source())) == ast.dump(ast.parse(Path(keywords.__file__).read_text())), (
        "make spec"
    )


@pytest.mark.long
def test_a_type_checker_finds_a_wrong_keyword(tmp_path):
    lines = [
        "import foldwise",
        "foldwise.split(groups=[1], n_splits=3, gap='7d', inner={'n_splits': 2})",
        "foldwise.split(groups=[1], nsplits=3)",
        "foldwise.Splitter(strategy='groupkfold')",
        "foldwise.Client('x').verify(time_check=3)",
    ]
    (tmp_path / "use.py").write_text("\n".join(lines))
    done = subprocess.run([sys.executable, "-m", "mypy", tmp_path / "use.py"], capture_output=True, text=True)
    assert [line.split(":")[1] for line in done.stdout.splitlines() if "use.py" in line and ": error" in line] == [
        "3",
        "4",
        "5",
    ]


@pytest.mark.parametrize("names", [["train", "dev", "eval"], ["x_train", "val", "dev", "test"]])
def test_different_words_are_different_parts(api, names):
    found = api.refused("/verify", parts=dict(zip(names, [[1], [2], [2], [3]], strict=False)))
    assert pairs(found) == [(names[1], names[2], [0], [0], 1)]
