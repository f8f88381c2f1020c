"""Whether the rows that a `cv` is used on are the rows that were split, in the same order.

Row numbers mean nothing once rows have moved. Only digests are kept, so that a saved model holds no id.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from foldwise.arrays import Ints
from foldwise.dataset.groups import Grouping
from foldwise.dataset.keys import Arrangement
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.leaks.inspector import Inspector
from foldwise.leaks.time_rule import TimeRule
from foldwise.options import DatasetOptions
from foldwise.plan import Plan
from foldwise.python.convert import to_array
from foldwise.values.columns import Column
from foldwise.values.ids import Ids, read_ids

_MOST_COLUMNS = 16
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
    columns: Mapping[Any, Digest] = field(default_factory=dict)  # some of the table's, by name
    whole_index: Any = None  # of all the rows, where these are some of them; never saved

    def check_index(self, index: Any, name: str) -> None:
        if self.index is None or _is_reset(index) or (digest := digest_index(index)) == self.index:
            return
        if self.index.is_moved(digest) or (self.whole_index is not None and index.isin(self.whole_index).all()):
            detail = f"{name} has the index of the rows that were split, but in another order. {_REMEDY}"
            raise InvalidRequestError("rows_moved", name, detail)

    def check_columns(self, table: Any) -> None:
        """After reset_index, and in polars, only the values show where the rows came from."""
        found = digest_columns(table, among=self.columns) if self.columns else {}
        n_moved = sum(self.columns[name].is_moved(digest) for name, digest in found.items())
        if n_moved > sum(self.columns[name] == digest for name, digest in found.items()):
            detail = f"X has the values of the table that was split, but in another order. {_REMEDY}"
            raise InvalidRequestError("rows_moved", "X", detail)

    def check_groups(self, groups: Any, n_rows: int, plan: Plan) -> None:
        """Ids may come encoded, or be a finer key; then it is enough that none is on two sides."""
        if not self.checks_groups:
            return
        if getattr(groups, "ndim", 1) == 2:
            for position in range(groups.shape[1]):
                self.check_groups(getattr(groups, "iloc", groups)[:, position], n_rows, plan)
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
        if any(map(digest.is_moved, self.keys)) or Inspector(data, TimeRule("none")).first_leak(plan):
            detail = f"`groups` is not the column that was split, row for row, so the folds would leak. {_REMEDY}"
            raise InvalidRequestError("rows_moved", "groups", detail)


def index_of(*sources: Any) -> Any:
    """The index of the first pandas object among `sources`."""
    return next((source.index for source in sources if hasattr(source, "iloc")), None)


def snapshot(table: Any) -> Any:
    """A table that sorting the caller's in place leaves as it is. No values are copied."""
    return table.copy(deep=False) if hasattr(table, "iloc") else table


def digest_columns(table: Any, rows: Ints | None = None, among: Container[Any] | None = None) -> dict[Any, Digest]:
    """Digests of a few numeric columns that are not constant. Empty if `table` is no frame."""
    import narwhals as nw  # most calls never get here

    try:
        frame = nw.from_native(table, eager_only=True)
    except (TypeError, nw.exceptions.DuplicateError):
        return {}
    names = [name for name, kind in frame.schema.items() if kind.is_numeric() and (among is None or name in among)]
    digests = {}
    for name in names[:: len(names) // (_MOST_COLUMNS + 1) + 1]:
        values = np.asarray(frame.get_column(name).cast(nw.Float64).to_numpy(), np.float64)
        values = np.asarray(np.nan_to_num(values if rows is None else values.take(rows)))
        if values.min() < values.max():
            digests[name] = Digest(sha256(np.sort(values).data).digest(), sha256(values.data).digest())
    return digests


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
