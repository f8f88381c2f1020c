"""HTTP as clients really speak it, and where a job is done."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPResponse

import psutil
import pytest
from benchmarks.servers import Server

import foldwise
from conftest import connect
from serving import ENDLESS, LARGE, NO_SEARCH_LIMIT, SMALL, gauge, sent, until

OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEA\r\n"


def request(fields, headers=b"", version=b"1.1"):
    body = json.dumps(fields).encode()
    return b"POST /folds HTTP/%b\r\nHost: x\r\n%bContent-Length: %d\r\n\r\n%b" % (version, headers, len(body), body)


class Unbuffered:
    """Lets several answers be read from one socket."""

    def __init__(self, connection):
        self.sendall, self.file = connection.sendall, connection.makefile("rb")

    def makefile(self, mode):
        return self

    def close(self):
        pass

    def __getattr__(self, name):
        return getattr(self.file, name)

    def answer(self):
        response = HTTPResponse(self)
        response.begin()
        return response.status, response.headers, response.read()


@contextmanager
def connected(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with (line := Unbuffered(connection)).file:
            yield line


@pytest.mark.parametrize("piece", [1, 40, 10**6])
def test_offers_to_upgrade_are_passed_over_however_they_arrive(server, piece):
    body = json.dumps(SMALL).encode()
    chunked = b"POST /folds?n_splits=2 HTTP/1.1\r\nHost: x\r\n%bTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n"
    text = request(SMALL, OFFER) + chunked % (OFFER, len(body), body) + request(SMALL | {"n_splits": 3})
    with connected(server) as line:
        for at in range(0, len(text), piece):
            line.sendall(text[at : at + piece])
        assert [json.loads(line.answer()[2])["n_splits"] for _ in range(3)] == [5, 2, 3]


def test_long_and_short_answers_keep_their_order_on_one_connection(server):
    requests = [SMALL, LARGE, SMALL | {"n_splits": 2}, {"n_rows": 200_000, "strategy": "kfold"}, LARGE | {"seed": 1}]
    with connected(server) as line, ThreadPoolExecutor() as threads:
        threads.submit(line.sendall, b"".join(map(request, requests)))
        for fields in requests:
            assert json.loads(line.answer()[2])["fingerprint"] == foldwise.split(**fields).fingerprint


@pytest.mark.parametrize(("version", "framing"), [(b"1.1", "chunked"), (b"1.0", None)])
def test_an_answer_too_long_to_measure_arrives_whole(server, version, framing):
    """A small body has a small grant of memory, so little of its answer is made ahead."""
    fields = {"n_rows": 20_000, "strategy": "kfold", "n_splits": 60}
    with connected(server) as line:
        line.sendall(request(fields, version=version))
        _, headers, body = line.answer()
    assert "content-length" not in headers and headers["transfer-encoding"] == framing
    assert json.loads(body)["splits"][-1]["test"] == foldwise.split(**fields)[-1][1].tolist()


@pytest.mark.parametrize(
    "text", [b"CONNECT example.test:443 HTTP/1.1\r\n\r\n", b"GET /livez HTTP/1.1\r\nLong: ".ljust(2**20, b"a")], ids=len
)
def test_a_tunnel_or_an_endless_head_is_refused(server, text):
    with connected(server) as line:
        line.sendall(text)
        status, _, body = line.answer()
    assert (status, json.loads(body)["code"]) == (400, "invalid_http")


@contextmanager
def workers_paused(server):
    processes = server.workers()
    for process in processes:
        process.suspend()
    try:
        until(lambda: all(process.status() == "stopped" for process in processes))
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):  # its slice of time ran out
                process.resume()


@pytest.fixture(scope="module")
def roomy():
    with Server(memory_bytes="2GB", **NO_SEARCH_LIMIT) as server:
        yield server


def test_a_tiny_job_needs_no_worker(roomy):
    with workers_paused(roomy):
        assert json.loads(roomy.call("POST", "/folds", json.dumps(SMALL))[1])["n_rows"] == 6


@pytest.mark.parametrize(
    "fields",
    [
        SMALL | {"n_repeats": 2},
        SMALL | {"weights": [1, 2, 3, 4, 5, 6]},
        {"groups": {"a": SMALL["groups"], "b": list("uuvwxy")}},
        {"groups": list(range(2001))},
        {"groups": list(range(30)), "strategy": "leave_one_group_out"},
    ],
    ids=["repeats", "weights", "keys", "rows", "splits"],
)
def test_any_other_goes_to_a_worker_and_leaves_the_probes_free(roomy, fields):
    with ThreadPoolExecutor() as threads, connect(roomy) as client:
        with workers_paused(roomy):
            answer = threads.submit(roomy.call, "POST", "/folds", json.dumps(fields))
            until(lambda: gauge(client, "running", "small") or gauge(client, "running") or answer.done())
            assert not answer.done()
        assert json.loads(answer.result()[1])["fingerprint"] == foldwise.split(**fields).fingerprint


def test_no_tiny_job_waits_for_the_compiler():
    code = """
import json, random, sys
from foldwise.limits import Limits
from foldwise.media import JSON, Format
from foldwise.server import jobs, memory, protocol, warm
from numba.core import event

warm.for_tiny_jobs()
loaded = set(sys.modules)
draw, heap, n_answered = random.Random(0), memory.Memory(1 << 26, has_ceiling=False), 0
kinds = [int, str, float, "é{}".format, lambda value: [value % 3], "2024-01-{:02}".format, lambda value: value / 7]
with event.install_recorder("numba:compiler_lock") as recorder:
    for _ in range(600):
        n_rows, bound = draw.choice([8, 60, 900]), draw.choice([6, 28])
        names = draw.sample(["groups", "labels", "times"], draw.randint(1, 2))
        fields = {name: list(map(draw.choice(kinds), draw.choices(range(1, bound), k=n_rows))) for name in names}
        fields |= draw.choice([{}, {"strategy": "holdout"}, {"test_size": 0.2}, {"balance": "count"}, {"n_splits": 2}])
        body = json.dumps(fields).encode()
        job = protocol.Job("folds", Format(JSON), JSON, b"", len(body), Limits(), 1)
        n_answered += jobs.respond(job, [body], heap)[0].status == 200
print(n_answered > 150, len(recorder.buffer), any(name.startswith("scipy") for name in sys.modules.keys() - loaded))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "0", "False"]


def test_a_caller_that_hangs_up_at_the_last_byte_costs_no_worker(roomy):
    body = json.dumps(LARGE)
    assert roomy.call("POST", "/folds", body)[0] == 200
    workers = {worker for worker in roomy.workers() if worker.nice() > os.nice(0)}
    assert all(roomy.call("POST", "/folds", body)[0] == 200 for _ in range(30))
    assert workers and workers <= set(roomy.workers())


def test_a_body_too_large_for_the_heap_arrives_whole(roomy):
    body = b'{"groups": [0, 1, 2,%b3, 4], "seed": 7}' % (b" " * 70_000_000)
    assert (
        json.loads(roomy.call("POST", "/folds", body)[1])["folds"]
        == foldwise.split(groups=range(5), seed=7).folds.tolist()
    )


PROBE = b"GET /livez HTTP/1.1\r\nHost: x\r\n\r\n"
BROKEN_BODY = b"POST /folds HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\nnonsense\r\n"


@pytest.mark.parametrize("nonsense", [b"nonsense\r\n\r\n", BROKEN_BODY], ids=["head", "body"])
def test_nonsense_is_refused_after_the_answers_before_it(server, nonsense):
    with connected(server) as line:
        line.sendall(request({"n_rows": 600_000, "strategy": "kfold"}))
        assert line.peek(1)  # the answer has begun, and is too long for the socket's buffers
        line.sendall(PROBE + nonsense)
        answers = [line.answer() for _ in range(3)]
    assert [status for status, _, _ in answers] == [200, 200, 400]
    assert len(json.loads(answers[0][2])["folds"]) == 600_000


def test_a_broken_body_is_refused(server):
    with connected(server) as line:
        line.sendall(BROKEN_BODY)
        assert json.loads(line.answer()[2])["code"] == "invalid_http"


def test_only_so_many_requests_may_be_sent_ahead(server):
    with connected(server) as line:
        line.sendall(PROBE * 200)
        assert 64 <= line.read().count(b"HTTP/1.1 200") < 200


def test_work_stops_when_its_caller_leaves_with_another_request_waiting(roomy):
    with connect(roomy) as client:
        with sent(roomy, ENDLESS) as connection:
            connection.sendall(request(SMALL))
            until(lambda: gauge(client, "running"))
        until(lambda: not gauge(client, "running"))
    assert '"error"' not in roomy.log


def test_a_trailer_is_no_header(server):
    body = json.dumps(SMALL).encode()
    head = b"POST /folds HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"
    with connected(server) as line:
        line.sendall(head + b"%x\r\n%b\r\n0\r\nAccept: text/csv\r\n\r\n" % (len(body), body))
        assert line.answer()[1]["content-type"] == "application/json"
