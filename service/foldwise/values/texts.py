"""Shortcuts through the bytes of Arrow text arrays, where Arrow's own kernels would do far more work."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.arrays import Ints


def layout(texts: pa.Array) -> tuple[Ints, NDArray[np.uint8]]:
    """Where each text starts, followed by where the last one ends; and the bytes."""
    _, offsets, data = texts.buffers()
    if not len(texts):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    kind = np.dtype("i8" if pa.types.is_large_string(texts.type) else "i4")
    bounds: Ints = np.frombuffer(offsets, kind, texts.offset + len(texts) + 1)[texts.offset :]
    return bounds, np.frombuffer(data or b"", np.uint8)


def joined_bytes(texts: pa.Array) -> memoryview:
    bounds, data = layout(texts)
    return data[bounds[0] : bounds[-1]].data


def holds_any(texts: pa.Array, characters: bytes) -> bool:
    """False if no text has any of these bytes."""
    bounds, data = layout(texts)
    return any(map(data[bounds[0] : bounds[-1]].tobytes().__contains__, characters))


def may_open_with_a_number(texts: pa.Array) -> bool:
    """False if all open with a byte that comes after the digits and signs, as letters do."""
    bounds, data = layout(texts)
    return bool(len(data) and data.take(bounds[:-1], mode="clip").min() <= ord("9"))


def is_tidy(texts: pa.Array) -> bool:
    """Whether every text begins and ends with a visible ASCII character."""
    bounds, data = layout(texts)
    if not (bounds[1:] > bounds[:-1]).all():
        return False
    signed = data.view(np.int8)
    return bool(signed[bounds[0] : bounds[-1]].min(initial=127) > ord(" ")) or all(
        (signed.take(places) > ord(" ")).all() for places in (bounds[:-1], bounds[1:] - 1)
    )


def byte_order(texts: pa.Array) -> Ints:
    """An argsort of texts without nulls. Eight bytes after their common prefix settle most of it, as integers."""
    if len(texts) < 1000:
        return np.asarray(pc.sort_indices(texts).to_numpy().view(np.int64))
    bounds, data = layout(texts)
    first, last = (text.encode() for text in pc.min_max(texts).as_py().values())
    skipped = next((at for at, byte in enumerate(first) if byte != last[at]), len(first))
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    words = np.ndarray(len(data) + 1, ">u8", padded, strides=1)[bounds[:-1] + skipped].astype(np.uint64)
    spare = (8 * np.maximum(8 + skipped - np.diff(bounds), 0)).astype(np.uint64)
    words = np.where(spare < 64, words >> spare << spare, 0)
    order = np.argsort(words)
    same = np.diff(words[order]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    order[tied] = order[tied][pc.sort_indices(texts.take(order[tied])).to_numpy()]
    return order


def each_matches(texts: pa.Array, pattern: str) -> bool:
    """A few texts are tried first, which mostly settles it. False if there are none."""
    return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in (texts[-8:], texts))
