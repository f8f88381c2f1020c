"""Several tables as one request, with their rows one after another."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from foldwise.errors import FoldwiseError, InvalidRequestError
from foldwise.names import loosely
from foldwise.options import DatasetOptions
from foldwise.request import TABLE, Original, Request
from foldwise.values.columns import as_text, from_values, is_list, is_number, single
from foldwise.wording import quote, some


class Named(NamedTuple):
    name: str
    file: str | None
    request: Request


@contextmanager
def about_table(title: str) -> Iterator[None]:
    """Say which table an error is about."""
    try:
        yield
    except FoldwiseError as error:
        error.detail = f"In {quote(title)}: {error.detail}"
        raise


@contextmanager
def with_own_row_numbers(request: Request) -> Iterator[None]:
    """An error counts rows through all the tables, so say where the first of them is."""
    try:
        yield
    except InvalidRequestError as error:
        if error.extra.get("rows") and request.options.get("parts"):
            row = error.extra["rows"][0]
            for part in DatasetOptions.parse({"parts": request.options["parts"]}).parts or ():
                if 0 <= row < part.n_rows:
                    title = quote(part.file or part.name)
                    error.detail += f" Rows are counted through all the tables; the first is row {row} of {title}."
                row -= part.n_rows
        raise


def join(tables: Sequence[Named]) -> Request:
    if not tables:
        raise InvalidRequestError("no_rows", "parts", '`parts` is empty. Send tables, such as "train" and "test".')
    requests = [table.request for table in tables]
    sizes = [_n_rows(table) for table in tables]
    columns: dict[str, dict[str, pa.Array]] = {}
    places = dict.fromkeys((kind, key) for one in requests for kind in one.columns for key in one.columns[kind])
    for field, name in places:
        if field == "splits":  # the tables are the splits
            continue
        arrays = [request.columns.get(field, {}).get(name) for request in requests]
        lacking = [table.file or table.name for table, array in zip(tables, arrays, strict=True) if array is None]
        if lacking and field not in ("pinned", TABLE):  # new rows have no folds yet, and test rows often no label
            detail = f"{some(lacking)} lacks {quote(name)}, which other tables have. Send the same columns of each."
            raise InvalidRequestError("missing_column", field, detail)
        filled = [pa.nulls(size) if array is None else array for array, size in zip(arrays, sizes, strict=True)]
        columns.setdefault(field, {})[name] = end_to_end(filled)
    parts = [
        {"name": table.name, "n_rows": size, "file": table.file} for table, size in zip(tables, sizes, strict=True)
    ]
    originals = [request.original for request in requests if request.original]
    header = list(dict.fromkeys(name for request in requests for name in request.header))
    headers = [set(map(loosely, request.header)) for request in requests if request.header]
    return Request(
        columns,
        requests[0].options | {"parts": parts} | ({"n_rows": sum(sizes)} if TABLE not in columns else {}),
        blank_line=next((request.blank_line for request in requests if request.blank_line), None),
        header=header,
        uneven=[name for name in header if any(loosely(name) not in names for names in headers)],
        original=_Joined(originals) if len(originals) == len(tables) else None,
    )


def _n_rows(table: Named) -> int:
    lengths = {len(array) for named in table.request.columns.values() for array in named.values()}
    lengths = lengths or {table.request.options.get("n_rows", 0)}
    title = quote(table.file or table.name)
    if len(lengths) > 1:
        raise InvalidRequestError(
            "length_mismatch", "parts", f"The columns of {title} differ in length. Even them out."
        )
    if lengths == {0}:
        raise InvalidRequestError("no_rows", "parts", f"{title} has no rows. Leave it out.")
    return int(lengths.pop())


def end_to_end(arrays: list[pa.Array]) -> pa.Array:
    """Where types differ, as between CSV and Parquet, the values meet as text, which loses no digit."""
    kinds = {array.type for array in arrays if array.null_count < len(array)} or {arrays[0].type}
    if len(kinds) == 1:
        (kind,) = kinds
        return single(
            pa.chunked_array([array if array.type == kind else pa.nulls(len(array), kind) for array in arrays])
        )
    arrays = [array.dictionary_decode() if pa.types.is_dictionary(array.type) else array for array in arrays]
    if any(map(is_list, arrays)):
        return from_values([value for array in arrays for value in array.to_pylist()])
    if all(is_number(array) or pa.types.is_null(array.type) for array in arrays):
        with suppress(pa.ArrowInvalid):  # if a number would be rounded
            kind = pa.float64() if any(pa.types.is_floating(array.type) for array in arrays) else pa.int64()
            return pa.concat_arrays([array.cast(kind) for array in arrays])
    return pa.concat_arrays([as_text(array).cast(pa.large_string()) for array in arrays])


@dataclass(frozen=True)
class _Joined(Original):
    originals: list[Original]

    @property
    def media_type(self) -> str | None:
        return self.originals[0].media_type

    @property
    def is_text(self) -> bool:
        return all(original.is_text for original in self.originals)

    @property
    def separator(self) -> str | None:
        return self.originals[0].separator

    def table(self) -> pa.Table:
        """A column that some table lacks is blank in its rows."""
        tables = [original.table() for original in self.originals]
        names = {loosely(name): name for table in reversed(tables) for name in table.column_names}
        by_name = [
            {loosely(name): column for name, column in zip(table.column_names, table.columns, strict=True)}
            for table in tables
        ]
        if any(len(columns) < table.num_columns for columns, table in zip(by_name, tables, strict=True)):
            raise InvalidRequestError("ambiguous_column", "parts", "A table has two columns of one name. Rename one.")
        joined = {}
        for name in dict.fromkeys(name for columns in by_name for name in columns):
            arrays = [
                single(columns.get(name, pa.nulls(len(table)))) for columns, table in zip(by_name, tables, strict=True)
            ]
            joined[names[name]] = end_to_end(arrays)
        return pa.table(joined)
