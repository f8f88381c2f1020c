"""The front process's own errors, as problem documents."""

from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Scope

from foldwise import media
from foldwise.errors import FoldwiseError, UnavailableError, quote

_HEADERS = {
    "overloaded": {"Retry-After": "1"},
    "not_ready": {"Retry-After": "1"},
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "upload_stalled": {"Connection": "close"},
}


def problem(scope: Scope, error: FoldwiseError) -> Response:
    scope["foldwise.code"] = error.code
    return Response(to_json(error.problem()), error.status, _HEADERS.get(error.code), media.PROBLEM)


def shutting_down() -> UnavailableError:
    return UnavailableError("not_ready", None, "The service is shutting down. Send the request to another replica.")


def with_status(status: int, code: str, detail: str) -> FoldwiseError:
    error = FoldwiseError(code, None, detail)
    error.status = status
    return error


async def on_http_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = "method_not_allowed" if error.status_code == 405 else "not_found"
    detail = (
        f"There is no {request.method} {quote(request.scope['path'])}. POST to /folds, /verify or /scores; see /docs."
    )
    response = problem(request.scope, with_status(error.status_code, code, detail))
    response.headers.update(error.headers or {})
    return response
