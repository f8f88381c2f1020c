import numpy as np
import pytest
from scipy.spatial.distance import cdist

import foldwise
from oracle import codes, connected, partition, refusal


def sets_found(features, **duplicates):
    """The linked sets of rows. A far-off extra row keeps a split possible."""
    result = foldwise.split(features=features, duplicates=duplicates or None, strategy="leave_one_group_out")
    return partition(range(len(features)), result.folds)


def sets_by_brute_force(features, metric, threshold):
    return connected(len(features), np.argwhere(np.triu(cdist(features, features, metric) <= threshold)))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("width", [2, 3, 8, 9, 60])
@pytest.mark.parametrize("neighbours", [0.3, 2, 15])
def test_linking_equals_brute_force_with_a_pair_right_at_the_threshold(metric, width, neighbours):
    draw = np.random.default_rng(width)
    features = draw.normal(size=(12, width))[draw.integers(0, 12, 400)] + draw.normal(size=(400, width)) * draw.choice(
        [0.01, 0.1], (400, 1)
    )
    threshold = np.sort(cdist(features, features, metric), axis=None)[400 + int(400 * neighbours)]
    assert sets_found(features, metric=metric, threshold=threshold) == sets_by_brute_force(features, metric, threshold)


@pytest.mark.parametrize("width", [2, 20])
def test_the_threshold_is_inclusive_and_no_wider_far_from_the_origin(width):
    features = np.zeros((4, width))
    features[:, :2] = [[0, 0], [3, 4], [1e6, 0], [1e6 + 3, 4.000001]]
    assert sets_found(features + 1e6, metric="euclidean", threshold=5) == connected(4, [(0, 1)])


@pytest.mark.parametrize("width", [2, 12])
def test_crowds_that_touch_at_one_pair_are_one_set(width):
    draw = np.random.default_rng(0)
    features = draw.random((4500, width)) * 1e-3
    features[:, 0] += np.arange(4500) % 3 * np.array([0, 1.0009, 5])[np.arange(4500) % 3]
    found = sets_found(features, metric="euclidean", threshold=1)
    assert sorted(map(len, found)) == [1500, 3000]


def test_exact_is_the_default_and_knows_both_zeros():
    assert sets_found([[0.0, 1], [-0.0, 1], [1e-300, 1], [2, 2], [2, 2]]) == connected(5, [(0, 1), (3, 4)])


@pytest.mark.parametrize("width", [2, 20])
def test_zero_vectors_are_like_each_other_and_nothing_else(width):
    features = np.zeros((5, width))
    features[2:, :2] = [[1e-200, 1e-200], [3, 3], [-1, 0]]
    assert sets_found(features, metric="cosine", threshold=0) == connected(5, [(0, 1), (2, 3)])


@pytest.mark.parametrize("bad", [[1, float("nan")], [1, None], [1, float("inf")], [1], None, [1, "x"]])
def test_a_faulty_vector_is_refused_by_row(bad):
    error = refusal(features=[[1, 2], [3, 4], bad, [5, 6]])
    assert (error.field, error.extra["rows"]) == ("features", [2])


def test_rows_are_kept_together_and_counted():
    result = foldwise.split(
        groups=range(10), features=[[0], [0], [0], [1], [1], *([row] for row in range(2, 7))], n_splits=2
    )
    assert result.diagnostics["duplicates"] == {"n_sets": 2, "n_rows": 5, "share_of_rows": 0.5, "largest_set": 3}
    assert len(result.folds) == 10 and len(set(result.folds[:3])) == 1


def test_chaining_is_warned_of():
    features = [[row if row < 50 else row * 10] for row in range(100)]
    assert "duplicates_chained" in codes(
        foldwise.split(features=features, duplicates={"metric": "euclidean", "threshold": 1})
    )


@pytest.mark.parametrize("width", [1, 20])
def test_verify_counts_test_rows_with_a_twin_of_their_own(width):
    features = np.outer([0, 1, 2, 10, 20], np.eye(width)[0])
    near = {"features": features, "duplicates": {"metric": "euclidean", "threshold": 1}}
    (violation,) = refusal(foldwise.verify, **near, splits=[([0, 4], [1, 2, 3])]).violations
    assert (violation["kind"], violation["rows"], violation["share_of_test_rows"]) == ("duplicate_overlap", [1], 1 / 3)
    assert foldwise.verify(**near, splits=[([0], [2])]).valid


def test_too_much_work_is_refused_with_the_way_out():
    features = np.arange(1_000_000, dtype=np.float32)[:, None] + np.zeros(12, np.float32)
    error = refusal(features=features, duplicates={"metric": "euclidean", "threshold": 1})
    assert error.status == 413 and "`links`" in error.detail
