"""A row on two sides, or an inner row outside its training side."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.arrays import Mask
from foldwise.leaks.check import Check, Leak, Sides
from foldwise.plan import Layout
from foldwise.roles import TRAIN, has_role


class RowOverlap(Check):
    kind = "row_overlap"

    def leaks(self, sides: Sides) -> Iterator[Leak]:
        if len(twice := sides.on_two_sides):
            yield Leak(self, None, twice, twice)
        if sides.outer is not None:
            strays = np.flatnonzero((sides.split.roles != 0) & ~has_role(sides.outer.roles, TRAIN))
            if len(strays):
                yield Leak(self, "inner", strays, strays)

    def sentence(self, leak: Leak, n_groups: int, names: list[Any]) -> str:
        if leak.key == "inner":
            return f"some rows are not in the outer training side: {leak.counted_rows}."
        return f"some rows are on two sides: {leak.counted_rows}."

    def suspect_folds(self, layout: Layout) -> Mask:
        return np.zeros(layout.scheme.n_buckets, bool)  # a row has one fold
