"""What a row does in one split."""

from typing import TypeAlias

import numpy as np

from foldwise.arrays import Ints, Mask

# Roles are bits, in the order of time, so that a split under test can give a row two of them. 0 is unused.
TRAIN, VALIDATION, TEST = 1, 2, 4
ROLES = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
TWO_SIDES = ("train", "test")
AS_ARRAY = [np.array(role, np.int8) for role in range(8)]  # NumPy takes these faster than scalars

Roles: TypeAlias = Ints


def has_role(roles: Roles, role: int) -> Mask:
    return (roles & AS_ARRAY[role]).astype(bool)


def rows_with(roles: Roles, role: int) -> Ints:
    return np.flatnonzero(has_role(roles, role))


def keep_where(roles: Roles, kept: Mask) -> Roles:
    """Turn the other rows to unused."""
    return np.asarray(roles * kept.view(np.int8))
