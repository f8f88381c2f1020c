"""Splits with a `buffer`: compact folds, and a filter that leaves out the rows too near a later side."""

from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.arrays import Floats, Ints, narrow
from foldwise.balance.effort import Effort
from foldwise.dataset.buffers import Surroundings
from foldwise.dataset.model import Dataset
from foldwise.notices import warning
from foldwise.options import Design, StrategyName
from foldwise.plan import Filter, Layout, Plan
from foldwise.roles import TRAIN, VALIDATION, Roles
from foldwise.schemas import Notice
from foldwise.schemes.base import Scheme
from foldwise.strategies import leave_one_group_out
from foldwise.strategies.dealing import require_groups
from foldwise.strategies.draft import Draft, given_options, k_folds, unsupported
from foldwise.strategies.holdout import parts_of

_OPTIONS: dict[StrategyName, set[str]] = {
    "group_kfold": {"n_splits", "n_test_folds"},
    "holdout": {"test_size", "validation_size"},
    "leave_one_group_out": {"n_test_folds"},
}
_UNEVEN = 1.1
_N_WEIGHED = 200  # cutting takes about as long as weighing each row against this many folds


def check_design(name: StrategyName, design: Design, *, has_times: bool) -> None:
    if name not in _OPTIONS or (name == "holdout" and has_times):
        remedy = (
            "A buffer needs folds cut by nearness, not by time, by class or at random. Set `strategy` to group_kfold "
            "(`groups` is optional), to leave_one_group_out, or to holdout without `times`; or leave `buffer` out."
        )
        raise unsupported("buffer", "A holdout with `times`" if name == "holdout" else name, remedy)
    for option in given_options(design):
        if option not in _OPTIONS[name]:
            taken = " and ".join(f"`{other}`" for other in sorted(_OPTIONS[name]))
            remedy = f"Its folds follow from which rows are near, and it takes only {taken}. Leave one of the two out."
            raise unsupported(option, f"{name} with a `buffer`", remedy)


def draft(name: StrategyName, data: Dataset, design: Design) -> Draft:
    check_design(name, design, has_times=data.timeline is not None)
    if len(data.groupings) > 1:
        raise unsupported("buffer", "A split by crossed keys", "A row has no single fold. Use `linked` keys.")
    if name == "leave_one_group_out":
        return _filtered(data, leave_one_group_out.draft(data, design))
    if name == "holdout":
        return _compact(data, design, *parts_of(data, design))
    return _compact(data, design, k_folds(design), None)


def _filtered(data: Dataset, plain: Draft) -> Draft:
    def make(effort: Effort) -> Plan:
        (layout,) = plain.make(effort).layouts
        return Plan([replace(layout, filters=[_clearing(data)], group_buckets=None)])

    return replace(plain, make=make, filtered=True)


def _compact(data: Dataset, design: Design, scheme: Scheme, shares: Floats | None) -> Draft:
    require_groups(data, data.units, scheme.n_buckets)

    def make(effort: Effort) -> Plan:
        from foldwise.strategies.compact.partition import compact_buckets  # the compiler is slow to load

        dues = np.full(scheme.n_buckets, 1 / scheme.n_buckets) if shares is None else shares
        for buckets in compact_buckets(data, dues, design.seed, effort):
            layout = Layout(narrow(buckets, scheme.n_buckets), scheme, [_clearing(data)], shares)
            if all((layout.roles(split) == TRAIN).any() for split in range(scheme.n_splits)):
                break  # else a few rows taken from each tight cluster have left nothing to train on
        return Plan([layout], warnings=_about_sizes(data, buckets, dues))

    return Draft(scheme, make, filtered=True, n_dealt=1, n_weighed=_N_WEIGHED)


def _clearing(data: Dataset) -> Filter:
    assert data.buffer
    return partial(_cleared, data.buffer)


def _cleared(buffer: Surroundings, roles: Roles, split: int) -> Roles:
    """Test rows all stay. Validation rows give way to them, and training rows to both."""
    roles = roles.copy()
    for role in (VALIDATION, TRAIN):
        if len(rows := np.flatnonzero(roles == role)):
            roles[rows[buffer.near(rows, np.flatnonzero(roles > role))]] = 0
    return roles


def _about_sizes(data: Dataset, buckets: Ints, dues: Floats) -> list[Notice]:
    sizes = np.bincount(buckets, data.weights) / dues * dues.min()  # as if each were to be the smallest
    if sizes.max() <= _UNEVEN * sizes.min() + 1:
        return []
    ratio = float(sizes.max() / sizes.min())
    message = (
        f"For its share, one fold or part is {ratio:.2f} times the size of another, since groups, or rows that lie "
        "very close, stay together. Fewer folds may be more even."
    )
    return [warning("uneven_folds", message, ratio=ratio)]
