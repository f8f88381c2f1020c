"""The compiled loops over long JSON arrays. They move eight bytes at a time, as a word with the first byte lowest."""

import numpy as np

from foldwise.arrays import Bytes, Ints, Words
from foldwise.compiling import helper, kernel, load_word, prefetch, store_word

SLACK = 16  # bytes that may be overwritten after the end of what is written

_U = np.uint64
_ONES, _HIGHS, _ODD = _U(0x0101010101010101), _U(0x8080808080808080), _U(0x9E3779B97F4A7C15)
_QUOTE, _COMMA, _MINUS, _ZERO, _SPACE, _BACKSLASH = b'",-0 \\'
_SPACES = sum(1 << byte for byte in b" \t\r\n")
_AHEAD = 16  # slots that are fetched from memory before they are needed
_MOST_DIGITS = 18  # that always fit into 64 bits


def _as_words(pattern: bytes) -> Words:
    return np.array([int.from_bytes(pattern % number, "little") for number in range(1000)], _U)


_SHORT, _PADDED = _as_words(b"%d"), _as_words(b"%03d")


@helper
def _load(data: Bytes, at: int) -> np.uint64:
    """With zeros past the end."""
    if at + 8 <= len(data):
        return load_word(data, at)
    word = _U(0)
    for byte in range(len(data) - at):
        word |= _U(data[at + byte]) << _U(8 * byte)
    return word


@helper
def _below(word: np.uint64, bound: int) -> np.uint64:
    """0 if no byte is below the bound; else its lowest bit is the highest of the first such byte."""
    return (word - _U(bound) * _ONES) & ~word & _HIGHS


@kernel
def write_rows(roles: Ints, role: int, first_thousand: int, text: Bytes) -> int:
    """Write a comma and the number of each row with this role, from a whole thousand on; returns the length.

    Every row is written, and the next overwrites it unless it has the role, so no branch is mispredicted.
    """
    at, bit = 0, role >> 1  # the place of 1, 2 or 4. A plain `if` would compile to a branch
    for start in range(0, len(roles), 1000):
        thousands, prefix, width = first_thousand + start // 1000, _U(0), 0
        while thousands:
            thousands, prefix, width = thousands // 10, prefix << _U(8) | _U(_ZERO + thousands % 10), width + 1
        block, prefix, width = roles[start : start + 1000], prefix << _U(8) | _U(_COMMA), width + 1
        if width > 1:
            for row in range(len(block)):
                store_word(text, at, prefix)
                store_word(text, at + width, _PADDED[row])
                at += (block[row] & role) * (width + 3) >> bit
        else:
            for row in range(len(block)):
                store_word(text, at, _SHORT[row] << _U(8) | prefix)
                at += (block[row] & role) * (2 + (row >= 10) + (row >= 100)) >> bit
    return at


@helper
def _after_space(text: Bytes, at: int) -> int:
    while text[_U(at)] <= _SPACE and _SPACES >> text[_U(at)] & 1:
        at += 1
    return at


@kernel
def read_integers(text: Bytes, numbers: Ints) -> bool:
    """Whether a text in brackets is a valid array of integers. `numbers` has room for one more than it has commas."""
    at = 0
    for place in range(len(numbers)):
        at = _after_space(text, at + 1)
        is_negative = text[_U(at)] == _MINUS
        at += is_negative
        first, number = at, 0
        while _ZERO <= text[_U(at)] <= _ZERO + 9:
            number = number * 10 + (text[_U(at)] - _ZERO)
            at += 1
        if at == first or at > first + _MOST_DIGITS or (text[_U(first)] == _ZERO) & (at > first + 1):
            return False
        at = _after_space(text, at)
        if text[_U(at)] != _COMMA and at != len(text) - 1:
            return False
        numbers[place] = -number if is_negative else number
    return True


@kernel
def read_strings(text: Bytes, offsets: Ints, data: Bytes) -> bool:
    """The same for strings without escapes, into Arrow's layout. `offsets` has room for each pair of quotes."""
    at = end = 0
    offsets[0] = 0
    for place in range(1, len(offsets)):
        at = _after_space(text, at + 1)
        if text[_U(at)] != _QUOTE:
            return False
        at += 1
        found = up_to_the_quote = _U(0)
        while not found:
            word = _load(text, at)
            store_word(data, end, word)
            found = _below(word ^ _U(_QUOTE) * _ONES, 1)
            up_to_the_quote = found ^ (found - _U(1))
            if (_below(word ^ _U(_BACKSLASH) * _ONES, 1) | _below(word, _SPACE)) & up_to_the_quote:
                return False
            at, end = at + 8, end + 8
        too_far = 8 - int(np.int64((up_to_the_quote >> _U(8) & _ONES) * _ONES >> _U(56)))
        end -= too_far
        offsets[place] = end
        at = _after_space(text, at - too_far + 1)
        if text[_U(at)] != _COMMA:
            break
    return at == len(text) - 1


@helper
def _before(word: np.uint64, n_bytes: int) -> np.uint64:
    """Without its later bytes."""
    return word << _U(8 * max(8 - n_bytes, 0))


@kernel
def hash_strings(offsets: Ints, data: Bytes, seed: np.uint64, hashes: Words) -> None:
    for place in range(len(hashes)):
        at, stop = offsets[place], offsets[place + 1]
        mixed = seed + _U(stop - at)
        while at < stop:
            mixed = (mixed ^ _before(_load(data, at), stop - at)) * _ODD
            mixed ^= mixed >> _U(32)
            at += 8
        hashes[place] = mixed * _ODD


@kernel
def first_with_hash(hashes: Words, slots: Ints, codes: Ints, firsts: Ints) -> int:
    """Number the distinct hashes as they first come, and note where. `slots` is a table of -1, a power of two long.

    `hashes` is overwritten.
    """
    count, last = 0, _U(len(slots) - 1)
    for place in range(len(hashes)):
        prefetch(slots, int(np.int64(hashes[min(place + _AHEAD, len(hashes) - 1)] >> _U(32) & last)))
        slot = hashes[place] >> _U(32) & last
        while slots[slot] >= 0 and hashes[_U(slots[slot])] != hashes[place]:
            slot = (slot + _U(1)) & last
        if slots[slot] < 0:
            slots[slot], firsts[count], hashes[count] = count, place, hashes[place]  # close together, for the cache
            count += 1
        codes[place] = slots[slot]
    return count


@kernel
def are_as_coded(offsets: Ints, data: Bytes, codes: Ints, own_offsets: Ints, own_data: Bytes) -> bool:
    """Whether each string equals the one that its code stands for."""
    differences = _U(0)
    for place in range(len(codes)):
        at, stop, other = offsets[place], offsets[place + 1], own_offsets[_U(codes[place])]
        if own_offsets[_U(codes[place] + 1)] - other != stop - at:
            return False
        while at < stop:
            differences |= _before(_load(data, at) ^ _load(own_data, other), stop - at)
            at, other = at + 8, other + 8
    return not differences
