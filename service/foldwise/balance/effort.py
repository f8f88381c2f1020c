"""The search's effort, counted as it is spent.

Most searches end at once and a few use their whole budget. Which is which cannot be told beforehand, so a request is
judged by its pace: it is stopped as soon as the partitions so far have cost more than their share of the limit.
"""

from dataclasses import dataclass

from foldwise.limits import Limits

_HEAD_START = 0.002  # of the limit, so that a hard first partition does not condemn many easy ones


@dataclass
class Effort:
    """A step is one candidate weighed. Steps are counted and not timed, so every machine refuses the same requests."""

    limits: Limits
    n_partitions: int  # that the whole request needs
    n_made: int = 0
    steps: float = 0

    def spend(self, steps: float) -> None:
        self.steps += steps
        share_due = min((self.n_made + 1) / max(self.n_partitions, 1) + _HEAD_START, 1)
        self.limits.check(
            "max_search_steps",
            self.steps / share_due,
            "or more steps of search ahead to balance its folds",
            "Lower `n_repeats` or `n_splits`, in `inner` too, or make the splits in process, where there is no limit.",
            "n_repeats",
        )
