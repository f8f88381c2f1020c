"""A call on a file, with its results written to files and to the terminal: the work of the command line."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foldwise import formats, media
from foldwise.answer import Answer, violations_of
from foldwise.errors import InvalidRequestError, UnsupportedFormatError
from foldwise.formats.query import read_options
from foldwise.formats.summary import summarize
from foldwise.limits import IN_PROCESS
from foldwise.notices import likely_mistakes
from foldwise.options import JSON_OPTIONS, Call
from foldwise.python.calls import Calls
from foldwise.request import Request
from foldwise.wording import quote

_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}


def run_on_file(
    call: Call,
    *,
    file: str,
    pairs: list[tuple[str, str]],
    out: str | None,
    as_json: bool,
    report: str | None,
    strict: bool,
    charset: str,
    url: str | None,
) -> int:
    """Return the exit code."""
    targets = [(path, kind) for path, kind in [(out, _answer_type(out)), (report, media.HTML)] if path]
    if as_json:
        targets.append(("-", media.JSON))
    _check_targets(file, [path for path, _ in targets])
    options = read_options(call, [(name, _from_file(name, text)) for name, text in pairs])
    with _progress() as show:
        show("Reading")
        body = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        request = formats.read(call, body, _format_of(Path(file), body, charset), options, IN_PROCESS)
        del body
        for _, media_type in targets:
            formats.check_row_numbers(call, request, media_type)
        show("Splitting" if call == "folds" else "Checking")
        answer = _answer(call, request, url)
        if strict:
            _refuse_likely_mistakes(answer)
        for path, media_type in targets:
            show("" if path == "-" else "Writing")  # standard output may be the same terminal
            _write(answer, path, media_type)
    if not as_json:
        print(summarize(answer), file=sys.stderr if "-" in (out, report) else sys.stdout)
    return 1 if violations_of(answer) else 0


def _refuse_likely_mistakes(answer: Answer) -> None:
    """A leak keeps its own exit code and its report."""
    mistakes = likely_mistakes(answer.body["warnings"])
    if mistakes and not violations_of(answer):
        said = " ".join(f"{code}: {message}" for code, message in mistakes.items())
        detail = f"--strict stops at these warnings, and nothing was written. {said}"
        raise InvalidRequestError("strict_warning", None, detail, warnings=answer.body["warnings"])


def _answer(call: Call, request: Request, url: str | None) -> Answer:
    if url is None:
        return Calls().answer(call, request)
    from foldwise.python.client import Client

    with Client(url, token=os.environ.get("FOLDWISE_TOKEN")) as client:
        return client.answer(call, request)


def _from_file(name: str, text: str) -> str:
    return Path(text[1:]).read_text("utf-8-sig", "replace") if name in JSON_OPTIONS and text.startswith("@") else text


def _format_of(path: Path, body: bytes, charset: str) -> media.Format:
    compression = _COMPRESSIONS.get(path.suffix.lower())
    ending = (path.with_suffix("") if compression else path).suffix.lower()
    if ending in (".xls", ".xlsx", ".ods"):
        raise UnsupportedFormatError("unsupported_format", None, "Workbooks are not read. Save the sheet as CSV.")
    media_type = media.ENDINGS.get(ending, media.CSV)
    if media_type == media.ARROW_FILE and body.startswith(b"\xff\xff\xff\xff"):  # streams are saved as .arrow too
        media_type = media.ARROW
    return media.Format(media_type, charset.lower(), compression)


def _answer_type(path: str | None) -> str:
    ending = ".csv" if path in (None, "-") else Path(path or "").suffix.lower()
    if ending not in media.ENDINGS:
        detail = f"The ending of {quote(path)} names no format. Use one of {' '.join(media.ENDINGS)}."
        raise UnsupportedFormatError("unsupported_format", "out", detail)
    return media.ENDINGS[ending]


def _check_targets(source: str, paths: list[str]) -> None:
    places = [path if path == "-" else Path(path).resolve() for path in paths]
    if len(set(places)) < len(places) or Path(source).resolve() in places:
        detail = "An output would overwrite the input or another output. Give each a file of its own."
        raise InvalidRequestError("invalid_option", "out", detail)


def _write(answer: Answer, path: str, media_type: str) -> None:
    pieces = formats.write(answer, media_type)
    if path == "-":
        sys.stdout.buffer.writelines(pieces)
        if media_type == media.JSON:
            sys.stdout.buffer.write(b"\n")
        return
    with open(path, "wb") as file:
        file.writelines(pieces)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """The current step, on one line that is wiped at the end, when a person is watching."""
    shown = ""

    def show(step: str) -> None:
        nonlocal shown
        if sys.stderr.isatty() and step != shown:
            print(f"\r{' ' * len(shown)}\r{step}", end="", file=sys.stderr, flush=True)
            shown = step

    try:
        yield show
    finally:
        show("")
