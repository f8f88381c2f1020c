"""The limits on a caller's splits."""

from foldwise.limits import Limits


def check_size(n_splits: int, n_rows: int, limits: Limits) -> None:
    remedy = "Verify fewer splits at a time, or send a `folds` column."
    limits.check("max_splits", n_splits, "splits", remedy, "splits")
    limits.check("max_row_visits", n_splits * n_rows, "rows x splits to check", remedy, "splits")
    limits.reserve(2 * n_splits * n_rows)
