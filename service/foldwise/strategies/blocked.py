"""Forward in time: train on the past, test on the next window."""

from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Numbers
from foldwise.balance.effort import Effort
from foldwise.dataset.model import Dataset
from foldwise.options import Design
from foldwise.plan import Layout, Plan
from foldwise.roles import TRAIN, Roles, keep_where
from foldwise.schemas import Boundaries, Notice
from foldwise.schemes.windows import Windows
from foldwise.strategies.cutting import Cutter, Window, nonzero_length
from foldwise.strategies.draft import Draft, timeline_for
from foldwise.strategies.histories import blocked_per_entity
from foldwise.strategies.shared_groups import keep_groups_apart, n_partitions
from foldwise.strategies.time_blocks import blocks_from, known_before
from foldwise.values.times import Timeline

OPTIONS = {
    "n_splits",
    "gap",
    "train_span",
    "test_span",
    "test_size",
    "step",
    "min_train_span",
    "cutoffs",
    "shared_groups",
}


def draft(data: Dataset, design: Design) -> Draft:
    timeline = timeline_for("blocked", data)
    if data.entities:
        return blocked_per_entity(data, timeline, design)
    gap = timeline.length(design.gap, "gap")
    history = None if design.train_span is None else nonzero_length(timeline, design.train_span, "train_span")
    warnings: list[Notice] = []
    windows = Cutter(data, timeline, design, gap, warnings).windows()
    train_ends = [gap.as_gap_before(window.start) for window in windows]
    train_starts = [history.after(end, -1) for end in train_ends] if history else []
    latest, earliest = (list(map(timeline.ceiling, points)) for points in (train_ends, train_starts))
    edges = np.unique([(window.first, window.stop) for window in windows])  # the distinct times that begin a bucket
    firsts, stops = (np.searchsorted(edges, [(window.first, window.stop) for window in windows]) + 1).T.tolist()
    scheme = Windows(tuple(firsts), tuple(stops))

    def boundaries(split: int) -> Boundaries:
        start, end = windows[split].start, windows[split].end
        return {
            "train_start": timeline.show_local(train_starts[split]) if train_starts else None,
            "train_end": timeline.show_local(train_ends[split]),
            "test_start": timeline.show_local(start),
            "test_end": None if end is None else timeline.show_local(end),
        }

    def make(effort: Effort) -> Plan:
        filters = known_before(timeline, TRAIN, latest, [window.first for window in windows])
        if earliest:
            filters.append(partial(_since, timeline.starts, earliest))
        buckets = blocks_from(timeline, edges[edges < len(timeline.distribution[0])])
        layout = Layout(buckets, scheme, filters, boundaries=boundaries)
        return Plan([keep_groups_apart(data, design, layout, effort)], warnings=warnings)

    n_listed = _n_listed(data, timeline, windows, earliest, latest)
    return Draft(
        scheme, make, filtered=True, n_dealt=n_partitions(data, design), time_check="forward", n_listed=n_listed
    )


def _since(starts: Numbers, earliest: list[Any], roles: Roles, split: int) -> Roles:
    return keep_where(roles, starts >= earliest[split])


def _n_listed(data: Dataset, timeline: Timeline, windows: list[Window], earliest: list[Any], latest: list[Any]) -> int:
    """The rows on all sides together."""
    distinct, before = timeline.distribution
    if data.weights is not None:
        before = np.append(np.searchsorted(np.sort(timeline.starts), distinct), data.n_rows)
    n_train = before[np.searchsorted(distinct, latest)].sum() - before[np.searchsorted(distinct, earliest)].sum()
    return int(n_train + sum(before[window.stop] - before[window.first] for window in windows))
