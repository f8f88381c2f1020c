"""The service under load, on loopback, with a memory budget of 2 GB. Every loop is bounded.

To hold it to a real cap as well, run this inside a cgroup; the service reads the limit by itself.
"""

import gzip
import io
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import numpy as np
import orjson
import psutil
import pyarrow as pa
import pyarrow.parquet

from benchmarks.harness import as_json, as_table, heading, megabytes, ms, row, rows, sampling
from benchmarks.servers import Server
from foldwise import media

SMALL = as_json(groups=rows(1000)["groups"])


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def post(server, body, path="/folds", headers=None):
    """The status and the problem's code. The answer is read to its end, and not kept."""
    connection = server.connect()
    try:
        connection.request("POST", path, body, headers or {})
        response = connection.getresponse()
        if response.status != 200:
            return response.status, orjson.loads(response.read())["code"]
        while response.read1(1 << 20):
            pass
        return 200, ""
    finally:
        connection.close()


def burst(server, body, n_requests, at_once):
    with ThreadPoolExecutor(at_once) as threads:
        return dict(Counter(status for status, _ in threads.map(lambda _: post(server, body), range(n_requests))))


def speed_up(server, output):
    body = as_json(groups=rows(1_000_000)["text"], output=output)
    one, two = (min(timed(burst, server, body, 16, at_once)[1] for _ in range(3)) for at_once in (1, 2))
    return one / two


def watched(server, name, work):
    def probe(method, path, body=None):
        return lambda: timed(server.call, method, path, body)[1]

    with (
        sampling(probe("GET", "/readyz"), 0.02) as ready,
        sampling(probe("POST", "/folds", SMALL), 0.05) as small,
        sampling(lambda: (megabytes(server, "pss"), megabytes(server)), 0.05) as memory,
    ):
        result = work()
    row(name, result, ms(max(ready)), ms(max(small)), *(f"{peak:,.0f} MB" for peak in np.max(memory, axis=0)))


def kill_at_random(server, seconds):
    """Counts the outcomes of four callers, while a worker or the fork server is killed about ten times a second."""
    data = rows(200_000)
    bodies = [SMALL, as_json(groups=data["text"], labels=data["labels"], output="diagnostics")]
    right = [server.call("POST", "/folds", body) for body in bodies]
    end = time.monotonic() + seconds

    def outcome(number):
        connection = server.connect()
        with closing(connection):
            connection.request("POST", "/folds", bodies[number])
            response = connection.getresponse()
            if (response.status, response.read()) == right[number]:
                return "right"
        if response.status == 503 and response.getheader("Retry-After"):
            time.sleep(0.05)
            return "503"
        return f"wrong {response.status}"

    def call(number):
        outcomes = Counter()
        while time.monotonic() < end:
            outcomes[outcome(number % 2)] += 1
        return outcomes

    draw, kills, known = random.Random(0), Counter(), set()
    with ThreadPoolExecutor(4) as threads:
        callers = [threads.submit(call, number) for number in range(4)]
        while time.monotonic() < end:
            time.sleep(draw.uniform(0, 0.2))
            with suppress(psutil.Error):
                known = {worker for worker in known if worker.is_running()} | set(server.workers())
                victims = server.fork_servers() if draw.random() < 0.03 else sorted(known, key=lambda one: one.pid)
                if victims:
                    draw.choice(victims).kill()
                    kills["killed"] += 1
    return sum((caller.result() for caller in callers), kills)


def light_call_behind(server, requests, body):
    """The slowest of ten light calls, while `requests` (a body, and the length that it declares) are in flight."""
    with ExitStack() as stack:
        for sent, length in requests:
            connection = stack.enter_context(closing(server.connect()))
            connection.request("POST", "/folds", sent, {"Content-Length": str(length)})
        times = []
        for _ in range(10):
            time.sleep(0.1)
            (status, _), seconds = timed(post, server, body)
            assert status == 200
            times.append(seconds)
    return max(times)


def heavy_tailed(**options):
    draw = np.random.default_rng(0)
    weights = (draw.pareto(1, 300) * 100 + 1).round()
    columns = {"groups": np.arange(300), "weights": weights, "labels": draw.integers(0, 8, 300)}
    return as_json(**columns, n_splits=10, output="diagnostics", **options)


def light_calls(server):
    heading("Light calls", "behind", "light call", "slowest of 10")
    heavy, six_rows = heavy_tailed(n_repeats=400), as_json(groups=np.arange(6))
    for count in (10, 40):
        seconds = light_call_behind(server, [(heavy, len(heavy))] * count, six_rows)
        row(f"{count} small bodies with long searches", "6 rows", ms(seconds))
    uploads = [(b" " * 300_000, length) for length in (200_000_000, 150_000_000)]
    row("slow uploads of 200 and 150 MB", "400 kB", ms(light_call_behind(server, uploads, SMALL.ljust(400_000))))


def parquet(table, **options):
    sink = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(table), sink, compression="zstd", **options)
    return sink.getvalue()


def hard_inputs():
    """Name, body, and perhaps path and headers."""
    groups = rows(1_000_000)["groups"]
    as_parquet = "/folds?groups=id&output=diagnostics", {"Content-Type": media.PARQUET}
    yield "leave-one-group-out, 55,000 groups", as_json(groups=np.arange(55_000), strategy="leave_one_group_out")
    yield "the same, `output: folds`", as_json(groups=np.arange(55_000), strategy="leave_one_group_out", output="folds")
    yield "one 2,000-character id in 300,000", as_json(groups=["x" * 2000, *map(str, range(300_000))])
    yield "20,000 classes, 1M rows", as_json(groups=groups, labels=np.arange(1_000_000) % 20_000)
    yield "100M row numbers", as_json(groups=groups, n_splits=100)
    yield "past the row numbers", as_json(groups=groups, n_splits=101)
    yield "past the splits", as_json(groups=np.arange(100_001), strategy="leave_one_group_out", output="folds")
    yield (
        "past splits x classes",
        as_json(groups=groups, labels=groups, label_kind="class", n_splits=101, output="folds"),
    )
    yield "past rows x splits", as_json(times=groups, n_splits=2001, output="diagnostics")
    yield (
        "past the duplicate search",
        as_json(
            features=np.arange(800_000)[:, None] * np.eye(9, dtype=int)[0],
            duplicates={"metric": "euclidean", "threshold": 1},
        ),
    )
    yield "past the search", heavy_tailed(n_repeats=100, inner={"n_repeats": 10})
    yield "past the body", b" " * (2**28 + 1)
    yield "past the body, gzip", gzip.compress(b" " * 2**30, 1), "/folds", {"Content-Encoding": "gzip"}
    yield "past the rows, JSON", b'{"groups":[' + b"1," * 50_000_000 + b"1]}"
    yield "past the rows, CSV", b"id\n" + b"1\n" * 50_000_001, "/folds?groups=id", {"Content-Type": media.CSV}
    yield "past the rows, Parquet", parquet({"id": np.zeros(50_000_001, np.int8)}), *as_parquet
    yield (
        "Parquet that decodes to 1 GB",
        parquet({"id": pa.FixedSizeListArray.from_arrays(np.zeros(2**27), 2**17)}),
        *as_parquet,
    )
    yield "past the memory", as_json(strategy="kfold", n_rows=50_000_000, output="folds")


def main():
    text_ids = as_json(groups=rows(1_000_000)["text"])
    with Server(memory_bytes="2GB", log_level="warning") as server:
        print(f"Ready in {server.seconds_to_ready:.1f} s, using {megabytes(server, 'pss'):,.0f} MB.")
        heading("Load", "load", "statuses", "worst /readyz", "worst small call", "peak PSS", "peak summed RSS")
        watched(server, "16 at once, 1M text ids each", lambda: burst(server, text_ids, 16, 16))
        watched(server, "340 at once: ten times the cores and queue", lambda: burst(server, text_ids, 340, 340))
        at_limit = as_json(groups=rows(14_000_000)["text"], output="folds").ljust(2**28)
        watched(server, "a body of 256 MiB", lambda: burst(server, at_limit, 1, 1))
        for output in ("splits", "folds"):
            print(
                f"\nWith `output: {output}`, two at a time finish {speed_up(server, output):.2f} times as fast as one."
            )

        light_calls(server)

        heading("Hard inputs", "input", "answer", "time", "peak PSS", "next request")
        for name, *request in hard_inputs():
            with sampling(lambda: megabytes(server, "pss"), 0.05) as memory:
                answer, duration = timed(post, server, *request)
            row(
                name, " ".join(map(str, answer)).strip(), ms(duration), f"{max(memory):,.0f} MB", post(server, SMALL)[0]
            )

        data = rows(30_000)
        mix = [
            (SMALL,),
            (b"{",),
            (as_json(times=data["times"][:2000], gap="1d"),),
            (as_json(groups=data["text"], labels=data["labels"]),),
        ]
        mix += [(as_json(groups=data["groups"][:999], folds=data["labels"][:999]), "/verify")]
        mix += [(as_json(groups=data["labels"][:99], scores=data["groups"][:99]), "/scores")]
        mix += [
            (as_table(kind, data), "/folds?groups=text", {"Content-Type": kind, "Accept": media.HTML})
            for kind in (media.CSV, media.PARQUET)
        ]
        readings, answers = [], Counter()
        with ThreadPoolExecutor(2) as threads:
            for _ in range(10):
                answers.update(threads.map(lambda n: post(server, *mix[n % len(mix)]), range(1000)))
                readings.append(f"{megabytes(server, 'pss'):,.0f}")
        print(f"\nMemory after each 1,000 mixed requests, in MB: {', '.join(readings)}. Answers: {dict(answers)}")
        print(server.log, end="")

        outcomes = kill_at_random(server, seconds=60)
        print(f"\nA minute of random kills: {dict(outcomes)}")
        assert outcomes.keys() <= {"right", "503", "killed"}


if __name__ == "__main__":
    main()
