"""Each group in one test fold."""

from foldwise.dataset.model import Dataset
from foldwise.options import Design
from foldwise.strategies.dealing import deal
from foldwise.strategies.draft import Draft, groups_for, k_folds

OPTIONS = {"n_splits", "balance", "n_repeats", "n_test_folds", "pinned"}


def draft(data: Dataset, design: Design) -> Draft:
    groups_for("group_kfold", data)
    return deal(data, design, k_folds(design), stratified=False)
