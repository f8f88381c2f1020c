"""Row-level folds: the control to compare group folds against."""

from foldwise.dataset.model import Dataset
from foldwise.options import Design
from foldwise.strategies.dealing import deal
from foldwise.strategies.draft import Draft, k_folds, unsupported

OPTIONS = {"n_splits", "n_repeats", "n_test_folds", "independent_rows"}


def draft(data: Dataset, design: Design) -> Draft:
    if data.groupings:
        remedy = "It splits rows, so groups, links and duplicates would leak. Use group_kfold, or leave them out."
        raise unsupported("groups", "kfold", remedy)
    return deal(data, design, k_folds(design), stratified=bool(data.labels))
