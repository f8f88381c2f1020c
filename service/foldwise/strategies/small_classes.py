"""Classes with too few groups for every part. They must train: no model can predict what it never saw."""

from dataclasses import replace

import numpy as np

from foldwise.arrays import Ints, Mask, run_starts
from foldwise.balance.packing import Packing
from foldwise.dataset.id_space import Pool
from foldwise.dataset.model import Dataset
from foldwise.values.labels import Classes

_TRAIN = 0  # the first part
_LEAST_HELD_OUT = 0.5  # of its share; with less, nearly every group is a class of its own and none can be learnt


def class_columns(data: Dataset, lot: Pool, n_bins: int) -> Mask:
    """Which count columns of the lot's table are classes, and not sizes or bins."""
    labels = [np.full(label.strata(n_bins).count, isinstance(label, Classes)) for label in data.labels]
    per_key = [[False], *labels] if len(lot.codes) > 1 else labels
    return np.concatenate([[False], *per_key * len(lot.codes)])


def with_small_classes_in_train(
    packing: Packing, classes: Mask, partitions: list[Ints], n_training: int
) -> Packing | None:
    """`packing` with a group of each small class pinned to train; None if the partitions need or allow no change."""
    table = packing.table
    small = np.flatnonzero(classes & (table.holders < packing.n_folds))
    loads = (table.loads(folds, packing.n_folds) for folds in partitions)
    if not len(small) or all(load[:n_training, small].any(axis=0).all() for load in loads):
        return None
    pinned = packing.unplaced()
    owners = table.per_entry(np.arange(table.n_groups))
    untrained = small[~packing.pinned_loads[:n_training, small].any(axis=0)]
    entries = np.flatnonzero(np.isin(table.columns, untrained) & (pinned[owners] < 0))
    entries = entries[np.lexsort((-table.values[entries], table.columns[entries]))]
    pinned[owners[entries[run_starts(table.columns[entries])]]] = _TRAIN
    n_unfilled = len(np.setdiff1d(np.arange(packing.n_folds), pinned))
    left = table.sizes[pinned != _TRAIN].sum() / table.totals[0]
    if np.count_nonzero(pinned < 0) < n_unfilled or left < _LEAST_HELD_OUT * (1 - packing.shares[_TRAIN]):
        return None
    return replace(packing, pinned=pinned)
