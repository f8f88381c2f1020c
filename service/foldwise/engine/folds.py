"""POST /folds: columns in, audited splits out."""

from typing import Any

from foldwise import strategies
from foldwise.answer import Shape, SplitsMade
from foldwise.balance.effort import Effort
from foldwise.dataset.keys import suiting_both
from foldwise.dataset.model import Dataset
from foldwise.dataset.read import read_dataset
from foldwise.diagnostics.describe import describe
from foldwise.diagnostics.fingerprint import fingerprint
from foldwise.diagnostics.warnings import about_data, about_splits
from foldwise.engine.cost import check_cost, check_listing
from foldwise.engine.making import make_checked, time_check
from foldwise.engine.nesting import about_inner, count_inner_pins, inner_design, nest
from foldwise.errors import InvalidRequestError
from foldwise.limits import Limits
from foldwise.listing import group_table
from foldwise.options import DatasetOptions, Design, SplitOptions
from foldwise.request import Request
from foldwise.schemas import FoldsAnswer
from foldwise.shuffling import row_marks
from foldwise.strategies.draft import Draft
from foldwise.table_back import TableBack

ENGINE_VERSION = 2  # raised whenever some request would get other folds


def run(request: Request, limits: Limits, shape: Shape) -> SplitsMade:
    options = SplitOptions.parse(request.options)
    data = read_dataset(request, options, limits)
    data = data.read_as(suiting_both(data.arrangement, data.wider))
    for name in ("n_bins", "label_separator"):
        if getattr(options, name) and not data.labels:
            raise InvalidRequestError("missing_column", "labels", f"`{name}` needs `labels`. Send that column too.")
    draft = strategies.draft(data, options)
    with about_inner(None):
        design = inner_design(data, options)
        inner = strategies.draft(data, design) if design else None
    _check_output(options, draft)
    n_splits = check_cost(data, draft, inner, count_inner_pins(options), limits)
    if options.output in ("splits", "table"):
        check_listing(data, draft, inner, "table" if options.output == "table" else shape, limits)
    effort = Effort(limits, draft.n_dealt + (draft.n_splits * inner.n_dealt if inner else 0))
    audit = make_checked(data, draft, options, row_marks(data.n_rows), n_splits, effort)
    plan, marks, diagnostics = audit.plan, audit.marks(), describe(audit)
    warnings = [*about_data(data), *plan.warnings, *about_splits(audit, draft.time_check)]
    if design:
        warnings += nest(audit, options, design, diagnostics["splits"], marks, effort)
    body: FoldsAnswer = {
        "strategy": strategies.choose(data, options),
        "n_splits": len(plan),
        "n_rows": data.n_rows,
        "seed": options.seed,
        "engine_version": ENGINE_VERSION,
        "fingerprint": fingerprint(data.n_rows, marks),
        "label_kind": data.labels[0].kind if len(data.labels) == 1 else None,
        "verify_options": _verify_options(data, options, draft, design, inner),
        "diagnostics": diagnostics,
        "warnings": warnings,
    }
    groups = group_table(data, plan) if options.output == "groups" else None
    return SplitsMade(body, lambda: data, plan, options.output, groups, TableBack.of(request, options.column))


def _check_output(options: SplitOptions, draft: Draft) -> None:
    one_column = draft.fits_one_column and not options.inner
    if options.output in ("folds", "groups") and not one_column:
        detail = (
            f'`"output": "{options.output}"` cannot describe these splits: with time splits, buffers, crossed keys, '
            "combinations, repeats or nesting, one fold per row does not say what to train on. "
            'Use "table", "splits" or "diagnostics".'
        )
        raise InvalidRequestError("output_not_supported", "output", detail)


def reading_options(options: DatasetOptions) -> dict[str, Any]:
    """Those of the given options that say how to read the columns."""
    names = options.model_fields_set & DatasetOptions.model_fields.keys() - {"links", "n_rows", "parts"}
    return options.model_dump(include=names) if names else {}


def _verify_options(
    data: Dataset, options: SplitOptions, draft: Draft, design: Design | None, inner: Draft | None
) -> dict[str, Any]:
    found = reading_options(options)
    if data.timeline:
        found |= time_check(options, draft)
        if design and inner:
            found["inner"] = time_check(design, inner)
    elif not (data.groupings or data.buffer):
        found["independent_rows"] = True
    if not data.keys:
        found["n_rows"] = data.n_rows
    return found
