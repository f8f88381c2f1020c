"""Long JSON arrays of one plain kind go straight to Arrow, several times as fast as through Python objects.

The text is known to be valid JSON. Any other array gets None here, and is left to the JSON parser.
"""

import re
import secrets
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from foldwise.arrays import Ints
from foldwise.values.columns import from_integers, from_values
from foldwise.values.texts import layout

_SPACE = " \t\r\n"
_FIRST = re.compile(rb"\[\s*(.)")
_BLOCK = 1 << 20  # bytes read at a time, which keeps the work in cache and its memory small


def plain_array(text: memoryview) -> pa.Array | None:
    """An array of integers, or of strings without escapes. This alone takes any text in brackets, valid or not."""
    return _strings(text) if _opener(text) == b'"' else _integers(text)


def array_of_numbers(text: memoryview) -> pa.Array | None:
    """Of any numbers, or of lists of them. It needs no compiler."""
    read, closer = (_rows_of_numbers, b"]") if _opener(text) == b"[" else (_numbers, b"")
    parts = []
    for block in _blocks(text, closer):
        if block is None or (part := read(block)) is None:
            return None
        parts.append(part)
    fractions = next(
        (part.type for part in parts if pa.float64() in (part.type, getattr(part.type, "value_type", None))), None
    )
    try:
        return pa.concat_arrays([part.cast(fractions or part.type) for part in parts])
    except pa.ArrowInvalid:  # an integer would be rounded
        return None


def repeated_lists(text: memoryview) -> pa.Array | None:
    """An array of lists of which few differ, as a row's classes do. Only the distinct ones are parsed."""
    if len(text) >= 2**31 or _opener(text) != b"[":
        return None
    ends = _places(text, "]")[:-1] + 1
    rows = _between(text, np.append(1, ends)).dictionary_encode()
    try:
        lists = [from_json(row.lstrip("," + _SPACE)) for row in rows.dictionary.to_pylist()]
    except ValueError:  # a bracket in a string, or a value that is no list
        return None
    return (
        None if bytes(text[ends[-1] : -1]).strip() else pa.DictionaryArray.from_arrays(rows.indices, from_values(lists))
    )


def repeated_strings(texts: pa.Array) -> pa.Array:
    """`dictionary_encode` of what `plain_array` read, in a third of the time."""
    from foldwise.formats import json_kernels

    if texts.type != pa.string():
        return texts
    hashes, slots = np.empty(len(texts), np.uint64), np.full(1 << (len(texts) * 3 // 2).bit_length(), -1, np.int32)
    codes, firsts = np.empty((2, len(texts)), np.int32)
    json_kernels.hash_strings(*layout(texts), np.uint64(secrets.randbits(64)), hashes)
    distinct = texts.take(firsts[: json_kernels.first_with_hash(hashes, slots, codes, firsts)])
    if not json_kernels.are_as_coded(*layout(texts), codes, *layout(distinct)):  # two strings have one hash
        return texts
    return pa.DictionaryArray.from_arrays(codes, distinct, safe=False)


def _opener(text: memoryview) -> bytes:
    """The first byte of the first value."""
    found = _FIRST.match(text)
    return found[1] if found else b""


def count_bytes(text: memoryview, character: str) -> int:
    data = np.frombuffer(text, np.uint8)
    blocks = (data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _blocks(text: memoryview, closer: bytes) -> Iterator[bytes | None]:
    """The array cut into shorter ones, after values that end in `closer`. A cut inside a value fails to be read."""
    start = 1
    while len(text) - start > _BLOCK:
        tail = start + _BLOCK // 8 * 7
        cut = bytes(text[tail : start + _BLOCK]).rfind(closer + b",")
        stop = tail + cut + len(closer)
        yield b"".join([b"[", text[start:stop], b"]"]) if cut >= 0 else None
        start = stop + 1
    yield b"".join([b"[", text[start:]])


def _between(text: bytes | memoryview, offsets: Ints) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def _places(text: bytes | memoryview, character: str) -> Ints:
    return np.flatnonzero(np.frombuffer(text, np.uint8) == ord(character))


def _integers(text: memoryview) -> pa.Array | None:
    from foldwise.formats import json_kernels

    numbers = np.empty(count_bytes(text, ",") + 1, np.int64)
    return from_integers(numbers) if json_kernels.read_integers(np.frombuffer(text, np.uint8), numbers) else None


def _strings(text: memoryview) -> pa.Array | None:
    """With no escapes, the quotes alternately open and close strings."""
    from foldwise.formats import json_kernels

    if len(text) >= 2**31:
        return None
    n_strings = count_bytes(text, '"') // 2
    offsets, data = (
        np.empty(n_strings + 1, np.int32),
        np.empty(len(text) - 2 * n_strings + json_kernels.SLACK, np.uint8),
    )
    is_read = json_kernels.read_strings(np.frombuffer(text, np.uint8), offsets, data)
    return _between(data[: offsets[-1]].data, offsets) if is_read else None


def _numbers(text: bytes, in_rows: bool = False) -> pa.Array | None:
    if b'"' in text or b"a" in text or b"t" in text or b"{" in text or (not in_rows and text.find(b"[", 1) > 0):
        return None
    tokens = pc.ascii_trim(_between(text, np.concatenate([[0], _places(text, ","), [len(text)]])), ",[]" + _SPACE)
    if b"n" in text:
        tokens = pc.if_else(pc.equal(tokens, "null"), None, tokens)
    fractions = b"." in text or b"e" in text or b"E" in text
    try:
        numbers = tokens.cast(pa.float64() if fractions else pa.int64())
    except pa.ArrowInvalid:
        return None
    return None if fractions and pc.max(pc.abs(numbers)).as_py() >= 2**53 else numbers


def _rows_of_numbers(text: bytes) -> pa.Array | None:
    opens, closes, commas = _places(text, "[")[1:], _places(text, "]")[:-1], _places(text, ",")
    if len(opens) != len(closes) or not len(opens):
        return None
    firsts, lasts = np.searchsorted(commas, opens), np.searchsorted(commas, closes)
    two_deep = (closes[:-1] < opens[1:]).all() and (opens < closes).all()
    only_rows = firsts[0] == 0 and lasts[-1] == len(commas) and (firsts[1:] == lasts[:-1] + 1).all()
    numbers = _numbers(text, in_rows=True) if two_deep and only_rows else None
    return None if numbers is None else pa.LargeListArray.from_arrays(np.append(firsts, len(numbers)), numbers)
