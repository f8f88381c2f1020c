"""A request from one input or several: bodies, files of a form, or files on disk."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from foldwise import media
from foldwise.errors import InvalidRequestError, UnsupportedFormatError
from foldwise.formats.body import decompress, to_utf8
from foldwise.formats.codec import Source
from foldwise.formats.codecs import CODECS
from foldwise.formats.query import merge, read_options
from foldwise.given.joining import Named, about_table, join
from foldwise.given.settle import settle
from foldwise.limits import Limits
from foldwise.options import JSON_OPTIONS, Call
from foldwise.request import Request

Read = Callable[[Call, Mapping[str, Any]], Request]  # with a table, the options' column fields name its columns


class Input(NamedTuple):
    name: str
    file: str | None
    read: Read


def read(call: Call, body: bytes, form: media.Format, options: Mapping[str, Any], limits: Limits) -> Request:
    """`options` come from outside the body."""
    if form.media_type == media.MULTIPART:
        return _read_form(call, decompress(body, form.compression, limits), form, options, limits)
    return settle(call, read_body(body, form, limits, call, options), limits)


def read_body(body: bytes, form: media.Format, limits: Limits, call: Call, options: Mapping[str, Any]) -> Request:
    body = decompress(body, form.compression, limits)
    had_bom = body.startswith(codecs.BOM_UTF8)
    if not form.is_binary:
        body = to_utf8(body, form.charset)
    return CODECS[form.media_type].read(Source(call, body, options, limits, had_bom))


def read_inputs(
    call: Call,
    inputs: Sequence[Input],
    options: Mapping[str, Any],
    limits: Limits,
    stored: Input | None = None,
    *,
    as_parts: bool,
) -> Request:
    """`stored` is a table of earlier folds."""
    if as_parts:
        if call == "scores":
            raise InvalidRequestError("invalid_request", "parts", "/scores takes one table. Join the files first.")
        request = join([Named(one.name, one.file, _about(one, call, options)) for one in inputs])
    else:
        request = inputs[0].read(call, options) if inputs else Request(options=dict(options))
    if stored is None:
        return settle(call, request, limits)
    if call != "folds" or request.options.get("pinned") is not None:
        raise InvalidRequestError("invalid_option", "pinned", "`pinned` goes once, and only to /folds. Leave it out.")
    return settle(call, request, limits, partial(_about, stored, "verify"))


def _about(one: Input, call: Call, options: Mapping[str, Any]) -> Request:
    with about_table(one.file or one.name):
        return one.read(call, options)


def is_json_option(name: str, body: bytes, form: media.Format) -> bool:
    """Whether a file is an option's own JSON. For `pinned`, it can be a table."""
    if name != "pinned":
        return name in JSON_OPTIONS
    text = body[:200].removeprefix(codecs.BOM_UTF8).lstrip()
    is_records = text.startswith(b"[") and text[1:].lstrip().startswith(b"{")
    return form.media_type != media.JSON_LINES and text.startswith((b"{", b"[")) and not is_records


def _read_form(call: Call, body: bytes, form: media.Format, outside: Mapping[str, Any], limits: Limits) -> Request:
    """`data` is the table, `pinned` the earlier folds, and any other file a part. Other fields are options."""
    from foldwise.formats.multipart import read_form

    inputs: list[Input] = []
    pairs, stored, n_bytes = [], None, 0
    as_parts = False
    for field in read_form(body, form.boundary):
        if field.file is None:
            pairs.append((field.name, to_utf8(field.body, "utf-8").decode()))
            continue
        content = field.body
        own = media.Format.of_file(field.file, content, _declared(field.content_type))
        content, own = decompress(content, own.compression, limits), replace(own, compression=None)
        limits.check_body(n_bytes := n_bytes + len(content))
        one = Input(
            field.file if field.name == "data" else field.name, field.file, partial(read_body, content, own, limits)
        )
        if is_json_option(field.name, content, own):
            pairs.append((field.name, to_utf8(content, own.charset).decode()))
        elif field.name == "pinned" and stored is None:
            stored = one
        else:
            as_parts = bool(inputs) or field.name != "data"
            inputs.append(one)
    options = merge(read_options(call, pairs), outside)
    return read_inputs(call, inputs, options, limits, stored, as_parts=as_parts)


def _declared(content_type: str) -> media.Format:
    """curl calls most files application/octet-stream or text/plain, which says only their charset."""
    _, mark, parameters = content_type.partition(";")
    try:
        declared = media.Format.from_headers(content_type, "")
    except UnsupportedFormatError:
        declared = None
    if declared and media.bare(content_type) and declared.media_type in media.KINDS:
        return declared
    return media.Format.from_headers(media.CSV + mark + parameters, "")
