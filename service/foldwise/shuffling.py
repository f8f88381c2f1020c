"""Random words and orders that are the same on every machine and with every NumPy."""

import numpy as np

from foldwise.arrays import Ints, Words

_GOLDEN = 0x9E3779B97F4A7C15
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


def _scramble(words: Words) -> None:
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)


def order_by_high_bits(words: Words) -> Ints:
    """A stable argsort that ignores the lowest bits, whose place the position takes: sorting is 5x faster."""
    low = np.uint64((1 << len(words).bit_length()) - 1)
    packed = (words & ~low) | np.arange(len(words), dtype=np.uint64)
    packed.sort()
    return (packed & low).view(np.int64)
