"""Whole groups dealt into buckets: by the optimiser, or by a hash."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Floats, Ints, narrow
from foldwise.balance.assign import assign
from foldwise.balance.effort import Effort
from foldwise.balance.packing import Packing
from foldwise.dataset.id_space import Pool
from foldwise.dataset.model import Dataset
from foldwise.notices import warning
from foldwise.options import Design
from foldwise.plan import Layout, Plan
from foldwise.schemas import Notice
from foldwise.schemes.base import Scheme
from foldwise.strategies.dealing import agreeing, seed_for
from foldwise.strategies.hashing import hashed_folds
from foldwise.strategies.pins import read_pins
from foldwise.strategies.small_classes import class_columns, with_small_classes_in_train


@dataclass(frozen=True)
class Dealer:
    data: Dataset
    design: Design
    scheme: Scheme
    stratified: bool
    shares: Floats | None  # of the buckets, unless they are to be equal
    effort: Effort

    def plan(self) -> Plan:
        data, n_repeats = self.data, self.design.n_repeats
        pinned = None
        warnings: list[Notice] = []
        if self.design.pinned not in (None, {}):
            pinned, warnings = read_pins(self.design.pinned, data, self.scheme)
        n_bins = self._n_bins if self.stratified else None
        packings = [Packing(data.table_of(lot, n_bins), self._targets, pinned) for lot in data.lots]
        dealt = [self._partitions(lot, packing) for lot, packing in zip(data.lots, packings, strict=True)]
        if (n_found := max(map(len, dealt))) < n_repeats:
            message = (
                f"Only {n_found} different, equally well balanced partitions were found, so the {n_repeats} "
                "repeats reuse them and add no information. Lower `n_repeats`."
            )
            warnings.append(warning("few_partitions", message, n_partitions=n_found))
        judged = packings[0]
        if data.labels and not self.stratified:  # the diagnostics count the classes all the same
            judged = Packing(data.table(data.units, self._n_bins), self._targets, pinned)
        layouts = []
        for number in range(n_repeats):
            by_lot = [partitions[number % len(partitions)] for partitions in dealt]
            layouts.append(self._layout(by_lot, judged, number if n_repeats > 1 else None))
        return Plan(layouts, warnings=warnings)

    @cached_property
    def _targets(self) -> Floats:
        n_buckets = self.scheme.n_buckets
        return np.full(n_buckets, 1 / n_buckets) if self.shares is None else self.shares

    @cached_property
    def _n_bins(self) -> int:
        return self.data.bins_for(self._targets.min())

    def _layout(self, by_lot: list[Ints], judged: Packing, repeat: int | None) -> Layout:
        scheme = self.scheme
        buckets, *of_other_keys = (
            narrow(partition, scheme.n_buckets)[codes]
            for lot, partition in zip(self.data.lots, by_lot, strict=True)
            for codes in lot.codes
        )
        if of_other_keys:
            filters = [agreeing(scheme, other) for other in of_other_keys]
            return Layout(buckets, scheme, filters, self.shares, repeat=repeat)
        return Layout(buckets, scheme, (), self.shares, by_lot[0], judged.lower_bound, repeat=repeat)

    def _partitions(self, lot: Pool, packing: Packing) -> list[Ints]:
        partitions = self._deal(lot, packing)
        if self.stratified and self.scheme.n_training < self.scheme.n_buckets:
            classes = class_columns(self.data, lot, self._n_bins)
            if trained := with_small_classes_in_train(packing, classes, partitions, self.scheme.n_training):
                self.effort.n_partitions += self.design.n_repeats
                return self._deal(lot, trained)
        return partitions

    def _deal(self, lot: Pool, packing: Packing) -> list[Ints]:
        design = self.design
        if design.balance == "hash":
            return hashed_folds(self.data, lot, packing, range(design.seed, design.seed + design.n_repeats))
        return assign(packing, design.balance or "size", seed_for(design, lot), design.n_repeats, self.effort)
