"""Time columns in, Timeline out: as numbers, as counts from 1970, or as dates."""

import re
from dataclasses import replace
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Floats, Mask, Numbers
from foldwise.errors import InvalidRequestError
from foldwise.options import DatasetOptions
from foldwise.values import digit_dates
from foldwise.values.columns import Column, as_text, is_number, is_text, mask_of
from foldwise.values.numbers import (
    TRAILING_ZERO,
    not_numbers,
    read_floats,
    refuse_thousands_points,
    trimmed,
    try_numbers,
)
from foldwise.values.spans import exact_number, is_duration, seconds_in
from foldwise.values.time_formats import TimeFormat
from foldwise.values.times import Notation, Timeline
from foldwise.values.timestamps import MICROS, Instants, read_timestamps, refuse_missing_times
from foldwise.wording import quote, rows_text

_NO_NUMBER = re.compile(r"\d[-/:]\d")
_YEAR_10000 = 253_402_300_800  # in seconds since 1970


class _Numeric(NamedTuple):
    """A column as it was written, and each of its values as a number."""

    column: Column
    numbers: Numbers


def read_timeline(times: Column, end_times: Column | None, options: DatasetOptions, weights: Floats | None) -> Timeline:
    if options.time_unit and options.time_format:
        detail = "`time_unit` is for times that count from 1970, and `time_format` for those that spell dates. Use one."
        raise InvalidRequestError("invalid_option", "time_unit", detail)
    columns = [_tidy(column) for column in (times, end_times) if column]
    notation = Notation(options.time_format, options.timezone, options.time_unit, column=columns[0])
    numeric = [] if options.time_format else [found for column in columns if (found := _as_numbers(column, options))]
    if numeric and len(numeric) < len(columns):
        _refuse_two_forms()
    if options.time_unit:
        timeline = _of_counts(numeric, notation, weights)
    elif not numeric:
        timeline = _of_dates(columns, notation, weights)
    elif time_format := _format_of_digits(numeric, options):
        spelled = [replace(column, values=pa.array(numbers)) for column, numbers in numeric]
        timeline = _of_dates(spelled, replace(notation, time_format=time_format), weights)
    else:
        timeline = _of_numbers(numeric, notation, weights)
    if end_times is not None and len(early := np.flatnonzero(timeline.ends < timeline.starts)):
        detail = f"`end_times` is before `times` in {rows_text(early)}. A label cannot be known before its row."
        raise InvalidRequestError("invalid_time", "end_times", detail + " Correct the rows, or swap the columns.")
    return timeline


def _tidy(column: Column) -> Column:
    if not is_number(column.values) and not pa.types.is_temporal(column.values.type) and not column.is_tidy:
        column = replace(column, values=trimmed(column))
    refuse_missing_times(column)
    return column


def _refuse_two_forms() -> NoReturn:
    detail = "One of `times` and `end_times` holds numbers and the other timestamps. Send both in the same form."
    raise InvalidRequestError("invalid_time", "end_times", detail)


def _as_numbers(column: Column, options: DatasetOptions) -> _Numeric | None:
    if pa.types.is_temporal(column.values.type):
        return None
    if column.is_tidy and all(map(_NO_NUMBER.search, column.values[:9].to_pylist())):  # a short cut for timestamps
        return None
    numbers = try_numbers(column, options.decimal)
    if numbers is None:
        if not not_numbers(replace(column, values=column.values[:9]), options.decimal).all():
            faulty = not_numbers(column, options.decimal)
            if faulty.mean() < 0.5:
                column.refuse("invalid_time", faulty, "text among numbers", "Write every time in the same form.")
        return None
    parsed = replace(column, values=numbers)
    refuse_missing_times(parsed)
    if pa.types.is_floating(numbers.type):
        if is_text(column.values) and not options.decimal:
            refuse_thousands_points(column, evidence=TRAILING_ZERO)
        return _Numeric(column, read_floats(parsed, None))
    values = numbers.to_numpy()
    if max(-int(values.min()), int(values.max())) >= 2**62:
        far = np.abs(values.astype(np.float64)) >= 2**62
        column.refuse("invalid_time", far, "a number past 2^62", "Use a coarser unit, or count from a later start.")
    return _Numeric(column, values.astype(np.int64, copy=False))


def _format_of_digits(numeric: list[_Numeric], options: DatasetOptions) -> str | None:
    """The format of numbers that a duration shows to be dates. Refuses those whose splits as dates would differ."""
    spans = options.spans()
    layouts = digit_dates.layouts_like(_written(numeric[0]))
    if not any(spans or not layout.keeps_order for layout in layouts):
        return None
    written = pa.concat_arrays([as_text(_written(part)).cast(pa.large_string()) for part in numeric])
    encoded = pc.replace_substring_regex(written, r"\.0$", "").dictionary_encode()
    positions = encoded.indices.to_numpy()
    numbers = np.empty(len(encoded.dictionary), np.result_type(*(part.numbers for part in numeric)))
    numbers[positions] = np.concatenate([part.numbers for part in numeric])
    readings = digit_dates.readings(encoded.dictionary, layouts)
    column = numeric[0].column
    everywhere = np.ones(len(column.values), bool)
    if readings and any(map(is_duration, spans.values())):
        formats = {reading.layout.time_format for reading in readings}
        if len(formats) == 1 and None not in formats and readings[0].layout.year_first and (numbers % 1 == 0).all():
            return formats.pop()
        _refuse_digits(column, everywhere, "A duration cannot measure them as numbers.", readings)
    for reading in readings:
        if (misplaced := digit_dates.orders_differently(numbers, reading)).any():
            shown = misplaced[positions[: len(everywhere)]]
            _refuse_digits(
                column, shown if shown.any() else everywhere, "As numbers they would be out of order.", readings
            )
    bare = next((name for name, span in spans.items() if exact_number(span)), None)
    if bare and any(digit_dates.measures_differently(numbers, reading) for reading in readings):
        detail = (
            f"`{bare}` is {quote(spans[bare])}, but {column.title} holds what looks like dates "
            f"({quote(encoded.dictionary[0].as_py())}), and their distances as numbers are not those of the calendar. "
            f'Write a duration, such as {bare}="7d". {_how_to_say(readings)}'
        )
        raise InvalidRequestError("ambiguous_time", bare, detail)
    return None


def _written(part: _Numeric) -> pa.Array:
    return part.column.values if is_text(part.column.values) else pa.array(part.numbers)


def _refuse_digits(column: Column, faulty: Mask, trouble: str, readings: list[digit_dates.Reading]) -> NoReturn:
    column.refuse("ambiguous_time", faulty, "what looks like dates", f"{trouble} {_how_to_say(readings)}")


def _how_to_say(readings: list[digit_dates.Reading]) -> str:
    formats = dict.fromkeys(f'"{reading.layout.time_format}"' for reading in readings if reading.layout.time_format)
    dates = f"Their `time_format` could be {' or '.join(formats)}." if formats else "Write them as ISO dates."
    return f'{dates} If they are plain numbers, set `time_unit` to "s", which takes them as they are.'


def _of_numbers(numeric: list[_Numeric], notation: Notation, weights: Floats | None) -> Timeline:
    if notation.timezone:
        detail = "`timezone` is set, but the times are numbers. Leave it out, or give a `time_unit` or a `time_format`."
        raise InvalidRequestError("invalid_option", "timezone", detail)
    first, *last = (column.spread(numbers) for column, numbers in numeric)
    ticks, scale = _whole_ticks(np.concatenate([first, *last]) if last else first)
    starts = ticks[: len(first)]
    rounding = 0.0 if ticks.dtype.kind == "i" else 2 * float(np.spacing(np.abs(ticks).max()))
    return Timeline(starts, ticks[len(first) :] if last else starts, scale, weights, notation, rounding=rounding)


def _of_counts(numeric: list[_Numeric], notation: Notation, weights: Floats | None) -> Timeline:
    assert notation.unit
    if not numeric:
        detail = "`time_unit` is set, but the times are not numbers. Leave it out."
        raise InvalidRequestError("invalid_option", "time_unit", detail)
    per_second = 1000 * MICROS if notation.unit == "ns" else MICROS
    seconds = seconds_in(notation.unit)
    read = []
    for column, numbers in numeric:
        if (far := np.abs(numbers) * float(seconds) >= min(_YEAR_10000, 2**62 // per_second)).any():
            what = f"a time too far from 1970 to be in {notation.unit}"
            column.refuse("invalid_time", far, what, "Set `time_unit` to a finer unit.")
        ticks = numbers * int(seconds * per_second)
        whole = ticks if ticks.dtype.kind == "i" else np.rint(ticks).astype(np.int64)
        read.append(Instants(column.spread(whole), per_second, zoned=True))
    return _of_instants(read[0], read[-1], replace(notation, column=None), weights)


def _of_dates(columns: list[Column], notation: Notation, weights: Floats | None) -> Timeline:
    first = _read_instants(columns[0], notation)
    notation = replace(notation, order=first.order)
    last = _read_instants(columns[1], notation) if columns[1:] else first
    if first.elapsed != last.elapsed:
        _refuse_two_forms()
    return _of_instants(first, last, notation, weights)


def _read_instants(column: Column, notation: Notation) -> Instants:
    if pa.types.is_duration(column.values.type):
        since = replace(column, values=column.values.view(pa.timestamp(column.values.type.unit)))
        return replace(read_timestamps(since, None, None), elapsed=True)
    read = read_timestamps(column, notation.time_format, notation.timezone, notation.order)
    if notation.time_format and pa.types.is_floating(column.values.type):
        _refuse_lost_zeros(column.distinct(), TimeFormat(notation.time_format))
    return read


def _refuse_lost_zeros(column: Column, time_format: TimeFormat) -> None:
    """As a float, 2024.10 has become 2024.1."""

    def fits_with_a_zero(text: str) -> bool:
        try:
            return time_format.read(text + "0") != time_format.read(text)
        except ValueError:
            return False

    texts = as_text(column.values)
    unclear = mask_of(pc.match_substring(texts, "."))
    unclear[unclear] = list(map(fits_with_a_zero, texts.filter(unclear).to_pylist()))
    if unclear.any():
        remedy = "Send the times as text, in which 2024.1 and 2024.10 differ."
        column.refuse("ambiguous_time", unclear, "a fraction that may have lost a last zero", remedy)


def _of_instants(first: Instants, last: Instants, notation: Notation, weights: Floats | None) -> Timeline:
    if first.zoned != last.zoned:
        detail = "Only one of `times` and `end_times` has offsets. Set `timezone` to the zone of the other."
        raise InvalidRequestError("mixed_timezones", "end_times", detail)
    scale = max(first.per_second, last.per_second)
    starts = _rescale(first, scale)
    ends = starts if last is first else _rescale(last, scale)
    return Timeline(starts, ends, scale, weights, notation, True, first.zoned, elapsed=first.elapsed)


def _rescale(instants: Instants, scale: int) -> Numbers:
    factor = scale // instants.per_second
    if factor > 1 and np.abs(instants.ticks).max() >= 2**62 // factor:
        detail = "Some times are too far from 1970 to compare with nanoseconds. Round all times to microseconds."
        raise InvalidRequestError("invalid_time", "end_times", detail)
    return instants.ticks * factor if factor > 1 else instants.ticks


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
