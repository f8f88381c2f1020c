"""POST /folds: columns in, audited splits out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from foldwise import strategies
from foldwise.answer import Answer, Shape, group_table
from foldwise.arrays import random_keys
from foldwise.audit.diagnostics import Audit, fingerprint
from foldwise.audit.warnings import about_data, about_splits
from foldwise.dataset.model import Dataset
from foldwise.dataset.read import read_dataset
from foldwise.engine.cost import check_cost, check_listing
from foldwise.errors import InvalidRequestError
from foldwise.limits import Limits
from foldwise.options import DatasetOptions, Design, SplitOptions
from foldwise.plan import fits_one_column
from foldwise.request import Request
from foldwise.strategies.draft import Draft, given_options

ENGINE_VERSION = 1  # raised whenever some request would get other folds
_MOST_INNER_WARNINGS = 20


def run(request: Request, limits: Limits, shape: Shape) -> Answer:
    options = SplitOptions.parse(request.options)
    data = read_dataset(request, options, limits)
    if not data.labels:
        for name in options.model_fields_set & {"n_bins", "label_separator"}:
            raise InvalidRequestError("missing_column", "labels", f"`{name}` needs `labels`. Send that column too.")
    draft = strategies.draft(data, options)
    design = _inner_design(options)
    with _nested(None):
        inner = strategies.draft(data, design) if design else None
    _check_output(options, draft)
    n_splits = check_cost(data, draft, inner, limits)
    if options.output == "splits":
        check_listing(data, draft, inner, shape, limits)
    audit = _make(data, draft, options, random_keys(data.n_rows, 0), n_splits)
    plan, marks, diagnostics = audit.plan, audit.marks(), audit.describe()
    warnings = [*about_data(data), *plan.warnings, *about_splits(audit, draft.time_check)]
    if design:
        warnings += _nest(audit, design, diagnostics["splits"], marks)
    body = {
        "strategy": strategies.choose(data, options),
        "n_splits": len(plan),
        "n_rows": data.n_rows,
        "seed": options.seed,
        "engine_version": ENGINE_VERSION,
        "fingerprint": fingerprint(data.n_rows, marks),
        "label_kind": data.labels[0].kind if len(data.labels) == 1 else None,
        "verify_options": _verify_options(data, options, draft, inner),
        "diagnostics": diagnostics,
        "warnings": warnings,
    }
    groups = group_table(data, plan) if options.output == "groups" else None
    return Answer("folds", body, data, plan, options.output, groups)


def _check_output(options: SplitOptions, draft: Draft) -> None:
    one_column = fits_one_column(draft.scheme, draft.n_repeats, filtered=draft.filtered) and not options.inner
    if options.output in ("folds", "groups") and not one_column:
        detail = (
            f'`"output": "{options.output}"` cannot describe these splits: with time splits, crossed keys, '
            "combinations, repeats or nesting, one fold per row does not say what to train on. "
            'Use "splits" or "diagnostics".'
        )
        raise InvalidRequestError("output_not_supported", "output", detail)


def _make(data: Dataset, draft: Draft, design: Design, keys: Any, n_splits: int) -> Audit:
    """Make the plan, and refuse it if a side is empty."""
    audit = Audit(data, draft.make(), keys, n_splits)
    for repeat, tally in enumerate(audit.tallies):
        for side, totals in tally.sides.items():
            if len(empty := np.flatnonzero(totals["rows"] == 0)):
                raise _empty_side(data, design, side, repeat * draft.scheme.n_splits + int(empty[0]))
    return audit


def _empty_side(data: Dataset, design: Design, side: str, number: int) -> InvalidRequestError:
    causes = [name for name in given_options(design) if name in ("gap", "embargo", "train_span", "shared_groups")]
    if data.timeline and data.timeline.ends is not data.timeline.starts:
        causes.append("end_times")
    if len(data.groupings) > 1:
        causes.append("combine_groups")
    causes = causes or ["groups"]
    named = " and ".join(f"`{cause}`" for cause in causes)
    detail = (
        f"The {side} side of split {number} is empty once rows are left out for {named}. "
        "Ask for fewer splits, shorten the gap, or choose a mode that keeps more rows."
    )
    return InvalidRequestError("empty_side", causes[0], detail)


def _inner_design(options: SplitOptions) -> Design | None:
    if options.inner is None or "seed" in options.inner.model_fields_set:
        return options.inner
    return options.inner.model_copy(update={"seed": options.seed})


@contextmanager
def _nested(number: int | None) -> Iterator[None]:
    """Say that an error is about the inner splits."""
    try:
        yield
    except InvalidRequestError as error:
        where = "`inner`" if number is None else f"the inner splits of split {number}"
        field = f"inner.{error.field}" if error.field in Design.model_fields else "inner"
        raise InvalidRequestError(error.code, field, f"In {where}: {error.detail}", **error.extra) from None


def _nest(outer: Audit, design: Design, described: list[dict[str, Any]], marks: list[bytes]) -> list[dict[str, Any]]:
    """Split each training side again, add that to the plan, its description and its marks; return the warnings."""
    plans, warnings = [], []
    for number, parent in enumerate(outer.plan):
        rows = parent.rows("train")
        data = outer.data.take(rows)
        with _nested(number):
            draft = strategies.draft(data, design)
            audit = _make(data, draft, design, outer.keys.take(rows), outer.n_listed_splits)
        plans.append(audit.plan.detached())
        described[number] |= {"inner": audit.splits(), "inner_balance": audit.balance()}
        marks[number] += b"".join(audit.marks())
        for found in (*audit.plan.warnings, *about_splits(audit, draft.time_check)):
            warnings.append(found | {"message": f"Inside split {number}: {found['message']}", "outer_split": number})
        del warnings[_MOST_INNER_WARNINGS:]
    outer.plan.inner = list(plans)
    return warnings


def _verify_options(data: Dataset, options: SplitOptions, draft: Draft, inner: Draft | None) -> dict[str, Any]:
    reading = options.model_fields_set & DatasetOptions.model_fields.keys() - {"links", "n_rows"}
    found = options.model_dump(include=reading)
    if data.timeline:
        found |= _time_check(options, draft)
        if options.inner and inner:
            found["inner"] = _time_check(options.inner, inner)
    elif not data.groupings:
        found["independent_rows"] = True
    if not data.keys:
        found["n_rows"] = data.n_rows
    return found


def _time_check(design: Design, draft: Draft) -> dict[str, Any]:
    names = {"gap", "embargo", "n_test_folds"} if draft.time_check == "purged" else {"gap"}
    return {"time_check": draft.time_check, **design.model_dump(include=names, exclude_defaults=True)}
