"""Columns that `times` can read, and that can hardly be anything else."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Floats
from foldwise.errors import InvalidRequestError
from foldwise.suspicions import cells
from foldwise.suspicions.suspicion import Suspicion
from foldwise.suspicions.table import Field
from foldwise.values.columns import Column
from foldwise.values.timestamps import read_timestamps
from foldwise.wording import quote

_YEARS = (1900, 2040)  # an amount seldom stays inside
_EPOCH_SECONDS = (1.05e9, 2.05e9)  # 2003 to 2034; serial numbers start at a round 1e9
_EPOCH_SPAN = (86_400, 20 * 365 * 86_400)  # a day to 20 years: random ten-digit ids spread wider
_EPOCH_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_DIGIT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"


def is_calendar(field: Field) -> bool:
    """Whether the column looks like dates or years, which repeat without being ids."""
    if field.kind != "integer" or not len(field.glimpse):
        return field.kind == "date"
    return _calendar_unit(cells.numbers(field.glimpse)) is not None


def find_time(field: Field) -> Suspicion | None:
    if field.is_label or field.values.null_count or field.kind in ("prose", "vector"):
        return None
    held = _dates(field) if field.kind == "date" else _counts(field)
    return Suspicion("time", field.name, f"Column {quote(field.name)} holds {held}.") if held else None


def _dates(field: Field) -> str | None:
    try:
        instants = read_timestamps(Column("times", field.name, field.values), None, None)
    except (InvalidRequestError, pa.ArrowException):
        return None
    ends = [instants.ticks.min(), instants.ticks.max()]
    first, last = (np.datetime64(int(tick) // instants.per_second, "s") for tick in ends)
    return f"times from {first} to {last}".replace("T00:00:00", "") if first < last else None


def _counts(field: Field) -> str | None:
    glimpse = cells.numbers(field.glimpse[:9] if field.kind == "text" else field.glimpse)
    if not (_calendar_unit(glimpse) or _epoch_unit(glimpse)):
        return None
    numbers = cells.numbers(field.values)
    first, last = numbers.min(), numbers.max()
    if not first < last:
        return None
    if unit := _calendar_unit(numbers):
        return f"{unit} from {first:.0f} to {last:.0f}"
    if (unit := _epoch_unit(numbers)) and _EPOCH_SPAN[0] <= (last - first) / _EPOCH_UNITS[unit] <= _EPOCH_SPAN[1]:
        start, end = (np.datetime64(int(number / _EPOCH_UNITS[unit]), "s") for number in (first, last))
        return f"{unit} since 1970, from {start} to {end}"
    return None


def _calendar_unit(numbers: Floats) -> str | None:
    if not np.isfinite(numbers).all() or (numbers != np.rint(numbers)).any():
        return None
    if _YEARS[0] <= numbers.min() and numbers.max() <= _YEARS[1]:
        return "years"
    if not _YEARS[0] <= numbers.min() // 10_000 <= numbers.max() // 10_000 <= _YEARS[1]:
        return None
    digits = pc.unique(pa.array(numbers.astype(np.int64))).cast(pa.string())
    return "dates" if cells.matches(digits, _DIGIT_DATE).all() else None


def _epoch_unit(numbers: Floats) -> str | None:
    low, high = _EPOCH_SECONDS
    first, last = numbers.min(), numbers.max()
    return next((unit for unit, scale in _EPOCH_UNITS.items() if low * scale <= first <= last <= high * scale), None)
