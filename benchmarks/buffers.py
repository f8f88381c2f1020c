"""Buffers: training rows lost against other ways of cutting, and the time against only applying a buffer."""

import sys
import time
import warnings
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from itertools import product

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import foldwise
from benchmarks.harness import heading, row

N_FOLDS = 5


def clustered(n_rows, n_clusters, seed):
    """Round clusters of unequal size and spread, in a square of side 100."""
    draw = np.random.default_rng(seed)
    cluster = draw.choice(n_clusters, n_rows, p=draw.dirichlet(np.full(n_clusters, 2)))
    centres, spreads = draw.uniform(0, 100, (n_clusters, 2)), draw.uniform(1, 4, (n_clusters, 1))
    return centres[cluster] + spreads[cluster] * draw.normal(size=(n_rows, 2))


def uniform(n_rows, seed):
    return np.random.default_rng(seed).uniform(0, 100, (n_rows, 2))


def split(points, radius):
    return foldwise.split(features=points, buffer={"metric": "euclidean", "threshold": radius}, n_splits=N_FOLDS)


def folds_of(pairs, n_rows):
    folds = np.empty(n_rows, int)
    for number, (_, test) in enumerate(pairs):
        folds[test] = number
    return folds


def share_lost(points, folds, radius):
    """Of the training rows of all splits."""
    n_lost = 0
    for fold in range(N_FOLDS):
        distances, _ = cKDTree(points[folds == fold]).query(points[folds != fold], distance_upper_bound=radius)
        n_lost += np.isfinite(distances).sum()
    return n_lost / (len(points) * (N_FOLDS - 1))


def size_ratio(folds):
    return np.bincount(folds).max() / max(np.bincount(folds).min(), 1)


def by_medians(points, n_folds=N_FOLDS):
    """Cut across the wider axis, at the quantile that gives equal folds, and again in each half."""
    folds = np.zeros(len(points), int)
    if n_folds > 1:
        n_low = n_folds // 2
        order = np.argsort(points[:, np.ptp(points, axis=0).argmax()])
        low, high = np.split(order, [len(points) * n_low // n_folds])
        folds[low] = by_medians(points[low], n_low)
        folds[high] = n_low + by_medians(points[high], n_folds - n_low)
    return folds


def by_verde(points, radius):
    """The block size and shuffling that lose least, among those with sizes within 10% if there are any."""
    block_k_fold = import_module("verde").BlockKFold
    tries = []
    for spacing, shuffle in product((2.5, 5, 10, 20), (False, True)):
        with suppress(ValueError):  # fewer blocks than folds
            splitter = block_k_fold(spacing, n_splits=N_FOLDS, shuffle=shuffle, random_state=0)
            tries.append(folds_of(splitter.split(points), len(points)))
    return min(tries, key=lambda folds: (max(size_ratio(folds), 1.1), share_lost(points, folds, radius)))


def losses():
    rivals = {"medians": lambda points, radius: by_medians(points)}
    if find_spec("verde"):
        warnings.filterwarnings("ignore", "Could not balance")
        rivals["verde"] = by_verde
    columns = [title for name in rivals for title in (name, f"ours / {name}")]
    heading("Training rows lost: 5,000 points, mean of 3 seeds", "data", "buffer", "ours", "worst sizes", *columns)
    for n_clusters, radius in (3, 2), (8, 2), (30, 1), (30, 2), (30, 5), (100, 2), (0, 2):
        sets = [clustered(5000, n_clusters, seed) if n_clusters else uniform(5000, seed) for seed in range(3)]
        ours = [folds_of(split(points, radius), len(points)) for points in sets]
        lost = np.mean([share_lost(points, folds, radius) for points, folds in zip(sets, ours, strict=True)])
        cells = []
        for cut in rivals.values():
            theirs = np.mean([share_lost(points, cut(points, radius), radius) for points in sets])
            cells += [f"{theirs:.2%}", f"{lost / theirs:.2f}"]
        name = f"{n_clusters} clusters" if n_clusters else "uniform"
        row(name, radius, f"{lost:.2%}", f"{max(map(size_ratio, ours)):.3f}", *cells)


def chains():
    heading("Chained links: 2,000 rows", "largest component", "kept", "sizes", "kept by random folds")
    points, radius = uniform(2000, 0), 3
    links = cKDTree(points).query_pairs(radius, output_type="ndarray")
    _, components = connected_components(coo_array((np.ones(len(links)), links.T), shape=(2000, 2000)), directed=False)
    ours = folds_of(foldwise.split(links=links, n_rows=2000, buffer={"metric": "links"}), 2000)
    kept, at_random = (1 - share_lost(points, folds, radius) for folds in (ours, np.arange(2000) % N_FOLDS))
    row(f"{np.bincount(components).max() / 2000:.0%}", f"{kept:.1%}", f"{size_ratio(ours):.3f}", f"{at_random:.1%}")


def speed():
    heading("1M points, one run each", "data", "buffer", "cut, apply and check", "cKDTree applies", "ratio", "lost")
    split(uniform(1000, 0), 1)
    sets = {"30 clusters": clustered(10**6, 30, 0), "uniform": uniform(10**6, 0)}
    for name, radius in ("30 clusters", 1), ("uniform", 2), ("uniform", 10):
        points = sets[name]
        start = time.process_time()
        result = split(points, radius)
        ours = time.process_time() - start
        folds = folds_of(result, len(points))
        start = time.process_time()
        lost = share_lost(points, folds, radius)
        theirs = time.process_time() - start
        row(name, radius, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}", f"{lost:.2%}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("losses", "chains", "speed"):
        {"losses": losses, "chains": chains, "speed": speed}[part]()
