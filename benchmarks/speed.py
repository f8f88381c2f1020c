"""Whole HTTP calls, with index lists and diagnostics, beside the baseline app in the same run."""

import sys

import numpy as np
import orjson

from benchmarks.harness import as_json, as_table, both_ways, call_seconds, heading, ms, row, rows, seconds, times
from benchmarks.servers import Server
from foldwise import media


def orjson_seconds(body, answer):
    """What orjson alone takes to load the request and dump the answer's lists from NumPy."""
    loaded = orjson.loads(answer)
    lists = [np.array(side) for split in loaded["splits"] for side in split.values()] + [
        np.array(loaded["folds"] or [])
    ]
    return seconds(lambda: (orjson.loads(body), orjson.dumps(lists, option=orjson.OPT_SERIALIZE_NUMPY)))


def main():
    large, small = rows(1_000_000), rows(1_000)
    cases = [
        ("group_kfold, 1M rows, 100k integer ids", as_json(groups=large["groups"])),
        ("the same with text ids", as_json(groups=large["text"])),
        ("stratified, 1M rows, 100k groups, 5 classes", as_json(groups=large["groups"], labels=large["labels"])),
        ("blocked, 1M ISO timestamps", as_json(times=large["times"])),
        ("group_kfold, 1,000 rows", as_json(groups=small["groups"])),
        ("stratified, 1,000 rows, 100 groups", as_json(groups=small["groups"], labels=small["labels"])),
    ]
    with Server() as ours, Server((sys.executable, "-m", "benchmarks.baseline")) as baseline:
        heading("Whole HTTP calls", "request", "baseline", "Foldwise", "ratio", "over orjson's load + dump")
        for name, body in cases:
            theirs, mine = (call_seconds(server, "/folds", body, at_least=2) for server in (baseline, ours))
            floor = times(mine / orjson_seconds(body, ours.call("POST", "/folds", body)[1])) if len(body) > 1e6 else ""
            row(name, ms(theirs), ms(mine), times(theirs / mine), floor)
        theirs = call_seconds(baseline, "/folds", cases[0][1], at_least=2)
        body = as_table(media.ARROW, {"id": large["groups"]})
        mine = call_seconds(ours, "/folds?groups=id", body, both_ways(media.ARROW), at_least=2)
        row("the first row's request, Arrow in and out", ms(theirs), ms(mine), times(theirs / mine), "")


if __name__ == "__main__":
    main()
