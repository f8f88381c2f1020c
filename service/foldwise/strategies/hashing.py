"""Folds that follow from an id and the seed alone, so that new data never moves a group."""

from collections.abc import Iterable
from hashlib import sha256
from math import gcd

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints
from foldwise.balance.packing import Packing
from foldwise.dataset.groups import Grouping
from foldwise.dataset.id_space import Pool
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.values.columns import in_name_order


def hashed_folds(data: Dataset, lot: Pool, packing: Packing, seeds: Iterable[int]) -> list[Ints]:
    names = _names_of_lot(data, lot)
    return [_hashed(names, packing, seed, _word(data, packing, seed)) for seed in seeds]


def _names_of_lot(data: Dataset, lot: Pool) -> list[bytes]:
    groupings = [data.groupings[position] for position in lot.positions]
    by_key = [[] if data.arrangement.linked else _hashed_names(grouping) for grouping in groupings]
    if not all(by_key):
        mirrored = ' If (a, b) and (b, a) are different ids, set `id_space` to "separate".'
        detail = (
            'With `"balance": "hash"` each group needs one id of its own, but here rows are linked or have no id, '
            "so new data could merge or move groups. Use `pinned` to keep folds stable."
        )
        composite = data.options.combine_groups == "composite"
        raise InvalidRequestError("option_not_supported", "balance", detail + (mirrored if composite else ""))
    respelled = any(key.respelled for grouping in groupings for key in grouping.ids)
    names = by_key[0]
    if len(by_key) > 1:
        names = [b""] * lot.count
        for grouping, codes, own in zip(groupings, lot.codes, by_key, strict=True):
            for code, name in zip(codes[grouping.first_rows].tolist(), own, strict=True):
                respelled |= names[code] not in (b"", name)
                names[code] = name
    if respelled:
        detail = (
            'With `"balance": "hash"` an id is hashed as it is written, but here one is written in several ways '
            "(007 and 7, or an instant in two zones), which would part its rows. Write each id in one way."
        )
        raise InvalidRequestError("option_not_supported", "balance", detail)
    return names


def _word(data: Dataset, packing: Packing, seed: int) -> int:
    """Which eight bytes of the digest count. An outer hash has used up the first, unless the counts share no factor."""
    outer = data.outer
    return 1 if outer and outer.hash_seed == seed and gcd(outer.n_folds, packing.n_folds) > 1 else 0


def _hashed_names(grouping: Grouping) -> list[bytes]:
    """Each group's id as it is hashed, with keys joined by U+001F; empty if groups do not all have their own."""
    texts = [
        pa.concat_arrays([key.texts, pa.array([""], pa.large_string())]).take(key.codes[grouping.first_rows])
        for key in in_name_order(grouping.ids)
    ]
    names = pc.binary_join_element_wise(*texts, pa.scalar("\x1f", pa.large_string()))
    if any(key.has_missing for key in grouping.ids) and len(names.unique()) < len(names):
        return []
    return list(names.view(pa.large_binary()).to_pylist())


def _hashed(names: list[bytes], packing: Packing, seed: int, word: int) -> Ints:
    prefix = b"%d:" % seed
    digests = np.frombuffer(b"".join([sha256(prefix + name).digest() for name in names]), ">u8")[word::4]
    folds = packing.unplaced()
    folds[packing.free] = (digests % np.uint64(packing.n_folds))[packing.free]
    if len(empty := np.flatnonzero(np.bincount(folds, minlength=packing.n_folds) == 0)):
        detail = (
            f"No id hashes to fold {empty[0]}: {len(names):,} groups are too few for {packing.n_folds} folds by hash. "
            "Use fewer folds, another `seed`, or `pinned` with another `balance`."
        )
        raise InvalidRequestError("empty_side", "balance", detail)
    return folds
