"""Files and folders on this machine as inputs: for the command and for Python, never for the service."""

import re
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

_NO_TABLES = (".md", ".txt", ".json", ".yaml", ".yml", ".crc")  # what is published beside the data
_PLAIN_NUMBER = re.compile(r"0|-?[1-9]\d{0,8}|__HIVE_DEFAULT_PARTITION__")


def load(path: str, charset: str = "utf-8") -> tuple[bytes, media.Format]:
    body = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    return body, media.Format.of_file(path, body, media.Format(media.CSV, charset.lower()))


def input_at(path: str, charset: str = "utf-8", name: str | None = None) -> Input:
    def read_file(call: Call, options: Mapping[str, Any]) -> Request:
        return read_body(*load(path, charset), IN_PROCESS, call, options)

    return Input(name or path, path, partial(_read_folder, path) if Path(path).is_dir() else read_file)


def _read_folder(path: str, call: Call, options: Mapping[str, Any]) -> Request:
    """Parquet files in the order of their paths. A folder named site=west gives its rows that column."""
    selection = Selection.of(call, options)
    try:
        files = _dataset(Path(path))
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


def _dataset(folder: Path) -> Any:
    import pyarrow.dataset

    found = [file for file in sorted(folder.rglob("*")) if file.is_file() and file.suffix.lower() not in _NO_TABLES]
    paths = [str(file) for file in found if not any(step[0] in "._" for step in file.relative_to(folder).parts)]
    # Arrow would read id=007 as the number 7.
    values: dict[str, set[str]] = {}
    for step in {step for path in paths for step in Path(path).relative_to(folder).parent.parts if "=" in step}:
        name, _, value = step.partition("=")
        values.setdefault(name, set()).add(value)
    kinds = {
        name: pa.int32() if all(map(_PLAIN_NUMBER.fullmatch, values[name])) else pa.string() for name in sorted(values)
    }
    partitioning = pyarrow.dataset.partitioning(pa.schema(kinds), flavor="hive") if kinds else None
    files = pyarrow.dataset.dataset(paths, format="parquet", partitioning=partitioning, partition_base_dir=str(folder))
    # It would also go by the first file alone, and drop the columns that only others have.
    schemas = [file.physical_schema for file in files.get_fragments()]
    return files.replace_schema(pa.unify_schemas([files.schema, *schemas], promote_options="permissive"))


@dataclass(frozen=True)
class _Folder(Original):
    files: Any

    def table(self) -> pa.Table:
        return self.files.to_table()
