"""Weights on a grid where sums are exact, so that row order cannot change them."""

import numpy as np

from foldwise.arrays import Floats

EXACT_BELOW = 2.0**52  # sums of whole floats


def summable(values: Floats) -> tuple[Floats, float]:
    """Non-negative `values` as whole multiples of a unit, so that their sums are exact in any row order."""
    top = float(values.max())
    if top < 2**53 and (values == np.rint(values)).all() and values.sum() < EXACT_BELOW:
        return values, 1.0
    unit = unit_for(top, len(values))
    return np.ceil(values / unit), unit


def unit_for(largest: float, count: int) -> float:
    """The finest power of two in which so many values add up exactly."""
    exponent = int(np.frexp(largest)[1]) + count.bit_length() - 52
    return float(np.ldexp(1.0, max(exponent, -1022)))
