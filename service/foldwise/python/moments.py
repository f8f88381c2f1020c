"""The moments of a numeric label with fractional or huge weights, where a table of counts says too little.

Each row's moment is rounded before any are added, and the last digits of the sums settle ties. So the frame's engine
adds the rounded moments.
"""

import narwhals as nw
import pyarrow as pa

from foldwise.arrays import Floats
from foldwise.dataset.read import read_dataset
from foldwise.exact_sums import EXACT_BELOW, unit_for
from foldwise.limits import IN_PROCESS
from foldwise.options import SplitOptions
from foldwise.python.counts import Counts, in_units, recount
from foldwise.python.engines.base import Engine, Lookup, Totals
from foldwise.request import Request
from foldwise.values.labels import LEVELS, Measures


def count_moments(engine: Engine, counts: Counts, request: Request) -> tuple[Counts, dict[str, Floats]]:
    """The counts, taken again if need be, and the moments of each label for which `split` would round them.

    `request` is that of the counts.
    """
    if counts.columns.weights is None or not counts.columns.labels or counts.weights.sum() * LEVELS < EXACT_BELOW:
        return counts, {}
    numbers, sums = dict(counts.totals.numbers), dict(counts.totals.sums)
    units: dict[str, float] = {}
    for label in read_dataset(request, SplitOptions.parse(request.options), IN_PROCESS).labels:
        if not isinstance(label, Measures) or ((levels := label.levels()) * counts.weights).sum() < EXACT_BELOW:
            continue
        position = counts.columns.labels[label.name]
        name = _moment_name(position)
        numbers[name] = Lookup.of({position: counts.tally.tokens[position]}, pa.array(levels))
        largest = (levels * counts.tally.totals["most_units"]).max()
        units[label.name] = unit_for(largest, counts.tally.n_rows)
        sums[name] = in_units(nw.col(name) * sums["units"], units[label.name])
    if not units:
        return counts, {}
    counts = recount(engine, counts, Totals(numbers, sums))
    found = counts.tally.totals
    return counts, {name: found[_moment_name(counts.columns.labels[name])] * unit for name, unit in units.items()}


def _moment_name(position: int) -> str:
    return f"moment_{position}"
