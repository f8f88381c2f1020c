"""A coarse grid that rules out most rows as neighbours before any distance is measured."""

import math

import numpy as np

from foldwise.arrays import Floats, Ints, Mask, Numbers

_MOST_AXES = 3
_MOST_CELLS = 1 << 22
_MOST_REACH = 6  # cells to a radius: finer cells rule out more rows, but take more passes
_MARGIN = 1.000001  # so that rounding cannot put two near points a cell further apart


def bulk(values: Numbers) -> tuple[float, float]:
    """The least and greatest value, apart from any so far out that they would squeeze the rest together."""
    least, most, tail = float(values.min()), float(values.max()), len(values) // 100
    low, high = np.partition(values, [tail, -1 - tail])[[tail, -1 - tail]].tolist()
    room = 4 * (high - low)
    return (max(least, low - room), min(most, high + room)) if room else (least, most)


class Grid:
    """Points within the radius of each other are at most `reach` cells apart on each axis."""

    def __init__(self, points: Numbers, radius: float, lows: Floats, highs: Floats) -> None:
        axes = np.argsort(lows - highs, kind="stable")[:_MOST_AXES]
        extents = (highs - lows)[axes]
        most = min(4 * len(points), _MOST_CELLS)
        side = max(radius * _MARGIN / _MOST_REACH, extents[0] / most, 1e-150)
        while np.prod(extents / side + 1) > most:
            side *= 1.25
        self.reach = max(math.ceil(radius * _MARGIN / side), 1)
        self.shape = tuple(int(extent / side) + 1 for extent in extents)
        self.cells = np.zeros(len(points), np.int32)
        for axis, count in zip(axes, self.shape, strict=True):
            steps = (points[:, axis].astype(np.float64) - lows[axis]) / side
            self.cells *= count
            self.cells += np.clip(steps, 0, count - 1).astype(np.int32)

    def beside(self, rows: Ints, among: Ints) -> Mask:
        """Whether each of `rows` is within reach of a cell of `among`."""
        marked = np.zeros(self.shape, bool)
        marked.ravel()[self.cells.take(among)] = True
        for axis in range(marked.ndim):
            layers = marked.swapaxes(0, axis)
            for _ in range(self.reach):
                layers[1:] |= layers[:-1]
                layers[:-1] |= layers[1:]
        return marked.ravel().take(self.cells.take(rows))
