"""Numbers, from numeric columns or from text as spreadsheets write it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Floats, Mask, Numbers
from foldwise.errors import InvalidRequestError
from foldwise.values.columns import Column, as_text, is_list, is_number, mask_of
from foldwise.values.texts import holds_any, is_tidy
from foldwise.wording import quote

TRAILING_ZERO = r"\.\d\d0$"  # whatever writes 999 without a point does not write one and a half as 1.500

_GAPS = " '’\u00a0\u202f"


def _notation(point: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_GAPS}]\d{{3}})+)"
    return rf"(?i)^[-+−]?(({whole}([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?|inf|infinity|nan)$"


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}


def trimmed(column: Column) -> pa.Array:
    """The values as text without surrounding space; blanks are null."""
    if column.is_tidy:
        return column.values
    texts = as_text(column.flat().values)
    if texts is not column.values and is_tidy(texts):
        return texts
    texts = pc.utf8_trim_whitespace(texts)
    blank = pc.equal(pc.binary_length(texts), 0)
    return pc.if_else(blank, None, texts) if pc.any(blank).as_py() else texts


def _cast(texts: pa.Array) -> pa.Array | None:
    for kind in (pa.int64(), pa.float64()):
        try:
            texts.slice(0, 64).cast(kind)  # a cast that fails is slow, so try a few first
            numbers = texts.cast(kind)
        except pa.ArrowInvalid:
            continue
        if kind == pa.float64() or not holds_any(texts, b"xX"):  # Arrow would read 0x1F
            return numbers
    return None


def try_numbers(column: Column, decimal: str | None) -> pa.Array | None:
    """The values as numbers, or None if some are not."""
    if column.values.type == pa.float32():  # by its shortest decimal, as a CSV or JSON file of it would have it
        return column.values.cast(pa.string()).cast(pa.float64())
    if is_number(column.values):
        return column.values
    if pa.types.is_boolean(column.values.type):
        return None
    texts = trimmed(column)
    if decimal != "," and (plain := _cast(texts)) is not None:
        return plain
    readings = []
    for point in decimal or _NOTATIONS:
        if not _unreadable(texts.slice(0, 64), point).any() and not _unreadable(texts, point).any():
            bare = pc.replace_substring_regex(texts, f"[{'.,'.replace(point, '')}{_GAPS}]", "")
            readings.append(_cast(pc.replace_substring(pc.replace_substring(bare, ",", "."), "−", "-")))
    if len(readings) == 2 and (marked := mask_of(pc.match_substring_regex(texts, "[.,]"))).any():
        _refuse_ambiguous(column, marked)
    return readings[0] if readings else None


def refuse_thousands_points(column: Column, *, evidence: str = "", unless_alike: bool = True) -> None:
    """`1.234` may be a thousand times what it seems, which matters most beside a value with no point.

    `evidence` matches a value that the column must hold for that reading to be an ordinary one.
    """
    texts = trimmed(column)
    if not holds_any(texts, b".") or _unreadable(texts.slice(0, 64), ",").any():
        return
    marked = mask_of(pc.match_substring(texts, "."))
    if unless_alike and np.count_nonzero(marked) == len(texts) - texts.null_count:
        return
    if mask_of(pc.match_substring_regex(texts, evidence)).any() and not any(_unreadable(texts, p).any() for p in ",."):
        _refuse_ambiguous(column, marked)


def _refuse_ambiguous(column: Column, marked: Mask) -> None:
    remedy = 'Set `decimal` to "." or "," to say which mark is the decimal one.'
    column.refuse("ambiguous_number", marked, "a number that can be read in two ways", remedy)


def _unreadable(texts: pa.Array, point: str) -> Mask:
    return mask_of(pc.invert(pc.match_substring_regex(texts, _NOTATIONS[point])))


def not_numbers(column: Column, decimal: str | None) -> Mask:
    """The values that the notation which fits most of the column cannot read."""
    texts = trimmed(column)
    return min((_unreadable(texts, point) for point in decimal or _NOTATIONS), key=np.count_nonzero)


def read_floats(column: Column, decimal: str | None) -> Floats:
    """One float per value, with NaN for a missing one. Infinity is refused."""
    numbers = column.values.cast(pa.int8()) if pa.types.is_boolean(column.values.type) else try_numbers(column, decimal)
    if numbers is None:
        remedy = "Write plain numbers, in one notation, without units."
        column.refuse("invalid_number", not_numbers(column, decimal), "text that is not a number", remedy)
    values = np.asarray(numbers.to_numpy(zero_copy_only=False), np.float64)
    if (huge := np.abs(values) > 1e100).any():
        column.refuse("invalid_number", huge, "a number that is infinite or past 1e100", "Correct or remove the row.")
    return values


def read_weights(column: Column, decimal: str | None) -> Floats:
    weights = read_floats(column, decimal)
    if (faulty := ~(weights > 0)).any():
        remedy = "Give every row a positive weight, and leave out rows that count for nothing."
        column.refuse("invalid_weights", faulty, "a weight that is missing, zero or negative", remedy)
    return column.spread(weights)


def read_matrix(column: Column, decimal: str | None) -> Numbers:
    """A rows x width matrix from a column of equally long lists, or of single numbers. Nothing may be missing."""
    width, items = 1, column
    if is_list(column.values):
        lengths = pc.fill_null(pc.list_value_length(column.values), 0).to_numpy()
        width = int(np.median(lengths)) if len(lengths) else 1
        if (ragged := (lengths != width) | (lengths == 0)).any():
            remedy = "Every row needs the same number of values, and at least one."
            column.refuse("invalid_column", ragged, "a list of another length", remedy, show=False)
        flat = column.values.flatten()
        if column.positions is None and is_number(flat) and not flat.null_count:
            values = flat.to_numpy()  # the usual case needs neither a copy nor each item's row
            if len(values) == 0 or -1e100 < float(values.min()) <= float(values.max()) < 1e100:
                return np.asarray(values.reshape(-1, width))
        items = column.items()
    values = read_floats(items, decimal)
    if (missing := np.isnan(values)).any():
        items.refuse("missing_values", missing, "a missing value or NaN", "Fill it in or remove the row.", show=False)
    return items.spread(values).reshape(-1, width)


def read_row_numbers(values: Numbers, n_rows: int, field: str, where: str) -> Numbers:
    """`values` as indices, if each is the number of a row."""
    whole = values.dtype.kind in "iu" or (values == np.floor(values)).all()
    if values.size and not (whole and values.min() >= 0 and values.max() < n_rows):
        faulty = values[(values < 0) | (values >= n_rows) | (values != np.floor(values))][0].item()
        detail = f"{where} holds {quote(faulty)}, which is not a row number. Rows are numbered 0 to {n_rows - 1}."
        raise InvalidRequestError("row_out_of_range", field, detail)
    return values.astype(np.intp, copy=False)
