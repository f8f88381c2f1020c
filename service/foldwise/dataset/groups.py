"""Groupings of rows: by one key, by several keys as one id, or by whatever links rows together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Ints, combine, first_rows, renumber
from foldwise.values.columns import brief, in_name_order
from foldwise.values.ids import Ids

Edges = tuple[Ints, Ints]
RowOrder = Callable[[Ints], Ints]  # puts rows in an order that follows from their values


@dataclass(frozen=True, eq=False)
class Grouping:
    """A dense code per row. `ids` are the keys by which a row's group is called."""

    name: str
    codes: Ints
    count: int
    ids: tuple[Ids, ...] = ()

    @classmethod
    def of_rows(cls, n_rows: int) -> "Grouping":
        return cls("rows", np.arange(n_rows), n_rows)

    @classmethod
    def of_ids(cls, ids: Sequence[Ids], separate: RowOrder | None) -> "Grouping":
        """One group per combination of ids. With `separate`, a row that lacks an id is a group of its own."""
        parts = [(key.codes, key.count + key.has_missing) for key in in_name_order(ids)]
        if separate and any(key.has_missing for key in ids):
            lacking = np.flatnonzero(np.logical_or.reduce([key.codes == key.count for key in ids]))
            own = np.zeros(len(ids[0].codes), np.intp)
            own[separate(lacking)] = np.arange(1, len(lacking) + 1)
            parts.append((own, len(lacking) + 1))
        return cls(" + ".join(key.name for key in ids), *combine(parts), tuple(ids))

    @property
    def sizes(self) -> Ints:
        """Each group's rows."""
        if self.ids and self.codes is self.ids[0].codes and self.ids[0].sizes is not None:
            return self.ids[0].sizes
        return np.bincount(self.codes, minlength=self.count)

    @cached_property
    def first_rows(self) -> Ints:
        return first_rows(self.codes, self.count)

    def edges(self) -> Edges:
        """Pairs of rows that hold each group together."""
        return np.arange(len(self.codes)), self.first_rows.take(self.codes)

    def names(self, rows: Ints) -> list[Any]:
        """The ids of these rows as they were sent, cut short: a list per row if there are several keys."""
        if not self.ids:
            return [f"row {row}" for row in rows]
        columns = [key.values(rows) for key in self.ids]
        return [brief(name) for name in (columns[0] if len(columns) == 1 else map(list, zip(*columns, strict=True)))]

    def spellings(self, rows: Ints) -> Ints:
        """One of `rows` for each way in which their ids are spelled."""
        if not self.ids:
            return rows
        codes, count = combine([renumber_spellings(key, rows) for key in self.ids])
        return np.sort(rows[first_rows(codes, count)])

    def take(self, rows: Ints) -> "Grouping":
        ids = tuple(key.take(rows) for key in self.ids)
        if len(ids) == 1 and self.codes is self.ids[0].codes:
            return Grouping(self.name, ids[0].codes, ids[0].count + ids[0].has_missing, ids)
        codes, used = renumber(self.codes.take(rows), self.count)
        return Grouping(self.name, codes, len(used), ids)

    def ordered_by(self, rows: Ints) -> "Grouping":
        """The same groups, numbered in the order in which they first come among `rows`, which must touch each."""
        numbers, _ = renumber(first_rows(self.codes.take(rows), self.count), len(rows))
        return replace(self, codes=numbers.take(self.codes))

    def joined(self, edges: Sequence[Edges]) -> "Grouping":
        """Merge the groups of each pair of rows."""
        if not edges:
            return self
        ones, others = (np.concatenate([self.codes.take(rows) for rows in side]) for side in zip(*edges, strict=True))
        labels, count = components(self.count, ones, others)
        return replace(self, codes=labels.take(self.codes), count=count)


def renumber_spellings(key: Ids, rows: Ints) -> tuple[Ints, int]:
    codes, used = renumber(key.spellings.take(rows), len(key.sent))
    return codes, len(used)


def components(n_nodes: int, ones: Ints, others: Ints) -> tuple[Ints, int]:
    """Each node's connected component, numbered in the order of their first nodes, and how many there are."""
    from scipy.sparse import coo_array  # SciPy is slow to import, and most requests never link
    from scipy.sparse.csgraph import connected_components

    apart = np.flatnonzero(ones != others)
    graph = coo_array((np.ones(len(apart), bool), (ones[apart], others[apart])), shape=(n_nodes, n_nodes))
    count, labels = connected_components(graph, directed=False)
    return renumber(first_rows(labels, count), n_nodes)[0].take(labels), count
