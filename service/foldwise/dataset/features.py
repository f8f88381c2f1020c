"""The columns of `features` to twins, read as the metric needs them."""

import numpy as np

from foldwise.arrays import Numbers
from foldwise.dataset.duplicates import Twins, check_rule, find_twins, set_twins
from foldwise.errors import InvalidRequestError
from foldwise.limits import Limits
from foldwise.options import Duplicates
from foldwise.values.columns import Column, in_name_order
from foldwise.values.item_sets import SPARSE_ROW, read_item_sets
from foldwise.values.numbers import not_numbers, read_matrix
from foldwise.values.text_features import equal_cells, equal_texts, is_bits, is_prose


def read_features(
    columns: list[Column], rule: Duplicates, decimal: str | None, limits: Limits
) -> tuple[Twins | None, list[Numbers]]:
    """The twins, and columns that put the rows in an order which follows from their features."""
    if not columns:
        return None, []
    columns = in_name_order(columns)
    if rule.metric == "jaccard":
        twins = _overlapping(columns, rule, decimal, limits)
        return twins, [twins.codes]
    features = read_vectors(columns, rule, decimal, limits)
    return find_twins(features, rule, limits), list(features.T)


def read_vectors(columns: list[Column], rule: Duplicates, decimal: str | None, limits: Limits) -> Numbers:
    is_row = rule.metric == "exact" and len(columns) > 1
    parts = [(_cells if is_row else _vectors)(column, rule, decimal) for column in columns]
    limits.reserve(4 * sum(part.nbytes for part in parts))
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def _cells(column: Column, rule: Duplicates, decimal: str | None) -> Numbers:
    """Where whole rows are compared, a blank, a date or a stray word is one more value."""
    try:
        return _vectors(column, rule, decimal)
    except InvalidRequestError:
        if column.values.type == SPARSE_ROW:
            raise
        return equal_cells(column)[:, None]


def _overlapping(columns: list[Column], rule: Duplicates, decimal: str | None, limits: Limits) -> Twins:
    """A row's set has the items of all its columns, and no two columns have an item in common."""
    from scipy.sparse import hstack

    check_rule(rule)
    assert rule.threshold is not None
    parts = [read_item_sets(column, decimal, limits) for column in columns]
    return set_twins(parts[0] if len(parts) == 1 else hstack(parts, format="csr"), rule.threshold, limits)


def _vectors(column: Column, rule: Duplicates, decimal: str | None) -> Numbers:
    """Numbers wherever the column can be read so. Otherwise texts, which are numbered for exact matching."""
    if column.values.type == SPARSE_ROW:
        detail = (
            f"{column.title} is a sparse matrix, which the metric {rule.metric} does not take. Pass a dense array, "
            'or set `duplicates` to {"metric": "jaccard", "threshold": 0.2} to compare where rows are not zero.'
        )
        raise InvalidRequestError("invalid_column", "features", detail)
    try:
        return read_matrix(column, decimal)
    except InvalidRequestError as error:
        if error.code != "invalid_number":
            raise
        prose = is_prose(column, decimal)
        if rule.metric == "exact" and (prose or is_bits(column)):
            return equal_texts(column)[:, None]
        if prose:
            remedy = f'The metric {rule.metric} needs numbers. For texts, set the `duplicates` metric to "jaccard".'
            column.refuse("invalid_number", not_numbers(column, decimal), "text that is not a number", remedy)
        raise
