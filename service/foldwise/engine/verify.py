"""POST /verify: columns and a caller's splits in, a verdict out."""

from itertools import islice
from typing import Any

from foldwise.answer import Answer, Shape
from foldwise.arrays import random_keys
from foldwise.audit import given
from foldwise.audit.diagnostics import Audit, fingerprint
from foldwise.audit.leaks import Inspector, TimeRule
from foldwise.audit.violations import find_violations
from foldwise.audit.warnings import about_data, about_splits
from foldwise.dataset.keys import unclear_id_space
from foldwise.dataset.read import check_classes, read_dataset
from foldwise.errors import InvalidRequestError, warning
from foldwise.limits import Limits
from foldwise.options import VerifyOptions
from foldwise.request import Request

_MOST_VIOLATIONS = 50


def run(request: Request, limits: Limits, shape: Shape) -> Answer:
    options = VerifyOptions.parse(request.options)
    data = read_dataset(request, options, limits)
    if not (data.groupings or data.timeline or options.independent_rows):
        detail = "There is nothing to check the splits against. Send `groups`, `times`, `links` or `features`."
        raise InvalidRequestError("missing_column", "groups", detail)
    plan = given.read_plan(request, options, data.n_rows, limits)
    rule = TimeRule.of(options, data.timeline)
    inner_rule = rule if options.inner is None else TimeRule.of(options.inner, data.timeline)
    if rule.mode == "purged":
        given.check_size(len(plan), data.n_rows, limits)
    n_splits = len(plan) + sum(len(inner) for inner in plan.inner if inner)
    check_classes(data, n_splits, limits)
    inspector = Inspector(data)
    violations = list(islice(find_violations(inspector, plan, rule, inner_rule), _MOST_VIOLATIONS + 1))
    if data.wider and not violations:
        shared = next(find_violations(Inspector(data.read_as(data.wider)), plan, rule, inner_rule), None)
        if shared:
            raise unclear_id_space(data.wider, f"If they are, these splits leak. {shared['message']}")
    audit = Audit(data, plan, random_keys(data.n_rows, 0), n_splits)
    diagnostics, marks = audit.describe(), audit.marks()
    for number, inner in enumerate(plan.inner):
        if inner:
            nested = Audit(data, inner, audit.keys, n_splits)
            diagnostics["splits"][number]["inner"] = nested.splits()
            marks[number] += b"".join(nested.marks())
    warnings: list[dict[str, Any]] = [*about_data(data), *about_splits(audit, rule.mode)]
    if len(violations) > _MOST_VIOLATIONS:
        warnings.append(warning("more_violations", f"Only the first {_MOST_VIOLATIONS} violations are listed."))
    body = {
        "valid": not violations,
        "checked": inspector.checks(rule if rule.mode != "none" or not plan.inner else inner_rule),
        "n_splits": len(plan),
        "n_rows": data.n_rows,
        "fingerprint": fingerprint(data.n_rows, marks),
        "violations": violations[:_MOST_VIOLATIONS],
        "diagnostics": diagnostics,
        "warnings": warnings,
    }
    return Answer("verify", body, data, plan)
