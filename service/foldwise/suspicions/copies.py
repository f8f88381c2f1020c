"""Rows that are equal but for their ids, where chance cannot account for them."""

import numpy as np

from foldwise.arrays import Floats, Ints, Mask, Words, run_starts
from foldwise.suspicions.hashes import lowest
from foldwise.suspicions.suspicion import Suspicion
from foldwise.suspicions.table import Field, Table
from foldwise.wording import counted, percent

_ROWS = 1_500  # distinct rows from which the chance of a row is estimated; as many repeated ones join them
_UNLIKELY = 1e-3  # copies that a row may be expected to have, if its having one is to be a surprise
_EXCESS = 20  # times the expected surprises, because the estimate misses what three columns share
_FEWEST = 3  # surprises beyond that
_CONTROLS = 6  # columns, those with the fewest values, in which rows that nearly repeat are looked for
_RICH = 1e-9  # the chance that prose or a vector recurs, which no count in a sample can show


def find_copies(table: Table) -> list[Suspicion]:
    ordered = np.sort(table.contents)
    starts = run_starts(ordered)
    n_copies = len(table) - len(starts)
    if n_copies < _FEWEST or not table.compared_contents:
        return []
    is_repeated = np.diff(starts, append=len(table)) > 1
    if not _are_too_many(table, ordered[starts[is_repeated]], ordered[starts[~is_repeated]]):
        return []
    columns = tuple(field.name for field in table.fields if field.is_content)
    contents = table.contents

    def row_codes() -> Ints:
        return np.unique(contents, return_inverse=True)[1]

    evidence = (
        f"{counted(n_copies, 'row')} ({percent(n_copies / len(table))}) repeat another row in "
        f"{counted(len(columns), 'column')}{', ids and the like aside' if len(columns) < len(table.fields) else ''}, "
        "which is too many for chance."
    )
    return [Suspicion("duplicate_rows", None, evidence, columns=columns, row_codes=row_codes)]


def _are_too_many(table: Table, repeated: Words, single: Words) -> bool:
    """`repeated` and `single` are the sorted hashes of the distinct rows, so their first ones are a fair sample."""
    chosen = np.concatenate([repeated[:_ROWS], single[:_ROWS]])
    is_repeated = np.arange(len(chosen)) < len(repeated[:_ROWS])
    weights = np.where(is_repeated, max(len(repeated) / _ROWS, 1), max(len(single) / _ROWS, 1))
    rows = _rows_of(table.contents, chosen)
    expected = len(table) * _chances(table.compared_contents, rows)
    unlikely = expected < _UNLIKELY
    surprises = weights[unlikely & is_repeated].sum()
    excess = surprises - _FEWEST - _EXCESS * (weights * expected)[unlikely].sum()
    if excess < 0:
        return False
    near_misses = (weights[unlikely] @ _nearly_repeat(table, field, rows[unlikely]) for field in _controls(table, rows))
    return all(count <= excess for count in near_misses)


def _controls(table: Table, rows: Ints) -> list[Field]:
    n_values = {field: len(np.unique(field.codes(rows))) for field in table.compared_contents}
    return sorted((field for field in n_values if n_values[field] > 1), key=n_values.__getitem__)[:_CONTROLS]


def _nearly_repeat(table: Table, field: Field, rows: Ints) -> Mask:
    """Whether another row differs from each in `field` alone. Chance makes as many of those as it makes copies."""
    rest = table.contents - field.terms()
    return _occurrences(rest, rows) > _occurrences(table.contents, rows)


def _occurrences(words: Words, rows: Ints) -> Ints:
    ordered = np.sort(words)
    return np.searchsorted(ordered, words[rows], "right") - np.searchsorted(ordered, words[rows])


def _rows_of(contents: Words, chosen: Words) -> Ints:
    """A row for each of the `chosen` hashes."""
    rows = lowest(contents, int(np.count_nonzero(contents <= chosen.max())))
    return rows[np.searchsorted(contents[rows], chosen)]


def _chances(fields: list[Field], rows: Ints) -> Floats:
    """The chance of each of these distinct rows, with each cell given the earlier one that best foretells it."""
    columns = [(field, field.codes(rows) + 1) for field in fields]
    columns.sort(key=lambda column: -int(column[1].max()))
    chances = np.ones(len(rows))
    earlier: list[tuple[Ints, Ints]] = []
    for field, codes in columns:
        counts = np.bincount(codes)[codes]
        alone = counts / len(rows)
        if field.kind in ("prose", "vector"):
            alone[counts == 1] = _RICH
        best = alone
        for other, other_counts in earlier:
            _, pairs, together = np.unique(other * (len(rows) + 1) + codes, return_inverse=True, return_counts=True)
            best = np.maximum(best, (together[pairs] - 1 + alone) / other_counts)  # a row is no evidence of itself
        chances *= best
        earlier.append((codes, counts))
    return chances
