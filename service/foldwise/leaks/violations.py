"""Leaks as the answer lists them: exact counts, and bounded samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np

from foldwise.arrays import Ints
from foldwise.dataset.model import Dataset
from foldwise.leaks.check import Leak
from foldwise.leaks.inspector import Inspector
from foldwise.plan import Placed, Plan, Split
from foldwise.roles import TEST, TRAIN, TWO_SIDES, VALIDATION, has_role
from foldwise.schemas import Violation
from foldwise.values.labels import Classes, class_names
from foldwise.wording import percent, quote, rows_text, shorten

SAMPLE = 10


class _Place(TypedDict):
    split: int
    inner: NotRequired[int]


class _Extras(TypedDict, total=False):
    class_shares: dict[str, float]
    part: str
    file: str
    train_part: str
    train_file: str
    name: str


@dataclass(frozen=True)
class Lister:
    """`most_rows` is how many rows of each side a violation lists; None for all."""

    outer: Inspector
    nested: Inspector
    most_rows: int | None = SAMPLE

    def of_plan(self, plan: Plan) -> Iterator[Violation]:
        for number, split in self.outer.suspect_splits(plan):
            for leak in self.outer.leaks(split):
                yield self._describe(leak, split, {"split": number}, _title(split, number))
            for position, inner in enumerate(split.inner_splits()):
                for leak in self.nested.leaks(inner, split):
                    title = (
                        _title(inner, position) if inner.name else f"{_title(split, number)}, inner split {position}"
                    )
                    yield self._describe(leak, inner, {"split": number, "inner": position}, title)

    def between(self, earlier: Placed, later: Placed) -> Iterator[Violation]:
        """Rows go by their numbers within each table."""
        roles = np.zeros(self.outer.data.n_rows, np.int8)
        roles[earlier.start : earlier.stop], roles[later.start : later.stop] = TRAIN, TEST
        split = Split(roles, TWO_SIDES, None, None)
        for leak in self.outer.leaks(split):
            found = self._describe(leak, split, {"split": 0}, "")
            own = leak._replace(exposed=leak.exposed - later.start, sources=leak.sources - earlier.start)
            found["rows"], found["train_rows"] = self._listed(own.exposed), self._listed(own.sources)
            found["part"], found["train_part"] = shorten(later.name, 200), shorten(earlier.name, 200)
            if later.file and earlier.file:
                found["file"], found["train_file"] = shorten(later.file, 200), shorten(earlier.file, 200)
            found["message"] = (
                f"Between {quote(earlier.title)} and {quote(later.title)}, "
                f"{leak.check.sentence(own, found['n_groups'], found['groups'])} That is "
                f"{percent(found['share_of_test_rows'])} of the rows of {quote(later.title)}: "
                f"its {rows_text(own.exposed)}."
            )
            yield found

    def _listed(self, rows: Ints) -> list[int]:
        return list(rows[: self.most_rows].tolist())

    def _describe(self, leak: Leak, split: Split, place: _Place, title: str) -> Violation:
        data = self.outer.data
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
            "rows": self._listed(leak.exposed),
            "train_rows": self._listed(leak.sources),
            **extras,
            "message": f"In {title}, {leak.check.sentence(leak, n_groups, names)}",
        }


def _title(split: Split, number: int) -> str:
    return f"split {quote(split.name) if split.name else number}"


def _groups_touched(data: Dataset, leak: Leak) -> tuple[int, list[Any]]:
    """How many there are, and the spellings of the first few."""
    grouping = leak.grouping or (data.groups if data.keys else None)
    if grouping is None or not len(leak.exposed):
        return 0, []
    groups = np.flatnonzero(np.bincount(grouping.codes.take(leak.exposed)))
    sampled = np.zeros(grouping.count, bool)
    sampled[groups[:SAMPLE]] = True
    rows = np.concatenate([leak.sources, leak.exposed]) if leak.grouping else leak.exposed
    rows = grouping.spellings(rows[sampled.take(grouping.codes.take(rows))])
    by_group = rows[np.argsort(grouping.codes[rows], kind="stable")]
    return len(groups), grouping.names(by_group[: 2 * SAMPLE])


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
    worst = np.sort(np.argsort(-shares, kind="stable")[: 2 * SAMPLE])
    return dict(zip(class_names(label, present[worst]), shares[worst].tolist(), strict=True))
