"""An order for rows that have no id, which follows from their values and not from their places."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Ints, Numbers


def by_values(columns: Sequence[Numbers], rows: Ints) -> Ints:
    """The ascending `rows` in the lexical order of `columns`. Rows that are equal in all of them keep their order."""
    if not columns:
        return rows
    first = columns[0].take(rows)
    order = np.argsort(first)
    ordered, first = rows.take(order), first.take(order)
    same = ~(first[1:] > first[:-1])  # NaNs come last, and count as equal to what is before them
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    if len(tied):  # the first column of a vector settles most of it
        ordered[tied] = np.sort(ordered[tied])
        table = pa.table({str(number): column[ordered[tied]] for number, column in enumerate(columns)})
        places = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
        ordered[tied] = ordered[tied].take(places.to_numpy().view(np.int64))  # NumPy 1 takes no unsigned places
    return ordered
