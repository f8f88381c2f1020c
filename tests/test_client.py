"""The client and `--url`: behind a gateway that answers as it likes, and beside the same call in process."""

import json
import pickle
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple

import httpx
import numpy as np
import pyarrow as pa
import pytest
from benchmarks.servers import free_port

import foldwise
from conftest import BATCHES
from foldwise import media
from interfaces import as_csv, command
from oracle import listed
from test_promises import draw_request

OUTPUTS = ["splits", "folds", "groups", "diagnostics"]
ROWS = {"id": [row // 2 for row in range(40)], "part": [0, 1] * 20, "loss": [row % 7 for row in range(40)]}
FLAGS = {"split": [], "verify": ["--folds=part"], "scores": ["--scores=loss"]}
OURS = {"type": "about:blank", "title": "No", "status": 422, "code": "invalid_option", "field": None, "detail": "No."}


class Reply(NamedTuple):
    status: int
    body: object = b""
    content_type: str = media.PROBLEM
    headers: tuple = ()


class Gateway(HTTPServer):
    """Gives its `replies` in turn. After those it asks the service, and passes on what `rewrite` makes of that."""

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.api = f"http://127.0.0.1:{self.server_port}", api
        self.replies, self.rewrite = [], lambda reply: reply
        self.arrivals, self.sizes, self.tokens = [], [], []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        gateway = self.server
        gateway.arrivals.append(time.monotonic())
        gateway.tokens.append(self.headers["Authorization"])
        content = self.rfile.read(int(self.headers["Content-Length"]))
        reply = gateway.replies.pop(0) if gateway.replies else gateway.rewrite(self.forward(content))
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        gateway.sizes.append(len(body))
        self.send_response(reply.status)
        for header in ("Content-Type", reply.content_type), ("Content-Length", len(body)), *reply.headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def forward(self, content):
        headers = {name: self.headers[name] for name in ("Content-Type", "Accept")}
        response = self.server.api.post(self.path, content=content, headers=headers)
        return Reply(response.status_code, response.content, response.headers["Content-Type"])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def gateway(api):
    with Gateway(api) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


@pytest.fixture
def waits(monkeypatch):
    """The client's pauses, which take no time."""
    seconds = []
    monkeypatch.setattr("foldwise.python.client.time", type("Clock", (), {"sleep": seconds.append}))
    return seconds


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(as_csv(ROWS))
    return path


def failure(url, **settings):
    with foldwise.Client(url, **settings) as client, pytest.raises(foldwise.FoldwiseError) as caught:
        client.verify(ROWS, groups="id", folds="part")
    return caught.value


def arrow_stream(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


FOREIGN = {
    "no member": Reply(500, {}),
    "a title": Reply(403, {"title": "Forbidden"}),
    "a rate limit": Reply(429, {"type": "https://example.com/quota", "title": "Slow down", "status": 429}),
    "wrong types": Reply(422, {"type": 1, "title": [], "status": "422", "code": {}, "field": 3, "detail": None}),
    **{f"a wrong {name}": Reply(422, OURS | {name: [1]}) for name in ("status", "code", "field", "detail")},
    "a charset": Reply(400, {"detail": "No."}, f"{media.PROBLEM}; charset=utf-8"),
    "another charset": Reply(400, '{"detail": "Refusé"}'.encode("latin-1"), f"{media.PROBLEM}; charset=latin-1"),
    "no such charset": Reply(400, b"No.", "text/plain; charset=hex"),
    "invalid JSON": Reply(500, b'{"title": '),
    "deep JSON": Reply(500, b"[" * 100_000),
    "a list": Reply(400, ["No."]),
    "another status": Reply(502, OURS),
    "a foreign code": Reply(500, {"code": "internal_error", "self": "/errors/1"}),
    "leakage": Reply(422, {"code": "leakage"}),
    "leakage without a verdict": Reply(422, OURS | {"code": "leakage"}),
    "foreign violations": Reply(422, OURS | {"code": "leakage", "violations": [{"field": "a", "message": "No."}]}),
    "terminal codes": Reply(500, {"detail": "\x1b[2J" * 5000}),
    **{f"status {status}": Reply(status, b"<h1>No</h1>", media.HTML) for status in (200, 401, 404, 413, 520, 524, 999)},
    "our members with 524": Reply(524, OURS | {"status": 524}),
    "no content": Reply(204, b"", media.JSON),
    "not modified": Reply(304),
    "a redirect": Reply(302, headers=[("Location", "/login")]),
    "other JSON": Reply(200, {"ok": True}, media.JSON),
    "null": Reply(200, None, media.JSON),
    "200 with violations": Reply(200, {"violations": ["quota"], "warnings": [], "n_rows": 40}, media.JSON),
    "no JSON": Reply(200, b"OK", media.JSON),
    "no Arrow": Reply(200, b"OK", media.ARROW),
    "other Arrow": Reply(200, arrow_stream(pa.table({"row": [1]})), media.ARROW),
}


@pytest.mark.parametrize("reply", FOREIGN.values(), ids=FOREIGN)
def test_a_foreign_answer_is_a_clear_error_and_exit_3(gateway, waits, table, reply):
    gateway.replies = [reply] * 100
    error = failure(gateway.url)
    kinds = {401: foldwise.UnauthorizedError, 413: foldwise.TooLargeError}
    assert (type(error), error.code) == (kinds.get(reply.status, foldwise.UnavailableError), "bad_gateway")
    assert error.status == (reply.status if 400 <= reply.status < 600 else 502)
    assert f"status {reply.status}, is not from Foldwise" in error.detail and error.detail.isprintable()
    for call, flags in [*FLAGS.items(), ("split", ["--output=diagnostics"])]:
        code, out, errors = command(call, table, "--groups=id", *flags, "--json", "--url", gateway.url)
        assert (code, json.loads(out), errors) == (3, error.problem(), f"foldwise: {error.detail}\n")


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(403, {"title": "Forbidden", "detail": "The key expired"}), "'Forbidden: The key expired'"),
        (Reply(403, {"title": 7, "detail": "The key expired"}), "'The key expired'"),
        (Reply(308, headers=[("Location", "/elsewhere")]), "redirects to '/elsewhere'"),
        (Reply(524), "gateway's timeout"),
    ],
)
def test_the_error_says_what_the_gateway_said(gateway, reply, words):
    gateway.replies = [reply]
    assert words in failure(gateway.url).detail


@pytest.mark.parametrize("header", [("Location", "http://[:"), ("Location", "http:x"), ("Content-Encoding", "gzip")])
def test_broken_http_exits_with_3(gateway, waits, table, header):
    gateway.replies = [Reply(302, b"plain", headers=[header])] * 4
    assert command("split", table, "--groups=id", "--url", gateway.url)[0] == 3


@pytest.mark.parametrize("kept", [0.1, 0.9, "the schema"])
def test_rows_that_were_cut_short_are_no_result(gateway, table, kept):
    def cut(reply):
        if kept == "the schema":
            return reply._replace(body=arrow_stream(pa.ipc.open_stream(reply.body).schema.empty_table()))
        return reply._replace(body=reply.body[: int(kept * len(reply.body))])

    gateway.rewrite = cut
    assert command("split", table, "--groups=id", "--url", gateway.url)[0] == 3


def test_our_answers_survive_a_gateway_that_adds_a_charset(gateway, table):
    gateway.rewrite = lambda reply: reply._replace(content_type=f"{reply.content_type.upper()}; charset=UTF-8")
    for call, flags in [*FLAGS.items(), ("split", ["--n-splits=99"])]:
        words = call, table, "--groups=id", *flags, "--json"
        assert command(*words, "--url", gateway.url) == command(*words)
    assert len(failure(gateway.url).violations) == 2


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply(429, {}), [0.25, 0.5, 1]),
        (Reply(429, OURS | {"status": 429}), [0.25, 0.5, 1]),
        (Reply(429, {"title": "Slow down"}, headers=[("Retry-After", "7")]), [7, 7, 7]),
        (Reply(429, headers=[("Retry-After", "soon")]), [0.25, 0.5, 1]),
        (Reply(429, headers=[("Retry-After", "1 Jan 99999999999 00:00 GMT")]), [0.25, 0.5, 1]),
        (Reply(429, headers=[("Retry-After", formatdate(0, usegmt=True))]), [0, 0, 0]),
        (Reply(502, b"Bad Gateway", "text/plain"), [0.25, 0.5, 1]),
        (Reply(503, {"title": "No upstream"}), [0.25, 0.5, 1]),
        (Reply(503, headers=[("Retry-After", "3600")]), []),
        (Reply(503, OURS | {"status": 503, "code": "deadline_exceeded"}), []),
        (Reply(524), []),
    ],
)
def test_retries_are_bounded_and_honour_retry_after(gateway, waits, reply, expected):
    gateway.replies = [reply] * 9
    assert isinstance(failure(gateway.url), foldwise.UnavailableError)
    assert (waits, len(gateway.arrivals)) == (expected, len(expected) + 1)


def test_many_retries_wait_a_minute_at_most(gateway, waits):
    gateway.replies = [Reply(429)] * 13
    failure(gateway.url, retries=12)
    assert (len(waits), max(waits)) == (12, 60)


def test_a_call_succeeds_once_the_rate_limit_has_passed(gateway):
    gateway.replies = [Reply(429, {"title": "Slow down"}, headers=[("Retry-After", "1")])]
    with foldwise.Client(gateway.url) as client:
        assert len(client.split(groups=range(9))) == 5
    assert gateway.arrivals[1] - gateway.arrivals[0] >= 1


def test_no_service_is_a_typed_error(waits):
    assert (failure(f"http://127.0.0.1:{free_port()}", retries=1).code, waits) == ("unreachable", [0.25])


@pytest.mark.parametrize(
    ("timeout", "connect", "read"), [(60, 5, 60), (None, None, None), (httpx.Timeout(50, connect=20), 20, 50)]
)
def test_each_kind_of_timeout_reaches_the_request(server, timeout, connect, read):
    sent = []
    with foldwise.Client(server.url, timeout=timeout, event_hooks={"request": [sent.append]}) as client:
        assert len(client.split(groups=range(9))) == 5
    assert [sent[0].extensions["timeout"][step] for step in ("connect", "read")] == [connect, read]


def test_a_timeout_is_a_typed_error(api):
    with Gateway(api) as silent:
        assert "ReadTimeout" in failure(silent.url, timeout=httpx.Timeout(5, read=0.05)).detail


def test_diagnostics_come_without_the_rows(gateway):
    request = {"groups": np.arange(50_000) // 10, "n_repeats": 2, "output": "diagnostics"}
    local = foldwise.split(**request)
    with foldwise.Client(gateway.url) as client:
        remote = client.split(**request)
        assert (remote.body, repr(remote), len(remote)) == (local.body, repr(local), 10)
        assert remote.to_arrow() == local.to_arrow()
        assert len(gateway.sizes) == 1 and gateway.sizes[0] < 10_000
        assert listed(remote) == listed(local) and remote.report() == local.report()
    assert len(gateway.sizes) == 2


def test_diagnostics_can_be_had_of_more_rows_than_the_service_would_list(server):
    request = {"groups": np.arange(400_000) // 4000, "n_splits": 50, "n_test_folds": 2, "output": "diagnostics"}
    with foldwise.Client(server.url) as client:
        result = client.split(**request)
        assert len(result) == 1225
        with pytest.raises(foldwise.TooLargeError):
            result[0]


@pytest.mark.parametrize(
    "use",
    [
        listed,
        lambda result: result.folds.tolist(),
        lambda result: result.groups,
        lambda result: result.report(),
        lambda result: listed(result.inner(1)),
        lambda result: [test.tolist() for _, test in result.split(ROWS["id"], groups=ROWS["id"])],
        lambda result: listed(pickle.loads(pickle.dumps(result))),
        lambda result: foldwise.verify(ROWS, groups="id", splits=result).body,
    ],
)
def test_the_rows_are_fetched_when_needed_even_by_a_closed_client(gateway, use):
    request = {"groups": "id", "inner": {"n_splits": 2}, "output": "diagnostics"}
    with foldwise.Client(gateway.url, token="key") as client:
        remote = client.split(ROWS, **request)
    assert use(remote) == use(foldwise.split(ROWS, **request))
    assert gateway.tokens == ["Bearer key"] * 2


def test_later_rows_are_those_of_the_data_as_it_was(splitter):
    ids = np.array(ROWS["id"])
    result = splitter.split(groups=ids, output="diagnostics")
    ids[:] = np.roll(ids, 1)
    assert listed(result) == listed(foldwise.split(groups=ROWS["id"]))


def test_later_rows_must_be_those_that_were_described(gateway):
    with foldwise.Client(gateway.url) as client:
        result = client.split(ROWS, groups="id", output="diagnostics")
    gateway.rewrite = lambda reply: reply._replace(
        body=reply.body.replace(result.fingerprint.encode(), b"0" * len(result.fingerprint))
    )
    with pytest.raises(foldwise.UnavailableError, match="other splits"):
        result[0]
    gateway.rewrite = lambda reply: reply
    assert len(listed(result)) == 5


def same_with_url(server, *words):
    """What the command prints, once that is found to be the same through the service."""
    local = command(*words, "--json")
    assert command(*words, "--json", "--url", server.url) == local, words
    return local[0], json.loads(local[1])


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("batch", BATCHES)
def test_drawn_requests_print_the_same_json_with_url(server, tmp_path, output, batch):
    n_answered = 0
    for seed in range(50 * batch, 50 * (batch + 1)):
        columns, design = draw_request(seed)
        (path := tmp_path / f"{seed}.json").write_text(json.dumps(columns | design))
        code, answer = same_with_url(server, "split", path, f"--output={output}")
        n_answered += code == 0
        if code == 0 and output == "splits":
            splits = answer["splits"]
            splits[0]["train"] += splits[0]["test"][: seed % 2]
            path.write_text(json.dumps(columns | answer["verify_options"] | {"splits": splits}))
            assert same_with_url(server, "verify", path)[0] == seed % 2
    assert n_answered > 1


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(
    "flags",
    [
        "--groups=id --n-repeats=3",
        '--groups=id --inner={"n_splits":2,"n_repeats":2}',
        '--groups=id --strategy=holdout --validation-size=0.2 --n-repeats=2 --inner={"strategy":"holdout"}',
        '--groups=id --pinned={"3":1,"absent":2}',
        "--groups=id --strategy=leave_one_group_out",
        "--groups=id --n-rows=40",
        "--groups=id --n-rows=41",
        "--strategy=kfold",
        "--times=id --gap=1 --cutoffs=10 --cutoffs=15",
        "--times=id --gap=1 --strategy=holdout",
    ],
)
def test_flags_give_the_same_json_and_files_with_url(server, table, flags, output):
    words = "split", table, *flags.split(), f"--output={output}"
    if same_with_url(server, *words)[0] == 0:
        for target in "--out=-", "--report=-":
            assert command(*words, target, "--url", server.url) == command(*words, target)


def test_long_requests_print_the_same_json_with_url(server, tmp_path):
    """Long arrays among the options are read in another way than short ones."""
    columns = {"groups": [2**63 + row // 3 for row in range(12_000)], "links": [[row, row + 3] for row in range(3000)]}
    path = tmp_path / "request.json"
    path.write_text(json.dumps(columns | {"n_repeats": 2}))
    splits = same_with_url(server, "split", path)[1]["splits"]
    path.write_text(json.dumps(columns | {"splits": splits}))
    assert same_with_url(server, "verify", path)[0] == 0
