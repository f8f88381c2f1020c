"""Splits, kept lazy. A partition gives rows cells, a scheme gives cells roles, and filters turn rows to unused."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from foldwise.arrays import Floats, Ints, Mask

# Roles are bits, in the order of time, so that a split under test can give a row two of them. 0 is unused.
TRAIN, VALIDATION, TEST = 1, 2, 4
ROLES = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
TWO_SIDES = ("train", "test")

Roles: TypeAlias = Ints
Filter: TypeAlias = Callable[[Roles, int], Roles]  # takes a split's roles and its number

_MOST_CACHED = 1 << 26  # bytes of roles that a filtered layout remembers


@dataclass(frozen=True)
class Combinations:
    """Each split tests `n_tested` of the cells and trains on the rest."""

    n_cells: int
    n_tested: int = 1
    sides = TWO_SIDES

    @property
    def n_splits(self) -> int:
        return comb(self.n_cells, min(self.n_tested, self.n_cells - self.n_tested, 64))  # 64 is past any limit

    @cached_property
    def tested(self) -> Ints:
        return np.array(list(combinations(range(self.n_cells), self.n_tested)))

    def roles(self, cells: Ints, split: int) -> Roles:
        tested = cells == split if self.n_tested == 1 else np.isin(np.arange(self.n_cells), self.tested[split])[cells]
        roles: Roles = tested.view(np.int8) * np.int8(TEST - TRAIN)
        roles += np.int8(TRAIN)
        return roles


@dataclass(frozen=True)
class Prefix:
    """Split i tests cell i + 1 and trains on those before it."""

    n_splits: int
    sides = TWO_SIDES

    def roles(self, cells: Ints, split: int) -> Roles:
        roles: Roles = (cells == split + 1).view(np.int8) * np.int8(TEST)
        roles += cells <= split
        return roles


@dataclass(frozen=True)
class Parts:
    """One split, in which cell i is side i."""

    sides: tuple[str, ...]
    n_splits = 1

    @property
    def n_cells(self) -> int:
        return len(self.sides)

    def roles(self, cells: Ints, split: int) -> Roles:
        return np.array([ROLES[side] for side in self.sides], np.int8).take(cells)


@dataclass(frozen=True)
class Given:
    """One split that a caller made: its cells are its roles."""

    sides: tuple[str, ...]
    is_column: bool = False  # whether it came as a column of part names
    n_splits = 1

    def roles(self, cells: Ints, split: int) -> Roles:
        return cells.astype(np.int8, copy=False)


Scheme: TypeAlias = Combinations | Prefix | Parts | Given


def fits_one_column(scheme: Scheme, n_layouts: int, *, filtered: bool) -> bool:
    """Whether one value per row describes the splits: its part, or a test fold where all others are for training."""
    if isinstance(scheme, Combinations):
        return n_layouts == 1 and scheme.n_tested == 1 and not filtered
    return n_layouts == 1 and (isinstance(scheme, Parts) or (isinstance(scheme, Given) and scheme.is_column))


@dataclass(frozen=True, eq=False)
class Layout:
    """One partition and the splits that come from it."""

    cells: Ints
    scheme: Scheme
    filters: Sequence[Filter] = ()
    shares: Floats | None = None  # what each cell should hold, if not the same
    group_cells: Ints | None = None  # each group's cell, if groups were dealt and that is the whole story
    lower_bound: Callable[[float], float] | None = None  # from an imbalance to one that no partition goes below
    names: Sequence[Any] | None = None  # what the caller calls each cell
    repeat: int | None = None
    name: str | None = None  # what the caller calls a split that they gave
    _filtered: dict[int, Roles] = field(default_factory=dict)

    @property
    def tiles(self) -> bool:
        """Whether every split is some cells against all the others, so that cell totals describe it."""
        return isinstance(self.scheme, Combinations) and not self.filters

    def name_of(self, split: int) -> str | None:
        """The caller's name for a split, where that is not just its number."""
        if self.names is None or self.group_cells is not None or str(self.names[split]) == str(split):
            return self.name
        return str(self.names[split])

    def roles(self, split: int) -> Roles:
        if split in self._filtered:
            return self._filtered[split]
        roles = self.scheme.roles(self.cells, split)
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
        return np.flatnonzero(has_role(self.roles, ROLES[side]))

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


@dataclass(eq=False)
class Plan:
    layouts: Sequence[Layout]
    inner: list["Plan | None"] = field(default_factory=list)  # per split, over its training rows or over all rows
    warnings: list[dict[str, Any]] = field(default_factory=list)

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
        if isinstance(layout.scheme, Combinations):
            return 1 / layout.scheme.n_cells
        return 1 / max(len(self), 2)

    def detached(self) -> "Plan":
        """The same splits without the data that made them, so that many nested plans fit in memory."""
        if self.layouts[0].filters:
            is_column = self.column() is not None
            return Plan([Layout(split.roles, Given(split.sides, is_column), repeat=split.repeat) for split in self])
        return Plan([Layout(layout.cells, layout.scheme, repeat=layout.repeat) for layout in self.layouts])

    def column(self) -> tuple[Ints, bool] | None:
        """Each row's fold, or its role, and whether these are roles; None if no column describes the splits."""
        layout = self.layouts[0]
        if not fits_one_column(layout.scheme, len(self.layouts), filtered=bool(layout.filters)):
            return None
        return (layout.cells, False) if isinstance(layout.scheme, Combinations) else (layout.roles(0), True)


def has_role(roles: Roles, role: int) -> Mask:
    return np.asarray((roles & np.int8(role)) != 0)


def keep_where(roles: Roles, kept: Mask) -> Roles:
    """Turn the other rows to unused."""
    return np.asarray(roles * kept.view(np.int8))
