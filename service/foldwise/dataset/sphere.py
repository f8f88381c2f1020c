"""Latitudes and longitudes as points on the unit sphere, where a straight line orders pairs as haversine does."""

import math
import re

import numpy as np

from foldwise.arrays import Floats
from foldwise.errors import InvalidRequestError
from foldwise.values.columns import Column
from foldwise.values.numbers import read_matrix
from foldwise.wording import quote

EARTH_KM = 6371.0088  # the mean radius
_SLACK = 1e-14  # under 0.1 micrometres: a pair right at the threshold must count however it was rounded
_SINE_TERMS = [(-1) ** power / math.factorial(2 * power + 1) for power in range(11)]
# How a name tells its axis, plainest first: by a word, by letters within one, or as a GIS names them.
_NAMINGS = [
    re.compile(r"\b(?:(?P<north>lats?|latitud\w*)|lons?|lngs?|longs?|longitud\w*)\b"),
    re.compile(r"(?P<north>lat)|lon|lng"),
    re.compile(r"\b(?:(?P<north>y|north\w*)|x|east\w*)\b"),
]


def read_degrees(columns: list[Column], decimal: str | None) -> tuple[Floats, Floats]:
    """Each row's latitude and longitude."""
    parts = [read_matrix(column, decimal) for column in columns]
    if (width := sum(part.shape[1] for part in parts)) != 2:
        detail = (
            f"`features` has {width:,} value(s) per row, but haversine needs two. "
            "Send latitude and longitude in degrees, as two columns or as one column of pairs."
        )
        raise InvalidRequestError("invalid_column", "features", detail)
    latitudes, longitudes = (values.astype(np.float64) for part in parts for values in part.T)
    if _longitude_comes_first(columns):
        latitudes, longitudes, columns = longitudes, latitudes, columns[::-1]
    if (wrong := np.abs(latitudes) > 90).any():
        remedy = "Send degrees, latitude first, or name the columns lat and lon. For projected points, use euclidean."
        columns[0].refuse_rows("invalid_number", wrong, "a latitude outside -90 to 90", remedy, show=False)
    if (wrong := np.abs(longitudes) > 360).any():
        remedy = "Send degrees. For projected points, use euclidean."
        columns[-1].refuse_rows("invalid_number", wrong, "a longitude outside -360 to 360", remedy, show=False)
    return latitudes, longitudes


def _longitude_comes_first(columns: list[Column]) -> bool:
    """By the names. A name with both axes, such as lon_lat, gives their order."""
    words = [" ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column.name)).lower() for column in columns]
    words = [re.sub(r"\bxy\b", "x y", name) for name in words]
    for naming in _NAMINGS:
        first, *others = ([bool(found["north"]) for found in naming.finditer(name)] for name in words)
        second = others[0] if others else []
        if len(set(first)) == 1 and set(first) == set(second):
            if naming is not _NAMINGS[0]:
                continue
            detail = (
                f"{quote(columns[0].name)} and {quote(columns[1].name)} are both named as "
                f"{'latitudes' if first[0] else 'longitudes'}. Set `features` to one latitude and one longitude."
            )
            raise InvalidRequestError("invalid_column", "features", detail)
        if others and len(set(second)) == 1:
            return second[0]
        if first and (others or len(set(first)) == 2):
            return not first[0]
    return False


def on_sphere(latitudes: Floats, longitudes: Floats) -> Floats:
    east = longitudes - 360 * np.rint(longitudes / 360)
    away = np.abs(east)
    ring = _sine(90 - np.abs(latitudes))
    x = ring * _sine(90 - away)
    y = ring * _sine(np.copysign(np.minimum(away, 180 - away), east))
    return np.column_stack([x, y, _sine(latitudes)])


def chord(kilometres: float) -> float:
    """The straight line between two points of the unit sphere that are this far apart on Earth."""
    half_angle = min(kilometres / EARTH_KM * (90 / math.pi), 90)
    return 2 * float(_sine(np.array([half_angle]))[0]) + _SLACK


def _sine(degrees: Floats) -> Floats:
    """For -90 to 90, by its series: the last bit of a library's sine differs between machines."""
    radians = degrees * (math.pi / 180)
    square = radians * radians
    total = np.zeros_like(radians)
    for term in reversed(_SINE_TERMS):
        total *= square
        total += term
    return total * radians
