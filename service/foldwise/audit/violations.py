"""Leaks as the answer lists them: exact counts, and bounded samples."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.audit.diagnostics import class_names
from foldwise.audit.leaks import Inspector, Leak, TimeRule
from foldwise.dataset.labels import Classes
from foldwise.dataset.model import Dataset
from foldwise.errors import quote, rows_text, shorten, some
from foldwise.plan import TEST, VALIDATION, Plan, Split, has_role

_SAMPLE = 10


def find_violations(inspector: Inspector, plan: Plan, rule: TimeRule, inner_rule: TimeRule) -> Iterator[dict[str, Any]]:
    for number in inspector.suspects(plan, rule):
        split = plan[number]
        for leak in inspector.leaks(split, rule):
            yield _describe(inspector.data, leak, split, {"split": number}, _title(split, number))
        for position, inner in enumerate(split.inner_splits()):
            for leak in inspector.leaks(inner, inner_rule, split):
                title = _title(inner, position) if inner.name else f"{_title(split, number)}, inner split {position}"
                yield _describe(inspector.data, leak, inner, {"split": number, "inner": position}, title)


def _title(split: Split, number: int) -> str:
    return f"split {quote(split.name) if split.name else number}"


def _describe(data: Dataset, leak: Leak, split: Split, place: dict[str, int], title: str) -> dict[str, Any]:
    held_out = has_role(split.roles, TEST | VALIDATION)
    grouping = leak.grouping or (data.groups if data.keys else None)
    n_groups, names = 0, []
    if grouping and len(leak.exposed):
        groups = np.flatnonzero(np.bincount(grouping.codes.take(leak.exposed)))
        sampled = np.zeros(grouping.count, bool)
        sampled[groups[:_SAMPLE]] = True
        rows = np.concatenate([leak.sources, leak.exposed]) if leak.grouping else leak.exposed
        rows = grouping.spellings(rows[sampled.take(grouping.codes.take(rows))])
        n_groups, names = (
            len(groups),
            grouping.names(rows[np.argsort(grouping.codes[rows], kind="stable")][: 2 * _SAMPLE]),
        )
    violation = {
        "kind": leak.kind,
        **place,
        "key": leak.key and shorten(leak.key),
        "n_groups": n_groups,
        "n_test_rows": len(leak.exposed),
        "share_of_test_rows": min(len(leak.exposed) / max(int(np.count_nonzero(held_out)), 1), 1.0),
        "n_train_rows": len(leak.sources),
        "groups": names,
        "rows": leak.exposed[:_SAMPLE].tolist(),
        "train_rows": leak.sources[:_SAMPLE].tolist(),
    }
    label = next((label for label in data.labels if isinstance(label, Classes)), None)
    if label and len(leak.exposed):
        violation["class_shares"] = _class_shares(label, leak, held_out)
    if split.name:
        violation["name"] = shorten(split.name)
    return violation | {"message": f"In {title}, {_sentence(leak, n_groups, names)}"}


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


def _sentence(leak: Leak, n_groups: int, names: list[Any]) -> str:
    if leak.kind == "empty_side":
        return f"the {leak.key} side is empty."
    if leak.kind == "group_overlap":
        return f"{n_groups:,} of the groups in {quote(leak.key)} are on two sides, among them {some(names[:5])}."
    rows = f"{len(leak.exposed):,} ({rows_text(leak.exposed)})"
    if leak.key == "inner":
        return f"some rows are not in the outer training side: {rows}."
    if leak.kind == "row_overlap":
        return f"some rows are on two sides: {rows}."
    if leak.kind == "duplicate_overlap":
        return f"some test rows have a duplicate in training, by `{leak.key}`: {rows}."
    return f"some test rows are not clear in time of training {rows_text(leak.sources)}: {rows}."
