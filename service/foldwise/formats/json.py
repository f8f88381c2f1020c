"""A request from JSON."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa

from foldwise.errors import InvalidRequestError, UnreadableError
from foldwise.formats import records
from foldwise.formats.codec import Codec, Source
from foldwise.formats.json_arrays import array_of_numbers, count_bytes, plain_array, repeated_lists, repeated_strings
from foldwise.formats.json_writing import write
from foldwise.formats.query import merge, parse_json, repeated_key
from foldwise.formats.selection import ID_FIELDS, Selection
from foldwise.given.joining import Named, about_table, join
from foldwise.limits import Limits
from foldwise.options import MODELS
from foldwise.request import TABLE, Request
from foldwise.values.columns import from_values
from foldwise.wording import quote, shorten

_LONG = 2_000  # bytes, from which an array is worth reading without Python objects
_ARRAY = re.compile(rb"\s*\[")
_OBJECT_ON_A_LINE = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")  # and another on the next
_SIMPLE_MEMBER = re.compile(rb'\s*+[{,]\s*+"(\w++)"\s*+:\s*+(?:(\[)|"[^"\\]{0,100}+"|[\w.+-]++)')
_MOST_MEMBERS = 50
_BYTES_PER_PARSED_VALUE, _BYTES_PER_PLAIN_VALUE = 60, 16


class _Name:
    """A member's name that equals no other, so that one given twice is seen twice."""

    def __init__(self, kind: type, text: str) -> None:
        self.text = text


_object = msgspec.json.Decoder(dict[_Name, msgspec.Raw], dec_hook=_Name).decode
_objects = msgspec.json.Decoder(list[dict[_Name, msgspec.Raw]], dec_hook=_Name).decode


def _members(named: dict[_Name, msgspec.Raw]) -> dict[str, Any]:
    members = {name.text: value for name, value in named.items()}
    if len(members) < len(named):
        ((twice, _),) = Counter(name.text for name in named).most_common(1)
        raise repeated_key(shorten(f'duplicate key "{twice}"'))
    return members


def read(source: Source) -> Request:
    """A request; or a table, as an array of records or, under a wrong name, as JSON Lines."""
    call, body, outside, limits, _ = source
    names_columns = bool(outside.keys() & set(MODELS[call].columns))
    if _ARRAY.match(body):
        items = _parse(body, limits)
        if (
            call in ("verify", "repair")
            and not names_columns
            and items
            and all(isinstance(item, dict) and "train" in item for item in items)
        ):
            return Request(options=merge({"splits": items}, outside))
        return records.read_array(source, items)
    if (names_columns or call == "inspect") and _OBJECT_ON_A_LINE.match(body):
        return records.read_lines(source)
    fields = (
        _read_fields(body, limits) if call == "inspect" else _read_columns_first(body, MODELS[call].columns, limits)
    )
    parts = _parsed(fields.get("parts"), limits)
    if isinstance(parts, dict):
        options = merge({name: _parsed(value, limits) for name, value in fields.items() if name != "parts"}, outside)
        return _read_parts(parts, source._replace(options=options))
    if call == "inspect":
        return _read_whole_table(fields, source)
    request = Request()
    for name, value in fields.items():
        if name in MODELS[call].columns:
            if columns := _read_columns(name, value, limits):
                request.columns[name] = columns
        elif name == "splits":
            request.options[name] = _read_splits(value, limits)
        else:
            request.options[name] = _long_array(value, limits) if name == "links" else _parsed(value, limits)
    if misplaced := outside.keys() & set(MODELS[call].columns):
        name = min(misplaced)
        detail = f"`{name}` names a table's column, but the input was read as JSON. Send a table, with its type."
        raise InvalidRequestError("invalid_option", name, detail)
    request.options = merge(request.options, outside)
    return request


def _read_parts(parts: dict[str, Any], source: Source) -> Request:
    """Each part is a table whose columns the request names, or else has columns such as `groups` itself."""
    fields = MODELS[source.call].columns
    tables = []
    for name, part in parts.items():
        with about_table(name):
            if isinstance(part, list) and part and isinstance(part[0], dict):
                request = records.read_array(source, part)
            elif source.options.keys() & set(fields) or source.call == "inspect":
                request = _read_named_columns(part, source)
            else:
                part = part if isinstance(part, dict) else {"groups": part}
                if unknown := part.keys() - set(fields):
                    detail = f"{quote(min(unknown))} is not one of {', '.join(fields)}. Name it in one, as `groups`."
                    raise InvalidRequestError("unknown_field", "parts", detail)
                columns = {field: _read_columns(field, value, source.limits) for field, value in part.items()}
                request = Request({field: named for field, named in columns.items() if named}, dict(source.options))
        tables.append(Named(name, None, request))
    return join(tables)


def _read_whole_table(fields: dict[str, Any], source: Source) -> Request:
    """`table` is an object of arrays or an array of objects. `labels` and `folds` are its columns' names, or arrays."""
    table, limits = fields.pop(TABLE, None), source.limits
    options = merge({name: _parsed(value, limits) for name, value in fields.items()}, source.options)
    if table is None:  # the object may be the table itself
        table = {
            name: options.pop(name)
            for name in fields
            if name not in MODELS["inspect"].model_fields and isinstance(options[name], list)
        }
        options |= {field: field for field in MODELS["inspect"].columns if field in table}
    if memoryview(table)[0] == ord("[") if isinstance(table, msgspec.Raw) else isinstance(table, list):
        return records.read_array(source._replace(options=options), _parsed(table, limits))
    columns = _read_columns(TABLE, table, limits) if table else {}
    n_rows = len(next(iter(columns.values()), ()))
    for field in MODELS["inspect"].columns:
        if (
            isinstance(values := options.get(field), list)
            and len(values) == n_rows
            and not set(map(str, values)) <= columns.keys()
        ):
            columns[field], options[field] = from_values(values), field
    selection = Selection.of("inspect", options)
    return selection.request(
        selection.find(list(columns)), dict(enumerate(columns.values())), n_rows, list(columns), None
    )


def _read_named_columns(part: Any, source: Source) -> Request:
    if not isinstance(part, dict) or not all(isinstance(values, list) for values in part.values()):
        detail = "The request names columns, so each part must be a table: an object of arrays, or an array of objects."
        raise InvalidRequestError("invalid_request", "parts", detail)
    if len(set(map(len, part.values()))) > 1:
        raise InvalidRequestError("length_mismatch", "parts", "The columns differ in length. Send one value per row.")
    return records.read_array(source, [dict(zip(part, row, strict=True)) for row in zip(*part.values(), strict=True)])


def _read_fields(body: bytes, limits: Limits) -> dict[str, Any]:
    """The top-level fields. In a long body they stay unparsed, unless it has the NaN that Python writes."""
    if len(body) >= _LONG:
        try:
            return _members(_object(body))
        except (msgspec.DecodeError, RecursionError):
            pass
    fields = _parse(body, limits)
    if not isinstance(fields, dict):
        detail = 'The body must be a JSON object, such as {"groups": ["a", "a", "b", "c"], "n_splits": 2}.'
        raise InvalidRequestError("invalid_request", None, detail)
    return fields


def _read_columns_first(body: bytes, columns: tuple[str, ...], limits: Limits) -> dict[str, Any]:
    """The same. Plain columns with only simple members before them are cut out and read, so they are walked once."""
    arrays, rest, kept, at = {}, [], 0, 0
    for _ in range(_MOST_MEMBERS):
        if (member := _SIMPLE_MEMBER.match(body, at)) is None:
            break
        name, at = member[1].decode(), member.end()
        if member[2]:
            start, at = at - 1, body.find(b"]", at) + 1
            text = memoryview(body)[start:at]
            if name not in columns or len(text) < _LONG or (array := _quickly(text, limits, name, plain_array)) is None:
                break
            arrays[name] = array
            rest += [body[kept:start], b"[]"]
            kept = at
    if arrays:
        with suppress(UnreadableError):  # its message must count in the whole body
            if "parts" not in (fields := _read_fields(b"".join([*rest, body[kept:]]), limits)):
                return fields | arrays
    return _read_fields(body, limits)


def _parse(text: bytes, limits: Limits) -> Any:
    if text.lstrip()[:1] in (b"{", b"["):
        limits.reserve(3 * len(text) + _BYTES_PER_PARSED_VALUE * text.count(b","))
    try:
        return parse_json(text)
    except InvalidRequestError:
        raise
    except ValueError as error:
        detail = (
            f"The body is not valid JSON: {error}. Correct it, or if it is a table, set its Content-Type (text/csv)."
        )
        raise UnreadableError("invalid_json", None, detail) from None


def _parsed(value: Any, limits: Limits) -> Any:
    return _parse(bytes(value), limits) if isinstance(value, msgspec.Raw) else value


def _long_array(value: Any, limits: Limits, field: str = "") -> Any:
    """An Arrow array if `value` is a long and plain one; else whatever it parses to."""
    if isinstance(value, msgspec.Raw) and len(value) >= _LONG and (text := memoryview(value))[0] == ord("["):
        readers = (
            (repeated_lists, plain_array, array_of_numbers) if field == "labels" else (plain_array, array_of_numbers)
        )
        if (array := _quickly(text, limits, field, *readers)) is not None:
            return array
    return _parsed(value, limits)


def _quickly(
    text: memoryview, limits: Limits, field: str, *readers: Callable[[memoryview], pa.Array | None]
) -> pa.Array | None:
    """By the first of these that can read it."""
    if len(text) > min(2 * limits.max_rows, limits.memory_bytes // _BYTES_PER_PLAIN_VALUE):
        n_values, n_lists = count_bytes(text, ",") + 1, count_bytes(text, "[") - 1
        limits.check_rows(min(n_values, n_lists or count_bytes(text, '"') // 2 or n_values))
        limits.reserve(len(text) + _BYTES_PER_PLAIN_VALUE * n_values)
    for read_quickly in readers:
        if (array := read_quickly(text)) is not None:
            return repeated_strings(array) if field in ID_FIELDS else array
    return None


def _read_columns(field: str, value: Any, limits: Limits) -> dict[str, pa.Array]:
    if isinstance(value, msgspec.Raw) and memoryview(value)[0] == ord("{"):
        try:
            value = _members(_object(value))
        except msgspec.DecodeError:
            value = _parsed(value, limits)
    columns = {}
    for name, member in (value if isinstance(value, dict) else {field: value}).items():
        array = _long_array(member, limits, field)
        if array is None and not isinstance(value, dict):
            return {}
        if not isinstance(array, list | pa.Array):
            detail = f"`{field}` holds {quote(array)}, but it must be an array with one value per row, or named arrays."
            raise InvalidRequestError("invalid_column", field, detail)
        columns[name] = from_values(array) if isinstance(array, list) else array
    if not columns:
        raise InvalidRequestError(
            "invalid_column", field, f"`{field}` is an empty object. Give it an array, or omit it."
        )
    return columns


def _read_splits(value: Any, limits: Limits, nested: bool = False) -> Any:
    try:
        splits = _objects(value) if isinstance(value, msgspec.Raw) else None
    except msgspec.DecodeError:
        splits = None
    if splits is None:
        return _parsed(value, limits)
    return [
        {
            name: _read_splits(member, limits, True) if name == "inner" and not nested else _long_array(member, limits)
            for name, member in _members(split).items()
        }
        for split in splits
    ]


CODEC = Codec(read, write, "lists")
