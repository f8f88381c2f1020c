"""Time blocks with training on both sides, less the rows that come near a test block."""

from functools import partial
from typing import Any

import numpy as np

from foldwise.balance.effort import Effort
from foldwise.dataset.model import Dataset
from foldwise.options import Design
from foldwise.plan import Layout, Plan
from foldwise.roles import TEST, Roles, keep_where
from foldwise.schemas import Boundaries
from foldwise.schemes.combinations import Combinations
from foldwise.strategies.draft import Draft, k_folds, timeline_for
from foldwise.strategies.shared_groups import keep_groups_apart, n_partitions
from foldwise.strategies.time_blocks import blocks_from, require_times, snap
from foldwise.values.times import Timeline

OPTIONS = {"n_splits", "gap", "embargo", "shared_groups", "n_test_folds"}


def draft(data: Dataset, design: Design) -> Draft:
    timeline = timeline_for("purged_kfold", data)
    gap, embargo = timeline.span(design.gap, "gap"), timeline.span(design.embargo, "embargo")
    scheme = k_folds(design)
    n_blocks = scheme.n_buckets
    require_times(timeline, n_blocks, "n_splits")

    def make(effort: Effort) -> Plan:
        distinct, before = timeline.distribution
        steps = np.arange(1, n_blocks)
        size, spare = divmod(before[-1], n_blocks) if data.weight_unit == 1 else (before[-1] / n_blocks, 0)
        firsts = snap(timeline, steps * size + np.minimum(steps, spare))
        blocks = blocks_from(timeline, firsts)
        opens, closes = distinct[np.append(0, firsts)], np.full(n_blocks, distinct[0])
        np.maximum.at(closes, blocks, timeline.ends)
        zones = [
            (timeline.ceiling(timeline.exact(start) - gap), timeline.floor(timeline.exact(end) + (gap + embargo)))
            for start, end in zip(opens, closes, strict=True)
        ]

        def boundaries(split: int) -> Boundaries:
            first, last = scheme.tested[split][[0, -1]]
            return {
                "train_start": None,
                "train_end": timeline.show_local(zones[first][0]),
                "test_start": timeline.show_local(timeline.exact(opens[first])),
                "test_end": timeline.show_local(timeline.exact(opens[last + 1])) if last + 1 < n_blocks else None,
                "train_resumes_after": timeline.show_local(zones[last][1]),
            }

        layout = Layout(blocks, scheme, [partial(_purge, timeline, scheme, zones)], boundaries=boundaries)
        return Plan([keep_groups_apart(data, design, layout, effort)])

    return Draft(scheme, make, filtered=True, n_dealt=n_partitions(data, design), time_check="purged")


def _purge(timeline: Timeline, scheme: Combinations, zones: list[tuple[Any, Any]], roles: Roles, split: int) -> Roles:
    for block in scheme.tested[split]:
        start, end = zones[block]
        roles = keep_where(roles, (roles == TEST) | (timeline.ends < start) | (timeline.starts > end))
    return roles
