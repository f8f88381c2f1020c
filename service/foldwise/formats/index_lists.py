"""The rows of one side of a split, as the text between the brackets of a JSON array."""

from functools import partial

import numpy as np

from foldwise.arrays import Mask
from foldwise.formats.codec import Deferred, Outline
from foldwise.roles import Roles, has_role

_BATCH = 100_000  # rows at a time. In every batch but the first, all numbers are equally long


def row_numbers(roles: Roles, role: int) -> Outline:
    is_first = True
    for start in range(0, len(roles), _BATCH):
        chosen = has_role(roles[start : start + _BATCH], role)
        n_bytes = int(np.count_nonzero(chosen)) * len(f",{start + len(chosen) - 1}")  # too many, in the first
        if n_bytes:
            make = partial(_text, chosen, start, n_bytes, is_first)
            yield Deferred(n_bytes - is_first, make) if start and n_bytes >= _BATCH else make()
            is_first = False


def _text(chosen: Mask, start: int, most_bytes: int, is_first: bool) -> memoryview:
    from foldwise.formats import json_kernels

    text = np.empty(most_bytes + json_kernels.SLACK, np.uint8)
    return text.data[is_first : json_kernels.write_rows(chosen.view(np.uint8), start // 1000, text)]
