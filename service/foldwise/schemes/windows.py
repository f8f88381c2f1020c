"""Each split tests a run of buckets, and trains on all those before it. The runs may overlap, or leave holes."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Ints
from foldwise.roles import TEST, Roles
from foldwise.schemes.base import Scheme
from foldwise.schemes.combinations import Combinations


@dataclass(frozen=True)
class Windows(Scheme):
    firsts: tuple[int, ...]  # the first bucket that each split tests
    stops: tuple[int, ...]  # the one after its last

    @classmethod
    def in_a_row(cls, n_splits: int) -> "Windows":
        return cls(tuple(range(1, n_splits + 1)), tuple(range(2, n_splits + 2)))

    @property
    def n_splits(self) -> int:
        return len(self.firsts)

    @property
    def n_buckets(self) -> int:
        return max(self.stops)

    @property
    def for_groups(self) -> Scheme:
        return Combinations(max(self.n_splits, 2))

    def roles(self, buckets: Ints, split: int) -> Roles:
        is_earlier = buckets < self.firsts[split]
        roles: Roles = ((buckets < self.stops[split]) ^ is_earlier).view(np.int8) * np.int8(TEST)
        roles += is_earlier
        return roles
