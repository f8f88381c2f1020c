"""Dataset and options in, Plan out.

A strategy is a module of this package with its `OPTIONS` and a `draft` function, named in `options.StrategyName`.
"""

from importlib import import_module
from types import ModuleType
from typing import get_args

from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import Design, StrategyName
from foldwise.strategies.draft import Draft, given_options, unsupported

NAMES: tuple[str, ...] = get_args(StrategyName)


def choose(data: Dataset, design: Design) -> str:
    if design.strategy:
        return design.strategy
    if data.timeline:
        return "blocked"
    if data.groups:
        return "stratified_group_kfold" if data.labels else "group_kfold"
    detail = (
        "There are no `groups` or `times` to split by. Send the ids that must stay together as `groups`, "
        'or, if the rows really are independent, ask for the row-level `"strategy": "kfold"`.'
    )
    raise InvalidRequestError("missing_column", "groups", detail)


def draft(data: Dataset, design: Design) -> Draft:
    name = choose(data, design)
    strategy = _module(name)
    for option in given_options(design):
        if option not in strategy.OPTIONS:
            takers = " or ".join(other for other in NAMES if option in _module(other).OPTIONS)
            chosen = "" if design.strategy else ", the default for these columns,"
            raise unsupported(option, f"{name}{chosen}", f"Leave it out, or set `strategy` to {takers}.")
    result: Draft = strategy.draft(data, design)
    return result


def options_of(name: str) -> set[str]:
    return set(_module(name).OPTIONS)


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
