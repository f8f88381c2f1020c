"""Which of a table's columns a request names, and the Request that they make."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from foldwise.errors import InvalidRequestError
from foldwise.limits import Limits
from foldwise.names import find_split_columns, loosely
from foldwise.options import MODELS, Call
from foldwise.request import TABLE, Original, Request
from foldwise.values.columns import single
from foldwise.wording import nearest, quote, some

ID_FIELDS = ("groups", "labels", "folds", "splits", "pinned", "per")  # those whose values repeat

Places = dict[str, dict[str, int]]  # field, then the caller's name for a column, then its position in the table


@dataclass(frozen=True)
class Selection:
    wanted: dict[str, dict[str, str]]  # field, then the caller's name, then the column's
    options: dict[str, Any]
    wants_splits: bool
    wants_all: bool

    @classmethod
    def of(cls, call: Call, fields: Mapping[str, Any]) -> "Selection":
        model = MODELS[call]
        options = {name: value for name, value in fields.items() if name not in model.columns}
        model.parse(options)  # a misspelt column field is better reported as that than as a missing one
        wanted = {field: _names(field, fields[field]) for field in model.columns if fields.get(field) is not None}
        return cls(
            wanted,
            options,
            "folds" in model.columns and call != "scores" and options.get("splits") is None,
            call == "inspect",
        )

    @property
    def names(self) -> list[str]:
        return [column for columns in self.wanted.values() for column in columns.values()]

    @property
    def keeps_table(self) -> bool:
        return self.options.get("output") == "table"

    def find(self, header: Sequence[str]) -> Places:
        index = _index(header)
        places = {
            field: {name: locate(field, column, header, index) for name, column in columns.items()}
            for field, columns in self.wanted.items()
        }
        if self.wants_splits and (splits := find_split_columns(header)):
            places["splits"] = {name: locate("splits", name, header, index) for name in splits}
        if self.wants_all:
            named = set(positions(places))
            places[TABLE] = _distinct_names({at: name for at, name in enumerate(header) if at not in named})
        pinned = self.options.get("pinned")
        if isinstance(pinned, str) and loosely(pinned) in index:  # one of several tables may lack it
            places["pinned"] = {pinned: locate("pinned", pinned, header, index)}
        if not places and not (self.options.keys() & {"n_rows", "independent_rows", "links", "strategy"}):
            detail = (
                f"No column is named. Set `groups` or `times` to a column's name. The table has {some(header, 30)}."
            )
            raise InvalidRequestError("no_columns", "groups", detail)
        return places

    def request(
        self,
        places: Places,
        arrays: Mapping[int, pa.Array],
        n_rows: int,
        header: Sequence[str],
        original: Original | None,
    ) -> Request:
        columns = {field: {name: arrays[place] for name, place in named.items()} for field, named in places.items()}
        options = self.options if columns or not n_rows else {"n_rows": n_rows, **self.options}
        return Request(columns, options, header=list(header), original=original if self.keeps_table else None)


def _distinct_names(names: dict[int, str]) -> dict[str, int]:
    """An unnamed column, such as pandas' index, or a name's second column, is called by its position."""
    places: dict[str, int] = {}
    for position, name in names.items():
        places[name if name and name not in places else f"{name}#{position}"] = position
    return places


def positions(places: Places, fields: Iterable[str] | None = None) -> list[int]:
    return sorted({place for field in fields or places for place in places.get(field, {}).values()})


def _names(field: str, value: Any) -> dict[str, str]:
    names = [value] if isinstance(value, str) else value
    columns = list(names.values()) if isinstance(names, dict) else names
    if not isinstance(columns, list) or not columns or not all(isinstance(column, str) for column in columns):
        raise InvalidRequestError("invalid_option", field, f"With a table, `{field}` must name one or more columns.")
    return dict(zip(names, columns, strict=True))


def _index(header: Sequence[str]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        index.setdefault(loosely(name), []).append(position)
    return index


def locate(field: str, name: str, header: Sequence[str], index: dict[str, list[int]] | None = None) -> int:
    """The position of the one column with this name, or nearly this name."""
    if not loosely(name):  # it would find the index column that pandas leaves unnamed
        detail = f"`{field}` is empty, as when a variable is not set. Name a column. They are {some(header, 30)}."
        raise InvalidRequestError("unknown_column", field, detail)
    close: list[int] = (index or _index(header)).get(loosely(name), [])
    found = [position for position in close if header[position] == name] or close
    if len(found) == 1:
        return found[0]
    if found:
        detail = f"{len(found)} columns could be {quote(name)}: {some([header[place] for place in found])}. Rename one."
        raise InvalidRequestError("ambiguous_column", field, detail)
    hint = nearest(name, header[:1000])
    if "," in name:
        hint += " For several columns, repeat the parameter."
    elif any(column.partition("#")[0] == name for column in header):
        hint += " In a URL, write # as %23."
    detail = f"The table has no column {quote(name)} for `{field}`.{hint} Its columns are {some(header, 30)}."
    raise InvalidRequestError("unknown_column", field, detail)


def collect(batches: Iterable[pa.RecordBatch | pa.Table], limits: Limits) -> tuple[list[pa.Array], int]:
    """Whole columns and their length, from batches that are checked against the limits as they come."""
    chunks: list[list[pa.Array]] = []
    n_rows = n_bytes = 0
    for batch in batches:
        n_rows += batch.num_rows
        limits.check_rows(n_rows)
        batch.validate(full=True)  # Arrow trusts its input, and bad offsets would crash the process
        columns = [single(column) for column in batch.columns]
        n_bytes += sum(_payload(column) for column in columns)
        limits.check_body(n_bytes)
        chunks.append(columns)
    return [single(pa.chunked_array(column)) for column in zip(*chunks, strict=True)], n_rows


def _payload(column: pa.Array) -> int:
    """The size of the values. Batches may share a dictionary, and offsets are no part of a CSV file's size."""
    if pa.types.is_dictionary(column.type):
        return int(column.indices.nbytes)
    return int(column.nbytes - 4 * len(column) * (column.type == pa.string()))
