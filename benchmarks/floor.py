"""Very large calls, as multiples of the least that any split must do: count the groups, and give each row its fold."""

from functools import partial

import numpy as np

import foldwise
from benchmarks.harness import as_table, both_ways, heading, in_turns, ms, post, row, times
from benchmarks.servers import Server
from foldwise import media

N_ROWS, N_GROUPS = 10_000_000, 1_000_000


def main():
    draw = np.random.default_rng(0)
    groups, folds = draw.integers(0, N_GROUPS, N_ROWS), draw.integers(0, 5, N_GROUPS).astype(np.int8)
    unused = {name: draw.random(N_ROWS, np.float32) for name in "abc"}
    body = as_table(media.ARROW, {"id": groups, **unused})
    with Server() as server:
        connection = server.connect()
        calls = {
            "plain": partial(foldwise.split, groups=groups),
            "stratified": partial(foldwise.split, groups=groups, labels=draw.integers(0, 5, N_ROWS)),
            "numeric labels": partial(foldwise.split, groups=groups, labels=draw.normal(size=N_ROWS)),
            "blocked": partial(foldwise.split, times=draw.integers(0, 10**8, N_ROWS)),
            "plain over HTTP, Arrow, with three unused columns": partial(
                post, server, "/folds?groups=id", body, both_ways(media.ARROW), connection
            ),
        }
        heading("10M rows in 1M groups", "request", "floor", "Foldwise", "over the floor")
        for name, call in calls.items():
            floor, ours = in_turns(lambda: (np.bincount(groups), folds.take(groups)), call)
            row(name, ms(floor), ms(ours), times(ours / floor))
        connection.close()


if __name__ == "__main__":
    main()
