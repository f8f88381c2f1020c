"""Requests that are refused before any worker sees them, and the ways in which the service is started."""

import json
import os
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import kubernetes_validate
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import yaml
from benchmarks.servers import Server, free_port

import foldwise
from foldwise.server import machine
from foldwise.server.settings import Settings

MANIFEST = list(yaml.safe_load_all((Path(__file__).parent.parent / "deploy/kubernetes.yaml").read_text()))


def raw(server, *pieces):
    """The status and the body of the answer to these bytes."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        for piece in pieces:
            connection.sendall(piece)
        with connection.makefile("rb") as answer:
            head, _, body = answer.read().partition(b"\r\n\r\n")
    assert b"content-type: application/" in head
    return int(head.split()[1]), json.loads(body)


@pytest.mark.parametrize(
    ("path", "headers", "n_pieces", "status"),
    [("/folds", {}, 300, 413), ("/folds", {"Content-Type": "image/png"}, 20, 415), ("/nowhere", {}, 20, 404)],
)
def test_an_early_refusal_reaches_a_caller_that_sends_first(server, path, headers, n_pieces, status):
    headers = headers | {"Content-Length": str(n_pieces * 2**20)}
    request = urllib.request.Request(server.url + path, [b" " * 2**20] * n_pieces, headers)
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    with refused.value as answer:
        assert json.load(answer)["status"] == status


def test_a_caller_that_waits_for_leave_to_send_is_refused_at_once(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(
            b"POST /folds HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("piece", [1000, 1_000_000])
@pytest.mark.parametrize(("length", "status"), [(65_000, 200), (77_000, 414), (500_000, 414)])
def test_a_long_url_gets_one_answer_however_it_arrives(server, length, status, piece):
    request = b"GET /livez?x=%b HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n" % (b"a" * length)
    assert raw(server, *(request[at : at + piece] for at in range(0, len(request), piece)))[0] == status


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"GET /folds?groups=patient id HTTP/1.1\r\n\r\n", "invalid_http"),
        (b"GET /" + b"a" * (2**20 - 4), "url_too_long"),
    ],
    ids=["a space", "no end"],
)
def test_what_is_not_http_gets_a_problem(server, sent, code):
    assert raw(server, sent)[1]["code"] == code


def health(**variables):
    return subprocess.run([sys.executable, "-m", "foldwise.server.health"], env=os.environ | variables).returncode


def test_a_service_link_is_no_port(monkeypatch):
    monkeypatch.setenv("FOLDWISE_PORT", "tcp://10.96.0.7:9000")
    monkeypatch.setenv("FOLDWISE_PORT_9000_TCP_PORT", "9000")
    monkeypatch.setenv("FOLDWISE_SERVICE_HOST", "10.96.0.7")
    assert (Settings.load({}).host, Settings.load({}).port) == ("127.0.0.1", 8000)
    with Server(memory_bytes="1GB") as server:
        assert server.call("GET", "/readyz")[0] == 200


def test_the_health_check_follows_the_settings(server):
    assert health(FOLDWISE_PORT=str(server.port), FOLDWISE_HOST="0.0.0.0") == 0
    assert health(FOLDWISE_PORT=str(free_port())) == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("document", MANIFEST, ids=lambda document: document["kind"])
def test_the_manifest_fits_the_kubernetes_schema(document):
    version = kubernetes_validate.utils.latest_version()
    kubernetes_validate.validate(document, version, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(document | {"spec": document["spec"] | {"replica": 2}}, version, strict=True)


def test_the_manifest_fits_the_service(server, monkeypatch):
    pod = MANIFEST[0]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    for variable in container["env"]:
        monkeypatch.setenv(variable["name"], variable["value"])
    settings = Settings.load({})
    assert settings.model_fields_set == {"drain_seconds"} and container["ports"][0]["containerPort"] == settings.port
    assert pod["terminationGracePeriodSeconds"] > settings.drain_seconds + settings.grace_seconds
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert server.call("GET", container[probe]["httpGet"]["path"])[0] == 200


@pytest.mark.parametrize(("flags", "code", "said"), [(["--help"], 0, "--port"), ([], 2, "Linux and macOS")])
def test_serve_where_nothing_forks(flags, code, said):
    as_on_windows = "import os, sys; del os.fork; sys.modules['resource'] = None; from foldwise.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", as_on_windows, "serve", *flags], capture_output=True, text=True)
    assert done.returncode == code and said in done.stdout + done.stderr


def test_old_zone_names_work_where_the_system_lacks_them(monkeypatch):
    def slim(times, zone, assume=pc.assume_timezone, **options):
        if zone.startswith("US/"):
            raise pa.ArrowInvalid(f"Cannot locate timezone '{zone}'")
        return assume(times, zone, **options)

    monkeypatch.setattr(pc, "assume_timezone", slim)
    times = [f"2024-07-01 {hour}:00" for hour in range(10, 20)]
    ((train, _),) = foldwise.split(times=times, timezone="US/Eastern", cutoffs=["2024-07-01T17:00Z"])
    assert list(train) == [0, 1, 2]


@pytest.mark.parametrize(
    ("cgroup", "file"), [("0::/a\n", "a/memory.events"), ("4:memory:/docker/1\n", "memory/memory.oom_control")]
)
def test_the_kernels_kills_for_memory_are_counted(tmp_path, cgroup, file):
    for name, text in {"proc/self/cgroup": cgroup, f"sys/fs/cgroup/{file}": "oom_kill_disable 0\noom_kill 3\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert machine.memory_kills(tmp_path) == 3
