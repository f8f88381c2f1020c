"""Splits as a sequence of (train, test) row numbers, and as scikit-learn's `cv`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, overload

import numpy as np

from foldwise.arrays import Ints
from foldwise.errors import InvalidRequestError
from foldwise.plan import Layout, Plan
from foldwise.python.same_rows import Witness, index_of
from foldwise.roles import TEST, TRAIN, TWO_SIDES, VALIDATION
from foldwise.schemes.given import Given

Pair = tuple[Ints, Ints]


class Splits:
    """A sequence of (train, test) row numbers, each made when it is asked for. It works as scikit-learn's `cv`.

    `witness` tells what is known of some of the rows that were split, or of all of them if it is given None.
    """

    def __init__(
        self, plan: Plan, n_rows: int, witness: Callable[[Ints | None], Witness], rows: Ints | None = None
    ) -> None:
        self.plan, self.n_rows, self.n_splits = plan, n_rows, len(plan)
        self._witness_of, self._inner_rows = witness, rows

    @cached_property
    def _rows(self) -> Ints | None:
        final = self.plan.final_split
        return self._inner_rows if final is None else final.rows("train")

    @property
    def test_rows(self) -> Ints:
        """The final test set, which no split uses; empty if there is none."""
        final = self.plan.final_split
        return np.zeros(0, np.intp) if final is None else final.rows("test")

    @property
    def rows(self) -> Ints:
        """The rows that `split` takes, in order. Inner splits, and folds beside a test set, take only some."""
        return np.arange(self.n_rows) if self._rows is None else self._rows.copy()

    def __len__(self) -> int:
        return self.n_splits

    @overload
    def __getitem__(self, number: int) -> Pair: ...
    @overload
    def __getitem__(self, number: slice) -> list[Pair]: ...
    def __getitem__(self, number: int | slice) -> Pair | list[Pair]:
        if isinstance(number, slice):
            return [self[one] for one in range(self.n_splits)[number]]
        split = self.plan[range(self.n_splits)[number]]
        return split.rows("train"), split.rows("test")

    def __iter__(self) -> Iterator[Pair]:
        return (self[number] for number in range(self.n_splits))

    def parts(self, number: int = 0) -> dict[str, Ints]:
        """One split's rows by side, `validation` included."""
        split = self.plan[range(self.n_splits)[number]]
        return {side: split.rows(side) for side in split.sides}

    def inner(self, number: int = 0) -> "Splits":
        """The splits to tune on: the nested ones, or else a three-part holdout's (train, validation).

        They iterate in the original row numbers. As a `cv` they take `rows` alone, so that no refit sees a test row.
        """
        split = self.plan[range(self.n_splits)[number]]
        if split.inner:
            layouts = [Layout(inner.roles, Given(inner.sides)) for inner in split.inner_splits()]
            return Splits(Plan(layouts), self.n_rows, self._witness_of, split.rows("train"))
        if self.plan.final_split:
            return self
        if "validation" not in split.sides:
            raise InvalidRequestError("invalid_option", "inner", "These splits are not nested. Ask with `inner`.")
        roles = np.select([split.roles == TRAIN, split.roles == VALIDATION], [TRAIN, TEST]).astype(np.int8)
        return Splits(Plan([Layout(roles, Given(TWO_SIDES))]), self.n_rows, self._witness_of, np.flatnonzero(roles))

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Pair]:  # noqa: N803
        """(train, test) positions in X, once X and `groups` are found to be the rows that were split."""
        if "validation" in self.plan.layouts[0].scheme.sides:
            detail = (
                "A holdout with three parts is no `cv`, since a search would tune on its test part. Pass `inner()` of "
                "it as `cv`, and fit on X[inner().rows]; `parts()` has the test rows for the final score."
            )
            raise InvalidRequestError("tunes_on_test", "cv", detail)
        n_rows = self.n_rows if self._rows is None else len(self._rows)
        if X is not None:
            self._check_length(X.shape[0] if hasattr(X, "shape") else len(X), n_rows)
        if index_of(X) is not None:
            self._witness.check_index(X.index, "X")
        elif index_of(y) is not None and groups is None:  # only as a last resort: a permutation test moves y
            self._witness.check_index(y.index, "y")
        if hasattr(X, "columns"):
            self._witness.check_columns(X)
        plan = self.plan if self._rows is None else self._within(self._rows)
        if groups is not None:
            self._witness.check_groups(groups, n_rows, plan)
        return ((split.rows("train"), split.rows("test")) for split in plan)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:  # noqa: N803
        return self.n_splits

    @cached_property
    def _witness(self) -> Witness:
        return self._witness_of(self._rows)

    def _within(self, rows: Ints) -> Plan:
        return Plan([Layout(layout.buckets.take(rows), layout.scheme) for layout in self.plan.layouts])

    def _check_length(self, n_given: int, n_rows: int) -> None:
        if n_given == n_rows:
            return
        remedy = "Pass the rows that were split."
        if self._rows is not None:
            remedy = "Pass X[cv.rows]: with the other rows, the refit after a search would train on held-out ones."
        detail = f"The splits are of {n_rows:,} rows, but X has {n_given:,}. {remedy}"
        raise InvalidRequestError("length_mismatch", "X", detail)

    def __deepcopy__(self, memo: Any) -> "Splits":
        return self  # nothing here changes, and scikit-learn copies `cv` for every clone

    def __getstate__(self) -> dict[str, Any]:
        """A fitted model keeps its `cv`, and is handed on. So only row numbers and digests are saved."""
        plan = self.plan.detached()
        plan.inner = [inner and inner.detached() for inner in self.plan.inner]
        sizes = {name: getattr(self, name) for name in ("n_rows", "n_splits", "_rows")}
        witness = replace(self._witness, whole_index=None)
        return sizes | {"plan": plan, "_witness": witness, "_witness_of": partial(_recalled, witness)}


def _recalled(whole: Witness, rows: Ints | None) -> Witness:
    """The digests of all the rows say nothing of some of them."""
    return replace(whole, keys=(), index=None, columns={})
