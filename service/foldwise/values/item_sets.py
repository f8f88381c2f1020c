"""A column as a set of items per row: the 3-grams of a text, the items of a list, or the ones of a binary vector."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints, Mask, Numbers, renumber
from foldwise.limits import Limits
from foldwise.values.columns import Column, as_text, is_bytes, is_list, is_number, is_text, mask_of
from foldwise.values.numbers import read_floats, read_matrix, trimmed
from foldwise.values.text_features import FLAG, all_match, is_bits, is_prose, is_written, plain_texts, with_lists_read
from foldwise.values.texts import joined_bytes
from foldwise.values.words import read_words, text_ranks

ItemSets: TypeAlias = Any  # a SciPy CSR array of booleans, rows x items. Row order does not change an item's number

# A row of a sparse matrix: where it is not zero. A type of its own keeps it from being read as a dense vector.
SPARSE_ROW = pa.large_list(pa.struct([("nonzero", pa.int64())]))

_BYTES_PER_TEXT_BYTE, _BYTES_PER_ITEM = 8, 24  # low estimates
_FILL_IN = "Fill it in or remove the row."


def read_item_sets(column: Column, decimal: str | None, limits: Limits) -> ItemSets:
    column = with_lists_read(column.distinct() if is_text(column.values) else column)
    if is_list(column.values):
        return _of_lists(column, limits)
    if is_bits(column):
        return _of_bits(column, limits)
    if all_match(column, FLAG):
        column = replace(column, values=pc.equal(pc.ascii_lower(trimmed(column)), "true"))
    if is_prose(column, decimal) or _is_blank(column):
        return read_grams(column, limits)
    values = read_matrix(column, decimal)
    if (faulty := ~np.isin(values[:, 0], (0, 1))).any():
        remedy = "The metric jaccard compares texts, lists and binary vectors. For quantities use euclidean or cosine."
        column.refuse_rows("invalid_column", faulty, "a number other than 0 and 1", remedy)
    return _of_flags(values == 1)


def read_grams(column: Column, limits: Limits) -> ItemSets:
    """Each run of three words is an item. A text of one or two words is one item, and an empty text has none."""
    limits.reserve(_BYTES_PER_TEXT_BYTE * column.values.nbytes)
    words, counts = read_words(plain_texts(_decoded(column)))
    blank = int(words.max(initial=0)) + 1
    padded = np.insert(words, np.repeat(np.cumsum(counts), 2), blank)
    n_grams = np.where(counts > 2, counts - 2, counts > 0)
    places = spans(np.cumsum(counts + 2) - (counts + 2), n_grams)
    grams = padded.take(places).astype(np.int64) * (blank + 1) + padded[1:].take(places)
    if (blank + 1) ** 3 >= 2**63:
        grams = _ranks(grams).astype(np.int64)
    grams *= blank + 1
    grams += padded[2:].take(places)
    del words, padded, places
    sets = _sets(n_grams, _ranks(grams))
    if column.positions is None:
        return sets
    limits.reserve(_BYTES_PER_ITEM * int(column.spread(n_grams).sum()))
    return sets[column.positions]


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges with these starts and lengths, one after another."""
    places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    places += np.arange(len(places))
    return places


def _is_blank(column: Column) -> bool:
    values = trimmed(column) if is_written(column) else column.values
    return bool(values.null_count == len(values))


def _decoded(column: Column) -> Column:
    if not is_bytes(column.values):
        return column
    try:
        return replace(column, values=column.values.cast(pa.large_binary()).cast(pa.large_string()))
    except pa.ArrowInvalid:
        faulty = [value is not None and not value.isascii() for value in column.values.to_pylist()]
        remedy = "Decode texts first. Unpack a fingerprint into 0s and 1s, as numpy.unpackbits does."
        column.refuse("invalid_column", np.array(faulty), "bytes that are not all UTF-8", remedy, show=False)


def _ranks(values: Numbers) -> Ints:
    """Each value's place among the distinct ones, in a third of the memory that np.unique takes."""
    order = np.argsort(values)
    ordered = values.take(order)
    ranks = np.zeros(len(values), np.int32)
    ranks[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1], dtype=np.int32)
    return ranks


def _sets(counts: Ints, items: Ints) -> ItemSets:
    from scipy.sparse import csr_array

    index = np.int32 if len(items) < 2**31 else np.int64
    starts = np.append(0, np.cumsum(counts)).astype(index)
    shape = len(counts), int(items.max(initial=0)) + 1
    sets = csr_array((np.ones(len(items), bool), items.astype(index), starts), shape=shape)
    sets.sum_duplicates()
    return sets


def _of_flags(flags: Mask) -> ItemSets:
    return _sets(np.count_nonzero(flags, axis=1), np.flatnonzero(flags) % flags.shape[1])


def _of_bits(column: Column, limits: Limits) -> ItemSets:
    texts = plain_texts(column)
    lengths = pc.binary_length(texts).to_numpy()
    if (lengths == 0).any():
        column.refuse("missing_values", lengths == 0, "a missing value", _FILL_IN, show=False)
    if (ragged := lengths != np.sort(lengths)[len(lengths) // 2]).any():
        remedy = "Every row needs the same number of bits. A spreadsheet may have dropped the leading zeros."
        column.refuse("invalid_column", ragged, "a bit string of another length", remedy)
    limits.reserve(3 * int(column.spread(lengths).sum()))
    flags = np.frombuffer(joined_bytes(texts), np.uint8).reshape(len(texts), -1) == ord("1")
    return _of_flags(flags if column.positions is None else flags[column.positions])


def _of_lists(column: Column, limits: Limits) -> ItemSets:
    counts = column.spread(pc.fill_null(pc.list_value_length(column.values), 0).to_numpy())
    flat = column.values.flatten()
    if _is_binary(flat, counts):
        limits.reserve(3 * int(counts.sum()))
        return _of_flags(read_matrix(column, ".") == 1)
    limits.reserve(_BYTES_PER_ITEM * int(counts.sum()))
    items = column.items()
    if column.values.type == SPARSE_ROW:
        items = replace(items, values=items.values.flatten()[0])
    if (missing := mask_of(items.flat().values.is_null(nan_is_null=True))).any():
        items.refuse("missing_values", missing, "a missing value or NaN", _FILL_IN, show=False)
    if not is_number(items.values):
        return _sets(counts, items.spread(text_ranks(as_text(items.values))))
    _refuse_quantities(items, counts)
    numbers = items.values.to_numpy()
    small = numbers.dtype.kind == "i" and numbers.min(initial=0) >= 0
    ranks = renumber(numbers, int(numbers.max(initial=0)) + 1)[0] if small else _ranks(numbers)
    return _sets(counts, items.spread(ranks))


def _is_binary(flat: pa.Array, counts: Ints) -> bool:
    """Short lists of several lengths, such as [0] and [0, 1], are sets. Longer ones are vectors, and one is faulty."""
    if pa.types.is_boolean(flat.type):
        return True
    if not is_number(flat) or not len(flat) or counts.min() < counts.max() <= 2:
        return False
    values = flat.drop_null().to_numpy()
    return bool(((values == 0) | (values == 1)).all())


def _refuse_quantities(items: Column, counts: Ints) -> None:
    """As sets, embeddings would all differ and vectors of counts would all be alike."""
    remedy = "For jaccard send 0s and 1s, a sparse matrix, or lists of items without padding. For amounts use cosine."
    if pa.types.is_floating(items.values.type) and (fractions := read_floats(items, ".") % 1 != 0).any():
        items.refuse("invalid_column", fractions, "a fraction", remedy)
    values = items.spread(items.values.to_numpy())
    if counts.min() == counts.max() and np.count_nonzero(values == 0) > len(counts):
        items.refuse_rows("invalid_column", (values != 0) & (values != 1), "a count, not 0 or 1,", remedy)
