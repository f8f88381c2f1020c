"""Options written as text: in a URL's query, or on the command line."""

from collections.abc import Iterable, Mapping
from typing import Any

import jiter

from foldwise.errors import InvalidRequestError
from foldwise.options import JSON_OPTIONS, MODELS, Call
from foldwise.wording import quote, shorten


def read_options(call: Call, pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Column fields, `cutoffs` and `id_pattern` may be repeated. Nested options are JSON. pydantic does the rest."""
    options: dict[str, Any] = {}
    patterns = []
    for name, text in pairs:
        if name in MODELS[call].columns:
            options.setdefault(name, []).append(text)
        elif name == "cutoffs":
            options.setdefault(name, []).extend(_json(name, text) if text.lstrip().startswith("[") else [text])
        elif name == "id_pattern" and not text.startswith(('{"', '["')):
            patterns.append(text)
        elif name == "pinned" and not text.lstrip().startswith(("{", "[")):  # the name of a column
            options = merge(options, {name: text})
        else:
            options = merge(options, {name: _json(name, text) if name in (*JSON_OPTIONS, "id_pattern") else text})
    if patterns:
        options = merge(options, {"id_pattern": patterns if len(patterns) > 1 else patterns[0]})
    return options


def merge(options: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    for name in options.keys() & more.keys():
        if str(options[name]) != str(more[name]):
            detail = f"{quote(name)} is given twice, as {quote(options[name])} and {quote(more[name])}. Give it once."
            raise InvalidRequestError("invalid_option", name, detail)
    return {**options, **more}


def parse_json(text: bytes) -> Any:
    """Unlike orjson, jiter keeps integers of any size exact, takes NaN, and can tell that a key is repeated."""
    try:
        return jiter.from_json(text, catch_duplicate_keys=True)
    except ValueError as error:
        if "duplicate key" in str(error):
            raise repeated_key(shorten(str(error).removeprefix("Detected ").rpartition(" at line")[0])) from None
        raise


def repeated_key(cause: str) -> InvalidRequestError:
    detail = (
        f"A JSON object gives a name twice, so one of its values would be lost: {cause}. Give each name once; "
        'several keys are written as "groups": {"patient": [...], "site": [...]}.'
    )
    return InvalidRequestError("repeated_key", None, detail)


def _json(name: str, text: str) -> Any:
    try:
        return parse_json(text.encode(errors="replace"))
    except InvalidRequestError:
        raise
    except ValueError as error:
        detail = f"`{name}` must be JSON, but {quote(text)} is not ({error}). In a URL, percent-encode it."
        raise InvalidRequestError("invalid_option", name, detail) from None
