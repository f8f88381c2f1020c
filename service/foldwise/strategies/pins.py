"""`pinned`: which groups keep which folds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from foldwise.arrays import Ints, combine
from foldwise.dataset.columns import Column, brief, from_values
from foldwise.dataset.groups import Grouping
from foldwise.dataset.ids import Ids, read_ids
from foldwise.errors import InvalidRequestError, nearest, quote, some, warning
from foldwise.plan import Combinations, Parts

_FORMS = 'Send {id: fold}, {key: {id: fold}}, or the `groups` of an earlier answer: {"ids": [...], "folds": [...]}.'


class Pins(NamedTuple):
    keys: list[Any] | None  # None: whichever key has the id
    ids: list[Any]
    folds: list[Any]


def read_pins(
    pinned: Any, grouping: Grouping, scheme: Combinations | Parts
) -> tuple[Ints | None, list[dict[str, Any]]]:
    """Each group's pinned fold or -1, and the warnings."""
    if not grouping.ids:
        raise _refusal("missing_column", "`pinned` names groups by their ids, so it needs `groups`.")
    names: tuple[Any, ...] = scheme.sides if isinstance(scheme, Parts) else tuple(range(scheme.n_cells))
    sets = list(_pin_sets(pinned))
    ids = [name for pins in sets for name in pins.ids]
    groups = np.concatenate([_find(pins, grouping) for pins in sets])
    folds = np.concatenate([_fold_numbers(pins, names) for pins in sets])
    known = np.flatnonzero(groups >= 0)
    result = np.full(grouping.count, -1)
    result[groups[known]] = folds[known]
    if len(clashes := known[result[groups[known]] != folds[known]]):
        one, other = clashes[0], known[groups[known] == groups[clashes[0]]][-1]
        pair = [f"{quote(ids[pin])} to {quote(names[folds[pin]])}" for pin in (one, other)]
        raise _refusal("pin_conflict", f"`pinned` sends {pair[0]} and {pair[1]}, but they are one group. Drop a pin.")
    unfilled = np.setdiff1d(np.arange(len(names)), result)
    if np.count_nonzero(result < 0) < len(unfilled):
        empty = some([names[fold] for fold in unfilled])
        raise _refusal("empty_side", f"The pins leave too few free groups to fill {empty}. Unpin some groups.")
    warnings = []
    if absent := [ids[pin] for pin in np.flatnonzero(groups < 0)]:
        message = f"{len(absent):,} pinned ids are not in the data and were passed over: {some(absent)}."
        warnings.append(warning("pins_ignored", message, groups=brief(absent[:10]), n_groups=len(absent)))
    return result if len(known) else None, warnings


def _pin_sets(pinned: Any) -> Iterator[Pins]:
    if not isinstance(pinned, dict):
        raise _refusal("invalid_option", f"`pinned` is not an object. {_FORMS}")
    ids, folds, keys = pinned.get("ids"), pinned.get("folds"), pinned.get("keys")
    if isinstance(ids, list):
        if not isinstance(folds, list) or len(folds) != len(ids) or pinned.keys() - {"ids", "folds", "keys"}:
            raise _refusal("invalid_option", f"`pinned` needs one fold for each of its ids. {_FORMS}")
        yield Pins(keys if isinstance(keys, list) and len(keys) > 1 else None, ids, folds)
    elif all(isinstance(pins, dict) for pins in pinned.values()):
        yield from (Pins([key], list(pins), list(pins.values())) for key, pins in pinned.items())
    else:
        yield Pins(None, list(pinned), list(pinned.values()))


def _find(pins: Pins, grouping: Grouping) -> Ints:
    """The group of each pin, or -1."""
    if not pins.ids:
        return np.zeros(0, np.intp)
    by_name = {key.name: key for key in grouping.ids}
    if pins.keys is None:
        found = np.array([_groups_of([key], [pins.ids], grouping) for key in grouping.ids])
        groups = found.max(axis=0)
        if len(unclear := np.flatnonzero(((found >= 0) & (found != groups)).any(axis=0))):
            detail = f"{quote(pins.ids[unclear[0]])} is an id of several keys. Say which: {{key: {{id: fold}}}}."
            raise _refusal("pin_conflict", detail)
        return np.asarray(groups)
    for name in pins.keys:
        if not isinstance(name, str) or name not in by_name:
            hint = nearest(str(name), by_name)
            raise _refusal("invalid_option", f"`pinned` names the key {quote(name)}, which `groups` lacks.{hint}")
    columns = [pins.ids]
    if len(pins.keys) > 1:
        if not all(isinstance(name, list) and len(name) == len(pins.keys) for name in pins.ids):
            raise _refusal("invalid_option", "Each of the `pinned` ids must be a list with one value per key.")
        columns = [list(column) for column in zip(*pins.ids, strict=True)]
    return _groups_of([by_name[name] for name in pins.keys], columns, grouping)


def _groups_of(keys: list[Ids], columns: list[list[Any]], grouping: Grouping) -> Ints:
    n_rows = len(grouping.codes)
    parts = [
        (np.concatenate([key.codes, _codes(key, ids)]), key.count + 2) for key, ids in zip(keys, columns, strict=True)
    ]
    codes, count = combine(parts)
    groups = np.full(count, -1)
    groups[codes[:n_rows]] = grouping.codes
    several = np.zeros(count, bool)
    several[codes[:n_rows][groups.take(codes[:n_rows]) != grouping.codes]] = True
    if len(unclear := np.flatnonzero(several[codes[n_rows:]])):
        detail = f"The pin of {quote(columns[0][unclear[0]])} fits several groups. Name a value of every key: "
        raise _refusal("pin_conflict", detail + '{"keys": [...], "ids": [[...], ...], "folds": [...]}.')
    return np.asarray(groups[codes[n_rows:]])


def _codes(key: Ids, ids: list[Any]) -> Ints:
    """The key's code for each id, or one past its code for a missing id."""
    pins = read_ids(Column("pinned", "pinned", from_values(ids)), normalize=key.normalized)
    places = pc.fill_null(pc.index_in(pins.texts, value_set=key.texts), key.count + 1).to_numpy()
    return np.asarray(np.append(places, key.count)[pins.codes])


def _fold_numbers(pins: Pins, names: tuple[Any, ...]) -> Ints:
    numbers = {spelling: number for number, name in enumerate(names) for spelling in (str(name), f"{name}.0")}
    folds = np.array([numbers.get(str(fold), -1) for fold in pins.folds], np.intp)
    if len(faulty := np.flatnonzero(folds < 0)):
        valid = some(names) if isinstance(names[0], str) else f"0 to {len(names) - 1}"
        pin = f"{quote(pins.ids[faulty[0]])} to {quote(pins.folds[faulty[0]])}"
        raise _refusal("invalid_option", f"`pinned` sends {pin}, but the folds are {valid}. Correct the pin.")
    return folds


def _refusal(code: str, detail: str) -> InvalidRequestError:
    return InvalidRequestError(code, "pinned", detail)
