"""Bytes to a Request, and an Answer to bytes."""

from foldwise import media
from foldwise.answer import Answer, Shape, SplitsChecked, SplitsMade, back_of
from foldwise.errors import InvalidRequestError
from foldwise.formats import arrow, csv, json
from foldwise.formats.body import decompress, to_utf8
from foldwise.formats.codec import Codec, Outline, Pieces, Source, made
from foldwise.formats.codecs import CODECS
from foldwise.formats.reading import read
from foldwise.limits import Limits
from foldwise.options import Call
from foldwise.request import Request

__all__ = [
    "Codec",
    "Limits",
    "Source",
    "arrow",
    "check_row_numbers",
    "csv",
    "decompress",
    "json",
    "outline",
    "read",
    "shape_of",
    "shows_leaks",
    "to_utf8",
    "write",
]


def check_row_numbers(call: Call, request: Request, media_type: str) -> None:
    """Refuse a request or an answer by row number, if other programs would number the rows differently."""
    if request.blank_line is None:
        return
    options = request.options
    lists_rows = (
        call in ("folds", "repair") and options.get("output") in (None, "splits", "folds") and media_type != media.HTML
    )
    if lists_rows or options.get("output") == "rows" or options.get("links") or options.get("splits"):
        detail = (
            f"Line {request.blank_line} has only separators. pandas and R count it as a row and other readers do not, "
            "so row numbers after it could name the wrong rows. Remove such lines"
        )
        remedy = ', or ask for the table itself with `"output": "table"`.' if lists_rows else "."
        raise InvalidRequestError("blank_row", None, detail + remedy, line=request.blank_line)


def shape_of(media_type: str) -> Shape:
    return "summary" if media_type == media.HTML else CODECS[media_type].shape


def write(answer: Answer, media_type: str) -> Pieces:
    return made(outline(answer, media_type))


def outline(answer: Answer, media_type: str) -> Outline:
    if media_type == media.HTML:
        from foldwise.formats.report import render  # the templates are seldom needed

        return iter([render(answer).encode()])
    back = back_of(answer)
    if isinstance(answer, SplitsMade) and back:
        added = answer.added  # a clash of names must be refused before the first byte
        if back.original.media_type == media_type and (pieces := back.original.rewrite(added, answer.only_rows)):
            return pieces
    return CODECS[media_type].write(answer)


def shows_leaks(answer: Answer, media_type: str) -> bool:
    """Whether a leak is answered in this type, and not as a problem document."""
    lists_rows = isinstance(answer, SplitsChecked) and answer.output == "rows"
    return media_type == media.HTML or (lists_rows and media_type in media.TABLES)
