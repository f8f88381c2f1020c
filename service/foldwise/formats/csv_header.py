"""Where a CSV file's header is, and its separator: the line and the mark that give the columns the caller named."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

from foldwise.errors import InvalidRequestError, UnreadableError
from foldwise.names import loosely
from foldwise.wording import quote

_SEPARATORS = ",;\t|"
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,(\d{1,2}|\d{4,})")
_DECIMAL_POINT = re.compile(r"-?(\d+\.(\d{1,2}|\d{4,})|0\.\d+)")
_NUMERIC = re.compile(r"[-\d.,:/ ]+|[-+]?[\d.,]+([eE][-+]?\d+)?")
MISSING = ["", "NA", "N/A", "n/a", "NULL", "Null", "null", "NaN", "NAN", "nan", "NaT", "<NA>", "\\N", "#NA", "#N/A"]
MISSING += ["#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"]
_USUAL_NAMES = {"id", "text", "word", "token", "tag", "label", "class", "message", "sentence", "name"}
_MOST_LINES, _MOST_BYTES = 100, 1 << 20  # searched for the header


class Header(NamedTuple):
    names: list[str]
    width: int  # cells in a row: more than the names if a separator ends the rows but not the header
    separator: str
    n_lines: int  # up to and including the header
    start: int  # the byte at which the rows begin
    decimal_commas: bool  # whether the first rows have any
    decimal_points: bool
    line: str  # as it was written; empty if there is none
    is_ragged: bool  # whether a separator ends only the header, or only the rows


class _Record(NamedTuple):
    cells: list[str]
    start: int  # lines before it
    end: int

    @property
    def fullness(self) -> int:
        """Cells that hold something. The names of index columns are often left blank."""
        n_unnamed = len(list(takewhile(lambda cell: not cell, self.cells)))
        is_index = n_unnamed <= 2 and all(self.cells[n_unnamed:])
        return sum(map(bool, self.cells)) + (n_unnamed if is_index else 0)


class _Fit(NamedTuple):
    """How well a line does as the header, best last. A title may hold a column's name too, but has fewer cells."""

    n_wanted: int
    heads_a_table: bool
    fullness: int
    earliness: int


def find_header(data: bytes, wanted: list[str], has_header: bool | None) -> Header:
    lines = list(islice(io.StringIO(data[:_MOST_BYTES].decode(errors="ignore"), newline=""), _MOST_LINES))
    needed = {loosely(name) for name in wanted}
    text = "".join(lines)
    alike = [separator for separator in _SEPARATORS if separator not in text][1:]  # all that are absent read the same
    readings = {separator: _records(lines, separator) for separator in _SEPARATORS if separator not in alike}
    places = [(separator, at) for separator, records in readings.items() for at in range(len(records))]
    if not places:
        detail = "The CSV body has no header line. Start it with the names of its columns."
        raise UnreadableError("invalid_csv", None, detail)
    if has_header is False:
        separator = max(readings, key=lambda mark: _evenness(readings[mark]))
        rows = readings[separator]
        names, end = list(map(str, range(len(rows[0].cells)))), 0
        line = ""
    else:
        separator, at = max(places, key=lambda place: _fit(readings[place[0]], place[1], needed))
        header, *rows = readings[separator][at:]
        names, end = list(header.cells), header.end
        line = "".join(lines[header.start : end]).rstrip("\r\n")
        if has_header is None:
            _refuse_values(header, rows, needed)
    first, n_named = rows[0].cells if rows else names, len(names)
    while not names[-1] and len(names) > len(first):  # a separator ends the header but not the rows
        names.pop()
    width = len(names) if any(first[len(names) :]) else max(len(names), len(first))
    cells = [cell for row in rows for cell in row.cells]
    commas, points = (any(map(mark.fullmatch, cells)) for mark in (_DECIMAL_COMMA, _DECIMAL_POINT))
    return Header(
        names,
        width,
        separator,
        end,
        len("".join(lines[:end]).encode()),
        commas,
        points,
        line,
        not width == len(names) == n_named,
    )


def _evenness(records: list[_Record]) -> tuple[int, bool]:
    """How many lines have the usual number of cells. Between equals a comma loses: it may be a decimal mark."""
    width, count = Counter(len(record.cells) for record in records).most_common(1)[0] if records else (0, 0)
    return count if width > 1 else 0, any("," in cell for record in records for cell in record.cells)


def _fit(records: list[_Record], at: int, needed: set[str]) -> _Fit:
    record, below = records[at], records[at + 1 : at + 2]
    found = needed & set(map(loosely, record.cells))
    if found and not _is_data(records, at, found):
        return _Fit(len(found), True, record.fullness, -at)
    heads_a_table = any(len(record.cells) == len(row.cells) > 1 for row in below)
    return _Fit(0, heads_a_table and not _follows_names(records, at), record.fullness, -at)


def _is_data(records: list[_Record], at: int, found: set[str]) -> bool:
    """Whether a line holds wanted names only as values, as when the caller names a class and not its column."""
    record = records[at]
    if not any(len(above.cells) == len(record.cells) and above.fullness >= record.fullness for above in records[:at]):
        return False
    numbers = any(map(_NUMERIC.fullmatch, record.cells))
    recurs = any(found & set(map(loosely, row.cells)) for row in records[at + 1 :])
    return numbers or recurs or (len(record.cells) > 2 and records[at - 1].end == record.start)


def _follows_names(records: list[_Record], at: int) -> bool:
    """Whether a line with numbers stands below one that could be the header, though that has some blank names."""
    record = records[at]
    return any(map(_NUMERIC.fullmatch, record.cells)) and any(
        len(above.cells) == len(record.cells) and above.fullness > 1 and not any(map(_NUMERIC.fullmatch, above.cells))
        for above in records[:at]
    )


def _refuse_values(header: _Record, rows: list[_Record], needed: set[str]) -> None:
    """Refuse a header whose names look like the values below them: taken as names, a row would be lost."""
    names = header.cells
    if _are_plainly_names(names):
        return
    rows = [row for row in rows if row.cells != names]  # a repeated header has a message of its own
    below = [[row.cells[at] for row in rows if at < len(row.cells)] for at in range(len(names))]
    below = [[cell for cell in cells if cell not in MISSING] for cells in below]
    columns = [(name, values) for name, values in zip(names, below, strict=True) if name not in MISSING and values]
    if any(not _NUMERIC.fullmatch(name) and all(map(_NUMERIC.fullmatch, values)) for name, values in columns):
        return
    named = [(name, values) for name, values in columns if loosely(name) in needed]
    if named:
        looks_like_data = all(_is_like(name, values) for name, values in named)
    else:
        looks_like_data = any(_is_like(name, values) for name, values in columns)
    if looks_like_data:
        detail = (
            f"Line {header.end} ({quote(' '.join(names))}) looks like a row of data, not the names of columns. If the "
            "file has no header, set header=false and name its columns by position: 0, 1, 2. Else set header=true."
        )
        raise InvalidRequestError("ambiguous_header", "header", detail)


def _are_plainly_names(names: list[str]) -> bool:
    """pandas numbers its columns, a wide table has one for each year, and a text corpus may hold its own names."""
    numbers = list(map(str, range(len(names))))
    if (len(names) > 2 and names == numbers) or (len(names) > 1 and names == ["", *numbers[:-1]]):
        return True
    years = [int(name) for name in names[1:] if re.fullmatch(r"(19|20)\d\d", name)]
    by_year = len(years) == len(names) - 1 > 1 and years == list(range(years[0], years[-1] + 1))
    return (by_year and names[0].isalpha()) or (len(names) > 1 and names[0].casefold() in _USUAL_NAMES)


def _is_like(name: str, values: list[str]) -> bool:
    """Whether a name recurs among the values, or differs from one only in its digits."""
    if _NUMERIC.fullmatch(name):
        return any(map(_NUMERIC.fullmatch, values))
    return re.sub(r"\d+", "0", name) in {re.sub(r"\d+", "0", value) for value in values}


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
