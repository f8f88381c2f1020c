"""POST /inspect: a whole table in, what could leak in it out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.answer import Shape, TableInspected
from foldwise.arrays import Ints
from foldwise.dataset.model import Dataset
from foldwise.dataset.read import count_rows, read_dataset
from foldwise.engine.next_request import SIMILAR, Lead, next_request
from foldwise.errors import FoldwiseError, InvalidRequestError, TooLargeError
from foldwise.given import read_plan
from foldwise.given.columns import names_the_sides
from foldwise.given.size import check_size
from foldwise.leaks.inspector import Inspector
from foldwise.leaks.time_rule import TimeRule
from foldwise.limits import Limits, MemoryLimitError
from foldwise.notices import warning
from foldwise.options import DatasetOptions, GivenOptions, InspectOptions
from foldwise.plan import Plan
from foldwise.request import TABLE, Request
from foldwise.roles import TEST, VALIDATION, has_role
from foldwise.schemas import Finding, InspectAnswer, Notice
from foldwise.suspicions.find import Suspicion, find, long_texts
from foldwise.values.columns import as_text, mask_of
from foldwise.wording import percent, quote

_MOST_COLUMNS = 1000
_MOST_TEXTS = 3  # columns that are searched for similar texts


def run(request: Request, limits: Limits, shape: Shape) -> TableInspected:
    options = InspectOptions.parse(request.options)
    if TABLE not in request.columns:
        detail = 'There is no table to inspect. Send a file, or JSON such as {"table": {"id": [...], "x": [...]}}.'
        raise InvalidRequestError("no_columns", TABLE, detail)
    n_rows = count_rows(request, None, limits)
    request = _with_unnamed_split(request, options)
    table = request.columns[TABLE] | request.columns.get("labels", {})
    if len(table) > _MOST_COLUMNS:
        raise TooLargeError("too_many_columns", TABLE, f"The table has over {_MOST_COLUMNS:,} columns. Send fewer.")
    plan = None
    if options.parts or request.columns.keys() & {"folds", "splits"}:
        plan = read_plan(request, GivenOptions(parts=options.parts), n_rows, limits)
        check_size(len(plan), n_rows, limits)
    warnings: list[Notice] = []
    suspicions = find(table, list(request.columns.get("labels", ())), _parts(options, plan))
    leads = [_lead(suspicion, table, plan, limits) for suspicion in suspicions]
    leads += _similar_texts(table, plan, limits, warnings)
    leads = [lead for lead in leads if lead.finding["kind"] != "time" or lead.finding["crosses_split"] is not False]
    leads.sort(key=lambda lead: (lead.finding["crosses_split"] is False, lead.finding["kind"] == "time"))
    body: InspectAnswer = {
        "n_rows": n_rows,
        "n_columns": len(table),
        "findings": [lead.finding for lead in leads],
        "request": next_request(leads, request, has_split=plan is not None),
        "warnings": warnings,
    }
    return TableInspected(body)


def _with_unnamed_split(request: Request, options: InspectOptions) -> Request:
    """A column that holds train and test is the split, if no other is given. It is no evidence either way."""
    table = request.columns[TABLE]
    sides = [name for name, values in table.items() if names_the_sides(values)]
    columns = request.columns | {TABLE: {name: values for name, values in table.items() if name not in sides}}
    if len(sides) == 1 and not options.parts and not columns.keys() & {"folds", "splits"}:
        columns["folds"] = {sides[0]: table[sides[0]]}
    return replace(request, columns=columns)


def _parts(options: InspectOptions, plan: Plan | None) -> list[Ints]:
    if options.parts:
        ends = np.cumsum([part.n_rows for part in options.parts])
        return [np.arange(end - part.n_rows, end) for part, end in zip(options.parts, ends, strict=True)]
    return [rows for side in plan[0].sides if len(rows := plan[0].rows(side))] if plan and len(plan) == 1 else []


def _finding(suspicion: Suspicion) -> Finding:
    return {
        "kind": suspicion.kind,
        "column": suspicion.column,
        "id_pattern": suspicion.id_pattern,
        "within": list(suspicion.within),
        "evidence": suspicion.evidence,
        "crosses_split": None,
        "share_of_test_rows": None,
    }


def _lead(suspicion: Suspicion, table: dict[str, pa.Array], plan: Plan | None, limits: Limits) -> Lead:
    finding = _finding(suspicion)
    if suspicion.row_codes:
        field, values = "groups", pa.array(suspicion.row_codes())
    else:
        field, values = "times" if suspicion.kind == "time" else "groups", table[str(suspicion.column)]
    options = DatasetOptions(id_pattern=suspicion.id_pattern, missing_groups="separate")
    try:
        data = read_dataset(Request({field: {field: values}}), options, limits)
    except InvalidRequestError:  # such as a line of totals; /verify says what to do about it
        return Lead(finding, None, suspicion.columns)
    return Lead(_against(finding, data, plan), data, suspicion.columns)


def _against(finding: Finding, data: Dataset, plan: Plan | None, rows: Ints | None = None) -> Finding:
    """With the share of held-out rows that the leak checks find exposed. `data` is of these `rows` of the plan."""
    if plan is None:
        return finding
    inspector = Inspector(data, TimeRule("forward" if data.timeline else "none"))
    held_out, exposed = np.zeros((2, len(plan.layouts[0].buckets)), bool)
    for split in filter(None, [*plan, plan.final_split]):
        held_out |= has_role(split.roles, TEST | VALIDATION)
        for leak in inspector.leaks(split if rows is None else split._replace(roles=split.roles.take(rows))):
            exposed[leak.exposed if rows is None else rows.take(leak.exposed)] = True
    share = int(np.count_nonzero(exposed & held_out)) / max(int(np.count_nonzero(held_out)), 1)
    return {**finding, "crosses_split": share > 0, "share_of_test_rows": share}


def _similar_texts(
    table: dict[str, pa.Array], plan: Plan | None, limits: Limits, warnings: list[Notice]
) -> Iterator[Lead]:
    for name in long_texts(table)[:_MOST_TEXTS]:
        texts = as_text(table[name])
        known = np.flatnonzero(mask_of(pc.match_substring_regex(texts, r"[\pL\pN]")))  # blanks are no copies
        try:
            data = _by_similarity(name, texts.take(known), limits)
            assert data.duplicate_sets
            as_requested = data if len(known) == len(texts) else _by_similarity(name, texts, limits)
        except MemoryLimitError:
            raise
        except FoldwiseError as error:
            warnings.append(
                warning("not_inspected", f"{quote(name)} was not searched for similar texts. {error.detail}")
            )
            continue
        sizes = np.bincount(data.duplicate_sets.codes)
        if n_rows := int(sizes[sizes > 1].sum()):
            evidence = (
                f"{n_rows:,} rows ({percent(n_rows / data.n_rows)}) have a text in {quote(name)} that shares at least "
                f"{1 - SIMILAR['threshold']:.0%} of its three-word runs with another, "
                f"in {np.count_nonzero(sizes > 1):,} sets."
            )
            finding = _finding(Suspicion("similar_text", name, evidence))
            yield Lead(_against(finding, data, plan, known), as_requested)


def _by_similarity(name: str, texts: pa.Array, limits: Limits) -> Dataset:
    return read_dataset(Request({"features": {name: texts}}), DatasetOptions.parse({"duplicates": SIMILAR}), limits)
