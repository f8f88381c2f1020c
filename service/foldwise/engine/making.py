"""From a draft to a plan that has been checked: no side is empty, and nothing leaks."""

from typing import Any

import numpy as np

from foldwise.arrays import Words
from foldwise.balance.effort import Effort
from foldwise.dataset.model import Dataset
from foldwise.diagnostics.audit import Audit
from foldwise.errors import InvalidRequestError
from foldwise.leaks.inspector import Inspector
from foldwise.leaks.time_rule import TimeRule
from foldwise.options import Design, TimeCheck
from foldwise.strategies.draft import Draft, given_options


class OwnLeakError(RuntimeError):
    """The leak checker rejected splits that a strategy made. It is a bug, so callers see it as any other crash."""


def make_checked(data: Dataset, draft: Draft, design: Design, row_marks: Words, n_splits: int, effort: Effort) -> Audit:
    audit = Audit(data, draft.make(effort), row_marks, n_splits)
    for repeat, tally in enumerate(audit.tallies):
        for side, totals in tally.sides.items():
            if np.count_nonzero(totals.rows) < len(totals.rows):
                raise _empty_side(data, design, side, repeat * draft.scheme.n_splits + int(totals.rows.argmin()))
    rule = TimeRule.of(TimeCheck(**time_check(design, draft)), data) if data.timeline else TimeRule("none")
    if leak := Inspector(data, rule).first_leak(audit.plan):
        raise OwnLeakError(f"Foldwise made splits with a {leak.check.kind}, and withheld them. Please report this bug.")
    return audit


def time_check(design: Design, draft: Draft) -> dict[str, Any]:
    """The options of /verify that hold splits to what their design promises about time."""
    names = {"gap", "embargo", "n_test_folds"} if draft.time_check == "purged" else {"gap"}
    return {"time_check": draft.time_check, **design.model_dump(include=names, exclude_defaults=True)}


def _empty_side(data: Dataset, design: Design, side: str, number: int) -> InvalidRequestError:
    causes = [name for name in given_options(design) if name in ("gap", "embargo", "train_span", "shared_groups")]
    if data.timeline and data.timeline.ends is not data.timeline.starts:
        causes.append("end_times")
    if len(data.groupings) > 1:
        causes.append("combine_groups")
    if data.buffer:
        detail = (
            f"The {side} side of split {number} is empty: all its rows are within the `buffer` of held-out rows. "
            "If the rows come from a few sites, send those as `groups`, or ask for no more folds than there are "
            "sites. Else check the threshold: it is a distance, for haversine in km between points in degrees."
        )
        return InvalidRequestError("empty_side", "buffer", detail)
    causes = causes or ["groups"]
    named = " and ".join(f"`{cause}`" for cause in causes)
    detail = (
        f"The {side} side of split {number} is empty once rows are left out for {named}. "
        "Ask for fewer splits, shorten the gap, or choose a mode that keeps more rows."
    )
    return InvalidRequestError("empty_side", causes[0], detail)
