"""Ids that stand inside names, such as the 12 of scans/patient12/a.png. Arrow's RE2 matches in linear time."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.errors import InvalidRequestError
from foldwise.values.columns import Column, as_text, mask_of
from foldwise.wording import nearest, quote, shorten

Patterns = str | list[str] | dict[str, str] | None

_LONGEST = 1000
# An escape, a quoted run or a class of characters, in which a bracket opens nothing; or the opening of a capture group.
_PIECE = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*+\]|(\((?!\?)|\(\?P?<(\w+)>)")


def extract_ids(keys: list[Column], patterns: Patterns, *, lenient: bool = False) -> list[Column]:
    """A key for each capture group. If `lenient`, a value that does not match is taken to be an id already."""
    if patterns is None:
        return keys
    by_key = _by_key([key.name for key in keys], patterns)
    return [found for key in keys for found in _extract(key, by_key.get(key.name), lenient)]


def _by_key(names: list[str], patterns: str | list[str] | dict[str, str]) -> dict[str, str]:
    if not names:
        raise InvalidRequestError("missing_column", "groups", "`id_pattern` needs `groups`. Send that column too.")
    if isinstance(patterns, dict):
        if unknown := patterns.keys() - set(names):
            raise _refusal(f"names the key {quote(min(unknown))}, which `groups` lacks.{nearest(min(unknown), names)}")
        return patterns
    if isinstance(patterns, str):
        if len(names) > 1 and len(_named(patterns)[1]) > 1:
            raise _refusal("has several capture groups, for several keys. Give one pattern for each key, in order.")
        return dict.fromkeys(names, patterns)
    if len(patterns) != len(names):
        raise _refusal(f"has {len(patterns)} patterns for {len(names)} keys. Give one each; (.*) takes a whole id.")
    return dict(zip(names, patterns, strict=True))


def _named(pattern: str) -> tuple[str, list[str | None]]:
    """The pattern with a name for each capture group, as Arrow needs; and the names that the caller gave them."""
    if len(pattern) > _LONGEST:
        raise _refusal(f"is over {_LONGEST:,} characters long. Shorten it.")
    given: list[str | None] = []

    def name(piece: re.Match[str]) -> str:
        if not piece[1]:
            return piece[0]
        given.append(piece[2])
        return f"(?P<id{len(given)}>"

    return _PIECE.sub(name, pattern), given


def _extract(key: Column, pattern: str | None, lenient: bool) -> list[Column]:
    if pattern is None:
        return [key]
    named, given = _named(pattern)
    if not given:
        raise _refusal(f"is {quote(pattern)}, which has no capture group. Put brackets around the id: patient(\\d+).")
    texts = as_text(key.flat().values)
    try:
        matches = pc.extract_regex(texts, named).flatten()
    except (pa.ArrowInvalid, UnicodeError) as error:
        cause = shorten(str(error).removeprefix("Invalid regular expression: ").partition(":")[0])
        raise _refusal(f"is {quote(pattern)}, which RE2 cannot read: {cause}. It has no look-around.") from None
    keys = []
    for number, (ids, name) in enumerate(zip(matches, given, strict=True), 1):
        unmatched = ~mask_of(pc.greater(pc.binary_length(ids), 0))
        if unmatched.any():
            unmatched &= mask_of(pc.not_equal(pc.utf8_trim_whitespace(texts), ""))  # those are missing ids
            if lenient:
                ids = pc.if_else(unmatched, texts, ids)
            elif unmatched.any():
                remedy = "Widen the pattern, or correct the rows."
                key.refuse("id_unmatched", unmatched, f"a value in which {quote(pattern)} finds no id", remedy)
        own_name = key.name if len(given) == 1 else name or f"{key.name}_{number}"
        found = Column.of(key.field, own_name, ids.dictionary_encode())  # many names hold the same id
        assert found.positions is not None
        keys.append(replace(found, positions=key.spread(found.positions)))
    return keys


def _refusal(fault: str) -> InvalidRequestError:
    return InvalidRequestError("invalid_option", "id_pattern", f"`id_pattern` {fault}")
