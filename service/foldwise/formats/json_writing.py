"""An answer as JSON."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson
import pyarrow as pa
from pydantic_core import to_json

from foldwise.answer import Answer, SplitsMade
from foldwise.formats import records
from foldwise.formats.codec import Outline, Pieces
from foldwise.listing import fold_column, fold_values, group_lists
from foldwise.plan import Split
from foldwise.roles import ROLES
from foldwise.values.columns import to_values

_BATCH = 1 << 16  # rows written at a time


def dump(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", fallback=to_values)


def write(answer: Answer) -> Outline:
    if not isinstance(answer, SplitsMade):
        yield dump(answer.body)
        return
    tail = {"diagnostics": answer.body["diagnostics"], "warnings": answer.body["warnings"]}
    ending = b"," + dump(tail)[1:]  # made first: once bytes are sent, a lack of memory can no longer be answered
    yield dump({name: value for name, value in answer.body.items() if name not in tail})[:-1]
    if answer.output == "splits":
        yield b',"splits":'
        yield from _write_splits(answer.plan)
    if answer.output in ("splits", "folds"):
        yield b',"folds":'
        column = fold_column(answer.plan)
        yield from [b"null"] if column is None else _write_array(_batches(column))
    if answer.output == "table":
        yield b',"table":['
        for number, block in enumerate(records.write_records(answer, b",")):
            yield b"," if number else b""
            yield block[:-1]
        yield b"]"
    if answer.groups:
        yield b',"groups":' + dump(group_lists(answer.groups))
    yield ending


def _write_splits(splits: Iterable[Split]) -> Outline:
    from foldwise.formats.index_lists import row_numbers  # it loads the compiler

    for number, split in enumerate(splits):
        opening = b",{" if number else b"[{"
        for side in split.sides:
            yield b'%b"%b":[' % (opening, side.encode())
            yield from row_numbers(split.roles, ROLES[side])
            opening = b"],"
        yield b"]"
        if split.repeat is not None:
            yield b',"repeat":%d' % split.repeat
        if split.inner:
            yield b',"inner":'
            yield from _write_splits(split.inner_splits())
        yield b"}"
    yield b"]"


def _batches(column: pa.Array) -> Iterator[Any]:
    for start in range(0, len(column), _BATCH):
        batch = column.slice(start, _BATCH)
        values = fold_values(batch)
        yield values.tolist() if values.dtype == object else values


def _write_array(batches: Iterable[Any]) -> Pieces:
    separator = b"["
    for batch in filter(len, batches):
        yield separator
        yield memoryview(orjson.dumps(batch, option=orjson.OPT_SERIALIZE_NUMPY))[1:-1]
        separator = b","
    yield b"]"
