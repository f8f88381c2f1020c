"""What a column of `features` holds when it comes as text: numbers, bits, lists, or text indeed."""

import ast
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from foldwise.arrays import Ints
from foldwise.values.columns import MIXED, Column, from_values, is_bytes, is_text, mask_of, spell
from foldwise.values.numbers import not_numbers, trimmed
from foldwise.values.texts import each_matches
from foldwise.values.words import text_ranks

FLAG = "(?i)^(true|false)$"
_NEEDLESS_ZEROS = r"^(?:(-?\d+)[.,]0*|(-?\d+[.,]\d*[1-9])0+|(?i:nan)())$"
_LIST = r"(?s)^\[.*\]$"


def is_written(column: Column) -> bool:
    values = column.values
    return is_text(values) or is_bytes(values) or values.type == MIXED or isinstance(values.type, pa.UuidType)


def is_prose(column: Column, decimal: str | None) -> bool:
    """Whether at least half of the filled rows are not numbers. Fewer are slips in a column of numbers."""
    if not is_written(column):
        return False
    n_filled = np.count_nonzero(column.spread(mask_of(trimmed(column).is_valid())))
    return bool(0 < n_filled <= 2 * np.count_nonzero(column.spread(not_numbers(column, decimal))))


def all_match(column: Column, pattern: str) -> bool:
    """Whether the column has texts, and all but the blank ones match."""
    return is_written(column) and each_matches(trimmed(column).drop_null(), pattern)


def is_bits(column: Column) -> bool:
    return all_match(column, "^[01]+$")


def is_text_proper(column: Column) -> bool:
    """Whether the texts stand for themselves, and not for numbers, flags or lists."""
    return is_prose(column, None) and not all_match(column, FLAG) and not all_match(column, _LIST)


def plain_texts(column: Column) -> pa.Array:
    """The values without surrounding space. A missing one is empty, as a CSV file cannot tell the two apart."""
    return pc.fill_null(trimmed(column), "")


def equal_texts(column: Column) -> Ints:
    """A number per row, the same for equal texts."""
    return column.spread(text_ranks(plain_texts(column)))


def equal_cells(column: Column) -> Ints:
    """Like `equal_texts` for any values. 1 and 1.0 are equal: one blank makes pandas write a column as decimals."""
    if pa.types.is_nested(column.values.type) and column.values.type != MIXED:
        column = replace(column, values=pa.array(map(spell, column.values.to_pylist()), pa.large_string()))
    texts = pc.replace_substring_regex(plain_texts(column), _NEEDLESS_ZEROS, r"\1\2\3")
    return column.spread(text_ranks(texts))


def with_lists_read(column: Column) -> Column:
    """A CSV file can hold lists only as text, written as JSON or as Python prints them."""
    if not is_text(column.values) or not all_match(column, _LIST):
        return column
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):  # such as "[deleted]"
        lists = [text and _parsed(text) for text in trimmed(column).to_pylist()]
        return replace(column, values=from_values(lists))
    return column


def _parsed(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return ast.literal_eval(text)
