"""Leaks as the answer lists them: exact counts, and bounded samples."""

from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

import numpy as np

from foldwise.dataset.model import Dataset
from foldwise.leaks.check import Leak
from foldwise.leaks.inspector import Inspector
from foldwise.plan import Plan, Split
from foldwise.roles import TEST, VALIDATION, has_role
from foldwise.schemas import Violation
from foldwise.values.labels import Classes, class_names
from foldwise.wording import quote, shorten

_SAMPLE = 10


class _Place(TypedDict):
    split: int
    inner: NotRequired[int]


class _Extras(TypedDict, total=False):
    class_shares: dict[str, float]
    name: str


def find_violations(plan: Plan, outer: Inspector, nested: Inspector) -> Iterator[Violation]:
    for number in outer.suspects(plan):
        split = plan[number]
        for leak in outer.leaks(split):
            yield _describe(outer.data, leak, split, {"split": number}, _title(split, number))
        for position, inner in enumerate(split.inner_splits()):
            for leak in nested.leaks(inner, split):
                title = _title(inner, position) if inner.name else f"{_title(split, number)}, inner split {position}"
                yield _describe(outer.data, leak, inner, {"split": number, "inner": position}, title)


def _title(split: Split, number: int) -> str:
    return f"split {quote(split.name) if split.name else number}"


def _describe(data: Dataset, leak: Leak, split: Split, place: _Place, title: str) -> Violation:
    held_out = has_role(split.roles, TEST | VALIDATION)
    n_groups, names = _groups_touched(data, leak)
    extras: _Extras = {}
    label = next((label for label in data.labels if isinstance(label, Classes)), None)
    if label and len(leak.exposed):
        extras["class_shares"] = _class_shares(label, leak, held_out)
    if split.name:
        extras["name"] = shorten(split.name)
    return {
        "kind": leak.check.kind,
        **place,
        "key": leak.key and shorten(leak.key),
        "n_groups": n_groups,
        "n_test_rows": len(leak.exposed),
        "share_of_test_rows": min(len(leak.exposed) / max(int(np.count_nonzero(held_out)), 1), 1.0),
        "n_train_rows": len(leak.sources),
        "groups": names,
        "rows": leak.exposed[:_SAMPLE].tolist(),
        "train_rows": leak.sources[:_SAMPLE].tolist(),
        **extras,
        "message": f"In {title}, {leak.check.sentence(leak, n_groups, names)}",
    }


def _groups_touched(data: Dataset, leak: Leak) -> tuple[int, list[Any]]:
    """How many there are, and the spellings of the first few."""
    grouping = leak.grouping or (data.groups if data.keys else None)
    if grouping is None or not len(leak.exposed):
        return 0, []
    groups = np.flatnonzero(np.bincount(grouping.codes.take(leak.exposed)))
    sampled = np.zeros(grouping.count, bool)
    sampled[groups[:_SAMPLE]] = True
    rows = np.concatenate([leak.sources, leak.exposed]) if leak.grouping else leak.exposed
    rows = grouping.spellings(rows[sampled.take(grouping.codes.take(rows))])
    by_group = rows[np.argsort(grouping.codes[rows], kind="stable")]
    return len(groups), grouping.names(by_group[: 2 * _SAMPLE])


def _class_shares(label: Classes, leak: Leak, held_out: Any) -> dict[str, float]:
    """The share of each class's test rows that is affected; the worst, if there are many classes."""
    exposed = np.zeros(len(held_out), bool)
    exposed[leak.exposed] = True
    entries = label.entries
    rows: Any = slice(None) if entries.rows is None else entries.rows
    tested, affected = (
        np.bincount(entries.codes[mask[rows]], minlength=entries.count) for mask in (held_out, exposed & held_out)
    )
    present = np.flatnonzero(tested)
    shares = affected[present] / tested[present]
    worst = np.sort(np.argsort(-shares, kind="stable")[: 2 * _SAMPLE])
    return dict(zip(class_names(label, present[worst]), shares[worst].tolist(), strict=True))
