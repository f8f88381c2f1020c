"""The totals of each side of each split: from cell totals where the splits tile the rows, else row by row."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints, Keys, Mask, Numbers
from foldwise.balance.table import sum_by_key
from foldwise.dataset.groups import Grouping
from foldwise.dataset.labels import Measures
from foldwise.dataset.model import Dataset
from foldwise.dataset.times import Timeline
from foldwise.plan import ROLES, Combinations, Layout, has_role

# A side's totals, each with one entry per split: `rows`, `weight`, `mark` (the sum of its rows' keys), and where they
# apply `groups`, `first`, `last` and `last_end` (times), `loads` (weight, then each class) and `means`.
Totals = dict[str, Numbers]


@dataclass(frozen=True)
class Tally:
    sides: dict[str, Totals]
    n_unused: Ints
    n_dropped: Ints  # unused because of a filter
    gaps: list[Any]  # in ticks; None where the sides are interleaved
    parts: Floats  # the loads that balance is judged on: of the cells, of a lone split's sides, or of the test sides
    tested: Mask | None  # the rows that some split tests; None if all are


def tally(data: Dataset, layout: Layout, keys: Keys, n_bins: int) -> Tally:
    if layout.tiles:
        assert isinstance(layout.scheme, Combinations)
        return _from_cells(data, layout, layout.scheme, keys, n_bins)
    return _from_rows(data, layout, keys, n_bins)


def _from_cells(data: Dataset, layout: Layout, scheme: Combinations, keys: Keys, n_bins: int) -> Tally:
    cells, n_cells, tested = layout.cells.astype(np.intp), scheme.n_cells, scheme.tested
    if layout.group_cells is not None:
        table = data.table(data.units, n_bins)
        loads = table.loads(layout.group_cells, n_cells)[:, : table.n_counts]
    else:
        loads = _loads(data, cells, n_cells, n_bins, slice(None))
    marks = np.zeros(n_cells, np.uint64)
    np.add.at(marks, cells, keys)
    rows = loads[:, 0].astype(np.int64) if data.weights is None else np.bincount(cells, minlength=n_cells)
    test: Totals = {"loads": loads[tested].sum(axis=1)}
    train: Totals = {}
    for name, amounts in ("rows", rows), ("weight", loads[:, 0]), ("mark", marks):
        test[name] = amounts[tested].sum(axis=1)
        train[name] = amounts.sum() - test[name]
    test["means"] = _means(_sums(data, cells, n_cells, slice(None))[tested].sum(axis=1))
    if data.groups:
        present, alone = _groups_in_cells(data.groups, layout, n_cells)
        test["groups"], train["groups"] = present[tested].sum(axis=1), data.groups.count - alone[tested].sum(axis=1)
    gaps: list[Any] = []
    if timeline := data.timeline:
        for name, times, sign in (
            ("first", timeline.starts, -1),
            ("last", timeline.starts, 1),
            ("last_end", timeline.ends, 1),
        ):
            signed = times if sign > 0 else -times
            highest = np.full(n_cells, signed.min())
            np.maximum.at(highest, cells, signed)
            test[name], train[name] = sign * highest[tested].max(axis=1), sign * _highest_untested(highest, tested)
        apart = np.maximum(test["first"] - train["last_end"], train["first"] - test["last_end"])
        gaps = [gap if gap >= 0 else None for gap in apart.tolist()]
    none = np.zeros(len(tested), np.int64)
    return Tally({"train": train, "test": test}, none, none, gaps, loads, None)


def _highest_untested(values: Numbers, tested: Ints) -> Numbers:
    leaders = np.argsort(values)[::-1][: tested.shape[1] + 1]
    free = np.stack([(tested != leader).all(axis=1) for leader in leaders])
    return np.asarray(values[leaders[free.argmax(axis=0)]])


def _groups_in_cells(groups: Grouping, layout: Layout, n_cells: int) -> tuple[Ints, Ints]:
    """How many groups each cell has, and how many of them no other cell has."""
    if layout.group_cells is not None:
        present = np.bincount(layout.group_cells, minlength=n_cells)
        return present, present
    pairs, _ = sum_by_key(groups.codes * n_cells + layout.cells, None, groups.count * n_cells)
    owners, cells = np.divmod(pairs, n_cells)
    return np.bincount(cells, minlength=n_cells), np.bincount(
        cells[np.bincount(owners)[owners] == 1], minlength=n_cells
    )


def _from_rows(data: Dataset, layout: Layout, keys: Keys, n_bins: int) -> Tally:
    scheme = layout.scheme
    found: dict[str, list[dict[str, Any]]] = {side: [] for side in scheme.sides}
    n_unused, n_dropped, gaps, tested = [], [], [], np.zeros(data.n_rows, bool)
    for split in range(scheme.n_splits):
        roles = layout.roles(split)
        n_unused.append(data.n_rows - np.count_nonzero(roles))
        n_dropped.append(np.count_nonzero(scheme.roles(layout.cells, split) != roles))
        tested |= has_role(roles, ROLES["test"])
        rows = {side: np.flatnonzero(has_role(roles, ROLES[side])) for side in scheme.sides}
        for side, totals in found.items():
            totals.append(_side(data, rows[side], keys, n_bins if side == "test" or scheme.n_splits == 1 else None))
        if data.timeline:
            pairs = combinations(scheme.sides, 2)
            apart = [_gap(data.timeline, rows[one], found[one][-1], found[other][-1]) for one, other in pairs]
            gaps.append(None if None in apart else min(apart))
    sides = {
        side: {name: np.array([one[name] for one in totals]) for name in totals[0]} for side, totals in found.items()
    }
    parts = (
        np.concatenate([side["loads"] for side in sides.values()]) if scheme.n_splits == 1 else sides["test"]["loads"]
    )
    return Tally(sides, np.array(n_unused), np.array(n_dropped), gaps, parts, tested)


def _side(data: Dataset, rows: Ints, keys: Keys, n_bins: int | None) -> dict[str, Any]:
    weight = float(len(rows) if data.weights is None else data.weights.take(rows).sum())
    totals: dict[str, Any] = {"rows": len(rows), "weight": weight, "mark": keys.take(rows).sum()}
    if data.groups:
        present = np.zeros(data.groups.count, bool)
        present[data.groups.codes.take(rows)] = True
        totals["groups"] = np.count_nonzero(present)
    if timeline := data.timeline:
        starts = timeline.starts.take(rows) if len(rows) else timeline.starts[:1]
        totals["first"], totals["last"] = starts.min(), starts.max()
        instant = timeline.ends is timeline.starts or not len(rows)
        totals["last_end"] = totals["last"] if instant else timeline.ends.take(rows).max()
    if n_bins is not None:
        one_cell = np.zeros(len(rows), np.intp)
        totals["loads"] = _loads(data, one_cell, 1, n_bins, rows)[0] if data.labels else np.array([weight])
        totals["means"] = _means(_sums(data, one_cell, 1, rows))[0]
    return totals


def _gap(timeline: Timeline, train_rows: Ints, train: dict[str, Any], test: dict[str, Any]) -> Any:
    """The least time between the training rows and the stretch that the test rows cover."""
    if not train["rows"] or not test["rows"]:
        return None
    gap = max(test["first"] - train["last_end"], train["first"] - test["last_end"])
    if gap < 0:
        starts, ends = timeline.starts.take(train_rows), timeline.ends.take(train_rows)
        gap = np.maximum(test["first"] - ends, starts - test["last_end"]).min()
    return gap.item() if gap >= 0 else None


def _loads(data: Dataset, cells: Ints, n_cells: int, n_bins: int, rows: Ints | slice) -> Floats:
    """Cells x (weight, then each class), for `rows`, which are in `cells`."""
    weights = None if data.weights is None else data.weights[rows]
    columns = [np.bincount(cells, weights, n_cells)[:, None]]
    for strata in (label.strata(n_bins) for label in data.labels):
        if strata.rows is None:
            owners, codes, amounts = cells, strata.codes[rows], weights
        else:
            cell_of_row = np.full(data.n_rows, n_cells)
            cell_of_row[rows] = cells
            owners, codes = cell_of_row.take(strata.rows), strata.codes
            amounts = None if data.weights is None else data.weights.take(strata.rows)
        counts = np.bincount(owners * strata.count + codes, amounts, (n_cells + 1) * strata.count)
        columns.append(counts.reshape(n_cells + 1, strata.count)[:-1])
    return np.hstack(columns, dtype=np.float64)


def _sums(data: Dataset, cells: Ints, n_cells: int, rows: Ints | slice) -> Floats:
    """Cells x numeric labels x (weighted sum, weight)."""
    numeric = [label for label in data.labels if isinstance(label, Measures)]
    sums = np.zeros((n_cells, len(numeric), 2))
    for position, label in enumerate(numeric):
        weights = None if label.known_weights is None else label.known_weights[rows]
        sums[:, position, 0] = np.bincount(cells, label.filled[rows] * (1 if weights is None else weights), n_cells)
        sums[:, position, 1] = np.bincount(cells, weights, n_cells)
    return sums


def _means(sums: Floats) -> Floats:
    return sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)
