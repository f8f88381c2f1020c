"""Each group in one test fold."""

from foldwise.dataset.model import Dataset
from foldwise.options import Design
from foldwise.strategies.dealing import deal_folds
from foldwise.strategies.draft import Draft, groups_for

OPTIONS = {"n_splits", "balance", "n_repeats", "n_test_folds", "test_size", "pinned"}


def draft(data: Dataset, design: Design) -> Draft:
    groups_for("group_kfold", data)
    return deal_folds(data, design, stratified=False)
