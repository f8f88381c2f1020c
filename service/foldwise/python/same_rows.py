"""Whether the rows that a `cv` is used on are the rows that were split, in the same order.

Row numbers mean nothing once rows have moved. Only digests are kept, so that a saved model holds no id.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from foldwise.audit.leaks import Inspector, TimeRule
from foldwise.dataset.columns import Column
from foldwise.dataset.groups import Grouping
from foldwise.dataset.ids import Ids, read_ids
from foldwise.dataset.keys import Arrangement
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import DatasetOptions
from foldwise.plan import Plan
from foldwise.python.values import to_array

_REMEDY = "Split again after sorting, shuffling or merging, or pass the rows in the order in which they were split."


class Digest(NamedTuple):
    in_any_order: bytes
    in_order: bytes

    def is_moved(self, other: "Digest") -> bool:
        return self.in_any_order == other.in_any_order and self.in_order != other.in_order


@dataclass(frozen=True)
class Witness:
    """What is known of the rows that were split."""

    keys: Sequence[Digest] = ()
    index: Digest | None = None
    checks_groups: bool = False  # whether any were split
    normalized: bool = True

    def check_index(self, index: Any) -> None:
        if self.index and not _is_reset(index) and self.index.is_moved(digest_index(index)):
            detail = f"X has the index of the rows that were split, but in another order. {_REMEDY}"
            raise InvalidRequestError("rows_moved", "X", detail)

    def check_groups(self, groups: Any, n_rows: int, plan: Plan) -> None:
        """Ids may come encoded, or be a finer key; then it is enough that none is on two sides."""
        if not self.checks_groups or getattr(groups, "ndim", 1) != 1:
            return
        ids = read_ids(Column.of("groups", "groups", to_array(groups, "groups")), normalize=self.normalized)
        if len(ids.codes) != n_rows:
            detail = f"The splits are of {n_rows:,} rows, but `groups` has {len(ids.codes):,}. Pass one id per row."
            raise InvalidRequestError("length_mismatch", "groups", detail)
        digest = digest_ids(ids)
        if digest in self.keys and len(self.keys) > 1:  # one key of a composite id may be on two sides
            return
        key = Grouping.of_ids([ids], separate=lambda rows: rows)
        data = Dataset(n_rows, DatasetOptions(), Arrangement((key,), (key,)))
        if any(map(digest.is_moved, self.keys)) or Inspector(data).first_leak(plan, TimeRule("none")):
            detail = f"`groups` is not the column that was split, row for row, so the folds would leak. {_REMEDY}"
            raise InvalidRequestError("rows_moved", "groups", detail)


def index_of(*sources: Any) -> Any:
    """The index of the first pandas object among `sources`."""
    return next((source.index for source in sources if hasattr(source, "iloc")), None)


def digest_ids(ids: Ids) -> Digest:
    texts = sha256(b"\0".join(ids.texts.view(pa.large_binary()).to_pylist())).digest()
    codes = ids.codes.astype(np.int64)
    return Digest(sha256(texts + np.bincount(codes).tobytes()).digest(), sha256(texts + codes.tobytes()).digest())


def digest_index(index: Any) -> Digest:
    hashes = import_module("pandas.util").hash_pandas_object(index).to_numpy()
    return Digest(hashes.sum().tobytes(), sha256(hashes.tobytes()).digest())


def _is_reset(index: Any) -> bool:
    """After reset_index, the index says nothing of where a row came from."""
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
