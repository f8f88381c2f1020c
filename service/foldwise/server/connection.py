"""uvicorn's HTTP/1.1 connection over httptools, with what that lacks: limits, problems, and ignored upgrades."""

import asyncio
from collections.abc import Sized
from http import HTTPStatus
from typing import Any
from weakref import proxy

import httptools
from pydantic_core import to_json
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from foldwise import media
from foldwise.errors import UnreadableError
from foldwise.limits import MIB
from foldwise.server.edge import url_too_long

LINE = "foldwise.line"  # in a request's scope

_LONGEST_HEAD = MIB
_LONGEST_PATH = 2**16 - 1  # that httptools parses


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
    """What a call needs of its connection beyond ASGI, chiefly to have another process write its answer's body."""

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


class Connection(HttpToolsProtocol):
    url = b""
    _unfinished = 0  # bytes since the last head or piece of a body, which the parser is holding on to

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._unfinished += len(data)
        try:
            while data:
                data = self._parse(data)
        except httptools.HttpParserError:
            self._refuse()
        else:
            if self._unfinished >= _LONGEST_HEAD:
                self._refuse()

    def _parse(self, data: bytes) -> bytes:
        """What is left to parse. The parser skips the body of a request that offers an upgrade, as Java's do."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            line = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
            headers = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
            if len(headers) == len(self.headers):  # CONNECT
                raise httptools.HttpParserError from None
            self.parser = httptools.HttpRequestParser(self)
            return b"\r\n".join([line, *headers, b"", data[offer.args[0] :]])
        return b""

    def on_headers_complete(self) -> None:
        self._unfinished = 0
        if not self.parser.should_upgrade():
            self.url, _, query = self.url.partition(b"?")  # a query that is too long is refused like any request
            super().on_headers_complete()
            self.scope["query_string"] = query
            self.scope[LINE] = Line(self.cycle, self.tasks)  # type: ignore[literal-required]

    def on_body(self, body: bytes) -> None:
        self._unfinished = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def _refuse(self) -> None:
        """As a problem document, where uvicorn would send plain text."""
        self.logger.warning("Invalid HTTP request received.")
        detail = "This is no valid HTTP/1.1 request. Percent-encode the URL, use http://, and check the headers."
        error = url_too_long() if len(self.url) > _LONGEST_PATH else UnreadableError("invalid_http", None, detail)
        body = to_json(error.problem())
        head = (
            f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}\r\ncontent-type: {media.PROBLEM}\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        if self.cycle is None or not self.cycle.response_started or self.cycle.response_complete:
            self.transport.write(head.encode() + body)
        self.transport.close()
