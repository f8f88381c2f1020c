import io
import pickle
import subprocess
import sys
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate

import foldwise
from oracle import listed, refusal

DRAW = np.random.default_rng(0)
COLUMNS = {
    "id": [f"p{n}" for n in DRAW.integers(0, 30, 200)],
    "y": DRAW.integers(0, 2, 200).tolist(),
    "t": list(range(200)),
}
FRAME = pd.DataFrame(COLUMNS, index=DRAW.permutation(200))


def test_any_table_or_array_gives_the_same_folds(splitter):
    expected = foldwise.split(groups=COLUMNS["id"], labels=COLUMNS["y"]).fingerprint
    tables = [COLUMNS, FRAME, FRAME.astype("category"), FRAME.astype(object), FRAME.convert_dtypes(), pa.table(COLUMNS)]
    tables += [
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"id": pl.Categorical}),
        {name: np.array(values) for name, values in COLUMNS.items()},
    ]
    for table in tables:
        assert splitter.split(table, groups="id", labels="y").fingerprint == expected
        assert splitter.split(groups=table["id"], labels=table["y"]).fingerprint == expected


@pytest.mark.parametrize(
    "options",
    [
        {"groups": "id", "labels": "y"},
        {"groups": "id", "strategy": "holdout", "validation_size": 0.2, "inner": {"n_splits": 2}},
        {"groups": ["id", "t"], "n_repeats": 2, "links": np.array([[0, 1]])},
        {"times": "t", "gap": np.int64(3), "cutoffs": np.array([100, 150])},
        {"groups": [7, "7", "x", 2**70] * 50, "n_splits": 2, "output": "groups", "pinned": {7: 1}},
        {"features": DRAW.integers(0, 9, (200, 2)), "labels": [{"a"}, {"a", "b"}] * 100},
        {"strategy": "kfold"},
    ],
)
def test_the_client_gives_what_the_process_does(server, options):
    with foldwise.Client(server.url) as client:
        remote, local = client.split(FRAME, **options), foldwise.split(FRAME, **options)
        assert (remote.body, listed(remote), repr(remote)) == (local.body, listed(local), repr(local))
        assert remote.to_arrow() == local.to_arrow()
        assert np.array_equal(remote.folds, local.folds) and "<svg" in remote.report()
        columns = {name: options[name] for name in options.keys() & {"groups", "times", "features", "links"}}
        assert client.verify(FRAME, **columns, splits=remote).fingerprint == local.fingerprint


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_pandas_missing_values_are_missing(missing):
    assert refusal(groups=pd.Series(["a", missing, 3], dtype=object)).extra["rows"] == [1]


def test_the_result_is_scikit_learns_cv():
    result, features = foldwise.split(FRAME, groups="id", labels="y"), DRAW.normal(size=(200, 3))
    scored = cross_validate(LogisticRegression(), features, FRAME["y"], cv=result, return_indices=True)
    assert [test.tolist() for test in scored["indices"]["test"]] == [test.tolist() for _, test in result]
    assert GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=result).fit(features, FRAME["y"]).n_splits_ == 5
    with pytest.raises(ValueError, match="200 rows, but X has 100"):
        cross_validate(LogisticRegression(), features[:100], FRAME["y"][:100], cv=result)


@pytest.mark.parametrize("options", [{}, {"times": "t", "shared_groups": "partition"}])
def test_the_result_can_go_to_another_process(splitter, options):
    result = splitter.split(FRAME, groups="id", **options)
    assert listed(pickle.loads(pickle.dumps(result))) == listed(result)


def test_index_lists_are_made_only_when_asked_for():
    result = foldwise.split(groups=np.arange(400_000) // 8, strategy="leave_one_group_out")
    assert len(result) == 50_000 and result[-1][1].tolist() == list(range(399_992, 400_000))
    assert len(repr(result)) < 2000


def test_verify_takes_scikit_learns_splits(splitter):
    assert splitter.verify(FRAME, groups="id", splits=GroupKFold().split(FRAME, groups=FRAME["id"])).valid
    with pytest.raises(foldwise.LeakageError) as caught:
        splitter.verify(FRAME, groups="id", splits=KFold().split(FRAME))
    error = pickle.loads(pickle.dumps(caught.value))
    assert [violation["split"] for violation in error.violations] == list(range(5)) and error.diagnostics[
        "n_groups"
    ] == 30


def test_errors_are_typed(splitter):
    for arguments, field in (
        ({"groups": "idd"}, "groups"),
        ({"groups": "id", "n_splits": 99}, "n_splits"),
        ({"groups": 5}, "groups"),
        ({"grops": "id"}, "grops"),
    ):
        error = refusal(splitter.split, FRAME, **arguments)
        assert (type(error), error.field) == (foldwise.InvalidRequestError, field)
    assert type(refusal(splitter.split, FRAME, groups="t", n_splits=100, n_test_folds=50)) is foldwise.TooLargeError


def test_scores(splitter):
    assert splitter.scores(FRAME, scores="y", groups="id").models["y"]["mean"] == pytest.approx(FRAME["y"].mean())


def test_the_client_loads_neither_the_server_nor_the_compiler(server):
    code = (
        f"import sys, foldwise; foldwise.Client({server.url!r}).split(groups=range(9))[0];"
        "print(*sorted({'numba', 'fastapi', 'starlette', 'uvicorn', 'scipy'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


DAYS = pd.date_range("2024-01-01", periods=20)


@pytest.mark.parametrize(
    "ids",
    [
        pl.Series([UUID(int=row // 2) for row in range(40)]),
        pl.Series([2**100 + row // 2 for row in range(40)], dtype=pl.Int128),
        pd.qcut(np.arange(40), 20),
        pd.Series(DAYS.repeat(2).to_period("D")),
        pd.MultiIndex.from_arrays([np.arange(40) // 2] * 2),
    ],
)
def test_ids_of_unusual_types_keep_their_groups(splitter, ids):
    assert splitter.split(groups=ids).diagnostics["n_groups"] == 20


def test_dates_as_ids_are_the_same_in_any_type():
    forms = [DAYS.as_unit("us"), DAYS.as_unit("ns"), list(DAYS), DAYS.date, DAYS.strftime("%Y-%m-%d")]
    assert len({foldwise.split(groups=ids, balance="hash", n_splits=2).fingerprint for ids in forms}) == 1


def test_elapsed_and_single_precision_times():
    by_days = foldwise.split(times=range(30), gap=2, cutoffs=[20]).fingerprint
    assert (
        foldwise.split(times=pd.to_timedelta(range(30), "D"), gap=pd.Timedelta("2D"), cutoffs=["20d"]).fingerprint
        == by_days
    )
    assert foldwise.split(times=np.float32(np.arange(30) / 10), gap=0.2, cutoffs=[2]).fingerprint == by_days


def test_what_is_no_table_or_array_is_named():
    assert refusal(groups=["a", pd.NA, "b"]).code == "missing_groups"
    assert "assign_folds" in refusal(foldwise.split, pl.LazyFrame(COLUMNS), groups="id").detail
    assert "dense" in refusal(features=scipy.sparse.eye_array(9).tocsr()).detail
    assert refusal(times=DAYS, gap=np.timedelta64("NaT")).code == "invalid_span"


def test_columns_of_unusual_kinds(splitter):
    expected = foldwise.split(FRAME, groups="id", labels="y").folds.tolist()
    for table, labels in (
        (FRAME.set_index("id"), "y"),
        (FRAME.set_index(["id", "y"]), "y"),
        (FRAME, FRAME[["y"]].values),
    ):
        assert splitter.split(table, groups="id", labels=labels).folds.tolist() == expected
    matrix = FRAME[["y"]].to_numpy().view(np.matrix)
    assert splitter.split(FRAME, groups="id", labels=matrix).folds.tolist() == expected
    lists = [[0], [0, 1], None, []] * 50
    views = pa.chunked_array([pa.array(lists, pa.list_view(pa.int64()))])
    assert (
        splitter.split(FRAME, groups="id", labels=views).body == foldwise.split(FRAME, groups="id", labels=lists).body
    )
    images = DRAW.integers(0, 3, (200, 2, 2))
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(images)
    assert splitter.split(features=tensors).body == foldwise.split(features=images).body


@pytest.mark.parametrize(
    ("write", "media_type"),
    [
        ("write_parquet", "parquet"),
        ("write_ipc", "vnd.apache.arrow.file"),
        ("write_ipc_stream", "vnd.apache.arrow.stream"),
    ],
)
def test_an_unused_column_of_128_bit_integers_is_passed_over(api, write, media_type):
    wide = pl.Series([2**100] * 200, dtype=pl.Int128)
    getattr(pl.DataFrame({"wide": wide, "lists": wide.reshape((200, 1)), **COLUMNS}), write)(file := io.BytesIO())
    answer = api.table("/folds", file.getvalue(), f"application/{media_type}", groups="id", labels="y").json()
    assert answer["fingerprint"] == foldwise.split(FRAME, groups="id", labels="y").fingerprint
    assert (
        "128-bit" in api.table("/folds", file.getvalue(), f"application/{media_type}", groups="wide").json()["detail"]
    )
