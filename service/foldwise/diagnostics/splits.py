"""The description of each split."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from foldwise.diagnostics.audit import Audit
from foldwise.diagnostics.tally import SideTotals, Tally
from foldwise.plan import Layout
from foldwise.schemas import FinalTest, LabelTotals, SplitDiagnostics, TimeRange
from foldwise.values.labels import Classes
from foldwise.wording import shorten


class _Side:
    """One side's totals as the answer writes them. Each list has an entry per split."""

    def __init__(self, audit: Audit, totals: SideTotals) -> None:
        self._audit, self._totals = audit, totals
        self.rows: list[int] = totals.rows.tolist()
        self.groups: list[int | None] = [None] * len(self.rows) if totals.groups is None else totals.groups.tolist()

    @cached_property
    def weights(self) -> list[float]:
        return self._audit.amounts(self._totals.weight)

    @cached_property
    def times(self) -> list[TimeRange | None]:
        timeline, extent = self._audit.data.timeline, self._totals.extent
        assert timeline and extent
        ranges = zip(timeline.show(extent.first), timeline.show(extent.last), self.rows, strict=True)
        return [{"start": start, "end": end} if n_rows else None for start, end, n_rows in ranges]

    @cached_property
    def labels(self) -> list[LabelTotals]:
        """Empty for a side whose labels were not counted."""
        audit, content = self._audit, self._totals.content
        if content is None or not audit.data.labels:
            return []
        means = iter(content.means.T)
        by_label: dict[str, list[LabelTotals]] = {}
        for label in audit.data.labels:
            values: list[LabelTotals]
            if isinstance(label, Classes):
                columns, names = audit.listed_classes[label.name]
                values = [dict(zip(names, row, strict=True)) for row in audit.amounts(content.loads[:, columns])]
            else:
                values = [None if mean != mean else mean for mean in next(means).tolist()]
            by_label[shorten(label.name)] = values
        if len(audit.data.labels) == 1:
            return values
        return [dict(zip(by_label, row, strict=True)) for row in zip(*by_label.values(), strict=True)]


def describe_splits(audit: Audit) -> list[SplitDiagnostics]:
    described = []
    for repeat, (layout, tally) in enumerate(zip(audit.plan.layouts, audit.tallies, strict=True)):
        for split in _of_partition(audit, layout, tally):
            if audit.plan.repeated:
                split["repeat"] = repeat
            described.append(split)
    return described


def _of_partition(audit: Audit, layout: Layout, tally: Tally) -> Iterator[SplitDiagnostics]:
    sides = {name: _Side(audit, totals) for name, totals in tally.sides.items()}
    train, validation, test = sides["train"], sides.get("validation"), sides["test"]
    for at, n_unused in enumerate(tally.n_unused.tolist()):
        found = _counts(train, validation, test, at, n_unused)
        if audit.data.weights is not None:
            found["train_weight"] = train.weights[at]
            if validation:
                found["validation_weight"] = validation.weights[at]
            found["test_weight"] = test.weights[at]
        _add_names(found, layout, at)
        if train.labels:
            found["train_labels"] = train.labels[at]
        if validation and validation.labels:
            found["validation_labels"] = validation.labels[at]
        if test.labels:
            found["test_labels"] = test.labels[at]
        if timeline := audit.data.timeline:
            found["train_times"] = train.times[at]
            if validation:
                found["validation_times"] = validation.times[at]
            found["test_times"] = test.times[at]
            gap = tally.gaps[at]
            found["gap"] = gap if gap is None or timeline.scale == 1 else gap / timeline.scale
        if layout.boundaries:
            found["boundaries"] = layout.boundaries(at)
        yield found


def _counts(train: _Side, validation: _Side | None, test: _Side, at: int, n_unused: int) -> SplitDiagnostics:
    """Fields are in the order of the sides, which is also that of a table answer's columns."""
    if validation is None:
        return {
            "n_train": train.rows[at],
            "n_test": test.rows[at],
            "n_unused": n_unused,
            "n_train_groups": train.groups[at],
            "n_test_groups": test.groups[at],
        }
    return {
        "n_train": train.rows[at],
        "n_validation": validation.rows[at],
        "n_test": test.rows[at],
        "n_unused": n_unused,
        "n_train_groups": train.groups[at],
        "n_validation_groups": validation.groups[at],
        "n_test_groups": test.groups[at],
    }


def _add_names(found: SplitDiagnostics, layout: Layout, at: int) -> None:
    if layout.names is not None:
        names: list[Any] = [layout.names[bucket] for bucket in layout.scheme.tested[at].tolist()]
        if not layout.one_per_group:
            found["fold"] = names[0]
        elif len(names) == 1:
            found["group"] = names[0]
        else:
            found["groups"] = names
    if layout.name is not None:
        found["name"] = shorten(layout.name)


def describe_final_test(audit: Audit) -> FinalTest | None:
    if (totals := audit.tallies[0].final_test) is None:
        return None
    side = _Side(audit, totals)
    found: FinalTest = {"n_rows": side.rows[0], "n_groups": side.groups[0]}
    if side.labels:
        found["labels"] = side.labels[0]
    return found
