"""An answer as a table: a row for each input row, group, split or model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.answer import Answer, ModelsScored, SplitsChecked
from foldwise.listing import split_columns
from foldwise.schemas import ScoresAnswer
from foldwise.values.columns import MIXED, as_text


def answer_table(answer: Answer) -> pa.Table:
    if isinstance(answer, ModelsScored):
        return _of_scores(answer.body)
    if isinstance(answer, SplitsChecked) or answer.output == "diagnostics":
        splits = answer.body["diagnostics"]["splits"]
        return _of_records([{"split": number, **split} for number, split in enumerate(splits)])
    if answer.groups:
        ids, folds = answer.groups
        names = ["group"] if len(ids) == 1 else list(ids)
        columns = [as_text(column) if column.type == MIXED else column for column in ids.values()]
        return pa.table([*columns, folds], [*names, "fold"])
    return pa.table({"row": np.arange(answer.body["n_rows"]), **split_columns(answer.plan)})


def _of_scores(body: ScoresAnswer) -> pa.Table:
    rows: list[dict[str, Any]] = [{"model": name, **summary} for name, summary in body["models"].items()]
    for pair in body["comparisons"]:
        first, second = pair["models"]
        rows.append({"model": first, "minus": second, "mean": pair["mean_difference"], **pair})
    return _of_records(rows)


def _of_records(records: list[dict[str, Any]]) -> pa.Table:
    rows = [dict(_cells(record)) for record in records]
    names = {name: None for row in rows for name in row}
    return pa.table({name: pa.array([row.get(name) for row in rows]) for name in names})


def _cells(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """A record's single values, with ranges and tests spread over columns."""
    for name, value in record.items():
        if name in ("ci", "naive_ci"):
            yield from zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True)
        elif name in ("group", "fold"):
            yield name, None if value is None else str(value)
        elif isinstance(value, dict) and not name.endswith(("_labels", "_balance")):
            yield from ((f"{name}_{part}", entry) for part, entry in value.items())
        elif not isinstance(value, dict | list) and name != "mean_difference":
            yield name, value


def batches_of(table: pa.Table, n_cells: int) -> list[pa.RecordBatch]:
    return list(table.to_batches(max(n_cells // max(table.num_columns, 1), 1024)))
