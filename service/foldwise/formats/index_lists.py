"""The rows of one side of a split, as the text between the brackets of a JSON array."""

from functools import partial

import numpy as np

from foldwise.formats.codec import Deferred, Outline
from foldwise.formats.json_kernels import SLACK, write_rows
from foldwise.roles import Roles, has_role

_BATCH = 100_000  # rows at a time. In every batch but the first, all numbers are equally long
_WIDEST_IN_FIRST = len(f",{_BATCH - 1}")


def row_numbers(roles: Roles, role: int) -> Outline:
    first = roles[:_BATCH]
    yield (opening := bytes(_text(first, role, 0, len(first) * _WIDEST_IN_FIRST, is_first=True)))
    is_first = not opening
    for start in range(_BATCH, len(roles), _BATCH):
        batch = roles[start : start + _BATCH]
        if n_bytes := int(np.count_nonzero(has_role(batch, role))) * len(f",{start}"):
            make = partial(_text, batch.copy(), role, start, n_bytes, is_first=is_first)
            yield Deferred(n_bytes - is_first, make) if n_bytes > _BATCH else make()  # whichever takes less room
            is_first = False


def _text(roles: Roles, role: int, start: int, most_bytes: int, *, is_first: bool) -> memoryview:
    text = np.empty(most_bytes + SLACK, np.uint8)
    return text.data[is_first : write_rows(roles, role, start // 1000, text)]
