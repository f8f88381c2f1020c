"""`foldwise serve`."""

import logging
import signal
from typing import Any

import uvicorn

from foldwise.server.app import create_app
from foldwise.server.observe import JsonFormatter
from foldwise.server.settings import Settings


def serve(flags: dict[str, Any]) -> None:
    settings = Settings.load(flags)
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=settings.log_level.upper(), handlers=[handler])
    logging.captureWarnings(True)
    config = uvicorn.Config(
        create_app(settings, stopping=lambda: server.should_exit),
        host=settings.host,
        port=settings.port,
        root_path=settings.root_path,
        lifespan="on",
        ws="none",
        http="h11",  # httptools is quicker, but loses the body of a request that offers HTTP/2, as Java's client does
        log_config=None,
        access_log=False,  # it would log the query, which can hold ids
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=settings.keep_alive_seconds,
        timeout_lame_duck=settings.drain_seconds,
        timeout_graceful_shutdown=settings.grace_seconds,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has shut down; with a handler in place, the exit code is 0.
    signal.signal(signal.SIGTERM, server.handle_exit)
    server.run()
