"""One split into train, validation and test."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.balance.effort import Effort
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import Design
from foldwise.plan import Layout, Plan
from foldwise.roles import ROLES, TWO_SIDES
from foldwise.schemas import Boundaries, Notice
from foldwise.schemes.parts import Parts
from foldwise.strategies.cutting import at_cutoffs, of_distinct_times
from foldwise.strategies.dealing import deal
from foldwise.strategies.draft import Draft, refuse_options, unsupported
from foldwise.strategies.histories import holdout_per_entity
from foldwise.strategies.shared_groups import keep_groups_apart, n_partitions
from foldwise.strategies.sizes import share_of
from foldwise.strategies.time_blocks import blocks_from, known_before, require_times, snap
from foldwise.values.times import Timeline

_BY_TIME = ("gap", "shared_groups", "cutoffs")
_BY_GROUP = ("balance", "n_repeats", "pinned")
OPTIONS = {"test_size", "validation_size", "independent_rows", *_BY_TIME, *_BY_GROUP}


def draft(data: Dataset, design: Design) -> Draft:
    if design.independent_rows and (data.groupings or data.timeline):
        raise unsupported("independent_rows", "A holdout with groups or times", "Leave out either it or them.")
    if data.timeline:
        refuse_options(design, _BY_GROUP, "A holdout with `times` is chronological, and", "Leave out it or `times`.")
        return (holdout_per_entity if data.entities else _chronological)(data, data.timeline, design)
    refuse_options(design, _BY_TIME, "A holdout without `times`", "Send `times` for a chronological one.")
    if design.balance in ("greedy", "hash"):
        raise unsupported("balance", f'A holdout has no "{design.balance}", so it', "Use size, count or random.")
    if not data.groupings and not design.independent_rows:
        detail = "A holdout needs `groups` or `times`. If the rows really are independent, set `independent_rows`."
        raise InvalidRequestError("missing_column", "groups", detail)
    scheme, shares = parts_of(data, design)
    return deal(data, design, scheme, stratified=bool(data.labels), shares=shares)


def parts_of(data: Dataset, design: Design) -> tuple[Parts, Floats]:
    test = share_of(design.test_size or 0.2, data, design)
    validation = share_of(design.validation_size or 0.0, data, design, "validation_size")
    train = round(1 - test - validation, 12)
    if train < 1e-9 or 0 < validation < 1e-9:
        detail = f"Shares of {test:g} for test and {validation:g} for validation leave a part empty. Change them."
        raise InvalidRequestError("invalid_option", "validation_size", detail)
    if validation:
        return Parts(tuple(ROLES)), np.array([train, validation, test])
    return Parts(TWO_SIDES), np.array([train, test])


def _chronological(data: Dataset, timeline: Timeline, design: Design) -> Draft:
    gap = timeline.length(design.gap, "gap")
    warnings: list[Notice] = []
    shares = None
    if design.cutoffs:
        refuse_options(design, ("test_size", "validation_size"), "A holdout with `cutoffs`", "They set its parts.")
        if len(design.cutoffs) > 2:
            raise unsupported("cutoffs", "A holdout has at most three parts, so it", "Give one or two, or use blocked.")
        scheme = Parts(tuple(ROLES) if len(design.cutoffs) == 2 else TWO_SIDES)
        later = at_cutoffs(timeline, design, warnings)
    else:
        scheme, shares = parts_of(data, design)
        require_times(timeline, len(shares), "times")
        distinct, before = timeline.distribution
        firsts = snap(timeline, np.cumsum(shares[:-1]) * before[-1]).tolist()
        later = [of_distinct_times(timeline, first, len(distinct)) for first in firsts]
    ends = [gap.as_gap_before(window.start) for window in later]

    def boundaries(split: int) -> Boundaries:
        found: Boundaries = {
            "train_start": None,
            "train_end": timeline.show_local(ends[0]),
            "test_start": timeline.show_local(later[-1].start),
            "test_end": None,
        }
        if len(later) > 1:
            found["validation_start"] = timeline.show_local(later[0].start)
        return found

    def make(effort: Effort) -> Plan:
        filters = [
            keep
            for side, end, following in zip(scheme.sides, ends, later, strict=False)
            for keep in known_before(timeline, ROLES[side], [timeline.ceiling(end)], [following.first])
        ]
        buckets = blocks_from(timeline, np.array([window.first for window in later]))
        layout = Layout(buckets, scheme, filters, shares, boundaries=boundaries)
        return Plan([keep_groups_apart(data, design, layout, effort)], warnings=warnings)

    return Draft(scheme, make, filtered=True, n_dealt=n_partitions(data, design), time_check="forward")
