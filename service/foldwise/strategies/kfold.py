"""Row-level folds: the control to compare group folds against."""

from dataclasses import replace

import numpy as np

from foldwise.arrays import Ints, narrow
from foldwise.balance.effort import Effort
from foldwise.dataset.model import Dataset
from foldwise.options import Design
from foldwise.plan import Layout, Plan
from foldwise.shuffling import shuffled
from foldwise.strategies.dealing import deal_folds
from foldwise.strategies.draft import Draft, unsupported

OPTIONS = {"n_splits", "n_repeats", "n_test_folds", "test_size", "independent_rows"}


def draft(data: Dataset, design: Design) -> Draft:
    if data.groupings:
        remedy = "It splits rows, so groups, links and duplicates would leak. Use group_kfold, or leave them out."
        raise unsupported("groups", "kfold", remedy)
    dealt = deal_folds(data, design, stratified=bool(data.labels))
    kinds = [label.kind for label in data.labels]
    if data.weights is not None or design.n_repeats > 1 or design.test_size or kinds not in ([], ["class"]):
        return dealt

    def in_turn(effort: Effort) -> Plan:
        """Alike rows need no search: dealt in turn, they get the folds that the optimiser would give them."""
        if (order := _rarest_first(data, design.seed)) is None:
            return dealt.make(effort)
        effort.n_made += 1
        n_folds = dealt.scheme.n_buckets
        turns = np.tile(narrow(np.arange(n_folds), n_folds), data.n_rows // n_folds + 1)[: data.n_rows]
        buckets = np.empty_like(turns)
        buckets[order] = turns
        return Plan([Layout(buckets, dealt.scheme, lower_bound=lambda imbalance: imbalance)])  # none is better

    return replace(dealt, make=in_turn)


def _rarest_first(data: Dataset, seed: int) -> Ints | None:
    """The shuffled rows, class by class. None if two classes are equally common, since the optimiser mixes those."""
    if not data.labels:
        return shuffled(data.n_rows, seed)
    classes = data.labels[0].strata(0)
    counts, ranks = np.unique(np.bincount(classes.codes), return_inverse=True)
    if len(counts) < classes.count:
        return None
    rows = shuffled(data.n_rows, seed)
    return rows[narrow(ranks, len(ranks))[classes.codes][rows].argsort(kind="stable")]
