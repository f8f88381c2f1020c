"""Rows whose `features` are the same, or within a distance of each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from foldwise.arrays import Ints, Mask, Numbers, first_rows
from foldwise.dataset import neighbours
from foldwise.dataset.groups import Edges, Grouping
from foldwise.errors import InvalidRequestError
from foldwise.limits import Limits
from foldwise.options import Duplicates

# A pair right at the threshold must link however its distance was rounded.
_SLACK = 1 + 1e-13
_COSINE_SLACK = 4e-15


@dataclass(frozen=True, eq=False)
class Twins:
    """`points[codes]` are the rows' vectors; those within `radius` are twins. Exact matching keeps no points."""

    codes: Ints
    count: int
    points: Numbers | None = None
    radius: float = 0.0

    @cached_property
    def sets(self) -> Grouping:
        """Rows that a chain of twins connects."""
        if self.points is None:
            return Grouping("features", self.codes, self.count)
        labels = neighbours.cluster(self.points, self.radius)
        return Grouping("features", labels.take(self.codes), int(labels.max()) + 1)

    def have_twin(self, rows: Ints, among: Ints) -> Mask:
        """Whether each of `rows` has a twin of its own, not just a chain of them, in `among`."""
        present = np.zeros(self.count, bool)
        present[self.codes[among]] = True
        if self.points is not None:
            queries = np.unique(self.codes[rows])
            queries = queries[~present[queries]]
            if len(queries):
                present[queries] = neighbours.nearby(self.points[queries], self.points[present], self.radius)
        return present[self.codes[rows]]


def duplicate_sets(links: Edges | None, twins: Twins | None, n_rows: int) -> Grouping:
    return (twins.sets if twins else Grouping.of_rows(n_rows)).joined([links] if links else [])


def find_twins(features: Numbers, rule: Duplicates, limits: Limits) -> Twins:
    if (rule.metric == "exact" and rule.threshold) or (rule.metric != "exact" and rule.threshold is None):
        detail = "`duplicates` needs a `threshold` with the metrics euclidean and cosine, and takes none with exact."
        raise InvalidRequestError("invalid_option", "duplicates.threshold", detail)
    codes, count = _same_rows(features)
    if rule.threshold is None or (rule.metric != "cosine" and rule.threshold == 0):
        return Twins(codes, count)
    remedy = "Find the near pairs with a neighbour index of your own, and send them as `links`."
    what = f"steps of duplicate search ({count:,} distinct vectors of {features.shape[1]:,} values)"
    limits.check("max_duplicate_work", neighbours.work(count, features.shape[1]), what, remedy, "duplicates")
    limits.reserve(features.nbytes + count * (14 * features.shape[1] + 200) + 100 * 2**20 * min(count / 2048, 1) ** 2)
    points = features if count == len(features) else features[first_rows(codes, count)]
    if rule.metric == "euclidean":
        return Twins(codes, count, points, rule.threshold * _SLACK)
    points = _directions(points)
    if points.shape[1] <= neighbours.MOST_TREE_DIMENSIONS:  # a tree cannot part equal points
        same, count = _same_rows(points)
        codes, points = same.take(codes), points[first_rows(same, count)]
    return Twins(codes, count, points, (2 * (rule.threshold + _COSINE_SLACK)) ** 0.5)


def _same_rows(features: Numbers) -> tuple[Ints, int]:
    """A code for each distinct row, in order of first appearance."""
    rows = np.ascontiguousarray(features + 0)  # adding 0 turns -0.0 into 0.0
    kind = pa.binary(rows.shape[1] * rows.itemsize)
    encoded = pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(rows)]).dictionary_encode()
    return encoded.indices.to_numpy().astype(np.intp), len(encoded.dictionary)


def _directions(points: Numbers) -> Numbers:
    """Unit vectors, whose squared distance is twice the cosine distance. Zero vectors get an axis of their own."""
    units = points.astype(np.float64)
    largest = np.maximum(units.max(axis=1), -units.min(axis=1))
    zero = largest == 0
    units /= (largest + zero)[:, None]
    units /= np.sqrt(np.einsum("ij,ij->i", units, units) + zero)[:, None]
    return np.column_stack([units, zero]) if zero.any() else units
