"""The time axis. Times are whole ticks wherever they can be, so that a gap is compared exactly."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from foldwise.arrays import Floats, Ints, Numbers, blocks, cumulate
from foldwise.errors import InvalidRequestError
from foldwise.values.calendars import Calendar, Length, Ticks
from foldwise.values.columns import Column, from_values, is_text
from foldwise.values.numbers import trimmed
from foldwise.values.spans import days_in, exact_number, may_mean_months, months_in, read_span, seconds_in
from foldwise.values.timestamps import read_timestamps, refuse_missing_times
from foldwise.values.zones import zone_of
from foldwise.wording import quote

_HOUR = 3600
_IN_UTC = r"(?i)(Z|UTC|GMT|[-+]00(:?00)?)$"


@dataclass(frozen=True)
class Notation:
    """How the times were written, so that cutoffs and spans are read in the same way."""

    time_format: str | None = None
    timezone: str | None = None
    unit: str | None = None  # of numbers that count from 1970
    order: str | None = None  # of day, month and year
    column: Column | None = None


class Extent(NamedTuple):
    """The stretch of time that each of some sets of rows covers. That of no rows means nothing."""

    first: Numbers
    last: Numbers
    last_end: Numbers


@dataclass(frozen=True, eq=False)
class Timeline:
    starts: Numbers
    ends: Numbers  # the same array as `starts` without `end_times`
    scale: int  # ticks per second, or per unit of numeric times
    weights: Floats | None
    notation: Notation
    timestamps: bool = False
    zoned: bool = False
    rounding: float = 0.0  # added to a span of floats, so that a row right at the gap is out however it was rounded
    elapsed: bool = False  # durations since some start, which are shown in seconds

    @property
    def whole(self) -> bool:
        return self.starts.dtype.kind == "i"

    @cached_property
    def distribution(self) -> tuple[Numbers, Numbers]:
        """The distinct times in order, and the weight before each, followed by the total."""
        return cumulate(self.starts, self.weights)

    def extents(self, codes: Ints, bound: int) -> Extent:
        """Of the rows with each code."""
        earliest, latest = (-(2**62), 2**62) if self.whole else (-np.inf, np.inf)
        first, last, last_end = (np.full(bound, start, self.starts.dtype) for start in (latest, earliest, earliest))
        for block in blocks(len(codes)):
            places = codes[block].astype(np.intp)
            np.minimum.at(first, places, self.starts[block])
            np.maximum.at(last, places, self.starts[block])
            if self.ends is not self.starts:
                np.maximum.at(last_end, places, self.ends[block])
        return Extent(first, last, last if self.ends is self.starts else last_end)

    @cached_property
    def calendar(self) -> Calendar | None:
        """None if the times are no dates."""
        if not self.timestamps or self.elapsed:
            return None
        zone = zone_of(self.notation.timezone, self.notation.column) if self.zoned else None
        return Calendar(self.scale, zone, self.zoned)

    def length(self, value: float | str | None, field: str) -> Length:
        """A span that may follow the calendar."""
        if not self.timestamps or self.elapsed or not value:
            return Length(self.span(value, field))
        assert self.calendar
        if months := months_in(value):
            if self.zoned and self.calendar.zone is None:
                detail = f"`{field}` is in months, but the times have several offsets. Name their `timezone`."
                raise InvalidRequestError("mixed_timezones", field, detail)
            return Length(Fraction(0), self.calendar, months=months)
        return Length(self.span(value, field), self.calendar, days=days_in(value))

    def show_local(self, point: Ticks) -> Any:
        """As the caller would write it, in their zone."""
        tick = self.ceiling(point)
        return self.calendar.show(tick) if self.calendar else self.show(np.array([tick]))[0]

    def exact(self, tick: Any) -> Ticks:
        return Fraction(int(tick)) if self.whole else float(tick)

    def ceiling(self, point: Ticks) -> Any:
        """The bound for which `time < bound` means `time < point`."""
        return max(min(math.ceil(point), 2**63 - 1), -(2**63)) if self.whole else point

    def floor(self, point: Ticks) -> Any:
        """The bound for which `time > bound` means `time > point`."""
        return -self.ceiling(-point)

    def span(self, value: float | str | None, field: str) -> Ticks:
        if value is None:
            return self.exact(0)
        unit = seconds_in(self.notation.unit) if self.notation.unit else None
        ticks = read_span(value, field, timestamps=self.timestamps, unit=unit) * self.scale
        if value and ticks and may_mean_months(value) and self._is_by_day:
            detail = (
                f"`{field}` is {quote(value)}, but the times are days apart: is m minutes or months? "
                'Write months as "mo", or minutes as "min".'
            )
            raise InvalidRequestError("invalid_span", field, detail)
        if ticks >= (2**61 if self.whole else 1e100):
            raise InvalidRequestError("invalid_span", field, f"`{field}` is {quote(value)}: too long. Shorten it.")
        if self.whole:
            return ticks
        is_widened = ticks > 0 and field != "test_span"
        return float(ticks) + (self.rounding if is_widened else 0)

    @cached_property
    def _is_by_day(self) -> bool:
        """Whether the times are whole days apart, but for changes of the clocks."""
        steps, hour = np.diff(self.distribution[0]), _HOUR * self.scale
        return bool(((steps >= 23 * hour) & (steps % (hour // 2) == 0)).all())

    def points(self, values: list[Any], field: str) -> tuple[list[Ticks], bool]:
        """Times that the caller wrote as options, and whether UTC was assumed for them or for the column."""
        if self.elapsed:
            return [self.span(value, field) for value in values], False
        counted = self.notation.unit and all(exact_number(value) is not None for value in values)
        if self.timestamps and not counted:
            return self._instants(values, field)
        scale = self.scale * seconds_in(self.notation.unit) if self.notation.unit else self.scale
        points: list[Ticks] = []
        for value in values:
            if (number := exact_number(value)) is None or abs(number) > 1e100:
                detail = f"`{field}` holds {quote(value)}, but the times are numbers. Give numbers in their unit."
                raise InvalidRequestError("invalid_time", field, detail)
            points.append(number * scale if self.whole else float(number))
        return points, False

    def _instants(self, values: list[Any], field: str) -> tuple[list[Ticks], bool]:
        notation = self.notation
        column = Column(field, field, trimmed(Column(field, field, from_values(values))))
        refuse_missing_times(column)
        try:
            read = read_timestamps(column, notation.time_format, notation.timezone, notation.order)
        except InvalidRequestError:
            if notation.time_format is None:
                raise
            read = read_timestamps(column, None, notation.timezone)
        assumed = read.zoned != self.zoned
        if assumed and not _is_in_utc(column if read.zoned else notation.column):
            detail = (
                f"Only one of `times` and `{field}` has offsets, so the other could be in UTC or in local time. "
                "Set `timezone` to the zone of the one without."
            )
            raise InvalidRequestError("mixed_timezones", field, detail)
        return [Fraction(int(tick) * self.scale, read.per_second) for tick in read.ticks], assumed

    def show(self, ticks: Numbers) -> list[Any]:
        """Ticks as the caller would write them."""
        if self.elapsed or not self.timestamps:
            return list((ticks if self.scale == 1 else ticks / self.scale).tolist())
        unit = "us" if self.scale == 10**6 else "ns"
        texts = np.datetime_as_string(ticks.astype(f"datetime64[{unit}]")).tolist()
        zone = "Z" if self.zoned else ""
        return [text.rstrip("0").rstrip(".") + zone for text in texts]

    def take(self, rows: Ints, weights: Floats | None) -> "Timeline":
        starts = self.starts.take(rows)
        ends = starts if self.ends is self.starts else self.ends.take(rows)
        return replace(self, starts=starts, ends=ends, weights=weights)


def _is_in_utc(column: Column | None) -> bool:
    if column is not None and is_text(column.values):
        return bool(pc.all(pc.match_substring_regex(trimmed(column), _IN_UTC)).as_py())
    return column is None or getattr(column.values.type, "tz", "UTC").upper() in ("UTC", "ETC/UTC", "+00:00")
