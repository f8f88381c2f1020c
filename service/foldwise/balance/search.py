"""A greedy start, refined by rounds of annealing until the lower bound or the step budget is reached."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints, Words
from foldwise.balance import kernels
from foldwise.balance.effort import Effort
from foldwise.balance.packing import Packing, reaches
from foldwise.shuffling import order_by_high_bits, random_words

_POOL, _PAIR_POOL = 256, 64  # groups that one round rearranges
_PAIR_EFFORT = 50_000.0  # candidates in a round on two folds
_CALL_STEPS = 10_000  # candidates that take as long as the Python around one kernel
_MOST_FOLDS = 16  # past this, every round is on two folds
_MANY_GROUPS = 2048  # past this, the greedy start is already close, and making another is slow


class Stage(NamedTuple):
    share: float  # of the budget
    rate: float  # of steps that go uphill, at the start of a round
    cooling: float  # that rate falls to exp(-cooling) of itself
    in_pairs: bool = False


# Most inputs reach their bound in the first stages. Hot stages move the large groups, and fresh starts escape a
# poor arrangement of them.
_FIRST = (Stage(0.01, 0.1, 1.6), Stage(0.03, 0.3, 1.0, in_pairs=True))
_FRESH = (Stage(0.06, 0.45, 2.8), Stage(0.06, 0.3, 1.0, in_pairs=True))
_N_FRESH = 4
_LAST = (Stage(0.14, 0.1, 1.5), Stage(0.34, 0.3, 1.0, in_pairs=True))


def heaviest_first(packing: Packing, seed: int, blur: int) -> Ints:
    """The free groups, heaviest first; ties follow the seed. `blur` shakes the order, by factors up to 2^blur."""
    table = packing.table
    weights = table.sizes
    if table.n_columns > 1:
        kernels.squared_norms(packing.scaled_table, weights := np.empty(table.n_groups))
    shuffled = packing.shuffled_free(seed)
    if not blur and len(weights) > _MANY_GROUPS and weights.min() == weights.max():
        return shuffled
    weights = weights[shuffled]
    if blur:
        draws = random_words(len(weights), seed, 2)
        weights = np.ldexp(weights * (1 + draws / 2.0**64), (draws % np.uint64(blur)).astype(np.int32))
    return shuffled[order_by_high_bits(~weights.view(np.uint64))]


def greedy(packing: Packing, order: Ints, quotas: Ints | None) -> tuple[Ints, Floats]:
    """Each group's fold, and the folds' loads. `quotas` caps the free groups that each fold takes."""
    table, folds = packing.table, packing.unplaced()
    room = np.full(packing.n_folds, table.n_groups + 1) if quotas is None else quotas.copy()
    loads = packing.pinned_loads.T.copy()
    if table.n_columns == 1 and packing.even:
        lightest = loads[0].argsort(kind="stable")
        kernels.fill_lightest(table.sizes[order], order, loads[0], lightest[room[lightest] > 0], room, folds)
    else:
        lacking, tally = (loads == 0).sum(axis=1), np.zeros((2, packing.n_folds))
        lacking[table.n_counts :] = 0
        kernels.fill_best(packing.scaled_table, packing.shares, order, loads, room, folds, lacking, tally)
    return folds, np.ascontiguousarray(loads.T)


def budget(packing: Packing) -> float:
    """How many candidates the search may weigh. It follows the counts, so aggregated rows get the same."""
    table = packing.table
    most = 4e7 if table.n_groups <= _MANY_GROUPS else 1e7
    by_size = min(1500 * max(float(table.totals[0]), 1000), 2000.0 * table.n_groups**2 * packing.n_folds, most)
    return by_size * min(max(packing.n_folds / 10, 1), 10)


def _start_steps(packing: Packing) -> float:
    """The candidates that take as long as one greedy start."""
    table = packing.table
    weighed = len(table.values) * packing.n_folds if table.n_columns > 1 else 0
    return _CALL_STEPS + 10 * table.n_groups + weighed / 4


def signature(folds: Ints, n_folds: int) -> np.uint64:
    return np.uint64(kernels.signature(_marks(folds, n_folds)))


def _marks(folds: Ints, n_folds: int) -> Words:
    kernels.mark_folds(folds, marks := np.zeros(n_folds, np.uint64))
    return marks


class Search:
    """One partition, as it is being improved. It never settles on a partition whose signature is `taboo`."""

    def __init__(
        self, packing: Packing, quotas: Ints | None, seed: int, taboo: list[np.uint64], blur: int, effort: Effort
    ) -> None:
        self.packing, self.quotas, self.seed, self.taboo = packing, quotas, seed, taboo
        self.effort = effort
        effort.spend(_start_steps(packing) * (blur > 0))  # the first start is counted with the rows
        self.order = heaviest_first(packing, seed, blur)
        self.folds, self.loads = greedy(packing, self.order, quotas)
        self.score = packing.score(self.loads)
        self._stages_run = 0

    @property
    def banned(self) -> bool:
        return bool(self.taboo) and signature(self.folds, self.packing.n_folds) in self.taboo

    @property
    def finished(self) -> bool:
        ideal = self.packing.ideal
        return self.score.missing <= ideal.missing and reaches(self.score.energy, ideal.energy) and not self.banned

    def run(self) -> None:
        candidates = budget(self.packing)
        self._refine(_FIRST, candidates)
        n_fresh = _N_FRESH * (3 if len(self.order) <= 24 else 1)  # with few groups, one class can block every move
        for number in range(1, n_fresh + 1):
            if self.finished:
                return
            rival = self
            if len(self.order) <= _MANY_GROUPS:
                rival = Search(
                    self.packing,
                    self.quotas,
                    self.seed + (number << 56),
                    self.taboo,
                    1 if number % 2 else 32,
                    self.effort,
                )
            rival._refine(_FRESH, candidates * _N_FRESH / n_fresh)
            if (rival.banned, rival.score) < (self.banned, self.score):
                self.folds, self.loads, self.score = rival.folds, rival.loads, rival.score
        self._refine(_LAST, candidates)

    def _refine(self, stages: tuple[Stage, ...], candidates: float) -> None:
        packing = self.packing
        for stage in stages:
            if self.finished:
                return
            self._stages_run += 1
            in_pairs = stage.in_pairs or packing.n_folds > _MOST_FOLDS
            members = self._members(_POOL * (max(packing.n_folds // 2, 1) if in_pairs else 1))
            allowance = candidates * stage.share
            rounds = kernels.Rounds(
                budget=allowance,
                per_round=min(_PAIR_EFFORT, allowance / 4) if in_pairs else allowance,
                in_pairs=in_pairs,
                most_pooled=_PAIR_POOL if in_pairs else _POOL,
                may_move=self.quotas is None,
                rate=stage.rate,
                cooling=stage.cooling,
            )
            ideal = packing.ideal.missing, packing.ideal.energy
            taboo, state = np.array(self.taboo, np.uint64), random_words(1, self.seed, 3, self._stages_run)
            marks = _marks(self.folds, packing.n_folds) if self.taboo else np.zeros(packing.n_folds, np.uint64)
            whole, table = kernels.Folds(packing.shares, self.loads, marks), packing.scaled_table
            size, width = min(rounds.most_pooled, len(members)), 2 if in_pairs else packing.n_folds
            room = kernels.Round.of(self.loads, size, width, len(taboo)), kernels.Bench.of(size, width)
            left = kernels.refine(table, whole, self.folds, members, ideal, rounds, taboo, state, *room)
            self.effort.spend(allowance - left + _CALL_STEPS)
            self.score = packing.score(self.loads)

    def _members(self, most: int) -> Ints:
        """Every free group if there are few; else a draw that favours the heavy ones."""
        if len(self.order) <= most:
            return self.order
        draws = random_words(most, self.seed, 5, self._stages_run) / 2.0**64
        draws[::2] *= draws[::2] * draws[::2]
        return self.order[np.unique(np.minimum(draws * len(self.order), len(self.order) - 1).astype(np.int64))]
