"""Folds that follow from an id and the seed alone, so that new data never moves a group."""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints
from foldwise.balance.problem import Problem
from foldwise.dataset.columns import in_name_order
from foldwise.dataset.groups import Grouping
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError


def hashed_folds(data: Dataset, grouping: Grouping, problem: Problem, seeds: Iterable[int]) -> list[Ints]:
    names = [] if data.linked else _hashed_names(grouping)
    if not names:
        detail = (
            'With `"balance": "hash"` each group needs one id of its own, but here rows are linked or have no id, '
            "so new data could merge or move groups. Use `pinned` to keep folds stable."
        )
        raise InvalidRequestError("option_not_supported", "balance", detail)
    return [_hashed(names, problem, seed) for seed in seeds]


def _hashed_names(grouping: Grouping) -> list[bytes]:
    """Each group's id as it is compared, with keys joined by U+001F; empty if groups do not all have their own."""
    texts = [
        pa.concat_arrays([key.texts, pa.array([""], pa.large_string())]).take(key.codes[grouping.first_rows])
        for key in in_name_order(grouping.ids)
    ]
    names = pc.binary_join_element_wise(*texts, pa.scalar("\x1f", pa.large_string()))
    if any(key.has_missing for key in grouping.ids) and len(names.unique()) < len(names):
        return []
    return list(names.view(pa.large_binary()).to_pylist())


def _hashed(names: list[bytes], problem: Problem, seed: int) -> Ints:
    prefix = b"%d:" % seed
    digests = np.frombuffer(b"".join([sha256(prefix + name).digest() for name in names]), ">u8")[::4]
    folds = problem.unplaced()
    folds[problem.free] = (digests % np.uint64(problem.n_folds))[problem.free]
    if len(empty := np.flatnonzero(np.bincount(folds, minlength=problem.n_folds) == 0)):
        detail = (
            f"No id hashes to fold {empty[0]}: {len(names):,} groups are too few for {problem.n_folds} folds by hash. "
            "Use fewer folds, another `seed`, or `pinned` with another `balance`."
        )
        raise InvalidRequestError("empty_side", "balance", detail)
    return folds
