"""The geometry of the report's picture: a band per split, showing the roles along time or along the groups."""

from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np

from foldwise.arrays import Ints
from foldwise.dataset.model import Dataset
from foldwise.plan import Plan
from foldwise.roles import ROLES, TEST, Roles, has_role

_MOST_BINS = 160
_STEPS = 10  # of a band's height
_KINDS = ("test", "both", "validation", "unused", "train")  # from top to bottom
_KIND_OF_ROLES = np.full(8, _KINDS.index("both"))
_KIND_OF_ROLES[[0, *ROLES.values()]] = [_KINDS.index(kind) for kind in ("unused", *ROLES)]


class Patch(NamedTuple):
    """A rectangle, in shares of the band's width and height."""

    kind: str
    x: float
    width: float
    y: float
    height: float


def diagram(data: Dataset, plan: Plan, numbers: list[int]) -> dict[str, Any]:
    """The bands of the splits with these numbers, and the axis that they share."""
    named = [(str(number), plan[number]) for number in numbers]
    if len(plan) == 1:
        named += [(f"inner {number}", split) for number, split in enumerate(islice(plan[0].inner_splits(), 10))]
    if timeline := data.timeline:
        distinct = timeline.distribution[0]
        n_bins = min(len(distinct), _MOST_BINS)
        edges = distinct[np.arange(n_bins) * len(distinct) // n_bins]
        bins = np.searchsorted(edges, timeline.starts, "right") - 1
        marked = np.unique(np.arange(5) * (n_bins - 1) // 4)
        times = timeline.show(np.append(edges[:-1], distinct[-1])[marked])
        ticks = [((place + 0.5) / n_bins, _short(time)) for place, time in zip(marked, times, strict=True)]
        axis = "Distinct times, earliest first"
    else:
        bins, n_bins = _by_group(data, plan, [split.roles for _, split in named])
        ticks, axis = [], f"{'Groups' if data.groups else 'Rows'}, ordered by the split that tests them; width is rows"
    bands = [(name, _patches(bins, n_bins, split.roles, by_rows=not timeline)) for name, split in named]
    used = {patch.kind for _, patches in bands for patch in patches}
    return {"bands": bands, "ticks": ticks, "axis": axis, "kinds": [kind for kind in _KINDS[::-1] if kind in used]}


def _short(time: Any) -> str:
    return (
        time.removesuffix("Z").removesuffix("T00:00:00").replace("T", " ")[:19]
        if isinstance(time, str)
        else f"{time:.10g}"
    )


def _by_group(data: Dataset, plan: Plan, shown: list[Roles]) -> tuple[Ints, int]:
    """Each row's bin, once the groups are lined up. No bin spans two blocks, so that their edges are sharp."""
    groups, layout = data.units, plan.layouts[0]
    if layout.tiles:
        block = layout.buckets[groups.first_rows].astype(np.int64)
    else:
        block = np.full(groups.count, len(shown))
        for number, roles in reversed(list(enumerate(shown))):
            block[groups.codes[has_role(roles, TEST)]] = number
        if len(plan) == 1:  # train, validation and test, in that order
            block += shown[0][groups.first_rows].astype(np.int64) * (len(shown) + 1)
    order = np.argsort(block, kind="stable")
    sizes = np.bincount(groups.codes)[order]
    stretch = (np.cumsum(sizes) - sizes) * _MOST_BINS // data.n_rows
    fresh = np.diff(stretch, prepend=0) > 0
    if len(np.unique(block)) <= 8 * _MOST_BINS:
        fresh |= np.diff(block[order], prepend=block[order[0]]) > 0
    bins = np.empty(groups.count, np.intp)
    bins[order] = np.cumsum(fresh)
    return bins.take(groups.codes), int(bins.max()) + 1


def _patches(bins: Ints, n_bins: int, roles: Roles, *, by_rows: bool) -> list[Patch]:
    """Each bin's roles are stacked by share. Any role that is present stays visible."""
    counts = np.bincount(bins * len(_KINDS) + _KIND_OF_ROLES.take(roles), minlength=n_bins * len(_KINDS)).reshape(
        n_bins, -1
    )
    sizes = counts.sum(axis=1)
    heights = np.where(counts > 0, np.maximum(np.rint(counts * _STEPS / sizes[:, None]), 1), 0)
    edges = np.append(0, np.cumsum(sizes) / sizes.sum()) if by_rows else np.arange(n_bins + 1) / n_bins
    patches, start = [], 0
    for stack, run in groupby(heights.tolist()):
        stop, top = start + len(list(run)), 0.0
        for kind, height in zip(_KINDS, stack, strict=True):
            if height:
                patches.append(Patch(kind, edges[start], edges[stop] - edges[start], top, height / sum(stack)))
                top += height / sum(stack)
        start = stop
    return sorted(patches, key=lambda patch: patch.kind != "train")  # slivers are drawn wider, and on top
