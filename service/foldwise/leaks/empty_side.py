"""A side with no rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.arrays import Mask
from foldwise.leaks.check import Check, Leak, Sides
from foldwise.plan import Layout
from foldwise.roles import ROLES, has_role


class EmptySide(Check):
    kind = "empty_side"

    def leaks(self, sides: Sides) -> Iterator[Leak]:
        for name in sides.split.sides:
            if not has_role(sides.split.roles, ROLES[name]).any():
                rows = sides.split.rows(name)
                yield Leak(self, name, rows, rows)

    def sentence(self, leak: Leak, n_groups: int, names: list[Any]) -> str:
        return f"the {leak.key} side is empty."

    def suspect_folds(self, layout: Layout) -> Mask:
        n_folds = layout.scheme.n_buckets
        return np.full(n_folds, n_folds == 1)  # a fold exists only by having rows
