"""The rows of a CSV file, with none lost to a stray quote or a ragged line."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, tee
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.arrays import Mask
from foldwise.errors import UnreadableError
from foldwise.formats.csv_header import Header
from foldwise.formats.selection import collect
from foldwise.limits import MIB, Limits
from foldwise.values.columns import mask_of
from foldwise.wording import quote

_END = "end of the rows"
_STRAY_QUOTE = re.compile(rb'(?:^|[\t\r\n])"(?!(?:[^"\t\r\n]++|"")*+"[\t\r\n])')  # opens a cell that it does not close


class Rows:
    def __init__(self, data: bytes, header: Header) -> None:
        self.header, self.quoted = header, data.find(b'"', header.start) >= 0
        self._has_blank_rows = False
        text = data[header.start :].strip(b"\r\n") if header.width == 1 else memoryview(data)[header.start :]
        # Arrow lets a quote that never closes swallow the rest of the file. A last row of our own shows if it did.
        self._last = header.separator.join([_END] * header.width).encode() + b"\n"
        ends_a_line = not len(text) or text[-1] == ord("\n")
        self.source = b"".join([text, b"" if ends_a_line else b"\n", self._last])
        if self.quoted and header.separator == "\t" and _STRAY_QUOTE.search(self.source):
            self.quoted = not self._each_line_is_a_row()

    def _each_line_is_a_row(self) -> bool:
        """Corpora are written with no quoting at all, so a quote in them is text."""
        lines = self._physical_lines()
        is_row = mask_of(pc.equal(pc.count_substring(lines, "\t"), self.header.width - 1))
        return self.header.width > 1 and bool((is_row | mask_of(pc.ascii_is_space(lines))).all())

    def _physical_lines(self) -> pa.Array:
        """With their line ends, and without a copy."""
        data = np.frombuffer(self.source, np.uint8)[: -len(self._last)]
        ends = [np.flatnonzero(data[at : at + MIB] == ord("\n")) + at + 1 for at in range(0, len(data), MIB)]
        bounds = np.concatenate([[0], *ends], dtype=np.int64)
        return pa.LargeStringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(self.source))

    def lines(self, n_rows: int) -> pa.Array:
        """The text of each row that `read` gives."""
        lines = self._physical_lines()
        if len(lines) == n_rows and not self._has_blank_rows and self.source.count(b"\r") in (0, n_rows):
            return lines
        texts, copies = tee(io.TextIOWrapper(io.BytesIO(self.source), "utf-8", newline=""))
        csv.field_size_limit(2 * MIB)
        reader = self._reader(texts)
        rows, start = [], 0
        for cells in reader:
            text, start = "".join(islice(copies, reader.line_num - start)), reader.line_num
            if self.header.width == 1 or not _is_blank(cells, self.header.width):
                rows.append(text)
        if len(rows) != n_rows + 1:
            detail = "The rows cannot be handed back, as their quotes can be read in two ways. Save the file again."
            raise UnreadableError("invalid_csv", None, detail)
        return pa.array(rows[:-1], pa.large_string())

    def _reader(self, lines: Iterator[str]) -> Any:
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.header.separator, quoting=cast(Any, quoting))

    def read(self, chosen: list[int], limits: Limits) -> list[pa.Array]:
        """These columns as text, without the blank rows."""
        names = self.header.names
        arrays, n_rows = collect(self._batches([*chosen, *range(len(names), self.header.width)]), limits)
        arrays, unnamed = arrays[: len(chosen)], arrays[len(chosen) :]
        if unnamed and not _matches(unnamed, [""] * len(unnamed)).all():
            detail = "The rows have more cells than the header has names. Name every column (in R: row.names=FALSE)."
            raise UnreadableError("invalid_csv", None, detail)
        wrapped = self.quoted and max(map(self.source.count, (b"\n", b"\r"))) > n_rows + 1
        if wrapped and (fault := self._fault()):
            raise fault
        suspects = [""] * len(chosen), [names[position] for position in chosen]
        if len(names) > 1 and any(_matches(arrays, cells).any() for cells in suspects):
            kept = ~self._blank()
            self._has_blank_rows |= not kept.all()
            return [array.filter(kept) for array in arrays]
        return arrays

    def blank_line(self) -> int | None:
        """The first line of only separators that has data after it, once the rows have been read."""
        if not self._has_blank_rows:
            return None
        separator = self.header.separator.encode()
        cell = rb'[ \t"]*' if separator != b"\t" else rb'[ "]*'
        blank = re.search(rb"(?:^|(?<=[\r\n]))%b(?:%b%b)+[\r\n]" % (cell, re.escape(separator), cell), self.source)
        if blank is None:
            return None
        if self.source[blank.end() :].lstrip(b' \t\r\n"\x1a' + separator) == self._last:
            return None
        return self.header.n_lines + len(self.source[: blank.end()].splitlines())

    def _batches(self, chosen: list[int]) -> Iterator[pa.RecordBatch]:
        names = [str(position) for position in range(self.header.width)]
        wanted = [names[position] for position in chosen]
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.header.separator,
            quote_char='"' if self.quoted else False,
            newlines_in_values=self.quoted,
            ignore_empty_lines=self.header.width > 1,  # in a lone column, that is how a missing value is written
            invalid_row_handler=self._on_ragged,
        )
        last = None
        with suppress(pa.ArrowInvalid):
            for batch in pyarrow.csv.open_csv(
                pa.BufferReader(self.source),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2 * MIB),
                parsing,
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
                ),
            ):
                if last is not None:
                    yield last
                last = batch
            if last is not None and len(last) and last.column(0)[-1].as_py() == _END:
                yield last.slice(0, len(last) - 1)
                return
        detail = "A row is over 2 MiB long, or has a quote that is not closed. Shorten the row, or close the quote."
        raise self._fault() or UnreadableError("invalid_csv", None, detail)

    def _on_ragged(self, row: Any) -> str:
        self._has_blank_rows = True
        return "error" if row.text.strip(f" \t\x1a\u00a0{self.header.separator}") else "skip"

    def _fault(self) -> UnreadableError | None:
        """The first faulty line. Arrow counts without blank or wrapped lines, and forgives stray quotes."""
        header = self.header
        lines, copies = tee(io.TextIOWrapper(io.BytesIO(self.source), "utf-8", newline=""))
        reader = self._reader(lines)
        start = n_rows = 0
        with suppress(csv.Error):  # a cell past the module's size limit
            for cells in reader:
                problem = self._problem(cells, list(islice(copies, reader.line_num - start)))
                if problem:
                    line = header.n_lines + start + 1
                    detail = (
                        f"Line {line} (row {n_rows}) {problem}. Give every row one cell per column. Put quotes "
                        f'around a cell that holds {header.separator!r} or a quote, with that quote as "", not \\".'
                    )
                    return UnreadableError("invalid_csv", None, detail, line=line)
                start, n_rows = reader.line_num, n_rows + any(map(str.strip, cells))
        return None

    def _problem(self, cells: list[str], lines: list[str]) -> str | None:
        separator, width = self.header.separator, self.header.width
        if len(lines) > 1:
            all_rows = (
                len(lines) + width > 4 and width > 1 and all(line.count(separator) == width - 1 for line in lines)
            )
            try:
                list(csv.reader(lines, delimiter=separator, strict=True))
            except csv.Error:
                all_rows = True
            if all_rows:
                return "has a quote that is not closed on that line, and so swallows the rows after it"
        if len(cells) != width and "".join(cells).strip(" \t\x1a\u00a0"):
            return f"has {len(cells)} cells where the header has {width}: {quote(separator.join(cells))}"
        return None

    def _blank(self) -> Mask:
        """The rows with nothing in any column."""
        names = self.header.names
        blank, repeated = [], []
        for batch in self._batches(list(range(len(names)))):
            blank.append(_matches(batch.columns, [""] * len(names)))
            repeated.append(_matches(batch.columns, names))
        if self.header.n_lines and len(rows := np.flatnonzero(np.concatenate(repeated)[~np.concatenate(blank)])):
            detail = f"Row {rows[0]} repeats the header, as when files are joined end to end. Remove that line."
            raise UnreadableError("invalid_csv", None, detail)
        return np.concatenate(blank)


def _is_blank(cells: list[str], width: int) -> bool:
    """As `Rows.read` has it, which lets a line of another width end in a stray character."""
    return not "".join(cells).strip(" \t\r\n\v\f" if len(cells) == width else " \t\x1a\u00a0")


def _matches(columns: list[pa.Array], cells: list[str]) -> Mask:
    """The rows that are these cells; any blank cell counts as an empty one."""
    found = np.ones(len(columns[0]), bool)
    for column, cell in zip(columns, cells, strict=True):
        if found.any():
            same = pc.equal(column, cell)
            found &= mask_of(same if cell else pc.or_(same, pc.ascii_is_space(column)))
    return found
