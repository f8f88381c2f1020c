"""Bytes to a Request, and an Answer to bytes."""

from collections.abc import Iterator, Mapping
from typing import Any

from foldwise import media
from foldwise.answer import Answer, Shape
from foldwise.errors import InvalidRequestError
from foldwise.formats import arrow, csv, json
from foldwise.formats.body import decompress, to_utf8
from foldwise.formats.selection import Selection
from foldwise.formats.tables import answer_table
from foldwise.limits import Limits
from foldwise.options import Call
from foldwise.request import Request


def read(call: Call, body: bytes, form: media.Format, options: Mapping[str, Any], limits: Limits) -> Request:
    """`options` come from outside the body. With a table, their column fields name its columns."""
    body = decompress(body, form.compression, limits)
    if form.media_type == media.JSON:
        return json.read(call, to_utf8(body, form.charset), options, limits)
    if form.media_type == media.CSV:
        return csv.read(to_utf8(body, form.charset), Selection.of(call, options), limits)
    return arrow.read(call, body, form.media_type, options, limits)


def check_row_numbers(call: Call, request: Request, media_type: str) -> None:
    """Refuse a request or an answer by row number, if other programs would number the rows differently."""
    if request.blank_line is None:
        return
    options = request.options
    lists_rows = call == "folds" and options.get("output") in (None, "splits", "folds") and media_type != media.HTML
    if lists_rows or options.get("links") or options.get("splits"):
        detail = (
            f"Line {request.blank_line} has only separators. pandas and R count it as a row and other readers do not, "
            "so row numbers after it could name the wrong rows. Remove such lines"
        )
        remedy = ', or ask for the folds by id with `"output": "groups"`.' if lists_rows else "."
        raise InvalidRequestError("blank_row", None, detail + remedy, line=request.blank_line)


def shape_of(media_type: str) -> Shape:
    return "lists" if media_type == media.JSON else "table" if media_type in media.TABLES else "summary"


def write(answer: Answer, media_type: str) -> Iterator[bytes | memoryview]:
    """The answer in pieces, each made only when it is asked for."""
    if media_type == media.JSON:
        return json.write(answer)
    if media_type == media.HTML:
        from foldwise.formats.report import render  # the templates are seldom needed

        return iter([render(answer).encode()])
    table = answer_table(answer)
    return csv.write(table) if media_type == media.CSV else arrow.write(table, media_type, answer.body)
