"""multipart/form-data, as `curl -F` sends it."""

from dataclasses import dataclass, field

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from foldwise.errors import TooLargeError, UnreadableError

_MOST_FIELDS = 1000


@dataclass
class FormField:
    headers: dict[bytes, bytes] = field(default_factory=dict)
    pieces: list[memoryview | bytes] = field(default_factory=list)

    def _parameter(self, name: bytes) -> str | None:
        value = parse_options_header(self.headers.get(b"content-disposition"))[1].get(name)
        return None if value is None else value.decode(errors="replace")

    @property
    def name(self) -> str:
        return self._parameter(b"name") or ""

    @property
    def file(self) -> str | None:
        return self._parameter(b"filename")

    @property
    def content_type(self) -> str:
        return self.headers.get(b"content-type", b"").decode("latin-1")

    @property
    def body(self) -> bytes:
        return b"".join(self.pieces)


def read_form(body: bytes, boundary: str | None) -> list[FormField]:
    fields: list[FormField] = []
    header: list[bytes] = [b"", b""]
    ended = []

    def begin() -> None:
        if len(fields) == _MOST_FIELDS:
            raise TooLargeError("too_many_columns", None, f"The form has over {_MOST_FIELDS:,} fields. Send fewer.")
        fields.append(FormField())

    def in_name(data: bytes, start: int, stop: int) -> None:
        header[0] += data[start:stop]

    def in_value(data: bytes, start: int, stop: int) -> None:
        header[1] += data[start:stop]

    def end_header() -> None:
        fields[-1].headers[header[0].lower()] = header[1]
        header[:] = b"", b""

    def in_body(data: bytes, start: int, stop: int) -> None:
        fields[-1].pieces.append(memoryview(data)[start:stop])

    try:
        MultipartParser(
            boundary or "",
            {
                "on_part_begin": begin,
                "on_header_field": in_name,
                "on_header_value": in_value,
                "on_header_end": end_header,
                "on_part_data": in_body,
                "on_end": lambda: ended.append(True),
            },
        ).write(body)
    except (FormParserError, UnicodeError):
        ended.clear()
    if not ended:  # the parser itself says nothing of a body that is cut short
        detail = "The multipart body is cut short or malformed. Let curl -F, or your HTTP library, set Content-Type."
        raise UnreadableError("invalid_form", None, detail)
    return fields
