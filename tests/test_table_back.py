"""`output=table`, the formats that tables are published in, and pins from what was stored."""

import csv
import datetime
import decimal
import gzip
import io
import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import foldwise
from conftest import problem
from foldwise import media
from interfaces import as_csv, as_parquet, command
from oracle import refusal

IDS = ["007", "007", "b", "c", "d", "d"]
FOLDS = foldwise.split(groups=IDS, n_splits=2).folds.tolist()
NOTES = ["=1+1", "NA", " padded ", "", "1.50", "é"]
TABLE = {"id": IDS, "note": NOTES}
QUERY = {"groups": "id", "n_splits": 2, "output": "table"}
FLAGS = "--groups=id", "--n-splits=2", "--output=table"


def back(api, body, media_type="text/csv", accept="*/*", **query):
    response = api.table("/folds", body, media_type, accept, **QUERY | query)
    assert response.status_code == 200, response.text
    return response


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("notes", [NOTES, ['"a, b"', '""', '"say ""hi"""', '"007"', "x", '"two\nlines"']])
@pytest.mark.parametrize(("before", "between"), [("", ""), ("\ufeff", ""), ("A title\n\n", "\n")])
def test_each_line_comes_back_as_it_was_sent(api, separator, ending, notes, before, between):
    lines = [separator.join(cells) for cells in [("id", '"note"'), *zip(IDS, notes, strict=True)]]
    body = before + ending.join(lines[:3]) + ending + between + ending.join(lines[3:])
    expected = "".join(f"{line}{separator}{fold}{ending}" for line, fold in zip(lines, ["fold", *FOLDS], strict=True))
    assert back(api, body.encode()).content.decode() == before.removeprefix("A title\n\n") + expected


@pytest.mark.parametrize(
    ("body", "query"),
    [
        ("id,x,\n1,a\n2,b\n", {}),
        ("id,x\n1,a,\n2,b,\n", {}),
        ("id,x\r1,a\r2,b\r", {}),
        ("id,x\n1,a\n,\n2,b\n,\n\n", {}),
        ("1,a\n2,b\n", {"header": "false", "groups": "0"}),
    ],
)
def test_odd_files_come_back_as_clean_tables(api, body, query):
    rows = list(csv.reader(io.StringIO(back(api, body, **query).text)))
    assert [row[:2] for row in rows[-2:]] == [["1", "a"], ["2", "b"]] and {row[2] for row in rows[-2:]} == {"0", "1"}
    assert rows[:-2] == ([] if query else [["id", "x", "fold"]])


TYPED = pa.table(
    {
        "id": IDS,
        "note": pa.array(NOTES).dictionary_encode(),
        "small": pa.array([1, None, 3, 4, 5, -6], pa.int8()),
        "when": pa.array([datetime.datetime(2024, 1, 2, 3)] * 6, pa.timestamp("ms", "Europe/Paris")),
        "price": [decimal.Decimal("1.50")] * 6,
        "tags": [["a", "b"], [], None, ["c"], ["d"], ["e"]],
    },
    metadata={"owner": "lab"},
)


def test_types_and_metadata_come_back(api):
    table = pq.read_table(io.BytesIO(back(api, as_parquet(TYPED), media.PARQUET).content))
    assert table.drop_columns("fold").equals(pq.read_table(io.BytesIO(as_parquet(TYPED))))
    assert table["fold"].to_pylist() == FOLDS and table.schema.metadata[b"owner"] == b"lab"


def test_text_is_guarded_only_where_it_becomes_csv(api):
    first = next(csv.DictReader(io.StringIO(back(api, as_parquet(TYPED), media.PARQUET, "text/csv").text)))
    assert (first["note"], first["tags"], first["when"]) == ("'=1+1", '["a","b"]', "2024-01-02 03:00:00Z")
    assert back(api, as_csv(TABLE), accept=media.TSV).text.splitlines()[1] == f"007\t=1+1\t{FOLDS[0]}"
    table = pq.read_table(io.BytesIO(back(api, as_csv(TABLE), accept=media.PARQUET).content))
    assert table.to_pydict() == {"id": IDS, "note": [note or None for note in NOTES], "fold": FOLDS}


RECORDS = [{"id": name, "n": 2**70 + row, **({"more": {"a": [1]}} if row == 2 else {})} for row, name in enumerate(IDS)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
FOLDED = [record | {"fold": fold} for record, fold in zip(RECORDS, FOLDS, strict=True)]


@pytest.mark.parametrize("text", [LINES, "\ufeff" + LINES.replace("\n", "\r\n\r\n"), LINES.strip()])
def test_json_lines(api, text):
    assert list(map(json.loads, back(api, text.encode(), media.JSON_LINES).text.splitlines())) == FOLDED
    assert back(api, text.encode(), media.JSON).text == back(api, LINES, media.JSON_LINES).text


def test_an_array_of_records_and_a_request_of_arrays(api):
    assert back(api, json.dumps(RECORDS, indent=1), media.JSON).json()["table"] == FOLDED
    assert api.folds(groups=IDS, n_splits=2, output="table", column="cv")["table"][0] == {
        "groups": "007",
        "cv": FOLDS[0],
    }


@pytest.mark.parametrize("line", ["{broken", "[1]", '{"id": 1} {"id": 2}'])
def test_a_faulty_json_line_is_named(api, line):
    assert problem(api.table("/folds", f"{LINES}\n{line}\n", media.JSON_LINES, groups="id"), 400)["line"] == 8


@pytest.mark.parametrize(
    "sentences", [['"Hello', "b", 'bye"', "d", "e", "f"], ['"Hi," he said', 'a "b"', '"', "d", '""x', "f"]]
)
def test_stray_quotes_in_a_corpus_are_text(api, sentences):
    body = "id\tsentence\n" + "".join(f"{name}\t{text}\n" for name, text in zip(IDS, sentences, strict=True))
    table = back(api, body, media.TSV, media.JSON).json()["table"]
    assert [(row["sentence"], row["fold"]) for row in table] == list(zip(sentences, FOLDS, strict=True))
    assert [line[:-2] for line in back(api, body, media.TSV).text.splitlines()[1:]] == body.splitlines()[1:]


def test_split_columns_and_their_name(api):
    body = as_csv({"t": range(6)})
    answer = api.table("/folds", body, accept="*/*", times="t", n_splits=2, output="table").text
    assert answer.split() == [
        "t,split_0,split_1",
        *"0,train,train 1,train,train 2,test,train 3,test,train 4,,test 5,,test".split(),
    ]
    assert api.table("/verify", answer, times="t").json()["valid"]
    assert (
        api.table("/folds", answer, accept="*/*", times="t", n_splits=1, output="table", column="cv")
        .text.split()[0]
        .endswith(",cv_0")
    )


def test_a_name_that_is_taken_is_refused_and_both_remedies_work(api):
    folded = back(api, as_csv(TABLE)).text
    assert "`column`" in problem(api.table("/folds", folded, **QUERY), 422)["detail"]
    assert back(api, folded, column="again").text.startswith("id,note,fold,again")
    assert back(api, folded, pinned="fold").text.split() == folded.split()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_python_gets_the_same_kind_of_table(splitter, kind):
    sent = kind(TABLE)
    table = splitter.split(sent, groups="id", n_splits=2).table
    assert type(table) is type(sent) and pa.table(table)["fold"].to_pylist() == FOLDS
    assert pa.table(sent).column_names == ["id", "note"]
    assert splitter.split(sent, groups="id", n_splits=2, output="table").to_arrow().to_pydict() == TABLE | {
        "fold": FOLDS
    }


def test_a_pandas_index_stays():
    frame = pd.DataFrame(TABLE, index=list("uvwxyz"))
    assert foldwise.split(frame, groups="id", n_splits=2).table["fold"].to_dict() == dict(
        zip("uvwxyz", FOLDS, strict=True)
    )


@pytest.mark.spark
def test_hugging_face_data_sets():
    import datasets

    rows = datasets.Dataset.from_dict(TABLE).select([5, 4, 3, 2, 1, 0])
    table = foldwise.split(rows, groups="id", n_splits=2).table
    assert isinstance(table, datasets.Dataset) and table.to_dict()["fold"] == FOLDS[::-1]
    parts = datasets.DatasetDict(train=rows.select([0, 2]), test=rows.select([3, 1]))
    assert refusal(foldwise.verify, parts, groups="id").violations[0]["rows"] == [1]


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "parquet", "arrow"])
@pytest.mark.parametrize("remote", [False, True])
def test_a_file_for_each_part(server, tmp_path, ending, remote):
    (tmp_path / "in.csv").write_text(as_csv(TABLE))
    url = [f"--url={server.url}"] if remote else []
    assert (
        command("split", tmp_path / "in.csv", *FLAGS[:2], "-o", tmp_path / "out" / f"{{part}}.{ending}", *url)[0] == 0
    )
    files = sorted((tmp_path / "out").iterdir())
    for fold, file in enumerate(files):
        table = foldwise.split(file, strategy="kfold", n_splits=2, column="again").table
        assert table["id"].to_pylist() == [name for name, own in zip(IDS, FOLDS, strict=True) if own == fold]
    assert len(files) == 2 and command("verify", *files, "--groups=id")[0] == 0


def test_rows_in_a_gap_get_a_file_too(tmp_path):
    (tmp_path / "in.csv").write_text(as_csv({"t": range(10)}))
    command("split", tmp_path / "in.csv", "--times=t", "--strategy=holdout", "--gap=2", "-o", tmp_path / "o/{part}.csv")
    files = sorted((tmp_path / "o").iterdir())
    assert {file.stem: len(file.read_text().split()) - 1 for file in files} == {"train": 6, "unused": 2, "test": 2}
    assert command("verify", *files, "--times=t", "--gap=2")[0] == 0


def test_a_folder_of_parquet_files(tmp_path):
    pq.write_to_dataset(pa.table(TABLE | {"site": list("aaabbb")}), tmp_path / "set", ["site"])
    pq.write_table(pa.table({"id": ["e"], "extra": [1]}), tmp_path / "set/site=b/z.parquet")
    (tmp_path / "set/_SUCCESS").touch()
    assert command("split", tmp_path / "set", "--groups=site", *FLAGS[1:], "-o", tmp_path / "out.parquet")[0] == 0
    table = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert (
        table["id"] == [*IDS, "e"]
        and table["extra"][-1] == 1
        and len(set(zip(table["site"], table["fold"], strict=True))) == 2
    )
    assert foldwise.verify(tmp_path / "set", groups="id", folds="site").valid


OLD = {"path": [f"p{number}/{scan}.png" for number in range(20) for scan in "ab"]}
NEW = {"path": [f"p{number}/c.png" for number in range(29, 4, -1)]}
DESIGN = {"groups": "path", "id_pattern": r"p(\d+)/", "n_splits": 3, "test_size": 0.25}
DESIGN_FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in DESIGN.items()]


def assert_kept(folds):
    before = foldwise.split(OLD, **DESIGN).folds[::2]
    assert list(map(str, folds))[:9:-1] == list(map(str, before[5:]))


@pytest.mark.parametrize("output", ["table", "groups"])
@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "jsonl", "json"])
def test_each_of_our_outputs_pins(api, tmp_path, output, ending):
    old, new, stored = tmp_path / "old.csv", tmp_path / "new.csv", tmp_path / f"stored.{ending}"
    old.write_text(as_csv(OLD))
    new.write_text(as_csv(NEW))
    assert command("split", old, *DESIGN_FLAGS, f"--output={output}", "-o", stored)[0] == 0
    assert_kept(json.loads(command("split", new, *DESIGN_FLAGS, "--pinned", stored, "--json")[1])["folds"])
    assert_kept(foldwise.split(NEW, **DESIGN, pinned=stored).folds)
    files = {"data": ("new.csv.gz", gzip.compress(new.read_bytes())), "pinned": (stored.name, stored.read_bytes())}
    assert_kept(api.post("/folds", files=files, data=DESIGN).json()["folds"])


def test_frames_series_and_columns_pin(splitter, ask_with_table):
    first = foldwise.split(pd.DataFrame(OLD), **DESIGN)
    by_id = pd.Series(first.groups["folds"], first.groups["ids"])
    for pinned in first.table, pl.DataFrame(first.table), first.table.set_index("path"), by_id:
        assert_kept(splitter.split(NEW, **DESIGN, pinned=pinned).folds)
    both = pd.concat([first.table, pd.DataFrame(NEW)], ignore_index=True)
    for pinned in "fold", both["fold"]:
        assert_kept(splitter.split(both, **DESIGN, pinned=pinned).folds[40:])
    earlier = [*first.table["fold"], *[None] * 25]
    assert_kept(
        ask_with_table(unnamed={"Fold": earlier}, **DESIGN | {"groups": both["path"].tolist()}, pinned="fold")["folds"][
            40:
        ]
    )


def test_folds_by_row_number_are_no_pins_and_the_remedy_works(api):
    first = api.folds(groups=IDS, n_splits=2, seed=3)
    assert "null for each new row" in api.refused(groups=[*IDS, "e"], n_splits=2, pinned=first)["detail"]
    assert api.folds(groups=[*IDS, "e"], n_splits=2, pinned=[*first["folds"], None])["folds"][:6] == first["folds"]
    assert "no ids" in refusal(groups=IDS, pinned=pd.DataFrame({"row": range(6), "fold": FOLDS})).detail
    stored = pd.DataFrame(TABLE | {"fold": FOLDS})
    assert "set_index" in refusal(foldwise.split, stored.iloc[:5], groups="id", pinned=stored["fold"]).detail


def test_a_folders_ids_keep_their_zeros_and_its_readme_is_passed_over(tmp_path):
    pq.write_to_dataset(pa.table(TABLE | {"id": ["007", "007", "008", "009", "010", "010"]}), tmp_path, ["id"])
    (tmp_path / "README.md").write_text("# Scans")
    assert foldwise.split(tmp_path, groups="id", n_splits=2).table["id"].to_pylist()[:3] == ["007", "007", "008"]


def test_files_of_earlier_splits_are_not_left_beside_new_ones(tmp_path):
    (tmp_path / "in.csv").write_text(as_csv(TABLE))
    words = "split", tmp_path / "in.csv", "--groups=id", "-o", tmp_path / "o/{part}.csv"
    assert [command(*words, f"--n-splits={count}")[0] for count in (3, 3, 2)] == [0, 0, 2]


def test_joined_files_keep_their_separator(tmp_path):
    (tmp_path / "a.csv").write_text("id;v;fold\n1;1,5;0\n")
    (tmp_path / "b.csv").write_text("id;v\n2;2,5\n")
    printed = command("split", tmp_path / "a.csv", tmp_path / "b.csv", *FLAGS, "--pinned=fold", "-o", "-")[1]
    assert printed == "id;v;fold\n1;1,5;0\n2;2,5;1\n"


@pytest.mark.parametrize("n_rows", [10, 1000])
def test_arrays_sent_as_json_come_back_in_plain_types_however_long(api, n_rows):
    fields = {"groups": [f"p{row % 10}" for row in range(n_rows)], "labels": [["a"], ["b"]] * (n_rows // 2)}
    answer = api.post("/folds", json=fields | {"output": "table"}, headers={"Accept": media.ARROW})
    schema = pa.ipc.open_stream(answer.content).schema
    assert schema.types[:2] == [pa.string(), pa.large_list(pa.string())]
