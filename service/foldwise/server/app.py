"""The routes, and the middleware around them."""

import hmac
import random
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache, partial

from asgi_correlation_id import CorrelationIdMiddleware
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from foldwise.errors import UnauthorizedError
from foldwise.options import MODELS
from foldwise.server.admission import FRONT_HEAP, Admission
from foldwise.server.edge import Closing, UrlLimit
from foldwise.server.exchange import Endpoint
from foldwise.server.memory import Memory
from foldwise.server.observe import Metrics, Observer, path_of
from foldwise.server.pool import Pool
from foldwise.server.problems import on_http_error, on_os_error, problem
from foldwise.server.refusals import no_workers, shutting_down
from foldwise.server.settings import Settings
from foldwise.server.spec import specification

_REQUEST_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:=/+-]{0,127}")


def create_app(settings: Settings, stopping: Callable[[], bool] = bool) -> ASGIApp:
    admission = Admission(settings)
    pool, metrics, memory = Pool(admission), Metrics(admission), Memory(FRONT_HEAP, has_ceiling=False)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await pool.start(settings.limits, memory)
        yield
        pool.close()

    async def livez(request: Request) -> Response:
        return JSONResponse({"status": "alive"}) if pool.can_work() else problem(request.scope, no_workers())

    async def readyz(request: Request) -> Response:
        if stopping():
            return problem(request.scope, shutting_down())
        return JSONResponse({"status": "ready"}) if pool.can_work() else problem(request.scope, no_workers())

    async def scrape(request: Request) -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    guard = partial(Guard, settings.token)
    calls = {f"/{call}": guard(Endpoint(call, settings, settings.limits, admission, pool, memory)) for call in MODELS}
    routes = [
        *(Route(path, endpoint, methods=["POST"]) for path, endpoint in calls.items()),
        Route("/livez", livez),
        Route("/readyz", readyz),
        Route("/metrics", guard(request_response(scrape)), methods=["GET"]),
    ]
    app = FastAPIOffline(
        title="Foldwise", redoc_url=None, lifespan=lifespan, routes=list(routes), redirect_slashes=False
    )
    app.openapi = cache(specification)  # type: ignore[method-assign]
    app.add_exception_handler(HTTPException, on_http_error)
    app.add_exception_handler(OSError, on_os_error)

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        """The calls need none of the framework's layers, which a small one would notice."""
        is_call = scope["type"] == "http" and scope["method"] == "POST"
        await (calls.get(path_of(scope), app) if is_call else app)(scope, receive, send)

    observed = Observer(UrlLimit(routed), metrics, {"/docs", "/openapi.json", *(route.path for route in routes)})
    identified = CorrelationIdMiddleware(
        observed,
        update_request_header=False,
        generator=lambda: f"{random.getrandbits(128):032x}",
        validator=lambda text: bool(_REQUEST_ID.fullmatch(text)),
    )
    return Closing(identified, settings.stall_seconds, stopping)


class Guard:
    """Asks for the bearer token, if there is one."""

    def __init__(self, token: SecretStr | None, app: ASGIApp) -> None:
        self.token, self.app = token and token.get_secret_value().encode(), app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.token:
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), self.token):
                detail = "The token is missing or wrong. Send `Authorization: Bearer TOKEN` with the service's token."
                refusal = problem(scope, UnauthorizedError("unauthorized", "Authorization", detail))
                await refusal(scope, receive, send)
                return
        await self.app(scope, receive, send)
