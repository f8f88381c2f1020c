"""Answers and tables as earlier releases wrote them. `version_1` comes from 284b26b; never rewrite it."""

import json
from pathlib import Path

import pandas as pd
import pytest

import foldwise

STORED = Path(__file__).parent / "stored" / "version_1"
ROWS = pd.read_csv(STORED / "rows.csv", dtype={"patient": str})
PATIENTS = ROWS["patient"].tolist()


def answer(name):
    return json.loads((STORED / f"{name}.json").read_text())


@pytest.mark.parametrize(
    ("name", "columns"), [("stratified", {"groups": PATIENTS}), ("nested_blocked", {"times": ROWS["day"].tolist()})]
)
def test_answers_verify(ask, name, columns):
    stored = answer(name)
    verdict = ask("verify", **columns, splits=stored["splits"], **stored["verify_options"])
    assert (verdict["valid"], verdict["fingerprint"]) == (True, stored["fingerprint"])


def test_an_answer_for_crossed_numbers_verifies_once_its_id_space_is_stated(api):
    stored = answer("crossed")
    request = {"groups": ROWS[["user", "item"]].to_dict("list"), "splits": stored["splits"], **stored["verify_options"]}
    assert api.refused("/verify", **request)["field"] == "id_space"
    assert api.ok("/verify", **request, id_space="separate")["fingerprint"] == stored["fingerprint"]


@pytest.mark.parametrize(("file", "n_splits"), [("stratified.csv", 3), ("nested.csv", 2), ("nested.parquet", 2)])
def test_tables_verify(api, file, n_splits):
    table = ROWS.join((pd.read_csv if file.endswith("csv") else pd.read_parquet)(STORED / file))
    for named in [{"folds": "fold"}, {}] if "nested" in file else [{"folds": "fold"}]:
        verdict = api.table("/verify", table.to_csv(index=False), groups="patient", **named).json()
        assert (verdict["valid"], verdict["n_splits"]) == (True, n_splits)


@pytest.mark.parametrize(
    ("name", "design"),
    [
        ("holdout_groups", {"groups": PATIENTS, "strategy": "holdout", "validation_size": 0.2}),
        ("two_keys_groups", {"groups": ROWS[["patient", "site"]].to_dict("list"), "n_splits": 3}),
    ],
)
def test_answers_pin(ask, name, design):
    stored = answer(name)
    assert ask(**design, pinned=stored["groups"], seed=7)["fingerprint"] == stored["fingerprint"]


def test_a_table_of_groups_pins():
    pins = pd.read_csv(STORED / "holdout_groups.csv", index_col="group")["fold"].to_dict()
    result = foldwise.split(groups=PATIENTS, strategy="holdout", validation_size=0.2, pinned=pins, seed=7)
    assert result.fingerprint == answer("holdout_groups")["fingerprint"]


def test_hashed_ids_keep_their_folds():
    assert foldwise.split(groups=PATIENTS, balance="hash", n_splits=3).groups == answer("hash_groups")["groups"]
