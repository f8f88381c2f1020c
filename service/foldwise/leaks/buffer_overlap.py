"""A held-out row within the buffer of a row on an earlier side."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from foldwise.leaks.check import Check, Leak, Sides
from foldwise.leaks.overlap import union


class BufferOverlap(Check):
    kind = "buffer_overlap"

    @property
    def applies(self) -> bool:
        return self.data.buffer is not None

    def leaks(self, sides: Sides) -> Iterator[Leak]:
        assert self.data.buffer
        once = sides.rows
        if len(sides.on_two_sides):  # a row is not its own neighbour
            once = [np.setdiff1d(rows, sides.on_two_sides) for rows in once]
        for field, way in self.data.buffer.ways.items():
            exposed, sources = [], []
            for earlier, later in combinations(filter(len, once), 2):
                if len(near := later[way.near(later, earlier)]):
                    exposed.append(near)
                    sources.append(earlier[way.near(earlier, near)])
            if exposed:
                yield Leak(self, field, union(exposed), union(sources))

    def sentence(self, leak: Leak, n_groups: int, names: list[Any]) -> str:
        return (
            f"some held-out rows have a row of an earlier side within the buffer, by `{leak.key}`: {leak.counted_rows}."
        )
