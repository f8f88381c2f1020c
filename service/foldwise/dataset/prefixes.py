"""The pairs of sets that can be alike: with items in order of rarity, two such sets share one of their first few.

This is the prefix, size and position filter of set-similarity joins. Boilerplate is common, so it comes last.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from foldwise.arrays import Ints, Mask, run_starts
from foldwise.shuffling import random_words
from foldwise.values.item_sets import ItemSets, spans

_MARGIN = 1 - 1e-9  # rounding may let a pair in, but never keep one out
_SAMPLES_PER_OWNER = 4


def batches(costs: Ints, budget: int) -> list[slice]:
    """Slices whose costs, apart from the first of each, sum to less than `budget`."""
    starts = run_starts(np.cumsum(costs, dtype=np.int64) // budget)
    return [slice(start, stop) for start, stop in pairwise([*starts, len(costs)])]


@dataclass(frozen=True)
class Candidates:
    """Pairs, kept as ranges: each of `owners` goes with `partners[start:stop]`."""

    owners: Ints
    starts: Ints
    stops: Ints
    partners: Ints

    @cached_property
    def lengths(self) -> Ints:
        return self.stops - self.starts

    @cached_property
    def n_pairs(self) -> int:
        return int(self.lengths.sum())

    def pairs(self, ranges: slice) -> tuple[Ints, Ints]:
        lengths = self.lengths[ranges]
        return np.repeat(self.owners[ranges], lengths), self.partners.take(spans(self.starts[ranges], lengths))

    def sample(self) -> "Candidates":
        """A few pairs of each owner. Seeded by what is left, so that a later sample has other pairs."""
        n_ranges = np.bincount(self.owners)
        owners = np.repeat(np.flatnonzero(n_ranges), _SAMPLES_PER_OWNER)
        draws = (random_words(2 * len(owners), self.n_pairs) >> np.uint64(1)).view(np.int64).reshape(2, -1)
        firsts = np.cumsum(n_ranges) - n_ranges
        ranges = np.argsort(self.owners, kind="stable")[firsts[owners] + draws[0] % n_ranges[owners]]
        starts = self.starts[ranges] + draws[1] % self.lengths[ranges]
        return Candidates(owners, starts, starts + 1, self.partners)

    def where(self, kept: Mask) -> "Candidates":
        return Candidates(self.owners[kept], self.starts[kept], self.stops[kept], self.partners)

    def of_owners(self, wanted: Mask) -> "Candidates":
        return self.where(wanted.take(self.owners))

    def of_partners(self, wanted: Mask) -> "Candidates":
        kept = wanted.take(self.partners)
        places = np.append(0, np.cumsum(kept))
        fewer = Candidates(self.owners, places.take(self.starts), places.take(self.stops), self.partners[kept])
        return fewer.where(fewer.lengths > 0)

    def across(self, labels: Ints) -> "Candidates":
        """Without most of the pairs whose labels are equal, and with all the others.

        An owner that has the commonest label has its ranges moved to a copy of `partners` without that label.
        The other ranges are dropped if they hold nothing but their owner's label.
        """
        theirs = labels.take(self.partners)
        runs = np.cumsum(np.diff(theirs, prepend=0) != 0)
        mixed = runs.take(self.starts) != runs.take(self.stops - 1)
        left = self.where(mixed | (theirs.take(self.starts) != labels.take(self.owners)))
        if not left.n_pairs:
            return left
        in_crowd = labels == np.bincount(labels.take(left.owners), left.lengths).argmax()
        crowd, rest = left.of_owners(in_crowd).of_partners(~in_crowd), left.of_owners(~in_crowd)
        shift = len(rest.partners)
        return Candidates(
            np.append(rest.owners, crowd.owners),
            np.append(rest.starts, crowd.starts + shift),
            np.append(rest.stops, crowd.stops + shift),
            np.append(rest.partners, crowd.partners),
        )


class Prefixes:
    """`sets` are distinct, the smallest first. `common` has their items that are in two or more, the rarest first."""

    def __init__(self, sets: ItemSets, similarity: float) -> None:
        self.similarity = similarity * _MARGIN
        self.sizes: Ints = np.diff(sets.indptr).astype(np.int64)
        frequencies = np.bincount(sets.indices, minlength=sets.shape[1])
        recurring = np.flatnonzero(frequencies > 1)
        self.common = sets[:, recurring[np.argsort(frequencies[recurring], kind="stable")]]
        self.common.sort_indices()

    def by_size(self, larger: Ints, smaller: Ints) -> Candidates:
        """Each pair of one of `larger` and an earlier one of `smaller` whose sizes allow the similarity."""
        starts = np.searchsorted(self.sizes[smaller], self.similarity * self.sizes[larger])
        stops = np.searchsorted(smaller, larger)
        return Candidates(larger, starts, stops, smaller).where(starts < stops)

    def by_prefix(self, larger: Ints, smaller: Ints) -> Candidates:
        """Of the pairs `by_size`, those that share an early item: once for each such item."""
        count, least = len(self.sizes), self.similarity
        partners, items, _ = self._entries(smaller, 2 * least / (1 + least))
        index = np.sort(items * count + partners)
        owners, items, remaining = self._entries(larger, least)
        sizes = self.sizes.take(owners)
        # If this is the first item that a pair shares, it shares at most `remaining`, which caps the partner's size.
        largest = np.minimum(remaining * (1 + least) / least - sizes, sizes).astype(np.int64)
        first_of_size = np.searchsorted(self.sizes, np.arange(self.sizes[-1] + 2))
        firsts = first_of_size.take(np.ceil(least * sizes).astype(np.int64))
        ends = np.minimum(first_of_size.take(largest + 1), owners)
        order = np.argsort(items * count + owners)  # searches in order stay in cache
        starts, stops = np.empty((2, len(order)), np.int64)
        starts[order] = np.searchsorted(index, (items * count + firsts)[order])
        stops[order] = np.searchsorted(index, (items * count + ends)[order])
        return Candidates(owners, starts, stops, index % count).where(starts < stops)

    def _entries(self, rows: Ints, share: float) -> tuple[Ints, Ints, Ints]:
        """The items from which on at least `share` of their set remains: (set, item, how many remain)."""
        starts, stops = self.common.indptr[rows], self.common.indptr[rows + 1]
        needed = np.maximum(np.ceil(share * self.sizes[rows]).astype(np.int64), 1)
        lengths = np.maximum(stops - starts - needed + 1, 0)
        places = spans(starts, lengths)
        items = self.common.indices.take(places).astype(np.int64)
        return np.repeat(rows, lengths), items, np.repeat(stops, lengths) - places
