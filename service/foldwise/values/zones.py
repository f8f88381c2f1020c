"""Names of time zones."""

from contextlib import suppress
from functools import cache
from importlib.resources import files

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.errors import InvalidRequestError
from foldwise.wording import quote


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
