"""Files from polars with 128-bit integers. Arrow refuses their whole schema, whichever columns are wanted.

The schema is a flatbuffer. In a copy of the file those columns are declared 64 bits wide, and they are never read.
"""

import base64
import re
import struct

from foldwise import media

_INTEGER = 2  # of the union Type in Arrow's Schema.fbs
_NAME, _TYPE_KIND, _TYPE, _CHILDREN = 0, 2, 3, 5  # slots of a Field
_HEADER_OF_MESSAGE, _SCHEMA_OF_FOOTER, _FIELDS_OF_SCHEMA = 2, 1, 1
_MESSAGE_PREFIX, _FILE_SUFFIX = 8, 10  # bytes: a marker and a length; a length and the magic word
_PARQUET_SCHEMA = re.compile(rb"ARROW:schema\x18[\x80-\xff]*[\x00-\x7f]([A-Za-z0-9+/]+=*)")


def hide_wide_integers(body: bytes, media_type: str) -> tuple[bytearray, set[str]]:
    """A file that Arrow can open, and the names of the columns that must not be read from it."""
    copy = bytearray(body)
    if media_type == media.ARROW:
        return copy, _narrow(copy, _MESSAGE_PREFIX, _HEADER_OF_MESSAGE)
    if media_type == media.ARROW_FILE:
        end = len(copy) - _FILE_SUFFIX
        return copy, _narrow(copy, end - _number(copy, "<i", end), _SCHEMA_OF_FOOTER)
    stored = _PARQUET_SCHEMA.match(copy, copy.rfind(b"ARROW:schema"))
    if stored is None:
        return copy, set()
    message = bytearray(base64.b64decode(stored[1]))
    names = _narrow(message, _MESSAGE_PREFIX, _HEADER_OF_MESSAGE)
    copy[stored.start(1) : stored.end(1)] = base64.b64encode(message)
    return copy, names


def _narrow(buffer: bytearray, root: int, slot: int) -> set[str]:
    schema = _follow(buffer, _slot(buffer, _follow(buffer, root), slot))
    names = set()
    for field in _tables(buffer, _slot(buffer, schema, _FIELDS_OF_SCHEMA)):
        if _narrow_field(buffer, field):
            text = _follow(buffer, _slot(buffer, field, _NAME))
            names.add(buffer[text + 4 : text + 4 + _number(buffer, "<I", text)].decode(errors="replace"))
    return names


def _narrow_field(buffer: bytearray, field: int) -> bool:
    """Arrow has verified the flatbuffer before it met the type, so its depth and its offsets are sound."""
    narrowed = [_narrow_field(buffer, child) for child in _tables(buffer, _slot(buffer, field, _CHILDREN))]
    kind = _slot(buffer, field, _TYPE_KIND)
    if kind and buffer[kind] == _INTEGER:
        width = _slot(buffer, _follow(buffer, _slot(buffer, field, _TYPE)), 0)
        if width and _number(buffer, "<i", width) > 64:
            struct.pack_into("<i", buffer, width, 64)
            return True
    return any(narrowed)


def _slot(buffer: bytearray, table: int, slot: int) -> int:
    """Where a table keeps one of its members; 0 if it has none."""
    layout = table - _number(buffer, "<i", table)
    entry = 4 + 2 * slot
    offset = _number(buffer, "<H", layout + entry) if entry < _number(buffer, "<H", layout) else 0
    return table + offset if offset else 0


def _tables(buffer: bytearray, member: int) -> list[int]:
    if not member:
        return []
    vector = _follow(buffer, member)
    return [_follow(buffer, vector + 4 + 4 * item) for item in range(_number(buffer, "<I", vector))]


def _follow(buffer: bytearray, place: int) -> int:
    return place + _number(buffer, "<I", place)


def _number(buffer: bytearray, layout: str, place: int) -> int:
    return int(struct.unpack_from(layout, buffer, place)[0])
