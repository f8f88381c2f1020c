"""Which points lie within a radius of each other. Memory stays linear however many pairs there are."""

import numpy as np

from foldwise.arrays import Floats, Ints, Mask, Numbers, renumber
from foldwise.dataset.groups import components

MOST_TREE_DIMENSIONS = 8
_FIRST_NEIGHBOURS = 6
_BLOCK = 2048
_QUERIES = 1 << 16


def work(n_points: int, width: int) -> float:
    """About how many multiply-adds of a matrix product take as long as linking these points."""
    products = n_points**2 / 2 * (width + 32)
    return min(products, n_points * 100_000 * 1.6**width) if width <= MOST_TREE_DIMENSIONS else products


def cluster(points: Numbers, radius: float) -> Ints:
    """Each point's connected component, where points within `radius` are joined."""
    return (_cluster_by_tree if points.shape[1] <= MOST_TREE_DIMENSIONS else _cluster_by_products)(points, radius)


def nearby(queries: Numbers, targets: Numbers, radius: float) -> Mask:
    """Whether each query has a target within `radius`."""
    if queries.shape[1] <= MOST_TREE_DIMENSIONS:
        return _partners(queries, targets, radius) >= 0
    found = np.zeros(len(queries), bool)
    blocks = _Blocks(np.concatenate([queries, targets]), radius)
    for start in range(0, len(queries), _BLOCK):
        rows = slice(start, min(start + _BLOCK, len(queries)))
        for other in range(len(queries), len(blocks.points), _BLOCK):
            if not found[rows].all() and (close := blocks.close(rows, slice(other, other + _BLOCK))) is not None:
                found[rows] |= close.any(axis=1)
    return found


def _nearest(queries: Numbers, targets: Numbers, radius: float, count: int) -> Ints:
    """The nearest targets within `radius` of each query; `len(targets)` where there are no more."""
    from scipy.spatial import KDTree

    tree = KDTree(targets, balanced_tree=False)
    order = tree.indices if queries is targets else np.arange(len(queries))  # leaf order keeps the cache warm
    found = np.empty((len(queries), count), np.int32)
    bound = max(radius * (1 + 1e-9), 1e-150)  # the tree's own bound is exclusive, and it squares it
    for start in range(0, len(queries), _QUERIES):
        rows = order[start : start + _QUERIES]
        distances, indices = tree.query(queries[rows], range(1, count + 1), distance_upper_bound=bound)
        found[rows] = np.where(distances <= radius, indices, len(targets))
    return found


def _partners(queries: Numbers, targets: Numbers, radius: float) -> Ints:
    """Some target within `radius` of each query, or -1.

    A tree's cells are not tight, so a query between two dense sheets would visit both whole. Boxes around patches are.
    """
    from scipy.spatial import KDTree

    found = np.full(len(queries), -1)
    for patch in np.array_split(KDTree(targets, balanced_tree=False).indices, min(len(targets) // 1024 + 1, 64)):
        members = targets[patch]
        outside = np.clip(queries, members.min(axis=0), members.max(axis=0)) - queries.astype(np.float64, copy=False)
        rows = np.flatnonzero((np.einsum("ij,ij->i", outside, outside) <= radius**2 * (1 + 1e-9)) & (found < 0))
        if len(rows):
            found[rows] = np.append(patch, -1)[_nearest(queries[rows], members, radius, 1)[:, 0]]
    return found


def _cluster_by_tree(points: Numbers, radius: float) -> Ints:
    """Join each point to its first few neighbours; then only crowded points can have a pair left to find.

    Two different labels differ in some bit. So once no crowded point has a neighbour across any bit of the
    labels, no pair is left.
    """
    neighbours = _nearest(points, points, radius, _FIRST_NEIGHBOURS)
    ones, ranks = np.nonzero(neighbours < len(points))
    labels, count = components(len(points), ones, neighbours[ones, ranks])
    crowded = np.flatnonzero(neighbours[:, -1] < len(points))
    bit = 0
    while len(crowded):
        local, used = renumber(labels[crowded], count)
        if 1 << bit >= len(used):
            break
        side = (local >> bit) & 1 == 1
        few, many = sorted((crowded[side], crowded[~side]), key=len)
        partners = _partners(points[few], points[many], radius)
        paired = partners >= 0
        if paired.any():
            merged, count = components(count, labels[few[paired]], labels[many[partners[paired]]])
            labels, bit = merged[labels], 0
        else:
            bit += 1
    return labels


def _cluster_by_products(points: Numbers, radius: float) -> Ints:
    labels: Ints = np.arange(len(points))
    blocks = _Blocks(points, radius)
    for start in range(0, len(points), _BLOCK):
        for other in range(start, len(points), _BLOCK):
            rows, columns = slice(start, start + _BLOCK), slice(other, other + _BLOCK)
            if (labels[rows] == labels[start]).all() and (labels[columns] == labels[start]).all():
                continue
            close = blocks.close(rows, columns)
            if close is None:
                continue
            active = np.flatnonzero(close.any(axis=1))
            close = close[active]
            while len(active):  # one link per row and column at a time, so that a dense block never lists its pairs
                close &= labels[start + active, None] != labels[columns]
                open_rows = close.any(axis=1)
                active, close = active[open_rows], close[open_rows]
                if len(active):
                    met = np.flatnonzero(close.any(axis=0))
                    ones = start + np.append(active, active[close.T[met].argmax(axis=1)])
                    others = other + np.append(close.argmax(axis=1), met)
                    labels = components(len(points), labels[ones], labels[others])[0][labels]
    return labels


class _Blocks:
    """Distances by single-precision matrix products; pairs that rounding leaves in doubt are measured again."""

    def __init__(self, points: Numbers, radius: float) -> None:
        self.points, self.radius = points, radius
        self.centre = points.mean(axis=0, dtype=np.float64)
        self.unit = max(float(points.max()) - float(points.min()), radius, 1e-150)
        self.rough = np.empty((len(points), points.shape[1] + 2), np.float32)
        for start in range(0, len(points), _BLOCK):
            self.rough[start : start + _BLOCK] = self._lifted(slice(start, start + _BLOCK))

    def _lifted(self, rows: slice) -> Floats:
        """Each point followed by minus half its squared length and 1, so that one product gives -distance^2 / 2."""
        centred = (self.points[rows] - self.centre) / self.unit
        return np.column_stack([centred, -0.5 * np.einsum("ij,ij->i", centred, centred), np.ones(len(centred))])

    def close(self, rows: slice, columns: slice) -> Mask | None:
        """Which pairs of the two blocks are within the radius; None if none is."""
        limit = -0.5 * (self.radius / self.unit) ** 2
        for precise in (False, True):
            left, right = (self._lifted(part) if precise else self.rough[part] for part in (rows, columns))
            precision = np.finfo(left.dtype)
            error = -2.0 * (left.shape[1] + 4) * float(precision.eps) * float(left[:, -2].min() + right[:, -2].min())
            error += float(precision.smallest_normal) * left.shape[1] - limit * float(precision.eps)
            nearness = left @ np.concatenate([right[:, :-2], right[:, :-3:-1]], axis=1).T
            if nearness.max() < limit - error:
                return None
            close = nearness >= limit + error
            doubtful = (nearness >= limit - error) ^ close
            if np.count_nonzero(doubtful) <= 4 * _BLOCK:
                break
        ones, others = np.divmod(np.flatnonzero(doubtful), doubtful.shape[1])
        for start in range(0, len(ones), _BLOCK):
            one, other = ones[start : start + _BLOCK], others[start : start + _BLOCK]
            apart = self.points[rows][one].astype(np.float64) - self.points[columns][other]
            close[one, other] = np.linalg.norm(apart, axis=1) <= self.radius
        return np.asarray(close)
