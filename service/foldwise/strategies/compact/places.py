"""Rows gathered into places, and ties that say how much is lost by parting two places.

Points are first rounded to whole numbers, whose distances are exact. So every machine finds the same ties.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints, run_starts
from foldwise.dataset.nearness import NearPoints, NearTwins
from foldwise.dataset.row_order import by_values
from foldwise.shuffling import order_by_high_bits, random_words
from foldwise.strategies.compact.cells import cells_of

FULL_TIE = 1024
_MOST_BITS = 20
_N_NEAREST = 6  # ties of a cell at each scale
_MOST_TIES = 24  # of a vector or a set
_BLOCK_VALUES = 1 << 22
_THINNING = 4  # each scale has this many times fewer cells to tie to


class Ties(NamedTuple):
    ones: Ints
    others: Ints
    strengths: Floats  # whole numbers, so that their sums are exact

    @classmethod
    def full(cls, ones: Ints, others: Ints) -> "Ties":
        return cls(ones, others, np.full(len(ones), float(FULL_TIE)))

    @classmethod
    def joined(cls, parts: list["Ties"]) -> "Ties":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


class Places(NamedTuple):
    codes: Ints  # each row's place
    n_places: int
    ties: Ties


def places_of(near: NearPoints | NearTwins | None, n_rows: int, n_cells: int) -> Places:
    """Points with few axes are gathered into at least about `n_cells` places; otherwise only equal rows share one."""
    no_ties = Ties.full(*np.zeros((2, 0), np.intp))
    if near is None:
        return Places(np.arange(n_rows), n_rows, no_ties)
    if isinstance(near, NearTwins):
        overlaps = near.twins.overlaps
        return Places(
            near.twins.codes, near.twins.count, Ties.full(*overlaps.pairs(_MOST_TIES)) if overlaps else no_ties
        )
    bits = min((50 - near.points.shape[1].bit_length()) // 2, _MOST_BITS)
    axes, radius = _rounded(near, bits)
    if near.has_few_axes:
        codes, centres = cells_of(axes, bits, max(n_rows // n_cells, 1))
        return Places(codes, len(centres), Ties.joined([no_ties, *_by_tree(centres, radius)]))
    codes, distinct = _distinct(axes)
    return Places(codes, len(distinct), Ties.joined(_by_products(distinct, radius)))


def _rounded(near: NearPoints, bits: int) -> tuple[list[Ints], float]:
    """Each axis in whole steps below 2^bits, and the radius in those steps."""
    lows, highs = near.bounds
    most = (1 << bits) - 1
    step = max(float((highs - lows).max()) / most, 1e-150)
    axes = [
        np.clip((values.astype(np.float64) - low) / step, 0, most).astype(np.int32)
        for values, low in zip(near.points.T, lows, strict=True)
    ]
    return axes, min(near.radius / step, 1e100) + 1


def _distinct(axes: list[Ints]) -> tuple[Ints, Floats]:
    """Each row's number among the distinct vectors, and those vectors in lexical order."""
    order = by_values(axes, np.arange(len(axes[0])))
    ordered = np.column_stack(axes)[order]
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    codes = np.empty(len(order), np.intp)
    codes[order] = np.cumsum(is_new) - 1
    return codes, ordered[is_new].astype(np.float64)


def _by_tree(centres: Floats, radius: float) -> list[Ties]:
    """The nearest among all cells, and then within ever sparser samples: a few ties stand for all in the radius."""
    ones, others, squares = _nearest(centres, np.arange(len(centres)))
    is_within = squares <= radius * radius
    weak = np.ceil(FULL_TIE / 4 * radius / np.sqrt(np.maximum(squares, 1)))  # keeps folds whole where rows are sparse
    parts = [Ties(ones, others, np.where(is_within, float(FULL_TIE), weak))]
    n_samples = _THINNING
    while is_within.any() and n_samples * _N_NEAREST < len(centres):
        shuffled = order_by_high_bits(random_words(len(centres), n_samples))
        found = [_nearest(centres, shuffled[start::n_samples]) for start in range(n_samples)]
        ones, others, squares = map(np.concatenate, zip(*found, strict=True))
        is_within = squares <= radius * radius
        parts.append(Ties.full(ones[is_within], others[is_within]))
        n_samples *= _THINNING
    return parts


def _nearest(centres: Floats, cells: Ints) -> tuple[Ints, Ints, Floats]:
    """Pairs among `cells`, and their squared distances. Those level with the last are left out: a tree picks any."""
    from scipy.spatial import KDTree

    points = centres[cells]
    count = min(_N_NEAREST + 2, len(cells))
    found = KDTree(points).query(points, range(1, count + 1))[1]
    squares = np.square(points[found] - points[:, None]).sum(axis=2)
    bound = squares.max(axis=1, keepdims=True) if count < len(cells) else np.inf
    rows, ranks = np.nonzero((squares < bound) & (squares > 0))
    return cells[rows], cells[found[rows, ranks]], squares[rows, ranks]


def _by_products(points: Floats, radius: float) -> list[Ties]:
    """For each vector, an even sample of those within the radius."""
    lengths = np.square(points).sum(axis=1)
    height = max(_BLOCK_VALUES // len(points), 16)
    parts = []
    for start in range(0, len(points), height):
        rows = slice(start, start + height)
        squares = (-2 * points[rows]) @ points.T
        squares += lengths
        squares += lengths[rows, None]
        ones, others = np.nonzero(squares <= radius * radius)
        degrees = np.diff(run_starts(ones), append=len(ones))
        kept = np.arange(len(ones)) % (degrees // _MOST_TIES + 1).take(ones) == 0
        parts.append(Ties.full(start + ones[kept], others[kept]))
    return parts
