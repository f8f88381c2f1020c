"""The geometry of the report's map: a raster of fixed size, so that the page does not grow with the rows."""

from itertools import groupby
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints, Numbers
from foldwise.dataset.grid import bulk
from foldwise.dataset.model import Dataset
from foldwise.plan import Plan
from foldwise.roles import ROLES, TEST, has_role

_WIDTH, _HEIGHT = 128, 72  # the most cells
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6a3d9a", "#b8a800", "#7b4b2a", "#444")
_UNTESTED = "#c9d0d6"


def fold_map(data: Dataset, plan: Plan, numbers: list[int]) -> dict[str, Any] | None:
    """Each cell shows the commonest fold of its rows, and is veiled if the buffer leaves out most of them somewhere."""
    if data.plane is None:
        return None
    across, up = (values.astype(np.float64) for values in data.plane)
    in_degrees = bool(data.buffer and data.buffer.in_degrees)
    if in_degrees:
        across = _unbroken(across)
    (left, right), (bottom, top) = bulk(across), bulk(up)
    stretch = max(float(np.cos(np.radians((bottom + top) / 2))), 0.2) if in_degrees else 1.0
    side = max((right - left) * stretch / (_WIDTH - 1), (top - bottom) / (_HEIGHT - 1)) or 1.0
    columns = np.rint((across.clip(left, right) - left) * stretch / side).astype(np.intp)
    lines = np.rint((top - up.clip(bottom, top)) / side).astype(np.intp)
    cells = lines * _WIDTH + columns
    names, kinds, is_lost = _kinds(plan, numbers)
    shown = _commonest(cells, kinds, len(names) + 1)
    colours = [_COLOURS[kind % len(_COLOURS)] for kind in range(len(names))]
    layers = zip([*names, "unused" if len(plan) == 1 else "other rows"], [*colours, _UNTESTED], strict=True)
    if in_degrees:
        extent = f"Longitude {_wrapped(left):.5g} to {_wrapped(right):.5g}, latitude {bottom:.5g} to {top:.5g}."
    else:
        extent = f"Across {left:.6g} to {right:.6g}, up {bottom:.6g} to {top:.6g}."
    return {
        "width": int(columns.max()) + 1,
        "height": int(lines.max()) + 1,
        "layers": [(*layer, path) for kind, layer in enumerate(layers) if (path := _path(shown == kind))],
        "veil": _path(_commonest(cells, is_lost.astype(np.intp), 2) == 1) if data.buffer else "",
        "extent": extent,
    }


def _kinds(plan: Plan, numbers: list[int]) -> tuple[list[str], Ints, Numbers]:
    """The names in the legend, each row's place among them (or past them), and whether some fold leaves it out."""
    splits = [plan[number] for number in numbers]
    if len(plan) == 1:
        members = {side: has_role(splits[0].roles, ROLES[side]) for side in splits[0].sides}
    else:
        members = {f"test {number}": has_role(plan[number].roles, TEST) for number in numbers}
    kinds = np.full(len(splits[0].roles), len(members))
    for kind, is_member in reversed(list(enumerate(members.values()))):
        kinds[is_member] = kind
    is_lost = np.logical_or.reduce([split.roles == 0 for split in splits])
    return list(members), kinds, is_lost & (kinds < len(members))


def _unbroken(longitudes: Floats) -> Floats:
    """Points on both sides of the date line are drawn side by side."""
    eastward, centred = longitudes % 360, _wrapped(longitudes)
    return np.asarray(eastward if np.ptp(eastward) < 0.75 * np.ptp(centred) else centred)


def _wrapped(longitude: Any) -> Any:
    return (longitude + 180) % 360 - 180


def _commonest(cells: Ints, kinds: Ints, n_kinds: int) -> Ints:
    """Lines x columns; -1 where there are no rows."""
    counts = np.bincount(cells * n_kinds + kinds, minlength=_HEIGHT * _WIDTH * n_kinds).reshape(_HEIGHT, _WIDTH, -1)
    return np.where(counts.any(axis=2), counts.argmax(axis=2), -1)


def _path(filled: Numbers) -> str:
    """A stroke along each run of filled cells."""
    strokes = []
    for line, cells in enumerate(filled.tolist()):
        column = 0
        for is_filled, run in groupby(cells):
            length = len(list(run))
            if is_filled:
                strokes.append(f"M{column} {line}h{length}")
            column += length
    return "".join(strokes)
