"""Dates written as numbers: 20240131, 01312024, 2024.10.

Times that fit one of these layouts have two readings. They stay numbers only while both give the same splits.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints, Mask, Numbers
from foldwise.values.columns import mask_of

_PIECES = {
    "%Y": r"(?P<year>(?:19|20)\d\d)",
    "%G": r"(?P<year>(?:19|20)\d\d)",
    "%y": r"(?P<short_year>[0-39]\d)",
    "%q": r"(?P<quarter>[1-4])",
    "%m": r"(?P<month>0[1-9]|1[0-2])",
    "%-m": r"(?P<month>[1-9]|1[0-2])",
    "%V": r"(?P<week>[0-4]\d|5[0-3])",
    "%-V": r"(?P<week>[1-4]?\d|5[0-3])",
    "%j": r"(?P<day>00[1-9]|0[1-9]\d|[12]\d\d|3[0-5]\d|36[0-6])",
    "%d": r"(?P<day>0[1-9]|[12]\d|3[01])",
    "%-j": r"(?P<day>[1-9]\d?|[12]\d\d|3[0-5]\d|36[0-6])",
    "%-d": r"(?P<day>[1-9]|[12]\d|3[01])",
    "%H": r"(?P<hour>[01]\d|2[0-3])",
    "%M": r"(?P<minute>[0-5]\d)",
    "%S": r"(?P<second>[0-5]\d)",
    "%f": r"(?P<millisecond>\d{3})",
    ".": "[.,]",
}
_CENTURY_TURN = 68  # the last two-digit year that strptime puts after 2000
_PER_YEAR = {"quarter": 4, "month": 12, "week": 52}
_SAMPLE = 32
_MOST_YEARS = 30


@dataclass(frozen=True)
class DigitLayout:
    """`shown_by` matches a value that the column must hold, where ordinary numbers would fit the layout too often."""

    pattern: str
    shown_by: str = ""
    rare: bool = False  # counts only where no other layout fits, and where the values look like a stretch of time

    @property
    def time_format(self) -> str | None:
        unreadable = "%q" in self.pattern or "%-d" in self.pattern
        return None if unreadable else self.pattern.replace("%-", "%")

    @property
    def year_first(self) -> bool:
        return self.pattern.startswith(("%Y", "%G"))

    @property
    def keeps_order(self) -> bool:
        return self.year_first and "%-" not in self.pattern and "%d%m" not in self.pattern

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """A number that was once an integer or a float may have lost its first zero, or those after its point."""
        pieces = [_PIECES[piece] for piece in re.findall(r"%-?\w|\.", self.pattern)]
        if self.pattern.startswith(("%d", "%m", "%V")):
            pieces[0] = pieces[0].replace("0[1-9]", "0?[1-9]").replace("[0-4]", "[0-4]?")
        if self.rare:
            pieces = [piece.replace("[0-39]", r"\d") for piece in pieces]
        elif self.pattern == "%y%m%d":
            pieces[:2] = r"(?P<short_year>[0-39]\d|\d?)", r"(?P<month>0[1-9]|1[0-2]|\b[1-9])"
        if self.pattern.endswith((".%m", ".%V")):
            pieces[-1] = pieces[-1][:-1] + ("|1)" if self.pattern.endswith("m") else "|[1-5])")
        if self.pattern.endswith(".%Y"):
            pieces[-1] = r"(?P<year>19\d\d?|20\d\d?|2)"
        return re.compile(f"^{''.join(pieces)}$")


_PADDED, _SIX_DIGITS = "^0", r"^\d{6}$"
_LAYOUTS = [
    *map(
        DigitLayout,
        ["%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%d%H%M%S%f", "%Y%j", "%Y%m", "%G%V", "%Y%q"],
    ),
    *map(DigitLayout, ["%m%d%Y", "%d%m%Y", "%m%d%Y%H%M", "%d%m%Y%H%M", "%m%d%Y%H%M%S", "%d%m%Y%H%M%S", "%m%Y"]),
    *map(DigitLayout, ["%y%m%d%H", "%Y.%m", "%Y.%-m", "%G.%V", "%G.%-V", "%Y.%q"]),
    DigitLayout("%y%m%d", r"^\d{5,6}$"),
    DigitLayout("%m.%Y", r"[.,]\d{4}$"),
    *(DigitLayout(pattern, _SIX_DIGITS) for pattern in ["%Y%-m", "%G%-V", "%m%d%y", "%d%m%y"]),
    *(DigitLayout(pattern, _PADDED) for pattern in ["%m%y", "%m.%y", "%d.%m"]),
    *(DigitLayout(pattern, rare=True) for pattern in ["%m%d%y", "%d%m%y", "%m%y", "%m.%y", "%V%G", "%Y%d%m"]),
    *(DigitLayout(pattern, rare=True) for pattern in ["%y%m%d", "%y%m%d%H%M", "%y%m%d%H%M%S", "%y%j"]),
    *(DigitLayout(pattern, rare=True) for pattern in ["%-m%-d%Y", "%-d%-m%Y", "%Y%-m%-d"]),
    DigitLayout("%Y.%-j", r"[.,]\d{3}$", rare=True),
]


class Reading(NamedTuple):
    """`places` are the values as dates, in the unit that a difference of 1 between the numbers would stand for."""

    layout: DigitLayout
    places: Numbers


def layouts_like(values: pa.Array) -> list[DigitLayout]:
    """The layouts that a few of the values fit. For most numbers there are none, and nothing more is done."""
    if not 3 <= len(first := str(values[0].as_py())) <= 19 and "." not in first:
        return []
    spread = np.linspace(0, len(values) - 1, min(len(values), _SAMPLE)).astype(np.intp)
    sample = [str(value).removesuffix(".0") for value in values.take(spread).to_pylist()]
    return [layout for layout in _LAYOUTS if all(map(layout.regex.match, sample))]


def readings(texts: pa.Array, layouts: list[DigitLayout]) -> list[Reading]:
    """How each layout that fits all of the distinct `texts` would read them."""
    found = [Reading(layout, places) for layout in layouts if (places := _places(texts, layout)) is not None]
    found = [reading for reading in found if not reading.layout.rare] or found
    months = any(reading.layout.pattern in ("%Y%m", "%Y.%m", "%Y.%-m") for reading in found)
    if months and len(pc.utf8_slice_codeunits(texts, 0, 4).unique()) > 1:  # as weeks, each year would end in March
        return [reading for reading in found if "V" not in reading.layout.pattern]
    return found


def orders_differently(numbers: Numbers, reading: Reading) -> Mask:
    """The values that the reading puts before a smaller number, or parts from an equal one."""
    order = np.lexsort((reading.places, numbers))
    misplaced = np.zeros(len(numbers), bool)
    misplaced[order[1:]] = np.sign(np.diff(reading.places[order])) != np.sign(np.diff(numbers[order]))
    return misplaced


def measures_differently(numbers: Numbers, reading: Reading) -> bool:
    distances = numbers - numbers.min()
    if len(np.unique(numbers)) == distances.max() + 1 and (distances % 1 == 0).all():  # a counter, with no step missing
        return False
    return not np.allclose(distances, reading.places - reading.places.min(), rtol=0, atol=1e-6)


def _places(texts: pa.Array, layout: DigitLayout) -> Numbers | None:
    matches = pc.extract_regex(texts, layout.regex.pattern)
    if matches.null_count or not mask_of(pc.match_substring_regex(texts, layout.shown_by)).any():
        return None
    cells = {name: matches.field(name) for name in layout.regex.groupindex}
    if layout.pattern.endswith((".%m", ".%V", ".%Y")):
        last = list(cells)[-1]
        cells[last] = pc.utf8_rpad(cells[last], 4 if last == "year" else 2, "0")
    fields = {name: pc.utf8_lpad(column, 1, "0").cast(pa.int64()).to_numpy() for name, column in cells.items()}
    if layout.pattern == "%m%Y" and np.ptp(fields["month"]) == 0:  # any numbers from 41900 to 42099 would fit
        return None
    years = _years(fields)
    if layout.rare and not _is_a_stretch(texts, years, fields):
        return None
    if "day" in fields:
        return _count_from_1970(years, fields)
    period = next(name for name in _PER_YEAR if name in fields)
    if "." in layout.pattern:
        return np.asarray(years + fields[period] / _PER_YEAR[period])
    return np.asarray(years * _PER_YEAR[period] + fields[period])


def _is_a_stretch(texts: pa.Array, years: Ints, fields: dict[str, Ints]) -> bool:
    """Dates cover several months of years that follow each other. Numbers that fit by chance seldom do."""
    distinct_years = np.unique(years)
    if len(distinct_years) <= np.ptp(distinct_years) or len(distinct_years) > _MOST_YEARS:
        return False
    periods = next(fields[name] for name in ("month", "week", "short_year", "day") if name in fields)
    if "day" not in fields and "short_year" in fields:  # 101 and 202 are rooms or episodes, and 915 is a clock time
        return len(np.unique(periods)) > 2 and len(distinct_years) > 1 and bool(fields["short_year"].min() >= 10)
    numbers = pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy()
    is_counter = len(numbers) == np.ptp(numbers) + 1
    return bool(np.ptp(periods)) and not is_counter


def _years(fields: dict[str, Ints]) -> Ints:
    if "short_year" in fields:
        return np.asarray(fields["short_year"] + np.where(fields["short_year"] > _CENTURY_TURN, 1900, 2000))
    if "year" in fields:
        return fields["year"]
    return np.asarray(2000 - (fields["month"] > fields["month"].min() + 6))  # as if a new year lay between


def _count_from_1970(years: Ints, fields: dict[str, Ints]) -> Ints | None:
    """In days, or in the finest unit of the clock. None if a date is not in the calendar."""
    months = ((years - 1970) * 12 + fields.get("month", 1) - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (fields["day"] - 1)
    if "month" in fields and (days.astype("datetime64[M]") != months).any():
        return None
    count: Ints = days.astype(np.int64)
    for name, per_coarser_unit in ("hour", 24), ("minute", 60), ("second", 60), ("millisecond", 1000):
        if name in fields:
            count = count * per_coarser_unit + fields[name]
    return count
