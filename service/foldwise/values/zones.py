"""Names of time zones."""

import re
from contextlib import suppress
from datetime import timedelta, timezone, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.errors import InvalidRequestError
from foldwise.values.columns import Column, is_text
from foldwise.wording import quote

_OFFSET = re.compile(r"([-+])([01]\d)(?::?([0-5]\d))?$")


@cache
def _links() -> dict[str, str]:
    lines = files("tzdata").joinpath("zoneinfo/tzdata.zi").read_text("utf-8").splitlines()
    return {link: zone for _, zone, link in (line.split() for line in lines if line.startswith("L "))}


def known_name(zone: str) -> str:
    """The name under which Arrow finds a zone. It reads the system's files, and slim systems lack US/Eastern."""
    for name in (zone, _links().get(zone, zone)):
        with suppress(ValueError):
            pc.assume_timezone(pa.array([0], pa.timestamp("s")), name, ambiguous="earliest", nonexistent="earliest")
            return name
    detail = f'`timezone` is {quote(zone)}, which is no known zone. Use a name such as "UTC" or "Europe/Paris".'
    raise InvalidRequestError("invalid_option", "timezone", detail)


def zone_of(named: str | None, column: Column | None) -> tzinfo | None:
    """The zone of times that have one: as it is named, as their type has it, or their one offset. Else None."""
    name = named or (getattr(column.values.type, "tz", None) if column else "UTC")
    if name is None and column is not None and is_text(column.values):
        endings = pc.utf8_slice_codeunits(column.values, -6).unique().to_pylist()
        names = {found[0] if (found := _OFFSET.search(ending)) else "+00:00" for ending in endings}
        name = names.pop() if len(names) == 1 else None
    if name is None:
        return None
    if offset := _OFFSET.fullmatch(name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None
