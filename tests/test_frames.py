"""`assign_folds` gives the folds of the raw rows, on the frame's own engine."""

import itertools
from uuid import UUID

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import foldwise
from frame_engines import spark
from oracle import refusal

__all__ = ["spark"]  # a fixture

DRAW = np.random.default_rng(0)
TABLE = pa.table(
    {
        "row": np.arange(3000),
        "patient": DRAW.choice([None, "P1 ", *(f"p{number}" for number in range(200))], 3000),
        "site": DRAW.integers(0, 30, 3000),
        "big": DRAW.choice([None, *range(2**40, 2**40 + 50)], 3000),
        "y": DRAW.choice(["a", "b", None], 3000),
        "dose": DRAW.integers(0, 50, 3000) / 4,
        "count": DRAW.integers(1, 4, 3000),
    }
)
REQUESTS = [
    {"groups": "site", "labels": "dose", "weights": "count"},
    {"groups": "patient", "labels": "y", "missing_groups": "together"},
    {"groups": ["big", "site"], "combine_groups": "composite", "missing_groups": "together", "strategy": "holdout"},
]
ENGINES = {
    "duckdb": (lambda: duckdb.from_arrow(TABLE), lambda frame: frame.df()),
    "dask": (lambda: dd.from_pandas(TABLE.to_pandas(), npartitions=3), lambda frame: frame.compute()),
    "polars": (lambda: pl.from_arrow(TABLE).cast({"patient": pl.Categorical}), lambda frame: frame.to_pandas()),
    "lazy polars": (lambda: pl.from_arrow(TABLE).lazy(), lambda frame: frame.collect().to_pandas()),
    "pandas": (lambda: TABLE.to_pandas().set_axis(np.arange(3000)[::-1]), lambda frame: frame),
    "arrow": (lambda: TABLE, lambda frame: frame.to_pandas()),
}

pytestmark = pytest.mark.filterwarnings("ignore:(ids_merged|missing_labels)")


def assert_folds_of_raw_rows(frame, request):
    assert list(frame.columns) == [*TABLE.column_names, "fold"]
    assert frame.sort_values("row")["fold"].tolist() == foldwise.split(TABLE, **request).folds.tolist()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("arguments", REQUESTS)
def test_each_engine(engine, arguments):
    make, collect = ENGINES[engine]
    frame = make()
    result = foldwise.assign_folds(frame, **arguments)
    assert type(result) is type(frame)
    assert_folds_of_raw_rows(collect(result), arguments)


def test_only_counts_are_sent(server):
    sent = []
    with foldwise.Client(server.url, event_hooks={"request": [lambda request: sent.append(request.content)]}) as client:
        result = foldwise.assign_folds(pl.from_arrow(TABLE), groups="site", client=client)
    assert pa.ipc.open_stream(sent[0]).read_all().shape == (30, 2)
    assert_folds_of_raw_rows(result.to_pandas(), {"groups": "site"})


def test_warnings_reach_the_caller():
    with pytest.warns(UserWarning, match="few_groups"):
        foldwise.assign_folds(pd.DataFrame({"id": range(6)}), groups="id")


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"groups": "patient"}, "groups"),
        ({"groups": "ward"}, "groups"),
        ({"groups": "site", "features": "row"}, "features"),
        ({"groups": "site", "column": "Y"}, "column"),
        ({"groups": "site", "weights": "row"}, "weights"),
        ({"groups": "site", "n_repeats": 2}, "n_repeats"),
        ({"groups": "patient", "missing_groups": "separate"}, "missing_groups"),
    ],
)
def test_refusals(arguments, field):
    assert refusal(foldwise.assign_folds, pl.from_arrow(TABLE), **arguments).field == field


@pytest.mark.spark
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("arguments", REQUESTS)
def test_spark(spark, arguments):
    assert_folds_of_raw_rows(foldwise.assign_folds(spark.createDataFrame(TABLE), **arguments).toPandas(), arguments)


@pytest.mark.spark
@pytest.mark.filterwarnings("ignore")
def test_the_column_fits_sparks_cross_validator(spark):
    from pyspark.ml.evaluation import RegressionEvaluator
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.regression import LinearRegression
    from pyspark.ml.tuning import CrossValidator

    frame = foldwise.assign_folds(spark.createDataFrame(TABLE), groups="site", n_splits=2).withColumnRenamed(
        "dose", "label"
    )
    validator = CrossValidator(
        estimator=LinearRegression(),
        estimatorParamMaps=[{}],
        evaluator=RegressionEvaluator(),
        numFolds=2,
        foldCol="fold",
    )
    (error,) = validator.fit(VectorAssembler(inputCols=["count"], outputCol="features").transform(frame)).avgMetrics
    assert error == pytest.approx(np.std(TABLE["dose"]), rel=0.05)


@pytest.mark.parametrize("ids", [pd.Categorical(np.arange(40) // 2), [UUID(int=row // 2) for row in range(40)]])
def test_pandas_ids_of_other_types(ids):
    frame = pd.DataFrame({"id": ids, 0: 1.5})
    assert foldwise.assign_folds(frame, groups="id")["fold"].tolist() == foldwise.split(groups=ids).folds.tolist()


def test_dask_keeps_its_index():
    frame = dd.from_pandas(TABLE.to_pandas().set_index("row"), npartitions=3)
    assert foldwise.assign_folds(frame, groups="site").compute().index.equals(pd.RangeIndex(3000, name="row"))


@pytest.mark.parametrize("name", ["Total", "sum"])
def test_an_id_named_total_is_no_line_of_totals(name):
    rows = pd.DataFrame({"g": ["BP"] * 3 + ["Eni"] * 3 + [name] * 6})
    for order in itertools.permutations([0, 3, 6]):
        frame = rows.iloc[[*order, *(row for row in range(12) if row not in order)]]
        folded = foldwise.assign_folds(duckdb.from_df(frame), groups="g", n_splits=2).df()
        assert folded.groupby("fold").size().tolist() == [6, 6]
