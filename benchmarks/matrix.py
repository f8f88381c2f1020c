"""Every design and awkward shape through every interface, at three sizes, ranked by cost.

Each cell is a multiple of a plain group_kfold of the same size through the same interface, so the worst gaps stand out.
Give row counts as arguments to change the sizes.
"""

import subprocess
import sys
import tempfile
import timeit
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import foldwise
from benchmarks.designs import designs
from benchmarks.harness import as_json, as_table, both_ways, heading, ms, post, row, rows, times
from benchmarks.servers import Server
from foldwise import media

INTERFACES = ["JSON", "CSV", "Parquet", "Arrow", "client", "in process", "command"]
PLAIN = "group_kfold, size"


def jobs(n_rows):
    """Name, then call, columns and options."""
    data, draw = rows(n_rows), np.random.default_rng(2)
    groups, labels, k = data["groups"], data["labels"], max(n_rows // 10, 1)
    uuids = pa.array([draw.bytes(16).hex() for _ in range(k)]).take(groups)
    paths = pc.binary_join_element_wise("scans", data["text"], pa.array(np.arange(n_rows)).cast(pa.string()), "/")
    places = draw.uniform([40, -5], [55, 20], (n_rows, 2)).round(5)
    words = pa.array([f"w{number}" for number in range(5000)])
    sentences = pc.binary_join_element_wise(*(words.take(draw.integers(0, 5000, k)) for _ in range(10)), " ").take(
        groups
    )
    shapes = {
        "UUID ids": ({"groups": uuids}, {}),
        "sparse 64-bit ids": ({"groups": draw.integers(-(2**63), 2**63, k)[groups]}, {}),
        "one row per group": ({"groups": draw.permutation(n_rows), "labels": labels}, {}),
        "five huge groups": ({"groups": groups % 5, "labels": labels}, {}),
        "heavy tails": ({"groups": (k ** draw.random(n_rows)).astype(int), "labels": labels}, {}),
        "1,000 classes": ({"groups": groups, "labels": draw.integers(0, 1000, n_rows)}, {}),
        "100 folds": ({"groups": draw.integers(0, 2 * k, n_rows), "labels": labels}, {"n_splits": 100}),
        "unsorted timestamps": ({"times": data["times"]}, {"gap": "1d"}),
        "sorted timestamps": ({"times": data["times"].sort()}, {"gap": "1d"}),
        "the table back": ({"groups": groups, "labels": labels}, {"output": "table"}),
        "a final test set": ({"groups": groups, "labels": labels}, {"test_size": 0.2}),
        "ids inside paths": ({"groups": paths}, {"id_pattern": r"patient-(\d+)"}),
        "calendar windows": ({"times": data["times"]}, {"test_span": "3mo", "gap": "7d"}),
        "each entity's history": ({"times": data["times"], "per": groups}, {"test_size": 1}),
        "near-duplicate texts": ({"features": sentences}, {"duplicates": {"metric": "jaccard", "threshold": 0.2}}),
        "pins in a column": (
            {"groups": groups, "labels": labels, "pinned": pa.array(groups % 5, mask=groups % 2 > 0)},
            {},
        ),
        "a buffer on a map": ({"features": places}, {"buffer": {"metric": "haversine", "threshold": 10}}),
    }
    found = {name: ("folds", *job) for name, job in (designs(n_rows) | shapes).items()}
    found["verify, folds column"] = "verify", {"groups": groups, "folds": groups % 5}, {}
    found["verify, forward"] = (
        "verify",
        {"times": groups, "folds": pa.array(["train", "test"]).take((groups > k // 2).view("i1"))},
        {},
    )
    leaking = np.where(draw.random(n_rows) < 0.02, draw.integers(0, 5, n_rows), groups % 5)
    found["repair"] = "repair", {"groups": groups, "labels": labels, "folds": leaking}, {}
    traits = {f"x{number}": (draw.normal(size=k)[groups] + draw.normal(size=n_rows)).round(3) for number in range(3)}
    found["inspect, 4 columns"] = "inspect", {"table": {"id": groups, **traits}}, {}
    found["scores, two models"] = (
        "scores",
        {"groups": groups, "scores": {name: draw.random(n_rows).round(4) for name in "ab"}},
        {},
    )
    return {PLAIN: found.pop(PLAIN)} | found


def as_columns(columns):
    """A flat table, and the names that each field has in it."""
    table, names = {}, {}
    for field, value in columns.items():
        if getattr(value, "ndim", 1) == 2:
            value = {f"x{number}": column for number, column in enumerate(value.T)}
        for name, column in (value if isinstance(value, dict) else {field: value}).items():
            table[name] = (
                pc.binary_join(pa.array(column).cast(pa.list_(pa.string())), "|")
                if isinstance(column, list)
                else column
            )
            names.setdefault(field, []).append(name)
    names |= {"pinned": "pinned"} if "pinned" in names else {}
    names.pop("table", None)  # /inspect reads every column unasked
    return pa.table(table), names | ({"label_separator": "|"} if isinstance(columns.get("labels"), list) else {})


def runs(server, client, folder, call, columns, options):
    """One function per interface, or None where the job does not fit it."""
    table, names = as_columns(columns)
    texts = {
        name: as_json(value=value)[9:-1].decode() if isinstance(value, dict | np.ndarray) else value
        for name, value in options.items()
    }
    query = urlencode(names | texts, doseq=True)

    brief = {"output": "diagnostics"} if call in ("folds", "repair") else {}
    yield None if "pinned" in columns else partial(post, server, f"/{call}", as_json(**columns, **brief | options))
    for kind in (media.CSV, media.PARQUET, media.ARROW):
        yield (
            partial(post, server, f"/{call}?{query}", as_table(kind, table), both_ways(kind))
            if len(query) < 60_000
            else None
        )
    method = "split" if call == "folds" else call
    for splitter in (client, foldwise):
        yield partial(getattr(splitter, method), table, **names, **options)
    (folder / "rows.parquet").write_bytes(as_table(media.PARQUET, table))
    flags = [f"--{name.replace('_', '-')}={one}" for name, value in names.items() for one in np.atleast_1d(value)]
    for name, text in texts.items():
        (folder / name).write_text(str(text))
        value = f"@{folder / name}" if isinstance(options[name], dict | np.ndarray) else text
        flags.append(f"--{name.replace('_', '-')}={value}")
    if "output" in options:
        flags += ["-o", folder / "out.parquet"]
    yield partial(subprocess.check_output, [sys.executable, "-m", "foldwise", method, folder / "rows.parquet", *flags])


def runs_on_two_files(server, client, folder, n_rows):
    """The same for /verify of a train file and a test file."""
    groups = rows(n_rows)["groups"]
    parts = {name: pa.table({"id": groups[(groups % 5 == 0) == (name == "test")]}) for name in ("train", "test")}
    yield partial(
        post, server, "/verify", as_json(parts={name: {"groups": part["id"]} for name, part in parts.items()})
    )
    for ending, kind in {"csv": media.CSV, "parquet": media.PARQUET, "arrow": media.ARROW}.items():
        form = httpx.Request(
            "POST", server.url, files={name: (f"{name}.{ending}", as_table(kind, part)) for name, part in parts.items()}
        )
        yield partial(post, server, "/verify?groups=id", form.read(), {"Content-Type": form.headers["Content-Type"]})
    for splitter in (client, foldwise):
        yield partial(splitter.verify, parts=parts, groups="id")
    for name, part in parts.items():
        (folder / f"{name}.parquet").write_bytes(as_table(media.PARQUET, part))
    files = [folder / f"{name}.parquet" for name in parts]
    yield partial(subprocess.check_output, [sys.executable, "-m", "foldwise", "verify", *files, "--groups=id"])


def peak_bytes(work):
    """Of NumPy's and Python's allocations."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(server, client, folder, n_rows):
    costs, peaks = {}, {}
    all_runs = {name: runs(server, client, folder, *job) for name, job in jobs(n_rows).items()}
    for name, works in (all_runs | {"verify, two files": runs_on_two_files(server, client, folder, n_rows)}).items():
        works = list(works)
        repeats = [1 if n_rows > 2e6 or interface == "command" else 3 for interface in INTERFACES]
        costs[name] = [
            work and min(timeit.repeat(work, number=1, repeat=repeat))
            for work, repeat in zip(works, repeats, strict=True)
        ]
        peaks[name] = peak_bytes(works[INTERFACES.index("in process")])
    heading(f"{n_rows:,} rows", "job", *INTERFACES)
    row(PLAIN, *map(ms, costs[PLAIN]))
    for name in sorted(costs.keys() - {PLAIN}, key=lambda name: -costs[name][-2]):
        row(
            name, *(times(cost / plain) if cost else "-" for cost, plain in zip(costs[name], costs[PLAIN], strict=True))
        )
    return {name: (costs[name][-2], peaks[name]) for name in costs}


def main():
    warnings.simplefilter("ignore", foldwise.FoldwiseWarning)  # the shapes are awkward on purpose
    sizes = list(map(int, sys.argv[1:])) or [1_000, 1_000_000, 10_000_000]
    roomy = {"max_body_bytes": "2GiB", "max_row_numbers": 10**9, "max_duplicate_work": 10**13}
    with Server(**roomy) as server, foldwise.Client(server.url) as client, tempfile.TemporaryDirectory() as folder:
        results = [measure(server, client, Path(folder), n_rows) for n_rows in sizes]
    if len(sizes) > 1:
        heading(f"In process, from {sizes[-2]:,} to {sizes[-1]:,} rows", "job", "time", "memory")
        growth = {name: np.divide(results[-1][name], results[-2][name]) for name in results[-1]}
        for name in sorted(growth, key=lambda name: -growth[name][0]):
            row(name, *map(times, growth[name]))


if __name__ == "__main__":
    main()
