"""Bytes to a Request, and an Answer to bytes."""

from collections.abc import Mapping
from typing import Any

from foldwise import media
from foldwise.answer import Answer, Shape
from foldwise.errors import InvalidRequestError
from foldwise.formats import arrow, csv, json
from foldwise.formats.body import decompress, to_utf8
from foldwise.formats.codec import Codec, Pieces, Source
from foldwise.formats.selection import Selection as Selection
from foldwise.formats.tables import answer_table as answer_table
from foldwise.limits import Limits
from foldwise.options import Call
from foldwise.request import Request

CODECS: dict[str, Codec] = {
    media.JSON: json.CODEC,
    media.CSV: csv.CODEC,
    media.PARQUET: arrow.codec(media.PARQUET),
    media.ARROW: arrow.codec(media.ARROW),
    media.ARROW_FILE: arrow.codec(media.ARROW_FILE),
}
assert CODECS.keys() == media.KINDS.keys()


def read(call: Call, body: bytes, form: media.Format, options: Mapping[str, Any], limits: Limits) -> Request:
    """`options` come from outside the body. With a table, their column fields name its columns."""
    body = decompress(body, form.compression, limits)
    if not media.KINDS[form.media_type].is_binary:
        body = to_utf8(body, form.charset)
    return CODECS[form.media_type].read(Source(call, body, options, limits))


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
    return "summary" if media_type == media.HTML else CODECS[media_type].shape


def write(answer: Answer, media_type: str) -> Pieces:
    if media_type == media.HTML:
        from foldwise.formats.report import render  # the templates are seldom needed

        return iter([render(answer).encode()])
    return CODECS[media_type].write(answer)
