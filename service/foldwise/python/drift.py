"""Folds for a numeric label with fractional or huge weights, where a table of counts says too little.

`Measures.drift` rounds each row's moment (its label's level times its weight) before it adds them. No weights on
fewer rows give those sums, and their last digits settle ties. So the engine adds the rounded moments, and the groups
are dealt with them.
"""

from dataclasses import dataclass, field, replace

import narwhals as nw
import numpy as np
import pyarrow as pa

from foldwise.answer import fold_column
from foldwise.arrays import Floats, Ints
from foldwise.dataset.labels import _DRIFT_WEIGHT, _LEVELS, Label, Measures
from foldwise.dataset.model import Dataset
from foldwise.dataset.read import read_dataset
from foldwise.limits import IN_PROCESS
from foldwise.options import SplitOptions
from foldwise.python.counts import EXACT_BELOW, Counts, in_units, recount, unit_for
from foldwise.python.engines.base import Engine, Lookup, Totals
from foldwise.request import Request


@dataclass(frozen=True, eq=False)
class _CountedMeasures(Measures):
    """A numeric label of a count table, with the sum of the rows' moments for each count."""

    moments: Floats = field(kw_only=True)

    def drift(self, groups: Ints, n_groups: int) -> Floats:
        """The arithmetic of `Measures.drift`, step for step."""
        distinct, below = self._distribution
        total = below[-1]
        steps = _levels(self, distinct)
        shares = np.diff(below) / total
        mean = (steps * shares).sum()
        deviation = np.sqrt((np.square(steps - mean) * shares).sum())
        weights = np.bincount(groups, self.known_weights, n_groups)
        excess = np.bincount(groups, self.moments, n_groups) - mean * weights
        return np.asarray(excess * (_DRIFT_WEIGHT / (deviation * total)))


def count_moments(engine: Engine, counts: Counts, request: Request) -> tuple[Counts, dict[str, Floats]]:
    """The counts, taken again if need be, and the moments of each label for which `split` would round them.

    `request` is that of the counts.
    """
    if counts.columns.weights is None or not counts.columns.labels or counts.weights.sum() * _LEVELS < EXACT_BELOW:
        return counts, {}
    numbers, sums = dict(counts.totals.numbers), dict(counts.totals.sums)
    units: dict[str, float] = {}
    for label in _read(request).labels:
        levels = _rounded_levels(label, counts.weights)
        if levels is None:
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


def deal_with_moments(request: Request, moments: dict[str, Floats]) -> pa.Array:
    """A fold for each count of a request that `split` has accepted."""
    from foldwise import strategies  # it loads the compiler, which a client otherwise does without

    data = _read(request)
    labels = list(data.labels)
    for place, label in enumerate(labels):
        if isinstance(label, Measures) and label.name in moments:
            labels[place] = _CountedMeasures(label.name, label.values, label.weights, moments=moments[label.name])
    draft = strategies.draft(replace(data, labels=tuple(labels)), SplitOptions.parse(request.options))
    return fold_column(draft.make())


def _read(request: Request) -> Dataset:
    return read_dataset(request, SplitOptions.parse(request.options), IN_PROCESS)


def _moment_name(position: int) -> str:
    return f"moment_{position}"


def _levels(label: Measures, values: Floats) -> Floats:
    distinct, _ = label._distribution
    return np.asarray(np.rint((values - distinct[0]) / (distinct[-1] - distinct[0]) * _LEVELS))


def _rounded_levels(label: Label, weights: Floats) -> Floats | None:
    """Each count's level, with 0 for a missing label; None unless the label has moments that get rounded."""
    if not isinstance(label, Measures) or len(label._distribution[0]) < 2:
        return None
    levels = np.where(label.known, _levels(label, label.values), 0.0)
    return None if (levels * weights).sum() < EXACT_BELOW else levels
