"""The columns as numbers on one scale, in which rows can be alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.shuffling import random_words
from foldwise.suspicions import cells
from foldwise.suspicions.table import SMALL, Field, Table

_COMMON = 3  # the commonest categories, which each get a trait
_DIMENSIONS = 16  # the places of a vector that get one


class Trait(NamedTuple):
    field: Field
    values: Floats


class Traits:
    """Those of a small table are worked out once, and those of a large one for each sample."""

    def __init__(self, table: Table) -> None:
        self._fields = table.compared
        self._all = self._read(np.arange(len(table))) if len(table) <= SMALL else None

    def at(self, rows: Ints) -> list[Trait]:
        if self._all is None:
            return self._read(rows)
        return [Trait(field, values[rows]) for field, values in self._all]

    def _read(self, rows: Ints) -> list[Trait]:
        return [Trait(field, values) for field in self._fields for values in _traits(field, rows)]


def _traits(field: Field, rows: Ints) -> Iterator[Floats]:
    if field.kind == "vector":
        yield from _places(field, rows)
    elif field.kind in ("text", "prose"):
        yield from _categories(field.codes(rows) + 1)
    else:
        yield _ranks(field.codes(rows))


def _ranks(codes: Ints) -> Floats:
    """Ranks, so that outliers decide nothing. Missing values rank lowest."""
    counts = np.bincount(codes + 1)
    ranks: Floats = np.cumsum(counts) - counts / 2
    return ranks[codes + 1]


def _categories(codes: Ints) -> Iterator[Floats]:
    counts = np.bincount(codes)
    n_present = np.count_nonzero(counts)
    for code in np.argsort(-counts, kind="stable")[: min(_COMMON, n_present - 1)]:
        yield (codes == code).astype(np.float64)
    if n_present > _COMMON:  # a random score for each, so that the spelling gives no order
        yield np.argsort(random_words(len(counts)))[codes].astype(np.float64)


def _places(field: Field, rows: Ints) -> Iterator[Floats]:
    vectors = field.values.take(rows)
    lengths = vectors.value_lengths().fill_null(0).to_numpy()
    starts = np.cumsum(lengths) - lengths
    items = np.append(cells.numbers(vectors.flatten()), np.nan)
    longest = int(lengths.max())
    for place in range(0, longest, longest // _DIMENSIONS + 1):
        yield _ranks(cells.number_codes(items[np.where(lengths > place, starts + place, -1)]))
