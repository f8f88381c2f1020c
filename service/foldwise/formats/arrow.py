"""Arrow and Parquet in and out."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from foldwise import media
from foldwise.answer import Answer, back_of
from foldwise.errors import FoldwiseError, InvalidRequestError, UnreadableError
from foldwise.formats.codec import Codec, Pieces, Source
from foldwise.formats.json_writing import dump
from foldwise.formats.query import merge, parse_json
from foldwise.formats.selection import ID_FIELDS, Places, Selection, collect, positions
from foldwise.formats.tables import answer_table, batches_of
from foldwise.formats.wide_integers import hide_wide_integers
from foldwise.limits import Limits
from foldwise.options import TIME_FIELDS
from foldwise.request import Original, Request
from foldwise.values.periods import period_starts
from foldwise.wording import quote, shorten

# Keys of the schema's metadata: options too long for a URL, and the answer's fields other than its rows.
OPTIONS_KEY, ANSWER_KEY = b"foldwise.options", b"foldwise.answer"


def codec(media_type: str) -> Codec:
    return Codec(partial(read, media_type), partial(_write_answer, media_type))


def read(media_type: str, given: Source) -> Request:
    call, body, options, limits, _ = given
    with _reading(media_type):
        source, schema, hidden = _schema(body, media_type)
        selection = Selection.of(call, merge(parse_json((schema.metadata or {}).get(OPTIONS_KEY, b"{}")), options))
        places = selection.find(schema.names)
        _refuse_hidden(places, schema, hidden)
        chosen = positions(places) or [place for place, name in enumerate(schema.names) if name not in hidden][:1]
        if media_type == media.PARQUET:
            batches = _row_groups(source, schema, places, chosen, limits)
        else:
            batches = _record_batches(_open(source, media_type, chosen))
        arrays, n_rows = collect(batches, limits)
    by_position = dict(zip(chosen, arrays or [pa.nulls(0)] * len(chosen), strict=False))
    request = selection.request(places, by_position, n_rows, schema.names, _Whole(source, media_type, hidden, limits))
    for field in request.columns.keys() & set(TIME_FIELDS):
        for name, place in places[field].items():
            times = period_starts(request.columns[field][name], schema.field(place).metadata)
            in_utc = media_type == media.PARQUET and _is_int96(source, schema.names[place])
            request.columns[field][name] = times.cast(pa.timestamp("us", "UTC")) if in_utc else times
    return request


@contextmanager
def _reading(media_type: str) -> Iterator[None]:
    try:
        yield
    except (FoldwiseError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, AttributeError, struct.error) as error:
        if "bad_alloc" in str(error) or "Out of memory" in str(error):
            raise MemoryError from None
        detail = (
            f"The body is not valid {media_type}: {shorten(str(error), 200)} Send it again, or correct Content-Type."
        )
        raise UnreadableError("invalid_table", None, detail) from None


@dataclass(frozen=True)
class _Whole(Original):
    source: pa.Buffer
    kind: str
    hidden: set[str]
    limits: Limits

    @property
    def media_type(self) -> str:
        return self.kind

    def table(self) -> pa.Table:
        if self.hidden:
            detail = (
                f"Column {quote(min(self.hidden))} holds 128-bit integers, which Arrow cannot read. Save it as text."
            )
            raise InvalidRequestError("invalid_column", "output", detail)
        with _reading(self.kind):
            if self.kind == media.PARQUET:
                file = pq.ParquetFile(self.source, coerce_int96_timestamp_unit="us")
                table = file.read(use_threads=pa.cpu_count() > 1)
            else:
                table = _open(self.source, self.kind, []).read_all()
                table.validate(full=True)
        return table


def _schema(body: bytes, media_type: str) -> tuple[pa.Buffer, pa.Schema, set[str]]:
    """The file, its schema, and the columns that cannot be read."""

    def schema_of(source: pa.Buffer) -> pa.Schema:
        return pq.read_schema(source) if media_type == media.PARQUET else _open(source, media_type, []).schema

    try:
        return (source := pa.py_buffer(body)), schema_of(source), set()
    except pa.ArrowNotImplementedError as error:
        if "64 bits" not in str(error):
            raise
    copy, hidden = hide_wide_integers(body, media_type)
    return (source := pa.py_buffer(copy)), schema_of(source), hidden


def _refuse_hidden(places: Places, schema: pa.Schema, hidden: set[str]) -> None:
    for field, named in places.items():
        for name, place in named.items():
            if schema.names[place] in hidden:
                detail = f"Column {quote(name)} holds 128-bit integers, which Arrow cannot read. Save it as text."
                raise InvalidRequestError("invalid_column", field, detail)


def _is_int96(source: pa.Buffer, name: str) -> bool:
    """Spark and Hive write instants in this old type, in UTC, with nothing that says so."""
    return any(column.path == name and column.physical_type == "INT96" for column in pq.ParquetFile(source).schema)


def _open(source: pa.Buffer, media_type: str, chosen: list[int]) -> Any:
    options = pa.ipc.IpcReadOptions(included_fields=chosen, use_threads=False)
    return (pa.ipc.open_stream if media_type == media.ARROW else pa.ipc.open_file)(source, options=options)


def _record_batches(reader: Any) -> Iterator[pa.RecordBatch]:
    if isinstance(reader, pa.ipc.RecordBatchFileReader):
        return map(reader.get_batch, range(reader.num_record_batches))
    return (batch for batch in reader)


def _row_groups(
    source: pa.Buffer, schema: pa.Schema, places: Places, chosen: list[int], limits: Limits
) -> Iterator[pa.Table]:
    """Repeated text is read as a dictionary: spelled out, a small file can fill gigabytes."""
    texts = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())
    repeating = [schema.names[place] for place in positions(places, ID_FIELDS) if schema.types[place] in texts]
    file = pq.ParquetFile(source, read_dictionary=repeating, coerce_int96_timestamp_unit="us")  # ns would wrap in 2262
    limits.check_rows(file.metadata.num_rows)
    names = [schema.names[place] for place in chosen]
    for group in range(file.num_row_groups):
        yield file.read_row_group(group, names, use_threads=False).select(names)


class _Outbox(io.RawIOBase):
    """A file that hands over what was written to it, so that a table can be sent while it is made."""

    def __init__(self) -> None:
        self.pieces: list[bytes | memoryview] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(memoryview(data))
        return len(data)

    def drain(self) -> list[bytes | memoryview]:
        pieces, self.pieces = self.pieces, []
        return pieces


def _write_answer(media_type: str, answer: Answer) -> Pieces:
    return write(answer_table(answer), media_type, answer.body, is_callers=back_of(answer) is not None)


def write(
    table: pa.Table, media_type: str, fields: Any, key: bytes = ANSWER_KEY, *, is_callers: bool = False
) -> Pieces:
    """The table, with `fields` as JSON in its metadata. A caller's own keeps its metadata."""
    kept = {name: value for name, value in (table.schema.metadata or {}).items() if name != OPTIONS_KEY}
    table = table.replace_schema_metadata(kept | {key: dump(fields)})
    outbox = _Outbox()
    if media_type != media.PARQUET:
        table = table.unify_dictionaries() if media_type == media.ARROW_FILE else table  # a file holds one of each
        writer = (pa.ipc.new_stream if media_type == media.ARROW else pa.ipc.new_file)(outbox, table.schema)
    elif is_callers:
        writer = pq.ParquetWriter(outbox, table.schema)
    else:
        counting = {"row": "DELTA_BINARY_PACKED"} if table.schema.field(0) == pa.field("row", pa.int64()) else {}
        repeating = [name for name in table.column_names if name not in counting]
        writer = pq.ParquetWriter(
            outbox, table.schema, use_dictionary=repeating, column_encoding=counting, write_statistics=False
        )
    with writer:
        for batch in batches_of(table, 1 << 24 if is_callers else 1 << 22):
            writer.write_batch(batch)
            yield from outbox.drain()
    yield from outbox.drain()
