"""The same calls, answered by a running service."""

import time
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, Self

import httpx
import pyarrow as pa
from pydantic_core import from_json

from foldwise import media
from foldwise.answer import Answer, group_table
from foldwise.arrays import narrow
from foldwise.audit.given import plan_of_answer, read_plan
from foldwise.dataset.model import Dataset
from foldwise.dataset.read import count_rows, read_dataset
from foldwise.errors import FoldwiseError, InvalidRequestError, LeakageError, UnavailableError, quote
from foldwise.formats import arrow
from foldwise.limits import IN_PROCESS
from foldwise.options import MODELS, Call, SplitOptions, VerifyOptions
from foldwise.python.calls import Splitter
from foldwise.request import Request

_LONGEST_WAIT = 60.0  # seconds; a service that asks for more is not waited for
_PASSING = (httpx.NetworkError, httpx.ConnectTimeout, httpx.RemoteProtocolError)


class Client(Splitter):
    """Sends only the named columns, as Arrow.

    When the service is full or out of reach, a call is tried up to `retries` more times, waiting as `Retry-After`
    says. `timeout` is in seconds, for each step of an attempt. Other arguments go to `httpx.Client`.
    """

    def __init__(
        self, url: str, *, token: str | None = None, timeout: float = 330, retries: int = 3, **http: Any
    ) -> None:
        try:
            valid = httpx.URL(url).scheme in ("http", "https")
        except httpx.InvalidURL:
            valid = False
        if not valid:
            raise InvalidRequestError("invalid_option", "url", f"{quote(url)} is no URL such as http://localhost:8000.")
        self.retries = retries
        self._http = httpx.Client(base_url=url, timeout=httpx.Timeout(timeout, connect=min(timeout, 5)), **http)
        if token:
            self._http.headers["Authorization"] = f"Bearer {token}"

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def answer(self, call: Call, request: Request) -> Answer:
        options = MODELS[call].parse(request.options)
        if isinstance(options, SplitOptions):
            return self._folds(request, options)
        try:
            body = from_json(self._post(call, request, media.JSON))
        except LeakageError as error:
            body = error.extra
        if isinstance(options, VerifyOptions):
            return Answer(
                call, body, partial(_dataset, request, options), read_plan(request, options, body["n_rows"], IN_PROCESS)
            )
        return Answer(call, body)

    def _folds(self, request: Request, options: SplitOptions) -> Answer:
        """The rows always come back, so that the result can do all that an in-process one can."""
        output = "folds" if options.output in ("folds", "groups") else "splits"
        content = self._post("folds", Request(request.columns, request.options | {"output": output}), media.ARROW)
        table = pa.ipc.open_stream(content).read_all()
        body, plan = from_json(table.schema.metadata[arrow.ANSWER_KEY]), plan_of_answer(table)
        data = partial(_dataset, request, options)
        return Answer(
            "folds", body, data, plan, options.output, group_table(data(), plan) if options.output == "groups" else None
        )

    def _post(self, call: Call, request: Request, accept: str) -> bytes:
        content = _encode(request)
        headers = {"Content-Type": media.ARROW, "Accept": accept}
        attempt = 0
        while True:
            wait: float | None = 0.25 * 2**attempt
            try:
                response = self._http.post(call, content=content, headers=headers)
            except httpx.RequestError as cause:
                detail = f"{self._http.base_url.host} did not answer ({cause!r}). Check the URL, or raise `timeout`."
                error: FoldwiseError = UnavailableError("unreachable", None, detail)
                wait = wait if isinstance(cause, _PASSING) else None
            else:
                if response.is_success and response.headers.get("Content-Type") == accept:
                    return response.content
                error, wait = _error_of(response), _wait_for(response, wait)
            if wait is None or wait > _LONGEST_WAIT or attempt >= self.retries:
                raise error
            time.sleep(wait)
            attempt += 1


def _encode(request: Request) -> bytes:
    count_rows(request, request.options.get("n_rows"), IN_PROCESS)
    arrays: dict[str, pa.Array] = {}
    fields = dict(request.options)
    for field, columns in request.columns.items():
        names = {name: name if field == "splits" else f"{field}:{len(arrays) + n}" for n, name in enumerate(columns)}
        arrays |= {names[name]: _narrowed(array) for name, array in columns.items()}
        if field != "splits":
            fields[field] = names
    return b"".join(arrow.write(pa.table(arrays), media.ARROW, fields, arrow.OPTIONS_KEY))


def _narrowed(array: pa.Array) -> pa.Array:
    """Integers in their smallest type: the body limit, and the service's memory, then go further."""
    if not pa.types.is_integer(array.type) or array.null_count:
        return array
    values = array.to_numpy()
    bound = max(-int(values.min()), int(values.max()) + 1)
    return pa.array(narrow(values, bound)) if bound < 2**31 else array


def _dataset(request: Request, options: SplitOptions | VerifyOptions) -> Dataset:
    return read_dataset(request, options, IN_PROCESS)


def _error_of(response: httpx.Response) -> FoldwiseError:
    if response.headers.get("Content-Type") == media.PROBLEM:
        return FoldwiseError.from_problem(from_json(response.content))
    status = response.status_code
    detail = (
        f"The answer, with status {status}, is not from Foldwise: {quote(response.text)}. Check the URL and gateway."
    )
    problem = {"status": 503 if status in (429, 502, 504) else status, "code": "bad_gateway", "field": None}
    return FoldwiseError.from_problem(problem | {"detail": detail})


def _wait_for(response: httpx.Response, backoff: float | None) -> float | None:
    """Seconds until another try, or None if one cannot help."""
    if response.status_code not in (429, 502, 503):
        return None
    told = response.headers.get("Retry-After")
    if told is None:
        return None if response.headers.get("Content-Type") == media.PROBLEM else backoff
    try:
        return float(told) if told.isdecimal() else max(parsedate_to_datetime(told).timestamp() - time.time(), 0)
    except ValueError:
        return backoff
