"""Repair by leaving rows out: those that the leak checks point at, on the side that is to give way."""

from itertools import combinations

import numpy as np

from foldwise.leaks.inspector import Inspector
from foldwise.plan import Split
from foldwise.roles import ROLES, TEST, TRAIN, TWO_SIDES, Roles, has_role


def drop(inspector: Inspector, split: Split, *, keep_later: bool) -> tuple[Roles, int]:
    """The new roles, and how many rows had to go whatever else was done: those that clash with the side kept whole."""
    roles, forced = split.roles.copy(), np.zeros(len(split.roles), bool)
    by_rank = [ROLES[side] for side in (split.sides[::-1] if keep_later else split.sides)]
    for kept, yielding in combinations(by_rank, 2):
        while len(rows := _clashing(inspector, roles, kept, yielding)):
            roles[rows] &= ~np.int8(yielding)
            forced[rows] |= kept == by_rank[0]
    return roles, int(np.count_nonzero(forced))


def _clashing(inspector: Inspector, roles: Roles, kept: int, yielding: int) -> Roles:
    earlier, later = sorted((kept, yielding))
    pair = has_role(roles, earlier).view(np.int8) * np.int8(TRAIN) + has_role(roles, later).view(np.int8) * np.int8(
        TEST
    )
    leaks = inspector.leaks(Split(pair, TWO_SIDES, None, None))
    return np.concatenate(
        [np.zeros(0, np.intp), *(leak.sources if yielding == earlier else leak.exposed for leak in leaks)]
    )
