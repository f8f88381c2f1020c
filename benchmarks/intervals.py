"""How often the intervals of /scores cover the true mean, in simulation."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

import foldwise
from benchmarks.harness import heading, row

TRIALS = 2000
N_RESAMPLES = 500
QUANTILES = special.ndtri((np.arange(10**6) + 0.5) / 10**6)  # of the standard normal, to find true means


class Kind(NamedTuple):
    """Scores as a function of a standard normal draw for each row, and their true mean."""

    score: Callable
    truth: float


def kind_of(score):
    return Kind(score, float(score(QUANTILES).mean()))


def accuracy(rate):
    return Kind(lambda draws: draws < special.ndtri(rate), rate)


def disagreement(wins, losses):
    """Two 0/1 models, of which the first alone is right on `wins` of the rows, and the second alone on `losses`."""

    def score(draws):
        places = special.ndtr(draws)
        both_wrong = np.abs(places - 0.5) < 0.05
        return {"a": (places < 1 - losses) & ~both_wrong, "b": (places > wins) & ~both_wrong}

    return Kind(score, wins - losses)


NORMAL = Kind(lambda draws: draws, 0)
SQUARED_ERROR = Kind(np.square, 1)
LOG_LOSS = kind_of(lambda draws: np.logaddexp(0, 2 * draws - 3))
PILED_AT_ONE = kind_of(lambda draws: special.expit(2 * draws + 5))
LOSS_DIFFERENCE = Kind(lambda draws: {"a": np.square(draws), "b": np.square(0.8 * draws + 0.2)}, 1 - 0.68)


def simulate(kind, n_groups, size, correlation, trials, **options):
    """The shares of trials that `ci` and `naive_ci` cover. Without a `size`, groups have lognormal sizes."""
    draw = np.random.default_rng(n_groups)
    covered = np.zeros(2)
    for trial in range(trials):
        sizes = np.full(n_groups, size) if size else np.ceil(draw.lognormal(2.5, 1, n_groups)).astype(int)
        groups = np.repeat(np.arange(n_groups), sizes)
        shared = correlation**0.5 * draw.normal(size=n_groups)
        own = (1 - correlation) ** 0.5 * draw.normal(size=len(groups))
        result = foldwise.scores(scores=kind.score(shared[groups] + own), groups=groups, seed=trial, **options)
        found = result.comparisons[0] if result.comparisons else result.models["score"]
        for place, name in enumerate(["ci", "naive_ci"]):
            if name in found:
                low, high = found[name]
                covered[place] += low <= kind.truth <= high
    return covered / trials


def coverage(n_groups, unequal, trials, n_resamples=2000, binary=False):
    """The ordinary case: half of the variance is between groups, and 0/1 scores have a mean of 0.8."""
    kind = accuracy(0.8) if binary else NORMAL
    return simulate(kind, n_groups, None if unequal else 20, 0.5, trials, n_resamples=n_resamples)


def ordinary_table():
    title = f"Coverage of 95% intervals, {TRIALS:,} trials each"
    heading(title, "groups", "sizes", "normal scores", "naive", "0/1 scores", "naive")
    for n_groups, unequal in product((12, 50, 500), (False, True)):
        shares = [share for binary in (False, True) for share in coverage(n_groups, unequal, TRIALS, binary=binary)]
        row(n_groups, "lognormal" if unequal else "equal", *(f"{share:.1%}" for share in shares))


def range_table():
    kinds = {
        "normal": NORMAL,
        "accuracy 0.5": accuracy(0.5),
        "accuracy 0.8": accuracy(0.8),
        "accuracy 0.95": accuracy(0.95),
        "accuracy 0.99": accuracy(0.99),
        "in [0, 1], piled at 1": PILED_AT_ONE,
        "squared error": SQUARED_ERROR,
        "log loss": LOG_LOSS,
        "0/1 difference, 15% won, 10% lost": disagreement(0.15, 0.1),
        "0/1 difference, 2% won, 0.5% lost": disagreement(0.02, 0.005),
        "difference of squared errors": LOSS_DIFFERENCE,
    }
    counts = (8, 20, 50)
    designs = [(1, 0), (20, 0), (20, 0.9), (None, 0.5), (None, 0.9)]  # rows a group, and their correlation
    heading("Lowest and highest coverage over five designs", "scores", *(f"{count} groups" for count in counts))
    for name, kind in kinds.items():
        cells = []
        for count in counts:
            shares = [simulate(kind, count, *design, TRIALS, n_resamples=N_RESAMPLES)[0] for design in designs]
            cells.append(f"{100 * min(shares):.1f} to {max(shares):.1%}")
        row(name, *cells)


def main():
    ordinary_table()
    range_table()


if __name__ == "__main__":
    main()
