"""Different texts of one value: a number with zeros before it, or an instant in another zone or layout.

`balance: "hash"` takes an id as it is written, so these are matched in a step of their own, after the hash's text.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.dataset.columns import as_text, mask_of
from foldwise.dataset.texts import holds_any

_STEM = re.compile(r"(\D*[^\W\d]\D*)[0-9]+")
_MOMENT = r"(?i)^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_ZONE = r" ?(Z|UTC|[-+]\d\d(:?\d\d)?)"


def may_be_respelled(texts: pa.Array) -> bool:
    """A quick look at distinct texts, shortest first. False if `respell` could neither merge nor reorder them."""
    if not len(texts):
        return False
    if holds_any(texts, b":"):
        return True
    first, last = texts[0].as_py(), texts[-1].as_py()
    if len(first.encode()) == len(last.encode()) and "." not in first + last:
        return False
    starts = ["0", "-0", *(f"{stem[1]}0" for stem in [_STEM.fullmatch(first)] if stem)]
    longer = texts[1:] if first in starts else texts  # a lone 0 is no padding
    return any(pc.any(pc.starts_with(longer, start)).as_py() for start in starts)


def stem_of(texts: pa.Array) -> str:
    """The word before the number, if every text is that word and a number: the `p` of p07 and p12.

    Only then are zeros inside an id padding. Among other ids, as in hexadecimal, a01 and a1 differ.
    """
    stem = _STEM.fullmatch(texts[0].as_py()) if len(texts) else None
    return stem[1] if stem and _all_match(texts, rf"^{_literal(stem[1])}\d+$") else ""


def respell(texts: pa.Array, stems: Iterable[str]) -> pa.Array:
    """One text for each value. Zeros go from the front of a number that follows one of `stems`."""
    if holds_any(texts, b":"):
        texts = _in_utc(_in_utc(texts, f"{_MOMENT}$", None), f"{_MOMENT}{_ZONE}$", "UTC")
    for stem in stems:
        front = _literal(stem) if stem else "-?"
        texts = pc.replace_substring_regex(texts, rf"^({front})0+(\d+)(\.0+)?$", r"\1\2")
    return texts


def are_all_values(texts: pa.Array, stem: str) -> bool:
    """Whether the texts are all whole numbers or all dates, and so have an order apart from their spelling."""
    return _all_match(texts, rf"^{_literal(stem)}-?\d+$") or _all_match(texts, r"^\d{4}-\d\d-\d\d")


def _in_utc(texts: pa.Array, pattern: str, zone: str | None) -> pa.Array:
    chosen = mask_of(pc.match_substring_regex(texts, pattern))
    if not chosen.any():
        return texts
    iso = pc.replace_substring(pc.ascii_upper(texts.filter(chosen)), "UTC", "Z")
    iso = pc.replace_substring_regex(iso, " ([-+Z])", r"\1")
    for unit in ("us", "ns"):
        with suppress(pa.ArrowInvalid):  # what is not in the calendar stays text
            return pc.replace_with_mask(texts, chosen, as_text(iso.cast(pa.timestamp(unit, zone))).cast(texts.type))
    return texts


def _literal(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in (texts[-8:], texts))
