"""A call's result before it has a wire format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import pyarrow as pa

from foldwise.arrays import Ints
from foldwise.dataset.model import Dataset
from foldwise.errors import LeakageError
from foldwise.listing import GroupTable
from foldwise.plan import Plan
from foldwise.schemas import FoldsAnswer, InspectAnswer, ScoresAnswer, VerifyAnswer, Violation
from foldwise.table_back import TableBack

Shape = Literal["lists", "table", "summary"]  # how rows will be written, which decides the size of the answer

_LEAKS_IN_PROBLEM = 3


@dataclass(frozen=True)
class SplitsMade:
    """`body` is everything but the lists that grow with the rows; those come from `plan` as they are written."""

    body: FoldsAnswer
    dataset: Callable[[], Dataset]  # the client reads it only if it is needed
    plan: Plan
    output: str
    groups: GroupTable | None = None
    back: TableBack | None = None
    only_rows: Ints | None = None  # of the caller's table, where each part gets a file of its own

    @cached_property
    def added(self) -> dict[str, pa.Array]:
        """The columns that the caller's table gains."""
        assert self.back
        return self.back.added(self.plan, one_part=self.only_rows is not None)


@dataclass(frozen=True)
class SplitsChecked:
    body: VerifyAnswer
    dataset: Callable[[], Dataset]
    plan: Plan
    output: str = "diagnostics"


@dataclass(frozen=True)
class ModelsScored:
    body: ScoresAnswer


@dataclass(frozen=True)
class TableInspected:
    body: InspectAnswer


Answer: TypeAlias = SplitsMade | SplitsChecked | TableInspected | ModelsScored


def violations_of(answer: Answer) -> list[Violation]:
    return answer.body["violations"] if isinstance(answer, SplitsChecked) else []


def raise_if_leaking(answer: Answer) -> None:
    if violations := violations_of(answer):
        said = " ".join(violation["message"] for violation in violations[:_LEAKS_IN_PROBLEM])
        more = " `violations` lists more." if len(violations) > _LEAKS_IN_PROBLEM else ""
        remedy = "Move or drop those rows, or let /repair do it."
        if any(violation["kind"] in ("time_order", "buffer_overlap") for violation in violations):
            remedy = 'Drop those rows, or let /repair do it with `mode` "drop_train" or "drop_test".'
        raise LeakageError("leakage", "splits", f"The splits leak. {said}{more} {remedy}", **answer.body)


def back_of(answer: Answer) -> TableBack | None:
    """The caller's table, if that is what they asked for."""
    return answer.back if isinstance(answer, SplitsMade) and answer.output == "table" else None
