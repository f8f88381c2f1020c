"""A Dask DataFrame, partition by partition: a merge would shuffle its rows and drop its index."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.python.engines.base import Lookup, Tally, Totals, distinct_rows
from foldwise.python.engines.memory import MemoryEngine
from foldwise.values.columns import from_values, to_values

dask = import_module("dask")
make_meta = import_module("dask.dataframe.utils").make_meta

_MERGED_AT_ONCE = 8  # tallies of partitions, so that no task holds them all


class DaskEngine:
    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.empty = MemoryEngine(make_meta(frame))
        self.header = self.empty.header

    def is_plain(self, position: int) -> bool:
        return self.empty.is_plain(position)

    def reads_as_split_does(self, position: int) -> bool:
        return self.empty.reads_as_split_does(position)

    def count(self, positions: Sequence[int], totals: Totals) -> Tally:
        needed = set(positions)
        for source in totals.numbers.values():
            needed |= set(source.tokens) if isinstance(source, Lookup) else {source}
        kept = sorted(position for position in needed if position < len(self.frame.columns))
        partitions = self.frame[list(self.frame.columns[kept])].to_delayed()
        count = dask.delayed(partial(_count, kept=kept, header=self.header, positions=positions, totals=totals))
        merge = dask.delayed(partial(_merge, maxima=list(totals.maxima)))
        tallies = [count(partition) for partition in partitions]
        while len(tallies) > 1:
            starts = range(0, len(tallies), _MERGED_AT_ONCE)
            tallies = [merge(tallies[start : start + _MERGED_AT_ONCE]) for start in starts]
        tally: Tally = tallies[0].compute()
        return tally

    def with_folds(self, folds: Lookup, name: str) -> Any:
        meta = self.empty.with_column(folds.values[:0], name)
        return self.frame.map_partitions(partial(_with_folds, folds=folds, name=name), meta=meta)

    def with_sides(self, sides: Lookup, names: list[str]) -> Any:
        meta = self.empty.with_letters(sides.values[:0], names)
        return self.frame.map_partitions(partial(_with_sides, sides=sides, names=names), meta=meta)


class _Partition(MemoryEngine):
    """Some columns of a partition, at the positions that they have in the whole frame."""

    def __init__(self, frame: Any, kept: list[int], header: list[str]) -> None:
        super().__init__(frame)
        self.kept, self.header = kept, header

    def _native(self, position: int) -> Any:
        if position in self.kept:
            return self.frame.iloc[:, self.kept.index(position)]
        levels = [str(name) for name in self.frame.index.names]
        return self.frame.index.get_level_values(levels.index(self.header[position]))


def _count(partition: Any, kept: list[int], header: list[str], positions: Sequence[int], totals: Totals) -> Tally:
    return _Partition(partition, kept, header).count(positions, totals)


def _with_folds(partition: Any, folds: Lookup, name: str) -> Any:
    return MemoryEngine(partition).with_folds(folds, name)


def _with_sides(partition: Any, sides: Lookup, names: list[str]) -> Any:
    return MemoryEngine(partition).with_sides(sides, names)


def _merge(tallies: list[Tally], maxima: list[str]) -> Tally:
    positions = list(tallies[0].tokens)
    tokens = {position: pa.concat_arrays([tally.tokens[position] for tally in tallies]) for position in positions}
    values = {position: _concatenate([tally.values[position] for tally in tallies]) for position in positions}
    codes, firsts = distinct_rows(tokens.values())
    totals = {}
    for name in tallies[0].totals:
        reduction = np.maximum if name in maxima else np.add
        totals[name] = np.zeros(len(firsts))
        reduction.at(totals[name], codes, np.concatenate([tally.totals[name] for tally in tallies]))
    return Tally(
        {position: array.take(firsts) for position, array in tokens.items()},
        {position: array.take(firsts) for position, array in values.items()},
        totals,
    )


def _concatenate(arrays: list[pa.Array]) -> pa.Array:
    """The partitions of a column of Python objects can differ in type. One with no value has no say in it."""
    kinds = {array.type for array in arrays if array.null_count < len(array)} or {pa.string()}
    if len(kinds) > 1:
        return from_values([value for array in arrays for value in to_values(array)])
    (kind,) = kinds
    return pa.concat_arrays([array if array.type == kind else pa.nulls(len(array), kind) for array in arrays])
