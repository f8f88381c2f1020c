"""What holds for every request, whatever its route: a limit on the URL, and an answer that reaches its caller."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.errors import FoldwiseError
from foldwise.server.problems import problem
from foldwise.server.refusals import with_status

_LONGEST_URL = 64 * 1024
_QUIET_SECONDS = 2  # a refused sender that pauses for this long has stopped


def url_too_long() -> FoldwiseError:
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
        await (problem(scope, url_too_long()) if too_long else self.app)(scope, receive, send)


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
