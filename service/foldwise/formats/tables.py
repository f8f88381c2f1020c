"""An answer as a table: a row for each input row, group, split or model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import to_json

from foldwise.answer import Answer, ModelsScored, SplitsChecked, SplitsMade, TableInspected
from foldwise.arrays import Ints
from foldwise.errors import InvalidRequestError
from foldwise.given.parts import place
from foldwise.listing import split_columns
from foldwise.schemas import Finding, ScoresAnswer
from foldwise.table_back import with_columns
from foldwise.values.columns import MIXED, as_text, decoded, single, to_values
from foldwise.wording import shorten


def answer_table(answer: Answer) -> pa.Table:
    if isinstance(answer, ModelsScored):
        return _of_scores(answer.body)
    if isinstance(answer, TableInspected):
        findings = [{**finding, "within": ", ".join(finding["within"])} for finding in answer.body["findings"]]
        return pa.table({name: [finding.get(name) for finding in findings] for name in Finding.__annotations__})
    if isinstance(answer, SplitsChecked) and answer.output == "rows":
        return _of_violations(answer)
    if isinstance(answer, SplitsChecked) or answer.output == "diagnostics":
        splits = answer.body["diagnostics"]["splits"]
        return _of_records([{"split": number, **split} for number, split in enumerate(splits)])
    if answer.output == "table":
        return callers_table(answer)
    name = answer.back.column if answer.back else None
    if answer.groups:
        ids, folds = answer.groups
        names = ["group"] if len(ids) == 1 else list(ids)
        columns = [as_text(column) if column.type == MIXED else column for column in ids.values()]
        return pa.table([*columns, folds], [*names, name or "fold"])
    return pa.table({"row": np.arange(answer.body["n_rows"]), **split_columns(answer.plan, name)})


def callers_table(answer: SplitsMade) -> pa.Table:
    """Folds are plain values here, as a column of the caller's own would be."""
    assert answer.back
    table = answer.back.original.table()
    if len(set(table.column_names)) < table.num_columns:
        detail = "Two columns of the table have the same name, so one would be lost. Rename one."
        raise InvalidRequestError("ambiguous_column", "output", detail)
    for name in [field.name for field in table.schema if field.type == MIXED]:
        table = with_columns(table, {name: cell_texts(single(table[name]))})
    added = {name: decoded(column) for name, column in answer.added.items()}
    table = with_columns(table, added)
    return table if answer.only_rows is None else table.take(answer.only_rows)


def cell_texts(column: pa.Array) -> pa.Array:
    """Values as text. Lists and objects are written as JSON."""
    column = single(decoded(column))
    if column.type != MIXED and not pa.types.is_nested(column.type):
        return as_text(column)
    values = to_values(column) if column.type == MIXED else column.to_pylist()
    texts = [
        value if value is None or isinstance(value, str) else to_json(value, fallback=str, bytes_mode="hex")
        for value in values
    ]
    return pa.array(texts, pa.large_string())


def _of_violations(answer: SplitsChecked) -> pa.Table:
    """A row for each offending row: the held-out ones, then those that tell of them."""
    data, violations = answer.dataset(), answer.body["violations"]
    parts = (
        {shorten(part.name, 200): part for part in place(data.options.parts, data.n_rows)} if data.options.parts else {}
    )
    about: list[dict[str, Any]] = []
    listed: list[Ints] = [np.zeros(0, np.int64)]
    for found in violations:
        for side, rows, part in (
            ("test", found["rows"], found.get("part")),
            ("train", found["train_rows"], found.get("train_part")),
        ):
            where = {"part": parts[part].title} if part else {"split": found["split"], "inner": found.get("inner")}
            about.append(
                {
                    **where,
                    "kind": found["kind"],
                    "key": found["key"],
                    "side": side,
                    "start": parts[part].start if part else 0,
                }
            )
            listed.append(np.array(rows, np.int64))
    types = {"part": pa.string()} if parts else {"split": pa.int64(), "inner": pa.int64()}
    types |= dict.fromkeys(["kind", "key", "side"], pa.string())
    owners = np.repeat(np.arange(len(about)), list(map(len, listed[1:])))
    columns = {name: pa.array([one[name] for one in about], kind).take(owners) for name, kind in types.items()}
    columns["row"] = own_rows = np.concatenate(listed)
    rows_in_all = own_rows + np.array([one["start"] for one in about], np.int64).take(owners)
    for key in (ids for grouping in data.keys for ids in grouping.ids):
        name = "group" if key.name in ("groups", *columns) else key.name
        columns[name] = cell_texts(key.sent).take(key.spellings.take(rows_in_all))
    return pa.table(columns)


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
