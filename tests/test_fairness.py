"""Light calls are not held up by heavy or slow ones. Order is tested here; `make load` has the times."""

import json
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from benchmarks.load import heavy_tailed
from benchmarks.servers import Server

from conftest import connect
from serving import LARGE, NO_SEARCH_LIMIT, SMALL, gauge, sent, until


@pytest.fixture(scope="module")
def shared():
    with Server(cores=2, memory_bytes="2GB", **NO_SEARCH_LIMIT) as server, connect(server) as client:
        yield server, client


def waiting(client):
    return sum(gauge(client, name, lane) for name in ("queued", "running") for lane in ("trial", "small", "large"))


def test_a_light_call_passes_many_small_bodies_with_much_work(shared):
    server, client = shared
    with ExitStack() as stack:
        heavy = [stack.enter_context(sent(server, heavy_tailed(n_repeats=400))) for _ in range(40)]
        until(lambda: waiting(client) >= 38)
        for _ in range(3):
            assert client.folds(**SMALL)
        assert gauge(client, "queued", "trial") + gauge(client, "queued", "small") > 20
        assert not select.select(heavy, [], [], 0)[0]
    until(lambda: waiting(client) == 0)


def test_many_light_calls_at_once_are_all_served(shared):
    server, _ = shared
    with ThreadPoolExecutor(24) as threads:
        answers = list(threads.map(lambda _: server.call("POST", "/folds", json.dumps(SMALL)), range(400)))
    assert {status for status, _ in answers} == {200}


@pytest.mark.parametrize("n_bytes", [400_000, 20_000_000])
def test_a_body_passes_slow_uploads(shared, n_bytes):
    server, client = shared
    begun = b" " * 300_000
    with ExitStack() as stack:
        first = stack.enter_context(sent(server, begun, 200_000_000))
        until(lambda: gauge(client, "running", "upload"))
        stack.enter_context(sent(server, begun, 150_000_000))
        until(lambda: gauge(client, "queued", "upload"))
        assert client.post("/folds", content=json.dumps(SMALL).ljust(n_bytes)).status_code == 200
        assert gauge(client, "queued", "upload") == 1
        first.shutdown(socket.SHUT_RDWR)
        until(lambda: gauge(client, "granted_bytes", "upload") == 150_000_000)
    until(lambda: not gauge(client, "running", "upload"))


def test_a_light_body_has_room_beside_uploads_that_take_all_they_may(shared):
    server, client = shared
    rest = int(gauge(client, "budget_bytes", "upload")) - 200_000_000 - 8 * 2**20
    with sent(server, b" " * 300_000, 200_000_000), sent(server, b" " * 300_000, rest):
        until(lambda: gauge(client, "running", "upload") == 2)
        assert client.folds(**LARGE)
