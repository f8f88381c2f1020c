"""A caller's `time_format`, held to what it says where strptime would drop or invent part of a time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from foldwise.errors import InvalidRequestError
from foldwise.wording import quote

_CLOCK = r"[T ]%H:%M(:%S(\.%f)?)?( ?%z)?$| %I:%M(:%S)? ?%p$"
_YEARS, _MONTHS, _WEEKS, _WEEKDAYS = set("YyGcx"), set("mbB"), set("WUV"), set("aAwu")
_WIDTHS = {"Y": 4, "G": 4, "j": 3, **dict.fromkeys("ymdHMSWUV", 2)}
_NAMES_UTC = re.compile(r"(?i:UTC|GMT)|\d ?Z$")


@dataclass(frozen=True)
class TimeFormat:
    pattern: str

    @classmethod
    def checked(cls, pattern: str, timezone: str | None) -> "TimeFormat":
        time_format = cls(pattern)
        if fault := time_format._fault(timezone):
            raise InvalidRequestError("invalid_option", "time_format", f"`time_format` is {quote(pattern)}, {fault}.")
        return time_format

    @cached_property
    def directives(self) -> set[str]:
        return set(re.findall("%(.)", self.pattern))

    @property
    def has_year(self) -> bool:
        return bool(self.directives & _YEARS)

    @cached_property
    def date_alone(self) -> "TimeFormat | None":
        """The format without a usual clock time at its end; None if a clock or a zone stands in it otherwise."""
        date = re.sub(_CLOCK, "", self.pattern)
        return None if re.search("%[HIMSfzZcXp]|UTC|GMT", date) else TimeFormat(date)

    def read(self, text: str) -> datetime:
        """Raises ValueError if `text` does not fit."""
        pattern = self.pattern
        if self._width and len(text) != self._width:
            # strptime would take 1012024 for 1 October, but it is 01012024 as an integer.
            most_lost = {"%Y": 0, "%G": 0, "%y": 3}.get(pattern[:2], 1)
            if not 0 < self._width - len(text) <= most_lost:
                raise ValueError(text)
            text = text.zfill(self._width)
        if self.directives & _WEEKS and not self.directives & {*_WEEKDAYS, "d", "j"}:
            # strptime ignores a week that has no weekday.
            text, pattern = f"{text} {0 if 'U' in self.directives else 1}", f"{pattern} %w"
        moment = datetime.strptime(text, pattern)
        if moment.tzinfo is None and _NAMES_UTC.search(text):
            return moment.replace(tzinfo=UTC)
        if moment.tzinfo is None and "Z" in self.directives:  # strptime takes the names of this machine's zone too
            raise ValueError(text)
        return moment

    @cached_property
    def _width(self) -> int | None:
        """The length of a time that is digits alone, if only their places tell its fields apart."""
        if not re.fullmatch(f"(%[{''.join(_WIDTHS)}])+", self.pattern) or len(self.directives - set("YG")) < 2:
            return None
        return sum(_WIDTHS[directive] for directive in self.directives)

    def _fault(self, timezone: str | None) -> str | None:
        found = self.directives
        if not self.has_year and found & {*_MONTHS, *_WEEKS, *_WEEKDAYS, "d", "j"}:
            return "which has no year, so December would come after the next January. Add the year to the times"
        if "d" in found and not found & _MONTHS:
            return "which has a day but no month. The month is %m, and %M is the minute"
        if ("I" in found) != ("p" in found) and self.date_alone is None:
            return "which cannot tell morning from afternoon. Write %I with %p, or %H alone"
        if timezone and re.search(r"%[HMSf] ?(UTC|GMT)?[-+]\d\d", self.pattern):
            return "whose offset is only text, so `timezone` would overrule it. Write %z in its place"
        return None
