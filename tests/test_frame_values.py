"""Whatever the types, names and weights, `assign_folds` returns each row once, with the fold that `split` gives it."""

from datetime import date, time, timedelta
from decimal import Decimal
from itertools import count
from uuid import UUID

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import foldwise
from frame_engines import ENGINES, LAZY, assert_folds_of_raw_rows, assign, collect, load, spark
from oracle import refusal

__all__ = ["spark"]  # a fixture

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = np.arange(600)
TOGETHER = {"missing_groups": "together"}


def table_of(**columns):
    return pa.table({"row": np.arange(len(next(iter(columns.values())))), **columns})


def repeated(values, kind=None):
    """Each value, and a null, in several rows."""
    return pa.array([*values, None], kind).take(ROWS[:200] % (len(values) + 1))


NEGATIVE_NAN = np.copysign(np.nan, -1)
SOME = range(12)
KEYS = {
    "floats": repeated([0.0, -0.0, np.nan, NEGATIVE_NAN, 0.1, 1e-7, *SOME], pa.float64()),
    "float32": repeated([0.0, -0.0, np.nan, NEGATIVE_NAN, 0.1, *SOME], pa.float32()),
    "text": repeated(["P1", "p1", "p1 ", "", " ", "é", "e\u0301", "a\0b", "7", "7.0", *"abcdefg"]),
    "nanoseconds": repeated([1_700_000_000 * 10**9 + step for step in SOME], pa.timestamp("ns")),
    # Hours around a change of the clocks, in which one wall time comes twice.
    "zoned": repeated([(1_698_530_400 + 1800 * step) * 10**6 for step in SOME], pa.timestamp("us", "Europe/Paris")),
    "naive": repeated([(1_679_788_800 + 1800 * step) * 10**6 for step in SOME], pa.timestamp("us")),
    "dates": repeated([date(1500 + 50 * step, 1, 1) for step in SOME]),
    "clock times": repeated([time(step, 0, 0, step) for step in SOME]),
    "durations": repeated([timedelta(hours=step) for step in SOME]),
    "decimals": repeated([Decimal(10**25 + step).scaleb(-2) for step in SOME], pa.decimal128(30, 2)),
    "bytes": repeated([bytes([255 - step, 0, step]) for step in SOME]),
    "large integers": repeated([2**62 + step for step in SOME]),
    "categories": repeated([f"p{step}" for step in SOME]).dictionary_encode(),
    "booleans": repeated([True, False]),
    "all null": pa.nulls(200),
    "all null text": pa.nulls(200, pa.string()),
}
NOT_HELD = {("spark", "nanoseconds"), ("spark", "clock times"), ("duckdb", "durations")}


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(params=LAZY)
def lazy_engine(request):
    return request.param


@pytest.mark.parametrize("kind", KEYS)
def test_keys_and_labels_of_each_type(request, engine, kind):
    if (engine, kind) in NOT_HELD:
        pytest.skip("the engine has no such type")
    other = pa.array(ROWS[:200] % 7, mask=ROWS[:200] % 7 == 0)
    frame = load(request, engine, table_of(key=KEYS[kind], other=other, y=ROWS[:200] % 3))
    assert_folds_of_raw_rows(engine, frame, groups=["key", "other"], combine_groups="composite", labels="y", **TOGETHER)
    assert_folds_of_raw_rows(engine, frame, groups="other", labels="key", n_splits=3, **TOGETHER)


@pytest.mark.parametrize("kind", ["floats", "text", "nanoseconds", "decimals"])
@pytest.mark.parametrize("id_match", ["normalized", "exact"])
def test_a_single_key_with_nulls(request, engine, kind, id_match):
    if (engine, kind) in NOT_HELD:
        pytest.skip("the engine has no such type")
    frame = load(request, engine, table_of(key=KEYS[kind]))
    assert_folds_of_raw_rows(engine, frame, groups="key", id_match=id_match, **TOGETHER)


def test_both_zeros_are_one_group(request, engine):
    x = np.linspace(-5, 5, 1000)
    frame = load(request, engine, table_of(key=np.round(x), y=x > 0))
    assert_folds_of_raw_rows(engine, frame, groups="key", labels="y")


CASED = table_of(
    id=[f"{'Pp'[row // 30 % 2]}{row % 30}" for row in ROWS], y=[["a", "A", "b"][row // 30 % 3] for row in ROWS]
)


@pytest.mark.parametrize("id_match", ["normalized", "exact"])
@pytest.mark.parametrize(
    ("settings", "columns"),
    [({}, "row, id COLLATE NOCASE AS id, y COLLATE NOCASE AS y"), ({"default_collation": "nocase"}, "*")],
)
def test_duckdb_collations(settings, columns, id_match):
    connection = duckdb.connect(config=settings)
    frame = connection.from_arrow(CASED).project(columns)
    assert_folds_of_raw_rows("duckdb", frame, groups="id", labels="y", id_match=id_match)


@pytest.mark.spark
@pytest.mark.parametrize("id_match", ["normalized", "exact"])
def test_spark_collations(spark, id_match):
    frame = spark.createDataFrame(CASED).selectExpr("row", "id COLLATE UTF8_LCASE AS id", "y COLLATE UNICODE_CI AS y")
    assert_folds_of_raw_rows("spark", frame, groups="id", labels="y", id_match=id_match)


@pytest.mark.parametrize(
    "key",
    [
        "md5(n::VARCHAR)::UUID",
        "(1::HUGEINT << 100) + n",
        "(1::UHUGEINT << 100) + n::UHUGEINT",
        "chr(97 + n::INTEGER)::ENUM('a', 'b', 'c', 'd', 'e', 'f', 'g')",
        "make_timestamp(n * 1000000)::TIMESTAMP_S",
        "to_json(n)",
    ],
)
def test_duckdbs_own_types(key):
    connection = duckdb.connect()
    frame = connection.sql(f"SELECT range AS row, nullif(range % 7, 3) AS n, {key} AS key FROM range(70)")
    assert_folds_of_raw_rows("duckdb", frame, groups="key", **TOGETHER)


@pytest.mark.parametrize("name", ["polars", "lazy polars", "sent polars"])
@pytest.mark.parametrize(
    "key",
    [
        pl.Series([2**100 + step for step in SOME], dtype=pl.Int128),
        pl.Series([2**127 + step for step in SOME], dtype=pl.UInt128),
        pl.Series(list("abcdefghijkl"), dtype=pl.Enum(list("zlkjihgfedcba"))),
        pl.Series([step / 10 for step in SOME], dtype=pl.Float16),
    ],
)
def test_polars_own_types(name, key):
    frame = pl.DataFrame({"key": key.extend_constant(None, 1).gather(ROWS % 13), "row": ROWS})
    folded = assign(name, frame.lazy() if name == "lazy polars" else frame, groups="key", **TOGETHER)
    expected = foldwise.split(frame, groups="key", **TOGETHER)
    assert folded.lazy().sort("row").collect()["fold"].to_list() == expected.folds.tolist()


def on_dask(frame):
    """Partitions that hold the very objects of `frame`; the last is empty."""
    parts = [frame.iloc[start : start + 50] for start in range(0, len(frame) + 50, 50)]
    return dd.from_map(lambda part: part, parts, meta=frame.iloc[:0], enforce_metadata=False)


@pytest.mark.parametrize("name", ["pandas", "sent pandas", "dask"])
@pytest.mark.parametrize(
    "key",
    [
        pd.PeriodIndex([None, *pd.period_range("2020-01", periods=11, freq="M")]).take(ROWS % 12),
        pd.Categorical(ROWS % 12, categories=range(20, -1, -1)),
        pd.cut(ROWS, 12),
        pd.array([None if row % 12 == 0 else 2**60 + row % 12 for row in ROWS], "Int64"),
        [UUID(int=row % 12) for row in ROWS],
        [2**70 + int(row) % 12 for row in ROWS],
        [None] * 100 + [int(row) % 12 for row in ROWS[:200]] + [f"p{row % 12}" for row in ROWS[:275]] + [7] * 25,
    ],
    ids=["periods", "categories", "intervals", "nullable", "uuids", "128 bits", "mixed"],
)
def test_pandas_own_types(name, key):
    frame = pd.DataFrame({"key": key, "y": ROWS % 5})
    with dask.config.set({"dataframe.convert-string": False}):
        folded = assign(name, on_dask(frame) if name == "dask" else frame, groups="key", labels="y", **TOGETHER)
        folded = folded.compute() if name == "dask" else folded
    assert folded["fold"].tolist() == foldwise.split(frame, groups="key", labels="y", **TOGETHER).folds.tolist()


@pytest.mark.parametrize("name", ["pandas", "sent pandas", "dask"])
def test_a_key_may_be_an_index_level(name):
    frame = pd.DataFrame({"y": ROWS % 3}, index=pd.Index(ROWS // 20, name="patient"))
    folded = assign(name, dd.from_pandas(frame, npartitions=3) if name == "dask" else frame, groups="patient")
    folded = folded.compute() if name == "dask" else folded
    pd.testing.assert_frame_equal(folded.drop(columns="fold"), frame)
    assert folded["fold"].tolist() == foldwise.split(groups=ROWS // 20).folds.tolist()


def test_keys_may_be_levels_of_a_multiindex():
    index = pd.MultiIndex.from_arrays([ROWS % 30, ROWS % 4], names=["patient", "site"])
    folded = foldwise.assign_folds(pd.DataFrame(index=index), groups="patient", labels="site")
    assert folded["fold"].tolist() == foldwise.split(groups=ROWS % 30, labels=ROWS % 4).folds.tolist()


ODD_NAMES = ["a.b", "a b c", 'say "x"', "it's", "tick`s", "*", "^r.*$", "select", "size", "weight", "c0", "1"]


@pytest.mark.parametrize("start", range(0, len(ODD_NAMES), 3))
def test_names_are_not_syntax(request, engine, start):
    frame = load(request, engine, table_of(**{name: ROWS % (9 + step) + 1 for step, name in enumerate(ODD_NAMES)}))
    groups, labels, weights = ODD_NAMES[start : start + 3]
    assert_folds_of_raw_rows(engine, frame, groups=groups, labels=labels, weights=weights, column='the.`new` "fold"')


@pytest.mark.parametrize("name", ["pandas", "arrow", "duckdb", pytest.param("spark", marks=pytest.mark.spark)])
def test_unused_names_may_repeat(request, name):
    frame = load(request, name, table_of(g=ROWS % 30, x=ROWS, z=-ROWS))
    header = ["row", "g", "x", "x"]
    rename = {
        "pandas": lambda: frame.set_axis(header, axis=1),
        "arrow": lambda: frame.rename_columns(header),
        "duckdb": lambda: frame.project("row, g, x, z AS x"),
        "spark": lambda: frame.toDF(*header),
    }
    folded = foldwise.assign_folds(rename[name](), groups="g")
    assert list(getattr(folded, "column_names", None) if name == "arrow" else folded.columns) == [*header, "fold"]


def test_keys_are_ordered_by_the_callers_names(request, engine):
    frame = load(request, engine, table_of(a_b=ROWS % 7, a1=ROWS % 9))
    assert_folds_of_raw_rows(engine, frame, groups=["a b", "a1"], combine_groups="composite")


TENTHS = (ROWS % 7 + 1) / 10
DRAW = np.random.default_rng(1)
WEIGHTS = {
    "tenths": TENTHS,
    "all different": DRAW.lognormal(size=600),
    "huge": TENTHS * 1e90,
    "tiny": TENTHS * 1e-310,
    "far apart": 10.0 ** (ROWS % 41 - 20),
    "large whole": (ROWS % 7 + 1) * (10**9 + 7),
    "huge whole": (ROWS % 7 + 1) * (10**17 + 1),
    "float32": (TENTHS * 4_833_146).astype(np.float32),
    "decimals": pa.array([Decimal(int(row) % 7 + 1) / 10 for row in ROWS], pa.decimal128(30, 20)),
    "text": [f"0,{row % 7 + 1}" for row in ROWS],
    "booleans": np.ones(600, bool),
}


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("labels", [None, "numbers"])
def test_weights_of_each_kind(request, engine, kind, labels):
    numbers = pa.array(ROWS % 4 / 4, mask=ROWS % 50 == 0)
    table = table_of(g=ROWS % 30, numbers=numbers, w=WEIGHTS[kind]).take(np.random.default_rng(0).permutation(600))
    assert_folds_of_raw_rows(engine, load(request, engine, table), groups="g", labels=labels, weights="w")


@pytest.mark.parametrize("design", [{"n_splits": 3}, {"strategy": "holdout", "validation_size": 0.2}])
def test_fractional_weights_with_several_labels(request, engine, design):
    text = [f"{row % 4}.5" for row in ROWS]
    frame = load(request, engine, table_of(g=ROWS % 60, a=ROWS % 8 / 4, b=text, c=ROWS % 2, w=TENTHS))
    assert_folds_of_raw_rows(engine, frame, groups="g", labels=["a", "b", "c"], weights="w", **design)


def test_fractional_weights_are_sent_as_a_small_table(server):
    table = table_of(g=ROWS % 30, y=ROWS % 4, w=WEIGHTS["all different"])
    arguments = {"groups": "g", "labels": "y", "weights": "w"}
    sent = []
    with foldwise.Client(server.url, event_hooks={"request": [lambda request: sent.append(request.content)]}) as client:
        folded = foldwise.assign_folds(table, client=client, **arguments)
    assert [pa.ipc.open_stream(content).read_all().num_rows for content in sent] == [60]
    assert folded["fold"].to_pylist() == foldwise.split(table, **arguments).folds.tolist()


@pytest.mark.parametrize("weight", [None, np.nan, np.inf, 0.0, -1.0, 1e200])
def test_one_bad_weight_is_refused(request, engine, weight):
    frame = load(request, engine, table_of(g=ROWS % 30, w=pa.array([weight, *TENTHS[1:]], pa.float64())))
    assert refusal(assign, engine, frame, groups="g", weights="w").field == "weights"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"groups": "nothing"}, "missing_groups"),
        ({"groups": "nothing", **TOGETHER}, "too_few_groups"),
        ({"groups": "lists"}, "invalid_column"),
        ({"groups": "g", "weights": "nothing"}, "invalid_weights"),
        ({"groups": "g", "weights": "text"}, "invalid_number"),
        ({"groups": ["g", "row"], "combine_groups": "crossed"}, "output_not_supported"),
        ({"groups": [], "strategy": "kfold"}, "missing_column"),
        ({"groups": ROWS}, "invalid_option"),
        ({"groups": "g", "features": ROWS}, "option_not_supported"),
        ({"groups": "g", "column": ""}, "invalid_option"),
    ],
)
def test_refusals_on_each_engine(request, engine, arguments, code):
    table = table_of(g=ROWS % 30, nothing=pa.nulls(600), lists=[[1]] * 600, text=["x"] * 600)
    assert refusal(assign, engine, load(request, engine, table), **arguments).code == code


@pytest.mark.parametrize("weights", [None, "w", "text"])
def test_an_empty_frame_is_refused(request, engine, weights):
    frame = load(request, engine, table_of(g=["a"], w=[0.5], text=["1"]).slice(0, 0))
    assert refusal(assign, engine, frame, groups="g", weights=weights).code == "no_rows"


def test_other_things_are_refused():
    assert refusal(foldwise.assign_folds, {"g": ROWS}, groups="g").field == "frame"


def test_a_duckdb_connection_that_reads_no_python_objects():
    connection = duckdb.connect()
    connection.execute("SET python_enable_replacements = false")
    frame = connection.sql("SELECT range % 30 AS g FROM range(600)")
    assert "python_enable_replacements" in refusal(foldwise.assign_folds, frame, groups="g").detail


def test_calls_can_be_chained(request, engine):
    frame = load(request, engine, table_of(g=ROWS % 30, h=ROWS % 11))
    assert_folds_of_raw_rows(engine, assign(engine, frame, groups="g", column="first"), groups="h", labels="first")


def test_a_row_that_was_not_counted_fails_the_evaluation(request, lazy_engine, tmp_path):
    path = tmp_path / "rows.csv"
    read = {
        "lazy polars": lambda: pl.scan_csv(path),
        "duckdb": lambda: duckdb.read_csv(path),
        "dask": lambda: dd.from_map(pd.read_csv, [path]),
        "spark": lambda: request.getfixturevalue("spark").read.csv(str(path), header=True),
    }
    pd.DataFrame({"g": ROWS % 30 + 10}).to_csv(path, index=False)
    folded = foldwise.assign_folds(read[lazy_engine](), groups="g")
    pd.DataFrame({"g": ROWS % 30 + 11}).to_csv(path, index=False)
    with pytest.raises(Exception, match="were not counted"):
        collect(folded)


def test_rows_that_change_between_counts_are_refused():
    lengths = count(100)
    rows = pd.DataFrame({"g": ROWS % 30, "w": TENTHS})
    frame = dd.from_map(lambda _: rows.iloc[: next(lengths)], [0], meta=rows.iloc[:0])
    assert refusal(foldwise.assign_folds, frame, groups="g", weights="w").code == "frame_changed"
