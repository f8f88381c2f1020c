"""Where a CSV file's header is, and its separator: the line and the mark that give the columns the caller named."""

import csv
import io
import re
from collections.abc import Iterator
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
    separator: str
    n_lines: int  # up to and including the header
    start: int  # the byte at which the rows begin
    decimal_commas: bool  # whether the first rows have any


def find_header(data: bytes, wanted: list[str]) -> Header:
    lines = list(islice(io.StringIO(data[:_MOST_BYTES].decode(errors="ignore"), newline=""), _MOST_LINES))
    needed = {loosely(name) for name in wanted}

    def fit(candidate: tuple[list[str], str, int, list[str]]) -> tuple[int, int, int]:
        """A title may hold a column's name too, but it has fewer cells than the header."""
        names, _, end, _ = candidate
        found = len(needed & set(map(loosely, names)))
        return found, sum(map(bool, names)) + (bool(found) and not names[0] and len(names) > 2), -end

    candidates = [candidate for separator in _SEPARATORS for candidate in _records(lines, separator)]
    if not candidates:
        detail = "The CSV body has no header line. Start it with the names of its columns."
        raise UnreadableError("invalid_csv", None, detail)
    names, separator, end, following = max(candidates, key=fit)
    while names and not names[-1] and len(names) > len(following) > 0:  # a separator ends the header but not the rows
        names.pop()
    if not any(following[len(names) :]):  # or ends the rows but not the header
        names += following[len(names) :]
    commas = any(
        _DECIMAL_COMMA.fullmatch(cell) for cells, mark, *_ in candidates if mark == separator for cell in cells
    )
    return Header(names, separator, end, len("".join(lines[:end]).encode()), commas)


def _records(lines: list[str], separator: str) -> Iterator[tuple[list[str], str, int, list[str]]]:
    """Each line that is not blank: its cells, the separator, where it ends, and the next such line's cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records = []
    with suppress(csv.Error):  # a cell past the module's size limit is no column name
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                records.append((cells, reader.line_num))
    for (cells, end), (following, _) in zip(records, [*records[1:], ([], 0)], strict=False):
        yield cells, separator, end, following
