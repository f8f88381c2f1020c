"""The rows of one side of a split, as the text between the brackets of a JSON array."""

from functools import partial

import numpy as np

from foldwise.arrays import Mask
from foldwise.formats.codec import Deferred, Outline
from foldwise.formats.json_kernels import SLACK, write_rows
from foldwise.roles import Roles, has_role

_BATCH = 100_000  # rows at a time. In every batch but the first, all numbers are equally long


def row_numbers(roles: Roles, role: int) -> Outline:
    is_first = True
    for start in range(0, len(roles), _BATCH):
        chosen = has_role(roles[start : start + _BATCH], role)
        n_bytes = int(np.count_nonzero(chosen)) * len(f",{start + len(chosen) - 1}")  # too many, in the first
        if start and n_bytes >= _BATCH:  # the text takes more room than the mask
            yield Deferred(n_bytes - is_first, partial(_text, chosen, start, n_bytes, is_first))
        elif n_bytes:
            yield _text(chosen, start, n_bytes, is_first)
        is_first = is_first and not n_bytes


def _text(chosen: Mask, start: int, most_bytes: int, is_first: bool) -> memoryview:
    text = np.empty(most_bytes + SLACK, np.uint8)
    return text.data[is_first : write_rows(chosen.view(np.uint8), start // 1000, text)]
