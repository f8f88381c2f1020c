"""`pinned` as the caller wrote it, matched with the ids of the data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from foldwise.arrays import Ints, Mask, combine
from foldwise.dataset.groups import Grouping
from foldwise.dataset.id_space import NUMBER
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.values.columns import from_values
from foldwise.values.ids import Ids
from foldwise.wording import nearest, quote

_FORMS = 'Send {id: fold}, {key: {id: fold}}, or the `groups` of an earlier answer: {"ids": [...], "folds": [...]}.'
_GUARDED = re.compile(r"'\s*[=+\-@＝＋－＠]")  # as our CSV answers write an id that a spreadsheet would run


class _Written(NamedTuple):
    keys: list[Any] | None  # None: whichever key has the id
    ids: list[Any]
    folds: list[Any]


@dataclass(frozen=True)
class Pins:
    ids: list[Any]
    folds: list[Any]
    groups: Ints  # a column per pin: the group of each of its ids, or -1
    absent: list[tuple[list[Any], Any]]  # an id per key, and the fold, of the pins that a later request may need

    @property
    def found(self) -> Mask:
        return np.asarray((self.groups >= 0).any(axis=0))


def match_pins(pinned: Any, data: Dataset) -> Pins:
    grouping = data.groups
    if grouping is None or not grouping.ids:
        raise pin_refusal("missing_column", "`pinned` names groups by their ids, so it needs `groups`.")
    ids, folds, groups, absent = [], [], [], []
    for written in _sets(pinned):
        found, missed = _match(written, grouping, data)
        ids += written.ids
        folds += written.folds
        groups.append(found)
        absent += [(values, written.folds[pin]) for pin, values in missed]
    return Pins(ids, folds, np.hstack(groups), absent)


def count_pins(pinned: Any) -> int:
    return sum(len(written.ids) for written in _sets(pinned)) if pinned else 0


def inner_pins(pinned: Any, number: int, n_splits: int) -> dict[str, Any] | None:
    """The pins of one split's inner folds, from the `groups` of a nested result."""
    inner = pinned["inner"]
    folds = inner[number] if isinstance(inner, list) and len(inner) == n_splits else None
    if not isinstance(folds, list) or len(folds) != len(pinned["ids"]):
        return None
    kept = [pin for pin, fold in enumerate(folds) if fold is not None]
    return {
        "keys": pinned.get("keys"),
        "ids": [pinned["ids"][pin] for pin in kept],
        "folds": [folds[pin] for pin in kept],
    }


def is_nested(pinned: Any) -> bool:
    return isinstance(pinned, dict) and isinstance(pinned.get("ids"), list) and "inner" in pinned


def pin_refusal(code: str, detail: str) -> InvalidRequestError:
    return InvalidRequestError(code, "pinned", detail)


def _sets(pinned: Any) -> Iterator[_Written]:
    if not isinstance(pinned, dict):
        raise pin_refusal("invalid_option", f"`pinned` is not an object. {_FORMS}")
    ids, folds, keys = pinned.get("ids"), pinned.get("folds"), pinned.get("keys")
    if isinstance(ids, list):
        if not isinstance(folds, list) or len(folds) != len(ids) or pinned.keys() - {"ids", "folds", "keys", "inner"}:
            raise pin_refusal("invalid_option", f"`pinned` needs one fold for each of its ids. {_FORMS}")
        yield _Written(keys if isinstance(keys, list) and len(keys) > 1 else None, ids, folds)
    elif all(isinstance(pins, dict) for pins in pinned.values()):
        yield from (_Written([key], list(pins), list(pins.values())) for key, pins in pinned.items())
    else:
        yield _Written(None, list(pinned), list(pinned.values()))


def _match(written: _Written, grouping: Grouping, data: Dataset) -> tuple[Ints, list[tuple[int, list[Any]]]]:
    """Keys x pins: the groups that they name. Then the pins with an id that the data lacks, and their id per key."""
    keys = grouping.ids
    groups = np.full((len(keys), len(written.ids)), -1)
    if not written.ids:
        return groups, []
    if written.keys is None and len(keys) > 1:
        groups[0], position = _in_any_key(written.ids, grouping)
        missed = np.flatnonzero(groups[0] < 0).tolist()
        return groups, [
            (pin, [written.ids[pin] if at == position else None for at in range(len(keys))]) for pin in missed
        ]
    columns = _by_key(written, keys)
    if data.options.combine_groups == "composite" and len(keys) > 1:
        groups[0] = _as_one_id(columns, grouping, data)
        lacking = (groups[0] < 0) & (len(columns) == len(keys))
    else:
        lacking = np.zeros(len(written.ids), bool)
        has_an_id = np.array([any(name is not None for name in ids) for ids in zip(*columns.values(), strict=True)])
        for position, ids in columns.items():
            groups[position] = _in_own_key(position, ids, grouping, data)
            # Beside other ids, null only says that this key is not pinned.
            unnamed = np.array([name is None for name in ids])
            groups[position, unnamed & has_an_id] = -1
            lacking |= (groups[position] < 0) & ~unnamed
    missed = np.flatnonzero(lacking).tolist()
    return groups, [(pin, [columns[at][pin] if at in columns else None for at in range(len(keys))]) for pin in missed]


def _by_key(written: _Written, keys: tuple[Ids, ...]) -> dict[int, list[Any]]:
    """The pins' ids by the position of their key."""
    if written.keys is None:
        return {0: written.ids}
    names = [key.name for key in keys]
    for name in written.keys:
        if name not in names:
            hint = nearest(str(name), names)
            raise pin_refusal("invalid_option", f"`pinned` names the key {quote(name)}, which `groups` lacks.{hint}")
    if len(written.keys) == 1:
        return {names.index(written.keys[0]): written.ids}
    if not all(isinstance(name, list) and len(name) == len(written.keys) for name in written.ids):
        raise pin_refusal("invalid_option", "Each of the `pinned` ids must be a list with one value per key.")
    return dict(zip(map(names.index, written.keys), map(list, zip(*written.ids, strict=True)), strict=True))


def _in_any_key(ids: list[Any], grouping: Grouping) -> tuple[Ints, int]:
    """The groups of the ids; and the key that has most of them, to which the absent ones are taken to belong."""
    found = np.array([_groups_of([(key, ids)], grouping) for key in grouping.ids])
    groups = found.max(axis=0)
    if len(unclear := np.flatnonzero(((found >= 0) & (found != groups)).any(axis=0))):
        detail = f"{quote(ids[unclear[0]])} is an id of several keys. Say which: {{key: {{id: fold}}}}."
        raise pin_refusal("pin_conflict", detail)
    return np.asarray(groups), int((found >= 0).sum(axis=1).argmax())


def _in_own_key(position: int, ids: list[Any], grouping: Grouping, data: Dataset) -> Ints:
    """An id that keys share is also found where it now stands in another of them."""
    groups = _groups_of([(grouping.ids[position], ids)], grouping)
    for key in grouping.ids:
        if key is not grouping.ids[position] and (sought := (groups < 0) & _are_shared(ids, data)).any():
            groups[sought] = _groups_of([(key, [ids[pin] for pin in np.flatnonzero(sought)])], grouping)
    return groups


def _as_one_id(columns: dict[int, list[Any]], grouping: Grouping, data: Dataset) -> Ints:
    keys = [grouping.ids[position] for position in columns]
    groups = _groups_of(list(zip(keys, columns.values(), strict=True)), grouping)
    if len(keys) == 2:
        first, second = columns.values()
        mirrored = _groups_of([(keys[0], second), (keys[1], first)], grouping)
        groups = np.where((groups < 0) & _are_shared(first, data) & _are_shared(second, data), mirrored, groups)
    return groups


def _are_shared(ids: list[Any], data: Dataset) -> Mask:
    space = data.options.id_space
    if space is None:
        return np.array([isinstance(name, str) and not re.match(NUMBER, name) for name in ids])
    return np.array([space == "shared" and name is not None for name in ids])


def _groups_of(sought: list[tuple[Ids, list[Any]]], grouping: Grouping) -> Ints:
    """The group that has each combination of ids, or -1."""
    n_rows = len(grouping.codes)
    codes, count = combine([(np.concatenate([key.codes, _codes(key, ids)]), key.count + 2) for key, ids in sought])
    groups = np.full(count, -1)
    groups[codes[:n_rows]] = grouping.codes
    several = np.zeros(count, bool)
    several[codes[:n_rows][groups.take(codes[:n_rows]) != grouping.codes]] = True
    groups = np.where(several, -1, groups)[codes[n_rows:]]
    unclear = [pin for pin in np.flatnonzero(several[codes[n_rows:]]) if sought[0][1][pin] is not None]
    if unclear:
        detail = f"The pin of {quote(sought[0][1][unclear[0]])} fits several groups. Name a value of every key: "
        raise pin_refusal("pin_conflict", detail + '{"keys": [...], "ids": [[...], ...], "folds": [...]}.')
    return np.asarray(groups)


def _codes(key: Ids, ids: list[Any]) -> Ints:
    codes = key.find(from_values(ids))
    guarded = [pin for pin in np.flatnonzero(codes > key.count) if _GUARDED.match(str(ids[pin]))]
    if guarded:
        codes[guarded] = key.find(from_values([ids[pin][1:] for pin in guarded]))
    return codes
