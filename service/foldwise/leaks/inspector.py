"""Every check that applies, run over the splits."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import cast, get_args

import numpy as np

from foldwise.dataset.model import Dataset
from foldwise.leaks.buffer_overlap import BufferOverlap
from foldwise.leaks.check import Check, Leak, Sides
from foldwise.leaks.duplicate_overlap import DuplicateOverlap
from foldwise.leaks.empty_side import EmptySide
from foldwise.leaks.entity_time_order import EntityTimeOrder
from foldwise.leaks.group_overlap import GroupOverlap
from foldwise.leaks.row_overlap import RowOverlap
from foldwise.leaks.time_order import TimeOrder
from foldwise.leaks.time_rule import TimeRule
from foldwise.plan import Layout, Plan, Split
from foldwise.schemas import LeakKind

# In the order in which a split's violations are listed.
CHECKS: tuple[type[Check], ...] = (
    EmptySide,
    RowOverlap,
    GroupOverlap,
    DuplicateOverlap,
    BufferOverlap,
    TimeOrder,
    EntityTimeOrder,
)


class Inspector:
    def __init__(self, data: Dataset, rule: TimeRule) -> None:
        self.data, self.rule = data, rule
        self.checks = [check for kind in CHECKS if (check := kind(data, rule)).applies]

    def _suspects(self, plan: Plan) -> Iterator[int]:
        """The splits that could leak."""
        start = 0
        for layout in plan.layouts:
            yield from (start + number for number in self._suspects_in(layout))
            start += layout.scheme.n_splits

    def _suspects_in(self, layout: Layout) -> Iterable[int]:
        scheme = layout.scheme
        if layout.tiles:  # the checks can clear most folds at once
            suspect = reduce(np.logical_or, (check.suspect_folds(layout) for check in self.checks))
            if not np.count_nonzero(suspect):
                return []
            numbers: list[int] = np.flatnonzero(suspect[scheme.tested].any(axis=1)).tolist()
            if scheme.final_bucket is not None and suspect[scheme.final_bucket]:
                numbers.append(scheme.n_splits)
            return numbers
        by_time_alone = all(isinstance(check, EmptySide | RowOverlap | TimeOrder) for check in self.checks)
        if by_time_alone and self.rule.mode == "forward" and not layout.filters:
            return self._suspects_by_extent(layout)
        return range(scheme.n_splits)

    def _suspects_by_extent(self, layout: Layout) -> Iterator[int]:
        """Each bucket is checked as one row that lasts from its first start to its last end."""
        timeline = self.data.timeline
        assert timeline
        first, _, last_end = layout.extents(timeline)
        filled = np.flatnonzero(first <= last_end)
        outline = replace(timeline, starts=first[filled], ends=last_end[filled], weights=None)
        inspector = Inspector(Dataset(len(filled), self.data.options, timeline=outline), self.rule)
        return (
            number for number, split in enumerate(Plan([Layout(filled, layout.scheme)])) if any(inspector.leaks(split))
        )

    def leaks(self, split: Split, outer: Split | None = None) -> Iterator[Leak]:
        sides = Sides(split, outer)
        for check in self.checks:
            yield from check.leaks(sides)

    def first_leak(self, plan: Plan) -> Leak | None:
        return next((leak for _, split in self.suspect_splits(plan) for leak in self.leaks(split)), None)

    def suspect_splits(self, plan: Plan) -> Iterator[tuple[int, Split]]:
        """A final test set is checked as one more split, after the others."""
        for number in self._suspects(plan):
            yield number, plan[number] if number < len(plan) else cast(Split, plan.final_split)


def kinds_checked(*inspectors: Inspector) -> list[LeakKind]:
    ran = {check.kind for inspector in inspectors for check in inspector.checks}
    return [kind for kind in get_args(LeakKind) if kind in ran]
