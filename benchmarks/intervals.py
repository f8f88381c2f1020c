"""How often the 95% intervals of /scores cover the true mean, in simulation."""

import numpy as np

import foldwise
from benchmarks.harness import heading, row


def coverage(n_groups, unequal, trials, n_resamples=2000, binary=False):
    """The shares of trials that the group interval and the naive one cover. Half of the variance is between groups."""
    draw = np.random.default_rng(n_groups)
    covered = np.zeros(2)
    for trial in range(trials):
        sizes = np.ceil(draw.lognormal(2.5, 1, n_groups)).astype(int) if unequal else np.full(n_groups, 20)
        groups = np.repeat(np.arange(n_groups), sizes)
        scores, truth = draw.normal(size=n_groups)[groups] + draw.normal(size=len(groups)), 0
        if binary:
            scores, truth = scores < 0.8416212 * 2**0.5, 0.8
        model = foldwise.scores(scores=scores, groups=groups, seed=trial, n_resamples=n_resamples).models["score"]
        covered += [low <= truth <= high for low, high in (model["ci"], model["naive_ci"])]
    return covered / trials


def main():
    heading(
        "Coverage of 95% intervals, 3,000 trials each",
        "groups",
        "sizes",
        "normal scores",
        "naive",
        "0/1 scores",
        "naive",
    )
    for n_groups in (12, 50, 500):
        for unequal in (False, True):
            shares = [share for binary in (False, True) for share in coverage(n_groups, unequal, 3000, binary=binary)]
            row(n_groups, "lognormal" if unequal else "equal", *(f"{share:.1%}" for share in shares))


if __name__ == "__main__":
    main()
