"""Cutting the time axis into blocks, and the filter that keeps training in the past."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Ints, Numbers, count_reached
from foldwise.errors import InvalidRequestError
from foldwise.plan import Filter
from foldwise.roles import Roles, keep_where
from foldwise.values.times import Timeline


def require_times(timeline: Timeline, n_blocks: int, field: str) -> None:
    if (n_times := len(timeline.distribution[0])) < n_blocks:
        detail = (
            f"This split needs {n_blocks:,} time blocks, but there are only {n_times:,} distinct times, and rows with "
            "equal times are never parted. Ask for fewer splits, or send finer times."
        )
        raise InvalidRequestError("too_few_times", field, detail)


def snap(timeline: Timeline, targets: Numbers) -> Ints:
    """For each target weight, the distinct time at the nearest boundary that leaves no block empty."""
    distinct, before = timeline.distribution
    after = np.clip(np.searchsorted(before, targets), 1, len(distinct))
    nearest = after - (targets - before[after - 1] <= before[after] - targets)
    steps = np.arange(len(targets))
    rising = np.maximum.accumulate(np.maximum(nearest - steps, 1))
    return np.asarray(np.minimum(rising, len(distinct) - len(targets)) + steps)


def blocks_from(timeline: Timeline, firsts: Ints) -> Ints:
    """Each row's block, given the distinct times with which the blocks after the first begin."""
    return count_reached(timeline.starts, timeline.distribution[0][firsts])


def known_before(timeline: Timeline, role: int, bounds: Sequence[Any], stops: Sequence[int]) -> list[Filter]:
    """Keep rows of this role only if they end before the split's bound. They start before the distinct time `stop`."""
    distinct = timeline.distribution[0]
    if timeline.ends is timeline.starts and all(
        distinct[stop - 1] < bound for stop, bound in zip(stops, bounds, strict=True)
    ):
        return []
    return [partial(_known_before, timeline.ends, role, bounds)]


def _known_before(ends: Numbers, role: int, bounds: Sequence[Any], roles: Roles, split: int) -> Roles:
    return keep_where(roles, (roles != role) | (ends < bounds[split]))
