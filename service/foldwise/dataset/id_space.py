"""Which key columns hold the same kind of id, as the two columns of a table of pairs do."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints, Mask, first_rows, renumber
from foldwise.dataset.groups import Edges, Grouping, components
from foldwise.values.columns import mask_of

NUMBER = r"^-?\d+(\.\d+)?$"
_FIRST_ROWS = 1000  # enough to show, for most keys, that one does not lie within the other


@dataclass(frozen=True, eq=False)
class Pool:
    """Keys whose ids are numbered together: for each, its position among the keys and a code per row."""

    positions: tuple[int, ...]
    codes: tuple[Ints, ...]
    count: int

    @classmethod
    def of_one(cls, position: int, key: Grouping) -> "Pool":
        return cls((position,), (key.codes,), key.count)

    def edges(self) -> list[Edges]:
        """Pairs of rows that hold one id, in whichever column."""
        rows = np.arange(len(self.codes[0]))
        holder = first_rows(np.concatenate(self.codes), self.count) % len(rows)
        return [(rows, holder.take(codes)) for codes in self.codes]

    def take(self, rows: Ints) -> "Pool":
        codes, used = renumber(np.concatenate([codes.take(rows) for codes in self.codes]), self.count)
        return Pool(self.positions, tuple(np.split(codes, len(self.codes))), len(used))


def cover(keys: Sequence[Grouping], pools: Sequence[Pool]) -> list[Pool]:
    """`pools`, and one for each key that is in none, in the order of the keys."""
    pooled = {position for pool in pools for position in pool.positions}
    alone = [Pool.of_one(position, key) for position, key in enumerate(keys) if position not in pooled]
    return sorted([*pools, *alone], key=lambda pool: pool.positions)


def find_pools(keys: Sequence[Grouping], id_space: str | None) -> tuple[list[Pool], list[Pool] | None]:
    """The keys that share their ids; and those that do if equal numbers are no chance, where that would be more."""
    if len(keys) < 2 or id_space == "separate":
        return [], None
    numbers, distinct = _number_together(keys)
    recurs = np.bincount(np.concatenate(numbers), minlength=len(distinct)) > 1
    if not recurs.any():
        return [], None
    is_text = np.zeros(len(distinct), bool)
    if not pa.types.is_integer(distinct.type):
        is_text[recurs] = ~mask_of(pc.match_substring_regex(distinct.filter(recurs), NUMBER))
    certain, possible = [], []
    for one, other in combinations(range(len(keys)), 2):
        in_both = _among(numbers[one], numbers[other], len(distinct))
        if not in_both.any():
            continue
        if id_space == "shared" or is_text[numbers[one][in_both]].any():
            certain.append((one, other))
        elif not _is_hierarchy(keys[one], keys[other]):
            possible.append((one, other))
    pools = _pools(keys, numbers, certain, len(distinct))
    return pools, _pools(keys, numbers, certain + possible, len(distinct)) if possible else None


def _number_together(keys: Sequence[Grouping]) -> tuple[list[Ints], pa.Array]:
    """For each key, the number of each of its ids among the ids of all keys; and those ids."""
    columns = [key.ids[0] for key in keys]
    if all(pa.types.is_integer(ids.canonical.type) for ids in columns):
        values = [ids.canonical.cast(pa.uint64()) for ids in columns]
    else:
        stems = set().union(*(ids.stems for ids in columns))
        values = [ids.comparable(stems) for ids in columns]
    encoded = pa.concat_arrays(values).dictionary_encode()
    numbers = encoded.indices.to_numpy().astype(np.intp)
    return np.split(numbers, np.cumsum([ids.count for ids in columns])[:-1]), encoded.dictionary


def _among(numbers: Ints, others: Ints, bound: int) -> Mask:
    present = np.zeros(bound, bool)
    present[others] = True
    return present.take(numbers)


def _is_hierarchy(one: Grouping, other: Grouping) -> bool:
    """Whether one key lies within the other by design. In a table of pairs, an id that occurs once does so too."""
    coarse, fine = sorted((key.ids[0] for key in (one, other)), key=lambda ids: ids.count)
    if coarse.count == fine.count:
        return False
    for rows in slice(_FIRST_ROWS), slice(None):
        named = (fine.codes[rows] < fine.count) & (coarse.codes[rows] < coarse.count)
        children, parents = fine.codes[rows][named], coarse.codes[rows][named]
        parent_of = np.empty(fine.count, parents.dtype)
        parent_of[children] = parents
        if (parent_of.take(children) != parents).any():
            return False
    if fine.count >= 2 * coarse.count:
        return True
    numbers = coarse.comparable({""})
    first = int(numbers[0].as_py() == "1")
    has_own_counter: bool = numbers.equals(pa.array(first + np.arange(coarse.count)).cast(numbers.type))
    return has_own_counter


def _pools(keys: Sequence[Grouping], numbers: list[Ints], pairs: list[tuple[int, int]], n_ids: int) -> list[Pool]:
    if not pairs:
        return []
    sets, n_sets = components(len(keys), *np.array(pairs).T)
    members = [np.flatnonzero(sets == number).tolist() for number in range(n_sets)]
    return [_pool(keys, numbers, positions, n_ids) for positions in members if len(positions) > 1]


def _pool(keys: Sequence[Grouping], numbers: list[Ints], positions: list[int], n_ids: int) -> Pool:
    """Rows with no id share nothing with another column, so their groups get numbers after all the ids."""
    codes, bound = [], n_ids
    for position in positions:
        key, named = keys[position], numbers[position]
        n_unnamed = key.count - len(named)
        codes.append(np.append(named, bound + np.arange(n_unnamed)).take(key.codes))
        bound += n_unnamed
    return Pool(tuple(positions), tuple(codes), bound).take(np.arange(len(codes[0])))
