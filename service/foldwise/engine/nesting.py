"""Inner splits: each training side split again."""

from collections.abc import Iterator
from contextlib import contextmanager

from foldwise import strategies
from foldwise.balance.effort import Effort
from foldwise.dataset.model import Dataset, Outer
from foldwise.dataset.pins import count_pins, inner_pins, is_nested, match_pins, pin_refusal
from foldwise.diagnostics.audit import Audit
from foldwise.diagnostics.balance import balances, worst
from foldwise.diagnostics.splits import describe_splits
from foldwise.diagnostics.warnings import about_splits
from foldwise.engine.making import make_checked
from foldwise.errors import InvalidRequestError
from foldwise.options import Design, SplitOptions
from foldwise.schemas import Notice, SplitDiagnostics
from foldwise.strategies.pins import require_a_match

_MOST_WARNINGS = 20


def inner_design(data: Dataset, options: SplitOptions) -> Design | None:
    """What keeps the outer sides apart in time keeps the inner ones apart too, unless they say otherwise."""
    inner = options.inner
    if inner is None:
        return None
    if inner.pinned:
        require_a_match(match_pins(inner.pinned, data))
    inherited = {"seed"}
    if data.timeline:
        inherited |= strategies.STRATEGIES[strategies.choose(data, inner)].OPTIONS & {"gap", "embargo", "shared_groups"}
    return inner.model_copy(update=options.model_dump(include=inherited - inner.model_fields_set))


def count_inner_pins(options: SplitOptions) -> int:
    if options.inner and options.inner.pinned:
        return count_pins(options.inner.pinned)
    return count_pins(options.pinned) if is_nested(options.pinned) else 0


@contextmanager
def about_inner(number: int | None) -> Iterator[None]:
    """Say that an error is about the inner splits."""
    try:
        yield
    except InvalidRequestError as error:
        where = "`inner`" if number is None else f"the inner splits of split {number}"
        field = f"inner.{error.field}" if error.field in Design.model_fields else "inner"
        raise InvalidRequestError(error.code, field, f"In {where}: {error.detail}", **error.extra) from None


def nest(
    outer: Audit,
    options: SplitOptions,
    design: Design,
    described: list[SplitDiagnostics],
    marks: list[bytes],
    effort: Effort,
) -> list[Notice]:
    """Split each training side again, add that to the plan, its description and its marks; return the warnings."""
    plans = []
    warnings: list[Notice] = []
    for number, parent in enumerate(outer.plan):
        rows = parent.rows("train")
        hashed = Outer(options.seed + (parent.repeat or 0), options.n_splits or 5)
        data = outer.data.take(rows, hashed if options.balance == "hash" else Outer())
        pinned = _with_earlier_pins(data, options, design, number, len(outer.plan))
        with about_inner(number):
            draft = strategies.draft(data, pinned)
            audit = make_checked(data, draft, pinned, outer.row_marks.take(rows), outer.n_listed_splits, effort)
        plans.append(audit.plan.detached())
        described[number]["inner"] = describe_splits(audit)
        described[number]["inner_balance"] = worst(balances(audit))
        marks[number] += b"".join(audit.marks())
        for found in (*audit.plan.warnings, *about_splits(audit, draft.time_check)):
            warnings.append({**found, "message": f"Inside split {number}: {found['message']}", "outer_split": number})
        del warnings[_MOST_WARNINGS:]
    outer.plan.inner = list(plans)
    return warnings


def _with_earlier_pins(data: Dataset, options: SplitOptions, design: Design, number: int, n_splits: int) -> Design:
    """Pins from a nested result keep its inner folds too, wherever those are dealt."""
    if not is_nested(options.pinned) or design.pinned is not None or design.balance == "hash":
        return design
    strategy = strategies.choose(data, design)
    if "pinned" not in strategies.STRATEGIES[strategy].OPTIONS or (strategy == "holdout" and data.timeline):
        return design
    if (pins := inner_pins(options.pinned, number, n_splits)) is None:
        detail = (
            "`pinned` comes from a nested result whose inner splits are not one fold per group for these outer splits, "
            'so they cannot stay. To deal them anew, pin its `groups` without "inner".'
        )
        raise pin_refusal("invalid_option", detail)
    return design.model_copy(update={"pinned": pins})
