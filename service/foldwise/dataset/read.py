"""Columns in, Dataset out."""

from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.arrays import summable
from foldwise.dataset.columns import Column, from_values, in_name_order, is_list
from foldwise.dataset.duplicates import Twins, duplicate_sets, find_twins
from foldwise.dataset.groups import Edges, Grouping
from foldwise.dataset.ids import Ids, read_ids
from foldwise.dataset.labels import Measures, read_label
from foldwise.dataset.model import Dataset
from foldwise.dataset.numbers import read_matrix, read_row_numbers, read_weights
from foldwise.dataset.times import read_timeline
from foldwise.errors import InvalidRequestError, TooLargeError, quote
from foldwise.limits import Limits
from foldwise.options import DatasetOptions, Duplicates, Options
from foldwise.request import Request

_NEEDS = {"duplicates": "features", "time_format": "times", "timezone": "times", "end_times": "times"}
_MOST_KEYS = 100  # columns of groups, labels or scores
_BYTES_PER_ROW, _BYTES_PER_VALUE = 24, 24  # low estimates: the worker's ceiling stops what they miss
_BYTES_PER_SPLIT, _BYTES_PER_CLASS_CELL = 1000, 32


def count_rows(request: Request, declared: int | None, limits: Limits) -> int:
    """The one length of all the columns, if it is within the limits."""
    lengths = {
        (field, field if name == field else f"{field}.{name}"): len(array)
        for field, arrays in request.columns.items()
        for name, array in arrays.items()
    }
    if declared is not None:
        lengths["n_rows", "n_rows"] = declared
    if not lengths:
        detail = "The request has no columns. Send `groups` (one id per row) or `times`; `kfold` needs only `n_rows`."
        raise InvalidRequestError("no_columns", "groups", detail)
    (first, n_rows), *others = lengths.items()
    for (field, name), length in others:
        if length != n_rows:
            detail = f"{quote(name)} has {length:,} rows but {quote(first[1])} has {n_rows:,}. Send one value per row."
            raise InvalidRequestError("length_mismatch", field, detail)
    if n_rows == 0:
        raise InvalidRequestError("no_rows", first[0], "The columns are empty. Send at least one row for each side.")
    limits.check_rows(n_rows)
    for field in ("groups", "labels", "scores"):
        if len(request.columns.get(field, ())) > _MOST_KEYS:
            detail = f"`{field}` has more than {_MOST_KEYS} columns, which is the limit. Send fewer."
            raise TooLargeError("too_many_columns", field, detail)
    arrays = [
        array
        for field, named in request.columns.items()
        for array in named.values()
        if field not in ("features", "splits")
    ]
    limits.reserve(n_rows * (_BYTES_PER_ROW + _BYTES_PER_VALUE * len(arrays)))
    return n_rows


def check_classes(data: Dataset, n_parts: int, limits: Limits) -> None:
    """Refuse a description of so many splits and classes that it would not fit."""
    n_cells = n_parts * data.n_classes(data.n_bins or 10)
    remedy = 'Merge rare classes, ask for fewer splits, or set `label_kind` to "numeric" if the labels are quantities.'
    limits.check("max_class_cells", n_cells, "splits x classes", remedy, "labels")
    limits.reserve(n_parts * _BYTES_PER_SPLIT + n_cells * _BYTES_PER_CLASS_CELL)


def columns_of(request: Request, field: str) -> list[Column]:
    return [Column.of(field, name, array) for name, array in request.columns.get(field, {}).items()]


def column_of(request: Request, field: str) -> Column | None:
    columns = columns_of(request, field)
    if len(columns) > 1:
        raise InvalidRequestError("invalid_column", field, f"`{field}` has {len(columns)} columns. Send only one.")
    return columns[0] if columns else None


def read_dataset(request: Request, options: DatasetOptions, limits: Limits) -> Dataset:
    n_rows = count_rows(request, options.n_rows, limits)
    for name, needs in _NEEDS.items():
        if (name in request.columns or getattr(options, name, None)) and needs not in request.columns:
            raise InvalidRequestError("missing_column", needs, f"`{name}` needs `{needs}`. Send that column too.")
    keys = read_keys(request, options)
    weights, unit = None, 1.0
    if column := column_of(request, "weights"):
        weights, unit = summable(read_weights(column, options.decimal))
    by_name = in_name_order(columns_of(request, "labels"))
    labels = tuple(read_label(column, options, weights, n_rows) for column in by_name)
    if options.n_bins and labels and not any(isinstance(label, Measures) for label in labels):
        detail = '`n_bins` is set, but the labels are classes. Leave it out, or set `label_kind` to "numeric".'
        raise InvalidRequestError("invalid_option", "n_bins", detail)
    times = column_of(request, "times")
    timeline = read_timeline(times, column_of(request, "end_times"), options, weights) if times else None
    links = _read_links(options.links, n_rows)
    twins = _read_twins(request, options, limits)
    linked = links is not None or twins is not None
    if linked and not keys:
        groupings: tuple[Grouping, ...] = (duplicate_sets(links, twins, n_rows),)
    else:
        groupings = group(keys, [edges for edges in (links, twins and twins.sets.edges()) if edges], options)
    linked = linked or len(keys) > len(groupings)
    return Dataset(n_rows, keys, groupings, linked, links, twins, labels, timeline, weights, unit, options.n_bins)


def read_keys(request: Request, options: Options) -> tuple[Grouping, ...]:
    """The groupings that must each stay on one side, in the order of their names."""
    ids = [_read_key(column, options) for column in columns_of(request, "groups")]
    separate = options.missing_groups == "separate"
    if ids and options.combine_groups == "composite":
        return (Grouping.of_ids(ids, separate=separate),)
    return tuple(Grouping.of_ids([key], separate=separate) for key in in_name_order(ids))


def group(keys: tuple[Grouping, ...], joins: list[Edges], options: Options) -> tuple[Grouping, ...]:
    """The groupings that are dealt into folds, given the keys and the pairs of rows that belong together."""
    if options.combine_groups == "crossed" and len(keys) > 1:
        if joins:
            detail = "Crossed keys are each split on their own, so linked rows could be parted. Use `linked` keys."
            raise InvalidRequestError("option_not_supported", "combine_groups", detail)
        return keys
    if len(keys) < 2:
        return tuple(key.joined(joins) for key in keys)
    ids = tuple(key.ids[0] for key in keys)
    base, others = keys[0], keys[1:]
    if ids[0].has_missing:  # the other keys then fix the order of the groups, which row order must not
        base, others = Grouping.of_ids(ids, separate=options.missing_groups == "separate"), keys
    linked = base.joined([*(key.edges() for key in others), *joins])
    return (Grouping(" + ".join(key.name for key in keys), linked.codes, linked.count, ids),)


def _read_key(column: Column, options: Options) -> Ids:
    ids = read_ids(column, normalize=options.id_match != "exact")
    if ids.has_missing and options.missing_groups == "refuse":
        remedy = 'Fill them in, or set `missing_groups` to "together" (one group) or "separate" (a group per row).'
        column.refuse_rows("missing_groups", ids.codes == ids.count, "no id", remedy, show=False)
    return ids


def _read_links(links: Any, n_rows: int) -> Edges | None:
    """An empty list is no links: it must not stand in for missing groups."""
    if links is None or links == []:
        return None
    array = from_values(links) if isinstance(links, list) else links
    listed = isinstance(array, pa.Array) and is_list(array)
    if not listed or (pairs := read_matrix(Column("links", "links", array), ".")).shape[1] != 2:
        detail = "`links` must be a list of pairs of row numbers, such as [[0, 7], [2, 5]]."
        raise InvalidRequestError("invalid_option", "links", detail)
    rows = read_row_numbers(pairs, n_rows, "links", "`links`")
    return rows[:, 0], rows[:, 1]


def _read_twins(request: Request, options: DatasetOptions, limits: Limits) -> Twins | None:
    parts = [read_matrix(column, options.decimal) for column in columns_of(request, "features")]
    if not parts:
        return None
    limits.reserve(4 * sum(part.nbytes for part in parts))
    return find_twins(parts[0] if len(parts) == 1 else np.hstack(parts), options.duplicates or Duplicates(), limits)
