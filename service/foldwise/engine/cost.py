"""What a split will cost, worked out from its draft and refused before any of the work."""

from math import comb

from foldwise.answer import Shape
from foldwise.dataset.model import Dataset
from foldwise.dataset.read import check_classes
from foldwise.limits import Limits
from foldwise.strategies.draft import Draft
from foldwise.values.labels import Classes

_VISITS_PER_PARTITION = 20  # dealing a row takes about as long as this many passes over it
_VISITS_PER_PIN = 100  # pins are matched anew with each training side
_SEARCHES_PER_CUT = 8
_VALUES_PER_VISIT = 10  # further ids and labels of a row that take as long again


def check_cost(data: Dataset, draft: Draft, inner: Draft | None, n_inner_pins: int, limits: Limits) -> int:
    """The number of splits, inner ones included, if they are within the limits on work and memory."""
    n_splits = draft.n_splits * (1 + (inner.n_splits if inner else 0))
    limits.check("max_splits", n_splits, "splits", "Ask for fewer, such as group_kfold with `n_splits`.", "n_splits")
    visits = _visits(data, draft)
    if inner:
        visits += draft.n_splits * (_visits(data, inner) + _VISITS_PER_PIN * n_inner_pins)
    limits.check(
        "max_row_visits", visits, "rows x splits to work through", "Ask for fewer splits or repeats.", "n_splits"
    )
    if data.buffer:
        data.buffer.check_work(_searches(draft) + (draft.n_splits * _searches(inner) if inner else 0), limits)
    check_classes(data, max(one.n_splits * one.scheme.n_tested for one in (draft, inner) if one), limits)
    limits.reserve(2 * data.n_rows * (draft.n_repeats + draft.n_splits * _vectors_kept(inner)))
    return n_splits


def check_listing(data: Dataset, draft: Draft, inner: Draft | None, shape: Shape, limits: Limits) -> None:
    """Refuse an answer that would hold too many row numbers, or too many table cells."""
    one_column = draft.fits_one_column and inner is None
    if shape == "lists":
        size = _listed(data, draft) + (_trained(data, draft) * _listed(data, inner) // data.n_rows if inner else 0)
    elif shape == "table" and not one_column:
        size = data.n_rows * draft.n_splits * (1 + (inner.n_splits if inner else 0))
    else:
        return
    remedy = 'Set `"output": "folds"`, which gives one number per row.'
    if not one_column:
        remedy = '`"output": "folds"` cannot describe these splits, so ask for fewer, or make them in process.'
    limits.check("max_row_numbers", size, "row numbers in its answer", remedy, "output")
    limits.reserve(size)  # the answer is streamed, but a long one should not pass for a small job


def _searches(draft: Draft) -> int:
    """A buffer is searched to cut the folds, and for each pair of sides to clear it and then to check it."""
    return _SEARCHES_PER_CUT * draft.n_dealt + 2 * draft.n_splits * comb(len(draft.scheme.sides), 2)


def _listed(data: Dataset, draft: Draft) -> int:
    return data.n_rows * draft.n_splits if draft.n_listed is None else draft.n_listed


def _trained(data: Dataset, draft: Draft) -> int:
    scheme = draft.scheme
    tested = scheme.n_tested / scheme.n_buckets if scheme.is_k_fold else 0
    return int(_listed(data, draft) * (1 - tested))


def _visits(data: Dataset, draft: Draft) -> float:
    tested = draft.scheme.n_tested
    passes = (_VISITS_PER_PARTITION + draft.n_weighed // 4) * draft.n_repeats + draft.n_splits * tested * draft.filtered
    return _row_equivalents(data) * passes + draft.n_splits * tested**2


def _row_equivalents(data: Dataset) -> float:
    """The rows, counted more than once where each has many ids or labels."""
    n_values = data.n_rows * len(data.keys)
    for label in data.labels:
        n_values += len(label.entries.codes) if isinstance(label, Classes) else data.n_rows
    further = max(n_values - 2 * data.n_rows, 0)
    return data.n_rows + further / _VALUES_PER_VISIT


def _vectors_kept(inner: Draft | None) -> int:
    """The row-long vectors that each nested plan holds on to."""
    if inner is None:
        return 0
    return inner.n_splits if inner.filtered else inner.n_repeats
