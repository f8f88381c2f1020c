"""The report: one self-contained page, whose size does not grow with the rows or the splits."""

import json
from functools import cache
from typing import Any

import jinja2
import numpy as np

from foldwise.answer import Answer, ModelsScored, TableInspected, violations_of
from foldwise.dataset.model import Dataset
from foldwise.formats import summary
from foldwise.formats.diagram import diagram
from foldwise.formats.fold_map import fold_map
from foldwise.schemas import ScoresAnswer, SplitDiagnostics, Violation
from foldwise.values.labels import Classes, class_names
from foldwise.wording import shorten

_MOST_SPLITS = 24
_MOST_CLASSES = 8
_MOST_LABELS = 3
_MOST_NOTES = 20


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("foldwise.formats", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template("report.html")


def render(answer: Answer) -> str:
    page = {
        "body": answer.body,
        "headline": summary.headline(answer),
        "facts": summary.facts(answer),
        "most_notes": _MOST_NOTES,
    }
    if isinstance(answer, ModelsScored):
        return _template().render(page, tables=summary.score_tables(answer.body), intervals=_intervals(answer.body))
    if isinstance(answer, TableInspected):
        findings = [(found, summary.finding_lines(found)) for found in answer.body["findings"]]
        return _template().render(
            page, findings=findings, request=json.dumps(answer.body["request"], indent=2, ensure_ascii=False)
        )
    data, diagnostics = answer.dataset(), answer.body["diagnostics"]
    numbers = _shown(answer.body["n_splits"], violations_of(answer))
    splits = [diagnostics["splits"][number] for number in numbers]
    largest = max(max(split["n_test"] for split in splits), 1)
    return _template().render(
        page,
        n_shown=len(numbers),
        diagram=diagram(data, answer.plan, numbers),
        map=fold_map(data, answer.plan, numbers),
        sizes=summary.split_table(diagnostics, numbers),
        bars=[split["n_test"] / largest for split in splits],
        labels=_class_shares(data, numbers, splits),
    )


def _shown(n_splits: int, violations: list[Violation]) -> list[int]:
    """Every split if there are few; else the first that leak, and an even sample."""
    if n_splits <= _MOST_SPLITS:
        return list(range(n_splits))
    leaking = sorted({violation["split"] for violation in violations} - {n_splits})[: _MOST_SPLITS // 2]
    room = _MOST_SPLITS - len(leaking)
    return sorted({*leaking, *(step * (n_splits - 1) // (room - 1) for step in range(room))})


def _class_shares(data: Dataset, numbers: list[int], splits: list[SplitDiagnostics]) -> list[dict[str, Any]]:
    """For each label of classes: the commonest classes' shares of each test side, and of all rows."""
    tables = []
    for label in [label for label in data.labels if isinstance(label, Classes)][:_MOST_LABELS]:
        entries, weights = label.entries, data.weights
        is_per_row = weights is None or entries.rows is None
        totals = np.bincount(entries.codes, weights if is_per_row else np.asarray(weights)[entries.rows])
        common = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
        counts: list[Any] = [split["test_labels"] for split in splits]
        if len(data.labels) > 1:
            counts = [by_label[shorten(label.name)] for by_label in counts]
        shares = totals[common] / (data.n_rows if weights is None else weights.sum())
        targets = {
            name: share for name, share in zip(class_names(label, common), shares, strict=True) if name in counts[0]
        }
        rows = [
            (number, [held[name] / (split.get("test_weight", split["n_test"]) or 1) for name in targets])
            for number, split, held in zip(numbers, splits, counts, strict=True)
        ]
        tables.append({"name": shorten(label.name), "n_classes": entries.count, "targets": targets, "rows": rows})
    return tables


def _intervals(body: ScoresAnswer) -> list[dict[str, Any]]:
    """Each model's mean and intervals, as shares of one axis."""
    marks = {
        name: {"mean": [model["mean"]], "ci": model["ci"] or [], "naive_ci": model["naive_ci"] or []}
        for name, model in body["models"].items()
    }
    values = [value for model in marks.values() for mark in model.values() for value in mark]
    low, width = min(values), (max(values) - min(values)) or 1
    return [
        {"name": shorten(name, 22), **{kind: [(value - low) / width for value in mark] for kind, mark in model.items()}}
        for name, model in marks.items()
    ]
