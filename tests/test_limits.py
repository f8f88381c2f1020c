"""Each limit gives a clear refusal, and the next request is served."""

import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from benchmarks.harness import as_json, as_table
from benchmarks.servers import Server

from conftest import connect, problem
from foldwise import media
from foldwise.server import machine
from serving import gauge, sent, until

DRAW = np.random.default_rng(0)
# No partition reaches the lower bound here, so each search uses its whole budget.
HARD = {
    "groups": list(range(300)),
    "weights": (DRAW.pareto(1, 300) * 100 + 1).round().tolist(),
    "labels": DRAW.integers(0, 8, 300).tolist(),
    "n_splits": 10,
}


@pytest.fixture(scope="module")
def tight_server():
    with Server(
        max_body_bytes="4MiB", max_rows=100_000, max_row_numbers=1_000_000, max_splits=2000, memory_bytes="600MiB"
    ) as server:
        yield server


@pytest.fixture
def tight(tight_server):
    with connect(tight_server) as client:
        yield client
        assert client.folds(groups=list(range(5)))["n_rows"] == 5


@pytest.mark.parametrize(
    ("fields", "code", "remedy"),
    [
        ({"groups": [1] * 100_001}, "too_many_rows", "`weights`"),
        ({"strategy": "kfold", "n_rows": 10**30}, "too_many_rows", "`weights`"),
        ({"groups": list(range(1001)), "strategy": "leave_one_group_out"}, "too_many_row_numbers", '"output": "folds"'),
        (
            {"groups": list(range(2001)), "strategy": "leave_one_group_out", "output": "folds"},
            "too_many_splits",
            "fewer",
        ),
        ({"groups": list(range(500)), "n_splits": 500, "n_test_folds": 250}, "too_many_splits", "fewer"),
        ({"groups": list(range(500)), "n_splits": 50, "inner": {"n_splits": 50}}, "too_many_splits", "fewer"),
        (
            {
                "groups": list(range(9000)),
                "labels": [f"c{n}" for n in range(9000)],
                "n_splits": 2000,
                "output": "folds",
            },
            "too_many_class_cells",
            "rare",
        ),
        ({"groups": ["x" * 5_000_000]}, "body_too_large", "columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_past_a_limit(tight, fields, code, remedy):
    refused = tight.refused(status=413, **fields)
    assert refused["code"] == code and remedy in refused["detail"]


def test_right_at_a_limit(tight):
    assert len(tight.folds(groups=list(range(1000)), strategy="leave_one_group_out")["splits"]) == 1000
    assert len(tight.folds(times=list(range(100_000)), n_splits=100, train_span=500)["splits"]) == 100


def test_a_body_of_unknown_length_is_cut_off(tight):
    assert problem(tight.post("/folds", content=(b" " * 2**20 for _ in range(6))), 413)["code"] == "body_too_large"


def test_small_bodies_that_decode_to_a_lot(tight):
    zeros = pa.table({"id": pa.FixedSizeListArray.from_arrays(np.zeros(40_000_000), 4_000_000)})
    packed, parquet = io.BytesIO(), io.BytesIO()
    with pa.ipc.new_stream(packed, zeros.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(zeros)
    pyarrow.parquet.write_table(
        pa.table({"id": ["x" * 100_000] * 2000}), parquet, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"
    )
    for response in (
        tight.post("/folds", content=gzip.compress(b" " * 50_000_000), headers={"Content-Encoding": "gzip"}),
        tight.table("/folds", packed.getvalue(), media.ARROW, features="id"),
        tight.table("/folds", parquet.getvalue(), media.PARQUET, times="id"),
    ):
        assert problem(response, 413)["code"] == "body_too_large"


@pytest.mark.parametrize("media_type", media.TABLES)
def test_too_many_rows_in_a_table(tight, media_type):
    body = as_table(media_type, {"id": np.zeros(100_001, np.int8)})
    assert problem(tight.table("/folds", body, media_type, groups="id"), 413)["code"] == "too_many_rows"


def test_long_ids_cost_only_their_own_size(tight):
    assert (
        tight.post(
            "/folds", content=as_json(groups=["x" * 100_000, *map(str, range(99_999))], output="folds")
        ).status_code
        == 200
    )
    repeated = pa.DictionaryArray.from_arrays(np.arange(100_000) % 5, [letter * 100_000 for letter in "abcde"])
    assert tight.table("/folds", as_table(media.ARROW, {"id": repeated}), media.ARROW, groups="id").status_code == 200


def test_work_that_outgrows_the_memory_is_refused(tight):
    """Nothing estimates this product of rows and classes; the worker's ceiling stops it."""
    classes = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int8), ["|".join(map(str, range(5000)))])
    body = as_table(media.ARROW, {"id": np.arange(100_000), "y": classes})
    refused = problem(tight.table("/folds", body, media.ARROW, groups="id", labels="y", label_separator="|"), 413)
    assert refused["code"] == "memory_limit"


def test_a_small_body_with_much_work_moves_to_the_large_lane(tight_server, tight):
    with sent(tight_server, json.dumps(HARD | {"n_repeats": 200, "output": "diagnostics"}).encode()):
        until(lambda: gauge(tight, "running", "large") == 1)
        assert gauge(tight, "running", "small") == 0


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        (HARD | {"n_repeats": 100, "inner": {"n_splits": 10, "n_repeats": 5}}, "too_many_search_steps"),
        (
            {
                "groups": list(range(3000)),
                "weights": (DRAW.pareto(1, 3000) * 100 + 1).tolist(),
                "labels": DRAW.integers(0, 8, 3000).tolist(),
                "strategy": "leave_one_group_out",
                "inner": {"n_splits": 10},
            },
            "too_many_search_steps",
        ),
        ({"groups": list(range(12_000)), "strategy": "leave_one_group_out", "inner": {}}, "too_many_row_visits"),
        ({"times": list(range(100_000)), "n_splits": 20_000}, "too_many_row_visits"),
        (
            {
                "groups": list(range(2000)),
                "strategy": "leave_one_group_out",
                "inner": {"pinned": dict.fromkeys(map(str, range(10_000)), 0)},
            },
            "too_many_row_visits",
        ),
        (
            {
                "features": (np.arange(400_000)[:, None] * np.eye(9, dtype=int)[0]).tolist(),
                "duplicates": {"metric": "euclidean", "threshold": 1},
            },
            "too_many_duplicate_work",
        ),
    ],
    ids=["repeats", "one out, searched", "one out", "blocked", "pins", "duplicates"],
)
def test_work_that_would_pass_the_deadline_is_refused(api, fields, code):
    assert api.refused(status=413, output="diagnostics", **fields)["code"] == code


def test_many_searches_that_end_at_once_are_admitted(api):
    answer = api.folds(groups=list(range(300)), n_splits=10, n_repeats=50, inner={"n_repeats": 3}, output="diagnostics")
    assert answer["n_splits"] == 500


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/a/b\n",
            "sys/fs/cgroup/a/b/memory.max": "max\n",
            "sys/fs/cgroup/a/memory.max": "1000000\n",
            "sys/fs/cgroup/cpu.max": "50000 100000\n",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000000\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "100000\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        },
    ],
)
def test_the_containers_limits_are_read(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert (machine.memory_bytes(tmp_path), machine.cores(tmp_path)) == (1_000_000, 1)


def test_a_csv_answer_with_thousands_of_columns_fits(tight):
    fields = {"groups": list(range(60)), "strategy": "leave_one_group_out", "n_test_folds": 2}
    assert tight.post("/folds", json=fields, headers={"Accept": "text/csv"}).text.count("split_") == 1770
