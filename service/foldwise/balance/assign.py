"""Groups into folds: the entry point of the optimiser."""

from collections.abc import Iterator
from itertools import count
from typing import Literal

import numpy as np

from foldwise.arrays import Floats, Ints, spread
from foldwise.balance.effort import Effort
from foldwise.balance.packing import Listing, Packing, Score
from foldwise.balance.search import Search, signature
from foldwise.shuffling import order_by_high_bits, random_words

Method = Literal["size", "greedy", "count", "random"]

_TRIES = 8  # failures in a row after which no further partition is thought to exist


def assign(packing: Packing, method: Method, seed: int, n_repeats: int, effort: Effort) -> list[Ints]:
    """Up to `n_repeats` different partitions that are balanced alike, each as a fold for every group."""
    found: list[Ints] = []
    taboo: list[np.uint64] = []
    first, failures = None, 0
    for folds, score in _candidates(packing, method, seed, taboo, effort):
        if n_repeats == 1:
            effort.n_made += 1
            return [folds]
        first = first or score
        mark = signature(folds, packing.n_folds)
        if mark not in taboo and _alike(packing, score, first):
            found.append(folds)
            taboo.append(mark)
            effort.n_made += 1
            failures = 0
        else:
            failures += 1
        if len(found) == n_repeats or failures == (_TRIES if method in ("size", "count") else 8 * _TRIES):
            break
    effort.n_made += n_repeats - len(found)
    return found


def _alike(packing: Packing, score: Score, first: Score) -> bool:
    """Whether an imbalance is within 5% of the first one's, or within 0.01 of it."""
    n_terms = packing.n_folds * packing.table.n_counts
    this, best = (score.energy / n_terms) ** 0.5, (first.energy / n_terms) ** 0.5
    return bool(score.missing <= first.missing and this <= max(1.05 * best, best + 0.01))


def _candidates(
    packing: Packing, method: Method, seed: int, taboo: list[np.uint64], effort: Effort
) -> Iterator[tuple[Ints, Score]]:
    quotas = _quotas(packing) if method in ("count", "random") else None
    widest = np.inf  # evening out sizes must not widen the gap between the largest fold and the smallest
    for attempt in count():
        draw = seed + (attempt << 40) * 0x9E3779
        if method == "random":
            assert quotas is not None
            yield _deal(packing, quotas, draw), Score(0, 0.0)
            continue
        search = Search(packing, quotas, draw, taboo, blur=int(attempt > 0 and method != "greedy"), effort=effort)
        if attempt == 0 and packing.table.n_columns == 1 and packing.even:
            widest = spread(search.loads[:, 0])
        if method == "greedy" or (attempt == 0 and search.finished):
            yield search.folds, search.score
        elif packing.listing is not None:
            yield from _ranked(packing, packing.listing, quotas, widest, draw, taboo)
            return
        else:
            search.run()
            if spread(search.loads[:, 0]) <= widest:
                yield search.folds, search.score
            else:
                plain = Search(packing, quotas, draw, taboo, blur=0, effort=effort)
                yield plain.folds, plain.score


def _ranked(
    packing: Packing, listing: Listing, quotas: Ints | None, widest: float, seed: int, taboo: list[np.uint64]
) -> Iterator[tuple[Ints, Score]]:
    """The listed partitions, best first."""
    allowed = listing.spread <= widest
    interchangeable = packing.even and packing.pinned is None
    if quotas is not None:
        taken = (listing.folds[:, packing.free, None] == np.arange(packing.n_folds)).sum(axis=1)
        allowed &= (np.sort(taken) == np.sort(quotas) if interchangeable else taken == quotas).all(axis=1)
    ties = random_words(len(allowed), seed, 6)
    order = np.lexsort((ties, listing.energy.astype(np.float32), listing.missing))
    numbers: Ints = np.arange(packing.n_folds)
    if interchangeable:
        numbers = order_by_high_bits(random_words(packing.n_folds, seed, 7))
    for index in order[allowed[order]]:
        folds = numbers[listing.folds[index]]
        if not taboo or signature(folds, packing.n_folds) not in taboo:
            yield folds, Score(int(listing.missing[index]), float(listing.energy[index]))


def _deal(packing: Packing, quotas: Ints, seed: int) -> Ints:
    """Shuffle the free groups and deal them in turn, until each fold has its quota."""
    seats = np.repeat(np.arange(packing.n_folds), quotas)
    turns = np.arange(len(seats)) - np.repeat(np.cumsum(quotas) - quotas, quotas)
    folds = packing.unplaced()
    folds[packing.shuffled_free(seed)] = seats[np.argsort(turns, kind="stable")]
    return folds


def _quotas(packing: Packing) -> Ints:
    """How many free groups each fold takes, so that it ends with its share of all groups, and at least one."""
    pinned = np.bincount(packing.unplaced() + 1, minlength=packing.n_folds + 1)[1:]
    floors = np.maximum(pinned, 1)
    open_folds = np.ones(packing.n_folds, bool)
    while True:
        seats = floors.copy()
        left = packing.table.n_groups - int(floors[~open_folds].sum())
        seats[open_folds] = _largest_remainder(left, packing.shares[open_folds])
        if (seats >= floors).all():
            quotas: Ints = seats - pinned
            return quotas
        open_folds &= seats >= floors


def _largest_remainder(total: int, shares: Floats) -> Ints:
    due = np.round(total * shares / shares.sum(), 9)
    seats: Ints = np.floor(due).astype(np.int64)
    seats[np.argsort(np.round(seats - due, 9), kind="stable")[: total - seats.sum()]] += 1
    return seats
