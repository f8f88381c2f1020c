"""Long JSON arrays of one plain kind go straight to Arrow, three times as fast as through Python objects.

The text is known to be valid JSON. Any other array gets None here, and is left to the JSON parser.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from foldwise.arrays import Ints
from foldwise.values.columns import from_values

_SPACE = " \t\r\n"
_BLOCK = 1 << 20  # bytes read at a time, which keeps the work in cache and its memory small


def plain_array(text: memoryview) -> pa.Array | None:
    """An array of strings without escapes, of numbers, or of lists of numbers."""
    opener = bytes(text[1:_BLOCK]).lstrip()[:1]
    read, closer = {b'"': (_strings, b'"'), b"[": (_rows_of_numbers, b"]")}.get(opener, (_numbers, b""))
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
    if len(text) >= 2**31 or not bytes(text[1:_BLOCK]).lstrip().startswith(b"["):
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


def _strings(text: bytes) -> pa.Array | None:
    """With no escapes, the quotes alternately open and close strings, and only a comma may lie between two."""
    quotes = _places(text, '"')
    if b"\\" in text or len(quotes) % 2 or not len(quotes):
        return None
    quotes[::2] += 1
    pieces = _between(text, quotes)
    if text[: quotes[0] - 1].strip() != b"[" or text[quotes[-1] + 1 :].strip() != b"]":
        return None
    lengths, lasts = quotes[2::2] - quotes[1:-1:2], np.frombuffer(text, np.uint8).take(quotes[2::2] - 2)
    compact = (lengths == len('","')) | ((lengths == len('", "')) & (lasts == ord(" ")))
    if not compact.all():  # a list or an object among the strings cannot open in a compact joint
        joints = pc.ascii_trim(pieces.take(np.arange(1, len(pieces), 2)), '"' + _SPACE)
        if not pc.all(pc.equal(joints, ",")).as_py():
            return None
    return pieces.take(np.arange(0, len(pieces), 2, dtype=np.int32))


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
