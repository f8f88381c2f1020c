"""Array types, and the few NumPy idioms that several layers share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Keys: TypeAlias = NDArray[np.uint64]

EXACT_BELOW = 2.0**52  # sums of whole floats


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


def summable(values: Floats) -> tuple[Floats, float]:
    """Non-negative `values` as whole multiples of a unit, so that their sums are exact in any row order."""
    top = float(values.max())
    if top < 2**53 and (values == np.rint(values)).all() and values.sum() < EXACT_BELOW:
        return values, 1.0
    unit = unit_for(top, len(values))
    return np.ceil(values / unit), unit


def unit_for(largest: float, count: int) -> float:
    """The finest power of two in which so many values add up exactly."""
    exponent = int(np.frexp(largest)[1]) + count.bit_length() - 52
    return float(np.ldexp(1.0, max(exponent, -1022)))


def random_keys(count: int, *seeds: int) -> Keys:
    """Distinct pseudo-random words (SplitMix64). NumPy's own streams may change between its releases."""
    start = 0
    for seed in seeds:
        start = ((start ^ start >> 29) + seed + 1) * 0xD1342543DE82EF95 % 2**64
    words = np.arange(1, count + 1, dtype=np.uint64)
    words *= np.uint64(0x9E3779B97F4A7C15)
    words += np.uint64(start)
    return _scramble(words)


def _scramble(words: Keys) -> Keys:
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words


def order_by_high_bits(keys: Keys) -> Ints:
    """A stable argsort that ignores the lowest bits, whose place the position takes: sorting is 5x faster."""
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    packed = (keys & ~low) | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    return (packed & low).view(np.int64)


def count_reached(values: Numbers, edges: Numbers) -> Ints:
    """How many of the ascending `edges` are at or below each value."""
    if len(edges) > 100:
        return narrow(np.searchsorted(edges, values, "right"), len(edges) + 2)
    counts = np.zeros(len(values), np.int8)  # a few comparisons beat a binary search of unsorted values
    for edge in edges:
        counts += values >= edge
    return counts
