"""The server recovers from the loss of its processes and from shortages, and says how it stands meanwhile."""

import json
import os
import resource
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from benchmarks.load import kill_at_random
from benchmarks.servers import Server

from conftest import connect, problem
from serving import ENDLESS, LARGE, NO_SEARCH_LIMIT, SMALL, gauge, sent, until


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    server = Server(cores=1, memory_bytes="1GB", **NO_SEARCH_LIMIT)
    server.environment["TMPDIR"] = str(tmp_path_factory.mktemp("temporary"))
    with server:
        yield server
        assert all(json.loads(line)["level"] != "error" for line in server.log.splitlines())


@pytest.fixture
def client(fragile):
    with connect(fragile) as client:
        yield client
        until(lambda: probes(client) == [200, 200] and fragile.workers())
        assert client.folds(**SMALL) and client.folds(**LARGE)


def probes(client):
    return [client.get(path).status_code for path in ("/livez", "/readyz")]


def unavailable(response):
    assert response.headers["retry-after"] == "1"
    return problem(response, 503)["code"]


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: not any(map(is_alive, processes)))


def is_alive(process):
    """A process shows as a zombie once its main thread ends, but its sockets stay open until the last one does."""
    with suppress(psutil.NoSuchProcess):
        return process.status() != "zombie" or process.num_threads() > 1


def working(server, client):
    """The worker that has the job in the large lane."""
    found = []

    def find():
        with suppress(psutil.NoSuchProcess):
            found[:] = [one for one in server.workers() if one.nice() > os.nice(0) and one.status() == "running"]
        return found and found[0].cpu_times().user > 0.05

    until(lambda: gauge(client, "running") and find())
    return found[0]


def test_a_cleaned_temporary_directory_does_no_harm(fragile, client):
    shutil.rmtree(fragile.environment["TMPDIR"])
    with sent(fragile, ENDLESS):
        until(lambda: gauge(client, "running"))
    assert client.folds(**SMALL) and client.folds(**LARGE) and probes(client) == [200, 200]


def test_without_its_processes_it_says_so_until_it_has_new_ones(fragile, client):
    (fork_server,) = fragile.fork_servers()
    fork_server.suspend()  # so that no spare is born after the workers are listed
    until(lambda: fork_server.status() == "stopped")
    kill([*fragile.workers(), fork_server])
    assert probes(client) == [503, 503]
    assert unavailable(client.post("/folds", json=SMALL)) == "not_ready"


def test_workers_go_on_while_the_fork_server_is_replaced(fragile, client):
    orphans = fragile.workers()
    kill(fragile.fork_servers())
    assert client.folds(**SMALL) and probes(client) == [200, 200]
    kill(orphans)


def test_a_fork_server_that_hangs_is_replaced(fragile, client):
    (hung,) = fragile.fork_servers()
    workers = fragile.workers()
    hung.suspend()
    for worker in workers:
        worker.kill()
    assert unavailable(client.post("/folds", json=SMALL)) == "not_ready"
    assert probes(client) == [503, 503] and not is_alive(hung)


def test_a_shortage_of_file_descriptors_passes(fragile, client):
    front = psutil.Process(fragile.process.pid)
    assert probes(client) == [200, 200]  # this opens the connection
    limits = front.rlimit(resource.RLIMIT_NOFILE)
    front.rlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        assert client.folds(**LARGE)  # by a worker that it has
        kill(fragile.workers())
        assert unavailable(client.post("/folds", json=LARGE)) == "not_ready"
        assert unavailable(client.post("/folds", json=SMALL)) == "not_ready"
        assert probes(client) == [503, 503] and client.get("/metrics").status_code in (200, 503)
    finally:
        front.rlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize("cause", [signal.SIGSEGV, signal.SIGKILL])
def test_a_crash_is_tried_again_and_is_no_memory_limit(fragile, client, cause):
    with ThreadPoolExecutor() as threads, connect(fragile) as caller:
        answer = threads.submit(caller.post, "/folds", content=ENDLESS.ljust(300_000))
        for _ in range(2):
            worker = working(fragile, client)
            worker.rlimit(resource.RLIMIT_CORE, (0, 0))
            worker.send_signal(cause)
            until(lambda worker=worker: not is_alive(worker))
        assert unavailable(answer.result()) == "worker_lost"


def test_the_memory_ceiling_holds_while_an_answer_is_streamed(fragile, client):
    with sent(fragile, json.dumps(LARGE | {"n_splits": 200}).encode()) as connection:
        assert connection.recv(3_000_000, socket.MSG_WAITALL).startswith(b"HTTP/1.1 200")
        until(lambda: any(0 < one.rlimit(resource.RLIMIT_DATA)[0] < 2**31 for one in fragile.workers()))


def test_random_kills_give_only_right_answers_and_503(fragile, client):
    outcomes = kill_at_random(fragile, seconds=2)
    assert outcomes["right"] and outcomes["killed"] and not outcomes.keys() - {"right", "503", "killed"}
