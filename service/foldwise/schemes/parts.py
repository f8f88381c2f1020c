"""One split, in which bucket i is side i."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from foldwise.arrays import Ints
from foldwise.roles import ROLES, Roles
from foldwise.schemes.base import Scheme


@dataclass(frozen=True)
class Parts(Scheme):
    names: tuple[str, ...]

    @property
    def sides(self) -> tuple[str, ...]:
        return self.names

    @property
    def n_buckets(self) -> int:
        return len(self.names)

    @property
    def column(self) -> Literal["part"]:
        return "part"

    @property
    def bucket_names(self) -> tuple[str, ...]:
        return self.names

    @property
    def n_training(self) -> int:
        return 1

    def roles(self, buckets: Ints, split: int) -> Roles:
        roles = np.zeros(len(buckets), np.int8)
        for bucket, side in enumerate(self.names):
            roles += (buckets == bucket).view(np.int8) * np.int8(ROLES[side])
        return roles
