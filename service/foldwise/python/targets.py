"""scikit-learn's `y`, in any of its shapes, as `labels`."""

from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.python.convert import nonzero_rows

_MOST_TARGETS = 100  # as many label columns as a split takes


def as_labels(y: Any) -> Any:
    """None where `y` is nothing to balance, such as an image or a spectrum per row."""
    if hasattr(y, "tocsr"):
        return _of_sparse(y)
    y = as_matrix(y)
    if fields := getattr(getattr(y, "dtype", None), "names", None):  # as survival models have: event and time
        return {name: y[name] for name in fields}
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) < 2:
        return {"y": y}
    if len(shape) > 2:
        return None
    matrix = np.asarray(y)
    if shape[1] == 1:
        return {"y": matrix[:, 0]}
    if _are_flags(matrix):
        return _classes(np.count_nonzero(matrix, axis=1), np.nonzero(matrix)[1])
    if shape[1] > _MOST_TARGETS:
        return None
    return y if hasattr(y, "columns") else matrix


def as_matrix(values: Any) -> Any:
    """A list of equally long rows as an array. Anything else is left as it is."""
    if not isinstance(values, list | tuple) or not values:
        return values
    if not all(isinstance(row, list | tuple | np.ndarray) and len(row) == len(values[0]) for row in values):
        return values
    return np.array(values, object)  # one common type would round large ids


def _of_sparse(y: Any) -> Any:
    if y.ndim != 2 or y.shape[1] == 1:
        return as_labels(y.toarray())
    rows = nonzero_rows(y)
    if _are_flags(rows.data):
        return _classes(np.diff(rows.indptr), rows.indices)
    return as_labels(rows.toarray()) if y.shape[1] <= _MOST_TARGETS else None


def _are_flags(values: Any) -> bool:
    try:
        return bool(((values == 0) | (values == 1)).all())
    except TypeError:  # pandas' NA is neither equal nor unequal
        return False


def _classes(counts: Any, columns: Any) -> dict[str, pa.Array]:
    """An indicator matrix as a list of classes per row, which has no limit on its width."""
    offsets = np.concatenate([[0], np.cumsum(counts)])
    return {"y": pa.LargeListArray.from_arrays(offsets, columns.astype(np.int64))}
