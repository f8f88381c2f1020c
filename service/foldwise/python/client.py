"""The same calls, answered by a running service."""

import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import httpx
import pyarrow as pa

from foldwise import media
from foldwise.answer import Answer, ModelsScored, SplitsChecked, SplitsMade, TableInspected
from foldwise.arrays import narrow
from foldwise.dataset.keys import suiting_both
from foldwise.dataset.model import Dataset
from foldwise.dataset.read import count_rows, read_dataset
from foldwise.errors import InvalidRequestError, UnavailableError
from foldwise.formats import arrow
from foldwise.given import read_plan
from foldwise.given.lists import from_lists
from foldwise.limits import IN_PROCESS
from foldwise.listing import group_table
from foldwise.options import MODELS, Call, DatasetOptions, RepairOptions, SplitOptions, VerifyOptions
from foldwise.plan import Layout, Plan
from foldwise.python.calls import Calls
from foldwise.python.replies import Body, read_body, read_repair, read_rows, wait_for
from foldwise.repairs.naming import repaired
from foldwise.request import TABLE, Request
from foldwise.table_back import TableBack
from foldwise.wording import quote

_ASKED_FOR = {"groups": "folds", "table": "splits"}  # the rest of these is put together here
_LONGEST_WAIT = 60.0  # seconds; a service that asks for more is not waited for
_LONGEST_CONNECT = 5.0
_PASSING = (httpx.NetworkError, httpx.ConnectTimeout, httpx.RemoteProtocolError)


class Client(Calls):
    """Sends only the named columns, as Arrow.

    When the service is full or out of reach, a call is tried up to `retries` more times, waiting as `Retry-After`
    says. `timeout` is the seconds for each step of an attempt, None for no limit, or an `httpx.Timeout`. Other
    arguments go to `httpx.Client`.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        timeout: float | httpx.Timeout | None = 330,
        retries: int = 3,
        **http: Any,
    ) -> None:
        try:
            valid = httpx.URL(url).scheme in ("http", "https")
        except httpx.InvalidURL:
            valid = False
        if not valid:
            raise InvalidRequestError("invalid_option", "url", f"{quote(url)} is no URL such as http://localhost:8000.")
        if isinstance(timeout, int | float):
            timeout = httpx.Timeout(timeout, connect=min(timeout, _LONGEST_CONNECT))
        headers = httpx.Headers(http.pop("headers", None))
        if token:
            headers["Authorization"] = f"Bearer {token}"
        if httpx.URL(url).scheme == "http" and not http.get("follow_redirects"):
            # Loading the trusted certificates takes longer than a small call. This context trusts none.
            http.setdefault("verify", ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        self.retries = retries
        self._connect = partial(httpx.Client, base_url=url, timeout=timeout, headers=headers, **http)
        self._http = self._connect()

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def answer(self, call: Call, request: Request) -> Answer:
        options = MODELS[call].parse(request.options)
        count_rows(request, options.n_rows if isinstance(options, DatasetOptions) else None, IN_PROCESS)
        content = _encode(request)
        if isinstance(options, SplitOptions):
            made = self._folds(content, partial(_split_dataset, request, options), options.output)
            return replace(made, back=TableBack.of(request, options.column))
        if isinstance(options, RepairOptions):
            return _repaired(read_repair(self._post(self._http, call, content, media.JSON)), request, options)
        query = {"output": "rows"} if request.options.get("output") == "rows" else {}
        body = read_body(call, self._post(self._http, call, content, media.JSON, **query))
        if isinstance(options, VerifyOptions):
            plan = read_plan(request, options, body["n_rows"], IN_PROCESS)
            return SplitsChecked(body, partial(read_dataset, request, options, IN_PROCESS), plan, options.output)
        return TableInspected(body) if call == "inspect" else ModelsScored(body)

    def _folds(self, content: bytes, data: Callable[[], Dataset], output: str) -> SplitsMade:
        """Whatever the `output`, the result can do all that an in-process one can."""
        if output == "diagnostics":
            body = read_body("folds", self._post(self._http, "folds", content, media.JSON, output=output))
            later = _LaterPlan(body["n_splits"], partial(self._fetch_plan, content, body["fingerprint"]))
            return SplitsMade(body, data, later, output)
        with _in_terms_of(output):
            body, plan = self._rows(self._http, content, _ASKED_FOR.get(output, output))
        return SplitsMade(body, data, plan, output, group_table(data(), plan) if output == "groups" else None)

    def _rows(self, http: httpx.Client, content: bytes, output: str) -> tuple[Body, Plan]:
        return read_rows(self._post(http, "folds", content, media.ARROW, output=output))

    def _fetch_plan(self, content: bytes, fingerprint: str) -> Plan:
        if self._http.is_closed:  # a result outlives the `with` block that made it
            with self._connect() as http:
                body, plan = self._rows(http, content, "splits")
        else:
            body, plan = self._rows(self._http, content, "splits")
        if body["fingerprint"] != fingerprint:
            detail = (
                "The rows cannot be fetched: the service now makes other splits than these diagnostics describe, "
                "as it may after an upgrade. Call `split` again."
            )
            raise UnavailableError("splits_changed", None, detail)
        return plan

    def _post(self, http: httpx.Client, call: Call, content: bytes, accept: str, **query: str) -> httpx.Response:
        """The last response, whatever its status."""
        headers = {"Content-Type": media.ARROW, "Accept": accept}
        tries_left, backoff = self.retries, 0.25
        while True:
            try:
                response = http.post(call, content=content, headers=headers, params=query or None)
            except (httpx.RequestError, httpx.InvalidURL) as cause:  # the second comes of a broken redirect
                if tries_left <= 0 or not isinstance(cause, _PASSING):
                    detail = f"{http.base_url.host} did not answer ({cause!r}). Check the URL, or raise `timeout`."
                    raise UnavailableError("unreachable", None, detail) from None
                time.sleep(backoff)
            else:
                wait = wait_for(response, backoff)
                if tries_left <= 0 or wait is None or wait > _LONGEST_WAIT:
                    return response
                time.sleep(wait)
            tries_left -= 1
            backoff = min(2 * backoff, _LONGEST_WAIT)


class _LaterPlan(Plan):
    """Splits whose rows are fetched when they are first needed."""

    def __init__(self, n_splits: int, fetch: Callable[[], Plan]) -> None:
        self._n_splits, self._fetch = n_splits, fetch
        self.warnings, self.columns = [], None

    def __len__(self) -> int:
        return self._n_splits

    @cached_property
    def _fetched(self) -> Plan:
        return self._fetch()

    @cached_property
    def layouts(self) -> Sequence[Layout]:  # type: ignore[override]
        return self._fetched.layouts

    @cached_property
    def inner(self) -> list[Plan | None]:  # type: ignore[override]
        return self._fetched.inner


@contextmanager
def _in_terms_of(output: str) -> Iterator[None]:
    """`groups` is worked out here from `folds`, but a refusal must name what the caller asked for."""
    try:
        yield
    except InvalidRequestError as error:
        if error.code != "output_not_supported":
            raise
        detail = error.detail.replace('"output": "folds"', f'"output": "{output}"')
        raise InvalidRequestError(error.code, error.field, detail) from None


def _encode(request: Request) -> bytes:
    """`output` goes in the query, so that the same bytes can ask for the rows later."""
    arrays: dict[str, pa.Array] = {}
    fields = {name: value for name, value in request.options.items() if name not in ("output", "column")}
    if isinstance(fields.get("links"), pa.Array):  # as a long list is read from a JSON file
        fields["links"] = fields["links"].to_pylist()
    for field, columns in request.columns.items():
        names = {
            name: name if field in ("splits", TABLE) else f"{field}:{len(arrays) + n}" for n, name in enumerate(columns)
        }
        arrays |= {names[name]: _narrowed(array) for name, array in columns.items()}
        if field not in ("splits", TABLE):
            fields[field] = names
    return b"".join(arrow.write(pa.table(arrays), media.ARROW, fields, arrow.OPTIONS_KEY))


def _narrowed(array: pa.Array) -> pa.Array:
    """Integers in their smallest type: the body limit, and the service's memory, then go further."""
    if not pa.types.is_integer(array.type) or array.null_count:
        return array
    values = array.to_numpy()
    bound = max(-int(values.min()), int(values.max()) + 1)
    return pa.array(narrow(values, bound)) if bound < 2**31 else array


def _split_dataset(request: Request, options: DatasetOptions) -> Dataset:
    data = read_dataset(request, options, IN_PROCESS)
    return data.read_as(suiting_both(data.arrangement, data.wider))


def _repaired(body: Body, request: Request, options: RepairOptions) -> SplitsMade:
    """The names of the parts are the caller's own, so only the rows of each side are taken from the answer."""
    old = read_plan(request, options, body["n_rows"], IN_PROCESS)
    new = from_lists(body.pop("splits"), body["n_rows"], IN_PROCESS)
    plan, back = repaired(old, [split.roles for split in new], request, options)
    data = partial(_split_dataset, request, options)
    return SplitsMade(
        body, data, plan, options.output, group_table(data(), plan) if options.output == "groups" else None, back
    )
