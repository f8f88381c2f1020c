"""CSV and tab-separated text in, as people save them."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.answer import Answer, back_of
from foldwise.formats import csv_writing
from foldwise.formats.codec import Codec, Pieces, Source
from foldwise.formats.csv_header import MISSING, Header, find_header
from foldwise.formats.csv_original import CsvOriginal
from foldwise.formats.csv_rows import Rows
from foldwise.formats.selection import ID_FIELDS, Selection, positions
from foldwise.formats.tables import answer_table
from foldwise.options import SPANS, Options
from foldwise.request import TABLE, Request
from foldwise.values.columns import Column
from foldwise.values.numbers import refuse_thousands_points
from foldwise.values.text_features import is_text_proper
from foldwise.values.texts import holds_any, is_tidy


def codec(media_type: str, separator: str) -> Codec:
    """Whatever its type says, a file is read with the separator that it has."""

    def write(answer: Answer) -> Pieces:
        back = back_of(answer)
        own = back.original.separator if back and back.original.media_type == media_type else None
        return csv_writing.write(answer_table(answer), own or separator, guarded=not (back and back.original.is_text))

    return Codec(partial(read, media_type), write)


def read(media_type: str, source: Source) -> Request:
    call, data, options, limits, had_bom = source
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
    n_rows = len(by_position[chosen[0]])
    original = CsvOriginal(rows, n_rows, media_type, had_bom, limits)
    request = selection.request(places, by_position, n_rows, header.names, original)
    request.options.pop("header", None)
    request.blank_line = rows.blank_line()
    for field, columns in request.columns.items():
        for name, cells in columns.items():
            columns[name] = _clean(field, cells)
            if field not in ("groups", "folds", "splits", "pinned", "per", TABLE) and not request.options.get(
                "decimal"
            ):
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
    """Null for the usual spellings of a missing value. Ids keep their spaces; "None" can be a class, or a text."""
    encoded = cells.dictionary_encode() if field in ID_FIELDS else None
    values = cells if encoded is None else encoded.dictionary
    if field == TABLE:  # many columns, of which little is known: only the missing values are told apart
        if pc.min(pc.binary_length(cells)).as_py() and not holds_any(cells, b"Nn#"):
            return cells
        missing = pc.is_in(cells, pa.array(MISSING))
        return pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells
    if holds_any(values, b'"'):  # Arrow takes a quote after a space for part of the value
        values = pc.replace_substring_regex(values, r'^ +"([^"]*)" *$', r"\1")
    trimmed = values if is_tidy(values) else pc.utf8_trim_whitespace(values)
    missing = pc.is_in(trimmed, pa.array(MISSING if field == "labels" else [*MISSING, "None"]))
    values = values if field in ("groups", "per") else trimmed
    if pc.any(missing).as_py():
        known = pc.if_else(missing, None, values)
        values = values if field == "features" and is_text_proper(Column(field, field, known)) else known
    return values if encoded is None else pa.DictionaryArray.from_arrays(encoded.indices, values, safe=False)
