"""The request that deals with what /inspect found."""

from typing import Any, NamedTuple

import numpy as np

from foldwise.dataset.groups import Grouping
from foldwise.dataset.id_space import find_pools
from foldwise.dataset.model import Dataset
from foldwise.request import Request
from foldwise.schemas import Finding, NextRequest

SIMILAR: dict[str, Any] = {"metric": "jaccard", "threshold": 0.4}

_FOLDS = 5
_LARGEST_SHARE = 0.2  # of the rows, that linking one more key may leave in one group


class Lead(NamedTuple):
    finding: Finding
    data: Dataset | None  # of its column alone; None if that cannot be read as it is
    compared: tuple[str, ...] = ()  # the columns of duplicate rows


def next_request(leads: list[Lead], request: Request, *, has_split: bool) -> NextRequest | None:
    """/verify checks every lead. /folds takes those that leave enough groups, and time only if there are none."""
    leads = [lead for lead in leads if lead.data]
    if not has_split:
        leads = _linkable([lead for lead in leads if lead.finding["kind"] != "time"]) or leads
    if not leads:
        return None
    first = {lead.finding["kind"]: lead for lead in reversed(leads)}
    options = _groups([lead for lead in leads if lead.finding["kind"] == "group"])
    if text := first.get("similar_text"):
        options |= {"features": [text.finding["column"]], "duplicates": SIMILAR}
    elif rows := first.get("duplicate_rows"):
        options["features"] = list(rows.compared)
    if time := first.get("time"):
        options["times"] = [time.finding["column"]]
    options |= {field: list(request.columns[field]) for field in ("labels", "folds") if field in request.columns}
    if request.options.get("header") is not None:
        options["header"] = request.options["header"]
    if not has_split and "groups" in options and (n_groups := _n_groups(leads)) < _FOLDS:
        options["n_splits"] = n_groups
    return {"path": "/verify" if has_split else "/folds", "options": options}


def _groups(leads: list[Lead]) -> dict[str, Any]:
    by_column = {str(lead.finding["column"]): lead for lead in reversed(leads)}  # one piece of each column
    leads = [lead for lead in leads if by_column[str(lead.finding["column"])] is lead]
    if not leads:
        return {}
    options: dict[str, Any] = {"groups": [lead.finding["column"] for lead in leads]}
    if patterns := {lead.finding["column"]: pattern for lead in leads if (pattern := lead.finding["id_pattern"])}:
        options["id_pattern"] = patterns if len(leads) > 1 else next(iter(patterns.values()))
    if len(leads) > 1:
        options["id_space"] = "separate" if not _share_texts(leads) else "shared"
    if any(key.has_missing for lead in leads for key in _grouping(lead).ids):
        options["missing_groups"] = "separate"
    return options


def _share_texts(leads: list[Lead]) -> bool:
    """Text that stands in two keys is one id, as in a table of pairs. Numbers meet by chance."""
    return bool(find_pools([lead.data.keys[0] for lead in leads if lead.data], None)[0])


def _grouping(lead: Lead) -> Grouping:
    assert lead.data
    return lead.data.units


def _linkable(leads: list[Lead]) -> list[Lead]:
    """The first, and each further one that adds something without chaining the rows together."""
    if not leads:
        return []
    kept, linked = leads[:1], _grouping(leads[0])
    for lead in leads[1:]:
        joined = linked.joined([_grouping(lead).edges()])
        if joined.count < linked.count and np.bincount(joined.codes).max() <= _LARGEST_SHARE * len(joined.codes):
            kept, linked = [*kept, lead], joined
    return kept


def _n_groups(leads: list[Lead]) -> int:
    return min(_grouping(lead).count for lead in leads)
