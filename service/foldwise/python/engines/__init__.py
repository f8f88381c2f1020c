"""The libraries that hold frames. Each is a module here, imported only when a frame of its kind is passed."""

from typing import Any

import pyarrow as pa
from narwhals import dependencies

from foldwise.errors import InvalidRequestError
from foldwise.python.engines.base import Engine
from foldwise.python.engines.memory import MemoryEngine


def engine_for(frame: Any) -> Engine:
    if _is_in_memory(frame):
        return MemoryEngine(frame)
    if dependencies.is_polars_lazyframe(frame):
        from foldwise.python.engines.polars import PolarsEngine

        return PolarsEngine(frame)
    if dependencies.is_duckdb_relation(frame):
        from foldwise.python.engines.duckdb import DuckDBEngine

        return DuckDBEngine(frame)
    if dependencies.is_dask_dataframe(frame):
        from foldwise.python.engines.dask import DaskEngine

        return DaskEngine(frame)
    if dependencies.is_pyspark_dataframe(frame) or dependencies.is_pyspark_connect_dataframe(frame):
        from foldwise.python.engines.spark import SparkEngine

        return SparkEngine(frame)
    detail = (
        f"`frame` is a {type(frame).__name__}, to which assign_folds cannot add a column. "
        "Pass a PySpark, DuckDB, Dask, polars, pandas or Arrow table, or use `split`."
    )
    raise InvalidRequestError("invalid_request", "frame", detail)


def _is_in_memory(frame: Any) -> bool:
    return (
        isinstance(frame, pa.Table | pa.RecordBatch)
        or dependencies.is_pandas_like_dataframe(frame)
        or dependencies.is_polars_dataframe(frame)
    )
