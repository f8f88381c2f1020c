"""Whole HTTP calls, with index lists and diagnostics, beside the baseline app in the same run."""

import sys
from contextlib import closing
from itertools import cycle

from benchmarks.harness import as_json, as_table, both_ways, heading, in_turns, ms, post, row, rows, times
from benchmarks.servers import Server
from foldwise import media

COLUMNS = {
    "group_kfold": {"groups": "groups"},
    "group_kfold, text ids": {"groups": "text"},
    "stratified, 5 classes": {"groups": "groups", "labels": "labels"},
    "blocked, ISO timestamps": {"times": "times"},
}
N_SMALL = 25  # data sets, since the search ends sooner on some than on others


def compare(name, *callers):
    """Each caller is a server, a path, its bodies, and headers."""

    def calling(connection, server, path, bodies, headers=None):
        bodies = cycle(bodies)
        return lambda: post(server, path, next(bodies), headers, connection)

    with closing(callers[0][0].connect()) as one, closing(callers[1][0].connect()) as other:
        theirs, ours = in_turns(calling(one, *callers[0]), calling(other, *callers[1]))
    row(name, *(ms(duration, digits=2) for duration in (theirs, ours)), times(theirs / ours, digits=2))


def main():
    sizes = {"1,000 rows": [rows(1_000, seed) for seed in range(N_SMALL)], "1M rows": [rows(1_000_000)]}
    with Server() as ours, Server((sys.executable, "-m", "benchmarks.baseline")) as baseline:
        heading("Whole HTTP calls", "request", "baseline", "Foldwise", "ratio")
        for size, sets in sizes.items():
            for name, columns in COLUMNS.items():
                bodies = [as_json(**{field: data[column] for field, column in columns.items()}) for data in sets]
                compare(f"{name}, {size}", (baseline, "/folds", bodies), (ours, "/folds", bodies))
        groups = sizes["1M rows"][0]["groups"]
        in_arrow = ours, "/folds?groups=id", [as_table(media.ARROW, {"id": groups})], both_ways(media.ARROW)
        compare("group_kfold, 1M rows, Arrow in and out", (baseline, "/folds", [as_json(groups=groups)]), in_arrow)


if __name__ == "__main__":
    main()
