"""A pandas, polars or Arrow table in memory, or one partition of a Dask frame. Its tokens are text."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints, combine, first_rows
from foldwise.errors import InvalidRequestError
from foldwise.python.convert import to_array
from foldwise.python.engines.base import CHANGED_ROWS, SIDE_LETTERS, Lookup, Tally, Totals, distinct_rows
from foldwise.values.columns import MIXED, Column, as_text, is_number, single
from foldwise.values.numbers import try_numbers


class MemoryEngine:
    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self._is_arrow = isinstance(frame, pa.Table | pa.RecordBatch)
        self._is_pandas = nw.dependencies.is_pandas_like_dataframe(frame)
        names = frame.column_names if self._is_arrow else frame.columns
        self.column_names = [str(name) for name in names]
        # As in pandas' own `groupby`, a name may be that of an index level.
        levels = frame.index.names if self._is_pandas else []
        self._levels = [name for name in levels if name is not None and str(name) not in self.column_names]
        self.header = [*self.column_names, *map(str, self._levels)]
        self._arrays: dict[int, pa.Array] = {}

    def array(self, position: int) -> pa.Array:
        """The column as `split` reads it."""
        if position not in self._arrays:
            self._arrays[position] = to_array(self._native(position), "groups")
        return self._arrays[position]

    def is_plain(self, position: int) -> bool:
        return not pa.types.is_nested(self.array(position).type)

    def reads_as_split_does(self, position: int) -> bool:
        return is_number(self.array(position))

    def count(self, positions: Sequence[int], totals: Totals) -> Tally:
        codes, values = self._combinations(positions)
        numbers = {name: self._numbers(source) for name, source in totals.numbers.items()}
        rows = nw.from_native(pa.table({"code": codes, **numbers}))
        aggregated = totals.aggregate(rows, ["code"]).sort("code").to_native()
        tokens = {position: _tokens(array) for position, array in values.items()}
        return Tally(tokens, values, totals.read(aggregated))

    def with_folds(self, folds: Lookup, name: str) -> Any:
        return self.with_column(self._for_each_row(folds), name)

    def with_sides(self, sides: Lookup, names: list[str]) -> Any:
        return self.with_letters(self._for_each_row(sides), names)

    def with_letters(self, letters: pa.Array, names: list[str]) -> Any:
        frame, sides = self.frame, pa.array(list(SIDE_LETTERS.values()))
        for at, name in enumerate(names):
            places = pc.index_in(pc.utf8_slice_codeunits(letters, at, at + 1), pa.array(list(SIDE_LETTERS)))
            frame = MemoryEngine(frame).with_column(sides.take(places), name)
        return frame

    def _for_each_row(self, lookup: Lookup) -> pa.Array:
        found = self._look_up(lookup)
        if found.null_count:
            raise InvalidRequestError("frame_changed", "frame", CHANGED_ROWS)
        return found

    def with_column(self, array: pa.Array, name: str) -> Any:
        """The frame with a value for each row, in its own order and with its own index."""
        if self._is_pandas:
            values = array.to_numpy(zero_copy_only=False, writable=True)
            frame = self.frame.copy(deep=False)
            frame[name] = values
            if values.dtype == object:  # older releases of pandas would spell a null as None
                frame[name] = frame[name].astype("str").where(frame[name].notna())
            return frame
        if self._is_arrow:
            return self.frame.append_column(name, array)
        return self.frame.with_columns(nw.get_native_namespace(nw.from_native(self.frame)).Series(name, array))

    def _native(self, position: int) -> Any:
        if self._is_arrow:
            return self.frame.column(position)
        if not self._is_pandas:
            return self.frame.to_series(position)
        if position < len(self.column_names):
            return self.frame.iloc[:, position]
        return self.frame.index.get_level_values(self._levels[position - len(self.column_names)])

    def _column(self, position: int) -> Column:
        return Column.of("frame", self.header[position], self.array(position))

    def _combinations(self, positions: Sequence[int]) -> tuple[Ints, dict[int, pa.Array]]:
        """A code for each row's values in these columns, and the values that each code stands for."""
        columns = {position: self._column(position).distinct() for position in positions}
        places = {position: column.spread(np.arange(len(column.values))) for position, column in columns.items()}
        codes, count = combine([(places[position], len(column.values)) for position, column in columns.items()])
        firsts = first_rows(codes, count)
        return codes, {position: column.values.take(places[position][firsts]) for position, column in columns.items()}

    def _numbers(self, source: int | Lookup) -> pa.Array:
        if isinstance(source, Lookup):
            return self._look_up(source)
        numbers = try_numbers(Column("weights", self.header[source], self.array(source)), None)
        assert numbers is not None
        return numbers.cast(pa.float64(), safe=False)

    def _look_up(self, lookup: Lookup) -> pa.Array:
        """The value for each row, or null."""
        codes, values = self._combinations(list(lookup.tokens))
        n_listed = len(lookup.values)
        both = [pa.concat_arrays([listed, _tokens(values[position])]) for position, listed in lookup.tokens.items()]
        shared_codes, firsts = distinct_rows(both)
        places = firsts[shared_codes[n_listed:]]  # the lookup comes first, so a match is in it
        return lookup.values.take(pa.array(places, mask=places >= n_listed)).take(codes)


def _tokens(values: pa.Array) -> pa.Array:
    """Text, because the partitions of one column of Python objects can each have another Arrow type."""
    if values.type == MIXED:  # marked, so that the JSON of one partition is not taken for the text of another
        values = pc.binary_replace_slice(values.storage, 0, 0, "\0")
    return single(as_text(values)).cast(pa.large_string())
