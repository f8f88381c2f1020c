"""POST /verify: columns and a caller's splits in, a verdict out."""

from itertools import islice

from foldwise.answer import Shape, SplitsChecked
from foldwise.dataset.keys import unclear_id_space
from foldwise.dataset.read import check_classes, read_dataset
from foldwise.diagnostics.audit import Audit
from foldwise.diagnostics.describe import describe
from foldwise.diagnostics.fingerprint import fingerprint
from foldwise.diagnostics.splits import describe_splits
from foldwise.diagnostics.warnings import about_data, about_splits
from foldwise.errors import InvalidRequestError
from foldwise.given import read_plan
from foldwise.given.size import check_size
from foldwise.leaks.inspector import Inspector, kinds_checked
from foldwise.leaks.time_rule import TimeRule
from foldwise.leaks.violations import find_violations
from foldwise.limits import Limits
from foldwise.notices import warning
from foldwise.options import VerifyOptions
from foldwise.request import Request
from foldwise.schemas import VerifyAnswer
from foldwise.shuffling import random_words

_MOST_VIOLATIONS = 50


def run(request: Request, limits: Limits, shape: Shape) -> SplitsChecked:
    options = VerifyOptions.parse(request.options)
    data = read_dataset(request, options, limits)
    if not (data.groupings or data.timeline or options.independent_rows):
        detail = "There is nothing to check the splits against. Send `groups`, `times`, `links` or `features`."
        raise InvalidRequestError("missing_column", "groups", detail)
    plan = read_plan(request, options, data.n_rows, limits)
    rule = TimeRule.of(options, data.timeline)
    inner_rule = rule if options.inner is None else TimeRule.of(options.inner, data.timeline)
    if rule.mode == "purged":
        check_size(len(plan), data.n_rows, limits)
    n_splits = len(plan) + sum(len(inner) for inner in plan.inner if inner)
    check_classes(data, n_splits, limits)
    outer, nested = Inspector(data, rule), Inspector(data, inner_rule)
    violations = list(islice(find_violations(plan, outer, nested), _MOST_VIOLATIONS + 1))
    if data.wider and not violations:
        wider = data.read_as(data.wider)
        if shared := next(find_violations(plan, Inspector(wider, rule), Inspector(wider, inner_rule)), None):
            raise unclear_id_space(data.wider, f"If they are, these splits leak. {shared['message']}")
    audit = Audit(data, plan, random_words(data.n_rows, 0), n_splits)
    diagnostics, marks = describe(audit), audit.marks()
    for number, inner in enumerate(plan.inner):
        if inner:
            inner_audit = Audit(data, inner, audit.row_marks, n_splits)
            diagnostics["splits"][number]["inner"] = describe_splits(inner_audit)
            marks[number] += b"".join(inner_audit.marks())
    warnings = [*about_data(data), *about_splits(audit, rule.mode)]
    if len(violations) > _MOST_VIOLATIONS:
        warnings.append(warning("more_violations", f"Only the first {_MOST_VIOLATIONS} violations are listed."))
    body: VerifyAnswer = {
        "valid": not violations,
        "checked": kinds_checked(outer, nested) if plan.inner else kinds_checked(outer),
        "n_splits": len(plan),
        "n_rows": data.n_rows,
        "fingerprint": fingerprint(data.n_rows, marks),
        "violations": violations[:_MOST_VIOLATIONS],
        "diagnostics": diagnostics,
        "warnings": warnings,
    }
    return SplitsChecked(body, lambda: data, plan)
