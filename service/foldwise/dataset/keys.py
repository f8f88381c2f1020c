"""Key columns to groupings: what must stay on one side, and what is dealt into folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import combine
from foldwise.dataset.groups import Edges, Grouping, RowOrder
from foldwise.dataset.id_space import Pool, cover, find_pools
from foldwise.errors import InvalidRequestError
from foldwise.options import Options
from foldwise.values.columns import Column, in_name_order
from foldwise.values.ids import Ids, read_ids
from foldwise.wording import some


@dataclass(frozen=True)
class Arrangement:
    keys: tuple[Grouping, ...] = ()  # each must stay on one side
    groupings: tuple[Grouping, ...] = ()  # what is dealt into folds: one, unless keys are crossed
    pools: tuple[Pool, ...] = ()  # of the keys that share their ids
    linked: bool = False  # whether a group can hold several ids, or none


def read_key(column: Column, options: Options) -> Ids:
    ids = read_ids(column, normalize=options.id_match != "exact")
    if ids.has_missing and options.missing_groups == "refuse":
        remedy = 'Fill them in, or set `missing_groups` to "together" (one group) or "separate" (a group per row).'
        column.refuse_rows("missing_groups", ids.codes == ids.count, "no id", remedy, show=False)
    return ids


def arrange(
    ids: Sequence[Ids], joins: list[Edges], options: Options, order: RowOrder
) -> tuple[Arrangement, Arrangement | None]:
    """The groups of these keys and pairs of rows; and the other groups that equal numbers in two keys could mean."""
    separate = order if options.missing_groups == "separate" else None
    if options.combine_groups == "composite" and len(ids) > 1:
        return _composite(ids, joins, options, separate), None
    keys = tuple(Grouping.of_ids([key], separate) for key in in_name_order(ids))
    pools, wider = find_pools(keys, options.id_space)

    def given(shared: list[Pool]) -> Arrangement:
        if options.combine_groups != "crossed" or len(keys) < 2:
            return _linked(keys, joins, shared, separate)
        if joins:
            detail = "Crossed keys are each split on their own, so linked rows could be parted. Use `linked` keys."
            raise InvalidRequestError("option_not_supported", "combine_groups", detail)
        return Arrangement(keys, keys, tuple(shared))

    return given(pools), None if wider is None else given(wider)


def _linked(
    keys: tuple[Grouping, ...], joins: list[Edges], pools: list[Pool], separate: RowOrder | None
) -> Arrangement:
    if len(keys) < 2:
        return Arrangement(keys, tuple(key.joined(joins) for key in keys), linked=bool(joins))
    ids = tuple(key.ids[0] for key in keys)
    base, others = keys[0], keys[1:]
    if ids[0].has_missing:  # the other keys then fix the order of the groups, which row order must not
        base, others = Grouping.of_ids(ids, separate), keys
    shared = [edges for pool in pools for edges in pool.edges()]
    linked = base.joined([*(key.edges() for key in others), *shared, *joins])
    groups = Grouping(" + ".join(key.name for key in keys), linked.codes, linked.count, ids)
    return Arrangement(keys, (groups,), tuple(pools), linked=True)


def _composite(ids: Sequence[Ids], joins: list[Edges], options: Options, separate: RowOrder | None) -> Arrangement:
    """Where the keys share their ids, (a, b) and (b, a) are one pair."""
    whole = key = Grouping.of_ids(ids, separate)
    parts = [Grouping.of_ids([part], separate) for part in in_name_order(ids)]
    if pools := find_pools(parts, options.id_space)[0]:
        unordered = [(codes, pool.count) for pool in cover(parts, pools) for codes in np.sort(pool.codes, axis=0)]
        pairs = Grouping(whole.name, *combine(unordered))
        key = whole.joined([pairs.edges()]) if pairs.count < whole.count else whole
    return Arrangement((key,), (key.joined(joins),), linked=bool(joins) or key is not whole)


def suiting_both(plain: Arrangement, wider: Arrangement | None) -> Arrangement:
    """The groups that leak under neither reading, unless they would be other groups than the plain reading's."""
    if wider is None:
        return plain
    apart, together = plain.groupings[0].count, wider.groupings[0].count
    if apart != together:
        raise unclear_id_space(wider, f"That makes {together:,} groups if they are, and {apart:,} if not.")
    return wider


def unclear_id_space(wider: Arrangement, outcome: str) -> InvalidRequestError:
    names = some([wider.keys[position].name for pool in wider.pools for position in pool.positions])
    detail = (
        f"The keys {names} have numbers in common, which may or may not be the same things. {outcome} Set `id_space` "
        'to "shared" if they are, as in a table of pairs, or to "separate" if each key is numbered on its own.'
    )
    return InvalidRequestError("ambiguous_id_space", "id_space", detail)
