"""Each entity's own stretch of time on two sides of a split."""

import numpy as np

from foldwise.arrays import Ints, Numbers
from foldwise.dataset.groups import Grouping
from foldwise.values.times import Timeline

_PAST_ALL_TICKS = 2**62 + 2**61  # times are within 2^62, and spans within 2^61


def extremes(entities: Grouping, timeline: Timeline, earlier: Ints, later: Ints) -> tuple[Numbers, Numbers]:
    """When each entity's `earlier` rows end and its `later` rows begin; past all times if it has none."""
    far = _PAST_ALL_TICKS if timeline.whole else np.inf
    last_ends, first_starts = np.full(entities.count, -far), np.full(entities.count, far)
    np.maximum.at(last_ends, entities.codes.take(earlier), timeline.ends.take(earlier))
    np.minimum.at(first_starts, entities.codes.take(later), timeline.starts.take(later))
    return last_ends, first_starts


def least_gap(entities: Grouping, timeline: Timeline, earlier: Ints, later: Ints) -> float | None:
    """Over the entities that are on both sides. None if there are none, or if some entity's sides overlap."""
    last_ends, first_starts = extremes(entities, timeline, earlier, later)
    far = _PAST_ALL_TICKS if timeline.whole else np.inf
    on_both = (last_ends > -far) & (first_starts < far)
    gap = (first_starts[on_both] - last_ends[on_both]).min().item() if on_both.any() else -1
    return gap if gap >= 0 else None
