"""`pinned`: which groups keep which folds."""

from typing import Any

import numpy as np

from foldwise.arrays import Ints
from foldwise.dataset.model import Dataset
from foldwise.dataset.pins import Pins, match_pins, pin_refusal
from foldwise.notices import warning
from foldwise.schemas import Notice
from foldwise.schemes.base import Scheme
from foldwise.values.columns import brief
from foldwise.wording import quote, some

_SAME_DESIGN = "Send the `strategy`, `n_splits` and `test_size` that made the pins, or correct them."


def read_pins(pinned: Any, data: Dataset, scheme: Scheme) -> tuple[Ints | None, list[Notice]]:
    """Each group's pinned fold or -1, and the warnings."""
    names = tuple(scheme.bucket_names)
    pins = match_pins(pinned, data)
    places, known = np.nonzero(pins.groups >= 0)
    groups, folds = pins.groups[places, known], _fold_numbers(pins, names)[known]
    if data.outer is None:  # a training side may lack them all
        require_a_match(pins)
    result = np.full(data.units.count, -1)
    result[groups] = folds
    if len(clashes := np.flatnonzero(result[groups] != folds)):
        both = clashes[0], np.flatnonzero(groups == groups[clashes[0]])[-1]
        one, other = (f"{quote(pins.ids[known[at]])} to {quote(names[folds[at]])}" for at in both)
        raise pin_refusal("pin_conflict", f"`pinned` sends {one} and {other}, but they are one group. Drop a pin.")
    unfilled = np.setdiff1d(np.arange(len(names)), result)
    if np.count_nonzero(result < 0) < len(unfilled):
        empty = some([names[fold] for fold in unfilled])
        raise pin_refusal("empty_side", f"The pins leave too few free groups to fill {empty}. {_SAME_DESIGN}")
    warnings = []
    if data.outer is None and (absent := [pins.ids[pin] for pin in np.flatnonzero(~pins.found)]):
        message = f"{len(absent):,} pinned ids are not in the data, so they pin nothing here: {some(absent)}."
        warnings.append(warning("pins_ignored", message, groups=brief(absent[:10]), n_groups=len(absent)))
    return result if len(known) else None, warnings


def require_a_match(pins: Pins) -> None:
    if pins.ids and not pins.found.any():
        detail = (
            f"None of the {len(pins.ids):,} pinned ids is in the data: {some(pins.ids)}. Write them as `groups` does, "
            "and check that it is the same column. If all the groups really are new, leave out `pinned`."
        )
        raise pin_refusal("pins_unmatched", detail)


def _fold_numbers(pins: Pins, names: tuple[Any, ...]) -> Ints:
    numbers = {spelling: number for number, name in enumerate(names) for spelling in (str(name), f"{name}.0")}
    folds = np.array([numbers.get(str(fold), -1) for fold in pins.folds], np.intp)
    if len(faulty := np.flatnonzero(folds < 0)):
        valid = some(names) if isinstance(names[0], str) else f"0 to {len(names) - 1}"
        pin = f"{quote(pins.ids[faulty[0]])} to {quote(pins.folds[faulty[0]])}"
        raise pin_refusal("invalid_option", f"`pinned` sends {pin}, but the folds are {valid}. {_SAME_DESIGN}")
    return folds
