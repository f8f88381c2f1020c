"""Each group in one test fold, with every class balanced too."""

from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import Design
from foldwise.strategies.dealing import deal_folds
from foldwise.strategies.draft import Draft, groups_for

OPTIONS = {"n_splits", "n_repeats", "n_test_folds", "test_size", "pinned"}


def draft(data: Dataset, design: Design) -> Draft:
    groups_for("stratified_group_kfold", data)
    if not data.labels:
        detail = "stratified_group_kfold needs `labels` to balance. Send them, or use group_kfold."
        raise InvalidRequestError("missing_column", "labels", detail)
    return deal_folds(data, design, stratified=True)
