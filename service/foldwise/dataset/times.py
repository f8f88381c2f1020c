"""The time axis. Times are whole ticks wherever they can be, so that a gap is compared exactly."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Floats, Ints, Numbers, cumulate
from foldwise.dataset.columns import Column, from_values, is_number, is_text, mask_of
from foldwise.dataset.numbers import not_numbers, read_floats, trimmed, try_numbers
from foldwise.dataset.spans import exact_number, read_span
from foldwise.dataset.timestamps import Instants, read_timestamps
from foldwise.errors import InvalidRequestError, quote, rows_text
from foldwise.options import DatasetOptions

Ticks = Fraction | float  # an exact Fraction on an axis of whole ticks
_MONTH_DOT_YEAR = r"^(0?[1-9]|1[0-2])\.(19|20)\d\d$"


@dataclass(frozen=True, eq=False)
class Timeline:
    starts: Numbers
    ends: Numbers  # the same array as `starts` without `end_times`
    scale: int  # ticks per second, or per unit of numeric times
    weights: Floats | None
    options: DatasetOptions
    timestamps: bool = False
    zoned: bool = False
    order: str | None = None
    rounding: float = 0.0  # added to a span of floats, so that a row right at the gap is out however it was rounded
    elapsed: bool = False  # durations since some start, which are shown in seconds

    @property
    def whole(self) -> bool:
        return self.starts.dtype.kind == "i"

    @cached_property
    def distribution(self) -> tuple[Numbers, Numbers]:
        """The distinct times in order, and the weight before each, followed by the total."""
        return cumulate(self.starts, self.weights)

    def exact(self, tick: Any) -> Ticks:
        return Fraction(int(tick)) if self.whole else float(tick)

    def ceiling(self, point: Ticks) -> Any:
        """The bound for which `time < bound` means `time < point`."""
        return max(min(math.ceil(point), 2**63 - 1), -(2**63)) if self.whole else point

    def floor(self, point: Ticks) -> Any:
        """The bound for which `time > bound` means `time > point`."""
        return -self.ceiling(-point)

    def span(self, value: float | str | None, field: str) -> Ticks:
        ticks = read_span(0 if value is None else value, field, timestamps=self.timestamps) * self.scale
        if ticks >= (2**61 if self.whole else 1e100):
            raise InvalidRequestError("invalid_span", field, f"`{field}` is {quote(value)}: too long. Shorten it.")
        return ticks if self.whole else float(ticks) + self.rounding * (ticks > 0 and field != "test_span")

    def points(self, values: list[Any], field: str) -> tuple[list[Ticks], bool]:
        """Times that the caller wrote as options, and whether they have a zone."""
        if self.elapsed:
            return [self.span(value, field) for value in values], False
        if self.timestamps:
            column = Column(field, field, trimmed(Column(field, field, from_values(values))))
            _refuse_missing(column)
            try:
                read = read_timestamps(column, self.options.time_format, self.options.timezone, self.order)
            except InvalidRequestError:
                if self.options.time_format is None:
                    raise
                read = read_timestamps(column, None, self.options.timezone)
            return [Fraction(int(tick) * self.scale, read.per_second) for tick in read.ticks], read.zoned
        points: list[Ticks] = []
        for value in values:
            if (number := exact_number(value)) is None or abs(number) > 1e100:
                detail = f"`{field}` holds {quote(value)}, but the times are numbers. Give numbers in their unit."
                raise InvalidRequestError("invalid_time", field, detail)
            points.append(number * self.scale if self.whole else float(number))
        return points, False

    def show(self, ticks: Numbers) -> list[Any]:
        """Ticks as the caller would write them."""
        if self.elapsed or not self.timestamps:
            return list((ticks if self.scale == 1 else ticks / self.scale).tolist())
        unit = "us" if self.scale == 10**6 else "ns"
        texts = np.datetime_as_string(ticks.astype(f"datetime64[{unit}]")).tolist()
        return [text.rstrip("0").rstrip(".") + "Z" * self.zoned for text in texts]

    def take(self, rows: Ints, weights: Floats | None) -> "Timeline":
        starts = self.starts.take(rows)
        ends = starts if self.ends is self.starts else self.ends.take(rows)
        return replace(self, starts=starts, ends=ends, weights=weights)


def read_timeline(times: Column, end_times: Column | None, options: DatasetOptions, weights: Floats | None) -> Timeline:
    first = _read(times, options, None)
    last = first if end_times is None else _read(end_times, options, getattr(first, "order", None))
    if isinstance(first, Instants) and isinstance(last, Instants) and first.elapsed == last.elapsed:
        timeline = _of_instants(first, last, options, weights)
    elif isinstance(first, Instants) or isinstance(last, Instants):
        detail = "One of `times` and `end_times` holds numbers and the other timestamps. Send both in the same form."
        raise InvalidRequestError("invalid_time", "end_times", detail)
    elif options.timezone:
        detail = "`timezone` is set, but the times are numbers. Leave it out, or give a `time_format` for them."
        raise InvalidRequestError("invalid_option", "timezone", detail)
    else:
        ticks, scale = _whole_ticks(first if last is first else np.concatenate([first, last]))
        starts = ticks[: len(first)]
        rounding = 0.0 if ticks.dtype.kind == "i" else 2 * float(np.spacing(np.abs(ticks).max()))
        ends = starts if last is first else ticks[len(first) :]
        timeline = Timeline(starts, ends, scale, weights, options, rounding=rounding)
    if end_times is not None and len(early := np.flatnonzero(timeline.ends < timeline.starts)):
        detail = f"`end_times` is before `times` in {rows_text(early)}. A label cannot be known before its row."
        raise InvalidRequestError("invalid_time", "end_times", detail + " Correct the rows, or swap the columns.")
    return timeline


def _of_instants(first: Instants, last: Instants, options: DatasetOptions, weights: Floats | None) -> Timeline:
    if first.zoned != last.zoned:
        detail = "Only one of `times` and `end_times` has offsets. Set `timezone` to the zone of the other."
        raise InvalidRequestError("mixed_timezones", "end_times", detail)
    scale = max(first.per_second, last.per_second)
    starts, ends = (_rescale(instants, scale) for instants in (first, last))
    return Timeline(starts, ends, scale, weights, options, True, first.zoned, first.order, elapsed=first.elapsed)


def _rescale(instants: Instants, scale: int) -> Numbers:
    factor = scale // instants.per_second
    if factor > 1 and np.abs(instants.ticks).max() >= 2**62 // factor:
        detail = "Some times are too far from 1970 to compare with nanoseconds. Round all times to microseconds."
        raise InvalidRequestError("invalid_time", "end_times", detail)
    return instants.ticks * factor if factor > 1 else instants.ticks


def _refuse_missing(column: Column) -> None:
    values = column.values
    if values.null_count or (pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py()):
        missing = mask_of(values.is_null(nan_is_null=True))
        column.refuse("missing_times", missing, "no time", "Fill in the times, or remove those rows.", show=False)


def _read(column: Column, options: DatasetOptions, order: str | None) -> Instants | Numbers:
    if pa.types.is_duration(column.values.type):
        _refuse_missing(column)
        since = replace(column, values=column.values.view(pa.timestamp(column.values.type.unit)))
        return replace(read_timestamps(since, None, None), elapsed=True)
    if not is_number(column.values) and not pa.types.is_temporal(column.values.type):
        column = replace(column, values=trimmed(column))
    _refuse_missing(column)
    numbers = None
    if options.time_format is None and (is_number(column.values) or is_text(column.values)):
        numbers = try_numbers(column, options.decimal)
        if numbers is None and not not_numbers(replace(column, values=column.values[:9]), options.decimal).all():
            faulty = not_numbers(column, options.decimal)
            if faulty.mean() < 0.5:
                column.refuse("invalid_time", faulty, "text among numbers", "Write every time in the same form.")
    if numbers is not None and is_text(column.values) and _all_match(column.values, _MONTH_DOT_YEAR):
        remedy = 'As numbers they would be out of order. Set `time_format` to "%m.%Y".'
        column.refuse("ambiguous_time", np.ones(len(numbers), bool), "what looks like a month and a year", remedy)
    if numbers is None:
        return read_timestamps(column, options.time_format, options.timezone, order)
    column = replace(column, values=numbers)
    _refuse_missing(column)
    if pa.types.is_floating(numbers.type):
        return column.spread(read_floats(column, None))
    values = numbers.to_numpy()
    if max(-int(values.min()), int(values.max())) >= 2**62:
        far = np.abs(values.astype(np.float64)) >= 2**62
        column.refuse("invalid_time", far, "a number past 2^62", "Use a coarser unit, or count from a later start.")
    return column.spread(values.astype(np.int64, copy=False))


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in (texts[:9], texts))


def _whole_ticks(values: Numbers) -> tuple[Numbers, int]:
    """Decimals of up to nine places as integers, and their scale. Other floats stay as they are."""
    if values.dtype.kind == "i":
        return values, 1
    for places in range(10):
        scale = 10**places
        if all((np.rint(part * scale) / scale == part).all() for part in (values[:64], values)):
            ticks = np.rint(values * scale)
            if np.abs(ticks).max() < 2**53:
                return ticks.astype(np.int64), scale
            break
    return values, 1
