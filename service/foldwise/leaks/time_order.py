"""Training rows that are not clear in time of the held-out ones."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from foldwise.arrays import Ints, Mask, Numbers
from foldwise.leaks.check import Check, Leak, Sides
from foldwise.leaks.overlap import union
from foldwise.plan import Split
from foldwise.roles import ROLES, has_role, rows_with
from foldwise.wording import rows_text


class TimeOrder(Check):
    kind = "time_order"

    @property
    def applies(self) -> bool:
        return self.rule.mode != "none" and self.data.entities is None

    def leaks(self, sides: Sides) -> Iterator[Leak]:
        if self._comes_near(sides.split):
            exposed, sources = self._too_close(sides.split, sides.rows)
            if len(exposed):
                yield Leak(self, "times", exposed, sources)

    def sentence(self, leak: Leak, n_groups: int, names: list[Any]) -> str:
        return f"some test rows are not clear in time of training {rows_text(leak.sources)}: {leak.counted_rows}."

    @cached_property
    def _by_time(self) -> Ints:
        assert self.data.timeline
        return np.argsort(self.data.timeline.starts)

    def _comes_near(self, split: Split) -> bool:
        """Whether an earlier side reaches into the stretch of a later one. If none does, nothing needs sorting."""
        timeline, rule = self.data.timeline, self.rule
        assert timeline
        earlier = 0
        for side in split.sides:
            if earlier and len(rows := split.rows(side)):
                near = has_role(split.roles, earlier) & (timeline.ends >= rule.opens(timeline.starts.take(rows).min()))
                if rule.mode == "purged":
                    near &= timeline.starts <= timeline.ends.take(rows).max() + rule.after
                if near.any():
                    return True
            earlier |= ROLES[side]
        return False

    def _too_close(self, split: Split, sides: list[Ints]) -> tuple[Ints, Ints]:
        timeline, rule = self.data.timeline, self.rule
        assert timeline
        if rule.mode == "purged":
            in_order = split.roles.take(self._by_time)
            sides = [self._by_time.take(rows_with(in_order, ROLES[side])) for side in split.sides]
        exposed, sources = [sides[0][:0]], [sides[0][:0]]
        for earlier, later in combinations(filter(len, sides), 2):
            ends, opens = timeline.ends.take(earlier), timeline.starts.take(later) - rule.gap
            if rule.mode == "forward":
                starts = timeline.starts.take(later)
                if ends.max() >= (bound := rule.opens(starts.min())):
                    is_near = starts <= rule.reaches(ends.max()) if rule.months else opens <= ends.max()
                    exposed.append(later[is_near])
                    sources.append(earlier[ends >= bound])
                continue
            starts, closes = timeline.starts.take(earlier), timeline.ends.take(later) + rule.after
            closes = _bridged(closes, timeline.starts.take(later), starts, rule.n_blocks)
            if (touched := _meets(opens, closes, starts, ends)).any():
                exposed.append(later[touched])
                sources.append(earlier[_meets(starts, ends, opens, closes)])
        return union(exposed), union(sources)


def _bridged(closes: Numbers, tested: Numbers, trained: Numbers, n_blocks: int) -> Numbers:
    """Stretch each test row to the next, except across the `n_blocks - 1` breaks that hold most training rows."""
    between = np.diff(np.searchsorted(trained, tested))
    breaks = np.flatnonzero(between)
    inside = breaks[np.argsort(-between[breaks], kind="stable")[n_blocks - 1 :]]
    closes[inside] = np.maximum(closes[inside], tested[inside + 1])
    return closes


def _meets(starts: Numbers, ends: Numbers, other_starts: Numbers, other_ends: Numbers) -> Mask:
    """Whether each closed interval meets any of the others, which are in the order of their starts."""
    begun = np.searchsorted(other_starts, ends, "right")
    return np.asarray((begun > 0) & (np.maximum.accumulate(other_ends)[begun - 1] >= starts))
