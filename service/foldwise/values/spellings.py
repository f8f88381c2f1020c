"""Different texts of one value: a number with zeros before it, or an instant in another zone or layout.

`balance: "hash"` takes an id as it is written, so these are matched in a step of their own, after the hash's text.
"""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.values.columns import as_text, mask_of
from foldwise.values.texts import each_matches, holds_any

_STEM = re.compile(r"(\W*+[^\W\d]\D*+)[0-9]+")
_SAMPLE, _MOST_STEMS = 64, 4
_MOMENT = r"(?i)^\d{4}-\d\d-\d\d[ T]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?"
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
    starts = ["0", "-0", *(f"{stem}0" for stem in stems_of(texts))]
    longer = texts[1:] if first in starts else texts  # a lone 0 is no padding
    return any(pc.any(pc.starts_with(longer, start)).as_py() for start in starts)


def stems_of(texts: pa.Array) -> set[str]:
    """The usual words before the number, if most texts are a word and a number: the `p` of p07 and p12.

    Only then are zeros inside an id padding. Among other ids, as in hexadecimal, a01 and a1 differ.
    """
    sample = texts.take(np.linspace(0, len(texts) - 1, min(len(texts), _SAMPLE)).astype(np.intp)).to_pylist()
    stems = Counter(found[1] for found in map(_STEM.fullmatch, sample) if found).most_common(_MOST_STEMS)
    return {stem for stem, _ in stems} if 2 * sum(count for _, count in stems) > len(sample) else set()


def respell(texts: pa.Array, stems: Iterable[str]) -> pa.Array:
    """One text for each value. Zeros go from the front of a number that follows one of `stems`."""
    if holds_any(texts, b":"):
        texts = _in_utc(_in_utc(texts, f"{_MOMENT}$", None), f"{_MOMENT}{_ZONE}$", "UTC")
    for stem in stems:
        front = _literal(stem) if stem else "-?"
        texts = pc.replace_substring_regex(texts, rf"^({front})0+(\d+)(\.0+)?$", r"\1\2")
    return texts


def are_all_values(texts: pa.Array, stems: set[str]) -> bool:
    """Whether the texts are all whole numbers or all dates, and so have an order apart from their spelling."""
    numbered = any(each_matches(texts, rf"^{_literal(stem)}-?\d+$") for stem in stems)
    return numbered or each_matches(texts, r"^\d{4}-\d\d-\d\d")


def _in_utc(texts: pa.Array, pattern: str, zone: str | None) -> pa.Array:
    chosen = mask_of(pc.match_substring_regex(texts, pattern)).copy()
    if not chosen.any():
        return texts
    days = pc.utf8_slice_codeunits(texts.filter(chosen), 0, 10).dictionary_encode()
    chosen[chosen] = np.array(list(map(_is_in_calendar, days.dictionary.to_pylist()))).take(days.indices.to_numpy())
    iso = pc.replace_substring(pc.ascii_upper(texts.filter(chosen)), "UTC", "Z")
    iso = pc.replace_substring_regex(iso, " ([-+Z])", r"\1")
    for unit in ("us", "ns"):
        with suppress(pa.ArrowInvalid):
            return pc.replace_with_mask(texts, chosen, as_text(iso.cast(pa.timestamp(unit, zone))).cast(texts.type))
    return texts


def _is_in_calendar(day: str) -> bool:
    """MySQL's 0000-00-00 is not, and stays text."""
    try:
        return bool(date.fromisoformat(day))
    except ValueError:
        return False


def _literal(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)
