"""Tables of JSON objects: one on each line, or all in an array."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from foldwise import media
from foldwise.answer import Answer, SplitsMade, back_of
from foldwise.arrays import Ints
from foldwise.errors import InvalidRequestError, UnreadableError
from foldwise.formats.codec import Codec, Pieces, Source
from foldwise.formats.query import parse_json
from foldwise.formats.selection import Selection, positions
from foldwise.formats.tables import answer_table, batches_of
from foldwise.limits import IN_PROCESS, MIB, Limits
from foldwise.listing import fold_values
from foldwise.names import find_split_columns, loosely
from foldwise.request import Original, Request
from foldwise.values.columns import MIXED, decoded, from_values, to_values
from foldwise.values.texts import joined_bytes
from foldwise.wording import quote

Record = dict[str, Any]
Blocks = Callable[[], Iterable[list[Record]]]  # only one block at a time is held as Python objects


def read_lines(source: Source) -> Request:
    return read(source, partial(_blocks_of_lines, source.body), media.JSON_LINES)


def read_array(source: Source, records: list[Any]) -> Request:
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            detail = f"Row {row} of the JSON array is {quote(record)}. Send an object for each row, or a request."
            raise InvalidRequestError("invalid_request", None, detail)
    return read(source, lambda: [records], media.JSON)


def read(source: Source, blocks: Blocks, media_type: str) -> Request:
    """A name that an object lacks is a missing value."""
    selection = Selection.of(source.call, source.options)
    wanted = {loosely(name) for name in (*selection.names, str(selection.options.get("pinned")), "fold")}
    header, columns, n_rows = _columns(
        blocks,
        source.limits,
        lambda name: selection.wants_all or loosely(name) in wanted or bool(find_split_columns([name])),
    )
    places = selection.find(header)
    arrays = {place: from_values(columns[header[place]]) for place in positions(places)}
    return selection.request(places, arrays, n_rows, header, _Records(blocks, media_type))


def _columns(
    blocks: Blocks, limits: Limits, is_wanted: Callable[[str], bool]
) -> tuple[list[str], dict[str, list[Any]], int]:
    """Every name, the values of those that are wanted, and the number of rows."""
    header: dict[str, None] = {}
    columns: dict[str, list[Any]] = {}
    n_rows = 0
    for block in blocks():
        for names in dict.fromkeys(map(tuple, block)):
            columns |= {name: [None] * n_rows for name in names if name not in header and is_wanted(name)}
            header |= dict.fromkeys(names)
        for name, values in columns.items():
            values += [record.get(name) for record in block]
        n_rows += len(block)
        limits.check_rows(n_rows)
    return list(header), columns, n_rows


def _blocks_of_lines(body: bytes) -> Iterator[list[Record]]:
    start = n_lines = 0
    while start < len(body):
        stop = body.find(b"\n", start + MIB) + 1 or len(body)
        lines = body[start:stop].splitlines()
        yield [_record(line, n_lines + number) for number, line in enumerate(lines, 1) if line.strip()]
        start, n_lines = stop, n_lines + len(lines)


def _record(line: bytes, number: int) -> Record:
    try:
        record = parse_json(line)
    except InvalidRequestError:
        raise
    except ValueError as error:
        record, cause = None, re.sub(r" at line \d+", " at", str(error))
    else:
        cause = "it is no object"
    if not isinstance(record, dict):
        detail = f"Line {number} is not valid JSON Lines: {cause}. Write one whole JSON object on each line."
        raise UnreadableError("invalid_json", None, detail, line=number)
    return record


@dataclass(frozen=True)
class _Records(Original):
    blocks: Blocks
    kind: str

    @property
    def media_type(self) -> str:
        return self.kind

    def table(self) -> pa.Table:
        _, columns, _ = _columns(self.blocks, IN_PROCESS, lambda name: True)
        return pa.table({name: from_values(values) for name, values in columns.items()})

    def with_added(self, added: Mapping[str, pa.Array], rows: Ints | None) -> Iterator[list[Record]]:
        values = {name: fold_values(column).tolist() for name, column in added.items()}
        chosen, start = None if rows is None else set(rows.tolist()), 0
        for block in self.blocks():
            yield [
                record | {name: column[row] for name, column in values.items()}
                for row, record in enumerate(block, start)
                if chosen is None or row in chosen
            ]
            start += len(block)


def write_records(answer: Answer, ending: bytes) -> Iterator[bytes | memoryview]:
    """The table answer in blocks, with `ending` after each record. Those that the caller sent keep their own names."""
    back = back_of(answer)
    if isinstance(answer, SplitsMade) and back and isinstance(back.original, _Records):
        for block in filter(None, back.original.with_added(answer.added, answer.only_rows)):
            yield ending.join([*map(_dump, block), b""])
        return
    for batch in filter(len, batches_of(answer_table(answer), 1 << 16)):
        parts: list[Any] = []
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            parts += [(b"," if parts else b"{") + _dump(name) + b":", _dump_each(decoded(column))]
        yield joined_bytes(pc.binary_join_element_wise(*parts, b"}" + ending, b""))


def _dump(value: Any, indent: int | None = None) -> bytes:
    return to_json(value, indent=indent, inf_nan_mode="null", bytes_mode="hex", fallback=str)


def _dump_each(column: pa.Array) -> pa.Array:
    values = column.to_pylist() if pa.types.is_nested(column.type) else to_values(column)
    if pa.types.is_nested(column.type) or column.type == MIXED:
        return pa.array(map(_dump, values), pa.binary())
    one_on_each_line = _dump(values, indent=0)[len(b"[\n") : -len(b"\n]")]
    return pc.split_pattern(pa.array([one_on_each_line], pa.binary()), b",\n").values


def write_lines(answer: Answer) -> Pieces:
    return write_records(answer, b"\n")


CODEC = Codec(read_lines, write_lines)
