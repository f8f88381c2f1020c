"""The compiled loops of the lower bounds. `kernels.py` defines the energy."""

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.compiling import kernel

_at = np.uint64  # as an index, it spares numba the test for one that counts from the end
_SWEEPS = 60


@kernel
def least_energy(total: float, unit: float, floors: Floats, shares: Floats) -> float:
    """A lower bound on one column's energy, when each fold holds whole units and at least its floor.

    This is the Lagrangian dual: valid at any price of a unit, and exact at the price that the bisection finds.
    """
    least_due = total
    for share in shares:
        least_due = min(least_due, total * share)
    low, high = -2.0 / least_due, 4.0 * unit / (least_due * least_due)
    best = 0.0
    for _ in range(64):
        price = 0.5 * (low + high)
        energy, held = 0.0, 0.0
        for fold in range(len(shares)):
            due = total * shares[fold]
            load = max(floors[fold], unit * np.floor((due + 0.5 * price * due * due) / unit + 0.5))
            energy += (load / due - 1.0) * (load / due - 1.0)
            held += load
        best = max(best, energy + price * (total - held))
        if held == total:
            break
        if held < total:
            low = price
        else:
            high = price
    return best


@kernel
def profile_columns(columns: Ints, values: Floats, largest: Floats, units: Floats, holders: Ints) -> None:
    """From zeros: each count column's largest entries (as a heap), their common divisor, and how many there are."""
    n_counts, depth = largest.shape
    for entry in range(len(columns)):
        column, value = _at(columns[entry]), values[entry]
        if column >= _at(n_counts):
            continue
        holders[column] += 1
        rest = value
        while rest != 0 and units[column] != 1.0:  # Euclid's way, since `math.gcd` is slow to compile
            units[column], rest = rest, units[column] % rest
        if value > largest[column, 0]:
            at = 0
            while 2 * at + 1 < depth:
                child = 2 * at + 1
                if child + 1 < depth and largest[column, child + 1] < largest[column, child]:
                    child += 1
                if largest[column, child] >= value:
                    break
                largest[column, at] = largest[column, child]
                at = child
            largest[column, at] = value


@kernel
def energy_around(
    table: tuple[Ints, Ints, Floats], group: int, factor: float, floors: Floats, taken: Floats, room: Floats
) -> float:
    """A lower bound on the energy, from the best fold that could be built around one group.

    `table` holds each group's part of that fold's due. An error e of the fold in a column costs all the folds at least
    `factor` e^2, and the column costs at least its floor anyway. Other groups may be `taken` in fractions, and are
    adjusted one at a time. What is returned is the Lagrangian dual, which is valid however far that has come.
    """
    starts, columns, parts = table
    errors, weights = room[0], room[1]
    anyway = 0.0
    for column in range(len(floors)):
        errors[column], weights[column] = -1.0, 1.0
        anyway += floors[column]
    for other in range(len(taken)):
        for entry in range(starts[other], starts[other + 1]):
            errors[columns[entry]] += taken[other] * parts[entry]
    best = anyway
    for _ in range(_SWEEPS):
        for other in range(len(taken)):
            slope, curve = 0.0, 0.0
            for entry in range(starts[other], starts[other + 1]):
                slope += weights[columns[entry]] * parts[entry] * errors[columns[entry]]
                curve += weights[columns[entry]] * parts[entry] * parts[entry]
            if other != group:
                step = min(max(taken[other] - slope / curve, 0.0), 1.0) - taken[other]
                taken[other] += step
                for entry in range(starts[other], starts[other + 1]):
                    errors[columns[entry]] += step * parts[entry]
        reached, dual = 0.0, 0.0
        for column in range(len(floors)):
            error, weight, floor = errors[column], weights[column], floors[column]
            reached += max(floor, factor * error * error)
            dual += (1.0 - weight) * floor - weight * factor * error * (error + 2.0)
        for other in range(len(taken)):
            price = 0.0
            for entry in range(starts[other], starts[other + 1]):
                price += 2.0 * factor * weights[columns[entry]] * errors[columns[entry]] * parts[entry]
            dual += price if other == group else min(price, 0.0)
        best = max(best, dual)
        if reached <= 1.01 * best:
            break
        for column in range(len(floors)):  # a column that stays under its floor counts for less and less
            if floors[column] > 0:
                ratio = factor * errors[column] * errors[column] / floors[column]
                weights[column] = min(weights[column] * min(max(ratio, 0.7), 1.3), 1.0)
    return best
