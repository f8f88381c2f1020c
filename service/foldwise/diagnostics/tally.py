"""The totals of each side of each split: from bucket totals where the splits tile the rows, else row by row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints, Mask, Numbers, Words, sum_by
from foldwise.balance.table import sum_by_index
from foldwise.dataset.entities import least_gap
from foldwise.dataset.groups import Grouping
from foldwise.dataset.model import Dataset
from foldwise.diagnostics.patterns import Patterns, by_split
from foldwise.plan import Layout
from foldwise.roles import ROLES, TEST, has_role, rows_with
from foldwise.values.labels import Measures
from foldwise.values.times import Extent, Timeline


class Content(NamedTuple):
    loads: Floats  # the weight, then each class
    means: Floats  # of each numeric label


@dataclass(frozen=True)
class SideTotals:
    """Each array has an entry per split."""

    rows: Ints
    weight: Floats
    mark: Words  # the sum of its rows' marks
    groups: Ints | None
    extent: Extent | None
    content: Content | None  # of the test side, and of every side of a lone split


@dataclass(frozen=True)
class Tally:
    sides: dict[str, SideTotals]
    n_unused: Ints
    n_dropped: Ints  # unused because of a filter
    gaps: list[Any]  # in ticks; None where the sides are interleaved
    parts: Floats  # the loads that balance is judged on: of the buckets, of a lone split's sides, or of the test sides
    tested: Mask | None  # the rows that some split tests; None if all are
    final_test: SideTotals | None = None

    @property
    def test_loads(self) -> Floats:
        content = self.sides["test"].content
        assert content
        return content.loads


def tally(data: Dataset, layout: Layout, row_marks: Words, n_bins: int) -> Tally:
    return (_from_buckets if layout.tiles else _from_rows)(data, layout, row_marks, n_bins)


def _from_buckets(data: Dataset, layout: Layout, row_marks: Words, n_bins: int) -> Tally:
    buckets, n_buckets, tested = layout.buckets, layout.scheme.n_buckets, layout.scheme.tested

    final = layout.scheme.final_bucket
    n_folds = n_buckets if final is None else final

    def of_test(amounts: Numbers) -> Any:
        return amounts[:n_folds] if layout.scheme.n_tested == 1 else amounts[tested].sum(axis=1)

    def of_train(amounts: Numbers) -> Any:
        return np.add.reduce(amounts[:n_folds]) - of_test(amounts)

    if layout.group_buckets is not None:
        table = data.table(data.units, n_bins)
        loads = table.loads(layout.group_buckets, n_buckets)[:, : table.n_counts]
    else:
        loads = _loads(data, buckets.astype(np.intp), n_buckets, n_bins, slice(None))
    marks = sum_by(buckets, row_marks, n_buckets)
    weights = loads[:, 0]
    rows = weights.astype(np.int64) if data.weights is None else np.bincount(buckets, minlength=n_buckets)
    sums = _sums(data, buckets, weights, slice(None))
    content = Content(of_test(loads), _means(of_test(sums)))
    train_groups = test_groups = final_groups = None
    if data.groups:
        present, alone = _groups_in_buckets(data.groups, layout, n_buckets)
        train_groups = data.groups.count - alone[n_folds:].sum() - of_test(alone)
        test_groups, final_groups = of_test(present), present[n_folds:]
    train_extent = test_extent = None
    gaps: list[Any] = []
    if data.timeline:
        train_extent, test_extent = _extents(layout.extents(data.timeline), n_folds, tested)
        gaps = [gap if gap >= 0 else None for gap in _apart(train_extent, test_extent).tolist()]
    train = SideTotals(of_train(rows), of_train(weights), of_train(marks), train_groups, train_extent, None)
    test = SideTotals(of_test(rows), of_test(weights), of_test(marks), test_groups, test_extent, content)
    none = np.zeros(len(tested), np.int64)
    if final is None:
        return Tally({"train": train, "test": test}, none, none, gaps, loads, None)
    kept = Content(loads[final:], _means(sums[final:]))
    final_test = SideTotals(rows[final:], weights[final:], marks[final:], final_groups, None, kept)
    return Tally({"train": train, "test": test}, none + rows[final], none, gaps, loads, buckets != final, final_test)


def _extents(of_buckets: Extent, n_folds: int, tested: Ints) -> tuple[Extent, Extent]:
    """Of the training sides and of the test sides."""

    def highest(times: Numbers) -> tuple[Numbers, Numbers]:
        by_bucket = np.append(times, np.full(n_folds, times.min()))  # the last folds may be empty
        return _highest_untested(by_bucket[:n_folds], tested), by_bucket[tested].max(axis=1)

    by_side = zip(highest(-of_buckets.first), highest(of_buckets.last), highest(of_buckets.last_end), strict=True)
    train, test = (Extent(-negated_first, last, last_end) for negated_first, last, last_end in by_side)
    return train, test


def _apart(one: Extent, other: Extent) -> Numbers:
    """Negative where they overlap."""
    return np.asarray(np.maximum(other.first - one.last_end, one.first - other.last_end))


def _highest_untested(values: Numbers, tested: Ints) -> Numbers:
    leaders = np.argsort(values)[::-1][: tested.shape[1] + 1]
    free = np.stack([(tested != leader).all(axis=1) for leader in leaders])
    return np.asarray(values[leaders[free.argmax(axis=0)]])


def _groups_in_buckets(groups: Grouping, layout: Layout, n_buckets: int) -> tuple[Ints, Ints]:
    """How many groups each bucket has, and how many of them no other bucket has."""
    if layout.group_buckets is not None:
        present = np.bincount(layout.group_buckets, minlength=n_buckets)
        return present, present
    pairs, _ = sum_by_index(groups.codes * n_buckets + layout.buckets, None, groups.count * n_buckets)
    owners, buckets = np.divmod(pairs, n_buckets)
    is_alone = np.bincount(owners)[owners] == 1
    return np.bincount(buckets, minlength=n_buckets), np.bincount(buckets[is_alone], minlength=n_buckets)


def _from_rows(data: Dataset, layout: Layout, row_marks: Words, n_bins: int) -> Tally:
    scheme = layout.scheme
    is_lone = scheme.n_splits == 1
    splits: list[dict[str, SideTotals]] = []
    n_unused, n_dropped, gaps, tested = [], [], [], np.zeros(data.n_rows, bool)
    for split, (roles, patterns) in enumerate(by_split(data, layout, row_marks)):
        n_unused.append(patterns.rows[patterns.roles == 0].sum())
        n_dropped.append(np.count_nonzero(scheme.roles(layout.buckets, split) != roles) if layout.filters else 0)
        tested |= has_role(roles, TEST)
        rows = {side: cache(partial(rows_with, roles, ROLES[side])) for side in scheme.sides}  # listed if needed
        totals = {
            side: _side(data, patterns, side, rows[side], n_bins if is_lone or side == "test" else None)
            for side in rows
        }
        splits.append(totals)
        pairs = list(combinations(rows, 2))
        if data.timeline and data.entities:
            within = [least_gap(data.entities, data.timeline, rows[one](), rows[other]()) for one, other in pairs]
            gaps.append(None if None in within else min(filter(None, within), default=0))
        elif data.timeline:
            apart = [_gap(data.timeline, rows[one], totals[one], totals[other]) for one, other in pairs]
            gaps.append(None if None in apart else min(apart))
    sides = {side: _stacked([totals[side] for totals in splits]) for side in scheme.sides}
    parts = np.concatenate([side.content.loads for side in sides.values() if side.content])
    return Tally(sides, np.array(n_unused), np.array(n_dropped), gaps, parts, tested)


def _side(data: Dataset, patterns: Patterns, side: str, rows: Callable[[], Ints], n_bins: int | None) -> SideTotals:
    """Of one split."""
    n_rows, weight, mark, extent = patterns.total(ROLES[side])
    groups = content = None
    if data.groups:
        present = np.zeros(data.groups.count, bool)
        present[data.groups.codes.take(rows())] = True
        groups = np.array([np.count_nonzero(present)])
    if n_bins is not None and data.labels:
        one_bucket = np.zeros(n_rows[0], np.intp)
        content = Content(_loads(data, one_bucket, 1, n_bins, rows()), _means(_sums(data, one_bucket, weight, rows())))
    elif n_bins is not None:
        content = Content(weight[:, None], np.zeros((1, 0)))
    return SideTotals(n_rows, weight, mark, groups, extent, content)


def _stacked(sides: list[SideTotals]) -> SideTotals:
    groups = [side.groups for side in sides if side.groups is not None]
    extents = [side.extent for side in sides if side.extent]
    contents = [side.content for side in sides if side.content]
    return SideTotals(
        rows=np.concatenate([side.rows for side in sides]),
        weight=np.concatenate([side.weight for side in sides]),
        mark=np.concatenate([side.mark for side in sides]),
        groups=np.concatenate(groups) if groups else None,
        extent=Extent(*map(np.concatenate, zip(*extents, strict=True))) if extents else None,
        content=Content(*map(np.concatenate, zip(*contents, strict=True))) if contents else None,
    )


def _gap(timeline: Timeline, train_rows: Callable[[], Ints], train: SideTotals, test: SideTotals) -> Any:
    """The least time between the training rows and the stretch that the test rows cover."""
    assert train.extent and test.extent
    if not train.rows[0] or not test.rows[0]:
        return None
    (gap,) = _apart(train.extent, test.extent)
    if gap < 0:
        starts = timeline.starts.take(train_rows())
        gap = _apart(Extent(starts, starts, timeline.ends.take(train_rows())), test.extent).min()
    return gap.item() if gap >= 0 else None


def _loads(data: Dataset, buckets: Ints, n_buckets: int, n_bins: int, rows: Ints | slice) -> Floats:
    """Buckets x (weight, then each class), for `rows`, which are in `buckets`."""
    weights = None if data.weights is None else data.weights[rows]
    columns = [np.bincount(buckets, weights, n_buckets)[:, None]]
    for strata in (label.strata(n_bins) for label in data.labels):
        if strata.rows is None:
            owners, codes, amounts = buckets, strata.codes[rows], weights
        else:
            bucket_of_row = np.full(data.n_rows, n_buckets)
            bucket_of_row[rows] = buckets
            owners, codes = bucket_of_row.take(strata.rows), strata.codes
            amounts = None if data.weights is None else data.weights.take(strata.rows)
        counts = np.bincount(owners * strata.count + codes, amounts, (n_buckets + 1) * strata.count)
        columns.append(counts.reshape(n_buckets + 1, strata.count)[:-1])
    return np.hstack(columns, dtype=np.float64)


def _sums(data: Dataset, buckets: Ints, sizes: Floats, rows: Ints | slice) -> Floats:
    """Buckets x numeric labels x (weighted sum, weight), where `sizes` are the buckets' weights."""
    numeric = [label for label in data.labels if isinstance(label, Measures)]
    sums = np.zeros((len(sizes), len(numeric), 2))
    for position, label in enumerate(numeric):
        weights = None if label.known_weights is None else label.known_weights[rows]
        values = label.filled[rows]
        sums[:, position, 0] = sum_by(buckets, values if weights is None else values * weights, len(sizes))
        sums[:, position, 1] = (
            sum_by(buckets, weights, len(sizes)) if weights is not None and label.n_missing else sizes
        )
    return sums


def _means(sums: Floats) -> Floats:
    if not sums.size:
        return sums[..., 0]
    return sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)
