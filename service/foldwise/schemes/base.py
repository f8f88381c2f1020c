"""What the rest of the code may ask of a scheme. Each default is right for any scheme, if not the quickest."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from foldwise.arrays import Ints
from foldwise.roles import TWO_SIDES, Roles


class Scheme(ABC):
    @property
    @abstractmethod
    def n_buckets(self) -> int: ...

    @abstractmethod
    def roles(self, buckets: Ints, split: int) -> Roles:
        """Each row's role in one split, from its bucket."""

    @property
    def n_splits(self) -> int:
        return 1

    @property
    def sides(self) -> tuple[str, ...]:
        return TWO_SIDES

    @property
    def n_tested(self) -> int:
        """The buckets that one split tests."""
        return 1

    @property
    def is_k_fold(self) -> bool:
        """Whether each split tests the buckets in `tested`, and trains on all others but a final one."""
        return False

    @property
    def tested(self) -> Ints:
        """Where buckets are folds: splits x `n_tested`. If that is 1, split i tests fold i."""
        raise NotImplementedError

    @property
    def final_bucket(self) -> int | None:
        """The bucket that is kept out of every split for the last score, if there is one."""
        return None

    @property
    def n_training(self) -> int:
        """How many buckets, from the first, a model may learn from, where others are never trained on."""
        return self.n_buckets

    @property
    def column(self) -> Literal["fold", "part"] | None:
        """What one value per row would be, if that can describe the splits."""
        return None

    @property
    def bucket_names(self) -> Sequence[int | str]:
        """As that column and `pinned` write them."""
        return tuple(range(self.n_buckets))

    @property
    def for_groups(self) -> "Scheme":
        """The scheme by which groups are dealt, when rows get their buckets from time."""
        return self

    def fits_one_column(self, n_partitions: int, *, filtered: bool) -> bool:
        """A part can be left blank, but a fold says to train on all the others, which filters make untrue."""
        if n_partitions > 1 or self.column is None:
            return False
        return self.column == "part" or not filtered
