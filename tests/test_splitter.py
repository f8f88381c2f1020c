"""`foldwise.Splitter` as scikit-learn uses it. The first tests mirror what scikit-learn asks of its own splitters."""

import pickle
import subprocess
import sys
import warnings
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from joblib import parallel_config
from joblib.externals.loky import get_reusable_executor
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import BaseCrossValidator, GridSearchCV, GroupKFold, KFold, check_cv, cross_validate
from sklearn.preprocessing import TargetEncoder

import foldwise
from foldwise import FoldwiseWarning, InvalidRequestError, Splitter

N = 72
ROWS = np.arange(N)
GROUPS = 100 + ROWS % 18
Y = (GROUPS % 3 == 0).astype(int)
X = np.column_stack([GROUPS, ROWS]).astype(float)
FRAME = pd.DataFrame({"patient": GROUPS, "day": ROWS}, index=ROWS[::-1])

BY_GROUP = [
    ({}, 5),
    ({"n_splits": 3, "n_repeats": 2}, 6),
    ({"n_splits": 4, "n_test_folds": 2}, 6),
    ({"n_splits": 2, "balance": "hash"}, 2),
    ({"strategy": "group_kfold", "n_bins": 3}, 5),
    ({"strategy": "stratified_group_kfold", "n_splits": 3}, 3),
    ({"strategy": "holdout", "test_size": 0.3, "n_repeats": 2}, 2),
    ({"strategy": "holdout", "balance": "random"}, 1),
    ({"strategy": "leave_one_group_out"}, 18),
]
WITHOUT_GROUPS = [
    ({"strategy": "kfold", "n_splits": 3}, 3),
    ({"strategy": "holdout", "independent_rows": True}, 1),
    ({"times": "day", "gap": 2}, 5),
    ({"times": "day", "cutoffs": np.array([20, 50])}, 2),
    ({"times": "day", "test_span": 10, "n_splits": 3}, 3),
    ({"times": "day", "strategy": "holdout"}, 1),
    ({"times": "day", "strategy": "purged_kfold", "n_splits": 4, "n_test_folds": 2, "embargo": 1}, 6),
]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def listed(splits):
    return [(train.tolist(), test.tolist()) for train, test in splits]


def refusal(call, *arguments, **keywords):
    with pytest.raises(InvalidRequestError) as refused:
        call(*arguments, **keywords)
    return refused.value


@pytest.mark.parametrize(("options", "n_splits"), BY_GROUP + WITHOUT_GROUPS, ids=str)
def test_what_scikit_learn_asks_of_a_splitter(options, n_splits):
    cv = Splitter(**options)
    groups = GROUPS if any(options is one for one, _ in BY_GROUP) else None
    splits = list(cv.split(FRAME, Y, groups))
    assert len(splits) == cv.get_n_splits(FRAME, Y, groups) == getattr(cv, "n_splits", n_splits) == n_splits
    if options.get("strategy") != "leave_one_group_out":
        assert cv.get_n_splits() == n_splits
    for train, test in splits:
        assert train.dtype == test.dtype == np.intp
        assert len(train) and len(test) and not set(train) & set(test)
        assert groups is None or not set(groups[train]) & set(groups[test])
    assert isinstance(cv, BaseCrossValidator) and check_cv(cv) is cv
    for copy in clone(GridSearchCV(Ridge(), {}, cv=cv)).cv, pickle.loads(pickle.dumps(cv)), eval(repr(cv)):
        assert repr(copy) == repr(cv)
    assert listed(copy.split(FRAME, Y.reshape(-1, 1), groups)) == listed(splits)


def test_the_folds_are_those_of_split_whatever_holds_the_rows():
    expected = listed(foldwise.split(groups=GROUPS, labels=Y, n_splits=3))
    assert sorted(row for _, test in expected for row in test) == list(ROWS)
    for table in X, X[:, 0], X.tolist(), sparse.csr_matrix(X), np.zeros((N, 2, 2)), FRAME, None:
        assert listed(Splitter(n_splits=3).split(table, list(Y), list(GROUPS))) == expected
    for table in FRAME, FRAME.set_index("patient"), pl.DataFrame({"patient": GROUPS}):
        assert listed(Splitter(n_splits=3, groups="patient").split(table, pd.Series(Y))) == expected


def test_it_prints_and_compares_as_scikit_learns_do():
    cv = Splitter(seed=1, groups="patient", stratify=False, gap=None)
    assert repr(cv) == "Splitter(groups='patient', seed=1, stratify=False)"
    assert len({cv, cv, Splitter()}) == 2 and not hasattr(cv, "get_params")
    assert listed(cv.split(FRAME)) != listed(Splitter(groups="patient").split(FRAME))


def test_later_changes_to_the_arguments_change_nothing():
    groups, cutoffs = GROUPS.copy(), [20, 50]
    splits, cv = Splitter().split(X, Y, groups), Splitter(cutoffs=cutoffs)
    groups[:] = 0
    cutoffs.append(60)
    assert listed(splits) == listed(Splitter().split(X, Y, GROUPS)) and cv.get_n_splits() == 2


FLAGS = np.column_stack([Y, GROUPS % 6 == 1, ROWS < 0]).astype(int)
WIDE_FLAGS = np.pad(FLAGS, [(0, 0), (0, 200)])
TARGETS = {
    "text": np.where(Y, "ill", "well").tolist(),
    "numbers": Y + 0.5,
    "polars": pl.Series(Y),
    "flags": FLAGS,
    "rows of flags": FLAGS.tolist(),
    "frame of flags": pd.DataFrame(FLAGS, dtype=bool),
    "frame with a blank": pd.DataFrame({"a": Y, "b": pd.array([None] + [1] * (N - 1), "Int64")}),
    "wide flags": WIDE_FLAGS,
    "sparse flags": sparse.csc_array(WIDE_FLAGS),
    "sparse column": sparse.csr_matrix(Y[:, None]),
    "sparse numbers": sparse.csr_matrix(FLAGS * 2),
    "two targets": np.column_stack([Y + 0.5, Y * 3]),
    "mixed frame": pl.DataFrame({"a": Y, "b": ["x"] * N}),
    "lists of classes": [["a", "b"] if ill else ["b"] for ill in Y],
    "survival": np.rec.fromarrays([Y == 1, Y + 0.5], names="event,time"),
}


@pytest.mark.parametrize("kind", TARGETS)
def test_y_stratifies(kind):
    assert [Y[test].sum() for _, test in Splitter(n_splits=6).split(X, TARGETS[kind], GROUPS)] == [4] * 6


def test_what_does_not_stratify():
    plain = listed(foldwise.split(groups=GROUPS, n_splits=6))
    assert [Y[test].sum() for _, test in plain] != [4] * 6
    for y in None, np.ones((N, 2, 2)), np.full((N, 101), 0.5):
        assert listed(Splitter(n_splits=6).split(X, y, GROUPS)) == plain
        assert refusal(Splitter(strategy="stratified_group_kfold").split, X, y, GROUPS).field == "labels"
    for options in {"stratify": False}, {"strategy": "group_kfold"}, {"balance": "size"}:
        assert listed(Splitter(n_splits=6, **options).split(X, Y, GROUPS)) == plain


def test_a_named_label_replaces_y():
    splits = Splitter(n_splits=6, labels="ill").split(FRAME.assign(ill=Y), ROWS % 2, GROUPS)
    assert [Y[test].sum() for _, test in splits] == [4] * 6


def test_several_keys():
    keys = pd.DataFrame({"patient": GROUPS, "family": GROUPS // 2})
    cv = Splitter(strategy="leave_one_group_out")
    for groups in keys, keys.to_numpy(), keys.to_numpy().tolist(), pl.DataFrame(keys.to_dict("list")):
        assert cv.get_n_splits(groups=groups) == len(list(cv.split(X, Y, groups))) == 9
    pairs = Splitter(strategy="leave_one_group_out", groups=["patient", "family"], n_test_folds=2)
    assert pairs.get_n_splits(keys) == len(list(pairs.split(keys))) == 36
    assert refusal(Splitter(groups=["a", "b"], n_splits=2).split, keys[:2]).code == "unknown_column"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"groups": GROUPS}, "invalid_option"),
        ({"groups": [f"p{group}" for group in GROUPS]}, "invalid_option"),
        ({"groups": {"patient": GROUPS}}, "invalid_option"),
        ({"times": ["2024-01-01", "2024-01-02"]}, "invalid_option"),
        ({"labels": pd.Series(Y)}, "invalid_option"),
        ({"features": X}, "invalid_option"),
        ({"stratify": Y}, "invalid_option"),
        ({"stratify": False, "labels": "ill"}, "invalid_option"),
        ({"n_splits": 1}, "invalid_option"),
        ({"n_splits": 2.5}, "invalid_option"),
        ({"n_test_folds": 5}, "invalid_option"),
        ({"n_split": 3}, "unknown_field"),
        ({"links": [[0, 1]]}, "option_not_supported"),
        ({"n_rows": N}, "option_not_supported"),
        ({"pinned": {"100": 0}}, "option_not_supported"),
        ({"output": "folds"}, "option_not_supported"),
        ({"random_state": 0}, "option_not_supported"),
        ({"n_splits": 3, "strategy": "holdout"}, "option_not_supported"),
        ({"n_repeats": 2, "times": "day"}, "option_not_supported"),
        ({"groups": "patient", "strategy": "kfold"}, "option_not_supported"),
        ({"n_splits": 3, "cutoffs": [5]}, "option_not_supported"),
        ({"inner": {"n_splits": 2}}, "tunes_on_test"),
        ({"validation_size": 0.1, "strategy": "holdout"}, "tunes_on_test"),
        ({"test_size": 0.2}, "tunes_on_test"),
        ({"test_size": 0.2, "strategy": "group_kfold"}, "tunes_on_test"),
    ],
)
def test_the_constructor_refuses(options, code):
    error = refusal(Splitter, **options)
    assert (error.code, error.field) == (code, next(iter(options)))


@pytest.mark.parametrize("options", [options for options, _ in BY_GROUP], ids=str)
def test_missing_groups_are_refused(options):
    error = refusal(Splitter(**options).split, X, Y)
    assert (error.code, error.field) == ("missing_column", "groups") and "enable_metadata_routing" in error.detail


def test_no_column_is_dropped_in_silence():
    assert refusal(Splitter(strategy="leave_one_group_out").get_n_splits).field == "groups"
    assert refusal(Splitter(gap=0).split, X, Y, GROUPS).field == "times"
    assert refusal(Splitter().set_split_request(times=True).split, X, Y, GROUPS).field == "times"
    assert refusal(Splitter(groups="patient").split, FRAME, Y, GROUPS // 2).code == "invalid_option"
    assert refusal(Splitter(groups="patient").set_split_request, groups=True).code == "invalid_option"
    assert refusal(Splitter().set_split_request, groups=GROUPS).code == "invalid_option"
    assert refusal(Splitter().split, X[1:], None, GROUPS).code == "length_mismatch"


def test_default_requests():
    def requested(**options):
        requests = Splitter(**options).get_metadata_routing().split.requests
        return [field for field, alias in requests.items() if alias]

    assert requested() == ["groups"]
    assert requested(strategy="blocked") == requested(gap="7d") == ["groups", "times"]
    assert requested(groups="patient") == requested(strategy="kfold") == []


def test_times_are_routed(routing):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS, "D")
    with pytest.raises(UnsetMetadataPassedError, match=r"Splitter\.set_split_request"):
        GridSearchCV(Ridge(), {}, cv=Splitter()).fit(X, Y, times=days)
    cv = Splitter(n_splits=2, gap=timedelta(days=2)).set_split_request(end_times="known")
    params = {"times": days, "known": days + timedelta(days=3)}
    done = cross_validate(GridSearchCV(Ridge(), {}, cv=cv), X, Y, cv=cv, params=params, return_indices=True)
    assert [test.min() - train.max() for train, test in zip(*done["indices"].values(), strict=True)] == [6, 6]


class Recorder(ClassifierMixin, BaseEstimator):
    """Notes, for each prediction, how many groups it was fitted on and how many of those it is now asked about."""

    seen = None

    def __init__(self, knob=0):
        self.knob = knob

    def fit(self, table, y):
        self.classes_, self.groups_ = np.unique(y), set(np.asarray(table)[:, 0])
        return self

    def predict_proba(self, table):
        Recorder.seen.append((len(self.groups_), len(self.groups_ & set(np.asarray(table)[:, 0]))))
        share = (1 + np.asarray(table)[:, 1]) / (N + 2)
        return np.column_stack([share, 1 - share])

    def predict(self, table):
        return self.predict_proba(table).argmax(axis=1)


MODELS = {
    "search": lambda cv: GridSearchCV(Recorder(), {"knob": [0, 1]}, cv=cv, error_score="raise"),
    "stacking": lambda cv: StackingClassifier([("one", Recorder())], DummyClassifier(), cv=cv),
    "calibration": lambda cv: CalibratedClassifierCV(Recorder(), cv=cv),
    "pooled calibration": lambda cv: CalibratedClassifierCV(Recorder(), cv=cv, ensemble=False),
}


def record(model, table, cv, **keywords):
    Recorder.seen = []
    cross_validate(model, table, Y, cv=cv, error_score="raise", **keywords)
    return set(Recorder.seen)


def without_a_leak(name):
    """Outer models are fitted on 12 of the 18 groups and inner ones on 8. Calibration keeps only the inner ones."""
    return {(8, 0)} if name == "calibration" else {(12, 0), (8, 0)}


@pytest.mark.parametrize("name", ["search", "calibration"])
def test_it_replaces_group_k_fold_at_every_level(name, routing):
    for cv in GroupKFold(n_splits=3), Splitter(n_splits=3):
        assert record(MODELS[name](cv), X, cv, params={"groups": GROUPS}) == without_a_leak(name)


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_named_column_nests_everywhere(name, routed):
    cv = Splitter(n_splits=3, groups="patient")
    with sklearn.config_context(enable_metadata_routing=routed):
        assert record(MODELS[name](cv), FRAME, cv) == without_a_leak(name)


@pytest.mark.parametrize("name", MODELS)
def test_an_inner_loop_that_gets_no_groups_is_refused(name):
    unnamed = Splitter(n_splits=3)
    assert refusal(record, MODELS[name](unnamed), X, unnamed, groups=GROUPS).field == "groups"


@pytest.mark.parametrize("name", ["stacking", "pooled calibration"])
def test_where_scikit_learn_routes_no_groups_the_refusal_says_so(name, routing):
    cv = Splitter(n_splits=3)
    assert "need the named column" in refusal(record, MODELS[name](cv), X, cv, params={"groups": GROUPS}).detail


def test_the_recorder_sees_a_leak():
    assert any(shared for _, shared in record(MODELS["search"](KFold(2)), X, GroupKFold(2), groups=GROUPS))


def test_three_levels_deep():
    cv = Splitter(n_splits=2, groups="patient")
    search = GridSearchCV(MODELS["search"](cv), {}, cv=cv, error_score="raise")
    seen = record(search, pl.DataFrame(FRAME.to_dict("list")), cv)
    assert {shared for _, shared in seen} == {0} and min(seen)[0] <= 3


@pytest.mark.parametrize("make", [LassoCV, lambda cv: RFECV(Ridge(), cv=cv)], ids=["LassoCV", "RFECV"])
def test_estimators_that_drop_the_names_work_as_the_refusal_says(make):
    error = refusal(make(cv=Splitter(n_splits=2, groups="patient")).fit, FRAME, Y)
    assert error.code == "unknown_column" and "set_split_request(groups=True)" in error.detail
    with sklearn.config_context(enable_metadata_routing=True):
        make(cv=Splitter(n_splits=2).set_split_request(groups=True)).fit(FRAME, Y, groups=GROUPS)


def test_target_encoding_sees_no_row_of_the_same_group():
    encoded = TargetEncoder(cv=Splitter(n_splits=3, groups="patient")).fit_transform(FRAME[["patient"]], Y)
    assert np.allclose(encoded, Y.mean())
    with sklearn.config_context(enable_metadata_routing=True):
        encoded = TargetEncoder(cv=Splitter(n_splits=3)).fit_transform(X[:, :1], Y, groups=GROUPS)
    assert np.allclose(encoded, Y.mean())


def test_workers_make_the_same_splits():
    def scores(n_jobs, routed):
        cv = Splitter(strategy="leave_one_group_out", groups=None if routed else "patient")  # needs no compiler
        search = GridSearchCV(Ridge(), {"alpha": [1.0]}, cv=cv, scoring="neg_max_error")
        few = GROUPS < 104
        params = {"groups": GROUPS[few]} if routed else None
        with sklearn.config_context(enable_metadata_routing=routed):
            return list(cross_validate(search, FRAME[few], Y[few], cv=cv, params=params, n_jobs=n_jobs)["test_score"])

    expected = scores(None, routed=False)
    try:
        assert scores(2, routed=True) == scores(2, routed=False) == expected
    finally:
        get_reusable_executor(reuse=True).shutdown()
    with parallel_config("threading"):
        assert scores(2, routed=True) == expected


def test_a_fitted_model_holds_no_ids():
    ids = [f"secret{group}" for group in GROUPS[:-1]] + ["SECRET100"]
    search = GridSearchCV(Ridge(), {}, cv=Splitter(n_splits=2)).fit(X, Y, groups=ids)
    assert b"secret" not in pickle.dumps(search).lower()


def test_a_search_warns_once(routing):
    for _ in range(2):  # but a new splitter warns anew
        cv = Splitter(n_splits=2)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", FoldwiseWarning)
            cross_validate(GridSearchCV(Ridge(), {}, cv=cv), X, Y, cv=cv, params={"groups": ROWS})
            pickle.loads(pickle.dumps(cv)).split(X, Y, ROWS)
        assert [str(one.message).partition(":")[0] for one in caught] == ["unique_groups"]


def test_a_warning_that_is_an_error_is_one_every_time():
    cv = Splitter()
    for _ in range(2):
        with warnings.catch_warnings(action="error"), pytest.raises(FoldwiseWarning):
            cv.split(X, Y, ROWS)


def test_scikit_learn_is_optional():
    code = (
        "import pickle, sys; sys.modules['sklearn'] = None; import foldwise;"
        "cv = pickle.load(sys.stdin.buffer);"
        "assert type(cv) is foldwise.Splitter and len(list(cv.split([0] * 4, groups=list('aabb')))) == 2"
    )
    saved = pickle.dumps(Splitter(strategy="leave_one_group_out").set_split_request(groups=True))
    subprocess.run([sys.executable, "-c", code], input=saved, check=True)
