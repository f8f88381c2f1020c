"""What is to be balanced, how an answer is scored, and how good one can possibly be."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.balance import kernels
from foldwise.balance.bound_kernels import energy_around, least_energy, profile_columns
from foldwise.balance.table import CountTable
from foldwise.shuffling import shuffled

_MOST_LISTED = 10_000  # partitions; past this the search is quicker than listing them
_HEAVIEST, _MOST_ENTRIES = 3, 5000  # groups that a bound is sought around, and the largest table where that pays


class Score(NamedTuple):
    """Ordered as the priorities are: empty folds and missing classes first, then balance."""

    missing: int
    energy: float


class Listing(NamedTuple):
    """Every partition with no empty fold, and its score."""

    folds: Ints
    missing: Ints
    energy: Floats
    count_energy: Floats
    spread: Floats


@dataclass(frozen=True, eq=False)
class Packing:
    table: CountTable
    shares: Floats
    pinned: Ints | None = None  # a fold for each group, or -1

    @property
    def n_folds(self) -> int:
        return len(self.shares)

    @cached_property
    def even(self) -> bool:
        return len(set(self.shares.tolist())) == 1

    @cached_property
    def scales(self) -> Floats:
        scales = np.ones(self.table.n_columns)
        scales[: self.table.n_counts] = 1 / self.table.totals[: self.table.n_counts]
        return scales

    @property
    def scaled_table(self) -> kernels.Table:
        return self.table.starts, self.table.columns, self.table.values, self.scales, self.table.n_counts

    @cached_property
    def free(self) -> Ints:
        return np.arange(self.table.n_groups) if self.pinned is None else np.flatnonzero(self.pinned < 0)

    def shuffled_free(self, seed: int) -> Ints:
        if self.pinned is None:
            return shuffled(self.table.n_groups, seed)
        return self.free[shuffled(len(self.free), seed)]

    @cached_property
    def pinned_loads(self) -> Floats:
        if self.pinned is None:
            return np.zeros((self.n_folds, self.table.n_columns))
        return self.table.loads(self.pinned, self.n_folds)

    def unplaced(self) -> Ints:
        """A fresh fold vector that holds the pins alone."""
        return np.full(self.table.n_groups, -1) if self.pinned is None else self.pinned.astype(np.int64)

    def errors(self, loads: Floats) -> Floats:
        """The relative error of each fold in each column."""
        errors = loads * self.scales / self.shares[:, None]
        errors[..., : self.table.n_counts] -= 1.0
        return errors

    def score(self, loads: Floats) -> Score:
        sizes, classes = loads[:, 0], loads[:, 1 : self.table.n_counts]
        n_empty, n_absent = (part.size - int(np.count_nonzero(part)) for part in (sizes, classes))
        missing = n_empty * kernels.EMPTY_FOLD + n_absent
        return Score(missing, float(np.square(self.errors(loads)).sum()))

    @cached_property
    def ideal(self) -> Score:
        """No partition scores below this in either part."""
        reach, energies = self._columns_alone
        if self.pinned is not None:
            loose = self.table.columns[self.table.per_entry(self.pinned < 0)]
            reach = np.bincount(loose, minlength=self.table.n_columns) + (self.pinned_loads != 0).sum(axis=0)
        missing = sum(max(self.n_folds - holders, 0) for holders in reach[1 : self.table.n_counts].tolist())
        return Score(missing, sum(energies))

    @cached_property
    def _columns_alone(self) -> tuple[Ints, list[float]]:
        """The groups in each count column, and what it must cost: whole units, and groups larger than a share."""
        table, totals = self.table, self.table.totals
        largest, units = np.zeros((table.n_counts, self.n_folds)), np.zeros(table.n_counts)
        profile_columns(table.columns, table.values, largest, units, holders := np.zeros(table.n_counts, np.int64))
        if self.pinned is not None:
            choices = [np.ascontiguousarray(self.pinned_loads.T)]
        elif self.even:
            choices = [largest]
        else:
            choices = [np.outer(largest.max(axis=1), part) for part in np.eye(self.n_folds)]
        return holders, [
            min(least_energy(totals[column], units[column], floors[column], self.shares) for floors in choices)
            for column in range(table.n_counts)
        ]

    @cached_property
    def _around_the_heaviest(self) -> float:
        """A bound over all columns at once: a heavy group's fold may be unable to meet its share in all of them."""
        table, shares = self.table, self.shares
        if table.n_counts == 1 or len(table.values) > _MOST_ENTRIES:
            return 0.0
        is_count = table.columns < table.n_counts
        columns = table.columns[is_count]
        starts = np.append(np.flatnonzero(columns == 0), len(columns))
        parts = table.values[is_count] * self.scales[columns]
        floors, room = np.array(self._columns_alone[1]), np.empty((2, table.n_counts))

        def around(group: int, share: float) -> float:
            taken = np.full(table.n_groups, share)
            taken[group] = 1
            factor = float(shares @ shares / (shares @ shares - share * share))  # the other folds make up for it
            return energy_around((starts, columns, parts / share), group, factor, floors, taken, room)

        heaviest = np.argsort(-np.add.reduceat(parts * parts, starts[:-1]), kind="stable")[:_HEAVIEST].tolist()
        return max(min(around(group, share) for share in set(shares.tolist())) for group in heaviest)

    @cached_property
    def listing(self) -> Listing | None:
        """Every answer, when there are few enough to try them all."""
        if self.n_folds > 16 or len(self.free) > 16:
            return None
        filled = tuple((self.pinned_loads[:, 0] > 0).tolist())
        places = _partitions(len(self.free), filled, self.even and self.pinned is None)
        table = self.table
        if places is None or len(places) * max(self.n_folds * table.n_columns, table.n_groups) > 1_000_000:
            return None
        rows = np.zeros((len(self.free), table.n_columns))
        for row, group in zip(rows, self.free, strict=True):
            entries = slice(table.starts[group], table.starts[group + 1])
            row[table.columns[entries]] = table.values[entries]
        loads = np.tile(self.pinned_loads, (len(places), 1, 1))
        every = np.arange(len(places))
        for row, place in zip(rows, places.T, strict=True):
            loads[every, place] += row
        folds = np.tile(self.unplaced(), (len(places), 1))
        folds[:, self.free] = places
        squares = np.square(self.errors(loads))
        counts = np.s_[:, :, : table.n_counts]
        missing = (loads[counts] == 0).sum(axis=(1, 2))
        spread = np.ptp(loads[:, :, 0], axis=1)
        return Listing(folds, missing, squares.sum(axis=(1, 2)), squares[counts].sum(axis=(1, 2)), spread)

    def lower_bound(self, imbalance: float) -> float:
        """An imbalance that no partition goes below; `imbalance` itself if that is proven to be the least."""
        n_terms = self.n_folds * self.table.n_counts
        energy = imbalance**2 * n_terms
        least = self.ideal.energy
        if self.table.n_groups == self.n_folds and self.even:
            least = energy
        elif not reaches(energy, least) and self.listing is not None:
            least = float(self.listing.count_energy.min())
        elif not reaches(energy, least):
            least = max(least, self._around_the_heaviest)
        return imbalance if reaches(energy, least) else (least / n_terms) ** 0.5


def reaches(energy: float, bound: float) -> bool:
    """Whether `energy` is no more than `bound`, but for rounding."""
    return energy <= bound * (1 + 1e-9) + 1e-24


@lru_cache(maxsize=64)
def _partitions(n_groups: int, filled: tuple[bool, ...], interchangeable: bool) -> Ints | None:
    """Each way to place the groups that leaves no fold empty; None if there are too many."""
    n_folds = len(filled)
    places = np.zeros((1, 0), np.int8)
    used = np.array([filled])
    for placed in range(1, n_groups + 1):
        parent, fold = np.divmod(np.arange(len(places) * n_folds), n_folds)
        opened = used.sum(axis=1)[parent]
        keep = n_folds - opened - ~used[parent, fold] <= n_groups - placed
        if interchangeable:
            keep &= fold <= opened
        parent, fold = parent[keep], fold[keep]
        if len(fold) > _MOST_LISTED:
            return None
        places = np.column_stack([places[parent], fold.astype(np.int8)])
        used = used[parent]
        used[np.arange(len(fold)), fold] = True
    return places
