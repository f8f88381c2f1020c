"""Splits, kept lazy. A partition gives rows buckets, a scheme gives buckets roles, and filters turn rows to unused."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.roles import ROLES, TEST, TRAIN, TWO_SIDES, Roles, rows_with
from foldwise.schemas import Boundaries, Notice
from foldwise.schemes.base import Scheme
from foldwise.schemes.given import Given
from foldwise.values.times import Extent, Timeline

Filter: TypeAlias = Callable[[Roles, int], Roles]  # takes a split's roles and its number

_MOST_CACHED = 1 << 26  # bytes of roles that a filtered layout remembers


@dataclass(frozen=True, eq=False)
class Layout:
    """One partition and the splits that come from it."""

    buckets: Ints
    scheme: Scheme
    filters: Sequence[Filter] = ()
    shares: Floats | None = None  # what each bucket should hold, if not the same
    group_buckets: Ints | None = None  # each group's bucket, if groups were dealt and that is the whole story
    lower_bound: Callable[[float], float] | None = None  # from an imbalance to one that no partition goes below
    names: Sequence[Any] | None = None  # what the caller calls each bucket
    one_per_group: bool = False  # whether each group is a bucket, so that no other partition exists
    boundaries: Callable[[int], Boundaries] | None = None  # of a time split, by its number
    repeat: int | None = None
    name: str | None = None  # what the caller calls a split that they gave
    _filtered: dict[int, Roles] = field(default_factory=dict)
    _extents: dict[Timeline, Extent] = field(default_factory=dict)

    def extents(self, timeline: Timeline) -> Extent:
        """Of each bucket, up to the last that has rows."""
        if timeline not in self._extents:
            self._extents[timeline] = timeline.extents(self.buckets, int(self.buckets.max()) + 1)
        return self._extents[timeline]

    @property
    def tiles(self) -> bool:
        """Whether every split is some folds against all the others, so that bucket totals describe it."""
        return self.scheme.is_k_fold and not self.filters

    def name_of(self, split: int) -> str | None:
        """The caller's name for a split, where that is not just its number."""
        if self.names is None or self.one_per_group or str(self.names[split]) == str(split):
            return self.name
        return str(self.names[split])

    def roles(self, split: int) -> Roles:
        if split in self._filtered:
            return self._filtered[split]
        roles = self.scheme.roles(self.buckets, split)
        for keep in self.filters:
            roles = keep(roles, split)
        if self.filters and len(roles) * self.scheme.n_splits <= _MOST_CACHED:
            self._filtered[split] = roles
        return roles


class Split(NamedTuple):
    roles: Roles
    sides: tuple[str, ...]
    repeat: int | None
    inner: "Plan | None"
    name: str | None = None

    def rows(self, side: str) -> Ints:
        return rows_with(self.roles, ROLES[side])

    def inner_splits(self) -> Iterator["Split"]:
        """The nested splits, in the original row numbers."""
        rows = self.rows("train") if self.inner else None
        for split in self.inner or ():
            if len(split.roles) == len(self.roles):
                yield split
            else:
                roles = np.zeros_like(self.roles)
                roles[rows] = split.roles
                yield split._replace(roles=roles)


class Placed(NamedTuple):
    """The rows of one of several tables, and their role if its name says."""

    name: str
    file: str | None
    start: int
    stop: int
    role: int | None

    @property
    def title(self) -> str:
        return self.file or self.name


@dataclass(eq=False)
class Plan:
    layouts: Sequence[Layout]
    inner: list["Plan | None"] = field(default_factory=list)  # per split, over its training rows or over all rows
    warnings: list[Notice] = field(default_factory=list)
    columns: dict[str, Any] | None = None  # Arrow arrays, where the caller's own names are to be given back

    def __len__(self) -> int:
        return sum(layout.scheme.n_splits for layout in self.layouts)

    def __iter__(self) -> Iterator[Split]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, number: int) -> Split:
        position, split = divmod(number, self.layouts[0].scheme.n_splits)
        layout, inner = self.layouts[position], self.inner[number] if self.inner else None
        return Split(layout.roles(split), layout.scheme.sides, layout.repeat, inner, layout.name_of(split))

    @property
    def repeated(self) -> bool:
        return self.layouts[0].repeat is not None

    @property
    def smallest_share(self) -> float:
        """About what share of the rows the smallest fold or part is meant to hold."""
        layout = self.layouts[0]
        if layout.shares is not None:
            return float(layout.shares.min())
        if layout.scheme.is_k_fold:
            return 1 / layout.scheme.n_buckets
        return 1 / max(len(self), 2)

    @cached_property
    def final_split(self) -> Split | None:
        """All the folds against the final test set, if there is one."""
        layout = self.layouts[0]
        if layout.scheme.final_bucket is None:
            return None
        roles = np.where(layout.buckets == layout.scheme.final_bucket, np.int8(TEST), np.int8(TRAIN))
        return Split(roles, TWO_SIDES, None, None, "test")

    def detached(self) -> "Plan":
        """The same splits without the data that made them, so that many nested plans fit in memory."""
        if self.layouts[0].filters:
            is_column = self.column() is not None
            return Plan([Layout(split.roles, Given(split.sides, is_column), repeat=split.repeat) for split in self])
        return Plan([Layout(layout.buckets, layout.scheme, repeat=layout.repeat) for layout in self.layouts])

    def column(self) -> tuple[Ints, bool] | None:
        """Each row's bucket, or its role, and whether these are roles; None if no column describes the splits."""
        layout = self.layouts[0]
        if not layout.scheme.fits_one_column(len(self.layouts), filtered=bool(layout.filters)):
            return None
        if layout.scheme.column == "fold":
            return layout.buckets, False
        return layout.roles(0), True
