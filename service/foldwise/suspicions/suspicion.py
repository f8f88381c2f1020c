"""What a search reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from foldwise.arrays import Ints


@dataclass(frozen=True)
class Suspicion:
    kind: Literal["group", "duplicate_rows", "similar_text", "time"]
    column: str | None  # None for duplicate_rows
    evidence: str
    id_pattern: str | None = None  # RE2, with one capture group
    within: tuple[str, ...] = ()  # the columns of other group findings in which this key nests
    columns: tuple[str, ...] = ()  # duplicate_rows: the columns compared
    row_codes: Callable[[], Ints] | None = None  # duplicate_rows: a dense code per row, equal for equal rows
