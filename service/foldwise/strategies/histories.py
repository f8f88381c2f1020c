"""Each entity's own history cut on its own, as a model per entity needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints, Mask, Numbers
from foldwise.balance.effort import Effort
from foldwise.dataset.groups import Grouping
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.notices import warning
from foldwise.options import Design
from foldwise.plan import Filter, Layout, Plan
from foldwise.roles import ROLES, TRAIN, TWO_SIDES, Roles, keep_where
from foldwise.schemes.base import Scheme
from foldwise.schemes.parts import Parts
from foldwise.schemes.windows import Windows
from foldwise.strategies.draft import Draft, refuse_options
from foldwise.strategies.shared_groups import keep_groups_apart, n_partitions
from foldwise.values.times import Timeline

_OF_THE_CALENDAR = ("cutoffs", "step", "min_train_span", "test_span")


@dataclass(frozen=True)
class Histories:
    data: Dataset
    timeline: Timeline
    entities: Grouping

    @cached_property
    def sizes(self) -> Floats:
        return np.bincount(self.entities.codes, self.data.weights, self.entities.count).astype(np.float64)

    def amounts(self, size: float) -> Floats:
        """For each entity: a count, or a share of its rows that is at least one."""
        if size >= 1:
            return np.full(len(self.sizes), size / self.data.weight_unit)
        return np.maximum(np.floor(size * self.sizes + 0.5), 1)

    @cached_property
    def _in_order(self) -> tuple[Callable[[Ints], Numbers], Floats | None]:
        """The time at each place, once the rows are sorted by entity and time; and the weight up to each place."""
        starts, codes = self.timeline.starts, self.entities.codes
        bits = 63 - self.entities.count.bit_length()
        if self.data.weights is None and (counted := _in_few_bits(starts, bits)):
            # Sorting one word a row is several times as fast as finding the order of two.
            steps, unit, least = counted
            packed = np.sort(codes.astype(np.int64) << bits | steps)
            return lambda places: (packed.take(places) & (1 << bits) - 1) * unit + least, None
        order = np.argsort(starts)
        order = order.take(np.argsort(codes.take(order), kind="stable"))
        reached = None if self.data.weights is None else np.cumsum(self.data.weights.take(order))
        return starts.take(order).take, reached

    def start_of_last(self, amounts: Floats) -> Numbers:
        """The time from which each entity has this much, or all that it has. Equal times are never parted."""
        time_at, reached = self._in_order
        passed = np.cumsum(self.sizes) - np.clip(amounts, 1, self.sizes)
        return time_at(passed.astype(np.intp) if reached is None else np.searchsorted(reached, passed, "right"))

    def least(self, times: Numbers, rows: Mask | None = None) -> Numbers:
        found = np.full(self.entities.count, self.never)
        codes = self.entities.codes
        np.minimum.at(found, codes if rows is None else codes[rows], times if rows is None else times[rows])
        return found

    @property
    def never(self) -> Any:
        return np.iinfo(np.int64).max if self.timeline.whole else np.inf


def _in_few_bits(times: Numbers, bits: int) -> tuple[Ints, int, int] | None:
    """The times as steps of some unit from the earliest, if those fit in so many bits; and that unit and time."""
    if times.dtype.kind != "i":
        return None
    least = int(times.min())
    width = int(times.max()) - least
    unit = next((unit for unit in (1, 10**3, 10**6, 10**9) if not width // unit >> bits), 10**9)
    steps = times - least if unit == 1 else (times - least) // unit
    is_exact = unit == 1 or (not width // unit >> bits and (steps * unit + least == times).all())
    return (steps, unit, least) if is_exact else None


def holdout_per_entity(data: Dataset, timeline: Timeline, design: Design) -> Draft:
    histories = _histories(data, timeline, design)
    scheme = Parts(tuple(ROLES) if design.validation_size else TWO_SIDES)

    def cuts() -> list[Numbers]:
        test_start = histories.start_of_last(histories.amounts(design.test_size or 0.2))
        if not design.validation_size:
            return [test_start]
        is_tested = timeline.starts >= test_start.take(histories.entities.codes)
        tested = np.bincount(histories.entities.codes, is_tested * (1 if data.weights is None else data.weights))
        return [histories.start_of_last(tested + histories.amounts(design.validation_size)), test_start]

    return _draft(histories, design, scheme, cuts)


def blocked_per_entity(data: Dataset, timeline: Timeline, design: Design) -> Draft:
    histories = _histories(data, timeline, design)
    n_splits = design.n_splits or 5
    if n_splits >= data.n_rows:
        raise _all_too_short()

    def cuts() -> list[Numbers]:
        block = histories.amounts(design.test_size) if design.test_size else np.floor(histories.sizes / (n_splits + 1))
        return [histories.start_of_last(block * n_left) for n_left in range(n_splits, 0, -1)]

    return _draft(histories, design, Windows.in_a_row(n_splits), cuts)


def _histories(data: Dataset, timeline: Timeline, design: Design) -> Histories:
    refuse_options(design, _OF_THE_CALENDAR, "A split `per` entity", "It cuts by rows: use `test_size` and `n_splits`.")
    assert data.entities
    return Histories(data, timeline, data.entities)


def _draft(histories: Histories, design: Design, scheme: Scheme, find_cuts: Callable[[], list[Numbers]]) -> Draft:
    """`find_cuts` gives the start of each bucket but the first, for each entity."""
    data, timeline, codes = histories.data, histories.timeline, histories.entities.codes
    gap = timeline.floor(timeline.span(design.gap, "gap"))
    history = None if design.train_span is None else timeline.span(design.train_span, "train_span")

    def make(effort: Effort) -> Plan:
        cuts = find_cuts()
        can_be_cut = histories.least(timeline.ends) < cuts[0] - gap
        for earlier, later in pairwise(cuts):
            can_be_cut &= earlier < later
        if len(scheme.sides) > 2:
            is_later = timeline.starts >= cuts[0].take(codes)
            can_be_cut &= histories.least(timeline.ends, is_later) < cuts[1] - gap
        if not can_be_cut.any():
            raise _all_too_short()
        cuts = [np.where(can_be_cut, cut, histories.never) for cut in cuts]
        buckets = np.zeros(data.n_rows, np.min_scalar_type(-len(cuts) - 2))
        for cut in cuts:
            buckets += timeline.starts >= cut.take(codes)
        filters = _filters(histories, scheme, [cut - gap for cut in cuts], history, is_plain=not gap)
        warnings = []
        if n_short := int(np.count_nonzero(~can_be_cut)):
            message = (
                f"{n_short:,} of {len(can_be_cut):,} entities have too short a history to cut, so they only train."
            )
            warnings.append(warning("short_histories", message, n_entities=n_short))
        return Plan([keep_groups_apart(data, design, Layout(buckets, scheme, filters), effort)], warnings=warnings)

    return Draft(scheme, make, filtered=True, n_dealt=n_partitions(data, design), time_check="forward")


def _filters(
    histories: Histories, scheme: Scheme, ends: list[Numbers], history: Any, *, is_plain: bool
) -> list[Filter]:
    """`ends` are where each earlier side must be over: one for each side of a holdout, or for each split."""
    timeline, codes = histories.timeline, histories.entities.codes
    filters: list[Filter] = []
    if not is_plain or timeline.ends is not timeline.starts:
        by_role = (
            [(TRAIN, ends)]
            if len(scheme.sides) == 2
            else [(ROLES[side], [end]) for side, end in zip(scheme.sides, ends, strict=False)]
        )
        filters += [partial(_known_before, timeline.ends, codes, role, bounds) for role, bounds in by_role]
    if history is not None:
        reach = timeline.floor(history)
        starts = [np.where(end > timeline.starts.max(), timeline.starts.min(), end - reach) for end in ends]
        filters.append(partial(_since, timeline.starts, codes, starts))
    return filters


def _known_before(ends: Numbers, codes: Ints, role: int, bounds: Sequence[Numbers], roles: Roles, split: int) -> Roles:
    return keep_where(roles, (roles != role) | (ends < bounds[split].take(codes)))


def _since(starts: Numbers, codes: Ints, earliest: Sequence[Numbers], roles: Roles, split: int) -> Roles:
    return keep_where(roles, starts >= earliest[split].take(codes))


def _all_too_short() -> InvalidRequestError:
    detail = "No entity of `per` has a history long enough for this split. Lower `test_size`, `n_splits` or `gap`."
    return InvalidRequestError("too_few_times", "per", detail)
