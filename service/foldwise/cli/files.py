"""A call on a file, with its results written to files and to the terminal: the work of the command line."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from foldwise import formats, media
from foldwise.answer import Answer, TableInspected, violations_of
from foldwise.cli.targets import Target, answer_type, check_targets, write_all
from foldwise.cli.wording import command_line, in_flags
from foldwise.errors import InvalidRequestError
from foldwise.formats.body import decompress
from foldwise.formats.paths import input_at, load
from foldwise.formats.query import read_options
from foldwise.formats.reading import Input, is_json_option, read_inputs
from foldwise.formats.summary import summarize
from foldwise.limits import IN_PROCESS
from foldwise.notices import likely_mistakes
from foldwise.options import JSON_OPTIONS, Call
from foldwise.python.calls import Calls
from foldwise.request import Request


def run_on_files(
    call: Call,
    *,
    files: list[str],
    pairs: list[tuple[str, str]],
    out: str | None,
    as_json: bool,
    report: str | None,
    strict: bool,
    charset: str,
    url: str | None,
) -> int:
    """Return the exit code."""
    targets = [Target(path, kind) for path, kind in [(out, answer_type(out)), (report, media.HTML)] if path]
    if as_json:
        targets.append(Target("-", media.JSON))
    inputs = [_input(word, charset) for word in files]
    options, stored = _options(call, pairs, charset)
    if any(target.is_per_part for target in targets):
        options = _for_files_per_part(call, options)
    sources = [one.file for one in [*inputs, stored] if one and one.file]
    check_targets(sources, [target.path for target in targets])
    with _progress() as show:
        show("Reading")
        request = read_inputs(call, inputs, options, IN_PROCESS, stored, as_parts=len(inputs) > 1)
        for target in targets:
            formats.check_row_numbers(call, request, target.media_type)
        show("Splitting" if call in ("folds", "repair") else "Checking")
        answer = _answer(call, request, url)
        if strict:
            _refuse_likely_mistakes(answer)
        show("" if "-" in (target.path for target in targets) else "Writing")  # standard output may be the terminal
        written = write_all(answer, targets, sources)
    if not as_json:
        lines = [summarize(answer, in_flags), *(f"wrote {path}" for path in written)]
        if isinstance(answer, TableInspected) and (suggested := answer.body["request"]):
            lines += ["", "To deal with these:", f"  {command_line(suggested, files, charset)}"]
        print("\n".join(lines), file=sys.stderr if "-" in (out, report) else sys.stdout)
    if isinstance(answer, TableInspected):
        return 1 if any(found["crosses_split"] for found in answer.body["findings"]) else 0
    return 1 if violations_of(answer) else 0


def _input(word: str, charset: str) -> Input:
    name, _, path = word.partition("=")
    if path and not Path(word).exists():
        return input_at(path, charset, name)
    return input_at(word, charset)


def _options(call: Call, pairs: list[tuple[str, str]], charset: str) -> tuple[dict[str, Any], Input | None]:
    """JSON options may be files. `pinned` may also be a table, which is returned beside them."""
    texts, stored = [], None
    for name, text in pairs:
        path = text.removeprefix("@")
        ending = PurePath(path).suffix.lower()
        is_json = text.lstrip().startswith(("{", "["))
        names_a_file = path != text or (
            not is_json and (ending in (*media.ENDINGS, *media.COMPRESSIONS) or "/" in path)
        )
        if name not in JSON_OPTIONS or not names_a_file:
            texts.append((name, text))
            continue
        if not Path(path).is_dir():
            body, form = load(path, charset)
            if is_json_option(name, body := decompress(body, form.compression, IN_PROCESS), form):
                texts.append((name, body.decode("utf-8-sig", "replace")))
                continue
        if stored or name != "pinned":
            raise InvalidRequestError("invalid_option", name, f"`{name}` takes one file. Give it once.")
        stored = input_at(path, charset)
    return read_options(call, texts), stored


def _for_files_per_part(call: Call, options: dict[str, Any]) -> dict[str, Any]:
    if call not in ("folds", "repair") or options.get("output", "table") != "table":
        detail = "{part} in the name of a file is for the rows of a table that is split. Leave out it, or `output`."
        raise InvalidRequestError("invalid_option", "out", detail)
    return options | {"output": "table"}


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
