"""How a time split keeps groups apart."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import get_args

import numpy as np

from foldwise.arrays import narrow
from foldwise.balance.effort import Effort
from foldwise.balance.table import CountTable
from foldwise.dataset.id_space import Pool
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import Design, SharedGroups
from foldwise.plan import Filter, Layout
from foldwise.roles import ROLES, TEST, TRAIN, Roles, keep_where
from foldwise.strategies.dealing import agreeing, require_groups, seed_for
from foldwise.strategies.draft import unsupported

_MOST_STRATIFIED_BLOCKS = 200  # past this, a folds x blocks table costs more than it helps


def n_partitions(data: Dataset, design: Design) -> int:
    """How many times the optimiser will be asked to deal the groups."""
    return len(data.lots) if design.shared_groups == "partition" else 0


def keep_groups_apart(data: Dataset, design: Design, layout: Layout, effort: Effort) -> Layout:
    """`layout`, with the filters of the mode that was asked for, or of the default if that is safe to assume."""
    if not data.groupings:
        if design.shared_groups:
            raise unsupported("shared_groups", "A split without `groups`", "Send `groups`, or leave it out.")
        return layout
    apart = _with_mode(data, design, layout, design.shared_groups or "drop_train", effort)
    if design.shared_groups is None and min(_kept(data, layout, apart, TRAIN)) < 0.5:
        raise _panel(data, design, layout, effort)
    return apart


def _with_mode(data: Dataset, design: Design, layout: Layout, mode: str, effort: Effort) -> Layout:
    filters: list[Filter] = []
    for lot in data.lots:
        if mode == "partition":
            filters += _partition(data, lot, layout, seed_for(design, lot), effort)
        else:
            roles = [ROLES[side] for side in layout.scheme.sides]
            filters.append(partial(_first_come, lot, roles if mode == "drop_test" else roles[::-1]))
    return replace(layout, filters=[*layout.filters, *filters], _filtered={})


def _first_come(lot: Pool, order: list[int], roles: Roles, split: int) -> Roles:
    """Each side in turn keeps only the groups that no side before it has."""
    free = np.ones(lot.count, bool)
    for claiming, yielding in pairwise(order):
        claimed = np.flatnonzero(roles == claiming)
        for codes in lot.codes:
            free[codes.take(claimed)] = False
        for codes in lot.codes:
            roles = keep_where(roles, (roles != yielding) | free.take(codes))
    return roles


def _partition(data: Dataset, lot: Pool, layout: Layout, seed: int, effort: Effort) -> list[Filter]:
    """Deal the groups so that each fold has its share of every time block."""
    from foldwise.balance.assign import assign  # the compiler is slow to load, and most time splits need none
    from foldwise.balance.packing import Packing

    scheme = layout.scheme.for_groups
    n_folds = scheme.n_buckets
    for position in lot.positions:
        require_groups(data, data.groupings[position], n_folds)
    table = data.table_of(lot, None)
    if n_folds <= _MOST_STRATIFIED_BLOCKS:
        n_blocks = int(layout.buckets.max()) + 1
        table = CountTable.build(table.sizes, [(codes, layout.buckets, data.weights, n_blocks) for codes in lot.codes])
    shares = np.full(n_folds, 1 / n_folds) if layout.shares is None else layout.shares
    if layout.shares is None and scheme.column == "part":  # cutoffs have set their sizes
        shares = np.bincount(layout.buckets, data.weights) / data.total_weight
    (folds,) = assign(Packing(table, shares), "size", seed, 1, effort)
    return [agreeing(scheme, narrow(folds, n_folds).take(codes)) for codes in lot.codes]


def _kept(data: Dataset, whole: Layout, filtered: Layout, role: int) -> Iterator[float]:
    """The share of a side that is left in each split."""
    for split in range(whole.scheme.n_splits):
        sides = (layout.roles(split) == role for layout in (whole, filtered))
        before, after = (
            np.count_nonzero(side) if data.weights is None else (data.weights * side).sum() for side in sides
        )
        yield float(after / before) if before else 1.0


def _panel(data: Dataset, design: Design, layout: Layout, effort: Effort) -> InvalidRequestError:
    keeps: dict[str, dict[str, float] | None] = {}
    for mode in get_args(SharedGroups):
        try:
            apart = _with_mode(data, design, layout, mode, effort)
        except InvalidRequestError:
            keeps[mode] = None
        else:
            keeps[mode] = {
                "train": min(_kept(data, layout, apart, TRAIN)),
                "test": min(_kept(data, layout, apart, TEST)),
            }
    modes = "; ".join(
        f"{mode} keeps {kept['train']:.1%} of the training rows and {kept['test']:.1%} of the test rows"
        if kept
        else f"{mode} needs more groups"
        for mode, kept in keeps.items()
    )
    detail = (
        "The same groups recur through time (a panel), so keeping them apart costs over half of a split's training "
        f"rows. Choose `shared_groups`. In its worst split, {modes}. To forecast known entities, leave `groups` out. "
        "To test on new groups and ignore time, use group_kfold."
    )
    return InvalidRequestError("shared_groups_required", "shared_groups", detail, keeps=keeps)
