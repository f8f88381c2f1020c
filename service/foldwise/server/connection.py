"""uvicorn's HTTP/1.1 connection over httptools, with what that lacks: limits, problems, and ignored upgrades."""

import asyncio
from collections import deque
from http import HTTPStatus

import httptools
from pydantic_core import to_json
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from foldwise import media
from foldwise.errors import FoldwiseError, UnreadableError
from foldwise.limits import MIB
from foldwise.server.edge import url_too_long
from foldwise.server.line import LINE, Line

_LONGEST_HEAD = MIB
_LONGEST_PATH = 2**16 - 1  # that httptools parses
_MOST_UNANSWERED = 64  # requests sent ahead on one connection; it is closed after answering so many


class _TooFarAheadError(Exception):
    pass


def _disconnect(cycle: RequestResponseCycle) -> None:
    cycle.disconnected = True
    cycle.message_event.set()


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.url = b""
        self._unfinished = 0  # bytes since the last head or piece of a body, which the parser is holding on to
        self._unanswered: deque[RequestResponseCycle] = deque()  # uvicorn keeps track of the newest alone
        self._last_words: bytes | None = None  # once nothing more is parsed

    def connection_lost(self, exc: Exception | None) -> None:
        for cycle in self._unanswered:
            _disconnect(cycle)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._last_words is not None:
            return
        self._unset_keepalive_if_required()
        self._unfinished += len(data)
        try:
            while data:
                data = self._parse(data)
        except httptools.HttpParserError as error:
            self._end_with(b"" if isinstance(error.__context__, _TooFarAheadError) else self._refusal())
        else:
            if self._unfinished >= _LONGEST_HEAD:
                self._end_with(self._refusal())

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
        if len(self._unanswered) == _MOST_UNANSWERED:
            raise _TooFarAheadError
        if not self.parser.should_upgrade():
            self.url, _, query = self.url.partition(b"?")  # a query that is too long is refused like any request
            super().on_headers_complete()
            self.scope["query_string"] = query
            self.scope[LINE] = Line(self.cycle, self.tasks)  # type: ignore[literal-required]
            self.headers = []  # or trailers would join them
            self._unanswered.append(self.cycle)
            self.flow.resume_reading()  # paused behind a waiting request, it would not see the caller leave

    def on_body(self, body: bytes) -> None:
        self._unfinished = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._unanswered.popleft()
        super().on_response_complete()
        self._close_if_ended()

    def _end_with(self, last_words: bytes) -> None:
        """The requests that came whole are answered first."""
        self._last_words = last_words
        if self._unanswered and (broken := self._unanswered[-1]).more_body:
            self._unanswered.pop()
            _disconnect(broken)
            if self.pipeline:
                self.pipeline.popleft()
            elif broken.response_started:  # it was refused before its body was read
                self._last_words = b""
        self._close_if_ended()

    def _close_if_ended(self) -> None:
        if self._last_words is not None and not self._unanswered and not self.transport.is_closing():
            self.transport.write(self._last_words)
            self.transport.close()

    def _refusal(self) -> bytes:
        """A problem document, where uvicorn would send plain text."""
        self.logger.warning("Invalid HTTP request received.")
        detail = "This is no valid HTTP/1.1 request. Percent-encode the URL, use http://, and check the headers."
        error: FoldwiseError = UnreadableError("invalid_http", None, detail)
        error = url_too_long() if len(self.url) > _LONGEST_PATH else error
        body = to_json(error.problem())
        head = (
            f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}\r\ncontent-type: {media.PROBLEM}\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        return head.encode() + body
