"""Repair by moving rows, so that each group is in one part."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Ints
from foldwise.balance.effort import Effort
from foldwise.dataset.groups import Grouping
from foldwise.dataset.model import Dataset, Outer
from foldwise.errors import InvalidRequestError
from foldwise.limits import Limits
from foldwise.plan import Plan
from foldwise.roles import ROLES, TEST, Roles, has_role
from foldwise.schemes.base import Scheme
from foldwise.schemes.combinations import Combinations
from foldwise.schemes.parts import Parts

DROP_INSTEAD = (
    'Set `mode` to "drop_train", which keeps the test rows, or to "drop_test", which keeps the training rows.'
)


class Partition(NamedTuple):
    buckets: Ints  # -1 for an unused row
    scheme: Scheme

    def roles(self, split: int) -> Roles:
        return np.where(self.buckets < 0, np.int8(0), self.scheme.roles(np.maximum(self.buckets, 0), split))


def partition_of(plan: Plan) -> Partition | None:
    """Each row's part or fold, if the splits can be told so. A row on two sides counts for the earlier."""
    layout = plan.layouts[0]
    if layout.scheme.is_k_fold:
        return Partition(layout.buckets, layout.scheme)
    buckets = np.full(len(layout.buckets), -1)
    if len(plan) == 1:
        for number, side in reversed(list(enumerate(plan[0].sides))):
            buckets[has_role(plan[0].roles, ROLES[side])] = number
        return Partition(buckets, Parts(plan[0].sides))
    for number, split in enumerate(plan):
        buckets[split.roles == TEST] = number
    folds = Partition(buckets, Combinations(len(plan)))
    return folds if all((folds.roles(number) == split.roles).all() for number, split in enumerate(plan)) else None


def regroup(data: Dataset, old: Partition, seed: int, limits: Limits) -> tuple[Partition, int, float]:
    """The new partition, the fewest rows that any repair must move, and the tolerance on the balance."""
    from foldwise.balance.moving import Moving  # the compiler is slow to load, and dropping needs none
    from foldwise.balance.packing import Packing

    if len(data.groupings) > 1:
        detail = f"With crossed keys a row cannot move without others of each key. {DROP_INSTEAD}"
        raise InvalidRequestError("option_not_supported", "mode", detail)
    used, n_parts = np.flatnonzero(old.buckets >= 0), old.scheme.n_buckets
    data = data if len(used) == data.n_rows else data.take(used, Outer())
    groups, buckets = data.units, old.buckets.take(used).astype(np.intp)
    if groups.count < n_parts:
        detail = f"There are only {groups.count:,} group(s) for {n_parts:,} parts. Name finer `groups`. {DROP_INSTEAD}"
        raise InvalidRequestError("too_few_groups", "groups", detail)
    limits.check("max_row_numbers", groups.count * n_parts, "groups x parts to weigh", DROP_INSTEAD, "mode")
    limits.reserve(24 * groups.count * n_parts)
    held = np.bincount(groups.codes * n_parts + buckets, minlength=groups.count * n_parts).reshape(-1, n_parts)
    costs = (held.sum(axis=1, keepdims=True) - held).astype(np.float64)
    sizes = np.bincount(buckets, data.weights, n_parts)
    if not sizes.all():
        detail = (
            f"Every row of the {old.scheme.bucket_names[int(sizes.argmin())]} side is on an earlier side too, so it "
            'has no share to keep. Make new splits with /folds, or set `mode` to "drop_train".'
        )
        raise InvalidRequestError("empty_side", "splits", detail)
    n_bins = data.bins_for(sizes.min() / sizes.sum())
    table = data.table(groups, n_bins)
    by_part = data.table(Grouping("parts", buckets, n_parts), n_bins).loads(np.arange(n_parts), n_parts)
    row = 1.0 if data.weight_unit == 1 else float(sizes.sum() / len(used))
    moving = Moving(
        Packing(table, sizes / sizes.sum()), by_part[:, : table.n_counts], costs, row, seed, Effort(limits, 1)
    )
    moved = moving.solve()
    new = old.buckets.copy()
    new[used] = moved.folds.take(groups.codes)
    return Partition(new, old.scheme), moved.least_cost, moved.tolerance
