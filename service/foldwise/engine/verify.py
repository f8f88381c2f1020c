"""POST /verify: columns and a caller's splits in, a verdict out."""

from collections.abc import Iterator
from itertools import islice

from foldwise.answer import Shape, SplitsChecked
from foldwise.dataset.keys import unclear_id_space
from foldwise.dataset.model import Dataset
from foldwise.dataset.read import check_classes, read_dataset
from foldwise.diagnostics.audit import Audit
from foldwise.diagnostics.describe import describe
from foldwise.diagnostics.fingerprint import fingerprint
from foldwise.diagnostics.splits import describe_splits
from foldwise.diagnostics.warnings import about_data, about_splits
from foldwise.errors import InvalidRequestError
from foldwise.given import read_plan
from foldwise.given.parts import pairs_to_check, place
from foldwise.given.size import check_size
from foldwise.leaks.inspector import Inspector, kinds_checked
from foldwise.leaks.time_rule import TimeRule
from foldwise.leaks.violations import SAMPLE, Lister
from foldwise.limits import Limits
from foldwise.notices import warning
from foldwise.options import GivenOptions, VerifyOptions
from foldwise.plan import Plan
from foldwise.request import Request
from foldwise.schemas import VerifyAnswer, Violation
from foldwise.shuffling import row_marks

_MOST_VIOLATIONS = 50
_BYTES_PER_LISTED_ROW = 100


def run(request: Request, limits: Limits, shape: Shape) -> SplitsChecked:
    options = VerifyOptions.parse(request.options)
    data, plan = read_splits(request, options, limits)
    rule = TimeRule.of(options, data)
    inner_rule = rule if options.inner is None else TimeRule.of(options.inner, data)
    if rule.mode == "purged":
        check_size(len(plan), data.n_rows, limits)
    n_splits = len(plan) + sum(len(inner) for inner in plan.inner if inner)
    check_classes(data, n_splits, limits)
    outer, nested = Inspector(data, rule), Inspector(data, inner_rule)
    violations, is_cut_short = _listed(_violations(plan, outer, nested, options, limits), options, limits)
    if data.wider and not violations:
        wider = data.read_as(data.wider)
        found = _violations(plan, Inspector(wider, rule), Inspector(wider, inner_rule), options, limits)
        if shared := next(found, None):
            raise unclear_id_space(data.wider, f"If they are, these splits leak. {shared['message']}")
    audit = Audit(data, plan, row_marks(data.n_rows), n_splits)
    diagnostics, marks = describe(audit), audit.marks()
    for number, inner in enumerate(plan.inner):
        if inner:
            inner_audit = Audit(data, inner, audit.row_marks, n_splits)
            diagnostics["splits"][number]["inner"] = describe_splits(inner_audit)
            marks[number] += b"".join(inner_audit.marks())
    warnings = [*about_data(data), *about_splits(audit, rule.mode)]
    if is_cut_short:
        warnings.append(warning("more_violations", f"Only the first {_MOST_VIOLATIONS} violations are listed."))
    body: VerifyAnswer = {
        "valid": not violations,
        "checked": kinds_checked(outer, nested) if plan.inner else kinds_checked(outer),
        "n_splits": len(plan),
        "n_rows": data.n_rows,
        "fingerprint": fingerprint(data.n_rows, marks),
        "violations": violations,
        "diagnostics": diagnostics,
        "warnings": warnings,
    }
    return SplitsChecked(body, lambda: data, plan, options.output)


def read_splits(request: Request, options: GivenOptions, limits: Limits) -> tuple[Dataset, Plan]:
    data = read_dataset(request, options, limits)
    if not (data.groupings or data.timeline or data.buffer or options.independent_rows):
        detail = "There is nothing to check the splits against. Send `groups`, `times`, `links` or `features`."
        raise InvalidRequestError("missing_column", "groups", detail)
    plan = read_plan(request, options, data.n_rows, limits)
    if data.buffer:
        data.buffer.check_work(2 * (len(plan) + sum(len(inner) for inner in plan.inner if inner)), limits)
    return data, plan


def _violations(
    plan: Plan, outer: Inspector, nested: Inspector, options: VerifyOptions, limits: Limits
) -> Iterator[Violation]:
    lister = Lister(outer, nested, None if options.output == "rows" else SAMPLE)
    if not options.parts:
        yield from lister.of_plan(plan)
    elif len(options.parts) <= 3 or outer.first_leak(plan):  # one look at them all spares a look at many pairs
        pairs = pairs_to_check(place(options.parts, outer.data.n_rows))
        check_size(len(pairs), outer.data.n_rows, limits)
        for earlier, later in pairs:
            yield from lister.between(earlier, later)


def _listed(found: Iterator[Violation], options: VerifyOptions, limits: Limits) -> tuple[list[Violation], bool]:
    """The violations, and whether there are more."""
    if options.output != "rows":
        violations = list(islice(found, _MOST_VIOLATIONS + 1))
        return violations[:_MOST_VIOLATIONS], len(violations) > _MOST_VIOLATIONS
    violations, n_listed = [], 0
    for violation in found:
        violations.append(violation)
        n_listed += violation["n_test_rows"] + violation["n_train_rows"]
        limits.check(
            "max_row_numbers", n_listed, "or more offending rows", "Leave out `output`, for a sample.", "output"
        )
        limits.reserve(_BYTES_PER_LISTED_ROW * n_listed)
    return violations, False
