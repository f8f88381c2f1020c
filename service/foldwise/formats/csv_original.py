"""A caller's CSV file handed back: each line as it was sent, with more cells at its end."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints
from foldwise.formats import csv_writing
from foldwise.formats.codec import Pieces
from foldwise.formats.csv_rows import Rows
from foldwise.limits import Limits
from foldwise.request import Original
from foldwise.table_back import with_columns
from foldwise.values.texts import joined_bytes

_BATCH = 1 << 15  # lines


@dataclass(frozen=True)
class CsvOriginal(Original):
    rows: Rows
    n_rows: int
    kind: str
    had_bom: bool
    limits: Limits

    @property
    def media_type(self) -> str:
        return self.kind

    @property
    def is_text(self) -> bool:
        return True

    @property
    def separator(self) -> str:
        return self.rows.header.separator

    def table(self) -> pa.Table:
        """Every cell is text, since that is all that CSV says of it; an empty one is null."""
        names = self.rows.header.names
        columns = self.rows.read(list(range(len(names))), self.limits)
        return pa.table([pc.if_else(pc.equal(column, ""), None, column) for column in columns], names)

    def rewrite(self, added: Mapping[str, pa.Array], rows: Ints | None) -> Pieces:
        header = self.rows.header
        if self.had_bom:  # without it, Excel would misread the text
            yield codecs.BOM_UTF8
        if header.is_ragged or not added or added.keys() & set(header.names):
            table = with_columns(self.table(), dict(added))
            table = table if rows is None else table.take(rows)
            yield from csv_writing.write(table, header.separator, guarded=False, has_header=bool(header.line))
            return
        ending = "\r\n" if self.rows.source.find(b"\r\n", 0, 1 << 20) >= 0 else "\n"
        if header.line:
            yield header.line.encode() + csv_writing.header_line(["", *added], header.separator, ending)
        lines = self.rows.lines(self.n_rows)
        text = pa.large_string()
        rows = np.arange(self.n_rows) if rows is None else rows
        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            cells = [pc.ascii_rtrim(lines.take(batch), "\r\n")]
            cells += [pc.fill_null(column.take(batch).cast(text), "") for column in added.values()]
            cells[-1] = pc.binary_join_element_wise(cells[-1], pa.scalar(ending, text), pa.scalar("", text))
            yield joined_bytes(pc.binary_join_element_wise(*cells, pa.scalar(header.separator, text)))
