"""Points gathered into boxes, each halved until it holds few enough. Dense regions get small boxes."""

import numpy as np

from foldwise.arrays import Floats, Ints

_KEY_BITS = 62


def cells_of(axes: list[Ints], bits: int, most_rows: int) -> tuple[Ints, Floats]:
    """Each row's cell, and the cells' centres in whole numbers. The values of `axes` are below 2^bits."""
    codes, starts = np.zeros(len(axes[0]), np.intp), np.array([0])
    while bits:  # with many axes, a key holds only some bits of each, and crowded cells need a further round
        n_taken = min(bits, (_KEY_BITS - (len(starts) - 1).bit_length()) // len(axes))
        bits -= n_taken
        keys = _interleaved([values >> bits & (1 << n_taken) - 1 for values in axes], n_taken)
        keys |= codes << n_taken * len(axes)
        order = np.argsort(keys)
        starts = _halved(keys.take(order), starts, n_taken * len(axes), most_rows)
        sizes = np.diff(starts, append=len(keys))
        codes[order] = np.repeat(np.arange(len(starts)), sizes)
        if sizes.max() <= most_rows:
            break
    return codes, np.column_stack([np.bincount(codes, values) // sizes for values in axes])


def _interleaved(axes: list[Ints], bits: int) -> Ints:
    """Morton keys: the points of a box have the leading bits in common."""
    spread = np.zeros(1, np.int64)
    for bit in range(bits):
        spread = np.append(spread, spread | 1 << bit * len(axes))
    keys = np.zeros(len(axes[0]), np.int64)
    for values in axes:
        keys <<= 1
        keys |= spread.take(values)
    return keys


def _halved(keys: Ints, starts: Ints, n_bits: int, most_rows: int) -> Ints:
    """Where each box begins among the ascending keys, once those that begin at `starts` are halved."""
    stops = np.append(starts[1:], len(keys))
    found = [starts]
    for bit in reversed(range(n_bits)):
        crowded = (stops - starts > most_rows) & (keys[starts] != keys[stops - 1])
        starts, stops = starts[crowded], stops[crowded]
        middles = np.searchsorted(keys, (keys[starts] >> bit | 1) << bit).clip(starts, stops)
        is_cut = (starts < middles) & (middles < stops)
        found.append(middles[is_cut])
        starts = np.append(starts, middles[is_cut])
        stops = np.append(np.where(is_cut, middles, stops), stops[is_cut])
    return np.sort(np.concatenate(found))
