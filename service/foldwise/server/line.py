"""What a call needs of its connection beyond ASGI, chiefly to have another process write its answer's body."""

import asyncio
from collections.abc import Sized
from typing import Any
from weakref import proxy

from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

LINE = "foldwise.line"  # in a request's scope


class _HeadHolder:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""

    def write(self, data: bytes) -> None:
        if self._head:
            self._transport.write(self._head + data)
        else:
            self._head = data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Line:
    def __init__(self, cycle: RequestResponseCycle, requests: Sized) -> None:
        self._cycle: Any = proxy(cycle)  # it holds the scope, and a ring would wait for the collector
        self._requests = requests

    @property
    def is_only_request(self) -> bool:
        """Of the whole server, counting those that have been read but not begun."""
        return len(self._requests) == 1

    def hold_the_head(self) -> None:
        """Until the body, so that both go out in one system call, and wake the caller once."""
        self._cycle.transport = _HeadHolder(self._cycle.transport)

    def choose_framing(self, *, has_length: bool) -> bool:
        """Whether the body must go in chunks. HTTP/1.0 has none: there it ends with the connection."""
        if not has_length and self._cycle.scope["http_version"] == "1.0":
            self._cycle.chunked_encoding = False
        return not has_length and self._cycle.chunked_encoding is None

    async def flushed_socket(self) -> int | None:
        """Its number, which holds only until the next `await`; None if it is closed."""
        transport, pause = self._cycle.transport, 0.0
        while not transport.is_closing():
            if not transport.get_write_buffer_size():
                return int(transport.get_extra_info("socket").fileno())
            await asyncio.sleep(pause)
            pause = 0.005
        return None

    def note_body_written(self, n_bytes_left: int) -> None:
        self._cycle.expected_content_length = n_bytes_left
