"""The options of a Splitter: those of `split` that hold for any rows, checked before there are any."""

from collections.abc import Mapping
from typing import Any

from foldwise.errors import InvalidRequestError
from foldwise.options import SplitOptions, StrategyName
from foldwise.python.inputs import to_request
from foldwise.strategies import STRATEGIES, buffered
from foldwise.strategies.draft import given_options, k_folds, unsupported

ROUTED = ("groups", "times", "end_times")

_MOST_NAMES = {"groups": 100, "labels": 100, "times": 1, "end_times": 1, "per": 100, "weights": 1}
_SPLIT_ONCE = "use the result of `foldwise.split` as `cv`"
_NO_TABLE = "It yields only (train, test) row numbers. Leave it out."
_UNSUPPORTED = {
    "links": f"Row numbers go stale in a subset. Give linked rows one id in `groups`, or {_SPLIT_ONCE}.",
    "n_rows": "It counts the rows of each X that it is given. Leave it out.",
    "pinned": (
        "Its ids would be saved with every fitted model, and the training side of an outer split lacks a pinned fold. "
        f'To keep pins, {_SPLIT_ONCE}; or for folds that follow from the id alone, use Splitter(balance="hash").'
    ),
    "output": _NO_TABLE,
    "column": _NO_TABLE,
    "shuffle": 'Leave it out: `seed` settles every shuffle, and Splitter(balance="random") deals groups at random.',
    "random_state": "Pass a whole number as `seed` in its place.",
}
_SET_ASIDE = (
    'Set the test rows aside once, with `foldwise.split(..., strategy="holdout")`, and fit on the other rows with '
    "a Splitter that has no such option."
)


def read_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The names of columns by their field, and the other options as plain values."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name in _UNSUPPORTED:
            raise unsupported(name, "A Splitter", _UNSUPPORTED[name])
    names = {field: _names(field, given.pop(field)) for field in SplitOptions.columns if field in given}
    return names, to_request("folds", None, given).options


def check_design(design: SplitOptions, names: Mapping[str, Any], *, stratify: bool) -> None:
    _refuse_held_out_rows(design)
    _check_stratify(design, names, stratify)
    strategy = design.strategy or _default_strategy(design, names)
    if design.buffer:
        if design.buffer.metric == "links":
            raise unsupported("links", "A Splitter", _UNSUPPORTED["links"])
        buffered.check_design(strategy, design, has_times="times" in names)
    for option in given_options(design):
        if option not in STRATEGIES[strategy].OPTIONS:
            takers = " or ".join(name for name, taker in STRATEGIES.items() if option in taker.OPTIONS)
            chosen = "" if design.strategy else ", the default for these options,"
            raise unsupported(option, f"{strategy}{chosen}", f"Leave it out, or set `strategy` to {takers}.")
    if "groups" in names and (strategy == "kfold" or design.independent_rows):
        raise unsupported("groups", "A split of independent rows", "Leave it out, or split by group with group_kfold.")
    if design.cutoffs and design.n_splits not in (None, len(design.cutoffs)):
        raise unsupported("n_splits", "blocked with `cutoffs`", "There is one split per cutoff. Leave it out.")
    if strategy not in ("blocked", "holdout", "leave_one_group_out"):
        k_folds(design)


def needs_times(design: SplitOptions) -> bool:
    if design.strategy in ("blocked", "purged_kfold"):
        return True
    return bool(design.spans() or design.cutoffs or design.shared_groups)


def _default_strategy(design: SplitOptions, names: Mapping[str, Any]) -> StrategyName:
    """As far as it is known without rows. Of the group folds, group_kfold takes the most options."""
    return "blocked" if "times" in names or needs_times(design) else "group_kfold"


def _names(field: str, value: Any) -> Any:
    """A copy of `value`, if it names columns. A list with repeats, or a long one, is a column itself."""
    if isinstance(value, str):
        return value
    names = list(value.values()) if isinstance(value, Mapping) else value
    are_texts = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if are_texts and 0 < len(set(names)) == len(names) <= _MOST_NAMES.get(field, len(names)):
        return dict(value) if isinstance(value, Mapping) else list(names)
    others = {name: f", or leave it out and pass `{name}` to `fit` or `split`" for name in ROUTED}
    others["labels"] = ", or leave it out to stratify by y"
    detail = (
        f"`{field}` of a Splitter is not the name of a column. It is given other rows at each level of a search, so "
        f"a value per row would go stale. Name a column of the frame X, as text{others.get(field, '')}."
    )
    raise InvalidRequestError("invalid_option", field, detail)


def _refuse_held_out_rows(design: SplitOptions) -> None:
    """A search refits on all of X, so no rows of X are held out from it."""
    if design.inner:
        detail = (
            "A Splitter cannot honour `inner`: a search would tune on the outer test rows. Leave it out, and nest two "
            "Splitters: cross_validate(GridSearchCV(..., cv=Splitter()), ..., cv=Splitter())."
        )
        raise InvalidRequestError("tunes_on_test", "inner", detail)
    if design.validation_size or (design.strategy == "holdout" and len(design.cutoffs or ()) > 1):
        detail = f"A Splitter cannot have a validation part: a search would tune on the test part. {_SET_ASIDE}"
        raise InvalidRequestError("tunes_on_test", "validation_size", detail)
    if design.test_size and design.strategy not in ("holdout", "blocked"):
        detail = (
            "A Splitter cannot honour `test_size` with folds, or without `strategy`: the refit after a search would "
            "train on the test rows. "
            f"{_SET_ASIDE} Or for splits to tune on, set `strategy` to holdout or blocked."
        )
        raise InvalidRequestError("tunes_on_test", "test_size", detail)


def _check_stratify(design: SplitOptions, names: Mapping[str, Any], stratify: object) -> None:
    if not isinstance(stratify, bool):
        detail = "`stratify` is not True or False. Leave it out to stratify by y, or name a column of X as `labels`."
        raise InvalidRequestError("invalid_option", "stratify", detail)
    if not stratify and ("labels" in names or design.strategy == "stratified_group_kfold"):
        asker = "`labels`" if "labels" in names else "stratified_group_kfold"
        detail = f"`stratify` is False, but {asker} asks for stratified folds. Leave out `stratify`."
        raise InvalidRequestError("invalid_option", "stratify", detail)
