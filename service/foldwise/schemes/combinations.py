"""Each split tests some of the buckets and trains on the rest."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from math import comb
from typing import Literal

import numpy as np

from foldwise.arrays import Ints
from foldwise.roles import AS_ARRAY, TEST, TRAIN, Roles
from foldwise.schemes.base import Scheme

_PAST_ANY_LIMIT = 64  # choosing this many buckets gives too many splits, and counting more would be slow
_FEW = 10  # comparisons that take as long as one look-up


@dataclass(frozen=True)
class Combinations(Scheme):
    n_folds: int
    n_test_folds: int = 1

    @property
    def n_buckets(self) -> int:
        return self.n_folds

    @property
    def n_tested(self) -> int:
        return self.n_test_folds

    @cached_property
    def n_splits(self) -> int:
        return comb(self.n_folds, min(self.n_tested, self.n_folds - self.n_tested, _PAST_ANY_LIMIT))

    @property
    def is_k_fold(self) -> bool:
        return True

    @cached_property
    def tested(self) -> Ints:
        return np.array(list(combinations(range(self.n_folds), self.n_tested)))

    @property
    def column(self) -> Literal["fold"] | None:
        return "fold" if self.n_tested == 1 else None

    def roles(self, buckets: Ints, split: int) -> Roles:
        if self.n_tested == 1:
            is_tested = buckets == split
        elif self.n_tested < _FEW:
            is_tested = reduce(np.logical_or, (buckets == fold for fold in self.tested[split].tolist()))
        else:
            is_tested = np.isin(np.arange(self.n_folds), self.tested[split])[buckets]
        roles: Roles = is_tested.view(np.int8) * AS_ARRAY[TEST - TRAIN]
        roles += AS_ARRAY[TRAIN]
        return roles
