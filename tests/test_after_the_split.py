"""From a result to a trained model, and to the next month's split."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score, permutation_test_score

import foldwise
from foldwise.strategies import blocked, holdout, partitions, time_blocks
from interfaces import command
from oracle import codes, listed, refusal

DRAW = np.random.default_rng(0)
NUMBERS = np.repeat(np.arange(40), 5)
IDS = np.array([f"patient-{number}" for number in NUMBERS])
X, Y = DRAW.normal(size=(200, 3)), DRAW.normal(size=200)
FRAME = pd.DataFrame(X).assign(id=IDS, y=Y).set_axis(DRAW.permutation(200))
MOVED = DRAW.permutation(200)


@pytest.mark.parametrize("order", [MOVED, np.arange(200)[::-1]], ids=["shuffled", "reversed"])
@pytest.mark.parametrize("stored", [False, True])
def test_rows_that_have_moved_are_refused(splitter, order, stored):
    cv = splitter.split(FRAME, groups="id")
    cv = pickle.loads(pickle.dumps(cv)) if stored else cv
    with pytest.raises(foldwise.InvalidRequestError, match="`groups` is not the column"):
        cross_val_score(Ridge(), X[order], Y[order], groups=IDS[order], cv=cv)
    with pytest.raises(foldwise.InvalidRequestError, match="another order"):
        cross_val_score(Ridge(), FRAME[[0, 1]].iloc[order], Y[order], cv=cv)


@pytest.mark.parametrize("stored", [False, True])
def test_moved_rows_are_found_without_a_telling_index(stored):
    table = FRAME.rename(columns=str).reset_index(drop=True)
    shuffled = table.iloc[MOVED]
    for split, features, more in [
        (shuffled, table[["0", "1"]], {}),
        (table, shuffled[["0", "1"]].reset_index(drop=True), {}),
        (pa.table(table), pa.table(shuffled[["0", "1"]].reset_index(drop=True)), {}),
        (table, X[MOVED], {"y": shuffled["y"]}),
        (table, X[MOVED], {"groups": shuffled[["id"]]}),
        (table, X[MOVED], {"groups": IDS[MOVED, None]}),
    ]:
        cv = foldwise.split(split, groups="id")
        cv = pickle.loads(pickle.dumps(cv)) if stored else cv
        assert refusal(cv.split, features, **more).code == "rows_moved"


def test_inner_splits_refuse_other_rows_of_the_same_table():
    cv = foldwise.split(FRAME, groups="id", strategy="holdout", inner={"n_splits": 3}).inner()
    assert len(list(cv.split(FRAME.iloc[cv.rows]))) == 3
    assert refusal(cv.split, FRAME.iloc[MOVED].iloc[cv.rows]).code == "rows_moved"


def test_a_table_shuffled_in_place_is_refused():
    table = FRAME.reset_index(drop=True)
    cv = foldwise.split(table, groups="id")
    for name in table:
        table[name] = table[name].to_numpy()[MOVED]
    assert refusal(cv.split, table[[0, 1]]).code == "rows_moved"


def test_absent_pins_of_one_key_among_several_are_carried_forward():
    def holdout(ids, pinned):
        groups = foldwise.split(groups={"a": ids, "b": ids + 1000}, strategy="holdout", pinned=pinned).groups
        return {names[0]: part for names, part in zip(groups["ids"], groups["folds"], strict=True)}

    first = holdout(np.arange(100), None)
    assert first.items() <= holdout(np.arange(150), holdout(np.arange(50, 150), first)).items()


def test_ids_that_are_shuffled_in_place_are_refused():
    ids = NUMBERS.copy()
    cv = foldwise.split(groups=ids)
    np.random.default_rng(0).shuffle(ids)
    assert refusal(cv.split, X, groups=ids).code == "rows_moved"


def test_the_same_rows_in_another_form_are_taken():
    cv = foldwise.split(FRAME, groups="id")
    expected = cross_val_score(Ridge(), X[:, :2], Y, cv=list(cv)).tolist()
    for features in X[:, :2], FRAME[[0, 1]], FRAME[[0, 1]].reset_index(drop=True):
        for groups in None, IDS, FRAME["id"], NUMBERS, np.arange(200):
            assert cross_val_score(Ridge(), features, Y, groups=groups, cv=cv).tolist() == pytest.approx(expected)
    assert len(permutation_test_score(Ridge(), FRAME[[0]], FRAME["y"], cv=cv, n_permutations=2)[1]) == 2
    assert len(list(foldwise.split(times=range(200)).split(X, groups=IDS))) == 5


class Recorder(Ridge):
    """Keeps the row numbers, which are the first feature, of every fit and every score."""

    seen = None

    def fit(self, features, y):
        self.seen.append(set(features[:, 0].astype(int)))
        return super().fit(features, y)

    def score(self, features, y):
        self.seen.append(set(features[:, 0].astype(int)))
        return 0.0


@pytest.mark.parametrize(
    "design",
    [
        {"groups": IDS, "inner": {"n_splits": 3}},
        {"groups": IDS, "validation_size": 0.2},
        {"times": range(200), "gap": 5, "validation_size": 0.2},
    ],
)
def test_a_search_over_the_inner_splits_never_sees_a_test_row(splitter, design, monkeypatch):
    monkeypatch.setattr(Recorder, "seen", [])
    result = splitter.split(strategy="holdout", **design)
    cv, parts, features = result.inner(), result.parts(), np.arange(200.0)[:, None]
    with pytest.raises(foldwise.InvalidRequestError, match=r"X\[cv.rows\]"):
        GridSearchCV(Recorder(), {"alpha": [1]}, cv=cv).fit(features, Y)
    GridSearchCV(Recorder(), {"alpha": [1]}, cv=cv).fit(features[cv.rows], Y[cv.rows], groups=IDS[cv.rows])
    assert Recorder.seen[:-1] == [set(rows) for pair in cv for rows in pair]
    assert Recorder.seen[-1] == {*parts["train"], *parts.get("validation", ())}


def test_a_holdout_of_three_parts_is_no_cv():
    result = foldwise.split(groups=IDS, strategy="holdout", validation_size=0.2)
    with pytest.raises(foldwise.InvalidRequestError, match=r"inner\(\)"):
        GridSearchCV(Ridge(), {"alpha": [1]}, cv=result).fit(X, Y)
    assert [rows.tolist() for rows in result.inner()[0]] == [
        result.parts()[part].tolist() for part in ("train", "validation")
    ]


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"strategy": "leave_one_group_out", "output": "groups"},
        {"times": range(200), "n_splits": 2, "inner": {"n_splits": 2}},
        {"pinned": {"patient-1": 0, "patient-77": 1}, "weights": 1 + 100 * (NUMBERS == 3)},
    ],
)
def test_a_saved_model_holds_no_id(splitter, design):
    result = splitter.split(FRAME.set_index("id"), groups="id", **design)
    for cv, rows in [(result, result.rows), *[(result.inner(), result.inner().rows) for _ in design.get("inner", ())]]:
        saved = pickle.dumps(LassoCV(cv=cv, alphas=[1.0]).fit(X[rows], Y[rows]))
        assert b"patient" not in saved and listed(pickle.loads(saved).cv) == listed(cv)
    restored = pickle.loads(pickle.dumps(result))
    assert restored.fingerprint in repr(restored) and refusal(lambda: restored.groups).code == "ids_not_saved"


def test_absent_pins_are_carried_forward(ask):
    def holdout(ids, **options):
        answer = ask(groups=list(ids), strategy="holdout", output="groups", **options)
        return answer["groups"], dict(zip(answer["groups"]["ids"], answer["groups"]["folds"], strict=True))

    first, first_parts = holdout(range(100))
    second, second_parts = holdout(range(50, 150), pinned=first)
    assert first_parts.items() <= second_parts.items() and len(second_parts) == 150
    assert holdout(range(150), pinned=second)[1] == second_parts


def test_each_linked_key_is_pinned_on_its_own():
    patients = [f"p{number}" for number in range(20)]
    old = foldwise.split(groups={"patient": patients, "device": range(20)})
    new = foldwise.split(groups={"patient": patients, "device": range(20, 40)}, pinned=old, seed=1)
    again = foldwise.split(groups={"patient": range(100, 120), "device": range(20)}, pinned=new, seed=2)
    assert old.fingerprint == new.fingerprint == again.fingerprint


def test_pins_that_match_no_id_are_refused(ask):
    assert ask(groups=list(range(20)), pinned={"p1": 0, "p2": 1})["code"] == "pins_unmatched"
    assert ask(groups=list(range(40)), inner={"pinned": {"p1": 0}})["code"] == "pins_unmatched"


def test_ids_that_a_csv_answer_guarded_can_be_pinned(api):
    phones = [f"+4917{number}" for number in range(20)]
    lines = api.post("/folds", json={"groups": phones, "output": "groups"}, headers={"Accept": "text/csv"}).text
    pins = dict(line.replace('"', "").split(",") for line in lines.splitlines()[1:])
    assert api.folds(groups=phones, pinned=pins, seed=1)["folds"] == api.folds(groups=phones)["folds"]


@pytest.mark.parametrize("design", [{"strategy": "holdout"}, {"n_splits": 3}])
@pytest.mark.parametrize("inner", [{"n_splits": 3}, {"strategy": "holdout", "validation_size": 0.2}])
def test_inner_folds_stay_when_a_nested_result_is_pinned(splitter, design, inner):
    old = splitter.split(groups=IDS[:150], inner=inner, **design)
    for pinned in old, json.loads(json.dumps(old.groups)):
        new = splitter.split(groups=IDS, inner=inner, pinned=pinned, **design)
        for number in range(len(old)):
            assert [test[test < 150].tolist() for _, test in new.inner(number)] == [
                t.tolist() for _, t in old.inner(number)
            ]


def test_inner_repeats_cannot_be_pinned():
    design = {"groups": IDS, "inner": {"n_repeats": 2}}
    assert "cannot stay" in refusal(pinned=foldwise.split(**design), **design).detail


def test_only_likely_mistakes_are_python_warnings(splitter):
    with pytest.warns(foldwise.FoldwiseWarning, match="unique_groups") as caught:
        splitter.split(groups=range(20))
    assert [notice.filename for notice in caught] == [__file__]
    with pytest.warns(foldwise.FoldwiseWarning, match="ids_merged"):
        splitter.verify(groups=["a", "A", "b"], folds=[0, 0, 1])
    with warnings.catch_warnings(action="error"):
        assert codes(splitter.split(times=range(60), gap=2)) == ["rows_dropped"]


def test_strict_fails_on_likely_mistakes_and_writes_nothing(tmp_path):
    FRAME.to_csv(rows := tmp_path / "rows.csv", index_label="file")
    code, _, errors = command("split", rows, "--groups=file", "--strict", "-o", tmp_path / "folds.csv")
    assert code == 2 and "unique_groups" in errors and not (tmp_path / "folds.csv").exists()
    assert command("split", rows, "--groups=file")[0] == command("split", rows, "--groups=id", "--strict")[0] == 0


def test_a_slice_is_a_list_of_splits():
    result = foldwise.split(groups=IDS)
    assert [test.tolist() for _, test in result[:2]] == [result[0][1].tolist(), result[1][1].tolist()]


@pytest.mark.parametrize("design", [{}, {"strategy": "holdout"}, {"n_repeats": 2}])
def test_a_strategy_that_parts_a_group_gives_no_answer(monkeypatch, tmp_path, design):
    class OffByOneRow(np.ndarray):
        def __getitem__(self, codes):
            return np.roll(np.asarray(self)[codes], 1)

    monkeypatch.setattr(partitions, "narrow", lambda folds, bound: folds.astype(np.int8).view(OffByOneRow))
    with pytest.raises(RuntimeError, match="group_overlap"):
        foldwise.split(groups=IDS, **design)
    FRAME.to_csv(tmp_path / "rows.csv")
    assert command("split", tmp_path / "rows.csv", "--groups=id")[0] == 4


@pytest.mark.parametrize("design", [{"gap": 3}, {"inner": {"gap": 3, "n_splits": 2}}])
def test_a_strategy_that_forgets_the_gap_gives_no_answer(monkeypatch, design):
    monkeypatch.setattr(time_blocks, "_known_before", lambda ends, role, bounds, roles, split: roles)
    with pytest.raises(RuntimeError, match="time_order"):
        foldwise.split(times=range(100), **design)


@pytest.mark.parametrize(("strategy", "design"), [(blocked, {}), (holdout, {"test_size": 0.2})])
@pytest.mark.parametrize(("row", "block"), [(99, 0), (0, -1)])
def test_a_strategy_that_puts_one_row_in_the_wrong_time_gives_no_answer(monkeypatch, strategy, design, row, block):
    def misplacing(timeline, firsts):
        blocks = time_blocks.blocks_from(timeline, firsts)
        blocks[row] = blocks[block]
        return blocks

    monkeypatch.setattr(strategy, "blocks_from", misplacing)
    with pytest.raises(RuntimeError, match="time_order"):
        foldwise.split(times=range(100), **design)
