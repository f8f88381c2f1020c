"""What a split must promise about time."""

import math
from dataclasses import dataclass
from typing import Any

from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import TimeCheck
from foldwise.values.calendars import Length


@dataclass(frozen=True)
class TimeRule:
    mode: str
    gap: Any = 0  # in ticks, as far as two times may be apart and still be too close
    after: Any = 0  # the same after a test row: the gap and the embargo
    n_blocks: int = 1  # that a test side may have
    months: Length | None = None  # a gap in months, in place of `gap`

    @classmethod
    def of(cls, options: TimeCheck, data: Dataset) -> "TimeRule":
        timeline = data.timeline
        mode = options.time_check or ("forward" if timeline else "none")
        if timeline is None and (mode != "none" or options.gap is not None or options.embargo is not None):
            raise InvalidRequestError("missing_column", "times", "A time check needs `times`. Send that column too.")
        for name, modes in {"gap": ["forward", "purged"], "embargo": ["purged"], "n_test_folds": ["purged"]}.items():
            if getattr(options, name) != TimeCheck.model_fields[name].default and mode not in modes:
                detail = f'`"time_check": "{mode}"` cannot honour `{name}`. Leave it out, or use {" or ".join(modes)}.'
                raise InvalidRequestError("option_not_supported", name, detail)
        if timeline is None:
            return cls(mode)
        if data.entities and mode == "purged":
            raise InvalidRequestError(
                "option_not_supported", "per", "The purged check cannot honour `per`. Leave one out."
            )
        if mode == "forward" and not data.entities and (length := timeline.length(options.gap, "gap")).months:
            return cls(mode, months=length)
        gap = timeline.span(options.gap, "gap")
        return cls(
            mode,
            timeline.floor(gap),
            timeline.floor(gap + timeline.span(options.embargo, "embargo")),
            options.n_test_folds,
        )

    def opens(self, first_held_out: Any) -> Any:
        """The time by which an earlier side must be over."""
        if self.months and self.months.calendar:
            return math.ceil(self.months.calendar.add_months(int(first_held_out), -self.months.months, overflow=True))
        return first_held_out - self.gap

    def reaches(self, last_end: Any) -> Any:
        """The last time that is too soon after an earlier side."""
        if self.months and self.months.calendar:
            return math.floor(self.months.calendar.add_months(int(last_end), self.months.months, overflow=True))
        return last_end + self.gap
