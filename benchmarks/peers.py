"""In-process calls beside the fastest library for the same job, and the start-up of the command line."""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import purgedcv
from scipy.sparse.csgraph import connected_components
from sklearn import model_selection as sk
from sklearn.neighbors import radius_neighbors_graph

import foldwise
from benchmarks.balance import by_splitkit
from benchmarks.harness import as_json, as_table, heading, ms, row, rows, sampling, seconds, times
from foldwise import formats, media
from foldwise.limits import IN_PROCESS


def lists(**arguments):
    """Peers make index lists, so Foldwise makes them too."""
    return lambda: sum(1 for _ in foldwise.split(**arguments))


def jobs(n_rows):
    data = rows(n_rows)
    groups, labels, frame = (
        data["groups"],
        data["labels"],
        pd.DataFrame({"id": data["groups"], "fold": data["groups"] % 5}),
    )
    clock = pd.Series(np.sort(np.array(data["times"], "datetime64[ns]")))
    ends = clock + pd.Timedelta("1h")

    def sklearn(splitter, *columns):
        return lambda: sum(1 for _ in splitter.split(groups, *columns))

    def purged(kind, *counts):
        return lambda: sum(1 for _ in kind(*counts, prediction_times=clock, evaluation_times=ends).split(groups))

    timed = {"times": clock, "end_times": ends, "strategy": "purged_kfold"}
    parts = {"strategy": "holdout", "test_size": 0.15, "validation_size": 0.15}
    return [
        ("GroupKFold", sklearn(sk.GroupKFold(), None, groups), lists(groups=groups)),
        (
            "StratifiedGroupKFold",
            sklearn(sk.StratifiedGroupKFold(), labels, groups),
            lists(groups=groups, labels=labels),
        ),
        (
            "GroupKFold, beside Splitter",
            sklearn(sk.GroupKFold(), None, groups),
            sklearn(foldwise.Splitter(), None, groups),
        ),
        (
            "LeaveOneGroupOut, 100 groups",
            sklearn(sk.LeaveOneGroupOut(), None, groups % 100),
            lists(groups=groups % 100, strategy="leave_one_group_out"),
        ),
        (
            "StratifiedKFold, shuffled",
            sklearn(sk.StratifiedKFold(shuffle=True), labels),
            lists(labels=labels, strategy="kfold"),
        ),
        (
            "GroupShuffleSplit",
            sklearn(sk.GroupShuffleSplit(1), None, groups),
            lists(groups=groups, strategy="holdout", balance="random"),
        ),
        ("TimeSeriesSplit, on sorted rows", sklearn(sk.TimeSeriesSplit()), lists(times=clock)),
        (
            "splitkit, 70/15/15",
            partial(by_splitkit, groups, labels, [0.7, 0.15, 0.15]),
            lists(groups=groups, labels=labels, **parts),
        ),
        ("purgedcv PurgedKFold", purged(purgedcv.PurgedKFold, 5), lists(**timed)),
        (
            "purgedcv CombinatorialPurgedCV",
            purged(purgedcv.CombinatorialPurgedCV, 5, 2),
            lists(**timed, n_test_folds=2),
        ),
        (
            "pandas groupby-nunique, for verify",
            lambda: frame.groupby("id")["fold"].nunique().max(),
            lambda: foldwise.verify(frame, groups="id", folds="fold"),
        ),
    ]


def exact_duplicates():
    draw = np.random.default_rng(0)
    body = as_json(features=draw.normal(size=(700_000, 8)).round(5)[draw.integers(0, 700_000, 1_000_000)])
    read = partial(formats.read, "folds", body, media.Format(media.JSON), {}, IN_PROCESS)
    features = read().columns["features"]["features"]
    reading, splitting = seconds(read), seconds(lambda: foldwise.split(features=features))
    row(
        "1M rows of 8 values, exact",
        f"reading and splitting take {times(1 + splitting / reading)} the reading of their JSON",
    )


def near_duplicates():
    draw = np.random.default_rng(0)
    vectors = draw.standard_normal((50_000, 384), np.float32)
    vectors[:5000] = vectors[5000:10_000] + 0.05 * vectors[:5000]
    process = psutil.Process()
    for metric, threshold in ("cosine", 0.05), ("euclidean", 2.0):
        with sampling(lambda: process.memory_info().rss) as memory:
            ours = seconds(
                partial(foldwise.split, features=vectors, duplicates={"metric": metric, "threshold": threshold}), 0
            )
        graph = partial(radius_neighbors_graph, vectors, threshold, metric=metric)
        theirs = seconds(lambda graph=graph: connected_components(graph()), 0)
        measured = f"{times(theirs / ours)} as fast as scikit-learn, peak {max(memory) / 1e6:.0f} MB"
        row(f"50,000 x 384, {metric}", measured)


def command_line():
    heading("Command line", "command", "time")
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "rows.csv")).write_bytes(as_table(media.CSV, rows(1000)))
        for arguments in ["--help"], ["split", "--help"], ["split", file, "--groups", "text", "--labels", "labels"]:
            run = partial(subprocess.check_output, [Path(sys.executable).with_name("foldwise"), *arguments])
            row(f"foldwise {' '.join(map(str, arguments)).replace(folder + '/', '')}", ms(seconds(run)))

        def with_an_empty_cache():
            with tempfile.TemporaryDirectory() as cache:
                run(env=os.environ | {"NUMBA_CACHE_DIR": cache})

        row("the same, the first time after an install", ms(seconds(with_an_empty_cache)))


def main():
    warnings.simplefilter("ignore")
    heading("Duplicates", "job", "measured")
    near_duplicates()
    exact_duplicates()
    heading("In process: the peer's time over ours", "peer", "1,000 rows", "1M rows")
    for sizes in zip(jobs(1_000), jobs(1_000_000), strict=True):
        row(sizes[0][0], *(f"{seconds(theirs, 0.3) / seconds(ours, 0.3):.2f}x" for _, theirs, ours in sizes))
    command_line()


if __name__ == "__main__":
    main()
