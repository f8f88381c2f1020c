"""Partitions that deal whole groups into folds or parts."""

from functools import partial
from itertools import cycle

import numpy as np

from foldwise.arrays import Floats, Ints, narrow
from foldwise.balance.assign import assign
from foldwise.balance.problem import Problem
from foldwise.dataset.groups import Grouping
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError, quote, warning
from foldwise.options import Design
from foldwise.plan import Combinations, Filter, Layout, Parts, Plan, Roles, Scheme, keep_where
from foldwise.strategies.draft import Draft, unsupported
from foldwise.strategies.hashing import hashed_folds
from foldwise.strategies.pins import read_pins


def deal(
    data: Dataset,
    design: Design,
    groupings: tuple[Grouping, ...],
    scheme: Combinations | Parts,
    *,
    stratified: bool,
    shares: Floats | None = None,
) -> Draft:
    """Deal each grouping on its own. With several (crossed keys), a row is used only where they all agree."""
    n_folds = scheme.n_cells
    for grouping in groupings:
        require_groups(data, grouping, n_folds)
    if design.pinned and len(groupings) > 1:
        raise unsupported("pinned", "A split by crossed keys", "A row has no single fold to keep. Use `linked` keys.")

    def make() -> Plan:
        targets = np.full(n_folds, 1 / n_folds) if shares is None else shares
        pinned, warnings = (
            read_pins(design.pinned, groupings[0], scheme) if design.pinned not in (None, {}) else (None, [])
        )
        n_bins = data.bins_for(targets.min())
        problems = [Problem(data.table(key, n_bins if stratified else None), targets, pinned) for key in groupings]
        dealt = [
            _partitions(data, design, key, problem, seed_for_key(design, position))
            for position, (key, problem) in enumerate(zip(groupings, problems, strict=True))
        ]
        if (n_found := max(map(len, dealt))) < design.n_repeats:
            message = (
                f"Only {n_found} different, equally well balanced partitions were found, so the {design.n_repeats} "
                "repeats reuse them and add no information. Lower `n_repeats`."
            )
            warnings.append(warning("few_partitions", message, n_partitions=n_found))
        judged = problems[0]
        if data.labels and not stratified:  # the diagnostics count the classes all the same
            judged = Problem(data.table(groupings[0], n_bins), targets, pinned)
        layouts = []
        for number, *partitions in zip(range(design.n_repeats), *map(cycle, dealt), strict=False):
            repeat = number if design.n_repeats > 1 else None
            cells, *others = (
                narrow(folds, n_folds).take(key.codes) for key, folds in zip(groupings, partitions, strict=True)
            )
            if others:
                layouts.append(
                    Layout(cells, scheme, [agreeing(scheme, other) for other in others], shares, repeat=repeat)
                )
            else:
                layouts.append(Layout(cells, scheme, (), shares, partitions[0], judged.lower_bound, repeat=repeat))
        return Plan(layouts, warnings=warnings)

    return Draft(scheme, make, design.n_repeats, len(groupings) > 1, n_weighed=n_folds * stratified)


def seed_for_key(design: Design, position: int) -> int:
    """Crossed keys are each dealt with a seed of their own."""
    return design.seed + (position << 63)


def agreeing(scheme: Scheme, cells: Ints) -> Filter:
    """Keep the rows to which a second partition gives the same role."""
    return partial(_agreeing, scheme, cells)


def _agreeing(scheme: Scheme, cells: Ints, roles: Roles, split: int) -> Roles:
    return keep_where(roles, scheme.roles(cells, split) == roles)


def _partitions(data: Dataset, design: Design, grouping: Grouping, problem: Problem, seed: int) -> list[Ints]:
    if design.balance != "hash":
        return assign(problem, design.balance or "size", seed, design.n_repeats)
    return hashed_folds(data, grouping, problem, range(design.seed, design.seed + design.n_repeats))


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
    elif data.duplicate_sets and data.duplicate_sets.count < data.n_rows:
        detail = f"{problem} once duplicates are linked. Lower the `duplicates` threshold, or check `links`."
    else:
        where = f" in {quote(grouping.name)}" if data.groupings else ""
        detail = f"{problem}{where}, and no fold may be empty. Ask for fewer folds or parts, or send more {noun}."
    raise InvalidRequestError("too_few_groups", "groups" if data.linked or needed == 2 else "n_splits", detail)
