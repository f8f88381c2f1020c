"""Where the test windows of a forward split lie."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.notices import warning
from foldwise.options import Design
from foldwise.schemas import Notice
from foldwise.strategies.draft import refuse_options, unsupported
from foldwise.strategies.sizes import share_of
from foldwise.strategies.time_blocks import require_times, snap
from foldwise.values.calendars import Length, Ticks
from foldwise.values.times import Timeline
from foldwise.wording import quote

_MOST_WINDOWS = 100_000  # that `min_train_span` alone can ask for; the limits then speak of splits
_RECENT = 60  # distinct times, whose widest step says how long a pause is usual
_SHORTEST_MONTH = 28 * 86400 - 3600  # seconds


class Window(NamedTuple):
    start: Ticks  # what the gap is measured from
    end: Ticks | None  # the first time after it, if any
    first: int  # its distinct times, as a slice of them all
    stop: int


def nonzero_length(timeline: Timeline, span: float | str, field: str) -> Length:
    if not (length := timeline.length(span, field)):
        raise InvalidRequestError("invalid_span", field, f"`{field}` is 0, which holds no rows. Make it longer.")
    return length


def at_cutoffs(timeline: Timeline, design: Design, warnings: list[Notice]) -> list[Window]:
    """Each runs for `test_span`, or else up to the next."""
    assert design.cutoffs
    starts, assumed_utc = timeline.points(design.cutoffs, "cutoffs")
    if assumed_utc:
        message = (
            "Only one of `times` and `cutoffs` is marked as UTC; the other was read so. Set `timezone` if it is not."
        )
        warnings.append(warning("assumed_utc", message))
    ends: list[Ticks | None] = [*starts[1:], None]
    if design.test_span is not None:
        span = nonzero_length(timeline, design.test_span, "test_span")
        ends = [span.after(start) for start in starts]
    windows = [_between(timeline, start, end) for start, end in zip(starts, ends, strict=True)]
    for number, window in enumerate(windows):
        in_order = number + 1 == len(starts) or window.start < starts[number + 1]
        if window.first == 0 or window.first >= window.stop or not in_order:
            first, last = timeline.show(timeline.distribution[0][[0, -1]])
            cutoff = quote(design.cutoffs[number])
            where = (
                f"before the cutoff {cutoff}"
                if window.first == 0
                else f"in the block that starts at the cutoff {cutoff}"
            )
            detail = (
                f"There are no rows {where}. Give ascending cutoffs with rows between them, from {first} to {last}."
            )
            raise InvalidRequestError("empty_side", "cutoffs", detail)
    return windows


def _between(timeline: Timeline, start: Ticks, end: Ticks | None) -> Window:
    distinct = timeline.distribution[0]
    stop = len(distinct) if end is None else int(np.searchsorted(distinct, timeline.ceiling(end)))
    return Window(start, end, int(np.searchsorted(distinct, timeline.ceiling(start))), stop)


def of_distinct_times(timeline: Timeline, first: int, stop: int) -> Window:
    distinct = timeline.distribution[0]
    return Window(
        timeline.exact(distinct[first]), timeline.exact(distinct[stop]) if stop < len(distinct) else None, first, stop
    )


@dataclass(frozen=True)
class Cutter:
    data: Dataset
    timeline: Timeline
    design: Design
    gap: Length
    warnings: list[Notice]

    def windows(self) -> list[Window]:
        design = self.design
        if design.cutoffs:
            refuse_options(design, ("step", "test_size"), "blocked with `cutoffs`", "The cutoffs place the windows.")
            if design.n_splits not in (None, len(design.cutoffs)):
                raise unsupported("n_splits", "blocked with `cutoffs`", "There is one split per cutoff. Leave it out.")
            windows = at_cutoffs(self.timeline, design, self.warnings)
        elif design.test_span is not None:
            refuse_options(design, ("test_size",), "blocked with `test_span`", "Give the windows' size in one way.")
            windows = self._by_span(nonzero_length(self.timeline, design.test_span, "test_span"))
        else:
            refuse_options(design, ("step",), "blocked without `test_span`", "Give that too, or leave it out.")
            windows = self._by_rows()
        if not self._has_history(windows[0].start):
            detail = "The first split has less history than `min_train_span`. Shorten that, or start the tests later."
            raise InvalidRequestError("too_few_times", "min_train_span", detail)
        return windows

    def _has_history(self, test_start: Ticks) -> bool:
        timeline, least = self.timeline, self.timeline.length(self.design.min_train_span, "min_train_span")
        if not least:
            return True
        earliest = timeline.distribution[0][:_RECENT]
        first = timeline.exact(earliest[0])
        if least.calendar and least.months:
            month_start = least.calendar.month_start(first)
            if first - int(np.diff(earliest).max(initial=0)) < month_start:  # only a usual pause is missing
                first = month_start
        return self.gap.as_gap_before(test_start) >= least.after(first)

    def _by_rows(self) -> list[Window]:
        """Blocks of equal weight at the end. By default the first training side has one such share, and the rest."""
        data, timeline, n_splits = self.data, self.timeline, self.design.n_splits or 5
        require_times(timeline, n_splits + 1, "n_splits")
        distinct, before = timeline.distribution
        size = before[-1] / (n_splits + 1)
        if self.design.test_size:
            size = round(share_of(self.design.test_size, data, self.design) * before[-1], 6)
            if n_splits * size >= before[-1]:
                detail = (
                    f"{n_splits} test blocks of this `test_size` leave no rows to train on. Lower it, or `n_splits`."
                )
                raise InvalidRequestError("empty_side", "test_size", detail)
        elif self.design.min_train_span is not None:
            earliest = bisect_left(distinct, True, key=lambda tick: self._has_history(timeline.exact(tick)))
            size = min(size, (before[-1] - before[earliest]) / n_splits)
        size = np.floor(size) if data.weight_unit == 1 else size
        firsts = snap(timeline, before[-1] - size * np.arange(n_splits, 0, -1)).tolist()
        return [of_distinct_times(timeline, *run) for run in pairwise([*firsts, len(distinct)])]

    def _by_span(self, span: Length) -> list[Window]:
        """The last windows that hold rows; as many as there is history for, if only `min_train_span` limits them."""
        design = self.design
        step = span if design.step is None else nonzero_length(self.timeline, design.step, "step")
        if bool(step.months) != bool(span.months):
            raise unsupported("step", "A window that is not in the same unit", "Give both in months, or neither.")
        wanted = design.n_splits or (None if design.min_train_span is not None else 5)
        require_times(self.timeline, (wanted or 1) + 1, "n_splits")
        usable = takewhile(
            lambda found: found[1].first > 0 and self._has_history(found[1].start), self._backwards(span, step)
        )
        found = list(islice(usable, wanted or _MOST_WINDOWS + 1))
        if len(found) < (wanted or 1):
            detail = (
                f"Only {len(found)} test windows of this length leave enough to train on, not {wanted or 1}. "
                "Shorten `test_span`, or lower `n_splits`."
            )
            raise InvalidRequestError("empty_side", "test_span", detail)
        if n_empty := found[-1][0] + 1 - len(found):
            message = (
                f"{n_empty:,} test windows held no rows and were passed over, so the test blocks reach further back."
            )
            self.warnings.append(warning("empty_windows", message, n_windows=min(n_empty, 2**53)))
        if span.months:
            self._warn_of_a_partial_month(span)
        return [window for _, window in reversed(found)]

    def _backwards(self, span: Length, step: Length) -> Iterator[tuple[int, Window]]:
        """The windows that hold rows, each with its number counted back from the last time."""
        timeline, distinct = self.timeline, self.timeline.distribution[0]
        last, number = timeline.exact(distinct[-1]), 0
        while True:
            first, stop, start, end = self._window(last, span, step, number)
            if stop == 0:
                return
            if first < stop:
                yield (
                    number,
                    Window(start, end, first, stop) if span.months else of_distinct_times(timeline, first, stop),
                )
            else:  # skip a long pause at once
                number = max(number, step.count_between(timeline.exact(distinct[stop - 1]), last) - 1)
            number += 1

    def _window(self, last: Ticks, span: Length, step: Length, number: int) -> tuple[int, int, Ticks, Ticks]:
        """Months run from a first to a first. Other windows end with the last time, and leave out their own start."""
        timeline = self.timeline
        start: Ticks
        end: Ticks
        if span.calendar and span.months:
            end = span.calendar.month_start(last, 1 - number * step.months)
            start = span.calendar.month_start(end, -span.months)
            window = _between(timeline, start, end)
            return window.first, window.stop, start, end
        end = step.after(last, -number)
        start = step.after(last, -number - 1) if step is span else span.after(end, -1)
        first, stop = np.searchsorted(timeline.distribution[0], [timeline.floor(start), timeline.floor(end)], "right")
        return int(min(first, stop - 1) if number == 0 else first), int(stop), start, end

    def _warn_of_a_partial_month(self, span: Length) -> None:
        """The month is covered if a usual pause after the last time reaches its end."""
        assert span.calendar
        timeline, recent = self.timeline, self.timeline.distribution[0][-_RECENT:]
        pause, last = int(np.diff(recent).max()), timeline.exact(recent[-1])
        is_monthly = np.median(np.diff(recent)) >= _SHORTEST_MONTH * timeline.scale
        hour = 3600 * timeline.scale * (pause >= 23 * 3600 * timeline.scale)  # a day of 25 hours is a usual pause too
        if not is_monthly and last + pause + hour < span.calendar.month_start(last, 1):
            message = (
                f"The data ends on {timeline.show_local(last)[:10]}, so the last test window lacks part of its month."
            )
            self.warnings.append(warning("partial_window", message))
