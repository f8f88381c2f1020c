"""Lengths of time: plain numbers, `7d`, `1h30m`, `2 weeks` or ISO 8601 durations."""

import re
from fractions import Fraction

from foldwise.errors import InvalidRequestError, quote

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
_NUMBER = re.compile(r"[-+]?([0-9]{1,400}\.?[0-9]{0,400}|\.[0-9]{1,400})(e[-+]?[0-9]{1,3})?")


def exact_number(value: float | str) -> Fraction | None:
    """The decimal that the caller wrote: 0.1 is one tenth."""
    text = "" if isinstance(value, int) and value.bit_length() > 1000 else str(value).strip().lower()
    return Fraction(text) if _NUMBER.fullmatch(text) else None


def read_span(span: float | str, field: str, *, timestamps: bool) -> Fraction:
    """In seconds for timestamps, else in the unit of the times."""
    number = exact_number(span)
    if number is not None and number < 0:
        reason = "a span cannot be negative. Use 0 or more"
    elif number is not None and (number == 0 or not timestamps):
        return number
    elif number is not None:
        reason = 'the times are timestamps, so a bare number has no unit. Write a duration such as "7d" or "12h"'
    elif not timestamps:
        reason = "the times are numbers. Give a number in their unit, or a `time_format` if they are dates"
    elif (seconds := _duration(str(span).strip())) is not None:
        return seconds
    else:
        reason = (
            'that is no duration. Write one such as "7d", "1h30m" or "P7D", in w, d, h, m, s, ms, us or ns; '
            'months and years vary in length, so give them in days ("30d")'
        )
    raise InvalidRequestError("invalid_span", field, f"`{field}` is {quote(span)}, but {reason}.")


def _duration(text: str) -> Fraction | None:
    if len(text) > 200:
        return None
    if match := _ISO.fullmatch(text.lower()):
        terms = [(amount, unit) for amount, unit in zip(match.groups(), "wdhms", strict=True) if amount]
    elif re.fullmatch(f"(?:{_TERM})+", text.lower()) and not re.search(r"[0-9 ]M(S|\b|[0-9])", text):
        terms = re.findall(_TERM, text.lower())  # pandas users mean months by M and MS, so those are refused
    else:
        return None
    if any(unit not in _SECONDS for _, unit in terms):
        return None
    return sum((Fraction(amount) * _SECONDS[unit] for amount, unit in terms), Fraction())
