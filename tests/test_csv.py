"""CSV as people save it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import problem
from interfaces import command

HEADER = ["patient_id", "note", "dose", "seen"]
ROWS = [[str(row * 7 % 11), "fine", f"{row * 37 % 19}.5", f"2024-01-{row + 1:02}"] for row in range(24)]
QUERY = {"groups": "patient_id", "labels": "dose", "times": "seen", "strategy": "stratified_group_kfold", "n_splits": 3}


def text(rows=ROWS, header=HEADER, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in [header, *rows])


def changed(column, change):
    return [[change(cell) if place == column else cell for place, cell in enumerate(row)] for row in ROWS]


SAME = {
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "pipes": text(separator="|"),
    "space after commas": text(separator=", "),
    "byte order mark": "\ufeff" + text(),
    "CRLF": text(end="\r\n"),
    "CR": text(end="\r"),
    "no last newline": text()[:-1],
    "blank rows": "\n" + text(end="\n\n") + "  \n",
    "rows of separators": ",,,\n" + text([*ROWS, [""] * 4, [""] * 2]),
    "title": 'Doses by patient_id, "final"\npatient_id,,,\n\n' + text(),
    "sep line": "sep=;\n" + text(separator=";"),
    "header case and spaces": text(header=[" Patient ID ", "Note", "DOSE", "Seen "]),
    "wrapped header": text(header=['"patient\nid"', *HEADER[1:]]),
    "quoted": text([[f'"{cell}"' for cell in row] for row in ROWS]),
    "quoted separators": text(changed(1, lambda cell: '"a, ""b""\nc"')),
    "trailing separators": text(end=",\n"),
    "trailing separators on rows": text([[*row, ""] for row in ROWS]),
    "index column": text([[str(number), *row] for number, row in enumerate(ROWS)], ["", *HEADER]),
    "zero-padded ids": text(changed(0, lambda cell: cell.zfill(4))),
    "ids with a point": text(changed(0, lambda cell: cell + ".0")),
    "decimal commas": text(changed(2, lambda cell: cell.replace(".", ",")), separator=";"),
    "day first": text(changed(3, lambda cell: ".".join(reversed(cell.split("-"))))),
    "month first": text(changed(3, lambda cell: f"1/{int(cell[-2:])}/2024")),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_answer_as_a_clean_file(api, name):
    clean = api.table("/folds", text(), **QUERY).json()
    assert clean["n_rows"] == 24 and api.table("/folds", SAME[name], **QUERY).json() == clean


@pytest.mark.parametrize("charset", ["utf-16", "windows-1252"])
def test_the_declared_charset_is_used_and_never_guessed(api, charset):
    body = text(changed(0, lambda cell: f"é{cell}")).encode(charset)
    assert (
        "é1"
        in api.table("/folds", body, f"text/csv; charset={charset}", **QUERY, output="groups").json()["groups"]["ids"]
    )
    refused = problem(api.table("/folds", body, **QUERY), 400)
    assert refused["line"] == (1 if charset == "utf-16" else 2) and "charset=" in refused["detail"]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (text([*ROWS[:3], [], ROWS[3][:3], *ROWS[4:]]), 400, "Line 6 (row 3) has 3 cells"),
        (text([*ROWS, [*ROWS[0], "more"]]), 400, "Line 26 (row 24) has 5 cells"),
        (text([*ROWS[:3], ["1", "x", "1.5", '"2024-01-01'], *ROWS[4:]]), 400, "Line 5 (row 3) has a quote"),
        (text() + text(), 400, "Row 24 repeats the header"),
        (
            text(ROWS[:12]).replace("2024-01-", "01/").replace("\n", "/2024\n").replace("seen/2024", "seen"),
            422,
            "time_format",
        ),
        (text([["NA", *ROWS[0][1:]], *ROWS, ["", "x", "", ""], [" NULL", *ROWS[0][1:]]]), 422, "rows 0, 25 and 26"),
        (text(header=["patient", *HEADER[1:]]), 422, "Its columns are 'patient', 'note', 'dose' and 'seen'"),
        (text(header=["patient_id", "patient_id", "dose", "seen"]), 422, "2 columns could be"),
        (text([]), 422, "empty"),
        ("", 400, "no header"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_unclear_is_named(api, body, status, words):
    assert words in problem(api.table("/folds", body, **QUERY), status)["detail"]


def test_none_is_a_class_and_na_is_missing(api):
    answer = api.table("/folds", "id,y\n1,None\n2,NA\n3,None\n4,\n", groups="id", labels="y", n_splits=2).json()
    assert answer["diagnostics"]["splits"][0]["test_labels"] == {"None": 1, "(missing)": 1}


def test_a_table_with_no_column_named_lists_them(api):
    assert "'patient_id'" in problem(api.table("/folds", text()), 422)["detail"]
    assert api.table("/folds", text(), strategy="kfold").json()["n_rows"] == 24


PIECES = st.sampled_from(["id", "y", ",", ";", "\n", "\r", '"', " ", "1", "2", "NA", "\0", "\ufeff", "é"])


@given(st.lists(PIECES, max_size=25).map("".join))
def test_junk_is_read_or_refused(api, body):
    assert api.table("/folds", body, groups="id", n_splits=2).status_code in (200, 400, 422)


def test_points_beside_decimal_commas_are_not_taken_for_decimals(api):
    body = "id;dose;count\n1;0,5;1.200\n2;1,25;30\n3;2,5;1.170\n"
    query = {"groups": "id", "weights": "count", "n_splits": 2}
    assert problem(api.table("/folds", body, **query), 422)["code"] == "ambiguous_number"
    assert api.table("/folds", body, **query, decimal=",").json()["diagnostics"]["group_size"]["max"] == 1200


def test_one_mistyped_cell_does_not_turn_numbers_into_classes(api):
    body = text([*ROWS, ["1", "x", "about 3", "2024-01-30"]])
    assert problem(api.table("/folds", body, **QUERY), 422)["rows"] == [24]


@pytest.mark.parametrize(
    ("body", "column", "words"),
    [
        (
            "subject,role\n1,doctor\n2,nurse\n3,patient\n4,doctor\n5,nurse\n",
            "patient",
            "columns are 'subject' and 'role'",
        ),
        ("a,b,c\nx,y,z\nx,id,z\nu,v,w\nu,t,w\n", "id", "columns are 'a', 'b' and 'c'"),
        ("id\tnote\na\tone, two, three, four\nb\tx\n", "idd", "columns are 'id' and 'note'"),
        ('note,id,part\n"5 inch,a,train\nx,b,train\n"6 inch,c,train\nz,a,test\n', "id", "Line 2 (row 0) has a quote"),
        (
            'id;note;part\na;"great;train\nb;ok;test\nc;size 5";test\nd;x;train\n',
            "id",
            "Line 2 (row 0) has a quote",
        ),
        ('"id"\t"note"\n"1"\t"ann"\t\n"2"\t"ann"\t"x"\n"3"\t"bob"\t"y"\n', "id", "row.names=FALSE"),
        ("id\na\n\nb\nc\n\n", "id", "no id in row 1."),
        ("id;y\n1,23457E+17;1\n5;2\n", "id", "too large to be exact"),
        ("id,y\n1.23457E+11,1\n5,2\n", "id", "too large to be exact"),
    ],
)
def test_rows_are_never_lost_or_shifted(api, body, column, words):
    assert words in api.table("/folds", body, groups=column, n_splits=2).json()["detail"]


def test_a_quote_after_a_space_is_no_part_of_the_id(api):
    body = 'part, id\ntrain, "ann"\ntest, ann\ntest, bob\n'
    assert problem(api.table("/verify", body, groups="id", folds="part"), 422)["code"] == "leakage"


@pytest.mark.parametrize("line", [",,,", ",", '"","","",""'])
def test_a_row_of_separators_is_refused_only_where_the_answer_is_by_row_number(api, tmp_path, line):
    body = text([*ROWS[:5], [line], *ROWS[5:]])
    for accept in "application/json", "text/csv":
        assert problem(api.table("/folds", body, accept=accept, **QUERY), 422)["line"] == 7
    by_id = QUERY | {"output": "groups"}
    assert api.table("/folds", body, **by_id).json() == api.table("/folds", text(), **by_id).json()
    assert api.table("/scores", body, groups="patient_id", scores="dose").json()["n_rows"] == 24
    (file := tmp_path / "rows.csv").write_text(body)
    assert command("split", file, "--groups=patient_id")[0] == 0
    assert "Line 7" in command("split", file, "--groups=patient_id", "-o", tmp_path / "folds.csv")[2]


@pytest.mark.parametrize(
    ("lines", "column"),
    [
        ("7\t1 7\t0 8\t1 9\t0", "7"),
        ("0\t1 0\t0 8\t1 9\t0", "0"),
        ("7\t1 7\t0 8\t1 9\t0", "0"),
        ("p07;0,5 p07;1,5 p08;0,5 p09;2,5", "p07"),
        ("ann,x ann,y bob,x cy,y", "ann"),
        ("7 7 8 9", "7"),
        ("7\t1e-05 7\t0.3 8\t0.1 9\t0.2", "7"),
        ("7,NA 7,0.3 8,NA 9,0.2", "7"),
    ],
)
def test_a_file_without_a_header_loses_no_row(api, server, tmp_path, lines, column):
    body = lines.replace(" ", "\n")
    assert "header=false" in problem(api.table("/folds", body, groups=column, n_splits=2), 422)["detail"]
    answer = api.table("/folds", body, groups="0", header="false", n_splits=2).json()
    assert (answer["n_rows"], answer["diagnostics"]["n_groups"], answer["verify_options"]) == (4, 3, {})
    (file := tmp_path / "rows.tsv").write_text(body)
    flags = "--groups=0", "--header=false", "--n-splits=2", f"--url={server.url}"
    assert answer["fingerprint"] in command("split", file, *flags)[1]


@pytest.mark.parametrize(
    ("body", "query"),
    [
        ("0,1,2\n5,1,1\n6,2,1\n", {"groups": "0"}),
        ("land,2020,2021\nfr,1,1\nde,2,1\n", {"groups": "land", "labels": "2020"}),
        (",0\n0,5\n1,6\n", {"groups": "0"}),
        ("land,2020,2021\nfr,1,1\nde,2,1\n", {"strategy": "kfold"}),
        ("text,spam\nhello,ham\nbuy now,spam\n", {"strategy": "kfold", "labels": "spam"}),
        ("word,tag\nthe,DT\nword,NN\n", {"groups": "word"}),
        ("7,1\n5,1\n6,2\n", {"groups": "7", "header": "true"}),
        (",text\n0,a\n1,b\n", {"strategy": "kfold"}),
        (",text\nx,a\ny,b\n", {"strategy": "kfold"}),
        (",,text\n0,0,a\n1,0,b\n", {"strategy": "kfold"}),
        ("a,,c\n0,0,x\n1,0,y\n", {"strategy": "kfold"}),
    ],
)
def test_odd_headers_are_still_headers(api, body, query):
    assert api.table("/folds", body, n_splits=2, **query).json()["n_rows"] == 2


def test_an_empty_name_is_not_the_unnamed_index(api):
    body = SAME["index column"]
    for path, query in ("/folds", {}), ("/verify", {"folds": "patient_id"}):
        assert "`groups` is empty" in problem(api.table(path, body, groups="", **query), 422)["detail"]


@pytest.mark.parametrize(("name", "dose"), [("Total", None), (" GRAND TOTAL:", None), ("Sum", 18.0)])
def test_a_line_of_totals_is_no_group(ask, name, dose):
    ids = [f"p{row // 2}" for row in range(12)]
    refused = ask(groups=[*ids, name], labels=[1.5] * 12 + [dose])
    assert (refused["code"], refused["rows"]) == ("total_row", [12])
    assert ask(groups=[*ids, name])["code"] == "total_row"
    assert ask(groups=[*ids, name], labels=[1.5] * 13)["n_rows"] == 13
    assert ask(groups=["BP", "Shell", name], n_splits=2)["n_rows"] == 3
