"""Partitions that deal whole groups into folds or parts."""

from functools import partial
from itertools import cycle

import numpy as np

from foldwise.arrays import Floats, Ints, narrow
from foldwise.balance.assign import assign
from foldwise.balance.effort import Effort
from foldwise.balance.problem import Problem
from foldwise.dataset.groups import Grouping
from foldwise.dataset.id_space import Pool
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError, quote, warning
from foldwise.options import Design
from foldwise.plan import Combinations, Filter, Layout, Parts, Plan, Roles, Scheme, keep_where
from foldwise.strategies.draft import Draft, unsupported
from foldwise.strategies.hashing import hashed_folds
from foldwise.strategies.pins import read_pins
from foldwise.strategies.small_classes import class_columns, with_small_classes_in_train


def deal(
    data: Dataset, design: Design, scheme: Combinations | Parts, *, stratified: bool, shares: Floats | None = None
) -> Draft:
    """Deal the groups, or the rows if there are none. With crossed keys, a row is used only where they all agree."""
    n_folds, crossed = scheme.n_cells, len(data.groupings) > 1
    for grouping in data.groupings or (data.units,):
        require_groups(data, grouping, n_folds)
    if design.pinned and crossed:
        raise unsupported("pinned", "A split by crossed keys", "A row has no single fold to keep. Use `linked` keys.")

    def make(effort: Effort) -> Plan:
        targets = np.full(n_folds, 1 / n_folds) if shares is None else shares
        pinned, warnings = (None, []) if design.pinned in (None, {}) else read_pins(design.pinned, data, scheme)
        n_bins = data.bins_for(targets.min())
        problems = [Problem(data.table_of(lot, n_bins if stratified else None), targets, pinned) for lot in data.lots]
        dealt = []
        for lot, problem in zip(data.lots, problems, strict=True):
            partitions = _partitions(data, design, lot, problem, effort)
            if isinstance(scheme, Parts) and stratified:
                classes = class_columns(data, lot, n_bins)
                if (trained := with_small_classes_in_train(problem, classes, partitions)) is not None:
                    effort.n_partitions += design.n_repeats
                    partitions = _partitions(data, design, lot, trained, effort)
            dealt.append(partitions)
        if (n_found := max(map(len, dealt))) < design.n_repeats:
            message = (
                f"Only {n_found} different, equally well balanced partitions were found, so the {design.n_repeats} "
                "repeats reuse them and add no information. Lower `n_repeats`."
            )
            warnings.append(warning("few_partitions", message, n_partitions=n_found))
        judged = problems[0]
        if data.labels and not stratified:  # the diagnostics count the classes all the same
            judged = Problem(data.table(data.units, n_bins), targets, pinned)
        layouts = []
        for number, *partitions in zip(range(design.n_repeats), *map(cycle, dealt), strict=False):
            repeat = number if design.n_repeats > 1 else None
            by_lot = zip(data.lots, partitions, strict=True)
            cells, *others = (narrow(folds, n_folds).take(codes) for lot, folds in by_lot for codes in lot.codes)
            if crossed:
                filters = [agreeing(scheme, other) for other in others]
                layouts.append(Layout(cells, scheme, filters, shares, repeat=repeat))
            else:
                layouts.append(Layout(cells, scheme, (), shares, partitions[0], judged.lower_bound, repeat=repeat))
        return Plan(layouts, warnings=warnings)

    n_dealt = 0 if design.balance == "hash" else design.n_repeats * len(data.lots)
    return Draft(scheme, make, design.n_repeats, crossed, n_dealt=n_dealt, n_weighed=n_folds * stratified)


def seed_for(design: Design, lot: Pool) -> int:
    """Crossed keys are each dealt with a seed of their own."""
    return design.seed + (lot.positions[0] << 63)


def agreeing(scheme: Scheme, cells: Ints) -> Filter:
    """Keep the rows to which a second partition gives the same role."""
    return partial(_agreeing, scheme, cells)


def _agreeing(scheme: Scheme, cells: Ints, roles: Roles, split: int) -> Roles:
    return keep_where(roles, scheme.roles(cells, split) == roles)


def _partitions(data: Dataset, design: Design, lot: Pool, problem: Problem, effort: Effort) -> list[Ints]:
    if design.balance != "hash":
        return assign(problem, design.balance or "size", seed_for(design, lot), design.n_repeats, effort)
    return hashed_folds(data, lot, problem, range(design.seed, design.seed + design.n_repeats))


def _joining_key(data: Dataset, linked: Grouping) -> Grouping | None:
    """The key without which there would be most groups, if linking the keys is what leaves so few."""

    def groups_without(left_out: Grouping | None) -> int:
        first, *others = (key for key in data.keys if key is not left_out)
        return first.joined([key.edges() for key in others]).count

    if len(data.keys) <= len(data.groupings) or groups_without(None) > linked.count:
        return None
    joiner = max(data.keys[:8], key=groups_without)
    return joiner if groups_without(joiner) > linked.count else None


def require_groups(data: Dataset, grouping: Grouping, needed: int) -> None:
    if grouping.count >= needed:
        return
    noun = "groups" if data.groupings else "rows"
    problem = f"This split needs at least {needed:,} {noun}, but there are only {grouping.count:,}"
    if joiner := _joining_key(data, grouping):
        sizes = ", ".join(f"{quote(key.name)} has {key.count:,} ids" for key in data.keys[:5])
        detail = (
            f"{problem} once the keys are linked ({sizes}): rows that share a value of {quote(joiner.name)} join the "
            'others\' ids together. Set `combine_groups` to "crossed" (each key unseen, at the cost of unused rows) '
            'or "composite" (the keys together are one id), or split by one key.'
        )
    elif data.arrangement.pools and len(data.groupings) == 1:
        detail = (
            f"{problem}: ids that stand in several keys chain the rows together. Set `combine_groups` to "
            '"crossed" (at the cost of unused rows), or `id_space` to "separate" if each key has ids of its own.'
        )
    elif data.duplicate_sets and data.duplicate_sets.count < data.n_rows:
        detail = f"{problem} once duplicates are linked. Lower the `duplicates` threshold, or check `links`."
    else:
        where = f" in {quote(grouping.name)}" if data.groupings else ""
        detail = f"{problem}{where}, and no fold may be empty. Ask for fewer folds or parts, or send more {noun}."
    raise InvalidRequestError(
        "too_few_groups", "groups" if data.arrangement.linked or needed == 2 else "n_splits", detail
    )
