"""The description of a plan that every answer carries."""

from functools import reduce
from typing import TypedDict

import numpy as np

from foldwise.arrays import mean_and_std
from foldwise.dataset.model import Dataset
from foldwise.diagnostics.audit import Audit
from foldwise.diagnostics.balance import balances, worst
from foldwise.diagnostics.correlation import correlations
from foldwise.diagnostics.splits import describe_final_test, describe_splits
from foldwise.schemas import Balance, Diagnostics, DuplicateCounts, Entities, FinalTest, GroupSize, LabelDiagnostics
from foldwise.values.labels import Classes, Label
from foldwise.wording import shorten


class _Linking(TypedDict, total=False):
    keys: dict[str, int]
    duplicates: DuplicateCounts


class _Further(TypedDict, total=False):
    final_test: FinalTest
    per: Entities
    repeats: list[Balance]
    labels: list[LabelDiagnostics]
    icc: float | None
    effective_sample_size: float | None


def describe(audit: Audit) -> Diagnostics:
    data, by_repeat = audit.data, balances(audit)
    n_rows_untested, n_groups_untested = _never_tested(audit)
    return {
        "n_groups": data.groups.count if data.groups else None,
        "n_never_tested": n_rows_untested,
        "n_groups_never_tested": n_groups_untested if data.groups else None,
        "group_size": _group_size(audit),
        **_linking(data),
        "splits": describe_splits(audit),
        "balance": worst(by_repeat),
        **_further(audit, by_repeat),
    }


def _further(audit: Audit, by_repeat: list[Balance]) -> _Further:
    data = audit.data
    found: _Further = {}
    if final_test := describe_final_test(audit):
        found["final_test"] = final_test
    if data.entities:
        found["per"] = _entities(audit)
    if audit.plan.repeated:
        found["repeats"] = by_repeat
    if data.labels:
        found["labels"] = [_label(audit, label) for label in data.labels]
    if data.labels and data.groups:
        alike = correlations(data, data.groups, audit.n_bins)
        for label, correlation in zip(found["labels"], alike, strict=True):
            label["icc"], label["effective_sample_size"] = correlation
        highest = max(alike, key=lambda correlation: -np.inf if correlation.icc is None else correlation.icc)
        found["icc"], found["effective_sample_size"] = highest
    return found


def _entities(audit: Audit) -> Entities:
    entities, timeline = audit.data.entities, audit.data.timeline
    assert entities and timeline
    is_tested, n_tested, n_exposed = np.zeros(entities.count, bool), 0, 0
    last_ends = (end for tally in audit.tallies if (extent := tally.sides["train"].extent) for end in extent.last_end)
    for split, last_end in zip(audit.plan, last_ends, strict=True):
        rows = split.rows("test")
        is_tested[entities.codes.take(rows)] = True
        n_tested += len(rows)
        n_exposed += int(np.count_nonzero(timeline.starts.take(rows) <= last_end))
    return {
        "n_entities": entities.count,
        "n_never_tested": entities.count - int(np.count_nonzero(is_tested)),
        "share_of_test_rows_exposed": n_exposed / max(n_tested, 1),
    }


def _never_tested(audit: Audit) -> tuple[int, int]:
    """The rows and the groups that no split tests."""
    masks = [tally.tested for tally in audit.tallies if tally.tested is not None]
    if not masks:
        return 0, 0
    tested, groups = reduce(np.logical_or, masks), audit.data.groups
    n_rows = audit.data.n_rows - int(np.count_nonzero(tested))
    if not groups or not n_rows:
        return n_rows, 0
    seen = np.zeros(groups.count, bool)
    seen[groups.codes.take(np.flatnonzero(tested))] = True
    return n_rows, groups.count - int(np.count_nonzero(seen))


def _group_size(audit: Audit) -> GroupSize | None:
    data = audit.data
    if not data.groups:
        return None
    weights = data.table(data.groups).sizes
    least, most = audit.amounts(np.array([weights.min(), weights.max()]))
    mean, deviation = mean_and_std(weights * data.weight_unit)
    return {"min": least, "max": most, "mean": mean, "std": deviation}


def _linking(data: Dataset) -> _Linking:
    found: _Linking = {}
    if len(data.keys) > 1:
        found["keys"] = {shorten(key.name): key.count for key in data.keys}
    if data.duplicate_sets:
        members = np.bincount(data.duplicate_sets.codes)
        n_rows = int(members[members > 1].sum())
        found["duplicates"] = {
            "n_sets": int(np.count_nonzero(members > 1)),
            "n_rows": n_rows,
            "share_of_rows": n_rows / data.n_rows,
            "largest_set": int(members.max()),
        }
    return found


def _label(audit: Audit, label: Label) -> LabelDiagnostics:
    found: LabelDiagnostics = {"name": shorten(label.name), "kind": label.kind}
    count = label.strata(audit.n_bins).count
    if isinstance(label, Classes):
        _, names = audit.listed_classes[label.name]
        found["n_classes"], found["n_classes_listed"] = count, len(names)
    else:
        found["n_bins"] = count - 1 if label.n_missing else count
    return found
