"""Each row's fold or part: groups, or places if there are none, dealt so that few ties are cut."""

from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Floats, Ints, renumber, run_starts
from foldwise.balance.assign import assign
from foldwise.balance.cutting import Cutter, Graph
from foldwise.balance.effort import Effort
from foldwise.balance.packing import Packing
from foldwise.dataset.groups import Grouping, components
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.strategies.compact.places import FULL_TIE, Ties, places_of

_LEAST_CELLS, _CELLS_PER_FOLD = 6000, 50


def compact_buckets(data: Dataset, shares: Floats, seed: int, effort: Effort) -> Iterator[Ints]:
    """Buckets of the sizes asked for; then, should those not do, ones that keep each cluster of near rows whole."""
    units, ties = _tied_units(data, max(_LEAST_CELLS, int(_CELLS_PER_FOLD / shares.min())))
    if units.count < len(shares):
        detail = (
            f"This split needs at least {len(shares):,} different places, but `features` has only {units.count:,}. "
            "Rows at one place stay together. Ask for fewer folds or parts."
        )
        raise InvalidRequestError("too_few_groups", "features", detail)
    table = data.table(units)
    graph = Graph.of(table.sizes, *ties)
    cutter = Cutter(shares * data.total_weight, seed, effort)
    folds = cutter.cut(graph)
    if excess := cutter.excess(graph, folds):  # large groups: a search for balance alone may fit them better
        (even,) = assign(Packing(table, shares, None), "size", seed, 1, effort)
        if cutter.excess(graph, even) < excess:
            folds = cutter.polish(graph, even)
    else:
        effort.n_made += 1
    yield folds.take(units.codes)
    is_near = ties.strengths == FULL_TIE
    codes, n_clusters = components(units.count, ties.ones[is_near], ties.others[is_near])
    if n_clusters >= len(shares):
        clusters = Grouping("features", codes.take(units.codes), n_clusters)
        yield assign(Packing(data.table(clusters), shares, None), "size", seed, 1, effort)[0].take(clusters.codes)


def _tied_units(data: Dataset, n_cells: int) -> tuple[Grouping, Ties]:
    assert data.buffer
    places = places_of(data.buffer.features, data.n_rows, n_cells)
    codes, used = renumber(places.codes, places.n_places)  # the training side of an outer split lacks some places
    units = data.groups or Grouping("features", codes, len(used))
    owners = np.full(places.n_places, units.count)  # the first unit at a place stands for it
    np.minimum.at(owners, places.codes, units.codes)
    ones, others = owners.take(places.ties.ones), owners.take(places.ties.others)
    present = np.maximum(ones, others) < units.count
    parts = [Ties(ones[present], others[present], places.ties.strengths[present])]
    if data.groups:
        parts.append(Ties.full(units.codes, owners.take(places.codes)))
    if data.buffer.links:
        parts.append(Ties.full(*_distinct_links(data.buffer.links.links, units)))
    return units, Ties.joined(parts)


def _distinct_links(links: tuple[Ints, Ints], units: Grouping) -> tuple[Ints, Ints]:
    """A link that is sent twice, or in both directions, counts once."""
    n_rows = len(units.codes)
    pairs = np.sort(np.minimum(*links).astype(np.int64) * n_rows + np.maximum(*links))
    ones, others = np.divmod(pairs[run_starts(pairs)], n_rows)
    return units.codes.take(ones), units.codes.take(others)
