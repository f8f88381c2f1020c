"""Array types, and the few NumPy idioms that several layers share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Words: TypeAlias = NDArray[np.uint64]
Bytes: TypeAlias = NDArray[np.uint8]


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
    used = np.flatnonzero(present)
    if len(used) == bound:
        return codes, used
    position = np.empty(bound, np.intp)
    position[used] = np.arange(len(used))
    return position.take(codes), used


def combine(columns: list[tuple[Ints, int]]) -> tuple[Ints, int]:
    """One dense code per distinct combination of (codes, bound) columns, in lexical order."""
    codes, count = columns[0]
    for other, bound in columns[1:]:
        codes, used = renumber(codes.astype(np.int64) * bound + other, count * bound)
        count = len(used)
    return codes, count


def first_rows(codes: Ints, bound: int) -> Ints:
    """The first position of each code; `len(codes)` for a code that is absent."""
    first = np.full(bound, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def run_starts(ordered: Numbers) -> Ints:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(ordered)])


def cumulate(values: Numbers, weights: Floats | None) -> tuple[Numbers, Numbers]:
    """The distinct values in order, and the weight below each, followed by the total weight."""
    if weights is None:
        ordered = np.sort(values)
        starts = run_starts(ordered)
        return ordered[starts], np.append(starts, len(values))
    order = np.argsort(values)
    ordered = values[order]
    starts = run_starts(ordered)
    return ordered[starts], np.concatenate([[0], np.cumsum(np.add.reduceat(weights[order], starts))])


def count_reached(values: Numbers, edges: Numbers) -> Ints:
    """How many of the ascending `edges` are at or below each value."""
    if len(edges) > 100:
        return narrow(np.searchsorted(edges, values, "right"), len(edges) + 2)
    counts = np.zeros(len(values), np.int8)  # a few comparisons beat a binary search of unsorted values
    for edge in edges:
        counts += values >= edge
    return counts
