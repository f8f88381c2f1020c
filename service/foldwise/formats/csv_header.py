"""Where a CSV file's header is, and its separator: the line and the mark that give the columns the caller named."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from foldwise.errors import UnreadableError
from foldwise.formats.selection import loosely

_SEPARATORS = ",;\t|"
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,(\d{1,2}|\d{4,})")
_MOST_LINES, _MOST_BYTES = 100, 1 << 20  # searched for the header


class Header(NamedTuple):
    names: list[str]
    width: int  # cells in a row: more than the names if a separator ends the rows but not the header
    separator: str
    n_lines: int  # up to and including the header
    start: int  # the byte at which the rows begin
    decimal_commas: bool  # whether the first rows have any


class _Record(NamedTuple):
    cells: list[str]
    start: int  # lines before it
    end: int

    @property
    def fullness(self) -> int:
        """Cells that hold something. The name of an index column is often left blank."""
        return sum(map(bool, self.cells)) + (not self.cells[0] and len(self.cells) > 2 and all(self.cells[1:]))


def find_header(data: bytes, wanted: list[str]) -> Header:
    lines = list(islice(io.StringIO(data[:_MOST_BYTES].decode(errors="ignore"), newline=""), _MOST_LINES))
    needed = {loosely(name) for name in wanted}
    readings = {separator: _records(lines, separator) for separator in _SEPARATORS}

    def fit(place: tuple[str, int]) -> tuple[int, bool, int, int]:
        """A title may hold a column's name too, but it has fewer cells than the header."""
        records, at = readings[place[0]], place[1]
        record, below = records[at], records[at + 1 : at + 2]
        found = needed & set(map(loosely, record.cells))
        if found and not _is_data(records, at, found):
            return len(found), True, record.fullness, -at
        return 0, any(len(record.cells) == len(row.cells) > 1 for row in below), record.fullness, -at

    places = [(separator, at) for separator, records in readings.items() for at in range(len(records))]
    if not places:
        detail = "The CSV body has no header line. Start it with the names of its columns."
        raise UnreadableError("invalid_csv", None, detail)
    separator, at = max(places, key=fit)
    (names, _, end), *rows = readings[separator][at:]
    first = rows[0].cells if rows else names
    while not names[-1] and len(names) > len(first):  # a separator ends the header but not the rows
        names.pop()
    width = len(names) if any(first[len(names) :]) else max(len(names), len(first))
    commas = any(_DECIMAL_COMMA.fullmatch(cell) for row in rows for cell in row.cells)
    return Header(names, width, separator, end, len("".join(lines[:end]).encode()), commas)


def _is_data(records: list[_Record], at: int, found: set[str]) -> bool:
    """Whether a line holds wanted names only as values, as when the caller names a class and not its column."""
    record = records[at]
    if not any(len(above.cells) == len(record.cells) and above.fullness >= record.fullness for above in records[:at]):
        return False
    numbers = any(re.fullmatch(r"[-\d.,:/ ]+", cell) for cell in record.cells)
    recurs = any(found & set(map(loosely, row.cells)) for row in records[at + 1 :])
    return numbers or recurs or (len(record.cells) > 2 and records[at - 1].end == record.start)


def _records(lines: list[str], separator: str) -> list[_Record]:
    """The records that are not blank."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records, start = [], 0
    with suppress(csv.Error):  # a cell past the module's size limit is no column name
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                records.append(_Record(cells, start, reader.line_num))
            start = reader.line_num
    return records
