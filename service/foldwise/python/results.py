"""What the Python calls return. A result is the same whether it was made in process or by the service."""

from collections.abc import Callable, Iterator
from functools import cached_property
from html import escape
from typing import Any, Generic, TypeVar, cast

import pyarrow as pa

from foldwise import schemas
from foldwise.answer import Answer, fold_column, group_lists, group_table
from foldwise.arrays import Ints, Numbers
from foldwise.errors import InvalidRequestError
from foldwise.formats.summary import summarize
from foldwise.formats.tables import answer_table
from foldwise.plan import Plan, Split

Body = TypeVar("Body", schemas.FoldsAnswer, schemas.VerifyAnswer, schemas.ScoresAnswer)


class Result(Generic[Body]):
    """`body` is the JSON answer without the lists that grow with the rows."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer
        self.body: Body = cast(Body, answer.body)

    @property
    def warnings(self) -> list[schemas.Notice]:
        return self.body["warnings"]

    def to_arrow(self) -> pa.Table:
        """The table that the service answers with."""
        return answer_table(self.answer)

    def report(self) -> str:
        """A self-contained HTML page."""
        from foldwise.formats.report import render

        return render(self.answer)

    def __repr__(self) -> str:
        return summarize(self.answer.body)

    def _repr_html_(self) -> str:
        style = "width:100%;height:720px;border:0;background:#fff"
        return f'<iframe sandbox title="Foldwise report" style="{style}" srcdoc="{escape(self.report())}"></iframe>'


class Splits:
    """A sequence of (train, test) row numbers, each made when it is asked for. It works as scikit-learn's `cv`."""

    def __init__(self, n_rows: int, n_splits: int, split: Callable[[int], Split]) -> None:
        self.n_rows, self.n_splits, self._split = n_rows, n_splits, split

    def __len__(self) -> int:
        return self.n_splits

    def __getitem__(self, number: int) -> tuple[Ints, Ints]:
        split = self._split(range(self.n_splits)[number])
        return split.rows("train"), split.rows("test")

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        return map(self.__getitem__, range(self.n_splits))

    def parts(self, number: int = 0) -> dict[str, Ints]:
        """One split's rows by side, `validation` included."""
        split = self._split(range(self.n_splits)[number])
        return {side: split.rows(side) for side in split.sides}

    def inner(self, number: int = 0) -> "Splits":
        """The nested splits of one split, in the original row numbers."""
        splits = list(self._split(range(self.n_splits)[number]).inner_splits())
        if not splits:
            raise InvalidRequestError("invalid_option", "inner", "These splits are not nested. Ask with `inner`.")
        return Splits(self.n_rows, len(splits), splits.__getitem__)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:  # noqa: N803
        n_rows = self.n_rows if X is None else X.shape[0] if hasattr(X, "shape") else len(X)
        if n_rows != self.n_rows:
            detail = f"The splits are of {self.n_rows:,} rows, but X has {n_rows:,}. Pass the rows that were split."
            raise InvalidRequestError("length_mismatch", "X", detail)
        return iter(self)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:  # noqa: N803
        return self.n_splits

    def __deepcopy__(self, memo: Any) -> "Splits":
        return self  # nothing here changes, and scikit-learn copies `cv` for every clone


class Folds(Result[schemas.FoldsAnswer], Splits):
    def __init__(self, answer: Answer) -> None:
        Result.__init__(self, answer)
        assert answer.plan is not None
        self.plan: Plan = answer.plan
        Splits.__init__(self, self.body["n_rows"], len(self.plan), self.plan.__getitem__)
        self.strategy = self.body["strategy"]
        self.fingerprint = self.body["fingerprint"]
        self.engine_version = self.body["engine_version"]
        self.diagnostics = self.body["diagnostics"]
        self.verify_options = self.body["verify_options"]

    @cached_property
    def folds(self) -> Numbers | None:
        """Each row's test fold, or its part in a holdout; None where one column cannot describe the splits."""
        column = fold_column(self.plan)
        if column is not None and pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        return None if column is None else cast(Numbers, column.to_numpy(zero_copy_only=False, writable=True))

    @cached_property
    def groups(self) -> schemas.Groups:
        """Each id and its fold, in the form that `pinned` takes."""
        return cast(schemas.Groups, group_lists(group_table(self.answer.dataset(), self.plan)))


class Verdict(Result[schemas.VerifyAnswer]):
    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self.valid = self.body["valid"]
        self.checked = self.body["checked"]
        self.violations = self.body["violations"]
        self.fingerprint = self.body["fingerprint"]
        self.diagnostics = self.body["diagnostics"]


class Scores(Result[schemas.ScoresAnswer]):
    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self.models = self.body["models"]
        self.comparisons = self.body["comparisons"]
