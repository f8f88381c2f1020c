"""Admission, cancellation, shutdown and observability, on real server processes."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx
import psutil
import pytest
from benchmarks.harness import as_table
from benchmarks.servers import Server

from conftest import connect, problem
from foldwise import media
from serving import ENDLESS, LARGE, NO_SEARCH_LIMIT, cpu_is_idle, gauge, sent, until

Lean = partial(Server, memory_bytes="1GB")  # with no engine in its front process, it starts sooner


@pytest.fixture(scope="module")
def narrow():
    with Lean(cores=1, queue_size=1, stall_seconds=0.5, **NO_SEARCH_LIMIT) as server, connect(server) as client:
        yield server, client


def test_a_full_service_refuses_large_requests_and_serves_small_ones(narrow):
    server, client = narrow
    with ThreadPoolExecutor() as threads:
        with sent(server, ENDLESS):
            until(lambda: gauge(client, "running"))
            queued = threads.submit(client.folds, **LARGE)
            until(lambda: gauge(client, "queued"))
            refused = client.post("/folds", json=LARGE)
            assert problem(refused, 503)["code"] == "overloaded" and refused.headers["retry-after"] == "1"
            assert client.folds(groups=list(range(5))) and client.get("/readyz").status_code == 200
        assert queued.result()["n_rows"] == 100_000


def test_work_stops_when_its_client_leaves(narrow):
    server, client = narrow
    with sent(server, ENDLESS):
        until(lambda: gauge(client, "running") and not cpu_is_idle(server))
    until(lambda: cpu_is_idle(server))
    assert gauge(client, "granted_bytes") == 0 and '"client_left"' in server.log


def test_a_stalled_upload_times_out(narrow):
    with sent(narrow[0], b'{"groups": [', length=1000) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_a_stalled_download_is_cut_off_unfinished(narrow):
    server, client = narrow
    with sent(server, json.dumps(LARGE | {"n_splits": 200}).encode()) as connection:
        until(lambda: '"download_stopped"' in server.log)
        with connection.makefile("rb") as answer:
            received = answer.read()
    assert b"transfer-encoding: chunked" in received[:1000].lower() and not received.endswith(b"0\r\n\r\n")
    assert gauge(client, "granted_bytes") == 0


def test_a_lost_worker_is_replaced(narrow):
    server, client = narrow
    for worker in server.workers():
        with suppress(psutil.NoSuchProcess):
            worker.kill()
    assert client.folds(groups=list(range(5))) and client.folds(**LARGE)


def test_work_stops_at_its_deadline():
    with Lean(deadline_seconds=1.5, **NO_SEARCH_LIMIT) as server, connect(server) as client:
        assert problem(client.post("/folds", content=ENDLESS), 503)["code"] == "deadline_exceeded"
        until(lambda: cpu_is_idle(server))


def test_sigterm_turns_readiness_off_and_finishes_what_is_in_flight():
    body = json.dumps(LARGE).encode()
    with Lean(drain_seconds=1) as server, sent(server, body[:-1], len(body)) as connection:
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.terminate()
        until(lambda: server.call("GET", "/readyz")[0] == 503)
        time.sleep(1.3)
        connection.sendall(body[-1:])
        with connection.makefile("rb") as answer:
            received = answer.read()
        assert received.startswith(b"HTTP/1.1 200") and json.loads(received.partition(b"\r\n\r\n")[2])["folds"]
        assert server.process.wait(10) == 0
        until(lambda: not any(child.is_running() and child.status() != "zombie" for child in family))


def test_the_grace_period_is_kept():
    with (
        Lean(grace_seconds=1, drain_seconds=0, **NO_SEARCH_LIMIT) as server,
        connect(server) as client,
        sent(server, ENDLESS) as connection,
    ):
        until(lambda: gauge(client, "running"))
        server.process.terminate()
        assert server.process.wait(20) == 0
        assert connection.recv(100).startswith(b"HTTP/1.1 503")


def test_the_token_guards_calls_and_metrics_but_not_probes():
    with Lean(token="s3cret") as server, connect(server) as client:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xe9"}):
            refused = client.post("/folds", json=LARGE, headers=headers)
            assert problem(refused, 401) and refused.headers["www-authenticate"] == "Bearer"
        assert [client.get(path).status_code for path in ("/livez", "/readyz", "/metrics")] == [200, 200, 401]
        assert client.post("/folds", json=LARGE, headers={"Authorization": "Bearer s3cret"}).status_code == 200
        assert "s3cret" not in server.log


def test_logs_are_json_with_request_ids_and_without_callers_ids(server, api):
    leak = {"groups": ["secret-id"] * 2, "folds": [0, 1]}
    assert api.post("/verify", json=leak, headers={"X-Request-ID": "gateway-7"}).headers["x-request-id"] == "gateway-7"
    assert (
        api.post("/folds", params={"pinned": "secret-id"}, headers={"X-Request-ID": '"secret-id"'})
        .headers["x-request-id"]
        .isalnum()
    )
    problem(api.get("/secret-id"), 404)
    until(lambda: '"not_found"' in server.log)
    (line,) = [line for line in map(json.loads, server.log.splitlines()) if line["request_id"] == "gateway-7"]
    assert (line["route"], line["status"], line["code"]) == ("/verify", 422, "leakage")
    metrics = api.get("/metrics").text
    assert "secret-id" not in server.log + metrics
    assert 'foldwise_requests_total{code="leakage",route="/verify",status="422"}' in metrics


def test_a_wrong_method_is_a_problem(api):
    response = api.get("/folds")
    assert problem(response, 405) and response.headers["allow"] == "POST"


def test_it_listens_on_loopback_alone(server):
    listening = [one.laddr.ip for one in psutil.Process(server.process.pid).net_connections() if one.status == "LISTEN"]
    assert listening == ["127.0.0.1"] and httpx.get(f"{server.url}/docs", trust_env=False).status_code == 200


def test_slow_readers_and_open_uploads_do_not_shut_others_out():
    with Lean(queue_seconds=10) as server, connect(server) as client:
        chunked = socket.create_connection(("127.0.0.1", server.port))
        with chunked, sent(server, json.dumps(LARGE | {"n_splits": 200}).encode()):
            chunked.sendall(
                b"POST /folds HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n50000\r\n" + b" " * 0x50000
            )
            until(lambda: gauge(client, "granted_bytes") and gauge(client, "granted_bytes", "upload"))
            assert client.folds(**LARGE)["n_rows"] == 100_000


def test_workers_end_with_a_killed_front_process():
    with Lean(**NO_SEARCH_LIMIT) as server, connect(server) as client, sent(server, ENDLESS):
        until(lambda: gauge(client, "running"))
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.kill()
        until(lambda: not any(child.is_running() and child.status() != "zombie" for child in family))


def test_an_offer_to_upgrade_to_http2_is_passed_over(api):
    """Java's HTTP client makes this offer by default."""
    headers = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert api.post("/folds", json=LARGE, headers=headers).json()["n_rows"] == 100_000


@pytest.mark.parametrize("media_type", media.TABLES)
def test_no_job_needs_to_start_a_thread(narrow, media_type):
    """Starting one can fail under the memory ceiling, and the libraries then hang."""
    columns = {"id": range(3000), "x": [[row] * 20 for row in range(3000)]}
    near = {"features": "x", "duplicates": '{"metric": "euclidean", "threshold": 1}'}
    if media_type in (media.CSV, media.TSV):
        columns, near = {"id": columns["id"]}, {}
    server, client = narrow
    used = server.workers()
    for worker in used:
        with suppress(psutil.NoSuchProcess):
            worker.kill()
    until(lambda: len(set(server.workers()) - set(used)) == 2 and cpu_is_idle(server))
    before = {worker: worker.num_threads() for worker in server.workers()}
    assert client.table("/folds", as_table(media_type, columns), media_type, media_type, groups="id", **near).is_success
    assert {worker: worker.num_threads() for worker in before} == before
