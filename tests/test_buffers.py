"""Buffers, against distances measured pair by pair."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

import foldwise
from oracle import codes, listed, refusal

DRAW = np.random.default_rng(0)
PLANE = DRAW.uniform(0, 100, (400, 2))
NEAR = {"metric": "euclidean", "threshold": 6}
KM = {"metric": "haversine", "threshold": 60}
CHAIN = [[row, row + 1] for row in range(1859)]


def straight(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


def haversine(degrees):
    lat, lon = np.radians(degrees).T
    half = np.sin((lat[:, None] - lat) / 2) ** 2
    half += np.cos(lat[:, None]) * np.cos(lat) * np.sin((lon[:, None] - lon) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(half.clip(0, 1)))


def cosine(points):
    units = points / np.linalg.norm(points, axis=1, keepdims=True)
    return 1 - units @ units.T


def jaccard(sets):
    return np.array([[1 - len({*one} & {*other}) / len({*one, *other}) for other in sets] for one in sets])


def box(south, north, west, east):
    return np.column_stack([DRAW.uniform(south, north, 300), (DRAW.uniform(west, east, 300) + 180) % 360 - 180])


def curve(width):
    along = DRAW.uniform(0, 3, 300)
    return np.cos(along[:, None] * np.linspace(0.5, 2, width) + np.arange(width))


CASES = {
    "plane": (PLANE, "euclidean", 6, straight),
    "lattice, at the threshold": (np.indices((20, 20)).reshape(2, -1).T, "euclidean", 1, straight),
    "an outlier": (np.vstack([PLANE, [1e30, 0]]), "euclidean", 6, straight),
    "repeated points": (np.repeat(PLANE[:100], 3, axis=0), "euclidean", 0, straight),
    "a line": (PLANE[:, :1], "euclidean", 1, straight),
    "6 values": (curve(6), "euclidean", 0.1, straight),
    "40 values": (curve(40), "euclidean", 0.3, straight),
    "cosine": (curve(12), "cosine", 0.003, cosine),
    "date line": (box(-5, 5, 175, 185), "haversine", 60, haversine),
    "north pole": (np.vstack([box(85, 90, 0, 360), [[90, 0], [90, 77]]]), "haversine", 60, haversine),
    "south pole": (box(-90, -85, 0, 360), "haversine", 60, haversine),
    "globe": (box(-90, 90, 0, 360), "haversine", 1500, haversine),
    "sets": ([list(range(row, row + 10)) for row in range(150)], "jaccard", 0.4, jaccard),
    "equal rows": (PLANE // 10, "exact", 0, straight),
}


def assert_buffered(splits, rows, is_near):
    """Each row is tested once, and the training rows are exactly those that are not near a test row."""
    assert sorted(row for split in splits for row in split["test"]) == list(rows)
    for split in splits:
        assert split["train"] == [row for row in rows if not is_near[row, split["test"]].any()]


def size_ratio(result):
    sizes = [len(test) for _, test in result]
    return max(sizes) / min(sizes)


def share_kept(result):
    return sum(len(train) for train, _ in result) / (result.n_rows * (len(result) - 1))


def sets_tested(result, order=None):
    return [sorted(test if order is None else order[test]) for _, test in result]


@pytest.mark.parametrize("case", CASES)
def test_exactly_the_near_rows_are_unused_in_any_row_order(case):
    features, metric, threshold, measure = CASES[case]
    buffer = {"metric": metric, "threshold": threshold}
    result = foldwise.split(features=features, buffer=buffer)
    assert_buffered(listed(result), range(len(features)), measure(features) <= threshold)
    assert size_ratio(result) <= 1.1 and share_kept(result) > 0.85
    order = np.random.default_rng(1).permutation(len(features))
    moved = foldwise.split(features=[list(features[row]) for row in order], buffer=buffer)
    assert sets_tested(moved, order) == sets_tested(result)


def test_many_points_share_cells_and_keep_their_folds():
    points = np.random.default_rng(2).integers(0, 400, (20_000, 2))
    wide = NEAR | {"threshold": 40}
    result = foldwise.split(features=points, buffer=wide)
    assert size_ratio(result) <= 1.1 and share_kept(result) > 0.8
    for train, test in result:
        distances, _ = KDTree(points[test]).query(points, distance_upper_bound=41)
        assert np.array_equal(train, np.flatnonzero(distances > 40))
    moved = foldwise.split(features=points[::-1], buffer=wide)
    assert sets_tested(moved, np.arange(len(points))[::-1]) == sets_tested(result)


def test_the_folds_do_not_drift():
    """When this fails, folds have changed: raise `engine_version`, say so in the changelog, and record the new hash."""
    points = [[row * row % 1009 / 100, row**3 % 997 / 100] for row in range(400)]
    assert foldwise.split(features=points, buffer=KM).fingerprint == "70b61116c8f33c3f9444607809e9e1c6"


def test_groups_stay_whole_and_labels_are_described():
    groups = (PLANE // 12) @ [100, 1]
    result = foldwise.split(features=PLANE, groups=groups, labels=PLANE[:, 0] > 50, buffer=NEAR)
    assert_buffered(listed(result), range(400), straight(PLANE) <= 6)
    assert all(not {*groups[train]} & {*groups[test]} for train, test in result)
    assert size_ratio(result) <= 1.1 and result.diagnostics["splits"][0]["test_labels"]


def test_few_large_groups_are_balanced_if_they_can_be_and_warned_of_if_not():
    groups = np.repeat(np.arange(9), [70, 30, 60, 40, 55, 45, 50, 25, 25])
    assert size_ratio(foldwise.split(features=np.arange(400), groups=groups, buffer=NEAR, n_splits=4)) <= 1.1
    assert "uneven_folds" in codes(foldwise.split(features=np.arange(400), groups=groups, buffer=NEAR, n_splits=8))


def test_each_group_can_be_left_out_with_its_buffer():
    result = foldwise.split(features=PLANE, groups=PLANE[:, 0] // 25, buffer=NEAR, strategy="leave_one_group_out")
    assert_buffered(listed(result), range(400), straight(PLANE) <= 6)


def test_a_holdout_keeps_all_three_parts_apart():
    result = foldwise.split(features=PLANE, buffer=NEAR, strategy="holdout", validation_size=0.2)
    (parts,) = listed(result)
    for one, other in ("train", "validation"), ("train", "test"), ("validation", "test"):
        assert straight(PLANE)[np.ix_(parts[one], parts[other])].min() > 6
    assert 76 <= len(parts["test"]) <= 84


def test_inner_splits_inherit_the_buffer():
    for split in listed(foldwise.split(features=PLANE, buffer=NEAR, n_splits=2, inner={"n_splits": 3})):
        assert_buffered(split["inner"], split["train"], straight(PLANE) <= 6)


def test_duplicates_are_still_linked_beside_a_buffer():
    result = foldwise.split(features=PLANE, links=[[0, 1]], buffer=NEAR, duplicates=NEAR | {"threshold": 1})
    assert all((0 in test) == (1 in test) for _, test in result) and result.diagnostics["duplicates"]


def test_chains_are_refused_and_a_buffer_splits_them():
    along = np.append(np.arange(1860), 2000 + 9 * np.arange(140))
    for chained in {"links": CHAIN, "n_rows": 2000}, {"features": along, "duplicates": NEAR}:
        error = refusal(**chained)
        assert error.code == "duplicates_chained" and "93%" in error.detail and "`buffer`" in error.detail
    result = foldwise.split(links=CHAIN, n_rows=2000, buffer={"metric": "links"})
    assert_buffered(listed(result), range(2000), np.abs(along[:, None] - along) <= 1)
    assert size_ratio(result) <= 1.1 and share_kept(result) > 0.995
    assert "dominant_group" in codes(foldwise.split(groups=np.maximum(along, 1860), links=CHAIN))


def test_columns_are_latitude_then_longitude_unless_their_names_say(tmp_path):
    lat, lon = CASES["date line"][0].T
    expected = foldwise.split(features=CASES["date line"][0], buffer=KM).fingerprint
    for columns in {"y": lat, "x": lon}, {"pickupLng": lon, "pickupLat": lat}, {"LONGITUDE": lon, "north": lat}:
        assert foldwise.split(pd.DataFrame(columns), features=list(columns), buffer=KM).fingerprint == expected
    pd.DataFrame({"x": lon, "y": lat}).to_csv(tmp_path / "points.csv", index=False)
    assert foldwise.split(tmp_path / "points.csv", features=["y", "x"], buffer=KM).fingerprint == expected


def test_verify_finds_the_near_rows_and_repair_drops_them():
    is_test = PLANE[:, 0] > 70
    request = {"features": PLANE, "buffer": NEAR, "folds": np.where(is_test, "test", "train")}
    is_across = (straight(PLANE) <= 6) & (is_test[:, None] != is_test)
    exposed, sources = (np.flatnonzero(is_across.any(axis=1) & side).tolist() for side in (is_test, ~is_test))
    (violation,) = refusal(foldwise.verify, **request, output="rows").violations
    assert (violation["kind"], violation["rows"], violation["train_rows"]) == ("buffer_overlap", exposed, sources)
    for mode, dropped in ("drop_train", sources), ("drop_test", exposed):
        ((train, test),) = foldwise.repair(**request, mode=mode)
        assert sorted({*range(400)} - {*train, *test}) == dropped
    assert refusal(foldwise.repair, **request).field == "mode"


def test_a_splitter_buffers_whichever_rows_it_is_given():
    splitter = foldwise.Splitter(features=["x", "y"], buffer=NEAR)
    pairs = splitter.split(pd.DataFrame(PLANE, columns=["x", "y"]), PLANE[:, 0] > 50)
    assert sets_tested(pairs) == sets_tested(foldwise.split(features=PLANE, buffer=NEAR))
    assert refusal(foldwise.Splitter, features=["x", "y"], buffer=NEAR, n_repeats=2).field == "n_repeats"


def test_the_report_has_a_map_of_bounded_size():
    points = np.random.default_rng(3).uniform(0, 100, (10_000, 2))
    page = foldwise.split(features=points, buffer=NEAR).report()
    drawn = re.search(r'<svg class="map".*?</svg>', page, re.DOTALL)[0]
    assert drawn.count("<title>test") == 5 and len(drawn) < 40_000


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"features": None, "n_rows": 9}, "features", "needs `features`"),
        ({"buffer": {}}, "buffer.metric", "would be ignored"),
        ({"features": None, "n_rows": 9, "buffer": {}}, "links", "needs `links`"),
        ({"buffer": {"metric": "euclidean"}}, "buffer.threshold", "no width"),
        ({"buffer": {"metric": "jaccard", "threshold": 1}}, "buffer.threshold", "every row"),
        ({"buffer": KM}, "features", "latitude outside"),
        ({"features": [[0, 0], [0, 361]], "buffer": KM}, "features", "longitude outside"),
        ({"features": [1, 2], "buffer": KM}, "features", "needs two"),
        ({"features": [1, 1, 1, 2, 2, 2]}, "features", "different places"),
        ({"buffer": NEAR | {"threshold": 500}}, "buffer", "check the threshold"),
        ({"times": range(400)}, "buffer", "group_kfold"),
        ({"strategy": "kfold"}, "buffer", "group_kfold"),
        ({"balance": "hash"}, "balance", "with a `buffer`"),
        ({"inner": {"strategy": "kfold"}}, "inner", "group_kfold"),
        ({"output": "folds"}, "output", "buffers"),
        ({"features": np.zeros((150_000, 9), np.int8), "n_splits": 50}, "buffer", "steps of search"),
    ],
)
def test_what_cannot_be_honoured_is_refused(fields, field, words):
    error = refusal(**{"features": PLANE, "buffer": NEAR} | fields)
    assert error.field == field and words in error.detail


@pytest.mark.parametrize(
    ("east", "north"),
    [
        *[("x", "y"), ("POINT_X", "POINT_Y"), ("lons", "lats"), ("gpslon", "gpslat"), ("XLONG", "XLAT")],
        *[("longitud", "latitud"), ("lon_y", "lat_x"), ("plate_lng", "plate_lat"), ("lon", "b"), ("a", "lat")],
    ],
)
def test_names_tell_latitude_from_longitude(east, north):
    ask = {"buffer": {"metric": "haversine", "threshold": 25}, "folds": ["train", "test"]}
    columns = [(east, [10, 10.3]), (north, [60, 60])]  # 17 km apart, but 33 km if they are swapped
    for features in columns, columns[::-1], [("lon_lat", [[10, 60], [10.3, 60]])], [("xy", [[10, 60], [10.3, 60]])]:
        with pytest.raises(foldwise.LeakageError, match="drop_train"):
            foldwise.verify(features=dict(features), **ask)


def test_two_latitudes_are_refused():
    assert "both" in refusal(features={"from_lat": range(9), "to_lat": range(9)}, buffer=KM).detail


@pytest.mark.parametrize("width", [5, 6, 8])
def test_distinct_points_beside_far_ones_are_distinct_places(width):
    points = np.random.default_rng(0).normal(size=(2000, width))
    points[:100, 0] = -9999
    assert size_ratio(foldwise.split(features=points, buffer={"metric": "euclidean", "threshold": 0.1})) <= 1.1


@pytest.mark.parametrize("sizes", [(180, 820), (820, 180), (150, 850)])
def test_sizes_give_way_before_a_side_is_empty(sizes):
    points = np.repeat([[0, 0], [10, 10]], sizes, axis=0) + np.random.default_rng(0).normal(0, 0.01, (1000, 2))
    result = foldwise.split(features=points, buffer=KM, strategy="holdout")
    assert [len(rows) for rows in result[0]] == sorted(sizes, reverse=True) and codes(result) == ["uneven_folds"]


@pytest.mark.parametrize(("kind", "origin"), [(np.float32, 0), (np.float64, 500), (np.float64, 5e6)])
def test_neighbours_on_a_grid_are_near_however_they_were_rounded(kind, origin):
    cells = np.indices((25, 25)).reshape(2, -1).T
    result = foldwise.split(features=(origin + cells / 10).astype(kind), buffer=NEAR | {"threshold": 0.1})
    assert_buffered(listed(result), range(len(cells)), straight(cells) <= 1)
