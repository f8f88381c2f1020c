"""The wire formats by name, and the headers that choose them."""

from dataclasses import dataclass
from email.message import Message
from functools import lru_cache
from pathlib import PurePath

from foldwise.errors import FoldwiseError, UnsupportedFormatError
from foldwise.wording import quote

JSON = "application/json"
CSV = "text/csv"
TSV = "text/tab-separated-values"
JSON_LINES = "application/x-ndjson"
PARQUET = "application/vnd.apache.parquet"
ARROW = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"
MULTIPART = "multipart/form-data"
HTML = "text/html"
PROBLEM = "application/problem+json"


@dataclass(frozen=True)
class Kind:
    """What the front process and the command must know of a format. Its code is in `formats.CODECS`."""

    name: str
    endings: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    is_table: bool = True
    is_binary: bool = False  # its size does not tell how large it decodes
    is_packed: bool = False  # it usually decodes to many times its size


KINDS = {
    kind.name: kind
    for kind in (
        Kind(JSON, (".json",), ("", "application/x-www-form-urlencoded"), is_table=False),  # curl's default
        Kind(CSV, (".csv",), ("application/csv",)),
        Kind(TSV, (".tsv", ".tab")),
        Kind(
            JSON_LINES, (".jsonl", ".ndjson"), ("application/jsonl", "application/jsonlines", "application/x-jsonlines")
        ),
        Kind(
            PARQUET,
            (".parquet", ".pq"),
            ("application/x-parquet", "application/parquet"),
            is_binary=True,
            is_packed=True,
        ),
        Kind(ARROW, (".arrows",), is_binary=True),
        Kind(ARROW_FILE, (".arrow", ".feather"), is_binary=True),
    )
}
TABLES = tuple(name for name, kind in KINDS.items() if kind.is_table)
ANSWERS = (*KINDS, HTML)
ENDINGS = {ending: name for name, kind in KINDS.items() for ending in kind.endings}
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}

_ALIASES = {alias: name for name, kind in KINDS.items() for alias in kind.aliases}
_ANYTHING = "*/*"
_ACCEPT_ALIASES = _ALIASES | {PROBLEM: JSON, "*": _ANYTHING}
_MOST_WISHES = 50
_CODINGS = {"": None, "identity": None, "gzip": "gzip", "x-gzip": "gzip", "zstd": "zstd"}


class NotAcceptableError(FoldwiseError):
    status = 406


@dataclass(frozen=True)
class Format:
    media_type: str
    charset: str = "utf-8"
    compression: str | None = None
    boundary: str | None = None  # between the files of a multipart body

    @property
    def is_packed(self) -> bool:
        return self.compression is not None or self.media_type == MULTIPART or KINDS[self.media_type].is_packed

    @property
    def is_binary(self) -> bool:
        return self.media_type == MULTIPART or KINDS[self.media_type].is_binary

    @classmethod
    def of_file(cls, name: str, body: bytes, declared: "Format") -> "Format":
        """By the file's ending, if that is a known one."""
        path = PurePath(name)
        compression = COMPRESSIONS.get(path.suffix.lower())
        ending = PurePath(path.stem if compression else name).suffix.lower()
        if ending in (".xls", ".xlsx", ".ods"):
            raise UnsupportedFormatError("unsupported_format", None, "Workbooks are not read. Save the sheet as CSV.")
        media_type = ENDINGS.get(ending, declared.media_type)
        if media_type == ARROW_FILE and body.startswith(b"\xff\xff\xff\xff"):  # streams are saved as .arrow too
            media_type = ARROW
        return cls(media_type, declared.charset, compression)

    @classmethod
    @lru_cache(maxsize=64)
    def from_headers(cls, content_type: str, content_encoding: str) -> "Format":
        name = bare(content_type)
        media_type = _ALIASES.get(name, name)
        if media_type not in (*KINDS, MULTIPART):
            known = ", ".join([*KINDS, MULTIPART])
            detail = f"The body's type {quote(name)} is unknown. Set Content-Type to one of {known}."
            raise UnsupportedFormatError("unsupported_format", "Content-Type", detail)
        coding = content_encoding.strip().lower()
        if coding not in _CODINGS:
            detail = f"The compression {quote(coding)} is unknown. Set Content-Encoding to gzip or zstd, or send none."
            raise UnsupportedFormatError("unsupported_format", "Content-Encoding", detail)
        charset = _parameter(content_type, "charset") or "utf-8"
        return cls(media_type, charset.lower(), _CODINGS[coding], _parameter(content_type, "boundary"))


def bare(media_type: str) -> str:
    """Without parameters, such as a charset."""
    return media_type.partition(";")[0].strip().lower()


@lru_cache(maxsize=64)
def negotiate(accept: str) -> str:
    """The answer type that an Accept header likes best. Between equals, one that it names beats a wildcard."""
    wishes = _wishes(accept)
    liked: dict[str, tuple[float, int, int]] = {}
    for position, (pattern, quality) in enumerate(wishes):
        for media_type in ANSWERS:
            ranges = [_ANYTHING, media_type.partition("/")[0] + "/*", media_type]
            if pattern in ranges and ranges.index(pattern) > liked.get(media_type, (0, -1))[1]:
                liked[media_type] = quality, ranges.index(pattern), -position
    if any(pattern == _ANYTHING and quality > 0 for pattern, quality in wishes):
        del liked[HTML]  # Java's HttpURLConnection lists it first without being asked to
    best = max(liked, key=liked.__getitem__, default=None)
    if best is None or not liked[best][0] > 0:
        detail = f"No answer has the type {quote(accept)}. Set Accept to one of {', '.join(ANSWERS)}."
        raise NotAcceptableError("not_acceptable", "Accept", detail)
    return best


@lru_cache(maxsize=64)
def takes_anything(accept: str) -> bool:
    return all(pattern == _ANYTHING for pattern, _ in _wishes(accept))


def _wishes(accept: str) -> list[tuple[str, float]]:
    """Each range of types in an Accept header, and its quality."""
    items = [item for item in accept.split(",") if bare(item)] or [_ANYTHING]
    return [(_ACCEPT_ALIASES.get(bare(item), bare(item)), _quality(item)) for item in items[:_MOST_WISHES]]


def _quality(item: str) -> float:
    try:
        return float(_parameter(item, "q") or 1)
    except ValueError:
        return 0.0


def _parameter(value: str, name: str) -> str | None:
    if ";" not in value:
        return None
    header = Message()
    header["Content-Type"] = value
    found = header.get_param(name)
    return found if isinstance(found, str) else None
