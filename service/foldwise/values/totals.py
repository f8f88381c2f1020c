"""The line of totals with which a spreadsheet ends, which is no row of data."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from foldwise.errors import InvalidRequestError
from foldwise.values.columns import MIXED, Column, as_text, is_text, mask_of
from foldwise.values.numbers import read_floats

_TOTAL = re.compile(
    r"(?i)\s*((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt(summe|ergebnis)?|合计|合計)[\s:]*"
)


def is_total(name: object) -> bool:
    return isinstance(name, str) and bool(_TOTAL.fullmatch(name))


def refuse_total_row(keys: list[Column], others: Iterable[Column], decimal: str | None) -> None:
    """A last id such as `Total` is taken for a name only if it has rows above, or values of its own."""
    for key in keys:
        if key.values.type == MIXED and _TOTAL.fullmatch(str(_last(key)).strip('"')):
            key = Column(key.field, key.name, as_text(key.values), key.positions)
        name = _last(key) if is_text(key.values) else None
        if not is_total(name):
            continue
        rows = key.spread(mask_of(pc.equal(key.values, name)))
        if np.count_nonzero(rows) > 1:
            continue
        beside = [column for column in (*keys, *others) if (column.field, column.name) != (key.field, key.name)]
        if any(_is_blank_or_sum(column, decimal) for column in beside) or (not beside and _stands_out(key)):
            remedy = "Remove that row, or move it up if it is data."
            key.refuse_rows("total_row", rows, "what looks like a line of totals", remedy)


def _last(column: Column) -> object:
    return column.values[-1 if column.positions is None else column.positions[-1]].as_py()


def _is_blank_or_sum(column: Column, decimal: str | None) -> bool:
    last = _last(column)
    if last is None or last != last or (isinstance(last, str) and not last.strip()):
        return True
    with suppress(InvalidRequestError):
        values = column.spread(read_floats(column, decimal))
        above, total = values[:-1], values[-1]
        return bool(np.count_nonzero(above) > 1 and np.isclose(np.nansum(above), total, rtol=1e-3))
    return False


def _stands_out(key: Column) -> bool:
    """Among ids that recur or have digits, a lone word is no id. Among other lone words it may be a name."""
    distinct = key.distinct()
    assert distinct.positions is not None
    recur = len(distinct.values) < len(distinct.positions)
    return recur or bool(mask_of(pc.match_substring_regex(distinct.values, r"\d")).any())
