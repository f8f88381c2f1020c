"""What a split must promise about time."""

from dataclasses import dataclass
from typing import Any

from foldwise.errors import InvalidRequestError
from foldwise.options import TimeCheck
from foldwise.values.times import Timeline


@dataclass(frozen=True)
class TimeRule:
    mode: str
    gap: Any = 0  # in ticks, as far as two times may be apart and still be too close
    after: Any = 0  # the same after a test row: the gap and the embargo
    n_blocks: int = 1  # that a test side may have

    @classmethod
    def of(cls, options: TimeCheck, timeline: Timeline | None) -> "TimeRule":
        mode = options.time_check or ("forward" if timeline else "none")
        if timeline is None and (mode != "none" or options.gap is not None or options.embargo is not None):
            raise InvalidRequestError("missing_column", "times", "A time check needs `times`. Send that column too.")
        for name, modes in {"gap": ["forward", "purged"], "embargo": ["purged"], "n_test_folds": ["purged"]}.items():
            if getattr(options, name) != TimeCheck.model_fields[name].default and mode not in modes:
                detail = f'`"time_check": "{mode}"` cannot honour `{name}`. Leave it out, or use {" or ".join(modes)}.'
                raise InvalidRequestError("option_not_supported", name, detail)
        if timeline is None:
            return cls(mode)
        gap = timeline.span(options.gap, "gap")
        return cls(
            mode,
            timeline.floor(gap),
            timeline.floor(gap + timeline.span(options.embargo, "embargo")),
            options.n_test_folds,
        )
