"""The report: one self-contained page, whose size does not grow with the rows or the splits."""

from functools import cache
from typing import Any

import jinja2
import numpy as np

from foldwise.answer import Answer
from foldwise.audit.diagnostics import class_names
from foldwise.dataset.labels import Classes
from foldwise.dataset.model import Dataset
from foldwise.errors import shorten
from foldwise.formats import summary
from foldwise.formats.diagram import diagram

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
    body = answer.body
    page = {"body": body, "headline": summary.headline(body), "facts": summary.facts(body), "most_notes": _MOST_NOTES}
    if answer.plan is None:
        return _template().render(page, tables=summary.score_tables(body), intervals=_intervals(body))
    data, numbers = answer.dataset(), _shown(body)
    splits = [body["diagnostics"]["splits"][number] for number in numbers]
    largest = max(max(split["n_test"] for split in splits), 1)
    return _template().render(
        page,
        n_shown=len(numbers),
        diagram=diagram(data, answer.plan, numbers),
        sizes=summary.split_table(body, numbers),
        bars=[split["n_test"] / largest for split in splits],
        labels=_class_shares(data, numbers, splits),
    )


def _shown(body: dict[str, Any]) -> list[int]:
    """Every split if there are few; else the first that leak, and an even sample."""
    n_splits = body["n_splits"]
    if n_splits <= _MOST_SPLITS:
        return list(range(n_splits))
    leaking = sorted({violation["split"] for violation in body.get("violations", ())})[: _MOST_SPLITS // 2]
    room = _MOST_SPLITS - len(leaking)
    return sorted({*leaking, *(step * (n_splits - 1) // (room - 1) for step in range(room))})


def _class_shares(data: Dataset, numbers: list[int], splits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each label of classes: the commonest classes' shares of each test side, and of all rows."""
    tables = []
    for label in [label for label in data.labels if isinstance(label, Classes)][:_MOST_LABELS]:
        entries, weights = label.entries, data.weights
        totals = np.bincount(
            entries.codes, weights if weights is None or entries.rows is None else weights[entries.rows]
        )
        common = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
        counts = [
            split["test_labels"] if len(data.labels) == 1 else split["test_labels"][shorten(label.name)]
            for split in splits
        ]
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


def _intervals(body: dict[str, Any]) -> list[dict[str, Any]]:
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
