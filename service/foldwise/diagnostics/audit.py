"""A plan's totals, from which its diagnostics, its warnings and its fingerprint are made."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Numbers, Words
from foldwise.dataset.model import Dataset
from foldwise.diagnostics.tally import Tally, tally
from foldwise.plan import Plan
from foldwise.values.labels import Classes, Label, class_names

_MOST_CLASSES = 1000  # listed per split
_MOST_CLASS_COUNTS = 200_000  # listed in all


@dataclass(frozen=True)
class Audit:
    data: Dataset
    plan: Plan
    row_marks: Words  # stand for the rows in the fingerprint
    n_listed_splits: int  # in the whole answer, which bounds how many classes each may list

    @cached_property
    def n_bins(self) -> int:
        return self.data.bins_for(self.plan.smallest_share)

    @cached_property
    def tallies(self) -> list[Tally]:
        return [tally(self.data, layout, self.row_marks, self.n_bins) for layout in self.plan.layouts]

    @cached_property
    def parts(self) -> list[Floats]:
        """The loads of the parts that should be alike, for each partition. A caller's splits count as one."""
        if self.plan.repeated or len(self.tallies) == 1:
            return [tally.parts for tally in self.tallies]
        return [np.concatenate([tally.test_loads for tally in self.tallies])]

    @cached_property
    def class_columns(self) -> list[tuple[Label, slice]]:
        """Each label, and its columns in the loads."""
        stops = list(accumulate((label.strata(self.n_bins).count for label in self.data.labels), initial=1))
        return [(label, slice(*span)) for label, *span in zip(self.data.labels, stops, stops[1:], strict=False)]

    def marks(self) -> list[bytes]:
        """What the fingerprint hashes of each split: it depends on the sides' rows, not on how they were made."""
        return [
            row.tobytes()
            for tally in self.tallies
            for row in np.array([side.mark for side in tally.sides.values()], "<u8").T
        ]

    def amounts(self, weights: Numbers) -> list[Any]:
        """Weights in the caller's unit: whole numbers where they are."""
        unit = self.data.weight_unit
        amounts = weights.astype(np.int64) if unit == 1 else weights * unit
        return list(amounts.tolist())

    @cached_property
    def listed_classes(self) -> dict[str, tuple[Numbers, list[str]]]:
        """For each label of classes, the columns and names of the most common ones."""
        most = min(max(_MOST_CLASS_COUNTS // (self.n_listed_splits * len(self.data.labels)), 2), _MOST_CLASSES)
        listed = {}
        for label, columns in self.class_columns:
            if isinstance(label, Classes):
                classes = np.sort(np.argsort(-self.parts[0][:, columns].sum(axis=0), kind="stable")[:most])
                listed[label.name] = classes + columns.start, class_names(label, classes)
        return listed
