"""/repair, beside an exact solver and /verify."""

import json
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from benchmarks.repair import band, fewest_moves, leaky

import foldwise
from conftest import BATCHES
from interfaces import as_csv, command
from oracle import SIDES, listed, refusal
from test_promises import draw_request, oracle_finds

GROUPS = list("aaaabbbcccddeeffgghh")
PARTS = ["fit"] * 3 + ["held"] + ["fit"] * 6 + ["held"] * 4 + ["fit"] * 6
NAMED = [{"fit": "Training", "held": "dev"}[part] for part in PARTS]


@pytest.mark.parametrize("seed", range(9))
def test_as_few_rows_move_as_an_exact_solver_moves(seed):
    case = leaky(seed, 24, [[0.8, 0.2], [0.6, 0.2, 0.2], [0.25] * 4][seed % 3], 2, [0.15, 1][seed % 2])
    result = foldwise.repair(**case)
    found = result.repair
    assert found["n_rows_changed"] == np.count_nonzero(result.folds != case["folds"])
    assert found["lower_bound"] <= fewest_moves(**case, tolerance=found["tolerance"]) == found["n_rows_changed"]
    assert found["optimal"] == (found["lower_bound"] == found["n_rows_changed"])
    columns, low, high = band(case["labels"], case["folds"], found["tolerance"])
    loads = np.eye(len(low))[result.folds].T @ columns
    assert (low <= loads).all() and (loads <= high).all()
    order = np.random.default_rng(0).permutation(len(result.folds))
    assert (
        foldwise.repair(**{name: column[order] for name, column in case.items()}).folds == result.folds[order]
    ).all()


def test_a_large_case_is_near_its_bound():
    found = foldwise.repair(**leaky(1, 3000, [0.8, 0.2], 3, 0.4)).repair
    assert found["lower_bound"] <= found["n_rows_changed"] <= 1.02 * found["lower_bound"] and found["tolerance"] == 0.05


@pytest.mark.parametrize(
    ("mode", "first_four", "n_changed"),
    [
        ("move", ["Training"] * 4, 1),
        ("drop_train", [None, None, None, "dev"], 3),
        ("drop_test", ["Training"] * 3 + [None], 1),
    ],
)
def test_each_mode_answers_with_the_callers_names(ask, mode, first_four, n_changed):
    answer = ask("repair", groups=GROUPS, folds=NAMED, mode=mode)
    assert answer["folds"] == first_four + NAMED[4:]
    tolerance = 0.05 if mode == "move" else None
    assert answer["repair"] == {
        "mode": mode,
        "n_rows_changed": n_changed,
        "lower_bound": n_changed,
        "optimal": True,
        "tolerance": tolerance,
    }
    assert ask("verify", groups=GROUPS, folds=answer["folds"])["fingerprint"] == answer["fingerprint"]


@pytest.mark.parametrize("names", [("fit", "held"), (7, 3), (False, True)])
def test_the_column_is_mended_in_the_table(splitter, names):
    frame = pd.DataFrame({"id": GROUPS, "Set": [names[part == "held"] for part in PARTS], "x": range(20)})
    expected = frame.copy()
    expected.loc[3, "Set"] = names[0]
    pd.testing.assert_frame_equal(splitter.repair(frame, groups="id", folds="Set").table, expected)


def test_folds_beside_a_test_set_and_lists_of_folds_are_moved():
    folds = ["test", "test", "test", 0, 0, 0, 0, 1, 1, 1, "test", "test", 0, 0, 1, 1, 0, 0, 1, 1]
    assert foldwise.repair(groups=GROUPS, folds=folds).folds.tolist() == ["test"] * 4 + folds[4:]
    tested = [row for row, part in enumerate(PARTS) if part == "held"]
    others = [row for row in range(20) if row not in tested]
    assert foldwise.repair(groups=GROUPS, splits=[(others, tested), (tested, others)])[0][1].tolist() == tested[1:]


def test_a_leak_in_time_can_only_be_dropped():
    request = {"times": [1, 2, 3, 7, 5, 8], "folds": ["train"] * 4 + ["test"] * 2}
    assert "drop_train" in refusal(foldwise.repair, **request).detail
    assert listed(foldwise.repair(**request, mode="drop_train", gap=2)) == [{"train": [0, 1], "test": [4, 5]}]
    assert listed(foldwise.repair(**request, mode="drop_test")) == [{"train": [0, 1, 2, 3], "test": [5]}]
    assert refusal(foldwise.repair, **request, mode="drop_test", gap=2).code == "empty_side"


def test_files_come_back_under_their_names(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, part in ("train", "fit"), ("valid", "held"):
        Path(f"{name}.csv").write_text(
            as_csv({"id": [one for one, own in zip(GROUPS, PARTS, strict=True) if own == part]})
        )
    words = "repair", "train.csv", "valid.csv", "--groups=id"
    assert "rows moved: 1 (the fewest possible)" in command(*words, "-o", "new/{part}.csv")[1]
    assert Path("new/valid.csv").read_text().split() == ["id", *"ddee"]
    assert command("verify", "new/train.csv", "new/valid.csv", "--groups=id")[0] == 0
    for output in "table", "groups", "splits":
        flags = "--json", f"--output={output}"
        assert json.loads(command(*words, *flags)[1]) == json.loads(command(*words, *flags, f"--url={server.url}")[1])


@pytest.mark.parametrize("batch", BATCHES)
def test_every_drawn_repair_is_refused_or_passes_verify(api, batch):
    answered = Counter()
    for seed in range(200 * batch, 200 * (batch + 1)):
        columns, design = draw_request(seed)
        draw = random.Random(seed)
        names = draw.choice([["train"] * 3 + ["test"], [*SIDES, "train", None], [0, 1, 2], [0, 1, "test"], [-1, 0, 1]])
        folds = [draw.choice(names) for _ in range(columns["n_rows"])]
        rule = {"time_check": draw.choice(["forward", "purged", "none", "none"])} if "times" in columns else {}
        reading = {name: design[name] for name in ("combine_groups", "id_space") if name in design}
        mode = draw.choice(["move", "drop_train", "drop_test"])
        response = api.post("/repair", json=columns | reading | rule | {"folds": folds, "mode": mode})
        if response.status_code != 200:
            assert response.status_code == 422, (seed, response.text)
            continue
        answer = response.json()
        answered[mode] += answer["repair"]["n_rows_changed"] > 0
        assert answer["repair"]["lower_bound"] <= answer["repair"]["n_rows_changed"]
        assert not any(oracle_finds(split, columns, design, rule) for split in answer["splits"]), seed
        given = {"splits": answer["splits"]} if answer["folds"] is None else {"folds": answer["folds"]}
        assert (
            api.ok("/verify", **columns | answer["verify_options"], **given)["fingerprint"] == answer["fingerprint"]
        ), seed
        if mode == "drop_train" and "train" in names and "test" in folds:
            assert answer["splits"][0]["test"] == [row for row, part in enumerate(folds) if part == "test"]
    assert min(answered.values()) > 3


@pytest.mark.parametrize("mode", ["drop_train", "drop_test"])
def test_a_k_fold_that_drops_rows_keeps_no_leaking_column(tmp_path, mode):
    folds = [0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 0, 0, 1, 1, 2, 2, 0, 0, 1, 1]
    (tmp_path / "old.csv").write_text(pd.DataFrame({"id": GROUPS, "fold": folds}).to_csv(index=False))
    new = tmp_path / "new.csv"
    flags = ["--groups=id", "--folds=fold", f"--mode={mode}", "--output=table", "-o", new]
    assert command("repair", tmp_path / "old.csv", *flags)[0] == 0
    assert pd.read_csv(new)["fold"].isna().all() and command("verify", new, "--groups=id")[0] == 0
    old = pd.read_csv(tmp_path / "old.csv")
    for table in (
        pd.read_csv(new),
        foldwise.repair(old, groups="id", folds="fold", mode=mode, output="table").table,
    ):
        assert table["fold"].isna().all() and foldwise.verify(table, groups="id").valid


def test_rows_without_a_label_move_only_when_asked(splitter):
    parts = {"train": pd.DataFrame({"id": GROUPS[:9], "y": 1}), "test": pd.DataFrame({"id": GROUPS[9:]})}
    assert "'y'" in refusal(splitter.repair, parts=parts, groups="id").detail
    assert splitter.repair(parts=parts, groups="id", mode="move").repair["n_rows_changed"] == 1


def test_a_side_with_no_row_of_its_own_has_no_share_to_keep():
    splits = [{"train": ["a", "b", "c"], "test": ["c"]}]
    with pytest.raises(foldwise.InvalidRequestError, match="Every row of the test side"):
        foldwise.repair(groups=list("aabbcc"), labels=[0, 1] * 3, splits=splits)
    ((train, test),) = foldwise.repair(groups=list("aabbcc"), splits=splits, mode="drop_train")
    assert (train.tolist(), test.tolist()) == ([0, 1, 2, 3], [4, 5])
