"""Any Arrow column as text, numbers or vectors, and what its values look like."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Floats, Ints, Mask
from foldwise.errors import InvalidRequestError
from foldwise.request import TABLE
from foldwise.values.columns import Column, as_text, is_list, is_number, is_text, mask_of, single, spell
from foldwise.values.numbers import try_numbers
from foldwise.values.texts import holds_any

Kind = Literal["integer", "number", "text", "date", "prose", "vector"]

_MOST = 0.9  # the share of values that settles a kind, so that a few such as "n/a" do not
_PROSE_WORDS = 6  # the mean words of prose; names and categories have fewer
_PROSE_LETTERS = 15  # the same in letters, for scripts without spaces
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_LONG_CODE = r"^\d{16,}$"  # a float would round it, and so merge ids
_DATE = (
    r"(?i)^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|(19|20)\d\d-(0\d|1[0-2])"
    r"|.{0,16}(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/., ].{0,6}\d\d)([T ,_]+(at )?\d\d.*)?\s*$"
)
_TRIAL = 64  # values to cast first, because a cast that fails is slow


def plain(column: pa.Array) -> pa.Array:
    """The column as text, numbers or lists of numbers. Values that Arrow cannot spell count as missing."""
    try:
        return _plain(single(column))
    except (pa.ArrowException, ValueError, OverflowError):
        return pa.nulls(len(column), pa.string())


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _plain(single(column.dictionary)).take(column.indices)
    if is_text(column):
        is_empty = pc.equal(pc.binary_length(column), 0)  # missing, as it would be in a CSV file
        texts = pc.if_else(is_empty, None, column) if is_empty.true_count else column
        return _with_commas_read(texts) if holds_any(texts, b",") else texts
    if is_number(column):
        return column
    if is_list(column) and is_number(column.flatten()):
        return column
    if pa.types.is_nested(getattr(column.type, "storage_type", column.type)):
        return pa.array([None if cell is None else spell(cell) for cell in column.to_pylist()], pa.large_string())
    return as_text(column)


def _with_commas_read(texts: pa.Array) -> pa.Array:
    """Numbers, if that is what the texts are. Where both marks fit, the comma is the decimal one."""
    column = Column(TABLE, TABLE, texts)
    try:
        found = try_numbers(column, None)
    except InvalidRequestError:
        found = try_numbers(column, ",")
    return texts if found is None else found


def kind_of(values: pa.Array) -> Kind:
    if is_list(values):
        return "vector"
    values = values.drop_null()
    if is_text(values) and _mostly(values, _LONG_CODE):
        return "text"
    if is_number(values) or _mostly(values, _NUMBER):
        found = numbers(values)
        found = found[np.isfinite(found)]
        if not (found == np.rint(found)).all():
            return "number"
        return "text" if pa.types.is_integer(values.type) and (np.abs(found) >= 1e15).all() else "integer"
    if _mostly(values, _DATE):
        return "date"
    return "prose" if is_prose(values) else "text"


def _mostly(texts: pa.Array, pattern: str) -> bool:
    return bool(np.count_nonzero(matches(texts, pattern)) > _MOST * len(texts))


def matches(texts: pa.Array, pattern: str) -> Mask:
    return mask_of(pc.match_substring_regex(texts, pattern))


def is_prose(texts: pa.Array) -> bool:
    if (pc.mean(pc.binary_length(texts)).as_py() or 0) < _PROSE_LETTERS:
        return False
    words = pc.mean(pc.count_substring_regex(texts, r"\pL\pL\S*(\s|$)")).as_py()
    return bool(words >= _PROSE_WORDS or pc.mean(pc.count_substring_regex(texts, _UNSPACED)).as_py() >= _PROSE_LETTERS)


def numbers(values: pa.Array) -> Floats:
    """NaN stands for what is missing or no number."""
    try:
        values.slice(0, _TRIAL).cast(pa.float64(), safe=False)
        floats = values.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        floats = pc.if_else(matches(values, _NUMBER), values, None).cast(pa.float64())
    return np.asarray(floats.to_numpy(zero_copy_only=False), np.float64)


def text_codes(values: pa.Array) -> Ints:
    """Dense codes in the order of the values, with -1 for a missing one."""
    encoded = values.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    places = np.append(np.argsort(order), -1)
    return np.asarray(places[pc.fill_null(encoded.indices, -1).to_numpy()])


def number_codes(values: Floats) -> Ints:
    """Dense codes in the order of the numbers, with -1 for a missing one."""
    codes = np.unique(values, return_inverse=True)[1]
    return np.where(np.isnan(values), -1, codes)
