"""Patterns for the pieces of paths and names that could be ids."""

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.suspicions.cells import text_codes

_MOST_PLACES = 8  # counted from either end
_BREAK = r"[/\\_. :|=#@-]"
_TOKEN = r"[^/\\_. :|=#@-]+"
_FOLDERS = r"(?:.*[/\\])?"
_FAMILIES = (  # each takes how many pieces to pass; of those that cut alike, the first is kept
    rf"^{_FOLDERS}(?:{_TOKEN}{_BREAK}+){{%d}}({_TOKEN})[^/\\]*$",  # in the file's name
    r"([^/\\]+)(?:[/\\][^/\\]*){%d}$",  # a folder, from the end
    rf"^{_BREAK}*(?:{_TOKEN}{_BREAK}+){{%d}}({_TOKEN})",
    rf"({_TOKEN})(?:{_BREAK}+{_TOKEN}){{%d}}$",
    rf"^{_FOLDERS}(?:[^\d/\\]*\d+[^\d/\\]){{%d}}[^\d/\\]*(\d+)[^/\\]*$",  # digits among letters, as in p12s3
    rf"^{_FOLDERS}((?:{_TOKEN}{_BREAK}+){{%d}}{_TOKEN}){_BREAK}[^/\\]*$",  # the start of the file's name
    rf"^{_FOLDERS}([^/\\]+?)(?:[_. -][^/\\_. -]+){{%d}}$",  # the name less its last pieces
    r"^(.+)(?:[/\\][^/\\]*){%d}$",  # the start of the path
)


def extract(texts: pa.Array, pattern: str) -> pa.Array:
    """Null where the pattern finds nothing."""
    head, _, tail = pattern.replace("(?:", "\0").partition("(")
    named = f"{head}(?P<id>{tail}".replace("\0", "(?:")
    return pc.extract_regex(texts, named).flatten()[0]


def patterns(texts: pa.Array) -> list[str]:
    """A pattern for each different piece that all of `texts` have."""
    seen = [texts]
    found = []
    for family in _FAMILIES:
        for place in range(_MOST_PLACES):
            pattern = (family % place).replace("{1}", "")
            pieces = extract(texts, pattern)
            if pieces.null_count:
                break
            if not any(map(pieces.equals, seen)) and text_codes(pieces).any():
                seen.append(pieces)
                found.append(pattern)
    return found
