"""What comes back over HTTP. A gateway can answer in Foldwise's place, so nothing in it is taken on trust."""

import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeAlias

import httpx
import msgspec
import pyarrow as pa
from pydantic_core import from_json

from foldwise import media, schemas
from foldwise.errors import FoldwiseError, TooLargeError, UnauthorizedError, UnavailableError
from foldwise.formats.arrow import ANSWER_KEY
from foldwise.formats.json_arrays import array_of_numbers
from foldwise.given import plan_of_answer
from foldwise.options import Call
from foldwise.plan import Plan
from foldwise.wording import shorten

Body: TypeAlias = Any  # parsed JSON; its top level is held to the schema here

_MEMBERS: dict[Call, frozenset[str]] = {
    "folds": schemas.FoldsAnswer.__required_keys__,
    "verify": schemas.VerifyAnswer.__required_keys__,
    "inspect": schemas.InspectAnswer.__required_keys__,
    "repair": schemas.FoldsAnswer.__required_keys__ | {"repair", "splits"},
    "scores": schemas.ScoresAnswer.__required_keys__,
}
_OWN_STATUSES = (400, 401, 404, 405, 406, 408, 413, 414, 415, 422, 500, 503)
_KINDS = {401: UnauthorizedError, 413: TooLargeError}
_REMEDIES = {
    401: "Send the token that the gateway wants.",
    403: "Check the token, and what the gateway allows it.",
    413: "Send fewer rows or columns, or raise the gateway's limit on bodies.",
    429: "Call less often, or raise `retries`.",
    **dict.fromkeys([504, 524], "Ask for less at a time, or raise the gateway's timeout."),
}
_LONGEST_QUOTE = 300


def read_body(call: Call, response: httpx.Response) -> Body:
    """A JSON answer. The verdict on a leak is one too."""
    body = _object(response.content)
    if _is_leak(call, response, body):
        return FoldwiseError.from_problem(body).extra
    if _has_type(response, media.JSON) and _is_clean(call, body):
        return body
    raise _error(response)


def read_repair(response: httpx.Response) -> Body:
    """A JSON answer of /repair, without `folds`, and with its index lists as Arrow arrays."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError, KeyError):
        fields = msgspec.json.decode(response.content, type=dict[str, msgspec.Raw])
        splits = msgspec.json.decode(fields["splits"], type=list[dict[str, msgspec.Raw]])
        body = _object(msgspec.json.encode(fields | {"splits": None, "folds": None}))
        if _has_type(response, media.JSON) and _is_clean("repair", body):
            del body["folds"]
            return body | {"splits": [{side: _row_numbers(rows) for side, rows in one.items()} for one in splits]}
    raise _error(response)


def _row_numbers(text: msgspec.Raw) -> Any:
    rows = array_of_numbers(memoryview(text)) if memoryview(text)[0] == ord("[") else None
    return from_json(bytes(text)) if rows is None else rows


def read_rows(response: httpx.Response) -> tuple[Body, Plan]:
    """An Arrow answer of /folds."""
    if not _has_type(response, media.ARROW):
        raise _error(response)
    try:
        table = pa.ipc.open_stream(response.content).read_all()
        body = _object((table.schema.metadata or {}).get(ANSWER_KEY, b""))
        if _is_clean("folds", body) and len(table) == body["n_rows"]:  # a stream that is cut short can still be read
            return body, plan_of_answer(table, body["diagnostics"]["splits"])
    except (pa.ArrowException, OSError, ValueError):
        pass
    raise _foreign(response)


def wait_for(response: httpx.Response, backoff: float) -> float | None:
    """Seconds until another try, or None if one cannot help."""
    if response.status_code not in (429, 502, 503):
        return None
    told = response.headers.get("Retry-After")
    if told is None:  # Foldwise leaves it out only where the same request would fail again
        return None if _is_own_problem(response, _object(response.content)) else backoff
    if told.isdecimal():
        return float(told)
    try:
        date = parsedate_tz(told)
        return backoff if date is None else max(mktime_tz(date) - time.time(), 0)
    except (ValueError, OverflowError):
        return backoff


def _object(text: bytes) -> Body:
    """Empty, unless `text` is a JSON object."""
    try:
        parsed = from_json(text)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _has_type(response: httpx.Response, media_type: str) -> bool:
    return response.is_success and media.bare(response.headers.get("Content-Type", "")) == media_type


def _is_answer(call: Call, body: Body) -> bool:
    """Only the top level is checked, so that a newer service may add to its answers."""
    return body.keys() >= _MEMBERS[call] and isinstance(body["n_rows"], int) and _are_notes(body["warnings"])


def _are_notes(notes: object) -> bool:
    return isinstance(notes, list) and all(isinstance(note, dict) and "message" in note for note in notes)


def _is_clean(call: Call, body: Body) -> bool:
    return _is_answer(call, body) and body.get("valid", True) is True and not body.get("violations")


def _is_leak(call: Call, response: httpx.Response, body: Body) -> bool:
    if call != "verify" or response.status_code != 422 or body.get("code") != "leakage":
        return False
    has_verdict = _is_answer(call, body) and bool(body["violations"]) and _are_notes(body["violations"])
    return has_verdict and _is_own_problem(response, body)


def _is_own_problem(response: httpx.Response, body: Body) -> bool:
    """RFC 9457 makes every member optional, but Foldwise sends them all."""
    return (
        media.bare(response.headers.get("Content-Type", "")) == media.PROBLEM
        and response.status_code in _OWN_STATUSES
        and body.keys() >= schemas.Problem.__required_keys__
        and body["status"] == response.status_code
        and isinstance(body["code"], str)
        and isinstance(body["field"], str | None)
        and isinstance(body["detail"], str)
    )


def _error(response: httpx.Response) -> FoldwiseError:
    body = _object(response.content)
    if _is_own_problem(response, body) and body["code"] != "leakage":  # a leak comes with its verdict
        return FoldwiseError.from_problem(body)
    return _foreign(response)


def _foreign(response: httpx.Response) -> FoldwiseError:
    status = response.status_code
    remedy = _REMEDIES.get(status, "Check the URL and the gateway.")
    detail = f"The answer, with status {status}, is not from Foldwise: {_gist(response)}. {remedy}"
    error = _KINDS.get(status, UnavailableError)("bad_gateway", None, detail)
    error.status = status if response.is_error else 502
    return error


def _gist(response: httpx.Response) -> str:
    """What a foreign answer says, quoted so that it cannot drive a terminal."""
    if response.has_redirect_location:
        return f"it redirects to {shorten(response.headers['Location'], _LONGEST_QUOTE)!r}"
    body = _object(response.content)
    told = [text for name in ("title", "detail") if isinstance(text := body.get(name), str) and text]
    words = ": ".join(told) or response.content[: 4 * _LONGEST_QUOTE].decode(errors="replace")
    words = " ".join(words.split())
    return f"it says {shorten(words, _LONGEST_QUOTE)!r}" if words else "it is empty"
