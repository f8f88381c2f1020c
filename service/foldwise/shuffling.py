"""Random words and orders that are the same on every machine and with every NumPy."""

from functools import cache

import numpy as np

from foldwise.arrays import Ints, Words

_GOLDEN = 0x9E3779B97F4A7C15
_SHIFTS = [np.array(bits, np.uint64) for bits in (30, 27, 31)]  # as arrays, which NumPy takes fastest
_FACTORS = [np.array(odd, np.uint64) for odd in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)]
_MOST_KEPT = 1 << 20
_STEPS = np.arange(1, 1 + (1 << 14), dtype=np.uint64) * np.uint64(_GOLDEN)  # a block that stays in cache


def random_words(count: int, *seeds: int) -> Words:
    """Distinct pseudo-random words (SplitMix64). NumPy's own streams may change between its releases."""
    start = 0
    for seed in seeds:
        start = ((start ^ start >> 29) + seed + 1) * 0xD1342543DE82EF95 % 2**64
    words = np.empty(count, np.uint64)
    for first in range(0, count, len(_STEPS)):
        block = words[first : first + len(_STEPS)]
        _scramble(np.add(_STEPS[: len(block)], np.uint64((start + first * _GOLDEN) % 2**64), out=block))
    return words


def row_marks(n_rows: int) -> Words:
    """The words that stand for the rows in a fingerprint. They never change, so all but the longest are kept."""
    return _kept_marks(n_rows.bit_length())[:n_rows] if n_rows < _MOST_KEPT else random_words(n_rows, 0)


@cache
def _kept_marks(n_bits: int) -> Words:
    marks = random_words(1 << n_bits, 0)
    marks.flags.writeable = False
    return marks


def _scramble(words: Words) -> None:
    words ^= words >> _SHIFTS[0]
    words *= _FACTORS[0]
    words ^= words >> _SHIFTS[1]
    words *= _FACTORS[1]
    words ^= words >> _SHIFTS[2]


def order_by_high_bits(words: Words) -> Ints:
    """A stable argsort that ignores the lowest bits, whose place the position takes: sorting is 5x faster."""
    low = np.uint64((1 << len(words).bit_length()) - 1)
    packed = words & ~low
    packed |= np.arange(len(words), dtype=np.uint64)
    packed.sort()
    packed &= low
    return packed.view(np.int64)


def shuffled(count: int, seed: int) -> Ints:
    """The order in which groups, or rows, are dealt where nothing else tells them apart."""
    return order_by_high_bits(random_words(count, seed, 1))
