"""What a leak check is. Each is a module with one subclass of `Check`, and a line in `inspector.CHECKS`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from foldwise.arrays import Ints, Mask
from foldwise.dataset.groups import Grouping
from foldwise.dataset.model import Dataset
from foldwise.leaks.time_rule import TimeRule
from foldwise.plan import Layout, Split
from foldwise.schemas import LeakKind
from foldwise.wording import rows_text


class Leak(NamedTuple):
    """`exposed` are held-out rows about which the `sources`, on an earlier side, tell something."""

    check: "Check"
    key: str | None
    exposed: Ints
    sources: Ints
    grouping: Grouping | None = None

    @property
    def counted_rows(self) -> str:
        return f"{len(self.exposed):,} ({rows_text(self.exposed)})"


@dataclass(frozen=True)
class Sides:
    """A split under test. `outer` is the one within whose training side it must stay."""

    split: Split
    outer: Split | None

    @cached_property
    def rows(self) -> list[Ints]:
        """Of each side, in order."""
        return [self.split.rows(side) for side in self.split.sides]

    @cached_property
    def on_two_sides(self) -> Ints:
        roles = self.split.roles
        return np.flatnonzero(roles & (roles - np.int8(1)) != 0)


@dataclass(frozen=True)
class Check(ABC):
    kind: ClassVar[LeakKind]

    data: Dataset
    rule: TimeRule

    @property
    def applies(self) -> bool:
        """Whether the request has what this check needs."""
        return True

    @abstractmethod
    def leaks(self, sides: Sides) -> Iterator[Leak]: ...

    @abstractmethod
    def sentence(self, leak: Leak, n_groups: int, names: list[Any]) -> str:
        """What follows "In split 0, ". `names` are some of the groups that the leak touches."""

    def suspect_folds(self, layout: Layout) -> Mask:
        """A short cut for k-folds: a split that tests none of these folds is not looked at."""
        return np.ones(layout.scheme.n_buckets, bool)
