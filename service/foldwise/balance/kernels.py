"""The compiled loops that make partitions, which share a file because they share helpers.

They use only exactly rounded arithmetic and their own random numbers, so every machine gets the same folds.
The energy is the sum over folds and columns of
`(load * scale / share - goal) ** 2`, where the goal is 1 for a count column and 0 for a drift.
"""

import math
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, Ints, Words
from foldwise.compiling import helper, kernel, prefetch

Table = tuple[Ints, Ints, Floats, Floats, int]  # a CountTable's starts, columns and values; scales; n_counts
Graph = tuple[Floats, Ints, Ints, Floats]  # the nodes' sizes; where their ties start; each tie's other end and strength

EMPTY_FOLD = 1 << 40  # counts as this many missing classes

_at = np.uint64  # as an index, it spares numba the test for one that counts from the end
_FEW_FOLDS = 16
_AHEAD = 8  # groups that are fetched from memory before they are needed
_UNLIKE = 2.000000000001  # two groups differ if their squared norms add up to over this times their product
_REST = 3  # moves for which a group stays put, so that a swap is not undone at once
_STEP_COST = 32  # candidates that take as long as the rest of a step
_WEAKEST_MERGE = 0.25  # of a node's strongest pull: it stays alone rather than bridge a gap
_JUMPS = 0.1  # the share of a cut's moves that go to any fold, and not to a neighbour's


class Folds(NamedTuple):
    """The folds that are being worked on."""

    shares: Floats
    loads: Floats
    marks: Words


class Bench(NamedTuple):
    """Room for the annealing of one pool."""

    products: Floats  # of each pair of groups
    slopes: Floats  # folds x groups: half the slope of the energy, as a group enters a fold
    norms: Floats
    leave: Floats  # half the change of energy, as a group leaves its fold
    stiffness_at: Floats  # of each group's fold
    place: Ints
    rests_until: Ints
    stiffness: Floats  # how fast a fold's energy grows with its error
    enter: Floats

    @classmethod
    def of(cls, size: int, n_folds: int) -> "Bench":
        per_group = np.empty(size), np.empty(size), np.empty(size), np.empty(size, np.int64), np.empty(size, np.int64)
        return cls(np.empty((size, size)), np.empty((n_folds, size)), *per_group, np.empty(n_folds), np.empty(n_folds))


class Round(NamedTuple):
    """Room for choosing the folds and the groups of a round."""

    missing: Ints  # of each fold
    energies: Floats
    slots: Ints  # each fold's place among the chosen ones, or -1
    chosen: Ints
    folds: Folds
    pool: Ints
    places: Ints
    banned: Words

    @classmethod
    def of(cls, loads: Floats, size: int, n_chosen: int, n_taboo: int) -> "Round":
        n_folds, n_columns = loads.shape
        per_fold = np.empty(n_folds, np.int64), np.empty(n_folds), np.full(n_folds, -1)
        pool, places = np.empty(size, np.int64), np.empty(size, np.int64)
        folds = Folds(np.empty(n_chosen), np.empty((n_chosen, n_columns)), np.empty(n_chosen, np.uint64))
        return cls(*per_fold, np.arange(n_chosen), folds, pool, places, np.empty(n_taboo, np.uint64))


class Gain(NamedTuple):
    """How far the score must fall for the search to be over."""

    missing: int
    energy: float


class Heat(NamedTuple):
    steps: int
    rate: float  # the share of steps that go uphill, at first
    decay: float  # of that share, at each step


class Rounds(NamedTuple):
    """How one stage of the search spends its budget of candidates."""

    budget: float
    per_round: float
    in_pairs: bool
    most_pooled: int
    may_move: bool  # or only swap, so that each fold keeps its number of groups
    rate: float
    cooling: float


@helper
def _mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@helper
def _uniform(state: Words) -> float:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return float(_mix(state[0]) >> np.uint64(11)) / 9007199254740992.0


@helper
def _mark(group: int) -> np.uint64:
    return _mix(np.uint64(group + 1) * np.uint64(0x9E3779B97F4A7C15))


@kernel
def mark_folds(folds: Ints, marks: Words) -> None:
    """Add to `marks` a hash of each fold's set of groups, which a move can update."""
    for group in range(len(folds)):
        marks[folds[group]] ^= _mark(group)


@kernel
def signature(marks: Words) -> np.uint64:
    """A hash of a partition, whatever its folds' numbers."""
    total = np.uint64(0)
    for mark in marks:
        total += _mix(mark)
    return total


@helper
def _is_among(marks: Words, signatures: Words) -> bool:
    found = False
    for one in signatures:
        found = found or one == signature(marks)
    return found


@kernel
def squared_norms(table: Table, norms: Floats) -> None:
    starts, columns, values, scales, _ = table
    for group in range(len(norms)):
        norm = 0.0
        for entry in range(_at(starts[group]), _at(starts[group + 1])):
            scaled = values[entry] * scales[_at(columns[entry])]
            norm += scaled * scaled
        norms[group] = norm


@kernel
def add_loads(starts: Ints, columns: Ints, values: Floats, folds: Ints, loads: Floats) -> None:
    for group in range(len(folds)):
        if folds[group] >= 0:
            for entry in range(_at(starts[group]), _at(starts[group + 1])):
                loads[_at(folds[group]), _at(columns[entry])] += values[entry]


@helper
def _lighter(loads: Floats, fold: int, other: int) -> bool:
    return bool(loads[fold] < loads[other] or (loads[fold] == loads[other] and fold < other))


@kernel
def fill_lightest(sizes: Floats, order: Ints, loads: Floats, heap: Ints, room: Ints, folds: Ints) -> None:
    """Put each group into the lightest fold with room. `sizes` are in `order`; `heap` starts as the folds with room,
    lightest first."""
    count = len(heap)
    for position in range(len(order)):
        fold = heap[0]
        folds[order[position]] = fold
        loads[fold] += sizes[position]
        room[fold] -= 1
        if room[fold] == 0:
            count -= 1
            fold = heap[count]
        at = 0
        while 2 * at + 1 < count:
            child = 2 * at + 1
            if child + 1 < count and _lighter(loads, heap[child + 1], heap[child]):
                child += 1
            if not _lighter(loads, heap[child], fold):
                break
            heap[at] = heap[child]
            at = child
        heap[at] = fold


@kernel
def fill_best(
    table: Table, shares: Floats, order: Ints, loads: Floats, room: Ints, folds: Ints, lacking: Ints, tally: Floats
) -> None:
    """Put each group where it adds most missing classes and then least excess. `loads` is columns x folds, `lacking`
    counts the folds without each column, and `tally` is room for two numbers per fold.

    Dividing by the share once, not twice, gives small parts their due of both large and small groups.
    """
    starts, columns, values, scales, _ = table
    n_folds, last = len(shares), len(order) - 1
    cost, gain = tally[0], tally[1]
    for position in range(len(order)):
        prefetch(starts, order[min(position + 2 * _AHEAD, last)])
        coming = order[min(position + _AHEAD, last)]
        prefetch(folds, coming)
        prefetch(columns, starts[coming])
        prefetch(values, starts[coming])
        prefetch(values, starts[coming + 1] - 1)
        group = _at(order[position])
        first, stop = _at(starts[group]), _at(starts[group + _at(1)])
        for entry in range(first, stop):
            column, value = _at(columns[entry]), values[entry]
            pull = value * scales[column] * scales[column]
            for fold in range(n_folds):
                cost[fold] += pull * (loads[column, fold] + 0.5 * value)
            if lacking[column]:
                for fold in range(n_folds):
                    gain[fold] += (loads[column, fold] == 0) * (1 if column else EMPTY_FOLD)
        best, most, least = 0, -1.0, 0.0
        for fold in range(n_folds):
            excess = cost[fold] / shares[fold]
            if n_folds > _FEW_FOLDS and excess >= least and gain[fold] <= most:  # among many, most fail: a safe branch
                continue
            if (room[fold] > 0) & ((gain[fold] > most) | ((gain[fold] == most) & (excess < least))):
                best, most, least = fold, gain[fold], excess
        for fold in range(n_folds):
            cost[fold] = gain[fold] = 0.0
        folds[group] = best
        room[_at(best)] -= 1
        for entry in range(first, stop):
            column = _at(columns[entry])
            if lacking[column] and loads[column, _at(best)] == 0:
                lacking[column] -= 1
            loads[column, _at(best)] += values[entry]


@helper
def _shift(
    starts: Ints, columns: Ints, values: Floats, n_counts: int, loads: Floats, group: int, source: int, target: int
) -> int:
    """Move a group's load between folds, and return the change in missing classes."""
    change = 0
    for entry in range(starts[group], starts[group + 1]):
        column = columns[entry]
        opened = loads[target, column] == 0
        loads[source, column] -= values[entry]
        loads[target, column] += values[entry]
        if column < n_counts:
            change += (int(loads[source, column] == 0) - int(opened)) * (1 if column else EMPTY_FOLD)
    return change


@helper
def _multiply(table: Table, pool: Ints, products: Floats, entries: Ints, values_in: Floats) -> None:
    """The dot product of each pair of pooled groups, a column at a time."""
    starts, columns, values, scales, _ = table
    size, column = len(pool), 0
    for member in range(size):
        entries[member] = starts[pool[member]]
        for other in range(size):
            products[member, other] = 0.0
    while column < len(scales):
        following = len(scales)
        for member in range(size):
            entry, stop = entries[member], starts[pool[member] + 1]
            values_in[member] = 0.0
            if entry < stop and columns[entry] == column:
                values_in[member] = values[entry] * scales[column]
                entry = entries[member] = entry + 1
            if entry < stop and columns[entry] < following:
                following = columns[entry]
        for member in range(size):
            value = values_in[member]
            if value != 0:
                for other in range(size):
                    products[member, other] += value * values_in[other]
        column = following


@helper
def _anneal(
    table: Table,
    folds: Folds,
    pool: Ints,
    places: Ints,
    may_move: bool,
    enough: Gain,
    heat: Heat,
    taboo: Words,
    state: Words,
    bench: Bench,
) -> None:
    """Rearrange the groups of `pool`, and leave in `places` the best arrangement seen that is not taboo.

    A step takes one group and weighs every move and swap of it, each in constant time, from dot products. No
    step loses a class from a fold. The temperature is steered so that a falling share of steps (`rate`) go uphill,
    which suits any scale of table. It stops early once it has gained `enough`.
    """
    shares, loads, marks = folds
    steps, rate, rate_decay = heat
    starts, columns, values, scales, n_counts = table
    products, slopes, norms, leave, stiffness_at, place, rests_until, stiffness, enter = bench
    size, n_folds = len(pool), len(shares)
    _multiply(table, pool, products, place, norms)
    for fold in range(n_folds):
        stiffness[fold] = 0.5 / (shares[fold] * shares[fold])
        for member in range(size):
            slope = 0.0
            for entry in range(starts[pool[member]], starts[pool[member] + 1]):
                column = columns[entry]
                error = loads[fold, column] * scales[column] / shares[fold] - (column < n_counts)
                slope += values[entry] * scales[column] * error / shares[fold]
            slopes[fold, member] = slope
    temperature = 0.0
    for member in range(size):
        place[member], rests_until[member] = places[member], 0
        norms[member] = products[member, member]
        stiffness_at[member] = stiffness[place[member]]
        leave[member] = stiffness_at[member] * norms[member] - slopes[place[member], member]
        temperature += size / (norms[member] * stiffness_at[member])
    temperature = size * size / temperature
    steering = 0.3 if n_folds == 2 else 0.05
    energy, missing = 0.0, 0
    best_energy, best_missing = 0.0, 0
    if _is_among(marks, taboo):
        best_missing = EMPTY_FOLD
    one = 0
    moves = 0
    for _ in range(steps):
        one = one + 1 if one + 1 < size else 0
        source = place[one]
        mantissa, exponent = math.frexp(1.0 - _uniform(state))
        allowed = temperature * (2.0 - 2.0 * mantissa - exponent)  # about -log2 of the draw
        rate *= rate_decay
        temperature *= 1.0 + steering * rate
        for fold in range(n_folds):
            enter[fold] = leave[one] + slopes[fold, one] + stiffness[fold] * norms[one]
        enter[source] = np.inf

        # Candidates: `other` below `size` is a swap, and from there on a move to fold `other - size`.
        span = size + n_folds if may_move else size
        other, change = -1, allowed
        own_stiffness, own_norm, own_slopes, own_products = stiffness_at[one], norms[one], slopes[source], products[one]
        for member in range(size):
            delta = (
                enter[_at(place[member])]
                + (leave[member] + own_slopes[member] + own_stiffness * norms[member])
                - 2.0 * (own_stiffness + stiffness_at[member]) * own_products[member]
            )
            if delta < change and own_norm + norms[member] > _UNLIKE * own_products[member]:
                rested = max(rests_until[member], rests_until[one]) <= moves
                if rested or energy + 2.0 * delta < best_energy - 1e-9 * temperature:
                    other, change = member, delta
        for fold in range(span - size):
            if enter[fold] < change:
                other, change = size + fold, enter[fold]
        if missing > -enough.missing and (other < 0 or _uniform(state) < 0.5):
            other = int(_uniform(state) * span)  # classes are missing: try any candidate, whatever its energy
        if other < 0:
            continue
        swap = other < size
        target = place[other] if swap else other - size
        if target == source:
            continue
        change = enter[target]
        lost = _shift(starts, columns, values, n_counts, loads, pool[one], source, target)
        if swap:
            change += leave[other] + own_slopes[other] + own_stiffness * norms[other]
            change -= 2.0 * (own_stiffness + stiffness_at[other]) * own_products[other]
            lost += _shift(starts, columns, values, n_counts, loads, pool[other], target, source)
        if lost > 0 or (lost == 0 and change >= allowed):
            _shift(starts, columns, values, n_counts, loads, pool[one], target, source)
            if swap:
                _shift(starts, columns, values, n_counts, loads, pool[other], source, target)
            continue

        mark = _mark(pool[one])
        moves += 1
        rests_until[one] = rests_until[other if swap else one] = moves + _REST
        place[one], stiffness_at[one] = target, stiffness[target]
        if swap:
            mark ^= _mark(pool[other])
            place[other], stiffness_at[other] = source, stiffness[source]
        marks[source] ^= mark
        marks[target] ^= mark
        partner, weight = (products[other], 1.0) if swap else (own_products, 0.0)
        source_step, target_step = 2.0 * stiffness[source], 2.0 * stiffness[target]
        target_slopes = slopes[target]
        for member in range(size):
            moved = own_products[member] - weight * partner[member]
            own_slopes[member] -= source_step * moved
            target_slopes[member] += target_step * moved
        for member in range(size):
            leave[member] = stiffness_at[member] * norms[member] - slopes[_at(place[member]), member]
        if change > 1e-6 * temperature:
            temperature *= 1.0 - steering
        energy += 2.0 * change
        missing += lost
        # An equally good arrangement counts too: drifting among those lets a surplus find the fold that lacks it.
        is_best = missing < best_missing or (missing == best_missing and energy < best_energy + 1e-11 * norms[one])
        if is_best and not _is_among(marks, taboo):
            best_energy, best_missing = energy, missing
            for member in range(size):
                places[member] = place[member]
            if missing <= -enough.missing and energy <= -enough.energy:
                break


@helper
def _fold_score(load: Floats, scales: Floats, n_counts: int, share: float) -> tuple[int, float]:
    missing, energy = 0, 0.0
    for column in range(len(scales)):
        missing += 0 < column < n_counts and load[column] == 0
        error = load[column] * scales[column] / share - (column < n_counts)
        energy += error * error
    return missing, energy


@kernel
def refine(
    table: Table,
    whole: Folds,
    folds: Ints,
    members: Ints,
    ideal: tuple[int, float],
    rounds: Rounds,
    taboo: Words,
    state: Words,
    room: Round,
    bench: Bench,
) -> float:
    """Improve `folds` and their loads in rounds, over all folds or two at a time. Returns what is left of the budget.

    Each round anneals a random pool of the `members`. Two folds alone reach a new best far more often than all at
    once, which must all be lucky together.
    """
    budget, per_round, in_pairs, most_pooled, may_move, rate, cooling = rounds
    least_missing, least_energy = ideal
    starts, columns, values, scales, n_counts = table
    shares, loads, marks = whole
    missing, energies, slots, chosen, some_folds, pool, places, banned = room
    some_shares, some_loads, some_marks = some_folds
    n_folds, width = len(shares), len(chosen)
    for fold in range(n_folds):
        missing[fold], energies[fold] = _fold_score(loads[fold], scales, n_counts, shares[fold])
    while budget > 0:
        wanted, enough = -least_missing, -least_energy * (1 + 1e-9) - 1e-24
        for fold in range(n_folds):
            wanted += missing[fold]
            enough += energies[fold]
        if wanted <= 0 and enough <= 0 and not _is_among(marks, taboo):
            break
        if in_pairs:  # the worse of a few folds, and any other
            chosen[0] = int(_uniform(state) * n_folds)
            for _ in range(2 + n_folds // 16):
                fold = int(_uniform(state) * n_folds)
                chosen[0] = fold if energies[fold] > energies[chosen[0]] else chosen[0]
            chosen[1] = (chosen[0] + 1 + int(_uniform(state) * (n_folds - 1))) % n_folds
        for slot in range(width):
            fold = chosen[slot]
            slots[fold], some_shares[slot], some_marks[slot] = slot, shares[fold], marks[fold]
            for column in range(len(scales)):
                some_loads[slot, column] = loads[fold, column]
        for one in range(len(taboo)):
            banned[one] = taboo[one] - signature(marks) + signature(some_marks)
        seen = n_entries = 0
        for group in members:
            if slots[folds[group]] >= 0:
                at = seen if seen < most_pooled else int(_uniform(state) * (seen + 1))
                seen += 1
                if at < most_pooled:
                    pool[at], places[at] = group, slots[folds[group]]
        size = min(seen, most_pooled)
        steps = int(min(per_round, 2.0**size * 64) / (size + _STEP_COST)) + 8
        if size:
            gain, heat = Gain(wanted, enough * (1 - 1e-6)), Heat(steps, rate, 1 - cooling / steps)
            _anneal(table, some_folds, pool[:size], places[:size], may_move, gain, heat, banned, state, bench)
        for member in range(size):
            group, target = pool[member], chosen[places[member]]
            n_entries += starts[group + 1] - starts[group]
            if target != folds[group]:
                _shift(starts, columns, values, n_counts, loads, group, folds[group], target)
                marks[folds[group]] ^= _mark(group)
                marks[target] ^= _mark(group)
                folds[group] = target
        for slot in range(width):
            fold = chosen[slot]
            slots[fold] = -1
            missing[fold], energies[fold] = _fold_score(loads[fold], scales, n_counts, shares[fold])
        budget -= (
            steps * (size + _STEP_COST) + len(members) + size * n_entries / 4 + 4 * width * len(scales) + n_folds + 1000
        )
    return budget


class Band(NamedTuple):
    """The loads that each fold may have in each count column."""

    low: Floats
    high: Floats


@helper
def _excess(band: Band, fold: int, column: int, load: float) -> float:
    return float(max(band.low[fold, column] - load, load - band.high[fold, column], 0.0))


@helper
def _strain(table: Table, band: Band, loads: Floats, group: int, source: int, target: int) -> float:
    """How much further outside the band the loads would be if the group moved."""
    starts, columns, values, _, n_counts = table
    change = 0.0
    for entry in range(starts[group], starts[group + 1]):
        column, value = columns[entry], values[entry]
        if column < n_counts:
            here, there = loads[source, column], loads[target, column]
            change += _excess(band, source, column, here - value) - _excess(band, source, column, here)
            change += _excess(band, target, column, there + value) - _excess(band, target, column, there)
    return change


@helper
def _move(table: Table, loads: Floats, folds: Ints, group: int, target: int) -> None:
    starts, columns, values, _, n_counts = table
    _shift(starts, columns, values, n_counts, loads, group, folds[group], target)
    folds[group] = target


@kernel
def cheapest_relief(
    table: Table, band: Band, costs: Floats, loads: Floats, folds: Ints, offers: tuple[Floats, Ints]
) -> None:
    """For each group, the least cost per unit of excess that moving it would remove, and the fold to move it to."""
    prices, targets = offers
    for group in range(len(folds)):
        source = folds[group]
        prices[group], targets[group] = np.inf, source
        for target in range(costs.shape[1]):
            relief = -_strain(table, band, loads, group, source, target) if target != source else 0.0
            if relief > 0 and (costs[group, target] - costs[group, source]) / relief < prices[group]:
                prices[group], targets[group] = (costs[group, target] - costs[group, source]) / relief, target


@kernel
def relieve(
    table: Table, band: Band, costs: Floats, loads: Floats, folds: Ints, order: Ints, offers: tuple[Floats, Ints]
) -> None:
    """Make the moves of `cheapest_relief` in this order, each if it is still as cheap as it was."""
    prices, targets = offers
    for group in order:
        source, target = folds[group], targets[group]
        relief = -_strain(table, band, loads, group, source, target)
        if relief > 0 and (costs[group, target] - costs[group, source]) / relief <= prices[group]:
            _move(table, loads, folds, group, target)


@kernel
def anneal_moves(
    table: Table,
    band: Band,
    costs: Floats,
    loads: Floats,
    folds: Ints,
    pool: Ints,
    heat: tuple[int, float, float],
    state: Words,
    best: Ints,
) -> None:
    """Leave the groups of `pool` in the arrangement with least excess, and then least cost, that is seen.

    `heat` is the steps, the first temperature, and the load of one row; `best` starts as the pool's folds. Excess has
    a price that rises while there is any and falls while there is none, so that the search runs along the edge of the
    band, where the best lies.
    """
    steps, temperature, row = heat
    n_folds, n_counts = band.low.shape
    excess = cost = best_cost = 0.0
    for fold in range(n_folds):
        for column in range(n_counts):
            excess += _excess(band, fold, column, loads[fold, column])
    best_excess, price = excess, 1.0
    for step in range(steps):
        price = min(price * 1.002, 1e4) if excess > 0 else max(price * 0.99, 0.01)
        one, other = pool[int(_uniform(state) * len(pool))], pool[int(_uniform(state) * len(pool))]
        source, is_swap = folds[one], step % 2 == 1
        target = folds[other] if is_swap else (source + 1 + int(_uniform(state) * (n_folds - 1))) % n_folds
        if target == source:
            continue
        strain, change = _strain(table, band, loads, one, source, target), costs[one, target] - costs[one, source]
        _move(table, loads, folds, one, target)
        if is_swap:
            strain += _strain(table, band, loads, other, target, source)
            change += costs[other, source] - costs[other, target]
        mantissa, exponent = math.frexp(1.0 - _uniform(state))
        if change + price * strain / row > temperature * (1 - step / steps) * (2.0 - 2.0 * mantissa - exponent):
            _move(table, loads, folds, one, source)
            continue
        if is_swap:
            _move(table, loads, folds, other, source)
        excess, cost = excess + strain, cost + change
        if excess < best_excess or (excess == best_excess and cost < best_cost):
            best_excess, best_cost = excess, cost
            for member in range(len(pool)):
                best[member] = folds[pool[member]]
    for member in range(len(pool)):
        _move(table, loads, folds, pool[member], best[member])


@kernel
def merge_nodes(graph: Graph, order: Ints, room: float, clusters: Ints, loads: Floats, pulls: Floats) -> None:
    """Each node starts as a cluster. One that is still alone joins the cluster that pulls it most, if that has room."""
    sizes, starts, others, strengths = graph
    loose = -1  # the cluster that gathers nodes without ties
    for node in order:
        if loads[node] != sizes[node]:
            continue
        best, most = -1, 0.0
        for tie in range(starts[node], starts[node + 1]):
            pulls[clusters[others[tie]]] += strengths[tie]
        for tie in range(starts[node], starts[node + 1]):
            cluster = clusters[others[tie]]
            if pulls[cluster] > most * loads[cluster] and loads[cluster] + sizes[node] <= room:
                best, most = cluster, pulls[cluster] / loads[cluster]
        strongest = 0.0
        for tie in range(starts[node], starts[node + 1]):
            cluster = clusters[others[tie]]
            strongest = max(strongest, pulls[cluster] / loads[cluster])
            pulls[cluster] = 0.0
        if starts[node] == starts[node + 1]:
            if loose >= 0 and loads[loose] + sizes[node] <= room:
                best = loose
            else:
                loose = node
        if best >= 0 and most >= _WEAKEST_MERGE * strongest:
            clusters[node] = best
            loads[best] += sizes[node]


@kernel
def heaviest_first(sizes: Floats, order: Ints, dues: Floats, folds: Ints, loads: Floats) -> None:
    """Each node in turn goes to the fold that is least full, so none stays empty."""
    for node in order:
        best = 0
        for fold in range(len(dues)):
            if loads[fold] / dues[fold] < loads[best] / dues[best]:
                best = fold
        folds[node] = best
        loads[best] += sizes[node]


@helper
def _outside(load: float, low: float, high: float) -> float:
    """How far a load is from its band. The square shares out what cannot be helped."""
    miss = max(load - high, low - load, 0.0)
    return miss + miss * miss / high


@kernel
def anneal_cut(
    graph: Graph,
    folds: Ints,
    loads: Floats,
    lows: Floats,
    highs: Floats,
    price: float,
    heat: float,
    n_sweeps: int,
    state: Words,
    best: Ints,
) -> None:
    """Leave in `best`, a copy of `folds`, the cheapest met: by the ties cut and the `price` of rows outside a band."""
    sizes, starts, others, strengths = graph
    change = 0.0
    for sweep in range(n_sweeps):
        warmth = heat * max(1 - 1.25 * (sweep + 1) / n_sweeps, 0.0)
        for node in range(len(sizes)):
            first, stop, source, size = starts[node], starts[node + 1], folds[node], sizes[node]
            if first == stop or _uniform(state) < _JUMPS:
                target = int(_uniform(state) * len(lows))
            else:
                target = folds[others[first + int(_uniform(state) * (stop - first))]]
            if target == source or loads[source] == size:
                continue
            held, pulled = 0.0, 0.0
            for tie in range(first, stop):
                if folds[others[tie]] == source:
                    held += strengths[tie]
                elif folds[others[tie]] == target:
                    pulled += strengths[tie]
            missed = _outside(loads[source] - size, lows[source], highs[source])
            missed -= _outside(loads[source], lows[source], highs[source])
            missed += _outside(loads[target] + size, lows[target], highs[target])
            missed -= _outside(loads[target], lows[target], highs[target])
            cost = held - pulled + price * missed
            if cost <= warmth * (held + pulled) * _uniform(state):
                folds[node] = target
                loads[source] -= size
                loads[target] += size
                change += cost
        if change < 0:
            change = 0.0
            for node in range(len(sizes)):
                best[node] = folds[node]
