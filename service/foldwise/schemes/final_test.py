"""A k-fold, and one more bucket that no split uses: it is kept for the last score."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from foldwise.arrays import Ints
from foldwise.roles import TEST, TRAIN, Roles
from foldwise.schemes.base import Scheme


@dataclass(frozen=True)
class FoldsAndTest(Scheme):
    n_folds: int

    @property
    def n_splits(self) -> int:
        return self.n_folds

    @property
    def n_buckets(self) -> int:
        return self.n_folds + 1

    @property
    def final_bucket(self) -> int:
        return self.n_folds

    @property
    def is_k_fold(self) -> bool:
        return True

    @property
    def tested(self) -> Ints:
        return np.arange(self.n_folds)[:, None]

    @property
    def column(self) -> Literal["fold"]:
        return "fold"

    @property
    def bucket_names(self) -> tuple[int | str, ...]:
        return *range(self.n_folds), "test"

    @property
    def n_training(self) -> int:
        return self.n_folds

    def roles(self, buckets: Ints, split: int) -> Roles:
        roles: Roles = (buckets == split).view(np.int8) * np.int8(TEST - TRAIN)
        roles += buckets != self.final_bucket
        return roles
