"""Training rows that are not before the held-out rows of their own entity."""

from collections.abc import Iterator
from itertools import combinations

from foldwise.dataset.entities import extremes
from foldwise.leaks.check import Leak, Sides
from foldwise.leaks.overlap import union
from foldwise.leaks.time_order import TimeOrder


class EntityTimeOrder(TimeOrder):
    @property
    def applies(self) -> bool:
        return self.rule.mode != "none" and self.data.entities is not None

    def leaks(self, sides: Sides) -> Iterator[Leak]:
        timeline, entities = self.data.timeline, self.data.entities
        assert timeline and entities
        exposed, sources = [], []
        for earlier, later in combinations(sides.rows, 2):
            last_ends, first_starts = extremes(entities, timeline, earlier, later)
            opens = first_starts - self.rule.gap
            if (last_ends >= opens).any():
                exposed.append(
                    later[timeline.starts.take(later) - self.rule.gap <= last_ends.take(entities.codes.take(later))]
                )
                sources.append(earlier[timeline.ends.take(earlier) >= opens.take(entities.codes.take(earlier))])
        if exposed:
            yield Leak(self, "times", union(exposed), union(sources), entities)
