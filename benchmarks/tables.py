"""`output=table` on 1M rows by 20 columns, beside what pyarrow takes to read and write the same file."""

import io
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import (
    as_table,
    both_ways,
    call_seconds,
    heading,
    megabytes,
    ms,
    row,
    rows,
    sampling,
    seconds,
    times,
)
from benchmarks.servers import Server
from foldwise import media


def wide_table(n_rows):
    data, draw = rows(n_rows), np.random.default_rng(1)
    columns = {"id": data["text"], "label": data["labels"], "time": data["times"]}
    columns |= {f"x{number}": draw.normal(size=n_rows).round(4) for number in range(9)}
    columns |= {f"n{number}": draw.integers(0, 1000, n_rows) for number in range(5)}
    columns |= {
        f"c{number}": pa.array(["north", "south", "west"]).take(draw.integers(0, 3, n_rows)) for number in range(3)
    }
    return pa.table(columns)


def round_trip(media_type, body):
    if media_type == media.CSV:
        pyarrow.csv.write_csv(pyarrow.csv.read_csv(pa.BufferReader(body)), io.BytesIO())
    else:
        pyarrow.parquet.write_table(pyarrow.parquet.read_table(pa.BufferReader(body)), io.BytesIO())


def main():
    table = wide_table(1_000_000)
    heading("Your table back", "format", "pyarrow", "Foldwise over HTTP", "ratio", "added memory, over the table's")
    for name, media_type in ("CSV", media.CSV), ("Parquet", media.PARQUET):
        body = as_table(media_type, table)
        theirs = seconds(partial(round_trip, media_type, body))
        with Server() as server:
            path, idle = "/folds?groups=id&labels=label&output=table", megabytes(server, "pss")
            with sampling(partial(megabytes, server, "pss")) as memory:
                server.call("POST", path, body, both_ways(media_type))
            mine = call_seconds(server, path, body, both_ways(media_type))
        row(name, ms(theirs), ms(mine), times(mine / theirs), times((max(memory) - idle) * 1e6 / table.nbytes))


if __name__ == "__main__":
    main()
