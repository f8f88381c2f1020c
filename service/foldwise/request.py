"""A call's input once its wire format is gone: Arrow columns, and options that are not yet validated."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from foldwise.arrays import Floats


@dataclass
class Request:
    """`columns[field][name]` is one array. A field sent as a bare array has the field's own name."""

    columns: dict[str, dict[str, pa.Array]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    blank_line: int | None = None  # of a CSV file: the first line of only separators that has rows after it
    moments: dict[str, Floats] = field(default_factory=dict)  # of a count table's numeric labels: see `Measures`
