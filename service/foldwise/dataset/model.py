"""The validated data that strategies and audits work on. Nothing here knows a wire format."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints, Numbers, sum_by
from foldwise.balance.table import CountTable, Entries
from foldwise.dataset.buffers import Surroundings
from foldwise.dataset.duplicates import Twins, duplicate_sets
from foldwise.dataset.groups import Edges, Grouping
from foldwise.dataset.id_space import Pool, cover
from foldwise.dataset.keys import Arrangement
from foldwise.options import DatasetOptions
from foldwise.values.labels import Label, Measures
from foldwise.values.times import Timeline


class Outer(NamedTuple):
    """The split whose training side some rows are."""

    hash_seed: int | None = None  # if its folds were hashed
    n_folds: int = 1


@dataclass(frozen=True, eq=False)
class Dataset:
    n_rows: int
    options: DatasetOptions
    arrangement: Arrangement = field(default_factory=Arrangement)
    wider: Arrangement | None = None  # if equal numbers in two keys are the same ids, where nothing says so
    links: Edges | None = None
    twins: Twins | None = None
    labels: tuple[Label, ...] = ()
    timeline: Timeline | None = None
    weights: Floats | None = None  # whole multiples of `weight_unit`, so that sums are exact
    weight_unit: float = 1.0
    outer: Outer | None = None
    entities: Grouping | None = None  # whose histories are each on their own
    buffer: Surroundings | None = None
    plane: tuple[Numbers, Numbers] | None = None  # across and up, if `features` can be drawn on a map
    _tables: dict[Any, CountTable] = field(default_factory=dict)

    @property
    def keys(self) -> tuple[Grouping, ...]:
        return self.arrangement.keys

    @property
    def groupings(self) -> tuple[Grouping, ...]:
        return self.arrangement.groupings

    @cached_property
    def lots(self) -> list[Pool]:
        """What is dealt at one time: the groups, or each pool of crossed keys."""
        crossed = len(self.groupings) > 1
        return cover(self.groupings or (self.units,), self.arrangement.pools if crossed else ())

    def read_as(self, arrangement: Arrangement) -> "Dataset":
        if arrangement is self.arrangement and self.wider is None:
            return self
        return replace(self, arrangement=arrangement, wider=None, _tables={})

    @property
    def groups(self) -> Grouping | None:
        return self.groupings[0] if self.groupings else None

    @cached_property
    def units(self) -> Grouping:
        """The groups, or the rows if there are none."""
        return self.groups or Grouping.of_rows(self.n_rows)

    @cached_property
    def duplicate_sets(self) -> Grouping | None:
        """Rows that `features` or `links` connect, whatever their ids."""
        if self.links is None and self.twins is None:
            return None
        return duplicate_sets(self.links, self.twins, self.n_rows) if self.keys else self.groups

    @cached_property
    def total_weight(self) -> float:
        return float(self.n_rows if self.weights is None else self.weights.sum())

    def bins_for(self, smallest_share: float) -> int:
        """How many bins a numeric label gets: by default, the groups of the smallest fold."""
        if not any(isinstance(label, Measures) for label in self.labels):
            return 0
        count = self.groups.count if self.groups else self.n_rows
        return self.options.n_bins or min(max(int(count * smallest_share + 1e-9), 2), 10)

    def n_classes(self, n_bins: int) -> int:
        return sum(label.strata(n_bins).count for label in self.labels)

    def table(self, grouping: Grouping, n_bins: int | None = None) -> CountTable:
        """The groups' sizes; given `n_bins`, also their classes, and their pull on each numeric label's mean."""
        if not self.labels:
            n_bins = None
        if (grouping, n_bins) not in self._tables:
            if n_bins is None:
                weights = self.weights
                totals = grouping.sizes if weights is None else sum_by(grouping.codes, weights, grouping.count)
                table = CountTable.build(totals.astype(np.float64, copy=False))
            else:
                numeric = [label for label in self.labels if isinstance(label, Measures)]
                sizes = self.table(grouping).sizes
                drifts = [label.drift(grouping.codes, sizes) for label in numeric]
                table = CountTable.build(sizes, self.entries(grouping.codes, n_bins), drifts)
            self._tables[grouping, n_bins] = table
        return self._tables[grouping, n_bins]

    def table_of(self, pool: Pool, n_bins: int | None) -> CountTable:
        """The same for one of the `lots`. Each of its keys has columns of its own, so that each is balanced."""
        if len(pool.codes) == 1:
            return self.table(self.groupings[pool.positions[0]] if self.groupings else self.units, n_bins)
        sizes = np.zeros(pool.count)
        entries: list[Entries] = []
        drifts = []
        for codes in pool.codes:
            own_sizes = np.bincount(codes, self.weights, pool.count).astype(np.float64)
            sizes += own_sizes
            entries.append((codes, np.zeros(self.n_rows, np.int8), self.weights, 1))
            if n_bins is not None:
                entries += self.entries(codes, n_bins)
                drifts += [label.drift(codes, own_sizes) for label in self.labels if isinstance(label, Measures)]
        return CountTable.build(sizes, entries, drifts)

    def entries(self, codes: Ints, n_bins: int) -> list[Entries]:
        """For each label, the `codes` of its entries' rows, their classes and weights, and the number of classes."""
        entries = []
        for strata in (label.strata(n_bins) for label in self.labels):
            rows: Any = slice(None) if strata.rows is None else strata.rows
            entries.append(
                (codes[rows], strata.codes, None if self.weights is None else self.weights[rows], strata.count)
            )
        return entries

    def take(self, rows: Ints, outer: Outer) -> "Dataset":
        """These rows, for nested splits. Groups stay as the whole data linked them."""
        weights = None if self.weights is None else self.weights.take(rows)
        groupings = tuple(grouping.take(rows) for grouping in self.groupings)
        pools = tuple(lot.take(rows) for lot in self.lots if len(lot.codes) > 1)
        return Dataset(
            len(rows),
            self.options,
            Arrangement(groupings, groupings, pools, self.arrangement.linked),
            labels=tuple(label.take(rows, weights) for label in self.labels),
            timeline=self.timeline and self.timeline.take(rows, weights),
            weights=weights,
            weight_unit=self.weight_unit,
            outer=outer,
            entities=self.entities and self.entities.take(rows),
            buffer=self.buffer and self.buffer.take(rows),
        )
