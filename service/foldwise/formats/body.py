"""Undoing compression and charsets, within the body limit."""

import codecs

import pyarrow as pa

from foldwise.errors import UnreadableError, UnsupportedFormatError
from foldwise.limits import MIB, Limits
from foldwise.wording import quote


def decompress(body: bytes, compression: str | None, limits: Limits) -> bytes:
    if compression is None:
        return body
    pieces, size = [], 0
    try:
        with pa.CompressedInputStream(pa.BufferReader(body), compression) as stream:
            while piece := stream.read(MIB):
                size += len(piece)
                limits.check_body(size)
                if 2 * size <= limits.memory_bytes:  # past that, only the size is still of interest
                    pieces.append(piece)
    except OSError:
        detail = f"The body is not whole {compression} data. Send it again, or correct Content-Encoding."
        raise UnreadableError("invalid_compression", None, detail) from None
    limits.reserve(2 * size)
    return b"".join(pieces)


def to_utf8(body: bytes, charset: str) -> bytes:
    """The text in UTF-8, without a byte order mark."""
    try:
        if charset != "utf-8" or not body.isascii():
            body = body.decode(charset).encode()
    except UnicodeDecodeError as error:
        line = body[: error.start].decode(charset, "replace").count("\n") + 1
        detail = (
            f"Line {line} has bytes that are not {charset} text. Save the file as UTF-8, or declare its charset, as in "
            "`Content-Type: text/csv; charset=windows-1252` (or utf-16; `--charset` on the command line). "
            "A compressed body needs Content-Encoding, and Parquet or Arrow its own Content-Type."
        )
        raise UnreadableError("invalid_charset", None, detail, line=line) from None
    except (LookupError, ValueError):
        detail = f"The body cannot be read in the charset {quote(charset)}. Use one such as utf-8 or windows-1252."
        raise UnsupportedFormatError("unsupported_format", "Content-Type", detail) from None
    return body.removeprefix(codecs.BOM_UTF8)
