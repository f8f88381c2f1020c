"""`foldwise serve`."""

import asyncio
import logging
import os
import signal
import socket
from contextlib import suppress
from typing import Any

import uvicorn

from foldwise.errors import InvalidRequestError
from foldwise.server.observe import JsonFormatter
from foldwise.server.settings import Settings

_OPEN_FILES = 65_536


class _Server(uvicorn.Server):
    drain_seconds = 0

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.sleep(self.drain_seconds)  # readiness is off, and balancers need time to see that
        await super().shutdown(sockets)


def serve(flags: dict[str, Any]) -> None:
    if not hasattr(os, "fork"):
        detail = (
            "The service runs on Linux and macOS, since its workers are forked. On Windows, run it in the container "
            "or under WSL. The Python calls and the other commands need no service."
        )
        raise InvalidRequestError("unsupported_platform", None, detail)
    from foldwise.server.app import create_app
    from foldwise.server.connection import Connection

    settings = Settings.load(flags)
    _log_as_json(settings.log_level)
    _allow_many_connections()
    config = uvicorn.Config(
        create_app(settings, stopping=lambda: server.should_exit),
        host=settings.host,
        port=settings.port,
        root_path=settings.root_path,
        lifespan="on",
        ws="none",
        http=Connection,
        log_config=None,
        access_log=False,  # it would log the query, which can hold ids
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=settings.keep_alive_seconds,
        timeout_graceful_shutdown=settings.grace_seconds,
    )
    server: _Server = _Server(config)
    server.drain_seconds = settings.drain_seconds
    # uvicorn raises the signal again once it has shut down; with a handler in place, the exit code is 0.
    signal.signal(signal.SIGTERM, server.handle_exit)
    server.run()


def _log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=level.upper(), handlers=[handler])
    logging.captureWarnings(True)
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False  # no line shows them


def _allow_many_connections() -> None:
    """The usual soft limit of 1,024 open files, or 256 on macOS, is less than the queues hold."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
