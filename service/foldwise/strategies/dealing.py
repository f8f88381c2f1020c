"""Partitions that deal whole groups into folds or parts."""

from functools import partial

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.balance.effort import Effort
from foldwise.dataset.groups import Grouping
from foldwise.dataset.id_space import Pool
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import Design
from foldwise.plan import Filter, Plan
from foldwise.roles import Roles, keep_where
from foldwise.schemes.base import Scheme
from foldwise.schemes.final_test import FoldsAndTest
from foldwise.strategies.chains import refuse_chains
from foldwise.strategies.draft import Draft, k_folds, refuse_options, unsupported
from foldwise.strategies.sizes import share_of
from foldwise.wording import quote


def deal(data: Dataset, design: Design, scheme: Scheme, *, stratified: bool, shares: Floats | None = None) -> Draft:
    """Deal the groups, or the rows if there are none. With crossed keys, a row is used only where they all agree."""
    crossed = len(data.groupings) > 1
    if design.pinned and data.outer is None and data.units.count < scheme.n_buckets:
        detail = (
            f"There are only {data.units.count:,} groups for {scheme.n_buckets:,} folds or parts. To add a few new "
            "rows, send the earlier rows with them, and name the column of their folds as `pinned`."
        )
        raise InvalidRequestError("too_few_groups", "groups", detail)
    for grouping in data.groupings or (data.units,):
        require_groups(data, grouping, scheme.n_buckets)
    refuse_chains(data, 1 / scheme.n_buckets if shares is None else float(shares.max()))
    if design.pinned and crossed:
        raise unsupported("pinned", "A split by crossed keys", "A row has no single fold to keep. Use `linked` keys.")

    def make(effort: Effort) -> Plan:
        from foldwise.strategies.partitions import Dealer  # the compiler is slow to load, and only this needs it

        return Dealer(data, design, scheme, stratified, shares, effort).plan()

    n_dealt = 0 if design.balance == "hash" else design.n_repeats * len(data.lots)
    n_weighed = scheme.n_buckets if stratified else 0
    return Draft(scheme, make, design.n_repeats, crossed, n_dealt=n_dealt, n_weighed=n_weighed)


def seed_for(design: Design, lot: Pool) -> int:
    """Crossed keys are each dealt with a seed of their own."""
    return design.seed + (lot.positions[0] << 63)


def agreeing(scheme: Scheme, buckets: Ints) -> Filter:
    """Keep the rows to which a second partition gives the same role."""
    return partial(_agreeing, scheme, buckets)


def _agreeing(scheme: Scheme, buckets: Ints, roles: Roles, split: int) -> Roles:
    return keep_where(roles, scheme.roles(buckets, split) == roles)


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
        detail = (
            f"{problem} once duplicates are linked. Lower the `duplicates` threshold, or check `links`. "
            "If near rows chain, keep them apart with `buffer` instead."
        )
    else:
        where = f" in {quote(grouping.name)}" if data.groupings else ""
        detail = f"{problem}{where}, and no fold may be empty. Ask for fewer folds or parts, or send more {noun}."
    raise InvalidRequestError(
        "too_few_groups", "groups" if data.arrangement.linked or needed == 2 else "n_splits", detail
    )


def deal_folds(data: Dataset, design: Design, *, stratified: bool) -> Draft:
    """A k-fold; with `test_size`, a final test set too, balanced together with the folds."""
    folds = k_folds(design)
    if design.test_size is None:
        return deal(data, design, folds, stratified=stratified)
    name = "A final test set beside folds"
    refuse_options(design, ("n_repeats", "n_test_folds"), name, "Leave it out, or use a holdout with `inner`.")
    if design.balance in ("greedy", "hash"):
        raise unsupported("balance", f'{name} has no "{design.balance}", so it', "Use size, count or random.")
    if len(data.groupings) > 1:
        raise unsupported("test_size", "A k-fold by crossed keys", "Leave it out, or use a holdout with `inner`.")
    test = share_of(design.test_size, data, design)
    shares = np.append(np.full(folds.n_folds, (1 - test) / folds.n_folds), test)
    return deal(data, design, FoldsAndTest(folds.n_folds), stratified=stratified, shares=shares)
