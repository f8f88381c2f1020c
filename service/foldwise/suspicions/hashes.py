"""A word for each value, from its bytes. Samples are drawn by these, so row order cannot change them."""

from zlib import crc32

import numpy as np
import pyarrow as pa

from foldwise.arrays import Ints, Words, run_starts
from foldwise.shuffling import order_by_high_bits
from foldwise.values.columns import is_list, is_number, mask_of

_BLOCK = 1 << 15  # rows hashed at a time, so that the work stays in cache
_WORD = 8  # bytes
_LONGEST = 128  # bytes past which a call per value beats a pass per word
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_HALF = np.uint64(32)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(_WORD + 1)], np.uint64)  # keep a word's first bytes


def mix(words: Words) -> Words:
    """Spread each bit over the high ones, in place."""
    words *= _ODD
    words ^= words >> _HALF
    words *= _ODD
    return words


def hash_values(values: pa.Array) -> Words:
    """Missing values get 0."""
    words = np.empty(len(values), np.uint64)
    for start in range(0, len(values), _BLOCK):
        words[start : start + _BLOCK] = _hash_block(values.slice(start, _BLOCK))
    if values.null_count:
        words[mask_of(values.is_null())] = 0
    return words


def _hash_block(values: pa.Array) -> Words:
    if is_list(values):
        return _hash_lists(values)
    return _hash_numbers(values) if is_number(values) else _hash_texts(values)


def _hash_numbers(values: pa.Array) -> Words:
    if pa.types.is_integer(values.type):
        return mix(values.fill_null(0).to_numpy().astype(np.uint64) ^ _ODD)
    floats = values.to_numpy(zero_copy_only=False).astype(np.float64)
    bits = floats.view(np.uint64)
    return np.where(np.isnan(floats), np.uint64(0), mix(bits ^ (bits >> _HALF) ^ _ODD))


def _hash_lists(values: pa.Array) -> Words:
    lengths = values.value_lengths().fill_null(0).to_numpy()
    words: Words = lengths.astype(np.uint64)
    starts = np.cumsum(lengths) - lengths
    items = values.flatten()
    for place in range(lengths.max()):
        rows = np.flatnonzero(lengths > place)
        words[rows] = mix(words[rows] + _hash_numbers(items.take(starts[rows] + place)))
    return words


def _hash_texts(texts: pa.Array) -> Words:
    _, offsets, data = texts.buffers()
    width = np.int64 if pa.types.is_large_string(texts.type) else np.int32
    bounds = np.frombuffer(offsets, width, texts.offset + len(texts) + 1)[texts.offset :].astype(np.intp)
    used = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    padded = np.concatenate([used, np.zeros(_WORD, np.uint8)])
    word_at = np.ndarray(len(used) + 1, "<u8", padded, strides=1)
    starts = bounds[:-1] - bounds[0]
    lengths = np.diff(bounds)

    words: Words = mix((word_at[starts] & _MASKS.take(lengths, mode="clip")) + _ODD)
    for done in range(_WORD, min(lengths.max(), _LONGEST), _WORD):
        unfinished = lengths > done
        rows: Ints | slice = slice(None) if unfinished.all() else np.flatnonzero(unfinished)
        word = word_at[starts[rows] + done] & _MASKS.take(lengths[rows] - done, mode="clip")
        words[rows] = mix(words[rows] + word)
    for row in np.flatnonzero(lengths > _LONGEST):
        words[row] ^= np.uint64(crc32(used[starts[row] : starts[row] + lengths[row]].data))
    return words


def count_distinct(words: Words) -> int:
    return len(run_starts(np.sort(words)))


def lots(words: Words) -> Words:
    """A random word per row. Equal rows get different ones, in any order, since nothing tells them apart."""
    order = order_by_high_bits(words)
    starts = run_starts(words[order])
    turns = np.arange(len(words)) - np.repeat(starts, np.diff(starts, append=len(words)))
    drawn = words.copy()
    drawn[order] += turns.astype(np.uint64)
    return mix(drawn)


def lowest(words: Words, count: int) -> Ints:
    """The places of the `count` lowest words, lowest first."""
    places = np.argpartition(words, count)[:count] if len(words) > count else np.arange(len(words))
    return places[np.argsort(words[places])]
