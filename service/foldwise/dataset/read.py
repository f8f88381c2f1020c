"""Columns in, Dataset out."""

from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.arrays import Ints
from foldwise.dataset.buffers import read_buffer
from foldwise.dataset.duplicates import duplicate_sets, refuse_one_set
from foldwise.dataset.features import read_features
from foldwise.dataset.groups import Edges, Grouping
from foldwise.dataset.keys import Arrangement, arrange, read_key
from foldwise.dataset.model import Dataset
from foldwise.dataset.row_order import by_values
from foldwise.errors import InvalidRequestError, TooLargeError
from foldwise.exact_sums import summable
from foldwise.limits import Limits
from foldwise.options import DatasetOptions, Duplicates, Options, SplitOptions
from foldwise.request import TABLE, Request
from foldwise.values.columns import Column, from_values, in_name_order, is_list
from foldwise.values.id_patterns import extract_ids
from foldwise.values.ids import Ids, read_ids
from foldwise.values.labels import Measures
from foldwise.values.numbers import read_matrix, read_row_numbers, read_weights
from foldwise.values.read_labels import Rows, read_label
from foldwise.values.read_times import read_timeline
from foldwise.values.totals import refuse_total_row
from foldwise.wording import quote

_NEEDS = {
    "duplicates": "features",
    **dict.fromkeys(["time_format", "time_unit", "timezone", "end_times", "per"], "times"),
}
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
        if field not in ("features", "splits", TABLE)
    ]
    limits.reserve(n_rows * (_BYTES_PER_ROW + _BYTES_PER_VALUE * len(arrays)))
    return n_rows


def check_classes(data: Dataset, n_parts: int, limits: Limits) -> None:
    """Refuse a description of so many splits and classes that it would not fit."""
    n_cells = n_parts * data.n_classes(data.options.n_bins or 10)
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
        if (name in request.columns or vars(options).get(name)) and needs not in request.columns:
            raise InvalidRequestError("missing_column", needs, f"`{name}` needs `{needs}`. Send that column too.")
    ids = read_keys(request, options)
    weights, unit = None, 1.0
    if column := column_of(request, "weights"):
        weights, unit = summable(read_weights(column, options.decimal))
    holders = min(ids, key=lambda key: (-key.count, key.name.casefold())).codes if ids else None
    rows = Rows(n_rows, n_rows if weights is None else float(weights.sum()), weights, holders)
    by_name = in_name_order(columns_of(request, "labels"))
    labels = tuple(read_label(column, options, rows, request.moments.get(column.name)) for column in by_name)
    if options.n_bins and labels and not any(isinstance(label, Measures) for label in labels):
        detail = '`n_bins` is set, but the labels are classes. Leave it out, or set `label_kind` to "numeric".'
        raise InvalidRequestError("invalid_option", "n_bins", detail)
    times = column_of(request, "times")
    timeline = read_timeline(times, column_of(request, "end_times"), options, weights) if times else None
    links = _read_links(options.links, n_rows)
    rule = options.duplicates or Duplicates()
    features = columns_of(request, "features")
    buffer = read_buffer(features, links, n_rows, options, limits)
    twins, vectors = read_features([] if buffer and not options.duplicates else features, rule, options.decimal, limits)
    plane = (vectors[0], vectors[1]) if len(vectors) == 2 and rule.metric in ("euclidean", "cosine") else None
    if buffer:
        links = None if buffer.links else links
        vectors = vectors or list(buffer.sort_keys)
    if twins and isinstance(options, SplitOptions):
        refuse_one_set(twins)
    joins = [edges for edges in (links, ids and twins and twins.sets.edges()) if edges]

    def order(rows: Ints) -> Ints:
        timing = [timeline.starts, timeline.ends] if timeline else []
        amounts = [] if weights is None else [weights]
        return by_values([*(label.sort_key() for label in labels), *amounts, *vectors, *timing], rows)

    if ids or (links is None and twins is None):
        plain, wider = arrange(ids, joins, options, order)
    else:
        sets = duplicate_sets(links, twins, n_rows)
        if vectors:
            are_equal = twins is not None and twins.is_exact and links is None  # one row then speaks for its set
            sets = sets.ordered_by(by_values(vectors, np.sort(sets.first_rows) if are_equal else np.arange(n_rows)))
        plain, wider = Arrangement(groupings=(sets,), linked=True), None
    return Dataset(
        n_rows,
        options,
        plain,
        wider,
        links,
        twins,
        labels,
        timeline,
        weights,
        unit,
        entities=_read_entities(request, options),
        buffer=buffer,
        plane=(buffer and buffer.plane) or plane,
    )


def _read_entities(request: Request, options: Options) -> Grouping | None:
    ids = [read_ids(column, normalize=options.id_match != "exact") for column in columns_of(request, "per")]
    for column, key in zip(columns_of(request, "per"), ids, strict=True):
        if key.has_missing:
            column.refuse_rows("missing_groups", key.codes == key.count, "no entity", "Fill them in.", show=False)
    return Grouping.of_ids(ids, None) if ids else None


def read_keys(request: Request, options: Options) -> list[Ids]:
    if options.header is not None:  # the CSV reader takes it out
        raise InvalidRequestError("invalid_option", "header", "`header` is only for CSV files. Leave it out.")
    keys = columns_of(request, "groups")
    others = (column for field in request.columns.keys() - {"groups"} for column in columns_of(request, field))
    refuse_total_row(keys, others, options.decimal)
    return [read_key(column, options) for column in extract_ids(keys, options.id_pattern)]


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
