"""Plain-Python statements of the rules, which share nothing with the package."""

import math
from collections import Counter
from itertools import combinations, pairwise, product

import pytest

import foldwise

SIDES = ("train", "validation", "test")


def by_sizes(sizes):
    return [group for group, size in enumerate(sizes) for _ in range(size)]


def listed(result):
    """A Python result's splits as the JSON answer lists them."""
    splits = [{side: rows.tolist() for side, rows in result.parts(number).items()} for number in range(len(result))]
    if "inner" in getattr(result, "diagnostics", {"splits": [{}]})["splits"][0]:
        for number, split in enumerate(splits):
            split["inner"] = listed(result.inner(number))
    return splits


def partition(groups, folds):
    """Which groups share a fold, whatever the folds' numbers."""
    return {frozenset(group for group, fold in zip(groups, folds, strict=True) if fold == one) for one in set(folds)}


def codes(answer):
    return [notice["code"] for notice in (answer["warnings"] if isinstance(answer, dict) else answer.warnings)]


def refusal(call=foldwise.split, *data, **arguments):
    with pytest.raises(foldwise.FoldwiseError) as caught:
        call(*data, **arguments)
    return caught.value


def leaks(split, keys=(), links=(), times=None, end_times=None, time_check="none", gap=0, embargo=0, n_test_folds=1):
    """The kinds of violation in one split."""
    sides = [split[side] for side in SIDES if side in split]
    found = {"empty_side"} if not all(sides) else set()
    ends = end_times or times
    for earlier, later in combinations(sides, 2):
        if set(earlier) & set(later):
            found.add("row_overlap")
        if any({key[row] for row in earlier} & {key[row] for row in later} for key in keys):
            found.add("group_overlap")
        if any({one, other} & set(earlier) and {one, other} & set(later) for one, other in links):
            found.add("duplicate_overlap")
        for before, after in product(earlier, later) if time_check != "none" else ():
            past = ends[before] < times[after] - gap
            if not past and not (time_check == "purged" and times[before] > ends[after] + gap + embargo):
                found.add("time_order")
        if time_check == "purged":
            tested = sorted(times[row] for row in later)
            breaks = sum(any(start < times[row] < stop for row in earlier) for start, stop in pairwise(tested))
            found |= {"time_order"} if breaks >= n_test_folds else set()
    return found


def imbalance(folds, labels=None, shares=None):
    shares = shares or {fold: 1 / len(set(folds)) for fold in set(folds)}
    columns = [Counter(folds)]
    columns += [
        Counter(fold for fold, label in zip(folds, labels, strict=True) if label == one) for one in set(labels or ())
    ]
    errors = [column[fold] / column.total() / share - 1 for column in columns for fold, share in shares.items()]
    return math.sqrt(sum(error**2 for error in errors) / len(errors))


def every_assignment(groups, names):
    """Each way to give the groups these folds that leaves none empty, as a fold per row."""
    distinct = sorted(set(groups))
    for choice in product(names, repeat=len(distinct)):
        if len(set(choice)) == len(names):
            fold_of = dict(zip(distinct, choice, strict=True))
            yield [fold_of[group] for group in groups]


def connected(n_rows, pairs):
    """The sets of rows that these pairs join."""
    sets = {row: frozenset([row]) for row in range(n_rows)}
    for one, other in pairs:
        if sets[one] is not sets[other]:
            joined = sets[one] | sets[other]
            sets.update(dict.fromkeys(joined, joined))
    return set(sets.values())


def on_two_sides(keys, split):
    """Whether an id is on two sides, in whichever of the key columns it stands."""
    sides = [{key[row] for key in keys.values() for row in split[side]} for side in SIDES if side in split]
    return sum(map(len, sides)) > len(set().union(*sides))
