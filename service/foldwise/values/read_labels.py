"""A column to a label: classes, lists of classes, or numbers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Floats, Ints, run_starts
from foldwise.errors import InvalidRequestError
from foldwise.options import DatasetOptions
from foldwise.values.columns import MIXED, Column, as_text, from_values, is_list, is_number, is_text, mask_of, to_values
from foldwise.values.ids import read_ids
from foldwise.values.labels import Classes, Label, Measures, Strata
from foldwise.values.numbers import not_numbers, read_floats, trimmed, try_numbers
from foldwise.values.texts import holds_any

# Whole numbers are quantities when many of them, holding a good share of the rows, each occur in only one group.
_FEWEST_LONE_VALUES, _LEAST_LONE_SHARE = 20, 0.25


class Rows(NamedTuple):
    """What a label's reading needs to know of the other columns."""

    n_rows: int
    counted: float  # the rows, or the units of weight, that they stand for
    weights: Floats | None
    holders: Ints | None  # each row's id in the finest key


def read_label(column: Column, options: DatasetOptions, rows: Rows, moments: Floats | None) -> Label:
    n_rows, weights = rows.n_rows, rows.weights
    column = _as_lists(column, options.label_separator)
    if is_list(column.values):
        if options.label_kind == "numeric":
            detail = f"{column.title} has several classes per row, so it is not numeric. Leave out `label_kind`."
            raise InvalidRequestError("invalid_option", "label_kind", detail)
        return _read_multilabel(column, n_rows)
    if options.label_kind == "numeric":
        return Measures(column.name, column.spread(read_floats(column, options.decimal)), weights, moments)
    if not is_number(column.values):
        column = column.distinct()
    if options.label_kind == "auto" and (numbers := try_numbers(column, options.decimal)) is not None:
        parsed = replace(column, values=numbers)
        if not (pa.types.is_floating(numbers.type) and pc.any(pc.less(pc.floor(numbers), numbers)).as_py()):
            marked = is_text(column.values) and holds_any(column.values, b",")
            classes = replace(_read_classes(parsed if marked else column, n_rows), integers=True)
            if not _are_quantities(classes, rows):
                return classes
        return Measures(column.name, column.spread(read_floats(parsed, None)), weights, moments)
    if options.label_kind == "auto":
        _refuse_stray_text(column, options.decimal)
    return _read_classes(column, n_rows)


def _are_quantities(classes: Classes, rows: Rows) -> bool:
    """Whether whole numbers recur too seldom to be classes. The commonest is left aside, as the 0 of claims is."""
    codes, count = classes.entries.codes, classes.entries.count
    n_known = count - classes.texts.null_count
    if n_known < _FEWEST_LONE_VALUES:
        return False
    holders = np.arange(rows.n_rows) if rows.holders is None else rows.holders
    one_holder = np.empty(count, holders.dtype)
    one_holder[codes] = holders
    lone = np.ones(count, bool)
    lone[codes[one_holder.take(codes) != holders]] = False
    lone, amounts = lone[:n_known], np.bincount(codes, rows.weights, count)[:n_known]
    in_question = amounts.sum() - amounts.max()
    if np.count_nonzero(lone) < _FEWEST_LONE_VALUES or amounts[lone].sum() <= _LEAST_LONE_SHARE * in_question:
        return False
    first, last = classes.texts[0].as_py(), classes.texts[n_known - 1].as_py()
    numbered = first in ("0", "1") and last == str(int(first) + n_known - 1)
    return not (numbered and rows.counted >= 2 * n_known)


def _refuse_stray_text(column: Column, decimal: str | None) -> None:
    """One mistyped cell must not turn a numeric label into thousands of classes."""
    if len(column.values) < 20 or not 0 < (stray := not_numbers(column, decimal)).mean() <= 0.1:
        return
    if mask_of(pc.match_substring_regex(trimmed(column), r"[.,]\d*[1-9]"))[~stray].any():
        remedy = 'Correct it, leave it empty, or set `label_kind` to "class".'
        column.refuse("invalid_number", stray, "text among fractional numbers", remedy)


def _read_classes(column: Column, n_rows: int) -> Classes:
    ids = read_ids(column, normalize=False)
    texts = pa.concat_arrays([ids.texts, pa.nulls(int(ids.has_missing), pa.large_string())])
    return Classes(column.name, Strata(ids.codes, len(texts), column.owners), texts, n_rows)


def _as_lists(column: Column, separator: str | None) -> Column:
    """Cut text at the separator, and wrap the single classes of a column that also has lists."""
    if column.values.type == MIXED and any(isinstance(value, list) for value in to_values(column.values)):
        rows = [row if row is None or isinstance(row, list) else [row] for row in to_values(column.values)]
        if not any(isinstance(item, list) for row in rows for item in row or ()):
            return replace(column, values=from_values(rows))
    if separator is None or is_list(column.values) or is_number(column.values):
        return column
    column = column.distinct()
    if not pc.any(pc.match_substring(trimmed(column), separator)).as_py():  # it is meant for another label column
        return column
    lists = pc.split_pattern(pc.fill_null(trimmed(column), ""), separator)
    items = pc.utf8_trim_whitespace(lists.values)
    kept = mask_of(pc.greater(pc.binary_length(items), 0))
    ends = np.concatenate([[0], np.cumsum(kept)])[lists.offsets.to_numpy()]
    classes = as_text(items.filter(kept)).dictionary_encode()
    return replace(column, values=pa.LargeListArray.from_arrays(ends, classes, mask=trimmed(column).is_null()))


def _read_multilabel(column: Column, n_rows: int) -> Classes:
    """An empty list has no class; a null row is a missing label; a class counts once per row."""
    label = _read_classes(column.items(), n_rows)
    assert label.entries.rows is not None
    codes, rows, texts = label.entries.codes, label.entries.rows, label.texts
    if column.values.null_count:
        if not texts.null_count:
            texts = pa.concat_arrays([texts, pa.nulls(1, texts.type)])
        absent = np.flatnonzero(column.spread(mask_of(column.values.is_null())))
        codes, rows = np.append(codes, np.full(len(absent), len(texts) - 1)), np.append(rows, absent)
    width = max(len(texts), 1)
    pairs = np.sort(rows * width + codes)
    pairs = pairs[run_starts(pairs)]
    rows = pairs // width
    return Classes(column.name, Strata(pairs - rows * width, len(texts), rows), texts, n_rows)
