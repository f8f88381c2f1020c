"""What holds for every request, whatever its route: a limit on the URL, and an answer that reaches its caller."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from pydantic_core import to_json
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from foldwise import media
from foldwise.errors import FoldwiseError, UnreadableError
from foldwise.limits import MIB
from foldwise.server.problems import problem
from foldwise.server.refusals import with_status

LONGEST_HEAD = MIB  # h11 checks this only while a head is incomplete, so it cannot serve as the URL's limit
_LONGEST_URL = 64 * 1024
_QUIET_SECONDS = 2  # a refused sender that pauses for this long has stopped


def _url_too_long() -> FoldwiseError:
    detail = (
        f"The URL is longer than {_LONGEST_URL:,} bytes. Send long options, such as `pinned`, in a JSON body, "
        "or in the metadata of an Arrow or Parquet table."
    )
    return with_status(414, "url_too_long", detail)


@dataclass(frozen=True)
class UrlLimit:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        too_long = len(scope.get("raw_path", b"")) + len(scope.get("query_string", b"")) > _LONGEST_URL
        await (problem(scope, _url_too_long()) if too_long else self.app)(scope, receive, send)


@dataclass(frozen=True)
class Closing:
    """Ends each answer so that the connection can be closed safely.

    Closing a socket with unread bytes resets it, and a caller that reads only after sending then loses the answer.
    So the rest of a refused body is read and dropped, for at most `seconds`, after the answer has gone out.
    """

    app: ASGIApp
    seconds: float
    stopping: Callable[[], bool]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = True

        async def noting_the_end() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def after_the_body(message: Message) -> None:
            if message["type"] == "http.response.start" and self.stopping():
                message["headers"] = [*message["headers"], (b"connection", b"close")]
            elif unread and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(self.seconds):
                        while unread:
                            async with asyncio.timeout(_QUIET_SECONDS):
                                await noting_the_end()
                message = {"type": "http.response.body"}
            await send(message)

        await self.app(scope, noting_the_end, after_the_body)


class Protocol(H11Protocol):
    """httptools is quicker than h11, but loses the body of a request that offers HTTP/2, as Java's client does."""

    def send_400_response(self, msg: str) -> None:
        """As a problem document, where uvicorn would send plain text."""
        first_line = self.conn.trailing_data[0].partition(b"\n")[0]
        detail = "This is no valid HTTP/1.1 request. Percent-encode the URL, use http://, and check the headers."
        error = _url_too_long() if len(first_line) > _LONGEST_URL else UnreadableError("invalid_http", None, detail)
        body = to_json(error.problem())
        head = (
            f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}\r\ncontent-type: {media.PROBLEM}\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        if self.cycle is None or not self.cycle.response_started or self.cycle.response_complete:
            self.transport.write(head.encode() + body)
        self.transport.close()
