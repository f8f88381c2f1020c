"""A greedy start, refined by rounds of annealing until the lower bound or the step budget is reached."""

import numpy as np

from foldwise.arrays import Floats, Ints, order_by_high_bits, random_keys
from foldwise.balance import kernels
from foldwise.balance.problem import Problem, reaches

_POOL = 256  # groups that one round rearranges
_ROUND_FOLDS = 16  # folds that one round draws them from

# Rounds as (share of the budget, uphill rate at the start, cooling). The hot ones move the large groups.
_QUICK = (0.03, 0.1, 1.6)
_SCHEDULE = (_QUICK, *[(0.07, 0.5, 2.8)] * 6, *[(0.275, 0.15, 2.0)] * 2)
_POOLED_SCHEDULE = (_QUICK, *[(0.1, 0.45, 3.0)] * 2, *[(0.11, 0.1, 1.8)] * 7)


def heaviest_first(problem: Problem, seed: int, *, shaken: bool) -> Ints:
    """The free groups by falling weight in the energy; ties follow the seed. `shaken` blurs the order."""
    table = problem.table
    weights = table.sizes
    if table.n_columns > 1:
        weights = np.add.reduceat(np.square(table.values * problem.scales.take(table.columns)), table.starts[:-1])
    shuffled = problem.free[order_by_high_bits(random_keys(len(problem.free), seed, 1))]
    weights = weights[shuffled]
    if shaken:
        weights = weights * (1 + random_keys(len(weights), seed, 2) / 2.0**64)
    return shuffled[order_by_high_bits(~weights.view(np.uint64))]


def greedy(problem: Problem, order: Ints, quotas: Ints | None) -> tuple[Ints, Floats]:
    """Each group's fold, and the folds' loads. `quotas` caps the free groups that each fold takes."""
    table, folds = problem.table, problem.unplaced()
    room = np.full(problem.n_folds, table.n_groups + 1) if quotas is None else quotas.copy()
    loads = problem.pinned_loads.T.copy()
    if table.n_columns == 1 and problem.even:
        lightest = np.argsort(loads[0], kind="stable")
        kernels.fill_lightest(table.sizes, order, loads[0], lightest[room[lightest] > 0], room, folds)
    else:
        entries = table.starts, table.columns, table.values
        kernels.fill_best(*entries, problem.scales, table.n_counts, problem.shares, order, loads, room, folds)
    return folds, np.ascontiguousarray(loads.T)


def budget(problem: Problem) -> float:
    """How many candidates the search may weigh. It follows the counts, so aggregated rows get the same."""
    table = problem.table
    most = 3e7 if table.n_groups <= 8 * _POOL else 1e7  # with many groups, the greedy start is already close
    return min(1500 * max(float(table.totals[0]), 1000), 1000.0 * table.n_groups**2 * problem.n_folds, most)


def signature(folds: Ints, n_folds: int) -> np.uint64:
    return np.uint64(kernels.signature(kernels.fold_marks(folds, n_folds)))


class Search:
    """One partition, as it is being improved. It never settles on a partition whose signature is `taboo`."""

    def __init__(self, problem: Problem, order: Ints, quotas: Ints | None, seed: int, taboo: list[np.uint64]) -> None:
        self.problem, self.order, self.seed = problem, order, seed
        self.may_move = quotas is None
        self.taboo = np.array(taboo, np.uint64)
        self.folds, self.loads = greedy(problem, order, quotas)
        self.score = problem.score(self.loads)

    @property
    def finished(self) -> bool:
        ideal = self.problem.ideal
        if self.score.missing > ideal.missing or not reaches(self.score.energy, ideal.energy):
            return False
        return not len(self.taboo) or signature(self.folds, self.problem.n_folds) not in self.taboo

    def run(self, effort: float) -> None:
        passes = min(-(-self.problem.n_folds // _ROUND_FOLDS), 8)
        schedule = _SCHEDULE if len(self.order) <= _POOL * passes else _POOLED_SCHEDULE
        candidates = budget(self.problem) * effort
        for number, (share, rate, cooling) in enumerate(schedule * passes):
            if self.finished:
                return
            self._round(number, candidates * share, rate, cooling)

    def _round(self, number: int, candidates: float, rate: float, cooling: float) -> None:
        problem, table = self.problem, self.problem.table
        chosen = self._choose_folds(number)
        slot = np.full(problem.n_folds, -1)
        slot[chosen] = np.arange(len(chosen))
        pool = self._choose_pool(number, slot)
        if not len(pool):
            return
        before = slot[self.folds[pool]]
        places = before.copy()
        marks = (
            kernels.fold_marks(self.folds, problem.n_folds) if len(self.taboo) else np.zeros(problem.n_folds, np.uint64)
        )
        rest = kernels.signature(np.delete(marks, chosen)) if len(self.taboo) else 0
        steps = int(candidates / (len(pool) + 32)) + 8
        enough = self.score.energy * (1 - 1e-12) - problem.ideal.energy * (1 + 1e-6)
        kernels.anneal(
            table.starts, table.columns, table.values, problem.scales, table.n_counts,
            problem.shares[chosen], self.loads[chosen], pool, places, self.may_move,
            self.score.missing - problem.ideal.missing, enough, steps, rate, 1 - cooling / steps,
            marks[chosen], self.taboo - np.uint64(rest), random_keys(1, self.seed, 3, number),
        )  # fmt: skip
        for member in np.flatnonzero(places != before):
            group = pool[member]
            entries = slice(table.starts[group], table.starts[group + 1])
            self.loads[self.folds[group], table.columns[entries]] -= table.values[entries]
            self.folds[group] = chosen[places[member]]
            self.loads[self.folds[group], table.columns[entries]] += table.values[entries]
        self.score = problem.score(self.loads)

    def _choose_folds(self, number: int) -> Ints:
        """Every fold if there are few; else the worst ones and a random draw."""
        n_folds = self.problem.n_folds
        if n_folds <= _ROUND_FOLDS:
            return np.arange(n_folds)
        worst = np.argsort(-np.square(self.problem.errors(self.loads)).sum(axis=1), kind="stable")
        drawn = random_keys(_ROUND_FOLDS // 2, self.seed, 4, number) % np.uint64(n_folds)
        return np.union1d(worst[: _ROUND_FOLDS // 2], drawn.astype(np.int64))

    def _choose_pool(self, number: int, slot: Ints) -> Ints:
        """Every free group of the chosen folds if there are few; else a draw that favours the heavy ones."""
        members = self.order if (slot >= 0).all() else self.order[slot[self.folds[self.order]] >= 0]
        if len(members) <= _POOL:
            return members
        draws = random_keys(_POOL, self.seed, 5, number) / 2.0**64
        draws[::2] *= draws[::2] * draws[::2]
        return members[np.unique(np.minimum(draws * len(members), len(members) - 1).astype(np.int64))]
