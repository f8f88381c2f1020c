"""Rows whose `features` are the same, or within a distance of each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints, Mask, Numbers, first_rows
from foldwise.dataset import neighbours
from foldwise.dataset.groups import Edges, Grouping
from foldwise.dataset.overlaps import Overlaps
from foldwise.errors import InvalidRequestError
from foldwise.limits import Limits
from foldwise.options import Duplicates
from foldwise.values.item_sets import ItemSets

# A pair right at the threshold must link however its distance was rounded.
_SLACK = 1 + 1e-13
_COSINE_SLACK = 4e-15
_BYTES_PER_ITEM = 24  # a low estimate


@dataclass(frozen=True, eq=False)
class Twins:
    """Rows with one code are twins. So are those whose `points[codes]` are within `radius`, or that `overlaps` finds.

    Exact matching has neither points nor overlaps. Nothing is searched before it is asked for.
    """

    codes: Ints
    count: int
    points: Numbers | None = None
    radius: float = 0.0
    overlaps: Overlaps | None = None
    n_empty: int = 0  # rows whose text or set has no items: they have code 0

    @property
    def is_exact(self) -> bool:
        return self.points is None and self.overlaps is None

    @cached_property
    def sets(self) -> Grouping:
        """Rows that a chain of twins connects."""
        if self.overlaps is not None:
            labels = self.overlaps.cluster()
        elif self.points is not None:
            labels = neighbours.cluster(self.points, self.radius)
        else:
            return Grouping("features", self.codes, self.count)
        return Grouping("features", labels.take(self.codes), int(labels.max()) + 1)

    def have_twin(self, rows: Ints, among: Ints) -> Mask:
        """Whether each of `rows` has a twin of its own, not just a chain of them, in `among`."""
        present = np.zeros(self.count, bool)
        present[self.codes[among]] = True
        if not self.is_exact and len(among):
            queries = np.unique(self.codes[rows])
            queries = queries[~present[queries]]
            if len(queries):
                present[queries] = self._nearby(queries, np.flatnonzero(present))
        return present[self.codes[rows]]

    def _nearby(self, queries: Ints, targets: Ints) -> Mask:
        if self.overlaps is not None:
            return self.overlaps.nearby(queries, targets)
        assert self.points is not None
        return neighbours.nearby(self.points[queries], self.points[targets], self.radius)


def duplicate_sets(links: Edges | None, twins: Twins | None, n_rows: int) -> Grouping:
    return (twins.sets if twins else Grouping.of_rows(n_rows)).joined([links] if links else [])


def check_rule(rule: Duplicates) -> None:
    if (rule.metric == "exact" and rule.threshold) or (rule.metric != "exact" and rule.threshold is None):
        detail = "`duplicates` needs a `threshold` with euclidean, cosine and jaccard, and takes none with exact."
        raise InvalidRequestError("invalid_option", "duplicates.threshold", detail)
    if rule.metric == "jaccard" and (rule.threshold or 0) >= 1:
        detail = (
            f"A jaccard `threshold` of {rule.threshold:g} would link every row: it is a distance, 1 - similarity, and "
            "no distance is above 1. Use 0.2 to link rows that are at least 80% alike, or 0 for equal ones."
        )
        raise InvalidRequestError("invalid_option", "duplicates.threshold", detail)


def similarity_hint(twins: Twins) -> str | None:
    """What to say of a threshold that links too much, if it may have been meant as a similarity."""
    if twins.overlaps is None or (threshold := twins.overlaps.threshold) <= 0.5:
        return None
    return (
        f"The `duplicates` threshold is a distance, so {threshold:g} links rows that are only {1 - threshold:.0%} "
        f"alike. For a similarity of {threshold:g}, set it to {1 - threshold:.6g}."
    )


def refuse_one_set(twins: Twins) -> None:
    """No split could part the rows, and the likely cause is known."""
    if (hint := similarity_hint(twins)) and twins.count > 1 and twins.sets.count == 1:
        detail = f"All {len(twins.codes):,} rows are linked into one set of near duplicates. {hint}"
        raise InvalidRequestError("invalid_option", "duplicates.threshold", detail)


def set_twins(sets: ItemSets, threshold: float, limits: Limits) -> Twins:
    """Twins by Jaccard distance. Their codes follow from the sets, and not from the order of the rows."""
    limits.reserve(_BYTES_PER_ITEM * sets.nnz)
    codes, count = _same_sets(sets)
    overlaps = Overlaps(sets[first_rows(codes, count)], threshold, limits) if threshold else None
    return Twins(codes, count, overlaps=overlaps, n_empty=int(np.count_nonzero(np.diff(sets.indptr) == 0)))


def find_twins(features: Numbers, rule: Duplicates, limits: Limits) -> Twins:
    check_rule(rule)
    codes, count = same_rows(features)
    if rule.threshold is None or (rule.metric != "cosine" and rule.threshold == 0):
        return Twins(codes, count)
    remedy = "Find the near pairs with a neighbour index of your own, and send them as `links`."
    what = f"steps of duplicate search ({count:,} distinct vectors of {features.shape[1]:,} values)"
    limits.check("max_duplicate_work", neighbours.work(count, features.shape[1]), what, remedy, "duplicates")
    limits.reserve(features.nbytes + count * (14 * features.shape[1] + 200) + 100 * 2**20 * min(count / 2048, 1) ** 2)
    points = features if count == len(features) else features[first_rows(codes, count)]
    points, radius = as_points(points, rule)
    if (
        rule.metric == "cosine" and points.shape[1] <= neighbours.MOST_TREE_DIMENSIONS
    ):  # a tree cannot part equal points
        same, count = same_rows(points)
        codes, points = same.take(codes), points[first_rows(same, count)]
    return Twins(codes, count, points, radius)


def as_points(vectors: Numbers, rule: Duplicates) -> tuple[Numbers, float]:
    """Points, and the straight-line distance between them that stands for a euclidean or cosine threshold."""
    assert rule.threshold is not None
    if rule.metric == "euclidean":
        return vectors, rule.threshold * _SLACK
    return _directions(vectors), (2 * (rule.threshold + _COSINE_SLACK)) ** 0.5


def same_rows(features: Numbers) -> tuple[Ints, int]:
    """A code for each distinct row, in order of first appearance."""
    rows = np.ascontiguousarray(features + 0)  # adding 0 turns -0.0 into 0.0
    kind = pa.binary(rows.shape[1] * rows.itemsize)
    encoded = pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(rows)]).dictionary_encode()
    return encoded.indices.to_numpy().astype(np.intp), len(encoded.dictionary)


def _same_sets(sets: ItemSets) -> tuple[Ints, int]:
    """A code for each distinct set, in order of size and then of items."""
    sets.sort_indices()
    buffers = [
        None,
        pa.py_buffer(4 * sets.indptr.astype(np.int64)),
        pa.py_buffer(sets.indices.astype(">u4").view("u1")),
    ]
    encoded = pa.Array.from_buffers(pa.large_binary(), sets.shape[0], buffers).dictionary_encode()
    distinct = pa.table({"size": pc.binary_length(encoded.dictionary), "items": encoded.dictionary})
    order = pc.sort_indices(distinct, [("size", "ascending"), ("items", "ascending")]).to_numpy()
    return np.argsort(order).take(encoded.indices.to_numpy()), len(order)


def _directions(points: Numbers) -> Numbers:
    """Unit vectors, whose squared distance is twice the cosine distance. Zero vectors get an axis of their own."""
    units = points.astype(np.float64)
    largest = np.maximum(units.max(axis=1), -units.min(axis=1))
    zero = largest == 0
    units /= (largest + zero)[:, None]
    units /= np.sqrt(np.einsum("ij,ij->i", units, units) + zero)[:, None]
    return np.column_stack([units, zero]) if zero.any() else units
