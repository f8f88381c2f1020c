"""Imbalance beside scikit-learn, splitkit and a search 20 times as long.

Give a folder that has the public data sets of docs/benchmarks.md to include them.
"""

import sys
import warnings
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

import numpy as np
import pandas as pd
import splitkit
from sklearn.model_selection import StratifiedGroupKFold

import foldwise
from benchmarks.harness import heading, row, times
from foldwise.balance import search
from foldwise.balance.assign import assign
from foldwise.balance.effort import Effort
from foldwise.balance.packing import Packing
from foldwise.balance.table import CountTable
from foldwise.limits import IN_PROCESS

REAL = [
    ("chem97.csv", "lea", "score"),
    ("chem97.csv", "school", "score"),
    ("contraception.csv", "district", "use"),
    ("insteval.csv", "d", "y"),
    ("insteval.csv", "s", "y"),
    ("storms.csv", "name", "status"),
    ("storms.csv", "year", "status"),
    ("flights.csv.gz", "dest", "origin"),
]
# Groups, classes, median size, spread of sizes, and how alike the groups' class mixes are.
SHAPES = [
    (30, 4, 40, 0.6, 3),
    (50, 3, 20, 0.8, 2),
    (100, 2, 10, 1, 0.3),
    (100, 5, 30, 0.7, 1),
    (200, 8, 15, 1, 0.5),
    (500, 5, 20, 1.2, 2),
]


def generated():
    draw, sets = np.random.default_rng(2027), {}
    for n_groups, n_classes, median, spread, alike in SHAPES:
        sizes = np.ceil(draw.lognormal(np.log(median), spread, n_groups)).astype(int)
        mixes = draw.dirichlet(draw.dirichlet(np.full(n_classes, 2)) * n_classes * alike + 0.01, n_groups)
        labels = np.concatenate([draw.choice(n_classes, size, p=mix) for size, mix in zip(sizes, mixes, strict=True)])
        sets[f"{n_groups} groups, {n_classes} classes"] = np.repeat(np.arange(n_groups), sizes), labels
    return sets


def real(folder):
    frames = {file: pd.read_csv(folder / file) for file, *_ in REAL}
    return {
        f"{file.partition('.')[0]} by {names[0]}": tuple(
            np.unique(frames[file][name], return_inverse=True)[1] for name in names
        )
        for file, *names in REAL
    }


def by_splitkit(groups, labels, shares):
    result = splitkit.split(groups=groups, y=labels, ratios={str(n): share for n, share in enumerate(shares)}, seed=0)
    folds = np.empty(len(groups), int)
    for number, rows in enumerate(result.indices.astuple()):
        folds[rows] = number
    return folds


def peers(groups, labels, k):
    folds = np.empty(len(groups), int)
    for number, (_, test) in enumerate(StratifiedGroupKFold(k).split(groups, labels, groups)):
        folds[test] = number
    return folds, by_splitkit(groups, labels, [1 / k] * k)


def imbalance(folds, labels, shares):
    counts = pd.crosstab(folds, labels, margins=True).to_numpy()
    return np.sqrt(np.square(counts[:-1] / counts[-1] / np.array(shares)[:, None] - 1).mean())


def longer_search(groups, labels, k):
    table = CountTable.build(np.bincount(groups).astype(float), [(groups, labels, None, labels.max() + 1)])
    with mock.patch.object(search, "budget", lambda problem, usual=search.budget: 20 * usual(problem)):
        return assign(Packing(table, np.full(k, 1 / k)), "size", 0, 1, Effort(IN_PROCESS, 1))[0][groups]


def main():
    warnings.simplefilter("ignore")
    sets = (real(Path(sys.argv[1])) if sys.argv[1:] else {}) | generated()
    heading(
        "Imbalance (lower is better)", "data", "k", "Foldwise", "scikit-learn", "splitkit", "20x search", "lower bound"
    )
    ratios = []
    for name, (groups, labels) in sets.items():
        for k in (5, 10):
            result = foldwise.split(groups=groups, labels=labels, n_splits=k)
            rivals = (*peers(groups, labels, k), longer_search(groups, labels, k))
            ours, *theirs = (imbalance(folds, labels, [1 / k] * k) for folds in (result.folds, *rivals))
            ratios.append(np.array(theirs) / ours)
            row(name, k, *(f"{value:.3g}" for value in (ours, *theirs, result.diagnostics["balance"]["lower_bound"])))
    sklearn, kit, longer = np.transpose(ratios)
    for peer, ratio in ("scikit-learn", sklearn), ("splitkit", kit):
        worse = np.count_nonzero(ratio < 1 - 1e-9)
        print(f"\n{times(geometric_mean(ratio))} lower than {peer} (geometric mean); higher in {worse} cases.")
    excess = 1 / longer
    print(f"\nWithin 5% of the 20x search in {sum(excess <= 1.05)} of {len(excess)} cases; ", end="")
    print(f"{geometric_mean(excess) - 1:.1%} above it on average, and {excess.max() - 1:.0%} at worst.")


if __name__ == "__main__":
    main()
