"""Split i tests bucket i + 1 and trains on those before it."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Ints
from foldwise.roles import TEST, Roles
from foldwise.schemes.base import Scheme
from foldwise.schemes.combinations import Combinations


@dataclass(frozen=True)
class Prefix(Scheme):
    n_test_blocks: int

    @property
    def n_splits(self) -> int:
        return self.n_test_blocks

    @property
    def n_buckets(self) -> int:
        return self.n_test_blocks + 1

    @property
    def for_groups(self) -> Scheme:
        return Combinations(max(self.n_splits, 2))

    def roles(self, buckets: Ints, split: int) -> Roles:
        roles: Roles = (buckets == split + 1).view(np.int8) * np.int8(TEST)
        roles += buckets <= split
        return roles
