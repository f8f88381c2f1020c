"""Timestamps in text: ISO 8601 at Arrow's speed, and any common spelling that has only one reading.

A spelled-out timestamp is cut into its date, clock and zone. Few of each are distinct, so Python reads those.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Mask, Numbers
from foldwise.values.columns import Column, mask_of
from foldwise.values.numbers import trimmed
from foldwise.values.time_formats import TimeFormat
from foldwise.values.zones import known_name
from foldwise.wording import quote

MICROS = 10**6
_DAY = 86400
_HALF_CENTURY = 50 * 365
_EPOCH = datetime(1970, 1, 1)
_MONTHS = "january february march april may june july august september october november december".split()
_PARTS = (
    r"(?i)^(?P<date>.*?)"
    r"(?:(?:T|_|,? +(?:at +)?)(?P<clock>\d{1,2}:\d\d(?::\d\d)?|\d{6})(?:[.,](?P<fraction>\d{1,9})0*)?"
    r" *(?P<half>[ap]\.?m\.?)?"
    r" *(?P<zone>Z|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?|UTC|GMT)?)?$"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_DATE_PIECE = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)")
_ORDERS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}
_UNCLEAR_CENTURY = "two-digit years whose century is unclear", "Write years with four digits."
_HOW = 'Write times in ISO 8601 (2024-01-31T09:30:00Z), or give their `time_format` (such as "%d/%m/%Y %H:%M").'


@dataclass(frozen=True)
class Instants:
    """Ticks since 1970 in UTC."""

    ticks: Numbers
    per_second: int
    zoned: bool  # false if nothing said which zone they are in
    order: str | None = None  # of day, month and year, where the column had to settle it
    elapsed: bool = False


def read_timestamps(
    column: Column, time_format: str | None, timezone: str | None, order: str | None = None
) -> Instants:
    """`order` is how a related column was found to read; it settles this one if it is ambiguous."""
    values = column.values
    if not (pa.types.is_timestamp(values.type) or pa.types.is_date(values.type)):
        texts = trimmed(column)
        values = None if time_format else _cast_iso(texts)
        if values is None:
            return _read_spelled(replace(column, values=texts), time_format, timezone, order)
    zoned = getattr(values.type, "tz", None)
    try:
        per_second, ticks = MICROS, values.cast(pa.timestamp("us", zoned))
    except pa.ArrowInvalid:
        if getattr(values.type, "unit", None) != "ns":
            column.refuse("invalid_time", np.ones(len(values), bool), "a time out of range", _HOW, show=False)
        per_second, ticks = 1000 * MICROS, values
    local = np.full(len(values), not zoned)
    return _in_zone(column, ticks.view(pa.int64()).to_numpy(), per_second, local, timezone)


def refuse_missing_times(column: Column) -> None:
    values = column.values
    if values.null_count or (pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py()):
        missing = mask_of(values.is_null(nan_is_null=True))
        column.refuse("missing_times", missing, "no time", "Fill in the times, or remove those rows.", show=False)


def _cast_iso(texts: pa.Array) -> pa.Array | None:
    for kind in (pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")):
        try:
            texts.slice(0, 64).cast(kind)  # a cast that fails is slow, so try a few first
            return texts.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def _read_spelled(column: Column, time_format: str | None, timezone: str | None, order: str | None) -> Instants:
    column = column.distinct()
    given = TimeFormat.checked(time_format, timezone) if time_format else None
    if given and not given.date_alone:
        return _read_formatted(column, given, timezone)
    parts = pc.extract_regex(column.values, _PARTS)
    if parts.null_count:
        column.refuse("invalid_time", mask_of(parts.is_null()), "a time that cannot be read", _HOW)

    def part(name: str) -> Column:
        return Column(column.field, column.name, parts.field(name)).distinct()

    if given and (date_format := given.date_alone):
        days = _each(part("date"), lambda text: _days(date_format.read(text).date()))
        _refuse_wrapped(column, given, days * _DAY)
    else:
        days, order = _read_dates(column, part("date"), order)
    clock = pc.binary_join_element_wise(parts.field("clock"), parts.field("half"), pa.scalar(" ", column.values.type))
    seconds = days * _DAY + _each(Column(column.field, column.name, clock).distinct(), _seconds)
    seconds -= _each(part("zone"), _offset)
    if (faulty := np.isnan(seconds)).any():
        how = f"Correct it, or the `time_format` {quote(time_format)}." if time_format else _HOW
        column.refuse("invalid_time", faulty, "a time that cannot be read", how)
    nanos = pc.utf8_rpad(parts.field("fraction"), 9, "0").cast(pa.int64()).to_numpy()
    per_second = 1000 * MICROS if (nanos % 1000).any() else MICROS
    if (far := np.abs(seconds) * per_second >= 2**62).any():
        column.refuse("invalid_time", far, "a time too far from 1970 for nanoseconds", "Round times to microseconds.")
    ticks = seconds.astype(np.int64) * per_second + nanos // (1000 * MICROS // per_second)
    local = mask_of(pc.equal(pc.binary_length(parts.field("zone")), 0))
    return replace(_in_zone(column, ticks, per_second, local, timezone), order=order)


def _read_formatted(column: Column, time_format: TimeFormat, timezone: str | None) -> Instants:
    moments: list[datetime] = []
    for text in column.values.to_pylist():
        try:
            moments.append(time_format.read(text))
        except (ValueError, re.error):
            faulty = np.arange(len(column.values)) == len(moments)
            column.refuse("invalid_time", faulty, f"a time that does not fit {quote(time_format.pattern)}", _HOW)
    ticks = pa.array(moments, pa.timestamp("us")).view(pa.int64()).to_numpy()
    _refuse_wrapped(column, time_format, ticks / MICROS)
    return _in_zone(column, ticks, MICROS, np.array([moment.tzinfo is None for moment in moments]), timezone)


def _refuse_wrapped(column: Column, time_format: TimeFormat, seconds: Numbers) -> None:
    """Two-digit years and bare clock times go round. Over half a turn without rows suggests that they did."""
    if "y" in time_format.directives:
        half_turn, what, remedy = _HALF_CENTURY * _DAY, *_UNCLEAR_CENTURY
    elif not time_format.has_year:
        half_turn, what, remedy = _DAY // 2, "a clock time that may be of the day before", "Add the date to the times."
    else:
        return
    ordered = np.sort(seconds)
    if len(holes := np.flatnonzero(np.diff(ordered) > half_turn)):
        column.refuse("ambiguous_time", seconds > ordered[holes[0]], what, remedy)


def _each(part: Column, read: Callable[[str], float]) -> Numbers:
    """`read` of each entry, with NaN from the first that it cannot read, so that junk is refused quickly."""
    results = np.zeros(len(part.values))
    for index, text in enumerate(part.values.to_pylist()):
        try:
            results[index] = read(text)
        except (ValueError, OverflowError, re.error):
            results[index] = np.nan
            break
    return part.spread(results)


def _read_dates(column: Column, dates: Column, known: str | None) -> tuple[Numbers, str | None]:
    """The days since 1970, in the one order of day, month and year that fits every date."""
    readings = {order: _each(dates, lambda text, order=order: _date(text, order)) for order in _ORDERS}  # type: ignore[misc]
    fitting = [order for order, days in readings.items() if not np.isnan(days).any()]
    if not fitting:
        return max(readings.values(), key=lambda days: int(np.isnan(days).argmax())), None
    if known in fitting:
        fitting = [known]
    days = readings[fitting[0]]
    for other in fitting[1:]:
        if (differs := readings[other] != days).any():
            formats = " or ".join(f'"{_format_like(dates, order)}"' for order in fitting)
            remedy = f"Set `time_format` to say whether the day or the month comes first: {formats}."
            column.refuse("ambiguous_time", differs, "a date that can be read in more than one way", remedy)
    short = dates.spread(mask_of(pc.invert(pc.match_substring_regex(dates.values, r"\d{4}"))))
    if short.any() and np.ptp(days[short]) > _HALF_CENTURY:
        column.refuse("ambiguous_time", short, *_UNCLEAR_CENTURY)
    return days, fitting[0] if len(fitting) == 1 else None


def _format_like(dates: Column, order: str) -> str:
    sample = dates.values[0].as_py()
    separator = next((character for character in sample if character in "/.- "), "/")
    layout = _ORDERS[order].replace("/", separator)
    return layout if re.search(r"\d{4}", sample) else layout.replace("%Y", "%y")


def _date(text: str, order: str) -> int:
    text = _WEEKDAY.sub("", text.lower())
    if re.fullmatch(r"\d{8}|\d{4}-?w\d\d(-?\d)?", text):
        return _days(date.fromisoformat(text.upper()))
    pieces = [digits or word for digits, word in _DATE_PIECE.findall(text)]
    if _DATE_PIECE.sub("", text).strip(" ,./-年月日") or not re.search(r"\w\W+\w|\d[a-z]|年", text):
        raise ValueError(text)
    names = [index for index, piece in enumerate(pieces) if piece.isalpha()]
    if len(pieces) == 2 and max(map(len, filter(str.isdigit, pieces)), default=0) == 4 and "." not in text:
        order = "ymd" if pieces[0].isdigit() and len(pieces[0]) == 4 else "myd"  # a whole month
        pieces.append("1")
    elif len(pieces) != 3:
        raise ValueError(text)
    elif pieces[0].isdigit() and len(pieces[0]) == 4:
        order = "ymd"
    elif names:
        order = "mdy" if names == [0] else "dmy"
    elif order == "ymd" and len(pieces[2]) == 4:
        raise ValueError(text)
    year, month, day = (pieces[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4):
        raise ValueError(text)
    century = 0
    if len(year) != 4:
        century = 1900 if int(year) > 68 else 2000
    number = next((n for n, name in enumerate(_MONTHS, 1) if len(month) > 2 and name.startswith(month)), month)
    return _days(date(century + int(year), int(number), int(day)))


def _days(day: date) -> int:
    return (day - _EPOCH.date()).days


def _seconds(text: str) -> int:
    clock, _, half = text.lower().partition(" ")
    pieces = clock.split(":") if ":" in clock else re.findall(r"\d\d", clock)
    hour, minute, second = map(int, [*pieces, 0, 0, 0][:3])
    last_hour = 24 if minute == second == 0 else 23
    if hour > (12 if half else last_hour) or minute > 59 or second > 59:
        raise ValueError(text)
    if half:
        hour = hour % 12 + 12 * half.startswith("p")
    return hour * 3600 + minute * 60 + second


def _offset(text: str) -> int:
    hours, minutes = map(int, [*re.findall(r"\d\d", text), 0, 0][:2])
    if hours > 23 or minutes > 59:
        raise ValueError(text)
    return (hours * 3600 + minutes * 60) * (-1 if "-" in text else 1)


def _in_zone(column: Column, ticks: Numbers, per_second: int, local: Mask, timezone: str | None) -> Instants:
    """Move the `local` ticks, which had no offset, from `timezone` to UTC."""
    if ticks.min(initial=0) <= -(2**62) or ticks.max(initial=0) >= 2**62:
        far = (ticks <= -(2**62)) | (ticks >= 2**62)
        column.refuse("invalid_time", far, "a time too far from 1970", "Round times to microseconds.", show=False)
    if timezone is None:
        if local.any() and not local.all():
            remedy = 'Others have one. Set `timezone` (such as "UTC" or "Europe/Paris") for the times without.'
            column.refuse("mixed_timezones", local, "a time without an offset", remedy)
        return Instants(column.spread(ticks), per_second, not local.any())
    # Arrow knows no clock changes after 2037. Calendars repeat every 28 years, so later times borrow an earlier year's.
    cycle = 10227 * _DAY * per_second
    cycles_late = np.maximum((ticks - 2_145_000_000 * per_second) // cycle + 1, 0)
    naive = pa.array(np.where(local, ticks - cycles_late * cycle, 0)).view(
        pa.timestamp("us" if per_second == MICROS else "ns")
    )

    zone = known_name(timezone)

    def moved(choice: str) -> Any:
        return pc.assume_timezone(naive, zone, ambiguous=choice, nonexistent=choice).view(pa.int64()).to_numpy()

    early, late = moved("earliest"), moved("latest")
    if (unclear := early != late).any():
        what = f"a time that the clocks of {timezone} skip or pass twice"
        column.refuse("ambiguous_time", unclear, what, "Write those times with their offsets.")
    return Instants(column.spread(np.where(local, early + cycles_late * cycle, ticks)), per_second, True)
