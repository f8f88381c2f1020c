"""What a strategy is about to make, so that its size can be refused before the work; and common refusals."""

from collections.abc import Callable
from dataclasses import dataclass

from foldwise.balance.effort import Effort
from foldwise.dataset.groups import Grouping
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import Design
from foldwise.plan import Plan
from foldwise.schemes.base import Scheme
from foldwise.schemes.combinations import Combinations
from foldwise.values.times import Timeline

_DEFAULTS = {name: field.default for name, field in Design.model_fields.items() if name not in ("strategy", "seed")}


@dataclass(frozen=True)
class Draft:
    scheme: Scheme
    make: Callable[[Effort], Plan]
    n_repeats: int = 1
    filtered: bool = False
    time_check: str = "none"  # what /verify may hold these splits to
    n_listed: int | None = None  # the most rows on all sides together, if not every row in every split
    n_dealt: int = 0  # the partitions that the optimiser makes
    n_weighed: int = 0  # the folds that the optimiser weighs each row against

    @property
    def n_splits(self) -> int:
        return self.scheme.n_splits * self.n_repeats

    @property
    def fits_one_column(self) -> bool:
        return self.scheme.fits_one_column(self.n_repeats, filtered=self.filtered)


def given_options(design: Design) -> list[str]:
    """The options that ask for something, apart from those that every strategy takes."""
    return [name for name, default in _DEFAULTS.items() if getattr(design, name) != default]


def unsupported(option: str, design: str, remedy: str) -> InvalidRequestError:
    return InvalidRequestError("option_not_supported", option, f"{design} cannot honour `{option}`. {remedy}")


def refuse_options(design: Design, options: tuple[str, ...], name: str, remedy: str) -> None:
    for option in given_options(design):
        if option in options:
            raise unsupported(option, name, remedy)


def groups_for(strategy: str, data: Dataset) -> tuple[Grouping, ...]:
    if not data.groupings:
        detail = f"{strategy} needs `groups`: one id per row. If the rows really are independent, use kfold."
        raise InvalidRequestError("missing_column", "groups", detail)
    return data.groupings


def timeline_for(strategy: str, data: Dataset) -> Timeline:
    if data.timeline is None:
        detail = f"{strategy} needs `times`. To split by position, send the row numbers as `times`."
        raise InvalidRequestError("missing_column", "times", detail)
    return data.timeline


def k_folds(design: Design, n_folds: int | None = None) -> Combinations:
    if design.n_splits == 1:
        detail = "`n_splits` is 1, which leaves nothing to train on. Use 2 or more, or the holdout strategy."
        raise InvalidRequestError("invalid_option", "n_splits", detail)
    n_folds = n_folds or design.n_splits or 5
    if design.n_test_folds >= n_folds:
        detail = f"Testing {design.n_test_folds} of {n_folds} folds leaves none to train on. Lower `n_test_folds`."
        raise InvalidRequestError("invalid_option", "n_test_folds", detail)
    return Combinations(n_folds, design.n_test_folds)
