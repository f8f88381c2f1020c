"""Timing, tables of results, and the generated data that the benchmarks share."""

import io
import statistics
import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from foldwise import media


def seconds(work, at_least=1.0):
    """The median time of `work`. The first run is a warm-up, unless it is so slow that warming cannot matter."""
    times = []
    while len(times) < 4 or sum(times[1:]) < at_least:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        if times[0] > 5:
            return times[0]
    return statistics.median(times[1:])


def in_turns(*works, n_turns=3):
    """The median time of each. They take turns, so that a change in the machine's speed touches them alike."""
    return np.median([[seconds(work, 0.6) for work in works] for _ in range(n_turns)], axis=0)


def post(server, path, body, headers=None, connection=None, status=200):
    """A whole call, up to the last byte of its answer."""
    got, answer = server.call("POST", path, body, headers, connection)
    assert got == status, answer[:500]


def call_seconds(server, path, body, headers=None, status=200, at_least=1.0):
    """The median time of a call on a kept-alive connection."""
    with closing(server.connect()) as connection:
        return seconds(lambda: post(server, path, body, headers, connection, status), at_least)


@contextmanager
def sampling(measure, every=0.01):
    """A list that fills with readings of `measure` while the block runs."""
    readings, done = [], threading.Event()

    def sample():
        readings.append(measure())
        while not done.wait(every):
            readings.append(measure())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield readings
    finally:
        done.set()
        thread.join()


def megabytes(server, kind="rss"):
    """Over all its processes. RSS counts shared pages once for each process; PSS counts them once."""
    return (
        server.total(
            lambda process: getattr(process.memory_full_info() if kind == "pss" else process.memory_info(), kind)
        )
        / 1e6
    )


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def ms(duration, digits=1):
    return f"{duration * 1000:,.{digits if duration < 0.02 else 0}f} ms"


def times(ratio, digits=1):
    return f"{ratio:,.{digits if ratio < 2 else 1 if ratio < 20 else 0}f}x"


def rows(n_rows, seed=0):
    """Columns of unsorted rows: ten per group, five uneven classes, and timestamps over three years."""
    random = np.random.default_rng(seed)
    groups = random.integers(0, n_rows // 10, n_rows)
    moments = np.datetime64("2021-01-01") + random.integers(0, 10**8, n_rows).astype("timedelta64[s]")
    return {
        "groups": groups,
        "text": pa.array([f"patient-{group:07d}" for group in range(n_rows // 10)]).take(groups),
        "labels": random.choice(5, n_rows, p=[0.5, 0.25, 0.15, 0.07, 0.03]),
        "times": pa.array(np.datetime_as_string(moments).tolist()),
    }


def as_json(**fields):
    def plain(value):
        return value.to_pylist() if hasattr(value, "to_pylist") else value.tolist()

    return orjson.dumps(fields, default=plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def as_table(media_type, columns):
    table, sink = pa.table(columns), io.BytesIO()
    if media_type in (media.CSV, media.TSV):
        pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(delimiter="," if media_type == media.CSV else "\t"))
    elif media_type == media.JSON_LINES:
        sink.writelines(orjson.dumps(record) + b"\n" for record in table.to_pylist())
    elif media_type == media.PARQUET:
        pyarrow.parquet.write_table(table, sink)
    else:
        with (pa.ipc.new_stream if media_type == media.ARROW else pa.ipc.new_file)(sink, table.schema) as writer:
            writer.write_table(table)
    return sink.getvalue()


def both_ways(media_type):
    return {"Content-Type": media_type, "Accept": media_type}
