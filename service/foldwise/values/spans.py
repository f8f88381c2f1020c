"""Lengths of time: plain numbers, `7d`, `1h30m`, `2 weeks` or ISO 8601 durations."""

import re
from fractions import Fraction

from foldwise.errors import InvalidRequestError
from foldwise.wording import quote

_SECONDS = {
    name: Fraction(str(seconds))
    for seconds, names in [
        (604800, "w wk week weeks"),
        (86400, "d day days"),
        (3600, "h hr hrs hour hours"),
        (60, "m min mins minute minutes"),
        (1, "s sec secs second seconds"),
        ("1e-3", "ms"),
        ("1e-6", "us µs"),
        ("1e-9", "ns"),
    ]
    for name in names.split()
}
_AMOUNT = r"([0-9]{1,30}(?:\.[0-9]{1,30})?)"
_TERM = rf"{_AMOUNT} *([a-zµ]+)[ ,]*"
_ISO = re.compile(rf"p(?=.)(?:{_AMOUNT}w)?(?:{_AMOUNT}d)?(?:t(?=.)(?:{_AMOUNT}h)?(?:{_AMOUNT}m)?(?:{_AMOUNT}s)?)?")
_MONTHS = {**dict.fromkeys(["mo", "mos", "month", "months"], 1), **dict.fromkeys(["y", "yr", "year", "years"], 12)}
_ISO_MONTHS = re.compile(r"p(?=.)(?:([0-9]{1,4})y)?(?:([0-9]{1,5})m)?")
_NUMBER = re.compile(r"[-+]?([0-9]{1,400}\.?[0-9]{0,400}|\.[0-9]{1,400})(e[-+]?[0-9]{1,3})?")


def exact_number(value: float | str) -> Fraction | None:
    """The decimal that the caller wrote: 0.1 is one tenth."""
    text = "" if isinstance(value, int) and value.bit_length() > 1000 else str(value).strip().lower()
    return Fraction(text) if _NUMBER.fullmatch(text) else None


def is_duration(span: float | str) -> bool:
    return _terms(str(span)) is not None or months_in(span) > 0


def months_in(span: float | str | None) -> int:
    """The months of a span in whole months and years, such as 3mo, 1y or P3M; else 0."""
    text = str(span).strip().lower()
    if match := _ISO_MONTHS.fullmatch(text):
        return 12 * int(match[1] or 0) + int(match[2] or 0)
    if len(text) > 40 or not re.fullmatch(r"(?:[0-9]{1,4} *[a-z]+[ ,]*)+", text):
        return 0
    terms = re.findall(_TERM, text)
    return (
        sum(int(amount) * _MONTHS[unit] for amount, unit in terms) if all(unit in _MONTHS for _, unit in terms) else 0
    )


def days_in(span: float | str | None) -> int:
    """The days of a span that is written in whole days and weeks; else 0."""
    terms = _terms(str(span)) or []
    if any(_SECONDS[unit] < _SECONDS["d"] for _, unit in terms):
        return 0
    days = sum((Fraction(amount) * _SECONDS[unit] for amount, unit in terms), Fraction()) / _SECONDS["d"]
    return int(days) if days.denominator == 1 else 0


def may_mean_months(span: float | str) -> bool:
    """Whether a span has an `m` that no hours or seconds beside it show to be minutes."""
    units = {unit for _, unit in _terms(str(span)) or ()}
    return "m" in units and all(unit == "m" or _SECONDS[unit] >= _SECONDS["d"] for unit in units)


def read_span(span: float | str, field: str, *, timestamps: bool, unit: Fraction | None = None) -> Fraction:
    """In seconds for timestamps, else in the unit of the times. `unit` is the seconds in a bare number, if known."""
    number = exact_number(span)
    if number is not None and number < 0:
        reason = "a span cannot be negative. Use 0 or more"
    elif number is not None and (number == 0 or unit or not timestamps):
        return number * (unit or 1)
    elif number is not None:
        reason = 'the times are timestamps, so a bare number has no unit. Write a duration such as "7d" or "12h"'
    elif not timestamps:
        reason = (
            "the times are numbers. Give a number in their unit; or if they count from 1970, set `time_unit` to s, "
            "ms, us or ns; or if they spell dates, give their `time_format`"
        )
    elif (terms := _terms(str(span))) is not None:
        return sum((Fraction(amount) * _SECONDS[name] for amount, name in terms), Fraction())
    elif months_in(span):
        reason = 'months and years are for forward splits of the whole calendar. Here, give the span in days ("31d")'
    else:
        reason = (
            'that is no duration. Write one such as "7d", "1h30m" or "P7D", in w, d, h, m, s, ms, us or ns; '
            'or whole months and years on their own, such as "3mo" or "1y"'
        )
    raise InvalidRequestError("invalid_span", field, f"`{field}` is {quote(span)}, but {reason}.")


def seconds_in(unit: str) -> Fraction:
    return _SECONDS[unit]


def _terms(text: str) -> list[tuple[str, str]] | None:
    """The amounts and units of a duration."""
    text = text.strip()
    if len(text) > 200:
        return None
    if match := _ISO.fullmatch(text.lower()):
        units = "w", "d", "h", "min", "s"
        terms = [(amount, unit) for amount, unit in zip(match.groups(), units, strict=True) if amount]
    elif re.fullmatch(f"(?:{_TERM})+", text.lower()) and not re.search(r"[0-9 ]M(S|\b|[0-9])", text):
        terms = re.findall(_TERM, text.lower())  # pandas users mean months by M and MS, so those are refused
    else:
        return None
    return terms if all(unit in _SECONDS for _, unit in terms) else None
