"""Ids become dense codes, in an order that depends on their text alone: shorter first, then by bytes.

That order is the numeric one for whole numbers, so they need not be turned into text.
"""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints, Mask, close_holes, first_rows, renumber
from foldwise.values.columns import MIXED, Column, as_text, from_integers, is_bytes, mask_of, to_values
from foldwise.values.spellings import are_all_values, may_be_respelled, respell, stems_of
from foldwise.values.texts import byte_order, holds_any, layout, may_open_with_a_number

_SPACE = " \t\n\r\v\f\u200b\ufeff"
_WHOLE_WITH_POINT = r"^(?:(-?[1-9]\d*)|-?(0))\.0+$"
_SCIENTIFIC = r"^-?[1-9]([.,]\d+)?[eE][-+]\d\d\d?$"  # how spreadsheets and R write large or small numbers
_ROUNDED = r"^\d[.,]\d{1,5}E\+1[1-9]$"  # a spreadsheet shows a long id by its first six digits


@dataclass(frozen=True)
class Ids:
    """`codes` has `count` for a row with no id. `sent[spellings]` is the column as it came."""

    name: str
    codes: Ints
    canonical: pa.Array
    spellings: Ints
    sent: pa.Array
    normalized: bool
    has_missing: bool = False
    merged: tuple[int, ...] = ()  # codes that several different ids were folded into
    respelled: bool = False  # whether some id has several of the texts that are hashed
    sizes: Ints | None = None  # each code's rows, if they were counted on the way

    @property
    def count(self) -> int:
        return len(self.canonical)

    @property
    def texts(self) -> pa.Array:
        """Each code's id as it is hashed and shown."""
        return self.canonical.cast(pa.large_string())

    @cached_property
    def stems(self) -> set[str]:
        """What stands before a number whose zeros are padding."""
        if not self.normalized or is_bytes(self.sent):
            return set()
        return {"", *stems_of(self.texts)}

    def comparable(self, stems: set[str]) -> pa.Array:
        """Each code's id as it is compared with those of another column."""
        if is_bytes(self.sent):
            rows = first_rows(self.codes, self.count + 1)[: self.count]
            return as_text(self.sent.take(self.spellings[rows]))
        return self.texts if pa.types.is_integer(self.canonical.type) else respell(self.texts, stems)

    def find(self, values: pa.Array) -> Ints:
        """The code of each of `values`: `count` for a missing one, and one more for one that is not among these ids."""
        if is_bytes(self.sent):
            values = as_text(values)
            places = pc.index_in(values.cast(pa.large_string()), value_set=self.comparable(set()))
            return np.where(mask_of(values.is_null()), self.count, pc.fill_null(places, self.count + 1).to_numpy())
        others = read_ids(Column("pinned", "pinned", values), normalize=self.normalized)
        stems = self.stems | others.stems
        places = pc.index_in(others.comparable(stems), value_set=self.comparable(stems))
        return np.asarray(np.append(pc.fill_null(places, self.count + 1).to_numpy(), self.count)[others.codes])

    def values(self, rows: Ints) -> list[Any]:
        return to_values(self.sent.take(self.spellings[rows]))

    def take(self, rows: Ints) -> "Ids":
        codes, used = renumber(self.codes.take(rows), self.count + 1)
        spellings = codes if self.spellings is self.codes else self.spellings.take(rows)
        named = used[used < self.count]
        sent = self.sent.take(used) if self.spellings is self.codes else self.sent
        canonical, has_missing = self.canonical.take(named), len(named) < len(used)
        return Ids(self.name, codes, canonical, spellings, sent, self.normalized, has_missing, (), self.respelled)


def read_ids(column: Column, *, normalize: bool) -> Ids:
    """With `normalize`, ids that differ only in case, surrounding space, Unicode form or padding get one code."""
    if column.positions is None and (ids := _of_close_numbers(column, normalize)):
        return ids
    column = column.distinct().flat()
    assert column.positions is not None
    if _largest_natural(column.values) is not None:
        distinct, ranks = np.unique(column.values.to_numpy(), return_inverse=True)
        return Ids(column.name, column.spread(ranks), pa.array(distinct), column.positions, column.values, normalize)
    spelled = _spell(column)
    exact = _plain_numbers(column, spelled)
    texts = exact
    if normalize and not (folded := _fold(exact)).equals(exact):
        texts = _plain_numbers(column, folded)
    ranks, canonical = _rank(texts)
    n_hashed = len(canonical)
    merged: tuple[int, ...] = ()
    if is_bytes(column.values):
        ranks, canonical = _by_bytes(spelled, texts, ranks, canonical)
    else:
        if may_be_respelled(canonical):
            ranks, canonical = _by_value(ranks, canonical, normalize)
        if normalize and len(canonical) < len(texts) and (texts is not exact or len(canonical) < n_hashed):
            _, first = np.unique(exact.dictionary_encode("encode").indices.to_numpy(), return_index=True)
            merged = tuple(np.flatnonzero(np.bincount(ranks[first])[: len(canonical)] > 1).tolist())
    ids = Ids(column.name, column.spread(ranks), canonical, column.positions, column.values, normalize)
    has_missing = bool((ranks == len(canonical)).any())
    return replace(ids, has_missing=has_missing, merged=merged, respelled=len(canonical) < n_hashed)


def _by_bytes(spelled: pa.Array, texts: pa.Array, ranks: Ints, canonical: pa.Array) -> tuple[Ints, pa.Array]:
    """Bytes have no case and no spaces, so those that only their texts made equal or blank are parted again."""
    marked = pc.replace_substring_regex(spelled, r"(?s)^(.)", r"b\1")
    parted, distinct = _rank(marked)
    if len(distinct) == len(canonical):
        return ranks, canonical
    return parted, texts.take(first_rows(parted, len(distinct) + 1)[: len(distinct)])


def _by_value(ranks: Ints, canonical: pa.Array, normalize: bool) -> tuple[Ints, pa.Array]:
    """One code for all the texts of a number or an instant. Each keeps its shortest text."""
    stems = {"", *stems_of(canonical)}
    compared = respell(canonical, stems if normalize else ())
    if compared.equals(canonical):
        return ranks, canonical
    places, distinct = _rank(compared)
    if len(distinct) == len(canonical) and not are_all_values(compared, stems):
        return ranks, canonical
    return np.append(places, len(distinct)).take(ranks), canonical.take(first_rows(places, len(distinct)))


def _of_close_numbers(column: Column, normalize: bool) -> Ids | None:
    """Whole numbers within a short range need no hashing. One count finds those in use, and the groups' sizes."""
    if (largest := _largest_natural(column.values)) is None:
        return None
    numbers = column.values.to_numpy()
    least = 0 if largest <= len(numbers) else int(numbers.min())
    if (span := largest - least + 1) > 4 * len(numbers):
        return None
    codes, sizes = (numbers - least if least else numbers).astype(np.intp, copy=False), None
    if span > len(numbers) + 1:  # a table of counts would mostly be empty
        codes, used = renumber(codes, span)
    else:
        np.add.at(counts := np.zeros(span, np.intp), codes, 1)
        used = counts.nonzero()[0]
        codes, sizes = close_holes(codes, used), counts.take(used)
    distinct = from_integers(used.astype(numbers.dtype) + least)
    return Ids(column.name, codes, distinct, codes, distinct, normalize, sizes=sizes)


def _largest_natural(values: pa.Array) -> int | None:
    """The greatest value, if all are integers and none is negative."""
    if not pa.types.is_integer(values.type) or values.null_count or not len(values):
        return None
    numbers = values.to_numpy()
    largest = int(numbers.view(f"u{numbers.itemsize}").max())  # a negative number is then past all others
    return None if numbers.dtype.kind == "i" and largest >> 8 * numbers.itemsize - 1 else largest


def _spell(column: Column) -> pa.Array:
    """Each value as text; null for NaN."""
    values = column.values
    if values.type == MIXED:
        sent = to_values(values)
        _refuse_inexact(column, np.array([isinstance(value, float) and abs(value) >= 2**53 for value in sent]))
        return pa.array([None if value is None else _spell_value(value) for value in sent], pa.large_string())
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy(zero_copy_only=False)
        _refuse_inexact(column, np.abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1))
        whole = numbers == np.floor(numbers)
        texts = pa.array(np.where(whole, numbers, 0).astype(np.int64), mask=~whole).cast(pa.string())
        fractions = ~whole & ~np.isnan(numbers)
        spelled = pa.array([repr(float(str(number))) for number in numbers[fractions]], pa.string())
        return pc.replace_with_mask(texts, fractions, spelled)
    return as_text(values)


def _spell_value(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _refuse_inexact(column: Column, inexact: Mask) -> None:
    if inexact.any():
        remedy = "Digits may be lost already, so different ids could look alike. Send these ids as integers or text."
        column.refuse("inexact_id", inexact, "a floating-point id that is too large to be exact", remedy)


def _plain_numbers(column: Column, texts: pa.Array) -> pa.Array:
    """Write `7.0` as `7` and `1e+05` as `100000`."""
    if holds_any(texts, b"."):
        texts = pc.replace_substring_regex(texts, _WHOLE_WITH_POINT, r"\1\2")
    has_exponents = holds_any(texts, b"eE") and holds_any(texts, b"+-") and may_open_with_a_number(texts)
    if has_exponents and pc.min(pc.binary_length(texts)).as_py() in range(26):
        scientific = mask_of(pc.match_substring_regex(texts, _SCIENTIFIC))
        if scientific.any():
            inexact = mask_of(pc.match_substring_regex(texts, _ROUNDED))
            numbers = pc.replace_substring(texts.filter(scientific), ",", ".").cast(pa.float64()).to_numpy()
            inexact[scientific] |= np.abs(numbers) >= 2**53
            _refuse_inexact(column, inexact)
            texts = _rewrite(texts, scientific, lambda text: _spell_value(float(text.replace(",", "."))))
    return texts


def _fold(texts: pa.Array) -> pa.Array:
    folded = pc.ascii_trim_whitespace(pc.ascii_lower(texts))
    return _rewrite(folded, mask_of(pc.invert(pc.string_is_ascii(folded))), _fold_unicode)


def _fold_unicode(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold()).strip().strip(_SPACE)


def _rewrite(texts: pa.Array, chosen: Mask, change: Callable[[str], str]) -> pa.Array:
    if not chosen.any():
        return texts
    return pc.replace_with_mask(texts, chosen, pa.array(map(change, texts.filter(chosen).to_pylist()), texts.type))


def _rank(texts: pa.Array) -> tuple[Ints, pa.Array]:
    """Each text's place among the distinct texts, and those texts. Blanks and nulls come after them all."""
    filled = pc.fill_null(texts, "") if texts.null_count else texts
    lengths, order = np.diff(layout(filled)[0]), byte_order(filled)
    order = order[((lengths > 0) & ~mask_of(pc.utf8_is_space(texts)))[order]]
    order = order[np.argsort(lengths[order], kind="stable")]
    ordered = texts.take(order)
    fresh = np.ones(len(order), bool)
    fresh[1:] = mask_of(pc.not_equal(ordered[1:], ordered[:-1]))
    ranks = np.full(len(texts), np.count_nonzero(fresh))
    ranks[order] = np.cumsum(fresh) - 1
    return ranks, ordered if fresh.all() else ordered.filter(fresh)
