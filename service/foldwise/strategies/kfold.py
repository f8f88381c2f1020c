"""Row-level folds: the control to compare group folds against."""

from foldwise.dataset.model import Dataset
from foldwise.options import Design
from foldwise.strategies.dealing import deal_folds
from foldwise.strategies.draft import Draft, unsupported

OPTIONS = {"n_splits", "n_repeats", "n_test_folds", "test_size", "independent_rows"}


def draft(data: Dataset, design: Design) -> Draft:
    if data.groupings:
        remedy = "It splits rows, so groups, links and duplicates would leak. Use group_kfold, or leave them out."
        raise unsupported("groups", "kfold", remedy)
    return deal_folds(data, design, stratified=bool(data.labels))
