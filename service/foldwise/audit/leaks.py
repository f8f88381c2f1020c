"""Finding leaks in splits, from their rows alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from foldwise.arrays import Ints, Mask, Numbers, run_starts
from foldwise.dataset.duplicates import duplicate_sets
from foldwise.dataset.groups import Grouping
from foldwise.dataset.id_space import Pool, cover
from foldwise.dataset.model import Dataset
from foldwise.dataset.times import Timeline
from foldwise.errors import InvalidRequestError
from foldwise.options import TimeCheck
from foldwise.plan import ROLES, TRAIN, Combinations, Plan, Split, has_role


class Leak(NamedTuple):
    """`exposed` are held-out rows about which the `sources`, on an earlier side, tell something."""

    kind: str
    key: str | None
    exposed: Ints
    sources: Ints
    grouping: Grouping | None = None


@dataclass(frozen=True)
class TimeRule:
    mode: str
    gap: Any = 0  # in ticks, as far as two times may be apart and still be too close
    after: Any = 0  # the same after a test row: the gap and the embargo
    n_blocks: int = 1  # that a test side may have

    @classmethod
    def of(cls, options: TimeCheck, timeline: Timeline | None) -> "TimeRule":
        mode = options.time_check or ("forward" if timeline else "none")
        if timeline is None and (mode != "none" or options.gap is not None or options.embargo is not None):
            raise InvalidRequestError("missing_column", "times", "A time check needs `times`. Send that column too.")
        for name, modes in {"gap": ["forward", "purged"], "embargo": ["purged"], "n_test_folds": ["purged"]}.items():
            if getattr(options, name) != TimeCheck.model_fields[name].default and mode not in modes:
                detail = f'`"time_check": "{mode}"` cannot honour `{name}`. Leave it out, or use {" or ".join(modes)}.'
                raise InvalidRequestError("option_not_supported", name, detail)
        if timeline is None:
            return cls(mode)
        gap = timeline.span(options.gap, "gap")
        return cls(
            mode,
            timeline.floor(gap),
            timeline.floor(gap + timeline.span(options.embargo, "embargo")),
            options.n_test_folds,
        )


@dataclass(frozen=True)
class Inspector:
    data: Dataset

    def checks(self, rule: TimeRule) -> list[str]:
        data = self.data
        applies = {
            "group_overlap": bool(data.keys),
            "row_overlap": True,
            "empty_side": True,
            "duplicate_overlap": data.links is not None or data.twins is not None,
            "time_order": rule.mode != "none",
        }
        return [kind for kind, checked in applies.items() if checked]

    @cached_property
    def _linked(self) -> Grouping | None:
        return duplicate_sets(self.data.links, None, self.data.n_rows) if self.data.links else None

    @cached_property
    def _pools(self) -> list[Pool]:
        return cover(self.data.keys, self.data.arrangement.pools)

    def suspects(self, plan: Plan, rule: TimeRule) -> Iterator[int]:
        """The splits that could leak. In a k-fold, only a fold that shares a group with another can."""
        start = 0
        for layout in plan.layouts:
            scheme = layout.scheme
            numbers = np.arange(scheme.n_splits)
            if layout.tiles and isinstance(scheme, Combinations) and rule.mode == "none" and scheme.n_cells > 1:
                suspect = self._cells_that_share(layout.cells, scheme.n_cells)
                numbers = np.flatnonzero(suspect[scheme.tested].any(axis=1)) if suspect.any() else numbers[:0]
            yield from (start + numbers).tolist()
            start += scheme.n_splits

    def _cells_that_share(self, cells: Ints, n_cells: int) -> Mask:
        sets = self.data.duplicate_sets
        suspect = np.zeros(n_cells, bool)
        for pool in [*self._pools, Pool.of_one(0, sets)] if sets else self._pools:
            one_cell = np.empty(pool.count, cells.dtype)
            for codes in pool.codes:
                one_cell[codes] = cells
            for codes in pool.codes:
                strays = np.flatnonzero(one_cell.take(codes) != cells)
                suspect[cells[strays]] = suspect[one_cell[codes[strays]]] = True
        return suspect

    def first_leak(self, plan: Plan, rule: TimeRule) -> Leak | None:
        return next((leak for number in self.suspects(plan, rule) for leak in self.leaks(plan[number], rule)), None)

    def leaks(self, split: Split, rule: TimeRule, outer: Split | None = None) -> Iterator[Leak]:
        sides = [split.rows(side) for side in split.sides]
        nothing = np.zeros(0, np.intp)
        for name, rows in zip(split.sides, sides, strict=True):
            if not len(rows):
                yield Leak("empty_side", name, nothing, nothing)
        twice = np.flatnonzero(split.roles & (split.roles - np.int8(1)) != 0)
        if len(twice):
            yield Leak("row_overlap", None, twice, twice)
        if outer is not None and len(strays := np.flatnonzero((split.roles != 0) & ~has_role(outer.roles, TRAIN))):
            yield Leak("row_overlap", "inner", strays, strays)
        found = []
        for pool in self._pools:
            for position, codes in zip(pool.positions, pool.codes, strict=True):
                key = self.data.keys[position]
                found.append(Leak("group_overlap", key.name, *_met([codes], pool.codes, pool.count, sides), key))
        once = [np.setdiff1d(rows, twice) for rows in sides] if len(twice) else sides  # a row is not its own duplicate
        if self._linked:
            found.append(Leak("duplicate_overlap", "links", *_shared(self._linked, once)))
        if self.data.twins:
            found.append(Leak("duplicate_overlap", "features", *self._twinned(once)))
        if rule.mode != "none" and self._comes_near(split, sides, rule):
            found.append(Leak("time_order", "times", *self._too_close(split, sides, rule)))
        yield from (leak for leak in found if len(leak.exposed))

    def _twinned(self, sides: list[Ints]) -> tuple[Ints, Ints]:
        twins = self.data.twins
        assert twins
        exposed, sources = [], []
        for pair in combinations(sides, 2):
            later, earlier = _shared(twins.sets, list(pair))
            exposed.append(later[twins.have_twin(later, earlier)] if len(later) else later)
            sources.append(earlier[twins.have_twin(earlier, exposed[-1])] if len(exposed[-1]) else earlier[:0])
        return _union(exposed), _union(sources)

    @cached_property
    def _by_time(self) -> Ints:
        assert self.data.timeline
        return np.argsort(self.data.timeline.starts)

    def _comes_near(self, split: Split, sides: list[Ints], rule: TimeRule) -> bool:
        """Whether an earlier side reaches into the stretch of a later one. If none does, nothing needs sorting."""
        timeline = self.data.timeline
        assert timeline
        earlier = 0
        for side, rows in zip(split.sides, sides, strict=True):
            if earlier and len(rows):
                near = has_role(split.roles, earlier) & (timeline.ends >= timeline.starts.take(rows).min() - rule.gap)
                if rule.mode == "purged":
                    near &= timeline.starts <= timeline.ends.take(rows).max() + rule.after
                if near.any():
                    return True
            earlier |= ROLES[side]
        return False

    def _too_close(self, split: Split, sides: list[Ints], rule: TimeRule) -> tuple[Ints, Ints]:
        timeline = self.data.timeline
        assert timeline
        if rule.mode == "purged":
            in_order = split.roles.take(self._by_time)
            sides = [self._by_time.take(np.flatnonzero(has_role(in_order, ROLES[side]))) for side in split.sides]
        exposed, sources = [sides[0][:0]], [sides[0][:0]]
        for earlier, later in combinations(filter(len, sides), 2):
            ends, opens = timeline.ends.take(earlier), timeline.starts.take(later) - rule.gap
            if rule.mode == "forward":
                if ends.max() >= opens.min():
                    exposed.append(later[opens <= ends.max()])
                    sources.append(earlier[ends >= opens.min()])
                continue
            starts, closes = timeline.starts.take(earlier), timeline.ends.take(later) + rule.after
            closes = _bridged(closes, timeline.starts.take(later), starts, rule.n_blocks)
            if (touched := _meets(opens, closes, starts, ends)).any():
                exposed.append(later[touched])
                sources.append(earlier[_meets(starts, ends, opens, closes)])
        return _union(exposed), _union(sources)


def _shared(grouping: Grouping, sides: list[Ints]) -> tuple[Ints, Ints]:
    """The rows whose group is also on an earlier side, and the rows whose group is also on a later one."""
    return _met([grouping.codes], [grouping.codes], grouping.count, sides)


def _met(held_out: Sequence[Ints], trained: Sequence[Ints], count: int, sides: list[Ints]) -> tuple[Ints, Ints]:
    """The same, where a later side's ids stand in the columns `held_out` and an earlier side's in `trained`."""

    def met_before(ordered: list[Ints], marked: Sequence[Ints], sought: Sequence[Ints]) -> Ints:
        seen, found = np.zeros(count, bool), []
        for previous, rows in pairwise(ordered):
            for codes in marked:
                seen[codes.take(previous)] = True
            found += [rows[seen.take(codes.take(rows))] for codes in sought]
        return _union(found)

    exposed = met_before(sides, trained, held_out)
    return exposed, met_before(sides[::-1], held_out, trained) if len(exposed) else exposed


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


def _union(parts: list[Ints]) -> Ints:
    rows = np.sort(np.concatenate(parts))
    return rows[run_starts(rows)]
