"""Patterns for the pieces of paths and names that could be ids."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.suspicions.cells import text_codes

_MOST_PLACES = 8  # counted from either end
_BREAKS = "/\\_. :|=#@-"  # the hyphen comes last, where a class of characters takes it as it is
_FAMILIES = (  # each takes how many pieces to pass; of those that cut alike, the first is kept
    r"^(?:.*{slash})?(?:{token}{seam}+){n}({token})(?:{seam}{name}*)?$",  # in the file's name
    r"({name}+)(?:{slash}{name}*){n}$",  # a folder, from the end
    r"^{slash}?(?:{token}{gap}){n}({token})",
    r"({token})(?:{gap}{token}){n}$",
    r"^(?:.*{slash})?(?:{letter}*\d+{letter}){n}{letter}*(\d+){name}*$",  # digits among letters, as in p12s3
    r"^(?:.*{slash})?((?:{token}{seam}+){n}{token}){seam}{name}*$",  # the start of the file's name
    r"^(?:.*{slash})?({name}+?)(?:{seam}+{token}){n}$",  # the name less its last pieces
    r"^(.+)(?:{slash}{name}*){n}$",  # the start of the path
)
_ANY_FOLDERS = "^(?:.*/)?"
_NEVER = re.compile(r"\(\?:[^()]*\)\{0\}")


def extract(texts: pa.Array, pattern: str) -> pa.Array:
    """Null where the pattern finds nothing."""
    if pattern.startswith(_ANY_FOLDERS):  # RE2 is several times as fast if it knows how many folders to pass
        depth = pc.max(pc.count_substring(texts[:1], "/")).as_py() or 0
        found = _capture(texts, pattern.replace(_ANY_FOLDERS, f"^(?:[^/]*/){{{min(depth, _MOST_PLACES)}}}"))
        if found.null_count == texts.null_count:
            return found
    return _capture(texts, pattern)


def _capture(texts: pa.Array, pattern: str) -> pa.Array:
    head, _, tail = pattern.replace("(?:", "\0").partition("(")
    named = f"{head}(?P<id>{tail}".replace("\0", "(?:")
    return pc.extract_regex(texts, named).flatten()[0]


def patterns(texts: pa.Array) -> list[str]:
    """A pattern for each different piece that all of `texts` have."""
    parts = _parts(texts)
    seen = [texts]
    found = []
    for family in _FAMILIES:
        for place in range(_MOST_PLACES):
            pattern = _NEVER.sub("", family.format(n=f"{{{place}}}", **parts)).replace("{1}", "")
            pieces = extract(texts, pattern)
            if pieces.null_count:
                break
            if not any(map(pieces.equals, seen)) and text_codes(pieces).any():
                seen.append(pieces)
                found.append(pattern)
    return found


def _parts(texts: pa.Array) -> dict[str, str]:
    """Only the breaks that occur are named, so that a pattern is short enough to read."""
    used = set("".join(texts.to_pylist())) | {"/", "."}
    breaks = "".join(mark for mark in _BREAKS if mark in used).replace("\\", "\\\\")
    slashes = r"/\\" if "\\" in used else "/"
    return {
        "token": f"[^{breaks}]+",
        "gap": f"[{breaks}]+",
        "seam": f"[{breaks.removeprefix(slashes)}]",
        "slash": f"[{slashes}]" if "\\" in used else "/",
        "name": f"[^{slashes}]",
        "letter": rf"[^\d{slashes}]",
    }
