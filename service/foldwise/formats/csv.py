"""CSV in, as people save it, and out, as a spreadsheet can safely open it."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.dataset.columns import Column, as_text, is_number, mask_of
from foldwise.dataset.numbers import refuse_thousands_points
from foldwise.errors import UnreadableError, quote
from foldwise.formats.csv_header import Header, find_header
from foldwise.formats.selection import ID_FIELDS, Selection, collect, positions
from foldwise.formats.tables import batches_of
from foldwise.limits import MIB, Limits
from foldwise.request import Request

_MISSING = ["", "NA", "N/A", "n/a", "NULL", "Null", "null", "NaN", "NAN", "nan", "NaT", "<NA>", "\\N", "#NA", "#N/A"]
_MISSING += ["#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"]
_END = "end of the rows"
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"


def read(data: bytes, selection: Selection, limits: Limits) -> Request:
    header = find_header(data, selection.names)
    places = selection.find(header.names)
    chosen = positions(places) or [0]
    if len(data) > min(limits.max_rows, limits.memory_bytes // 16):
        n_lines = data.count(b"\n", header.start)
        if n_lines > limits.max_rows and not any(mark in data for mark in (b'"', b"\n\n", b"\n\r")):
            limits.check_rows(n_lines)
        limits.reserve(3 * len(data) + 8 * n_lines * len(chosen))
    rows = _Rows(data, header)
    arrays, n_rows = collect(rows.batches(chosen), limits)
    if n_rows and (blank := rows.blank(arrays, chosen)) is not None:
        arrays = [array.filter(~blank) for array in arrays]
    by_position = dict(zip(chosen, arrays or [pa.array([], pa.string())] * len(chosen), strict=True))
    request = selection.request(places, by_position, len(by_position[chosen[0]]))
    for field, columns in request.columns.items():
        for name, cells in columns.items():
            columns[name] = _clean(field, cells)
            if (
                header.decimal_commas
                and field not in ("groups", "folds", "splits")
                and not request.options.get("decimal")
            ):
                refuse_thousands_points(Column.of(field, name, columns[name]))
    return request


class _Rows:
    """The lines after the header."""

    def __init__(self, data: bytes, header: Header) -> None:
        self.data, self.header = data, header
        self.quoted = data.find(b'"', header.start) >= 0
        # Arrow lets a quote that never closes swallow the rest of the file. A last row of our own shows if it did.
        last = header.separator.join([_END] * len(header.names))
        self.source = pa.py_buffer(b"\n".join([memoryview(data)[header.start :], last.encode(), b""]))

    def batches(self, chosen: list[int]) -> Iterator[pa.RecordBatch]:
        names = [str(position) for position in range(len(self.header.names))]
        wanted = [names[position] for position in chosen]
        last = None
        try:
            for batch in pyarrow.csv.open_csv(
                pa.BufferReader(self.source),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2 * MIB),
                pyarrow.csv.ParseOptions(
                    delimiter=self.header.separator, newlines_in_values=self.quoted, invalid_row_handler=self._on_ragged
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
                ),
            ):
                if last is not None:
                    yield last
                last = batch
        except pa.ArrowInvalid:
            raise self._fault() from None
        if last is None or not len(last) or last.column(0)[-1].as_py() != _END:
            raise self._fault()
        yield last.slice(0, len(last) - 1)

    def _on_ragged(self, row: Any) -> str:
        return "error" if row.text.strip(f" \t\x1a\u00a0{self.header.separator}") else "skip"

    def _fault(self) -> UnreadableError:
        """Find the line that Arrow stopped at, which it counts without blank or wrapped lines."""
        header = self.header
        text = io.TextIOWrapper(io.BytesIO(self.data[header.start :]), "utf-8", newline="")
        reader = csv.reader(text, delimiter=header.separator, strict=True)
        line, n_rows, problem = header.n_lines + 1, 0, None
        try:
            for cells in reader:
                if "".join(cells).strip():
                    if len(cells) != len(header.names):
                        shown = quote(header.separator.join(cells))
                        problem = f"has {len(cells)} cells where the header has {len(header.names)}: {shown}"
                        break
                    n_rows += 1
                line = header.n_lines + reader.line_num + 1
        except csv.Error:
            pass
        detail = (
            f"Line {line} (row {n_rows}) {problem or 'has a quote that is not closed, or is over 2 MiB long'}. "
            f"Give every row one cell per column, and put quotes around cells that hold {header.separator!r}."
        )
        return UnreadableError("invalid_csv", None, detail, line=line)

    def blank(self, arrays: list[pa.Array], chosen: list[int]) -> Any:
        """The rows with nothing in any column, or None. Other columns are read only if the chosen ones are blank."""
        names = self.header.names
        if len(names) == 1 or not any(
            _matches(arrays, cells).any() for cells in ([""] * len(chosen), [names[n] for n in chosen])
        ):
            return None
        blank, repeated = [], []
        for batch in self.batches(list(range(len(names)))):
            blank.append(_matches(batch.columns, [""] * len(names)))
            repeated.append(_matches(batch.columns, names))
        if len(rows := np.flatnonzero(np.concatenate(repeated)[~np.concatenate(blank)])):
            detail = f"Row {rows[0]} repeats the header, as when files are joined end to end. Remove that line."
            raise UnreadableError("invalid_csv", None, detail)
        return np.concatenate(blank)


def _matches(columns: list[pa.Array], cells: list[str]) -> Any:
    """The rows that are these cells, but for surrounding space."""
    found = np.ones(len(columns[0]), bool)
    for column, cell in zip(columns, cells, strict=True):
        if found.any():
            found &= mask_of(
                pc.equal(column, cell)
                if cell
                else pc.or_(pc.equal(pc.binary_length(column), 0), pc.ascii_is_space(column))
            )
    return found


def _clean(field: str, cells: pa.Array) -> pa.Array:
    """Null for the usual spellings of a missing value. Ids keep their spaces; "None" can be a class."""
    encoded = cells.dictionary_encode() if field in ID_FIELDS else None
    values = cells if encoded is None else encoded.dictionary
    trimmed = pc.utf8_trim_whitespace(values)
    missing = pc.is_in(trimmed, pa.array(_MISSING if field == "labels" else [*_MISSING, "None"]))
    values = values if field == "groups" else trimmed
    if pc.any(missing).as_py():
        values = pc.if_else(missing, None, values)
    return values if encoded is None else pa.DictionaryArray.from_arrays(encoded.indices, values, safe=False)


def write(table: pa.Table) -> Iterator[bytes | memoryview]:
    """Only a caller's own text is quoted; where it could start a formula, an apostrophe goes before it."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_inert(pa.array(table.column_names)).to_pylist())
    yield header.getvalue().encode()
    ours = [
        is_number(column) or pa.types.is_dictionary(column.type) or pa.types.is_null(column.type)
        for column in table.columns
    ]
    options = pyarrow.csv.WriteOptions(
        include_header=False, batch_size=16384, quoting_style="none" if all(ours) else "needed"
    )
    for batch in batches_of(table, 1 << 18):
        columns = [
            column if safe else _inert(as_text(column)) for column, safe in zip(batch.columns, ours, strict=True)
        ]
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.record_batch(columns, batch.schema.names), sink, options)
        yield memoryview(sink.getvalue())


def _inert(texts: pa.Array) -> pa.Array:
    number = pc.match_substring_regex(texts, r"^-\d+(\.\d+)?$")
    return pc.if_else(number, texts, pc.replace_substring_regex(texts, _FORMULA, r"'\1"))
