"""Texts as numbered words, whatever their case, Unicode form, spacing and punctuation."""

import re
import sys
import unicodedata
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints, Numbers
from foldwise.values.texts import byte_order

_GAP, _LETTER, _WHOLE_WORD, _UNSEEN = range(4)
_BLOCK = 1 << 20  # bytes read at a time, which keeps the work in cache
_UNSPACED = re.compile(
    "[\u0e00-\u0fff"  # Thai, Lao, Tibetan
    "\u1000-\u109f\u1780-\u17ff"  # Myanmar, Khmer
    "\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\ua980-\ua9df"  # Tai scripts, Balinese, Javanese
    "\u3005-\u312f\u31f0-\u31ff\ua000-\ua48f"  # kana, Bopomofo, Yi
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"  # Han
)


def read_words(texts: pa.Array) -> tuple[Ints, Ints]:
    """All the words, each as its place in the sorted vocabulary; and how many each text has. No text is null."""
    ends = np.cumsum(pc.binary_length(texts).to_numpy(), dtype=np.int64)
    cuts = [0, *(np.flatnonzero(np.diff(ends // _BLOCK)) + 1), len(texts)]
    kinds = np.full(sys.maxunicode + 1, -1, np.int8)
    blocks = [_split(texts[start:stop].to_pylist(), kinds) for start, stop in pairwise(cuts)]
    words = pa.chunked_array([words for words, _ in blocks])
    return text_ranks(words), np.concatenate([counts for _, counts in blocks])


def text_ranks(texts: pa.Array | pa.ChunkedArray) -> Ints:
    """Each text's place among the distinct ones in byte order, which row order cannot change."""
    if not len(texts):
        return np.zeros(0, np.int32)
    encoded = texts.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    ranks = np.empty(len(encoded.dictionary), np.int32)
    ranks[byte_order(encoded.dictionary)] = np.arange(len(ranks))
    return ranks.take(np.asarray(encoded.indices))


def _fold(text: str) -> str:
    """Folding the case can undo a normal form, hence the second one."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if character == "\u200b":  # the zero-width space
        return _GAP
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":  # soft hyphens, joiners, variation selectors
        return _UNSEEN
    if category == "So":  # such as emoji
        return _WHOLE_WORD
    if category[0] not in "LMN":
        return _GAP
    return _WHOLE_WORD if _UNSPACED.match(character) else _LETTER


def _kinds_of(points: Numbers, known: Ints) -> Ints:
    """`known` has the kind of each character met so far, and -1 for the others."""
    kinds = known.take(points)
    if kinds.min() >= 0:
        return kinds
    for point in np.flatnonzero(np.bincount(points[kinds < 0])):
        known[point] = _kind(chr(point))
    return known.take(points)


def _split(texts: list[str], known: Ints) -> tuple[pa.Array, Ints]:
    """The words of these texts, and how many each has."""
    folded = [_fold(text) for text in texts]
    joined = " ".join(folded) + " "
    encoding, unit = ("ascii", "u1") if joined.isascii() else ("utf-32-le", "<u4")
    points = np.frombuffer(joined.encode(encoding), unit)
    kinds = _kinds_of(points, known)
    ends = np.cumsum([len(text) + 1 for text in folded])
    if len(unseen := np.flatnonzero(kinds == _UNSEEN)):
        points, kinds = np.delete(points, unseen), np.delete(kinds, unseen)
        ends -= np.searchsorted(unseen, ends)
    letters, in_word = kinds == _LETTER, kinds != _GAP
    opens = in_word.copy()
    opens[1:] &= ~(letters[1:] & letters[:-1])
    counts = np.diff(np.searchsorted(np.flatnonzero(opens), ends), prepend=0)
    data = points[in_word].tobytes()
    offsets = np.flatnonzero(np.append(opens[in_word], True))
    if encoding != "ascii":
        data = data.decode(encoding).encode()
        first_bytes = np.frombuffer(data + b" ", np.uint8) >> 6 != 0b10
        offsets = np.flatnonzero(first_bytes)[offsets]
    buffers = [None, pa.py_buffer(offsets.astype(np.int64, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers), counts
