"""Files and folders on this machine as inputs: for the command and for Python, never for the service."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from foldwise import media
from foldwise.errors import UnreadableError
from foldwise.formats.reading import Input, read_body
from foldwise.formats.selection import Selection, collect, positions
from foldwise.limits import IN_PROCESS
from foldwise.options import TIME_FIELDS, Call
from foldwise.request import Original, Request
from foldwise.values.periods import period_starts
from foldwise.wording import quote, shorten


def load(path: str, charset: str = "utf-8") -> tuple[bytes, media.Format]:
    body = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    return body, media.Format.of_file(path, body, media.Format(media.CSV, charset.lower()))


def input_at(path: str, charset: str = "utf-8", name: str | None = None) -> Input:
    def read_file(call: Call, options: Mapping[str, Any]) -> Request:
        return read_body(*load(path, charset), IN_PROCESS, call, options)

    return Input(name or path, path, partial(_read_folder, path) if Path(path).is_dir() else read_file)


def _read_folder(path: str, call: Call, options: Mapping[str, Any]) -> Request:
    """Parquet files in the order of their paths. A folder named site=west gives its rows that column."""
    import pyarrow.dataset

    selection = Selection.of(call, options)
    try:
        files = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
        # Arrow would go by the first file alone, and drop the columns that only others have.
        schemas = [file.physical_schema for file in files.get_fragments()]
        files = files.replace_schema(pa.unify_schemas([files.schema, *schemas], promote_options="permissive"))
        header = files.schema.names
        if not header:
            raise pa.ArrowInvalid("It has no files.")
        places = selection.find(header)
        chosen = positions(places) or [0]
        arrays, n_rows = collect([files.to_table([header[place] for place in chosen])], IN_PROCESS)
    except pa.ArrowException as error:
        detail = f"The folder {quote(path)} is no set of Parquet files: {shorten(str(error), 300)} Name a file instead."
        raise UnreadableError("invalid_table", None, detail) from None
    request = selection.request(places, dict(zip(chosen, arrays, strict=True)), n_rows, header, _Folder(files))
    for field in request.columns.keys() & set(TIME_FIELDS):
        for name, place in places[field].items():
            request.columns[field][name] = period_starts(
                request.columns[field][name], files.schema.field(place).metadata
            )
    return request


@dataclass(frozen=True)
class _Folder(Original):
    files: Any

    def table(self) -> pa.Table:
        return self.files.to_table()
