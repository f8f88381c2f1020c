"""One table gives one answer, whatever carries it."""

import csv
import gzip
import io
import json
import random
import subprocess
import sys
from functools import partial
from urllib.parse import urlencode

import jiter
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from benchmarks.harness import as_json, as_table

import foldwise
from conftest import BATCHES, problem
from foldwise import formats, media
from foldwise.formats import json as json_format
from foldwise.formats import json_kernels
from foldwise.limits import IN_PROCESS
from foldwise.values.columns import decoded, to_values
from interfaces import command

DRAW = np.random.default_rng(0)
TABLE = pa.table(
    {
        "patient": [f"{number:05}" for number in DRAW.integers(0, 900, 3000)],
        "site": DRAW.integers(0, 40, 3000),
        "class": DRAW.choice(["a", "b", None], 3000),
        "dose": DRAW.normal(size=3000),
        "count": DRAW.integers(1, 5, 3000),
        "seen": np.datetime64("2024-01-01") + DRAW.integers(0, 10**7, 3000).astype("timedelta64[s]"),
    }
)
DESIGNS = [
    ({"groups": "patient", "labels": "class"}, {}),
    ({"groups": "site", "labels": "dose", "weights": "count"}, {"strategy": "holdout", "validation_size": 0.1}),
    ({"groups": "patient", "times": "seen"}, {"gap": "3d", "shared_groups": "partition", "n_splits": 3}),
    ({"groups": ["patient", "site"]}, {"combine_groups": "crossed", "n_splits": 2, "n_repeats": 2}),
    (
        {"groups": "site", "times": "seen"},
        {"strategy": "group_kfold", "inner": {"n_splits": 2, "shared_groups": "partition"}},
    ),
    ({"times": "seen"}, {"strategy": "holdout", "gap": "1d"}),
]


def as_query(fields):
    return {name: json.dumps(value) if isinstance(value, dict) else value for name, value in fields.items()}


def read_table(media_type, content):
    if media_type == media.CSV:
        return pyarrow.csv.read_csv(io.BytesIO(content))
    if media_type == media.TSV:
        return pyarrow.csv.read_csv(io.BytesIO(content), parse_options=pyarrow.csv.ParseOptions(delimiter="\t"))
    if media_type == media.JSON_LINES:
        return pa.Table.from_pylist(list(map(json.loads, content.splitlines())))
    if media_type == media.PARQUET:
        return pyarrow.parquet.read_table(io.BytesIO(content))
    return (pa.ipc.open_stream if media_type == media.ARROW else pa.ipc.open_file)(content).read_all()


@pytest.mark.parametrize(("columns", "options"), DESIGNS)
def test_every_interface_gives_the_same_fingerprint(api, server, tmp_path, columns, options):
    rows = json.loads(json.dumps(TABLE.to_pydict(), default=str))
    arrays = {
        field: rows[name] if isinstance(name, str) else {key: rows[key] for key in name}
        for field, name in columns.items()
    }
    query = as_query(columns | options)
    found = [api.folds(**arrays, **options)["fingerprint"], foldwise.split(TABLE, **columns, **options).fingerprint]
    with foldwise.Client(server.url) as client:
        found.append(client.split(TABLE.to_pandas(), **columns, **options).fingerprint)
    found += [api.table("/folds", as_table(kind, TABLE), kind, **query).json()["fingerprint"] for kind in media.TABLES]
    (file := tmp_path / "rows.csv").write_bytes(as_table(media.CSV, TABLE))
    flags = [f"--{name.replace('_', '-')}={one}" for name, value in query.items() for one in np.atleast_1d(value)]
    printed = subprocess.check_output([sys.executable, "-m", "foldwise", "split", file, *flags, "--json"])
    assert set(found) == {json.loads(printed)["fingerprint"]}


@pytest.mark.parametrize("media_type", media.TABLES)
@pytest.mark.parametrize(("columns", "options"), DESIGNS)
def test_a_returned_table_joined_to_its_input_passes_verify(api, media_type, columns, options):
    response = api.table("/folds", as_table(media_type, TABLE), media_type, media_type, **as_query(columns | options))
    folds = read_table(media_type, response.content)
    assert folds["row"].to_pylist() == list(range(3000))
    joined = {name: table[name] for table in (TABLE, folds) for name in table.column_names}
    checks = foldwise.split(TABLE, **columns, **options).verify_options
    checks |= {} if "split_0" in joined else {"folds": "fold"}
    verdict = api.table("/verify", as_table(media_type, joined), media_type, **as_query(columns | checks)).json()
    assert verdict["valid"] and verdict["fingerprint"] == response.headers["foldwise-fingerprint"]


@pytest.mark.parametrize("media_type", media.ANSWERS)
def test_every_call_answers_in_every_format_with_warnings_in_a_header(api, media_type):
    bodies = {
        "/folds": {"n_splits": 2},
        "/verify": {"folds": [0, 0, 1]},
        "/scores": {"scores": {"a": [1, 2, 3], "b": [1, 1, 2]}},
    }
    for (path, fields), n_rows in zip(bodies.items(), (3, 2, 3), strict=True):
        response = api.post(path, json={"groups": ["A", "a", "b"], **fields}, headers={"Accept": media_type})
        assert response.status_code == 200 and response.headers["content-type"].startswith(media_type)
        assert response.headers["foldwise-warnings"].startswith("ids_merged, few_groups")
        assert media_type not in media.TABLES or len(read_table(media_type, response.content)) == n_rows


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("*/*", media.JSON),
        ("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", media.JSON),  # Java's HttpURLConnection
        ("text/html, image/gif, *; q=.2", media.JSON),
        ("text/html,application/xml;q=0.9,*/*;q=0.8", media.JSON),
        ("text/html, text/csv;q=0.5, */*;q=0.1", media.CSV),
        ("text/html", media.HTML),
        ("text/html, application/json;q=0.9", media.HTML),
        ("text/html, */*;q=0", media.HTML),
        (", text/csv", media.CSV),
        ("text/csv;q=0.5,, ;q=1,", media.CSV),
        ("," * 60 + "text/html", media.HTML),
        (", ,", media.JSON),
        ("text/csv;q=0.5, application/json", media.JSON),
        ("*/*, text/csv", media.CSV),
    ],
)
def test_accept(api, accept, chosen):
    assert (
        api.post("/folds", json={"groups": list(range(5))}, headers={"Accept": accept})
        .headers["content-type"]
        .startswith(chosen)
    )


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_compressed_bodies(api, codec):
    body, headers = pa.compress(as_table(media.CSV, TABLE), codec, asbytes=True), {"Content-Encoding": codec}
    assert api.table("/folds", body, headers=headers, groups="site").json()["n_rows"] == 3000
    assert (
        problem(api.table("/folds", body[:-20], headers=headers, groups="site"), 400)["code"] == "invalid_compression"
    )


def test_gzip_members_are_all_read(api):
    body = gzip.compress(b"id\n1\n2\n3\n") + gzip.compress(b"4\n5\n6\n")
    assert api.table("/folds", body, headers={"Content-Encoding": "gzip"}, groups="id").json()["n_rows"] == 6


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"", {}, 400),
        (b'{"groups": [1, 2', {}, 400),
        (b'{"groups": ["\\ud800"]}', {}, 400),
        (b'{"groups": ["\xff"]}', {}, 400),
        (b"[" * 100_000, {}, 400),
        (b'{"groups": ' + b"[" * 50_000 + b"]" * 50_000 + b"}", {}, 400),
        (b"[1, 2]", {}, 422),
        (b"PAR1", {"Content-Type": media.PARQUET}, 400),
        (b"id\n1\n", {"Content-Type": media.ARROW}, 400),
        (b"{}", {"Content-Type": "application/xml"}, 415),
        (b"{}", {"Content-Type": "application/json; charset=rot13"}, 415),
        (b"{}", {"Content-Encoding": "br"}, 415),
        (b"{}", {"Accept": "image/png"}, 406),
    ],
    ids=lambda value: str(value)[:30],
)
def test_unreadable_bodies(api, body, headers, status):
    problem(api.post("/folds", content=body, headers=headers), status)


def test_curls_default_type_and_a_byte_order_mark_are_json(api):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert (
        api.post("/folds?n_splits=2", content=b'\xef\xbb\xbf{"groups": [1, 2]}', headers=headers).json()["n_splits"]
        == 2
    )
    assert problem(api.post("/folds?n_splits=2", json={"groups": [1, 2], "n_splits": 3}), 422)["field"] == "n_splits"


def test_bad_arrow_offsets_are_refused(api):
    body = as_table(media.ARROW, {"id": ["aaaa", "bbbb", "cccc"]}).replace(
        np.int32([4, 8]).tobytes(), np.int32([2**30, 8]).tobytes()
    )
    problem(api.table("/folds", body, media.ARROW, groups="id"), 400)


@pytest.mark.parametrize("media_type", [media.ARROW, media.PARQUET])
def test_damaged_tables_never_give_a_500(api, media_type):
    clean, draw = as_table(media_type, TABLE.slice(0, 20)), random.Random(0)
    for _ in range(150):
        body = bytearray(clean)
        body[draw.randrange(len(body))] = draw.randrange(256)
        assert (
            api.table("/folds", bytes(body), media_type, groups="patient", labels="class", times="seen").status_code
            < 500
        )


ARROW_COLUMNS = [
    pa.array([None] * 6),
    pa.array([True, False] * 3),
    pa.array(np.arange(6, dtype=np.float16)),
    pa.array(list("abcdef"), pa.string_view()),
    pa.array([b"a", b"\xff"] * 3),
    pa.array(["a", None, "b"] * 2).dictionary_encode(),
    pa.DictionaryArray.from_arrays([0, 1, 2] * 2, [7, 7, 9, 11]),
    pa.array([[1], [], None] * 2),
    pa.array([[[1]]] * 6),
    pa.array([{"a": 1}] * 6),
    pa.array([[("k", 1)]] * 6, pa.map_(pa.string(), pa.int8())),
    pa.array([[1, 2]] * 6, pa.list_view(pa.int8())),
    pa.array(range(6), pa.date32()),
    pa.array(range(6), pa.time64("us")),
    pa.array(range(6), pa.duration("s")),
    pa.array([(1, 2, 3)] * 6, pa.month_day_nano_interval()),
    pa.array([2**62, 0, 1] * 2, pa.timestamp("s", "UTC")),
    pa.array(range(6), pa.timestamp("ms", "No/Where")),
    pa.array(range(6), pa.decimal128(5, 2)),
    pa.array(["{", "1", "[2]"] * 2, pa.json_()),
    pa.RunEndEncodedArray.from_arrays([2, 4, 6], ["a", "b", "c"]),
    pa.UnionArray.from_sparse(pa.array([0] * 6, pa.int8()), [pa.array(range(6))]),
]


@pytest.mark.parametrize("column", ARROW_COLUMNS, ids=lambda column: str(column.type)[:24])
def test_any_arrow_type_in_any_field_is_used_or_refused(api, column):
    body = as_table(media.ARROW, {"odd": column, "id": range(6)})
    for field in ("groups", "labels", "times", "weights", "features", "folds", "scores"):
        path = {"folds": "/verify", "scores": "/scores"}.get(field, "/folds?n_splits=2")
        query = urlencode({"groups": "id", field: "odd"})
        response = api.post(
            f"{path}{'&' if '?' in path else '?'}{query}", content=body, headers={"Content-Type": media.ARROW}
        )
        assert response.status_code in (200, 400, 422), (field, response.text)


VALUES = [
    1,
    -7,
    2**63,
    2**53 + 1,
    0.5,
    1e300,
    2.0,
    "a",
    "",
    "a,b",
    '"',
    "é",
    "[1]",
    " ",
    None,
    True,
    [1],
    [],
    [2, 3.5],
    ["b"],
    ["]", "b"],
    {"k": "v"},
    {},
]


@pytest.mark.parametrize("seed", BATCHES)
def test_long_json_arrays_are_read_as_short_ones_are(seed, tmp_path, monkeypatch):
    """A long array has a quicker way in, which space before its first value is enough to take."""
    taken = []

    def noting(read, text):
        taken.append(array := read(text))
        return array

    def answer(body):
        (tmp_path / "request.json").write_text(body)
        return command("split", tmp_path / "request.json", "--json")[1]

    for name in "plain_array", "array_of_numbers":
        monkeypatch.setattr(json_format, name, partial(noting, getattr(json_format, name)))
    draw = random.Random(seed)
    for _ in range(300):
        pool = draw.sample(VALUES, draw.choice([1, 2, 2, 3]))
        text = json.dumps(
            [draw.choice(pool) for _ in range(6)],
            ensure_ascii=False,
            indent=draw.choice([None, 1]),
            separators=draw.choice([(",", ":"), None]),
        )
        field = draw.choice(["labels", "labels", "groups", "features", "times", "weights"])
        groups = "" if field == "groups" else '"groups": [1,2,3,4,5,6], '
        short, long = (
            answer(f'{{{groups}"n_splits": 2, "{field}": [{space}{text[1:]}}}') for space in ("", " " * 20_000)
        )
        assert short == long, (field, text)
    assert sum(array is not None for array in taken) > 20, "The quicker way was hardly taken."


def test_callers_text_in_a_csv_answer_is_no_formula(api):
    ids = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=x", " =y", "-5", 'a,"b"\nc']
    answer = api.post("/folds", json={"groups": ids, "output": "groups"}, headers={"Accept": "text/csv"})
    header, *rows = csv.reader(io.StringIO(answer.text))
    assert header == ["group", "fold"]
    assert {row[0] for row in rows} == {f"'{name}" for name in ids[:6]} | set(ids[6:])
    keys = {"groups": {"=a": [1, 2], "b": [1, 2]}, "n_splits": 2, "output": "groups"}
    assert api.post("/folds", json=keys, headers={"Accept": "text/csv"}).text.startswith("'=a,b,fold\n")


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("groups", [f"{',' * (row % 2)}id{row % 999}," for row in range(300_000)]),
        ("groups", [*(f"id{row % 999}" for row in range(300_000)), 7, "x\n"]),
        ("groups", [*range(300_000), "7", None]),
        ("groups", [2**53 + 1, 2**53, *range(300_000), 0.5]),
        ("times", [*range(300_000), 0.5]),
        ("features", [*([row % 999, 1] for row in range(300_000)), [0.5, 1]]),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_json_arrays_of_several_megabytes_are_read_whole(api, field, values):
    fields = {field: values, "output": "diagnostics", "missing_groups": "separate"}
    assert api.folds(**fields)["diagnostics"] == foldwise.split(**fields).diagnostics


@pytest.mark.parametrize("odd", [["b"], {"k": "v"}])
def test_a_list_among_long_compact_strings_is_not_flattened(api, odd):
    body = json.dumps({"groups": ["a"] * 9000 + [odd, "c"]}, separators=(",", ":"))
    assert problem(api.post("/folds", content=body), 422)["rows"] == [9000]


def test_far_dates_in_sparks_parquet_stay_in_the_future(api):
    times, file = np.array(["2999-12-31", "2024-01-01", "2024-01-02"], "datetime64[us]"), io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"t": times}), file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert api.table("/folds", file.getvalue(), media.PARQUET, times="t", n_splits=1).json()["splits"][0]["test"] == [0]


@pytest.mark.parametrize("n_rows", [11, 1000, 1001, 100_000, 100_001, 1_000_010])
def test_index_lists_are_those_made_in_process(api, n_rows):
    """Rows in time order leave long stretches out of a side, and rows in no order leave none."""
    for times in np.arange(n_rows), np.random.default_rng(0).permutation(n_rows):
        design = {"strategy": "holdout", "test_size": 0.3, "validation_size": 0.1}
        answer = api.post("/folds", content=as_json(times=times, **design))
        (split,), expected = orjson.loads(answer.content)["splits"], foldwise.split(times=times, **design).folds
        assert int(answer.headers["content-length"]) == len(answer.content)
        assert list(split) == ["train", "validation", "test"]
        for side, rows in split.items():
            assert np.array_equal(rows, np.flatnonzero(expected == side))


@pytest.mark.parametrize("seed", range(3))
def test_long_arrays_of_ids_are_read_as_python_reads_them(api, seed):
    """Texts of every length around a word's eight bytes, and integers of every length, however they are spaced."""
    draw = random.Random(seed)
    for _ in range(25):
        texts = ["x" + "".join(draw.choices("ab,]é#!", k=draw.randrange(26))) for _ in range(60)]
        longest = draw.choice([3, 18, 19])
        numbers = [draw.choice([1, -1]) * draw.randrange(10 ** draw.randint(1, longest)) for _ in range(60)]
        ids = draw.choices(draw.choice([texts, numbers, [*texts, 'x"\\']]), k=900)
        spacing = draw.choice([{"indent": "\t"}, {"separators": (" ,\r\n", ":")}, {"separators": (",", ":")}])
        body = json.dumps({"output": "groups", "groups": ids}, ensure_ascii=False, **spacing)
        answer = api.post("/folds", content=body).json()
        assert set(answer["groups"]["ids"]) == set(ids)
        assert answer["fingerprint"] == foldwise.split(groups=ids).fingerprint


def test_two_ids_with_one_hash_stay_two(monkeypatch, tmp_path):
    monkeypatch.setattr(json_kernels, "hash_strings", lambda offsets, data, seed, hashes: hashes.fill(7))
    (tmp_path / "request.json").write_text(json.dumps({"groups": [f"patient {row % 10}" for row in range(1000)]}))
    assert json.loads(command("split", tmp_path / "request.json", "--json")[1])["diagnostics"]["n_groups"] == 10


@pytest.mark.parametrize("seed", BATCHES)
def test_a_damaged_long_request_is_read_as_a_strict_parser_reads_it(seed):
    draw, n_valid = random.Random(seed), 0
    for _ in range(1500):
        groups = draw.choices(draw.choice([["", "a", "a longer id", "é"], [0, 7, -12, 10**17]]), k=5)
        fields = [("n_splits", 2), ("groups", groups), ("labels", [0, 1, 0, 1, 10]), ("strategy", "group_kfold")]
        text = json.dumps(dict(draw.sample(fields, 4)), ensure_ascii=False)
        at = draw.randrange(len(text))
        text = text[:at] + draw.choice([*'"\\[]{},:-0.e \n\x0b\x00', '"""""""', ""]) + text[at + draw.randint(0, 1) :]
        body = text.replace(": [", ": [" + " " * 2000).encode()
        try:
            expected = jiter.from_json(body, catch_duplicate_keys=True)
        except ValueError:
            with pytest.raises(foldwise.FoldwiseError):
                formats.read("folds", body, media.Format(media.JSON), {}, IN_PROCESS)
            continue
        request = formats.read("folds", body, media.Format(media.JSON), {}, IN_PROCESS)
        columns = {name: to_values(decoded(arrays[name])) for name, arrays in request.columns.items()}
        assert columns | request.options == expected
        n_valid += 1
    assert n_valid > 200


@pytest.mark.parametrize("n_splits", [10, 11])
def test_a_long_column_of_folds_is_the_one_made_in_process(api, n_splits):
    fields = {"n_rows": 150_000, "strategy": "kfold", "n_splits": n_splits, "output": "folds"}
    assert api.folds(**fields)["folds"] == foldwise.split(**fields).folds.tolist()
