"""Groups into folds when they have a place already: the least cost of moving that keeps the balance as it was."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.balance import kernels
from foldwise.balance.effort import Effort
from foldwise.balance.packing import Packing
from foldwise.shuffling import order_by_high_bits, random_words

TOLERANCE = 0.05  # of a part's due, by which it may end further from that due than it was
_OF_THE_WHOLE = 0.2  # a large part's due counts as at most this share, so that no share drifts by over a point
_WIDENINGS = 12
_POOL, _ROUNDS, _STEPS_PER_GROUP = 400, 8, 1500
_RELIEF_PASSES, _PRICE_STEPS = 12, 150


class Moved(NamedTuple):
    folds: Ints
    least_cost: int  # that any placing within the tolerance has
    tolerance: float


@dataclass(frozen=True, eq=False)
class Moving:
    packing: Packing  # whose shares are those that the parts had
    before: Floats  # the folds' loads as they were
    costs: Floats  # groups x folds
    row: float  # the load of one row
    seed: int
    effort: Effort

    def solve(self) -> Moved:
        """Where whole groups cannot meet the tolerance, it is doubled until they can."""
        for widening in range(_WIDENINGS):
            tolerance = TOLERANCE * 2**widening
            band = self._band(tolerance, self.row * 2**widening)
            folds = self._search(band)
            if not self._excess(band, folds):
                break
        return Moved(folds, self._lower_bound(band, self._cost(folds)), tolerance)

    def _band(self, tolerance: float, least_slack: float) -> kernels.Band:
        table, shares = self.packing.table, self.packing.shares[:, None]
        totals = table.totals[: table.n_counts]
        due = shares * totals
        slack = np.maximum(tolerance * np.minimum(shares, _OF_THE_WHOLE) * totals, least_slack)
        reach = np.abs(self.before - due) + slack + 1e-9
        low = np.ceil(due - reach)
        low[:, 0] = np.maximum(low[:, 0], 1)
        return kernels.Band(low, np.floor(due + reach))

    @cached_property
    def _cheapest(self) -> Ints:
        return np.asarray(self.costs.argmin(axis=1))

    def _cost(self, folds: Ints) -> float:
        return float(self.costs[np.arange(len(folds)), folds].sum())

    def _excess(self, band: kernels.Band, folds: Ints) -> float:
        loads = self.packing.table.loads(folds, self.packing.n_folds)[:, : band.low.shape[1]]
        return float(np.maximum(np.maximum(band.low - loads, loads - band.high), 0).sum())

    def _search(self, band: kernels.Band) -> Ints:
        """Each group goes where most of its rows are. The cheapest moves mend the balance; annealing saves more."""
        table, folds = self.packing.scaled_table, self._cheapest.copy()
        if not self._excess(band, folds):
            return folds
        loads = self.packing.table.loads(folds, self.packing.n_folds)
        shuffled = order_by_high_bits(random_words(len(folds), self.seed, 8))
        ranked = shuffled[:0]
        for _ in range(_RELIEF_PASSES):
            prices, _ = offers = np.empty(len(folds)), np.empty_like(folds)
            kernels.cheapest_relief(table, band, self.costs, loads, folds, offers)
            order = shuffled[np.argsort(prices[shuffled], kind="stable")][: np.count_nonzero(prices < np.inf)]
            if not len(order):
                break
            ranked = ranked if len(ranked) else order
            kernels.relieve(table, band, self.costs, loads, folds, order, offers)
            self.effort.spend(10 * len(self.packing.table.values) * self.packing.n_folds)
        least = 0
        for number in range(_ROUNDS):
            if len(folds) <= _POOL and not self._excess(band, folds):  # with so few groups, a bound is cheap
                least = least or self._lower_bound(band, self._cost(folds))
                if self._cost(folds) <= least:
                    break
            pool = self._pool(folds, ranked, number)
            temperature = float(np.median(np.ptp(self.costs[pool], axis=1)) + 1) / 2 ** (number % 4)
            steps = _STEPS_PER_GROUP * min(len(pool), 100)
            state = random_words(1, self.seed, 9, number)
            heat = steps, temperature, self.row
            kernels.anneal_moves(table, band, self.costs, loads, folds, pool, heat, state, folds[pool])
            self.effort.spend(20 * steps * len(self.packing.table.values) / len(folds))
        return folds

    def _pool(self, folds: Ints, ranked: Ints, number: int) -> Ints:
        """Every group if there are few; else some that moved, the next cheapest to move, and some of any kind."""
        if len(folds) <= _POOL:
            return np.arange(len(folds))
        shuffled = order_by_high_bits(random_words(len(folds), self.seed, 10, number))
        has_moved = folds != self._cheapest
        kinds = shuffled[has_moved[shuffled]], ranked[~has_moved[ranked]], shuffled
        return np.unique(np.concatenate([kind[: _POOL // 3] for kind in kinds]))

    def _lower_bound(self, band: kernels.Band, reached: float) -> int:
        """The Lagrangian dual: with any price on each load, every group takes its cheapest fold on its own."""
        best = self._cost(self._cheapest)
        if best >= reached:
            return int(reached)
        from scipy.sparse import csr_array

        table, n_folds = self.packing.table, self.packing.n_folds
        counts = csr_array((table.values / self.row, table.columns, table.starts), (table.n_groups, table.n_columns))
        counts = counts[:, : table.n_counts]
        low, high = band.low / self.row, band.high / self.row
        prices, pace, direction = np.zeros_like(low), 1.0, np.zeros_like(low)
        for _ in range(min(_PRICE_STEPS, 20 + 30_000_000 // self.costs.size)):
            priced = self.costs + counts @ prices.T
            folds = priced.argmin(axis=1)
            bound = priced[np.arange(len(folds)), folds].sum() - np.maximum(prices * low, prices * high).sum()
            pace *= 1 if bound > best else 0.9
            best = max(best, float(bound))
            loads = table.loads(folds, n_folds)[:, : table.n_counts] / self.row
            edge = np.select([prices > 0, prices < 0], [high, low], np.clip(loads, low, high))
            direction = (direction + loads - edge) / 2
            if not direction.any() or best > reached - 1:
                break
            moved = prices + pace * (reached - bound) / np.square(direction).sum() * direction / 2
            prices = np.where(moved * prices < 0, 0, moved)  # a price stops at 0, where its bound changes sides
        return min(ceil(best - 1e-6 * max(best, 1) ** 0.5), int(reached))
