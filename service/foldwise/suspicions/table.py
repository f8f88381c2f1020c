"""One pass over a table, which leaves what every search needs: kinds, row ids, hashes and a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.arrays import Ints, Words
from foldwise.names import is_fold_column
from foldwise.shuffling import random_words
from foldwise.suspicions import cells
from foldwise.suspicions.hashes import count_distinct, hash_values, lots, lowest, mix

Buckets = NDArray[np.uint16]

N_BUCKETS = 1 << 16  # two bytes a cell are enough to sample by value
SMALL = 16_000  # rows up to which nothing is sampled
_GLIMPSE = 1_000  # values that show a column's kind
_MOST_COMPARED = 64  # columns that are weighed as evidence, so that wide tables cost linear time


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    values: pa.Array
    glimpse: pa.Array  # some of the values that are present
    kind: cells.Kind
    buckets: Buckets  # equal for equal values
    salt: np.uint64  # the factor of its hashes in those of the rows
    is_label: bool
    is_row_id: bool
    is_content: bool  # whether the copy of a row must agree in it

    def terms(self) -> Words:
        """What the column adds to the hash of each row."""
        return hash_values(self.values) * self.salt

    def codes(self, rows: Ints) -> Ints:
        """Dense codes in the order of the values at `rows`, with -1 for a missing one."""
        values = self.values.take(rows)
        if self.kind in ("integer", "number"):
            return cells.number_codes(cells.numbers(values))
        return cells.text_codes(pa.array(hash_values(values)) if self.kind == "vector" else values)


@dataclass(frozen=True, eq=False)
class Table:
    fields: list[Field]
    compared: list[Field]  # those that serve as evidence
    contents: Words  # per row, equal for rows that are equal but for their ids
    lots: Words  # per row, to draw by
    sample: Ints  # the rows with the lowest lots

    def __len__(self) -> int:
        return len(self.lots)

    @property
    def compared_contents(self) -> list[Field]:
        return [field for field in self.compared if field.is_content]


def read_table(columns: dict[str, pa.Array], labels: Sequence[str], parts: Sequence[Ints]) -> Table:
    """`parts` has the rows of each table, or of each side."""
    arrays = {name: cells.plain(column) for name, column in columns.items()}
    salts = dict(zip(arrays, random_words(len(arrays)) | np.uint64(1), strict=True))
    contents = np.zeros(len(next(iter(arrays.values()))), np.uint64)
    buckets = {}
    for name, values in arrays.items():
        words = hash_values(values)
        buckets[name] = buckets_of(words)
        words *= salts[name]
        contents += words

    drawn = lots(mix(contents.copy()))
    sample = lowest(drawn, SMALL)
    fields = [_field(name, arrays[name], buckets[name], salts[name], sample, name in labels, parts) for name in arrays]
    for field in fields:
        if not field.is_content:
            contents -= field.terms()
    return Table(fields, _compared(fields), contents, drawn, sample)


def buckets_of(words: Words) -> Buckets:
    return (words >> np.uint64(48)).astype(np.uint16)


def _field(
    name: str, values: pa.Array, buckets: Buckets, salt: np.uint64, sample: Ints, is_label: bool, parts: Sequence[Ints]
) -> Field:
    is_whole = not values.null_count
    glimpse = values.take(sample[:_GLIMPSE] if is_whole else sample).drop_null()[:_GLIMPSE]
    kind = cells.kind_of(glimpse)
    could_be_id = is_whole and kind in ("integer", "text") and not is_label
    is_row_id = could_be_id and _all_differ(glimpse) and _all_differ(values)
    is_counter = could_be_id and kind == "integer" and bool(parts) and all(_counts_rows(values, rows) for rows in parts)
    is_withheld = not is_whole and any(
        values.take(rows).null_count == len(rows) for rows in parts
    )  # as test labels are
    is_content = not (is_row_id or is_counter or is_withheld or is_fold_column(name))
    return Field(name, values, glimpse, kind, buckets, salt, is_label, is_row_id, is_content)


def _counts_rows(values: pa.Array, rows: Ints) -> bool:
    """Row ids often start again in each file."""
    return _all_differ(values.take(rows[:_GLIMPSE])) and _all_differ(values.take(rows))


def _all_differ(values: pa.Array) -> bool:
    return count_distinct(hash_values(values)) == len(values)


def _compared(fields: list[Field]) -> list[Field]:
    """The labels, and other columns spread evenly over the table."""
    usable = [field for field in fields if not field.is_row_id and len(field.glimpse)]
    step = len(usable) // _MOST_COMPARED + 1
    return [field for place, field in enumerate(usable) if field.is_label or place % step == 0]
