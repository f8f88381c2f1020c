"""One request through each way in. The outcome is the JSON answer, or the problem."""

import csv
import io
import json
from contextlib import redirect_stderr, redirect_stdout

import pyarrow as pa
import pyarrow.parquet as pq

import foldwise
from foldwise.cli import main
from foldwise.options import COLUMNS
from oracle import listed

TABLE_WAYS = ["python", "client", "csv", "parquet", "command"]
WAYS = ["json", *TABLE_WAYS]
PATHS = {"split": "/folds", "verify": "/verify", "repair": "/repair", "scores": "/scores"}


def as_csv(table):
    text = io.StringIO()
    csv.writer(text).writerows([table, *zip(*table.values(), strict=True)])
    return text.getvalue()


def as_parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


def command(*words):
    """The exit code, and what was printed on standard output and on standard error."""
    out, errors = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
    with redirect_stdout(out), redirect_stderr(errors):
        try:
            main(list(map(str, words)))
        except SystemExit as end:
            return end.code, out.buffer.getvalue().decode(), errors.getvalue()


class Asker:
    """Columns are lists or dicts of lists. `unnamed` are further columns of the table, which no field names."""

    def __init__(self, way, api, folder):
        self.way, self.api, self.folder = way, api, folder

    def __call__(self, call="split", unnamed=None, **fields):
        if self.way == "json":
            return self.api.post(PATHS[call], json=fields).json()
        table = dict(unnamed or {})
        for field in fields.keys() & COLUMNS:
            named = fields[field] if isinstance(fields[field], dict) else {field: fields[field]}
            table |= named
            fields[field] = list(named)
        if self.way in ("python", "client"):
            return self._in_python(call, table, fields)
        pairs = [(name, text) for name, value in fields.items() for text in _as_texts(name, value)]
        if self.way == "command":
            (self.folder / "table.csv").write_text(as_csv(table))
            flags = [f"--{name.replace('_', '-')}={text}" for name, text in pairs]
            return json.loads(command(call, self.folder / "table.csv", "--json", *flags)[1])
        body, kind = (as_csv(table), "text/csv") if self.way == "csv" else (as_parquet(table), "application/parquet")
        return self.api.post(PATHS[call], content=body, params=pairs, headers={"Content-Type": kind}).json()

    def _in_python(self, call, table, fields):
        with foldwise.Client(str(self.api.base_url)) as client:
            try:
                result = getattr(client if self.way == "client" else foldwise, call)(table, **fields)
            except foldwise.FoldwiseError as error:
                return error.problem()
        if call not in ("split", "repair"):
            return result.body
        if fields.get("output") == "groups":
            return result.body | {"groups": result.groups}
        return result.body | {
            "splits": listed(result),
            "folds": None if result.folds is None else result.folds.tolist(),
        }


def _as_texts(name, value):
    if name in COLUMNS:
        return value
    return [value if isinstance(value, str) else json.dumps(value)]
