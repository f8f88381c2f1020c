"""Logs and metrics. Neither holds anything that a caller sent, apart from a request id of a plain form."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import lru_cache, partial

from asgi_correlation_id import correlation_id
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from pydantic_core import to_json
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.server.admission import Admission, Lane

log = logging.getLogger("foldwise")

_QUIET = ("/livez", "/readyz", "/metrics")
_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 300)


@lru_cache(maxsize=1)
def _second(since_1970: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since_1970))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = f"{_second(int(record.created))}.{int(record.msecs):03}+00:00"
        line = {"time": moment, "level": record.levelname.lower(), "message": record.getMessage().strip()}
        if record.exc_info and record.exc_info[0]:
            line["fault"] = record.exc_info[0].__name__
        return to_json(line | {"request_id": correlation_id.get()} | getattr(record, "facts", {})).decode()


class Metrics:
    def __init__(self, admission: Admission) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "foldwise_requests", "Requests answered.", ["route", "status", "code"], registry=registry
        )
        self.seconds = Histogram(
            "foldwise_request_seconds", "Time to the last byte.", ["route"], registry=registry, buckets=_BUCKETS
        )
        readings: dict[tuple[str, str], Callable[[Lane], float]] = {
            ("running", "Requests that have their turn."): lambda lane: lane.running,
            ("queued", "Requests that wait for their turn."): lambda lane: len(lane.waiting),
            ("granted_bytes", "Memory granted to running requests."): lambda lane: lane.granted,
            ("budget_bytes", "Memory that can be granted."): lambda lane: lane.memory,
        }
        for (name, meaning), read in readings.items():
            gauge = Gauge(f"foldwise_{name}", meaning, ["lane"], registry=registry)
            for lane in admission.lanes:
                gauge.labels(lane.name).set_function(partial(read, lane))


def path_of(scope: Scope) -> str:
    return str(scope["path"].removeprefix(scope.get("root_path", "")))


class Observer:
    """Counts, times and logs each request."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: set[str]) -> None:
        self.app, self.metrics, self.routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        path = path_of(scope)
        route, status, start = path if path in self.routes else "other", 499, time.perf_counter()

        async def watched(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, watched)
        finally:
            # The loop writes the answer only once this task pauses, so the caller would wait for the log.
            asyncio.get_running_loop().call_soon(self._record, scope, route, status, time.perf_counter() - start)

    def _record(self, scope: Scope, route: str, status: int, seconds: float) -> None:
        code, fault = scope.get("foldwise.code"), scope.get("foldwise.fault")
        self.metrics.requests.labels(route, status, code or "").inc()
        self.metrics.seconds.labels(route).observe(seconds)
        facts = {"route": route, "status": status, "code": code, "seconds": round(seconds, 4)}
        if fault:
            log.error("request", extra={"facts": facts | {"fault": fault}})
        else:
            log.log(logging.DEBUG if route in _QUIET else logging.INFO, "request", extra={"facts": facts})
