"""The front process's own errors, as problem documents."""

from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Scope

from foldwise import media
from foldwise.errors import FoldwiseError
from foldwise.server.refusals import busy, headers_for, is_shortage, with_status
from foldwise.wording import quote


def problem(scope: Scope, error: FoldwiseError) -> Response:
    scope["foldwise.code"] = error.code
    return Response(to_json(error.problem()), error.status, headers_for(error), media.PROBLEM)


async def on_os_error(request: Request, error: Exception) -> Response:
    if not is_shortage(error):
        raise error
    return problem(request.scope, busy())


async def on_http_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    detail = f"There is no {request.method} {quote(request.scope['path'])}. /docs lists the calls."
    if error.status_code == 405:
        response = problem(request.scope, with_status(405, "method_not_allowed", detail))
    else:
        response = problem(request.scope, with_status(error.status_code, "not_found", detail))
    response.headers.update(error.headers or {})
    return response
