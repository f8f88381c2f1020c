"""Every check that applies, run over the splits."""

from collections.abc import Iterator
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
from foldwise.plan import Plan, Split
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
        self.data = data
        self.checks = [check for kind in CHECKS if (check := kind(data, rule)).applies]

    def _suspects(self, plan: Plan) -> Iterator[int]:
        """The splits that could leak. In a k-fold, the checks can clear most folds at once."""
        start = 0
        for layout in plan.layouts:
            scheme = layout.scheme
            numbers = np.arange(scheme.n_splits)
            if layout.tiles:
                suspect = np.any([check.suspect_folds(layout.buckets, scheme.n_buckets) for check in self.checks], 0)
                numbers = np.flatnonzero(suspect[scheme.tested].any(axis=1)) if suspect.any() else numbers[:0]
                if scheme.final_bucket is not None and suspect[scheme.final_bucket]:
                    numbers = np.append(numbers, scheme.n_splits)
            yield from (start + numbers).tolist()
            start += scheme.n_splits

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
