"""`assign_folds` on DuckDB: 100 million rows in 1 million groups, with the service's peak memory."""

import time

import duckdb

import foldwise
from benchmarks.harness import heading, megabytes, row, sampling
from benchmarks.servers import Server


def main():
    rows = duckdb.connect().sql(
        "select hash(range) % 1000000 as patient, hash(range, 1) % 5 as label from range(100000000)"
    )
    with (
        Server() as server,
        foldwise.Client(server.url) as client,
        sampling(lambda: megabytes(server, "pss"), 0.05) as memory,
    ):
        start = time.perf_counter()
        folded = foldwise.assign_folds(rows, groups="patient", labels="label", client=client)
        sizes = dict(folded.aggregate("fold, count(*)").fetchall())
        duration = time.perf_counter() - start
    heading("DuckDB", "rows with a fold", "largest fold minus smallest", "time", "service's peak memory")
    row(
        f"{sum(n for fold, n in sizes.items() if fold is not None):,}",
        max(sizes.values()) - min(sizes.values()),
        f"{duration:.0f} s",
        f"{max(memory):,.0f} MB",
    )


if __name__ == "__main__":
    main()
