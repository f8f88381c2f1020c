"""One job, from the request's bytes to the answer's."""

import traceback
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
import pyarrow as pa
import pyarrow.csv
from msgspec.structs import replace

from foldwise import engine, formats, media
from foldwise.answer import raise_if_leaking, violations_of
from foldwise.errors import FoldwiseError
from foldwise.formats.codec import Deferred, Outline, Pieces, made
from foldwise.formats.json_writing import dump
from foldwise.formats.query import read_options
from foldwise.limits import MIB, Limits, MemoryLimitError, out_of_memory
from foldwise.request import Request
from foldwise.server.memory import Memory
from foldwise.server.protocol import Head, Job
from foldwise.server.refusals import busy, headers_for, is_shortage

_PIECE = 1 << 18  # bytes; shorter answers are sent in their head
_MOST_MEASURED = 64 * MIB  # of an answer that is measured before it is sent: clients read a known length twice as fast


def start_threads() -> None:
    """Have Arrow and the BLAS start their threads now. Under a memory ceiling that can fail, and they then hang."""
    pa.set_cpu_count(1)
    pa.set_io_thread_count(1)
    pa.enable_signal_handlers(False)  # each read would start a thread to watch for signals
    pyarrow.csv.read_csv(pa.BufferReader(b"a\n1\n"))
    np.ones((256, 256), np.float32) @ np.ones((256, 256), np.float32)


def rehearse(memory: Memory) -> None:
    """A new worker's first job is slow with page faults, and might then be taken for a heavy one."""
    body = b'{"groups": [0, 1, 2, 3, 4, 4]}'
    job = Job("folds", media.Format(media.JSON), media.JSON, b"", len(body), Limits(memory_bytes=MIB), stall_seconds=1)
    respond(job, [body], memory)


def respond(job: Job, body: list[bytes], memory: Memory) -> tuple[Head, Pieces]:
    """`body` is emptied, so that its memory is free once it has been read."""
    grant = job.limits.memory_bytes
    try:
        request = _read(job, body, memory)
        accept = job.accept
        if job.takes_anything and request.original:
            accept = request.original.media_type or accept
        formats.check_row_numbers(job.call, request, accept)
        with memory.ceiling(grant):
            answer = engine.run(job.call, request, job.limits, formats.shape_of(accept))
            del request
            if not formats.shows_leaks(answer, accept):
                raise_if_leaking(answer)
            pieces = formats.outline(answer, accept)
            ahead, is_all = _taken(pieces, min(_MOST_MEASURED, grant // 8))
    except MemoryError:
        return _refuse(out_of_memory(grant + 1, grant)), iter(())
    except FoldwiseError as error:
        return _refuse(error), iter(())
    except Exception as error:
        if is_shortage(error):
            return _refuse(busy()), iter(())
        return _fail(error), iter(())
    content_type = f"{accept}; charset=utf-8" if accept.startswith("text/") else accept
    headers = {"content-type": content_type} | _notes(answer.body)
    status, code = (422, "leakage") if violations_of(answer) else (200, None)
    last_byte = b""
    if is_all:
        headers["content-length"] = str(n_bytes := sum(map(len, ahead)))
        if n_bytes < _PIECE:
            return Head(status, headers, code, b"".join(made(ahead))), iter(())
        ahead = list(filter(len, ahead))
        (last,) = made([ahead.pop()])
        ahead.append(memoryview(last)[:-1])
        last_byte = bytes(last[-1:])
    head = Head(status, headers, code, last_byte=last_byte, held_bytes=memory.held() + 8 * MIB)
    return head, _gathered(made(chain(ahead, pieces)))


def _read(job: Job, body: list[bytes], memory: Memory) -> Request:
    """Parquet and Arrow do not say how large they decode, so they are decoded under a ceiling of their own."""
    limits = job.limits
    query = parse_qsl(job.query.decode(errors="replace"), keep_blank_values=True)
    decoded = 2 * limits.max_body_bytes + 16 * MIB + job.body_bytes
    packed = job.form.is_binary and decoded < limits.memory_bytes
    try:
        with memory.ceiling(decoded if packed else limits.memory_bytes):
            return formats.read(job.call, body.pop(), job.form, read_options(job.call, query), limits)
    except MemoryError:
        if packed:
            limits.check_body(decoded)
        raise


def _gathered(pieces: Pieces) -> Pieces:
    """Short pieces joined, so that each is worth a system call."""
    held: list[bytes | memoryview] = []
    size = 0
    for piece in pieces:
        if len(piece) >= _PIECE // 4:
            yield b"".join(held)
            yield piece
            held, size = [], 0
            continue
        held.append(piece)
        if (size := size + len(piece)) >= _PIECE:
            yield b"".join(held)
            held, size = [], 0
    yield b"".join(held)


def _taken(pieces: Outline, most_bytes: int) -> tuple[list[bytes | memoryview | Deferred], bool]:
    """The first pieces, and whether they are all."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        if (most_bytes := most_bytes - len(piece)) < 0:
            return taken, False
    return taken, True


def _notes(body: Mapping[str, Any]) -> dict[str, str]:
    codes = ", ".join(dict.fromkeys(notice["code"] for notice in body.get("warnings", ())))
    headers = {"foldwise-warnings": codes, "foldwise-fingerprint": body.get("fingerprint")}
    return {name: value for name, value in headers.items() if value}


def _refuse(error: FoldwiseError) -> Head:
    needed = error.extra["needed_bytes"] if isinstance(error, MemoryLimitError) else 0
    headers = {"content-type": media.PROBLEM} | headers_for(error) | _notes(error.extra)
    body = dump(error.problem())
    return Head(error.status, headers | {"content-length": str(len(body))}, error.code, body, needs_bytes=needed)


def _fail(error: Exception) -> Head:
    """The exception's message may quote a caller's ids, so only its type and its place are kept."""
    places = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    detail = "Foldwise failed on this request, which is a bug. Report it with the X-Request-ID of this answer."
    return replace(
        _refuse(FoldwiseError("internal_error", None, detail)), fault=f"{type(error).__name__} at {' > '.join(places)}"
    )
