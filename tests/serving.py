"""Requests and probes for the tests of a running server."""

import json
import re
import socket
import time
from contextlib import contextmanager

import pytest

# Minutes of work in a small body, for a server with `NO_SEARCH_LIMIT`.
ENDLESS = json.dumps(
    {
        "groups": list(range(200)),
        "labels": [n % 7 for n in range(200)],
        "weights": [n**3 + 1 for n in range(200)],
        "n_splits": 90,
        "n_repeats": 1000,
        "output": "diagnostics",
    }
).encode()
NO_SEARCH_LIMIT = {"max_search_steps": 10**15}
SMALL = {"groups": [0, 0, 1, 2, 3, 4]}
LARGE = {"groups": list(range(100_000))}


def until(condition):
    for _ in range(1000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("The condition never came true.")


def gauge(client, name, lane="large"):
    return float(re.search(rf'foldwise_{name}{{lane="{lane}"}} (\S+)', client.get("/metrics").text)[1])


@contextmanager
def sent(server, body, length=None):
    """A connection on which a request has been sent."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(
            b"POST /folds HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%b" % (length or len(body), body)
        )
        yield connection


def cpu_is_idle(server):
    before = server.total(lambda process: sum(process.cpu_times()[:2]))
    time.sleep(0.3)
    return server.total(lambda process: sum(process.cpu_times()[:2])) - before < 0.05
