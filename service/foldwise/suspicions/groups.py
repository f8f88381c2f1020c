"""The keys of a table: found in columns and their pieces, ranked, and rid of those that only echo another."""

import re

import numpy as np

from foldwise.arrays import Ints, combine
from foldwise.suspicions import pieces, sampling
from foldwise.suspicions.hashes import hash_values
from foldwise.suspicions.keys import FEWEST, Key, may_be_key, read_key
from foldwise.suspicions.suspicion import Suspicion
from foldwise.suspicions.table import SMALL, Field, Table, buckets_of
from foldwise.suspicions.traits import Traits
from foldwise.suspicions.verdicts import Verdict, judge
from foldwise.values.columns import is_text
from foldwise.wording import counted, percent, quote, some

_MOST_KEYS = 8  # findings; each further one is weighed against all before it
_EXAMPLES = 100  # values from which the pieces of a column are told
_NEARLY = 0.5  # of the strongest piece's strength, from which a coarser piece is preferred
_NAMED = 3  # columns in a sentence
_LIKE_AN_ID = re.compile(r"(?i)(\b|_)id\b|subject|patient|user")  # only breaks ties


def find_groups(table: Table, fields: list[Field], *, has_copies: bool) -> list[Suspicion]:
    traits = Traits(table)
    found = [_best_of(field, table, traits, has_copies) for field in fields if may_be_key(field)]
    kept: list[Verdict] = []
    for verdict in sorted(filter(None, found), key=_rank):
        if len(kept) < _MOST_KEYS and all(_stands_beside(verdict, other.key, table, traits) for other in kept):
            kept.append(verdict)
    return [_suspicion(verdict, kept) for verdict in kept]


def _rank(verdict: Verdict) -> tuple[float, bool, float, bool, str]:
    key, name = verdict.key, verdict.key.field.name
    return -verdict.strength, key.pattern is not None, key.spacing, not _LIKE_AN_ID.search(name), name


def _best_of(field: Field, table: Table, traits: Traits, has_copies: bool) -> Verdict | None:
    if len(table) > SMALL and np.count_nonzero(np.bincount(field.buckets[table.sample])) < FEWEST:
        return None
    whole = None
    if not field.is_row_id:
        key = read_key(field, sampling.by_value(table, field.buckets))
        if has_copies and key.n_repeated and (key.may_be_measured or not key.is_coded):  # copies agree in everything
            key = _one_row_each(key, np.unique(table.contents[key.rows], return_inverse=True)[1], table)
        if key.n_repeated < FEWEST and key.n_repeated == len(key.sizes):
            return None
        whole = judge(key, traits)
    piece = _best_piece(field, table, traits) if field.kind == "text" and is_text(field.values) else None
    return min(filter(None, [whole, piece]), key=_rank, default=None)


def _best_piece(field: Field, table: Table, traits: Traits) -> Verdict | None:
    sample = sampling.whole(table.sample)
    n_values = len(field.values.take(sample.rows).drop_null().unique())
    keys = (read_key(field, sample, pattern) for pattern in pieces.patterns(field.glimpse[:_EXAMPLES]))
    found = list(filter(None, (judge(key, traits) for key in keys if len(key.sizes) < n_values)))
    while found:
        strongest = max(found, key=lambda verdict: verdict.strength)
        rivals = [other for other in found if other.strength >= _NEARLY * strongest.strength]
        holders = [other for other in rivals if other is strongest or _nests(strongest.key, other.key)]
        best = min(holders, key=lambda verdict: len(verdict.key.sizes))  # a patient, rather than one of their studies
        if confirmed := _confirm(best, table, traits):
            return confirmed
        found.remove(best)
    return None


def _confirm(verdict: Verdict, table: Table, traits: Traits) -> Verdict | None:
    """Cutting every value is slow, so only a piece that did well in some rows is judged on whole groups."""
    field, pattern = verdict.key.field, verdict.key.pattern
    assert pattern
    ids = pieces.extract(field.values, pattern)
    if ids.null_count > field.values.null_count:
        return None
    if len(table) <= SMALL:
        return verdict
    return judge(read_key(field, sampling.by_value(table, buckets_of(hash_values(ids))), pattern), traits)


def _stands_beside(verdict: Verdict, stronger: Key, table: Table, traits: Traits) -> bool:
    """A patient's age repeats because the patient does. A real key still shows with one row for each patient."""
    key = verdict.key
    if _nests(key, stronger):
        return not key.may_be_measured and not _nests(stronger, key)
    if verdict.is_smooth:
        return False
    thinned = _one_row_each(key, stronger.codes_at(key.rows) + 1, table)
    return judge(thinned, traits, without=(stronger.field,)) is not None


def _one_row_each(key: Key, others: Ints, table: Table) -> Key:
    """The key with one row for each pair of its own value and one of `others`."""
    pairs, _ = combine([(key.codes, len(key.counts)), (others, int(others.max()) + 1)])
    order = np.argsort(table.lots[key.rows])
    firsts = np.unique(pairs[order], return_index=True)[1]
    return key.take(np.sort(order[firsts]))


def _nests(inner: Key, outer: Key) -> bool:
    others = outer.codes_at(inner.rows) + 1
    _, n_pairs = combine([(inner.codes, len(inner.counts)), (others, int(others.max()) + 1)])
    return n_pairs == len(inner.sizes) and bool(others.any())


def _suspicion(verdict: Verdict, kept: list[Verdict]) -> Suspicion:
    key = verdict.key
    within = tuple(other.key.field.name for other in kept if other is not verdict and _nests(key, other.key))
    return Suspicion("group", key.field.name, _evidence(verdict), key.pattern, within)


def _evidence(verdict: Verdict) -> str:
    key = verdict.key
    subject = f"A piece of {quote(key.field.name)}" if key.pattern else f"Column {quote(key.field.name)}"
    values = f"{counted(len(key.sizes), 'value')} in {counted(int(key.sizes.sum()), 'row')}"
    opening = f"{subject} has {values}{' of a sample' if len(key.field.values) > SMALL else ''}"
    if verdict.constant:
        names = some([field.name for field in verdict.constant], _NAMED)
        return f"{opening}, and rows that share one always agree in {names}."
    field = max(verdict.shares, key=lambda field: round(verdict.shares[field], 6))
    share = percent(verdict.shares[field])
    return f"{opening}, and rows that share one are alike: it explains {share} of the variation in {quote(field.name)}."
