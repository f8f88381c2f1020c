"""pandas periods, which Arrow and Parquet store as counts of months, weeks or the like, with their frequency."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.values.columns import mask_of

_FREQUENCY = re.compile(rb'"freq": *"\d*([A-Za-z]+)(?:-([A-Z]{3}))?"')
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()
_WEEKDAYS = "SUN MON TUE WED THU FRI SAT".split()
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_UNITS = {"D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms", "us": "us", "ns": "ns"}
_FIRST_WEEK = -10  # days since 1970 at which pandas' week 0, ending on a Sunday, begins


def period_starts(column: pa.Array, metadata: Mapping[bytes, bytes] | None = None) -> pa.Array:
    """When each period begins; any other column as it is. Until pandas is loaded, only `metadata` marks periods."""
    marks = dict(metadata or {})
    counts = column
    if getattr(column.type, "extension_name", None) == "pandas.period":
        marks = {b"ARROW:extension:metadata": column.type.__arrow_ext_serialize__()}
        counts = column.storage
    frequency = _FREQUENCY.search(marks.get(b"ARROW:extension:metadata", b""))
    if frequency is None or counts.type != pa.int64():
        return column
    name, end = frequency[1].decode(), (frequency[2] or b"").decode()
    numbers = pc.fill_null(counts, 0).to_numpy()
    if name in _MONTHS_IN:
        months_short = 11 - _MONTHS.index(end) if end in _MONTHS else 0  # of a fiscal year's end from December
        starts = (numbers * _MONTHS_IN[name] - months_short).astype("M8[M]")
    elif name == "W" and end in _WEEKDAYS:
        starts = (numbers * 7 + _FIRST_WEEK + _WEEKDAYS.index(end)).astype("M8[D]")
    elif name in _UNITS:
        starts = numbers.astype(f"M8[{_UNITS[name]}]")
    else:
        return column
    return pa.array(starts.astype(np.result_type(starts.dtype, "M8[s]")), mask=mask_of(counts.is_null()))
