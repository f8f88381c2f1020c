"""One split whose buckets are its roles already, as when a caller made it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from foldwise.arrays import Ints
from foldwise.roles import ROLES, Roles
from foldwise.schemes.base import Scheme


@dataclass(frozen=True)
class Given(Scheme):
    names: tuple[str, ...]
    is_column: bool = False  # whether it came as a column of part names

    @property
    def sides(self) -> tuple[str, ...]:
        return self.names

    @property
    def n_buckets(self) -> int:
        return sum(ROLES.values()) + 1

    @property
    def column(self) -> Literal["part"] | None:
        return "part" if self.is_column else None

    def roles(self, buckets: Ints, split: int) -> Roles:
        return buckets.astype(np.int8, copy=False)
