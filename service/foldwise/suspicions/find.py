"""The search of a whole table, in which no column is named."""

from collections.abc import Sequence

import pyarrow as pa

from foldwise.arrays import Ints
from foldwise.suspicions import cells
from foldwise.suspicions.copies import find_copies
from foldwise.suspicions.groups import find_groups
from foldwise.suspicions.hashes import hash_values, lots, lowest
from foldwise.suspicions.suspicion import Suspicion
from foldwise.suspicions.table import read_table
from foldwise.suspicions.times import find_time, is_calendar
from foldwise.values.columns import is_text

__all__ = ["Suspicion", "find", "long_texts"]

_SHORTEST = 15  # bytes that the mean value of prose has at the least
_TEXTS = 500  # values that show whether a column is prose
_VARIED = 0.1  # the share of them that must differ; the long answers of a questionnaire are categories


def find(columns: dict[str, pa.Array], labels: Sequence[str], parts: Sequence[Ints] = ()) -> list[Suspicion]:
    """Most serious first: groups by strength, then copies, then times."""
    if not columns or len(next(iter(columns.values()))) < 2:
        return []
    table = read_table(columns, labels, parts)
    copies = find_copies(table)
    undated = [field for field in table.fields if not is_calendar(field)]
    groups = find_groups(table, undated, has_copies=bool(copies))
    keys = {group.column for group in groups}
    others = [field for field in table.fields if field.name not in keys]
    others.sort(key=lambda field: field.kind != "date")
    return [*groups, *copies, *filter(None, map(find_time, others))]


def long_texts(columns: dict[str, pa.Array]) -> list[str]:
    """The columns that hold prose."""
    return [name for name, column in columns.items() if _holds_prose(column)]


def _holds_prose(column: pa.Array) -> bool:
    if not is_text(column) and (pa.types.is_primitive(column.type) or pa.types.is_nested(column.type)):
        return False
    texts = cells.plain(column)
    if not is_text(texts) or texts.nbytes < _SHORTEST * (len(texts) - texts.null_count):
        return False
    texts = texts.drop_null()
    sample = texts.take(lowest(lots(hash_values(texts)), _TEXTS))
    return cells.is_prose(sample) and len(sample.unique()) > _VARIED * len(sample)
