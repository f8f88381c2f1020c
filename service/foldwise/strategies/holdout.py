"""One split into train, validation and test."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.balance.effort import Effort
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import Design
from foldwise.plan import Layout, Plan
from foldwise.roles import ROLES, TWO_SIDES
from foldwise.schemes.parts import Parts
from foldwise.strategies.dealing import deal
from foldwise.strategies.draft import Draft, refuse_options, unsupported
from foldwise.strategies.shared_groups import keep_groups_apart, n_partitions
from foldwise.strategies.time_blocks import blocks_from, known_before, require_times, snap
from foldwise.values.times import Timeline

_BY_TIME = ("gap", "shared_groups")
_BY_GROUP = ("balance", "n_repeats", "pinned")
OPTIONS = {"test_size", "validation_size", "independent_rows", *_BY_TIME, *_BY_GROUP}


def draft(data: Dataset, design: Design) -> Draft:
    scheme, shares = _parts(design)
    if design.independent_rows and (data.groupings or data.timeline):
        raise unsupported("independent_rows", "A holdout with groups or times", "Leave out either it or them.")
    if data.timeline:
        refuse_options(design, _BY_GROUP, "A holdout with `times` is chronological, and", "Leave out it or `times`.")
        return _chronological(data, data.timeline, design, scheme, shares)
    refuse_options(design, _BY_TIME, "A holdout without `times`", "Send `times` for a chronological one.")
    if design.balance in ("greedy", "hash"):
        raise unsupported("balance", f'A holdout has no "{design.balance}", so it', "Use size, count or random.")
    if not data.groupings and not design.independent_rows:
        detail = "A holdout needs `groups` or `times`. If the rows really are independent, set `independent_rows`."
        raise InvalidRequestError("missing_column", "groups", detail)
    return deal(data, design, scheme, stratified=bool(data.labels), shares=shares)


def _parts(design: Design) -> tuple[Parts, Floats]:
    test, validation = design.test_size or 0.2, design.validation_size or 0.0
    train = round(1 - test - validation, 12)
    if train < 1e-9 or 0 < validation < 1e-9:
        detail = f"Shares of {test} for test and {validation} for validation leave a part empty. Change them."
        raise InvalidRequestError("invalid_option", "validation_size", detail)
    if validation:
        return Parts(tuple(ROLES)), np.array([train, validation, test])
    return Parts(TWO_SIDES), np.array([train, test])


def _chronological(data: Dataset, timeline: Timeline, design: Design, scheme: Parts, shares: Floats) -> Draft:
    gap = timeline.span(design.gap, "gap")
    require_times(timeline, len(shares), "times")

    def make(effort: Effort) -> Plan:
        distinct, before = timeline.distribution
        firsts = snap(timeline, np.cumsum(shares[:-1]) * before[-1])
        filters = [
            known_before(timeline, ROLES[side], [timeline.ceiling(timeline.exact(next_start) - gap)])
            for side, next_start in zip(scheme.sides, distinct[firsts], strict=False)
        ]
        layout = Layout(blocks_from(timeline, firsts), scheme, filters, shares)
        return Plan([keep_groups_apart(data, design, layout, effort)])

    return Draft(scheme, make, filtered=True, n_dealt=n_partitions(data, design), time_check="forward")
