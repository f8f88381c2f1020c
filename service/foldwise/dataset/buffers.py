"""The `buffer` option: which rows are too near to be on two sides of a split."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Ints, Mask, Numbers
from foldwise.dataset.duplicates import as_points, check_rule
from foldwise.dataset.features import read_features, read_vectors
from foldwise.dataset.groups import Edges
from foldwise.dataset.nearness import NearLinks, Nearness, NearPoints, NearTwins
from foldwise.dataset.row_order import by_values
from foldwise.dataset.sphere import chord, on_sphere, read_degrees
from foldwise.errors import InvalidRequestError
from foldwise.limits import Limits
from foldwise.options import Buffer, DatasetOptions, Duplicates
from foldwise.values.columns import Column, in_name_order

_BYTES_PER_ROW, _BYTES_PER_VALUE, _BYTES_PER_LINK = 80, 24, 80  # low estimates


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What is near each row, by `features`, by `links` or by both."""

    features: NearPoints | NearTwins | None = None
    links: NearLinks | None = None
    sort_keys: tuple[Numbers, ...] = ()  # put rows in an order that follows from their features
    plane: tuple[Numbers, Numbers] | None = None  # across and up, if the rows can be drawn on a map
    in_degrees: bool = False

    @property
    def ways(self) -> dict[str, Nearness]:
        """By the field that they come from."""
        ways: dict[str, Nearness | None] = {"links": self.links, "features": self.features}
        return {field: way for field, way in ways.items() if way}

    def near(self, rows: Ints, among: Ints) -> Mask:
        """Whether each of `rows` is within the buffer of one of `among`."""
        return np.asarray(np.logical_or.reduce([way.near(rows, among) for way in self.ways.values()]))

    def take(self, rows: Ints) -> "Surroundings":
        return Surroundings(self.features and self.features.take(rows), self.links and self.links.take(rows))

    def check_work(self, n_searches: float, limits: Limits) -> None:
        work = n_searches * sum(way.work for way in self.ways.values())
        remedy = "Ask for fewer splits, or find the near pairs with an index of your own and buffer them as `links`."
        limits.check("max_duplicate_work", work, "steps of search for rows within the buffer", remedy, "buffer")


def read_buffer(
    columns: list[Column], links: Edges | None, n_rows: int, options: DatasetOptions, limits: Limits
) -> Surroundings | None:
    rule = options.buffer
    if rule is None:
        return None
    _check(rule, options, has_features=bool(columns))
    found = Surroundings()
    if rule.metric != "links":
        with _about_buffer():
            found = _by_features(columns, rule, options.decimal, limits)
    if rule.metric == "links" or (links and not options.duplicates):
        none = np.zeros(0, np.intp)
        found = replace(found, links=NearLinks(links or (none, none), n_rows))
    n_values = found.features.points.size if isinstance(found.features, NearPoints) else 0
    limits.reserve(
        _BYTES_PER_ROW * n_rows + _BYTES_PER_VALUE * n_values + _BYTES_PER_LINK * len(links[0] if links else ())
    )
    return found


def _check(rule: Buffer, options: DatasetOptions, *, has_features: bool) -> None:
    if rule.metric == "links" and has_features and not options.duplicates:
        detail = (
            "`buffer` has no metric for the `features` that were sent, so they would be ignored. "
            'Set one, as in {"metric": "haversine", "threshold": 10}, or leave out `features`.'
        )
        raise InvalidRequestError("invalid_option", "buffer.metric", detail)
    if rule.metric == "links" and options.links is None:
        detail = "A `buffer` over links needs `links`. Send those pairs of rows, or send `features` and set a metric."
        raise InvalidRequestError("missing_column", "links", detail)
    if rule.metric != "links" and not has_features:
        detail = f"A {rule.metric} `buffer` needs `features` to measure. Send that column too."
        raise InvalidRequestError("missing_column", "features", detail)
    if rule.metric in ("links", "exact") and rule.threshold:
        detail = f"A `buffer` by {rule.metric} measures no distance. Leave out `threshold`, or set another `metric`."
        raise InvalidRequestError("invalid_option", "buffer.threshold", detail)
    if rule.metric not in ("links", "exact") and rule.threshold is None:
        detail = f"A {rule.metric} `buffer` has no width. Set `threshold` to the distance that the sides must exceed."
        raise InvalidRequestError("invalid_option", "buffer.threshold", detail)


def _by_features(columns: list[Column], rule: Buffer, decimal: str | None, limits: Limits) -> Surroundings:
    if rule.metric == "haversine":
        latitudes, longitudes = read_degrees(columns, decimal)
        near = NearPoints(on_sphere(latitudes, longitudes), chord(rule.threshold or 0))
        return Surroundings(near, None, (latitudes, longitudes), (longitudes, latitudes), in_degrees=True)
    same = Duplicates.model_validate(rule.model_dump())
    check_rule(same)
    if rule.metric in ("euclidean", "cosine"):
        vectors = read_vectors(in_name_order(columns), same, decimal, limits)
        plane = (vectors[:, 0], vectors[:, 1]) if vectors.shape[1] == 2 else None
        near = NearPoints(*as_points(vectors, same))
        return Surroundings(
            near.despite_rounding() if rule.metric == "euclidean" else near, None, tuple(vectors.T), plane
        )
    twins, keys = read_features(columns, same, decimal, limits)
    assert twins
    if rule.metric == "exact":
        twins = replace(twins, codes=twins.sets.ordered_by(by_values(keys, np.arange(len(twins.codes)))).codes)
    return Surroundings(NearTwins(twins), None, tuple(keys))


@contextmanager
def _about_buffer() -> Iterator[None]:
    """Features are read as for `duplicates`, but it is `buffer` that the caller must change."""
    try:
        yield
    except InvalidRequestError as error:
        field = error.field and error.field.replace("duplicates", "buffer")
        raise InvalidRequestError(
            error.code, field, error.detail.replace("`duplicates`", "`buffer`"), **error.extra
        ) from None
