"""Whether the rows of a key's groups are alike enough to call it an id."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Ints, Mask, first_rows
from foldwise.suspicions.keys import Key
from foldwise.suspicions.likeness import Likeness, measure
from foldwise.suspicions.table import SMALL, Field
from foldwise.suspicions.traits import Trait, Traits

_ROWS = 2_000  # that are weighed for each key of a large table
_GROUPS = 100  # unless they would hold fewer groups than this
_SCORE = 4.0  # standard errors for one trait; more traits raise it
_JAGGED_SCORE = 2.5  # the same against neighbours, which only has to confirm it
_JAGGED = 0.5  # how much of the likeness must be left once the trend along the values is taken out
_CARRIERS = 3.0  # groups that must stand out: a dummy column singles out one
_MANY = 30  # groups, from which a weak likeness counts; categories move other columns a little too
_SHARE_OF_MANY = 0.04
_SHARE_OF_FEW = 0.25
_SHARE_OF_MEASURED = 0.4  # amounts go with other columns, and heap at round values
_PANEL = 15  # groups of one size, which are more than an experiment has doses
_DOUBT = 0.5  # scales the strength of a key that looks like an amount or a step in time


@dataclass(frozen=True)
class Verdict:
    key: Key
    strength: float  # about how many columns the key explains
    shares: dict[Field, float]  # of the variance of each column that is alike within groups
    constant: list[Field]
    is_smooth: bool  # whether neighbouring values are as alike, as steps in time are


def judge(key: Key, traits: Traits, without: tuple[Field, ...] = ()) -> Verdict | None:
    if key.is_category:
        return None
    places = _weighed(key)
    sizes = np.unique(key.codes[places], return_counts=True)[1]
    evidence = [trait for trait in traits.at(key.rows[places]) if trait.field not in (key.field, *without)]
    if not evidence:
        return None
    likeness = measure(np.array([trait.values for trait in evidence]), sizes)
    alike = _is_alike(key, likeness) & ~_renames(key.rows[places], sizes, evidence, likeness)
    jagged = (likeness.jagged_share >= _JAGGED * likeness.share) & (likeness.jagged_score >= _JAGGED_SCORE)
    is_smooth = key.numbers is not None and not (alike & jagged).any()
    if not alike.any() or (is_smooth and not _is_panel(key)):
        return None

    shares: dict[Field, float] = {}
    for place in np.flatnonzero(alike):
        field = evidence[place].field
        shares[field] = max(shares.get(field, 0), float(likeness.share[place]))
    varied = {trait.field for trait, constant in zip(evidence, likeness.constant, strict=True) if not constant}
    doubt = _DOUBT if key.may_be_measured or is_smooth else 1
    strength = round(sum(shares.values()) * key.coverage * doubt, 6)  # rounded, so that equal keys tie
    return Verdict(key, strength, shares, [field for field in shares if field not in varied], is_smooth)


def _weighed(key: Key) -> Ints:
    """Where the rows of repeated values are, sorted by value. A large table gives only its first groups."""
    chosen = np.flatnonzero(key.counts > 1)
    if len(key.field.values) > SMALL:
        if key.pattern is None:  # they come in the order of their hashes
            chosen = chosen[np.argsort(first_rows(key.codes, len(key.counts))[chosen])]
        chosen = chosen[: max(_GROUPS, int(np.searchsorted(np.cumsum(key.counts[chosen]), _ROWS)))]
    places = np.flatnonzero(np.isin(key.codes, chosen))
    return places[np.argsort(key.codes[places], kind="stable")]


def _is_alike(key: Key, likeness: Likeness) -> Mask:
    least = _SHARE_OF_MANY if key.n_effective >= _MANY else _SHARE_OF_FEW
    if key.may_be_measured:
        least = _SHARE_OF_MEASURED
    score = np.sqrt(_SCORE**2 + 2 * np.log(len(likeness.score)))  # keeps the chance of a false alarm level
    return np.asarray((likeness.share >= least) & (likeness.score >= score) & (likeness.carriers >= _CARRIERS))


def _renames(rows: Ints, sizes: Ints, evidence: list[Trait], likeness: Likeness) -> Mask:
    """The traits of columns that only spell the key another way, as a class's name does its folder."""
    constant = {evidence[place].field for place in np.flatnonzero(likeness.constant)}
    names = {field for field in constant if field.kind == "text" or (field.kind == "integer" and field.is_label)}
    same = {field for field in names if len(np.unique(field.codes(rows))) == len(sizes)}
    return np.array([trait.field in same for trait in evidence])


def _is_panel(key: Key) -> bool:
    """Many small groups of one size are ids even if they were numbered in the order of another column."""
    return key.is_even and len(key.sizes) >= max(_PANEL, key.sizes.mean())
