"""A caller's values in a message: cut short, quoted and listed."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


def shorten(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quote(value: object) -> str:
    """A caller's value, cut short, for a message."""
    if isinstance(value, int) and value.bit_length() > 1000:
        return "a huge number"
    return repr(shorten(value)) if isinstance(value, str) else shorten(repr(value))


def some(values: Sequence[Any] | Any, most: int = 5) -> str:
    """The first few of `values` in prose: `4 and 5`, or `1, 2, 3, 4, 5 and 70 more`."""
    shown = [quote(value.item() if hasattr(value, "item") else value) for value in values[:most]]
    if len(values) > most:
        shown.append(f"{len(values) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def rows_text(rows: Sequence[int] | Any) -> str:
    return f"row{'s' if len(rows) > 1 else ''} {some(rows)}"


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that suggests the closest valid name, if one is close."""
    by_folded = {choice.casefold(): choice for choice in valid}
    matches = get_close_matches(shorten(name).casefold(), by_folded, n=1, cutoff=0.55)
    return f" Did you mean {quote(by_folded[matches[0]])}?" if matches else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def percent(share: float) -> str:
    """With enough digits that a small share is not 0%."""
    return f"{share:.1%}" if share >= 0.001 or not share else f"{100 * share:.1g}%"
