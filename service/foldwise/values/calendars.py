"""Lengths of time that follow the calendar: a month, or a local day, which can have 23 or 25 hours."""

import math
from calendar import monthrange
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta, tzinfo
from fractions import Fraction

Ticks = Fraction | float  # an exact Fraction on an axis of whole ticks

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
# Python's dates end here. A span that reaches past them reaches past all the data too.
_EARLIEST, _LATEST = datetime(MINYEAR + 1, 1, 1, tzinfo=UTC), datetime(MAXYEAR - 1, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Calendar:
    per_second: int
    zone: tzinfo | None  # None: that of UTC
    is_zoned: bool

    def _local(self, point: Ticks) -> tuple[datetime, Fraction]:
        """To the second, and the ticks after that."""
        seconds, rest = divmod(Fraction(point), self.per_second)
        seconds = min(max(seconds, (_EARLIEST - _EPOCH) // _SECOND), (_LATEST - _EPOCH) // _SECOND)
        return (_EPOCH + seconds * _SECOND).astimezone(self.zone or UTC), rest

    def _ticks(self, moment: datetime) -> Fraction:
        return Fraction((moment - _EPOCH) // _SECOND * self.per_second)

    def add_days(self, point: Ticks, days: int) -> Fraction:
        """The same time on the local clock."""
        moment, rest = self._local(point)
        if not days:
            return Fraction(point)
        days = min(max(days, (_EARLIEST - moment).days), (_LATEST - moment).days)
        return self._ticks(moment + timedelta(days)) + rest

    def month_start(self, point: Ticks, months_later: int = 0) -> Fraction:
        moment, _ = self._local(point)
        return self._ticks(_first_of_month(moment, months_later))

    def add_months(self, point: Ticks, months: int, *, overflow: bool = False) -> Fraction:
        """The same day and time. A day that the month lacks is the start of its last, or with `overflow` its end."""
        moment, rest = self._local(point)
        first = _first_of_month(moment, months)
        n_days = monthrange(first.year, first.month)[1]
        if moment.day > n_days:
            return self._ticks(first + timedelta(n_days if overflow else n_days - 1))
        return self._ticks(moment.replace(year=first.year, month=first.month)) + rest

    def months_between(self, earlier: Ticks, later: Ticks) -> int:
        (one, _), (other, _) = self._local(earlier), self._local(later)
        return 12 * (other.year - one.year) + other.month - one.month

    def show(self, tick: int) -> str:
        moment, rest = self._local(tick)
        text = moment.isoformat()
        fraction = f".{int(rest) * 10**9 // self.per_second:09}".rstrip("0").rstrip(".")
        return text[:19] + fraction + (text[19:].replace("+00:00", "Z") if self.is_zoned else "")


def _first_of_month(moment: datetime, months_later: int) -> datetime:
    year, month = divmod(12 * moment.year + moment.month - 1 + months_later, 12)
    return datetime(min(max(year, _EARLIEST.year), _LATEST.year), month + 1, 1, tzinfo=moment.tzinfo)


@dataclass(frozen=True)
class Length:
    """`ticks` is the elapsed time, with days of 24 hours. A length in months has none."""

    ticks: Ticks
    calendar: Calendar | None = None
    days: int = 0
    months: int = 0

    def __bool__(self) -> bool:
        return bool(self.ticks or self.months)

    def after(self, point: Ticks, times: int = 1) -> Ticks:
        """Before it if `times` is negative. Many lengths are taken in one step, so that nothing drifts."""
        if self.calendar and self.months:
            return self.calendar.add_months(point, times * self.months)
        if self.calendar and self.calendar.zone and self.days:
            return self.calendar.add_days(point, times * self.days)
        return point + times * self.ticks

    def as_gap_before(self, point: Ticks) -> Ticks:
        """Never shorter than was asked, by the calendar or by the clock."""
        return min(self.after(point, -1), point - self.ticks)

    def count_between(self, earlier: Ticks, later: Ticks) -> int:
        """At most how many whole lengths lie between the two; and nearly that many."""
        if self.calendar and self.months:
            return max(self.calendar.months_between(earlier, later) // self.months - 1, 0)
        return max(math.floor(min((later - earlier) / self.ticks, 1e300)) - 1, 0)
