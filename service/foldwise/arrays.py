"""Array types, and the few NumPy idioms that several layers share."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Words: TypeAlias = NDArray[np.uint64]
Bytes: TypeAlias = NDArray[np.uint8]

_BLOCK = 1 << 16


def blocks(length: int) -> list[slice]:
    """Runs of rows that stay in cache through several steps."""
    return [slice(start, start + _BLOCK) for start in range(0, length, _BLOCK)]


def narrow(values: Ints, bound: int) -> Ints:
    """`values`, all below `bound`, in the smallest signed type: row-long vectors stay in cache."""
    return values.astype(np.min_scalar_type(-max(bound, 1)), copy=False)


def renumber(codes: Ints, bound: int) -> tuple[Ints, Ints]:
    """Close the holes in `codes` (all in [0, bound)), keeping their order: (new codes, old value of each)."""
    if bound > 4 * len(codes) + 1024:
        used, dense = np.unique(codes, return_inverse=True)
        return dense, used
    present = np.zeros(bound, bool)
    present[codes] = True
    return close_holes(codes, used := present.nonzero()[0]), used


def close_holes(codes: Ints, used: Ints) -> Ints:
    """Each code's place among the `used` ones."""
    if not len(used) or used[-1] == len(used) - 1:
        return codes
    if used[-1] - used[0] == len(used) - 1:
        return np.asarray(np.subtract(codes, used[0], dtype=np.intp))
    position = np.empty(used[-1] + 1, np.intp)
    position[used] = np.arange(len(used))
    return position[codes]  # `take` would copy codes that are read-only, as Arrow's are


def combine(columns: list[tuple[Ints, int]]) -> tuple[Ints, int]:
    """One dense code per distinct combination of (codes, bound) columns, in lexical order."""
    codes, count = columns[0]
    for other, bound in columns[1:]:
        codes, used = renumber(codes.astype(np.int64) * bound + other, count * bound)
        count = len(used)
    return codes, count


def sum_by(codes: Ints, amounts: Numbers, bound: int) -> Numbers:
    """In the amounts' own type, and without the passes with which `bincount` first finds the codes' range."""
    sums = np.zeros(bound, amounts.dtype)
    for block in blocks(len(codes)):
        np.add.at(sums, codes[block].astype(np.intp, copy=False), amounts[block])
    return sums


def mean_and_std(values: Floats) -> tuple[float, float]:
    """NumPy's own figures, without its overhead on a few values."""
    mean = float(values.sum()) / len(values)
    return mean, math.sqrt(float(np.square(values - mean).sum()) / len(values))


def spread(values: Floats) -> float:
    """The largest of a few values less the smallest."""
    listed: list[float] = values.tolist()
    return max(listed) - min(listed)


def first_rows(codes: Ints, bound: int) -> Ints:
    """The first position of each code; `len(codes)` for a code that is absent."""
    first = np.full(bound, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def run_starts(ordered: Numbers) -> Ints:
    """Where each run of equal values begins."""
    return _run_bounds(ordered)[:-1]


def _run_bounds(ordered: Numbers) -> Ints:
    """The same, followed by where the last run ends."""
    is_bound = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_bound[1:-1])
    return is_bound.nonzero()[0]


def cumulate(values: Numbers, weights: Floats | None) -> tuple[Numbers, Numbers]:
    """The distinct values in order, and the weight below each, followed by the total weight."""
    if weights is None:
        is_sorted = all((part[1:] >= part[:-1]).all() for part in (values[:64], values))
        ordered = values if is_sorted else np.sort(values)
        bounds = _run_bounds(ordered)
        return ordered if len(bounds) > len(values) else ordered.take(bounds[:-1]), bounds
    order = np.argsort(values)
    ordered = values[order]
    starts = run_starts(ordered)
    return ordered[starts], np.concatenate([[0], np.cumsum(np.add.reduceat(weights[order], starts))])


def count_reached(values: Numbers, edges: Numbers) -> Ints:
    """How many of the ascending `edges` are at or below each value."""
    if len(edges) > 100:
        return narrow(np.searchsorted(edges, values, "right"), len(edges) + 2)
    counts = np.zeros(len(values), np.int8)  # a few comparisons beat a binary search of unsorted values
    for block in blocks(len(values)):
        some_counts, some_values = counts[block], values[block]
        for edge in edges:
            some_counts += (some_values >= edge).view(np.int8)
    return counts
