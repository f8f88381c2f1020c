"""A call's input once its wire format is gone: Arrow columns, and options that are not yet validated."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from foldwise.arrays import Floats, Ints

TABLE = "table"  # the field of all the columns that no other field names, where a call looks at them


class Original(ABC):
    """The caller's whole table, kept so that it can be handed back. It is read only then."""

    @abstractmethod
    def table(self) -> pa.Table: ...

    @property
    def media_type(self) -> str | None:
        return None

    @property
    def is_text(self) -> bool:
        """Whether it came as CSV, and so was as fit for a spreadsheet as the caller wanted."""
        return False

    @property
    def separator(self) -> str | None:
        return None

    def rewrite(self, added: Mapping[str, pa.Array], rows: Ints | None) -> Iterator[bytes | memoryview] | None:
        """These rows in their own format with more columns, where going through `table` would change them."""
        return None


@dataclass
class Request:
    """`columns[field][name]` is one array. A field sent as a bare array has the field's own name."""

    columns: dict[str, dict[str, pa.Array]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    blank_line: int | None = None  # of a CSV file: the first line of only separators that has rows after it
    moments: dict[str, Floats] = field(default_factory=dict)  # of a count table's numeric labels: see `Measures`
    header: list[str] = field(default_factory=list)  # all the columns of a table
    uneven: list[str] = field(default_factory=list)  # of several tables: the columns that not all of them have
    original: Original | None = None
    filled_in: str | None = None  # the column that held the pins, which the new folds replace
