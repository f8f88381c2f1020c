"""What each design costs, per repeat and without index lists, against a stratified request of the same size."""

import numpy as np

from benchmarks.harness import as_json, call_seconds, heading, ms, row, rows, times
from benchmarks.servers import Server


def designs(n_rows):
    """Each design's columns and options. Time designs with groups get groups that last a short while."""
    data, draw = rows(n_rows), np.random.default_rng(1)
    groups, labels = {"groups": data["groups"]}, {"labels": data["labels"]}
    both, clock = groups | labels, {"times": draw.integers(0, 10 * n_rows, n_rows)}
    other = draw.integers(0, n_rows // 20, n_rows)
    lists = [[], [0], [1], [2], [0, 1], [0, 3], [1, 2, 4]]
    return {
        "stratified": (both, {}),
        **{f"group_kfold, {way}": (groups, {"balance": way}) for way in ("size", "greedy", "count", "random", "hash")},
        "leave_one_group_out": ({"groups": data["groups"] % 1000}, {"strategy": "leave_one_group_out"}),
        "kfold, stratified": (labels, {"strategy": "kfold"}),
        "holdout, three parts, stratified": (both, {"strategy": "holdout", "validation_size": 0.1}),
        "holdout, by count": (groups, {"strategy": "holdout", "balance": "count"}),
        "holdout, chronological": (clock, {"strategy": "holdout", "gap": 10}),
        "linked keys": ({"groups": {"a": data["groups"], "b": data["groups"] // 2}}, {}),
        "composite keys": ({"groups": {"a": data["groups"], "b": other % 2}}, {"combine_groups": "composite"}),
        "crossed keys": ({"groups": {"a": data["groups"], "b": other}}, {"combine_groups": "crossed"}),
        "links": (groups, {"links": draw.integers(0, n_rows, (n_rows // 100, 2))}),
        "exact duplicates": ({"features": np.column_stack([data["groups"], other % 2])}, {}),
        "numeric labels": (groups | {"labels": draw.normal(size=n_rows).round(4)}, {}),
        "multi-label": (groups | {"labels": [lists[one] for one in other % 7]}, {}),
        "two label columns": (groups | {"labels": {"a": data["labels"], "b": other % 3}}, {}),
        "weights": (both | {"weights": other % 9 + 1}, {}),
        "n_repeats 5": (both, {"n_repeats": 5}),
        "pinned, half the groups": (both, {"pinned": {str(group): group % 5 for group in range(n_rows // 20)}}),
        "n_test_folds 2": (both, {"n_test_folds": 2}),
        "inner, 5 x 3": (both, {"inner": {"n_splits": 3}}),
        "holdout with inner": (both, {"strategy": "holdout", "inner": {}}),
        "blocked, sliding": (clock, {"gap": 10, "train_span": 2 * n_rows}),
        "blocked, drop_train": (clock | {"groups": clock["times"] // 100}, {}),
        "blocked, partition": (clock | groups, {"shared_groups": "partition"}),
        "purged_kfold": (clock | {"end_times": clock["times"] + 20}, {"strategy": "purged_kfold", "embargo": 10}),
        "purged_kfold, 2 of 5": (clock, {"strategy": "purged_kfold", "n_test_folds": 2, "gap": 10}),
    }


def main():
    with Server() as server:
        costs = [
            {
                name: call_seconds(server, "/folds", as_json(**columns, **options, output="diagnostics"), at_least=0.3)
                / options.get("n_repeats", 1)
                for name, (columns, options) in designs(n_rows).items()
            }
            for n_rows in (1_000, 1_000_000)
        ]
    heading("Designs against a stratified request", "design", "1,000 rows", "1M rows")
    for name in costs[0]:
        row(
            name,
            *(ms(cost[name]) if name == "stratified" else times(cost[name] / cost["stratified"]) for cost in costs),
        )


if __name__ == "__main__":
    main()
