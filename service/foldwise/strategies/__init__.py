"""Dataset and options in, Plan out.

A strategy is a module of this package with its `OPTIONS` and a `draft` function, and a line in `STRATEGIES`.
"""

from typing import Protocol

from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import Design, StrategyName
from foldwise.strategies import (
    blocked,
    buffered,
    group_kfold,
    holdout,
    kfold,
    leave_one_group_out,
    purged_kfold,
    stratified_group_kfold,
)
from foldwise.strategies.draft import Draft, given_options, unsupported


class Strategy(Protocol):
    OPTIONS: set[str]

    def draft(self, data: Dataset, design: Design) -> Draft: ...


STRATEGIES: dict[StrategyName, Strategy] = {
    "group_kfold": group_kfold,
    "stratified_group_kfold": stratified_group_kfold,
    "leave_one_group_out": leave_one_group_out,
    "blocked": blocked,
    "purged_kfold": purged_kfold,
    "holdout": holdout,
    "kfold": kfold,
}


def choose(data: Dataset, design: Design) -> StrategyName:
    if design.strategy:
        return design.strategy
    if data.timeline:
        is_one_split = (design.test_size or design.validation_size) and not design.n_splits
        return "holdout" if is_one_split else "blocked"
    if data.buffer:
        return "group_kfold"
    if data.groups:
        return "stratified_group_kfold" if data.labels else "group_kfold"
    detail = (
        "There are no `groups` or `times` to split by. Send the ids that must stay together as `groups`, "
        'or, if the rows really are independent, ask for the row-level `"strategy": "kfold"`.'
    )
    raise InvalidRequestError("missing_column", "groups", detail)


def draft(data: Dataset, design: Design) -> Draft:
    name = choose(data, design)
    strategy = STRATEGIES[name]
    if data.entities and name not in ("blocked", "holdout"):
        raise unsupported("per", name, "Leave it out, or set `strategy` to blocked or holdout.")
    if data.buffer:
        return buffered.draft(name, data, design)
    for option in given_options(design):
        if option not in strategy.OPTIONS:
            chosen = "" if design.strategy else ", the default for these columns,"
            raise unsupported(option, f"{name}{chosen}", _remedy(data, design, option))
    return strategy.draft(data, design)


def _remedy(data: Dataset, design: Design, option: str) -> str:
    """Names only the strategies that would take this request as it is."""
    takers = [name for name, strategy in STRATEGIES.items() if option in strategy.OPTIONS]
    if willing := [name for name in takers if _takes(STRATEGIES[name], data, design)]:
        return f"Leave it out, or set `strategy` to {' or '.join(willing)}."
    return f"Leave it out: it is for {' or '.join(takers)}, with other columns or options than these."


def _takes(strategy: Strategy, data: Dataset, design: Design) -> bool:
    if not strategy.OPTIONS.issuperset(given_options(design)):
        return False
    try:
        strategy.draft(data, design)
    except InvalidRequestError:
        return False
    return True
