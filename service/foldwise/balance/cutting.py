"""A graph cut into folds of given sizes, through ties as weak as can be found.

Nodes are merged along strong ties, level by level. The smallest graph is annealed, and the cut is refined on the way
back. The top levels are tried several times, since they settle where the borders run.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints, renumber
from foldwise.balance import kernels
from foldwise.balance.effort import Effort
from foldwise.shuffling import order_by_high_bits, random_words

TOLERANCE = 0.045  # of a fold's due: the largest is then within 10% of the smallest

_N_TRIES = 12
_TRIED_FROM, _TOP = 200, 4  # merged nodes that the smallest fold has room for, where tries begin and where they end
_GROWTH = 2.5  # of the largest merged node, per level
_TOP_SWEEPS, _SWEEPS = 300, 30
_MOST_STEPS = 2_000_000  # per level, unless two sweeps take more
_TOP_HEAT, _HEAT = 1.0, 0.4
_SOFT, _FIRM = 0.3, 1e6  # prices of a row too many or too few, in ties of an average row


class Graph(NamedTuple):
    sizes: Floats
    starts: Ints
    others: Ints
    strengths: Floats

    @classmethod
    def of(cls, sizes: Floats, ones: Ints, others: Ints, strengths: Floats) -> "Graph":
        apart = ones != others
        ones, others, strengths = ones[apart], others[apart], strengths[apart]
        return cls._summed(sizes, np.append(ones, others), np.append(others, ones), np.append(strengths, strengths))

    @classmethod
    def _summed(cls, sizes: Floats, ones: Ints, others: Ints, strengths: Floats) -> "Graph":
        from scipy.sparse import csr_array

        matrix = csr_array((strengths, (ones, others)), shape=(len(sizes), len(sizes)))
        matrix.sum_duplicates()
        return cls(sizes, matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)

    def ends(self, codes: Ints) -> tuple[Ints, Ints]:
        """The codes at the two ends of each tie."""
        return np.repeat(codes, np.diff(self.starts)), codes.take(self.others)

    def merged(self, codes: Ints) -> "Graph":
        ones, others = self.ends(codes)
        apart = ones != others
        sizes = np.bincount(codes, self.sizes).astype(np.float64)
        return self._summed(sizes, ones[apart], others[apart], self.strengths[apart])


Levels = list[tuple[Graph, Ints]]  # each graph, with its nodes' numbers in the next


@dataclass
class Cutter:
    dues: Floats
    seed: int
    effort: Effort
    n_draws: int = 0

    def cut(self, graph: Graph) -> Ints:
        least = float(self.dues.min())
        levels, middle = self._coarsened(graph, least / _TRIED_FROM)
        tries = [self._try(middle, least / _TOP) for _ in range(_N_TRIES)]
        best = min(tries, key=lambda folds: self._cost(middle, folds))
        return self.polish(graph, self._refined(levels, best))

    def polish(self, graph: Graph, folds: Ints) -> Ints:
        """Sizes come first now."""
        return self._annealed(graph, folds, _SWEEPS, _HEAT / 2, _FIRM)

    def excess(self, graph: Graph, folds: Ints) -> float:
        """By how many rows the folds miss their bands."""
        loads = np.bincount(folds, graph.sizes, len(self.dues))
        lows, highs = self._band
        return float((np.maximum(loads - highs, 0) + np.maximum(lows - loads, 0)).sum())

    @property
    def _band(self) -> tuple[Floats, Floats]:
        """In whole rows, and never so narrow that no whole number fits."""
        lows = np.minimum(np.ceil(self.dues * (1 - TOLERANCE)), np.floor(self.dues))
        return lows, np.maximum(np.floor(self.dues * (1 + TOLERANCE)), np.ceil(self.dues))

    def _try(self, graph: Graph, largest: float) -> Ints:
        levels, top = self._coarsened(graph, largest)
        start, order = np.empty(len(top.sizes), np.int64), np.argsort(-top.sizes, kind="stable")
        kernels.heaviest_first(top.sizes, order, self.dues, start, np.zeros(len(self.dues)))
        return self._refined(levels, self._annealed(top, start, _TOP_SWEEPS, _TOP_HEAT, _SOFT))

    def _coarsened(self, graph: Graph, largest: float) -> tuple[Levels, Graph]:
        levels: Levels = []
        room = float(graph.sizes.sum()) / len(graph.sizes)
        while room < largest:
            room = min(room * _GROWTH, largest)
            order = order_by_high_bits(random_words(len(graph.sizes), self.seed, self._draw()))
            self.effort.spend(len(graph.others))
            clusters = np.arange(len(order))
            kernels.merge_nodes(graph, order, room, clusters, graph.sizes.copy(), np.zeros(len(order)))
            codes, used = renumber(clusters, len(order))
            if len(used) < len(self.dues):
                break
            levels.append((graph, codes))
            graph = graph.merged(codes)
        return levels, graph

    def _refined(self, levels: Levels, folds: Ints) -> Ints:
        for graph, codes in reversed(levels):
            folds = self._annealed(graph, folds.take(codes), _SWEEPS, _HEAT, _SOFT)
        return folds

    def _annealed(self, graph: Graph, folds: Ints, n_sweeps: int, heat: float, price: float) -> Ints:
        n_sweeps = max(min(n_sweeps, _MOST_STEPS // len(folds)), 2)
        self.effort.spend(n_sweeps * (len(folds) + len(graph.others) // 8))
        state = random_words(1, self.seed, self._draw())
        best, loads = folds.astype(np.int64), np.bincount(folds, graph.sizes, len(self.dues)).astype(np.float64)
        price *= _tie_per_row(graph)
        kernels.anneal_cut(graph, best.copy(), loads, *self._band, price, heat, n_sweeps, state, best)
        return best

    def _cost(self, graph: Graph, folds: Ints) -> float:
        ones, others = graph.ends(folds)
        return float(graph.strengths[ones != others].sum()) / 2 + _SOFT * _tie_per_row(graph) * self.excess(
            graph, folds
        )

    def _draw(self) -> int:
        self.n_draws += 1
        return self.n_draws


def _tie_per_row(graph: Graph) -> float:
    return (float(graph.strengths.sum()) + 1) / float(graph.sizes.sum())
