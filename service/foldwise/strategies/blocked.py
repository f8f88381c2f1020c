"""Forward in time: train on the past, test on the next block."""

from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Ints, Numbers
from foldwise.balance.effort import Effort
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.notices import warning
from foldwise.options import Design
from foldwise.plan import Filter, Layout, Plan
from foldwise.roles import TRAIN, Roles, keep_where
from foldwise.schemas import Notice
from foldwise.schemes.prefix import Prefix
from foldwise.strategies.draft import Draft, timeline_for, unsupported
from foldwise.strategies.shared_groups import keep_groups_apart, n_partitions
from foldwise.strategies.time_blocks import blocks_from, known_before, require_times, snap
from foldwise.values.times import Ticks, Timeline
from foldwise.wording import quote

OPTIONS = {"n_splits", "gap", "train_span", "test_span", "cutoffs", "shared_groups"}

Warnings = list[Notice]


def draft(data: Dataset, design: Design) -> Draft:
    timeline = timeline_for("blocked", data)
    gap = timeline.span(design.gap, "gap")
    window = None if design.train_span is None else _length(timeline, design.train_span, "train_span")
    n_splits = len(design.cutoffs) if design.cutoffs else design.n_splits or 5
    require_times(timeline, n_splits + 1, "cutoffs" if design.cutoffs else "n_splits")
    distinct, before = timeline.distribution
    warnings: Warnings = []
    if design.cutoffs:
        starts, firsts = _cutoffs(timeline, design, warnings)
    else:
        if design.test_span is not None:
            firsts = _windows(timeline, _length(timeline, design.test_span, "test_span"), n_splits, warnings)
        else:
            size = before[-1] / (n_splits + 1)
            size = np.floor(size) if data.weight_unit == 1 else size
            firsts = snap(timeline, before[-1] - size * np.arange(n_splits, 0, -1))
        starts = [timeline.exact(tick) for tick in distinct[firsts]]
    latest = [timeline.ceiling(start - gap) for start in starts]
    earliest = None if window is None else [timeline.ceiling(start - gap - window) for start in starts]
    scheme = Prefix(n_splits)

    def make(effort: Effort) -> Plan:
        filters: list[Filter] = [known_before(timeline, TRAIN, latest)]
        if earliest:
            filters.append(partial(_since, timeline.starts, earliest))
        layout = keep_groups_apart(data, design, Layout(blocks_from(timeline, firsts), scheme, filters), effort)
        return Plan([layout], warnings=warnings)

    ordered = np.sort(timeline.starts) if data.weights is not None else None

    def rows_before(bounds: Any) -> int:
        counts = before[np.searchsorted(distinct, bounds)] if ordered is None else np.searchsorted(ordered, bounds)
        return int(counts.sum())

    n_listed = (
        rows_before(latest) - rows_before(earliest or distinct[:1]) + data.n_rows - rows_before(distinct[firsts[:1]])
    )
    return Draft(
        scheme, make, filtered=True, n_dealt=n_partitions(data, design), time_check="forward", n_listed=n_listed
    )


def _since(starts: Numbers, earliest: list[Any], roles: Roles, split: int) -> Roles:
    return keep_where(roles, starts >= earliest[split])


def _length(timeline: Timeline, span: float | str, field: str) -> Ticks:
    if not (length := timeline.span(span, field)):
        raise InvalidRequestError("invalid_span", field, f"`{field}` is 0, which holds no rows. Make it longer.")
    return length


def _cutoffs(timeline: Timeline, design: Design, warnings: Warnings) -> tuple[list[Ticks], Ints]:
    """The test starts, and the first distinct time of each block."""
    assert design.cutoffs
    if design.test_span is not None:
        raise unsupported("test_span", "blocked with `cutoffs`", "Each block runs up to the next cutoff. Use only one.")
    if design.n_splits not in (None, len(design.cutoffs)):
        raise unsupported("n_splits", "blocked with `cutoffs`", "There is one split per cutoff. Leave it out.")
    starts, assumed_utc = timeline.points(design.cutoffs, "cutoffs")
    if assumed_utc:
        message = (
            "Only one of `times` and `cutoffs` is marked as UTC; the other was read so. Set `timezone` if it is not."
        )
        warnings.append(warning("assumed_utc", message))
    distinct = timeline.distribution[0]
    firsts = np.searchsorted(distinct, [timeline.ceiling(start) for start in starts])
    if len(empty := np.flatnonzero(np.diff(firsts, prepend=0, append=len(distinct)) <= 0)):
        first, last = timeline.show(distinct[[0, -1]])
        cutoff = quote(design.cutoffs[max(empty[0] - 1, 0)])
        where = f"before the cutoff {cutoff}" if empty[0] == 0 else f"in the block that starts at the cutoff {cutoff}"
        detail = f"There are no rows {where}. Give ascending cutoffs with rows between them, from {first} to {last}."
        raise InvalidRequestError("empty_side", "cutoffs", detail)
    return starts, firsts


def _windows(timeline: Timeline, span: Ticks, n_splits: int, warnings: Warnings) -> Ints:
    """The first distinct time in each of the last windows (last - (j + 1) span, last - j span] that hold rows."""
    distinct = timeline.distribution[0]
    last = timeline.exact(distinct[-1])
    firsts, window = [len(distinct)], -1
    while len(firsts) <= n_splits:
        window = max(window + 1, int(min((last - timeline.exact(distinct[firsts[-1] - 1])) // span, 1e300)))
        first = int(np.searchsorted(distinct, timeline.floor(last - (window + 1) * span), "right"))
        firsts.append(min(first, firsts[-1] - 1))
        if firsts[-1] == 0:
            detail = (
                f"Only {len(firsts) - 2} test windows of this length leave earlier rows to train on, not {n_splits}. "
                "Shorten `test_span`, or lower `n_splits`."
            )
            raise InvalidRequestError("empty_side", "test_span", detail)
    if n_empty := window + 1 - n_splits:
        message = f"{n_empty:,} test windows held no rows and were passed over, so the test blocks reach further back."
        warnings.append(warning("empty_windows", message, n_windows=min(n_empty, 2**53)))
    return np.array(firsts[:0:-1])
