"""CSV in, as people save it, and out, as a spreadsheet can safely open it."""

import csv
import io

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.formats.codec import Codec, Pieces, Source
from foldwise.formats.csv_header import MISSING, Header, find_header
from foldwise.formats.csv_rows import Rows
from foldwise.formats.selection import ID_FIELDS, Selection, positions
from foldwise.formats.tables import answer_table, batches_of
from foldwise.options import SPANS, Options
from foldwise.request import Request
from foldwise.values.columns import Column, as_text, is_number
from foldwise.values.numbers import refuse_thousands_points
from foldwise.values.texts import holds_any, is_tidy

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"


def read(source: Source) -> Request:
    call, data, options, limits = source
    selection = Selection.of(call, options)
    has_header = Options.parse({"header": selection.options.get("header")}).header
    header = find_header(data, selection.names, has_header)
    places = selection.find(header.names)
    chosen = positions(places) or [0]
    if len(data) > min(limits.max_rows, limits.memory_bytes // 16):
        n_lines = data.count(b"\n", header.start)
        if n_lines > limits.max_rows and not any(mark in data for mark in (b'"', b"\n\n", b"\n\r")):
            limits.check_rows(n_lines)
        limits.reserve(3 * len(data) + 8 * n_lines * len(chosen))
    rows = Rows(data, header)
    by_position = dict(zip(chosen, rows.read(chosen, limits), strict=True))
    request = selection.request(places, by_position, len(by_position[chosen[0]]))
    request.options.pop("header", None)
    request.blank_line = rows.blank_line()
    for field, columns in request.columns.items():
        for name, cells in columns.items():
            columns[name] = _clean(field, cells)
            if field not in ("groups", "folds", "splits") and not request.options.get("decimal"):
                _check_points(Column.of(field, name, columns[name]), header, request)
    return request


def _check_points(column: Column, header: Header, request: Request) -> None:
    """Where commas may be the decimal mark, points may mark thousands."""
    if header.decimal_commas:
        refuse_thousands_points(column, unless_alike=False)
    elif header.separator != "," and not header.decimal_points:
        measured = column.field == "times" and any(name in request.options for name in (*SPANS, "cutoffs"))
        refuse_thousands_points(column, unless_alike=not measured)


def _clean(field: str, cells: pa.Array) -> pa.Array:
    """Null for the usual spellings of a missing value. Ids keep their spaces; "None" can be a class."""
    encoded = cells.dictionary_encode() if field in ID_FIELDS else None
    values = cells if encoded is None else encoded.dictionary
    if holds_any(values, b'"'):  # Arrow takes a quote after a space for part of the value
        values = pc.replace_substring_regex(values, r'^ +"([^"]*)" *$', r"\1")
    trimmed = values if is_tidy(values) else pc.utf8_trim_whitespace(values)
    missing = pc.is_in(trimmed, pa.array(MISSING if field == "labels" else [*MISSING, "None"]))
    values = values if field == "groups" else trimmed
    if pc.any(missing).as_py():
        values = pc.if_else(missing, None, values)
    return values if encoded is None else pa.DictionaryArray.from_arrays(encoded.indices, values, safe=False)


def write(table: pa.Table) -> Pieces:
    """Only a caller's own text is quoted; where it could start a formula, an apostrophe goes before it."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_inert(pa.array(table.column_names)).to_pylist())
    yield header.getvalue().encode()
    ours = [
        is_number(column) or pa.types.is_dictionary(column.type) or pa.types.is_null(column.type)
        for column in table.columns
    ]
    rows_per_batch = max((1 << 15) // table.num_columns, 1)  # Arrow sets aside memory for a whole batch per column
    options = pyarrow.csv.WriteOptions(
        include_header=False, batch_size=rows_per_batch, quoting_style="none" if all(ours) else "needed"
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


CODEC = Codec(read, lambda answer: write(answer_table(answer)))
