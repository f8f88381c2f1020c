"""An answer as JSON."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from pydantic_core import to_json

from foldwise.answer import Answer, SplitsMade
from foldwise.arrays import Numbers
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
        yield from [b"null"] if column is None else _write_folds(column)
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


def _write_folds(column: pa.Array) -> Pieces:
    for start in range(0, len(column), _BATCH):
        yield b"," if start else b"["
        yield _between_brackets(fold_values(column.slice(start, _BATCH)))
    yield b"]"


def _between_brackets(values: Numbers) -> memoryview:
    if values.dtype == object:
        return memoryview(orjson.dumps(values.tolist()))[1:-1]
    if len(values) == _BATCH and values.min() >= 0 and values.max() < 10:  # one digit each needs no formatting
        return (values.astype(np.uint16) + np.frombuffer(b"0,", np.uint16)).view(np.uint8).data[:-1]
    return memoryview(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY))[1:-1]
