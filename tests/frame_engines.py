"""One Arrow table as a frame on each engine, and the check that `assign_folds` agrees with `split` on its rows."""

import os
import sys

import dask
import dask.dataframe as dd
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import foldwise
from foldwise.python.calls import Calls

LAZY = ["lazy polars", "duckdb", "dask", pytest.param("spark", marks=pytest.mark.spark)]
# A table in memory is counted only if it has a client to be sent to.
ENGINES = ["pandas", "polars", "arrow", "sent pandas", "sent polars", "sent arrow", *LAZY]


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 2,
        "spark.driver.host": "127.0.0.1",
        "spark.sql.session.timeZone": "Europe/Paris",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def load(request, engine, table):
    match engine.removeprefix("sent "):
        case "arrow":
            return table
        case "pandas":
            return table.to_pandas(integer_object_nulls=True)
        case "polars":
            return pl.from_arrow(table)
        case "lazy polars":
            return pl.from_arrow(table).lazy()
        case "duckdb":
            connection = duckdb.connect()
            request.addfinalizer(connection.close)  # in DuckDB 1.4 a relation does not keep its connection open
            return connection.from_arrow(table)
        case "dask":
            frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
            with dask.config.set({"dataframe.convert-string": False}):  # or all objects would become text
                return dd.from_pandas(frame, npartitions=3)
    from pyspark.sql.pandas.types import from_arrow_schema

    table = pa.table({name: _decoded(table[name]) for name in table.column_names})
    schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    return request.getfixturevalue("spark").createDataFrame(table, schema)


def _decoded(column):
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def collect(frame):
    """The frame in memory."""
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, dd.DataFrame):
        return frame.compute()
    if isinstance(frame, duckdb.DuckDBPyRelation):
        return frame.to_arrow_table()
    return frame.toArrow() if hasattr(type(frame), "toArrow") else frame


def to_arrow(frame):
    if isinstance(frame, pd.DataFrame):
        return pa.Table.from_pandas(frame, preserve_index=False)
    return frame.to_arrow() if isinstance(frame, pl.DataFrame) else frame


def assign(engine, frame, **arguments):
    client = Calls() if engine.startswith("sent") else None  # it stands in for a service
    return foldwise.assign_folds(frame, client=client, **arguments)


def assert_folds_of_raw_rows(engine, frame, column="fold", **arguments):
    """`frame` numbers its rows in the column `row`."""
    folded = assign(engine, frame, column=column, **arguments)
    assert type(folded) is type(frame)
    rows = collect(frame)
    raw, found = to_arrow(rows), to_arrow(collect(folded))
    assert found.schema.remove(raw.num_columns).equals(raw.schema)
    folds = foldwise.split(rows, **arguments).folds
    expected = zip(raw["row"].to_pylist(), folds.tolist(), strict=True)
    assert sorted(zip(found["row"].to_pylist(), found[column].to_pylist(), strict=True)) == sorted(expected)
