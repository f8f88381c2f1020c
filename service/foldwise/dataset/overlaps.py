"""Which sets lie within a Jaccard distance of each other. Memory stays linear however many pairs there are."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from foldwise.arrays import Ints, Mask, Words
from foldwise.dataset.groups import components
from foldwise.dataset.prefixes import Candidates, Prefixes, batches
from foldwise.limits import Limits
from foldwise.shuffling import random_words
from foldwise.values.item_sets import ItemSets

_SLACK = 1e-12  # a pair right at the threshold must link however the threshold was rounded
_PAIRS, _ITEMS = 1 << 17, 1 << 22  # listed and compared at a time
_MOST_SKETCH_WORDS = 64
_FEW_PER_SET = 8  # so few pairs are compared without a sample
# In the unit of `max_duplicate_work`: the multiply-adds of a matrix product that take as long.
_WORK_PER_PAIR, _WORK_PER_SKETCH_WORD, _WORK_PER_ITEM, _WORK_PER_ENTRY = 500, 60, 150, 2500
_TRIAL_SHARE = 0.01  # of the limit: the work after which the rest is forecast

Wanted = Callable[[Ints, Ints], Mask]
Compare = Callable[[Candidates], None]
Narrow = Callable[[Candidates], Candidates]


class Overlaps:
    """A search among distinct sets, the smallest first. All of its uses draw on one allowance of work."""

    def __init__(self, sets: ItemSets, threshold: float, limits: Limits) -> None:
        self.sets = sets
        self.threshold = threshold
        self.similarity = max(1 - threshold - _SLACK, _SLACK)
        self.limits = limits
        self.work = 0.0

    def cluster(self) -> Ints:
        """Each set's connected component."""
        everything = np.arange(self.sets.shape[0])
        labels: Ints = everything

        def apart(ones: Ints, others: Ints) -> Mask:
            return np.asarray(labels.take(ones) != labels.take(others))

        def join(candidates: Candidates) -> None:
            nonlocal labels
            for ones, others in self._matches(candidates, apart):
                labels = components(len(labels), labels[ones], labels[others])[0][labels]

        self._settle(everything, everything, join, lambda left: left.across(labels))
        return labels

    def nearby(self, queries: Ints, targets: Ints) -> Mask:
        """Whether each query has a target within the threshold. Both are ascending, and no set is in both."""
        lacking = np.zeros(self.sets.shape[0], bool)
        lacking[queries] = True

        def either_lacks(ones: Ints, others: Ints) -> Mask:
            return np.asarray(lacking.take(ones) | lacking.take(others))

        def mark(candidates: Candidates) -> None:
            for ones, others in self._matches(candidates, either_lacks):
                lacking[ones] = lacking[others] = False

        self._settle(queries, targets, mark, lambda left: left.of_owners(lacking))
        self._settle(targets, queries[lacking[queries]], mark, lambda left: left.of_partners(lacking))
        return ~lacking[queries]

    def pairs(self, enough: int) -> tuple[Ints, Ints]:
        """Pairs within the threshold: all of them, except between sets that have `enough` already."""
        everything = np.arange(self.sets.shape[0])
        degrees = np.zeros(len(everything), np.int64)
        found = [np.zeros((2, 0), np.int64)]

        def either_lacks(ones: Ints, others: Ints) -> Mask:
            return np.asarray(np.minimum(degrees.take(ones), degrees.take(others)) < enough)

        def collect(candidates: Candidates) -> None:
            for pairs in self._matches(candidates, either_lacks):
                found.append(np.stack(pairs))
                np.add.at(degrees, found[-1].ravel(), 1)

        self._settle(everything, everything, collect, lambda left: left.of_owners(degrees < enough))
        ones, others = np.concatenate(found, axis=1)
        return ones, others

    def _settle(self, larger: Ints, smaller: Ints, compare: Compare, unsettled: Narrow) -> None:
        """Among many sets that are alike, a few pairs each make the other pairs needless. So samples go first."""
        candidates = self._prefixes.by_prefix(larger, smaller)
        before = np.inf
        while _FEW_PER_SET * self.sets.shape[0] < candidates.n_pairs < 0.9 * before:
            before = candidates.n_pairs
            self.work += _WORK_PER_ENTRY * len(candidates.owners)
            compare(candidates.sample())
            candidates = unsettled(candidates)
        # Where no item is rare, as in dense bit vectors, prefixes list each pair many times over.
        each_once = unsettled(self._prefixes.by_size(larger, smaller))
        compare(each_once if each_once.n_pairs < candidates.n_pairs else candidates)

    def _matches(self, candidates: Candidates, wanted: Wanted) -> Iterator[tuple[Ints, Ints]]:
        """The wanted pairs within the threshold, in batches. Their order is shuffled, so that a few forecast all."""
        start, n_listed = self.work, 0
        self._check(start + _WORK_PER_PAIR * candidates.n_pairs)
        parts = batches(candidates.lengths, _PAIRS)
        for number in np.argsort(random_words(len(parts))):
            ones, others = candidates.pairs(parts[number])
            n_listed += len(ones)
            self.work += _WORK_PER_PAIR * len(ones)
            kept = np.flatnonzero(wanted(ones, others))
            ones, others = self._plausible(ones.take(kept), others.take(kept))
            ones, others = self._close(ones, others)
            if self.work - start > _TRIAL_SHARE * self.limits.max_duplicate_work:
                self._check(start + (self.work - start) * candidates.n_pairs / n_listed)
            if len(ones):
                yield ones, others

    def _plausible(self, ones: Ints, others: Ints) -> tuple[Ints, Ints]:
        """Each bit in which two sketches differ stands for an item that only one of the sets has."""
        total = self._sizes.take(ones) + self._sizes.take(others)
        if self.work / _WORK_PER_ITEM + total.sum() < self.sets.nnz:  # too short a search to repay the sketches
            return ones, others
        self.work += _WORK_PER_SKETCH_WORD * len(self._sketches) * len(ones)
        unshared = np.zeros(len(ones), np.int64)
        for words in self._sketches:
            unshared += _count_bits(words.take(ones) ^ words.take(others))
        kept = np.flatnonzero(self._suffices((total - unshared) // 2, total))
        return ones.take(kept), others.take(kept)

    def _close(self, ones: Ints, others: Ints) -> tuple[Ints, Ints]:
        """The distinct pairs that are within the threshold."""
        count, common = self.sets.shape[0], self._prefixes.common
        ones, others = np.divmod(np.unique(ones.astype(np.int64) * count + others), count)
        total = self._sizes.take(ones) + self._sizes.take(others)
        self.work += _WORK_PER_ITEM * int(total.sum()) + 4 * _WORK_PER_PAIR * len(ones)
        self._check(self.work)
        shared = np.zeros(len(ones), np.int64)
        for part in batches(total, _ITEMS):
            shared[part] = np.diff(common[ones[part]].multiply(common[others[part]]).indptr)
        close = self._suffices(shared, total)
        return ones[close], others[close]

    def _suffices(self, shared: Ints, total: Ints) -> Mask:
        return np.asarray(shared >= self.similarity * (total - shared))

    def _check(self, work: float) -> None:
        what = f"steps of duplicate search ({self.sets.shape[0]:,} distinct texts or sets, many with parts in common)"
        remedy = (
            "Strip boilerplate such as headers and templates, lower the threshold (a distance: 1 - similarity), "
            "or find the near pairs yourself and send them as `links`."
        )
        self.limits.check("max_duplicate_work", work, what, remedy, "duplicates")

    @cached_property
    def _sizes(self) -> Ints:
        return self._prefixes.sizes

    @cached_property
    def _prefixes(self) -> Prefixes:
        return Prefixes(self.sets, self.similarity)

    @cached_property
    def _sketches(self) -> Words:
        """Words x sets. Each item sets one bit, and there are a few times as many bits as a set has items."""
        count, n_items = self.sets.shape
        n_words = min(int(self._sizes.mean()) // 24 + 1, (n_items + 63) // 64, _MOST_SKETCH_WORDS)
        places = np.arange(n_items) if n_items <= 64 * n_words else random_words(n_items)
        bits = (places % (64 * n_words)).astype(np.int16)
        sketches = np.empty((n_words, count), np.uint64)
        for part in batches(self._sizes + 8 * n_words, _ITEMS // 16):
            sizes = self._sizes[part]
            flags = np.zeros((len(sizes), 64 * n_words), bool)
            flags[np.repeat(np.arange(len(sizes)), sizes), bits.take(self.sets[part].indices)] = True
            sketches[:, part] = np.packbits(flags, axis=1).view(np.uint64).T
        return sketches


def _count_bits(words: Words) -> Ints:
    """NumPy 1 has no `bitwise_count`."""
    if hasattr(np, "bitwise_count"):
        return np.asarray(np.bitwise_count(words).view(np.int8))
    twos, fours, eights, ones = (np.uint64(0x0101010101010101 * byte) for byte in (0x55, 0x33, 0x0F, 0x01))
    words = words - (words >> np.uint64(1) & twos)
    words = (words & fours) + (words >> np.uint64(2) & fours)
    words = (words + (words >> np.uint64(4))) & eights
    return np.asarray(words * ones >> np.uint64(56)).view(np.int64)
