"""POST /repair: splits that leak in, the nearest splits that do not out."""

from typing import Any

import numpy as np

from foldwise.answer import Shape, SplitsMade
from foldwise.dataset.keys import suiting_both
from foldwise.dataset.model import Dataset
from foldwise.diagnostics.audit import Audit
from foldwise.diagnostics.describe import describe
from foldwise.diagnostics.fingerprint import fingerprint
from foldwise.diagnostics.warnings import about_data, about_splits
from foldwise.engine.folds import ENGINE_VERSION, reading_options
from foldwise.engine.making import OwnLeakError
from foldwise.engine.verify import read_splits
from foldwise.errors import InvalidRequestError
from foldwise.given.size import check_size
from foldwise.leaks.inspector import Inspector
from foldwise.leaks.time_rule import TimeRule
from foldwise.limits import Limits
from foldwise.listing import group_table
from foldwise.notices import warning
from foldwise.options import RepairOptions, TimeCheck
from foldwise.plan import Plan
from foldwise.repairs.dropping import drop
from foldwise.repairs.naming import repaired
from foldwise.repairs.regrouping import DROP_INSTEAD, partition_of, regroup
from foldwise.request import Request
from foldwise.roles import Roles
from foldwise.schemas import FoldsAnswer, Repair
from foldwise.shuffling import row_marks

_TOO_WIDE = 0.4  # a tolerance from which a part is no longer about what it was


def run(request: Request, limits: Limits, shape: Shape) -> SplitsMade:
    options = RepairOptions.parse(request.options)
    data, old = read_splits(request, options, limits)
    data = data.read_as(suiting_both(data.arrangement, data.wider))
    _check_splits(old, options)
    check_size(len(old), data.n_rows, limits)
    if options.output in ("splits", "table"):
        limits.check(
            "max_row_numbers", len(old) * data.n_rows, "row numbers in its answer", 'Set `output` to "folds".', "output"
        )
    rule = TimeRule.of(options, data)
    inspector = Inspector(data, rule)
    roles, least, tolerance = _new_roles(data, old, inspector, options, limits)
    plan, back = repaired(old, roles, request, options)
    _check_result(inspector, plan, options)
    n_changed = int(np.count_nonzero(np.any([new != split.roles for new, split in zip(roles, old, strict=True)], 0)))
    repair: Repair = {
        "mode": options.mode,
        "n_rows_changed": n_changed,
        "lower_bound": least,
        "optimal": n_changed <= least,
        "tolerance": tolerance,
    }
    audit = Audit(data, plan, row_marks(data.n_rows), len(plan))
    warnings = [*about_data(data), *about_splits(audit, rule.mode)]
    if tolerance and tolerance >= _TOO_WIDE:
        message = f"The groups are too large to keep the parts' shares: the tolerance had to grow to {tolerance:.0%}."
        warnings.append(warning("share_missed", message))
    body: FoldsAnswer = {
        "strategy": "repair",
        "n_splits": len(plan),
        "n_rows": data.n_rows,
        "seed": options.seed,
        "engine_version": ENGINE_VERSION,
        "fingerprint": fingerprint(data.n_rows, audit.marks()),
        "label_kind": data.labels[0].kind if len(data.labels) == 1 else None,
        "verify_options": _verify_options(data, options),
        "repair": repair,
        "diagnostics": describe(audit),
        "warnings": warnings,
    }
    groups = group_table(data, plan) if options.output == "groups" else None
    return SplitsMade(body, lambda: data, plan, options.output, groups, back)


def _check_splits(old: Plan, options: RepairOptions) -> None:
    if old.inner:
        detail = "Nested splits cannot be repaired. Send the outer ones alone, and split their training sides again."
        raise InvalidRequestError("invalid_splits", "splits", detail)
    if old.final_split and options.mode != "move":
        detail = 'Dropping cannot keep one column of folds beside a test set. Leave `mode` at "move".'
        raise InvalidRequestError("option_not_supported", "mode", detail)
    for number, split in enumerate(old):
        if empty := [side for side in split.sides if not len(split.rows(side))]:
            detail = f"The {empty[0]} side of split {number} is empty, so there is nothing to repair. Use /folds."
            raise InvalidRequestError("empty_side", "splits", detail)


def _new_roles(
    data: Dataset, old: Plan, inspector: Inspector, options: RepairOptions, limits: Limits
) -> tuple[list[Roles], int, float | None]:
    """Each split's roles, the fewest rows that could have changed, and the tolerance on the balance."""
    if options.mode != "move":
        dropped = [drop(inspector, split, keep_later=options.mode == "drop_train") for split in old]
        return [roles for roles, _ in dropped], max(forced for _, forced in dropped), None
    if inspector.first_leak(old) is None:
        return [split.roles for split in old], 0, None
    if data.buffer:
        detail = f"Moving rows cannot clear a `buffer`: wherever the border runs, rows lie next to it. {DROP_INSTEAD}"
        raise InvalidRequestError("option_not_supported", "mode", detail)
    if (partition := partition_of(old)) is None:
        detail = f"These splits give a row no single part or fold that it could move from. {DROP_INSTEAD}"
        raise InvalidRequestError("option_not_supported", "mode", detail)
    new, least, tolerance = regroup(data, partition, options.seed, limits)
    return [new.roles(number) for number in range(len(old))], least, tolerance


def _check_result(inspector: Inspector, plan: Plan, options: RepairOptions) -> None:
    if options.output in ("folds", "groups") and plan.column() is None:
        detail = f'`"output": "{options.output}"` cannot describe these splits. Use "table", "splits" or "diagnostics".'
        raise InvalidRequestError("output_not_supported", "output", detail)
    if (leak := inspector.first_leak(plan)) is None:
        return
    if leak.check.kind == "empty_side":
        detail = (
            f"The splits leak so much that repairing them leaves the {leak.key} side empty. Make new ones with /folds."
        )
        raise InvalidRequestError("empty_side", "mode", detail)
    if leak.check.kind == "time_order" and options.mode == "move":
        detail = (
            f"A leak in time can only be dropped: no move puts the training rows before the test rows. {DROP_INSTEAD}"
        )
        raise InvalidRequestError("option_not_supported", "mode", detail)
    raise OwnLeakError(f"A repair left a {leak.check.kind}, and was withheld. Please report this bug.")


def _verify_options(data: Dataset, options: RepairOptions) -> dict[str, Any]:
    given = options.model_fields_set & {*TimeCheck.model_fields, "independent_rows"}
    return reading_options(options) | options.model_dump(include=given) | ({} if data.keys else {"n_rows": data.n_rows})
