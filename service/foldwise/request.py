"""A call's input once its wire format is gone: Arrow columns, and options that are not yet validated."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa


@dataclass
class Request:
    """`columns[field][name]` is one array. A field sent as a bare array has the field's own name."""

    columns: dict[str, dict[str, pa.Array]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
