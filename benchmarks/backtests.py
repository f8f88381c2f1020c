"""Calendar windows beside plain `blocked`, and `per` beside pandas, in process on 1M rows."""

from functools import partial

import numpy as np
import pandas as pd

import foldwise
from benchmarks.harness import heading, ms, row, seconds, times


def main():
    draw = np.random.default_rng(0)
    moments = pd.to_datetime(1_600_000_000 + draw.integers(0, 10**8, 1_000_000), unit="s", utc=True)
    frame = pd.DataFrame(
        {"user": draw.integers(0, 100_000, len(moments)), "at": moments.tz_convert("America/New_York")}
    )
    split = partial(foldwise.split, frame, times="at")
    plain = seconds(split)
    heading("Backtests", "design", "time", "beside")
    for options in {"test_span": "3mo", "gap": "7d"}, {"test_span": "28d", "step": "7d", "train_span": "1y"}:
        mine = seconds(partial(split, **options))
        row(options, ms(mine), f"{times(mine / plain)} the time of plain blocked")
    theirs = seconds(lambda: frame.sort_values("at").groupby("user").tail(1))
    mine = seconds(lambda: split(per="user", test_size=1)[0])
    row("per, 100,000 entities", ms(mine), f"{times(theirs / mine)} as fast as pandas' sort and groupby.tail")


if __name__ == "__main__":
    main()
