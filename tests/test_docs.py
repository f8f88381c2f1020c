"""The docs' examples run, and their tables match the product. Blocks marked `sh` start servers, and are not run."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import foldwise
from foldwise.limits import Limits
from foldwise.options import MODELS, Design
from foldwise.server.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
API = (ROOT / "docs/api.md").read_text()


@pytest.mark.parametrize(
    "page_file", [page for page in PAGES if re.search("```(bash|python)", page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(server, tmp_path, page_file):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    text = (
        page_file.read_text()
        .replace("localhost:8000", f"127.0.0.1:{server.port}")
        .replace("curl -s", "curl -s --fail-with-body")
    )
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    for language, command in ("bash", ["bash", "-eo", "pipefail", "-c"]), ("python", [sys.executable, "-c"]):
        code = "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
        done = subprocess.run([*command, code], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr


@pytest.mark.parametrize("page_file", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page_file):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page_file.read_text()):
        target = page_file.parent / path if path else page_file
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


HEADER, _, *ROWS = (
    [cell.strip(" `") for cell in line.split("|")[1:-1]]
    for line in re.search(r"\| option \| group_kfold.*?\n\n", API, re.DOTALL)[0].strip().splitlines()
)
VALUES = {"n_splits": 3, "balance": "random", "n_repeats": 2, "pinned": {"0": 1}, "n_test_folds": 2, "test_size": 0.3}
VALUES |= {"validation_size": 0.1, "independent_rows": True, "gap": 8, "embargo": 8, "train_span": 9, "test_span": 5}
VALUES |= {"step": 2, "min_train_span": 30}
VALUES |= {"cutoffs": [30], "shared_groups": "drop_test", "buffer": {"metric": "euclidean", "threshold": 2}}
GROUPS = [group for group, size in enumerate([2] * 11 + [1, 7] * 4 + [3, 3]) for _ in range(size)]


def outcome(request):
    try:
        return foldwise.split(**request).fingerprint
    except foldwise.FoldwiseError as error:
        return f"refused: {error.code}"


@pytest.mark.parametrize(
    ("option", "column", "cell"), [(row[0], *pair) for row in ROWS for pair in zip(HEADER[1:], row[1:], strict=True)]
)
def test_each_cell_of_the_option_table(option, column, cell):
    strategy = column.split()[0]
    request = {"strategy": strategy, "labels": [0, 1] * 30, option: VALUES[option]}
    if strategy != "kfold" and (column, option) != ("holdout", "independent_rows"):
        request["groups"] = GROUPS
    if column in ("blocked", "purged_kfold", "holdout with times"):
        request["times"] = range(60)
    if (strategy, option) == ("blocked", "test_size"):
        request["test_size"] = 4
    if (strategy, option) == ("blocked", "step"):
        request["test_span"] = 5
    if option == "buffer":
        request["features"] = range(60)
    if option == "pinned":
        request["pinned"] = dict.fromkeys("0123", "test" if strategy == "holdout" else 1)
    if cell == "yes":
        if option == "independent_rows" and strategy == "kfold":  # there it only says what kfold takes for granted
            assert foldwise.split(**request).strategy == "kfold"
        else:
            assert outcome(request) != outcome(request | {option: None}) and not outcome(request).startswith("refused")
    else:
        with pytest.raises(foldwise.InvalidRequestError) as refused:
            foldwise.split(**request)
        assert (refused.value.code, refused.value.field) == ("option_not_supported", option)


def test_the_error_codes_are_those_of_the_code():
    cells = re.findall(r"^(?:\| [\d, ]+ )?\| (`.*?) \|", API.partition("## Errors")[2], re.MULTILINE)
    listed = re.findall(r"`(\w+)`", " ".join(cells))
    assert sorted(listed) == sorted(error_codes())


def error_codes():
    """The first text passed to whatever makes an error, and the codes of the limits."""
    codes = {field.name.replace("max_", "too_many_") for field in fields(Limits)} - {
        "too_many_body_bytes",
        "memory_bytes",
    }
    for file in (ROOT / "service").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Call) and re.search(
                r"Error\)?$|refuse(_rows)?$|pin_refusal|with_status", ast.unparse(node.func)
            ):
                texts = (
                    part.value
                    for argument in node.args[:2]
                    for part in ast.walk(argument)
                    if isinstance(part, ast.Constant)
                )
                codes |= set([text for text in texts if re.fullmatch(r"[a-z]+(_[a-z]+)*", str(text))][:1])
    return codes - {"too_many_body_bytes", "memory_bytes", "pinned"}


def test_every_option_warning_and_setting_is_documented():
    assert {row[0] for row in ROWS} == Design.model_fields.keys() - {"strategy", "seed"} | {"buffer"}
    source = "".join(file.read_text() for file in (ROOT / "service").rglob("*.py"))
    assert [code for code in re.findall(r'warning\(\s*"(\w+)"', source) if f"`{code}`" not in API] == []
    assert [
        name for name in Settings.model_fields if f"`{name}`" not in (ROOT / "docs/operations.md").read_text()
    ] == []


def test_the_readme_shows_a_true_answer_and_names_every_call(api):
    text = PAGES[0].read_text()
    request = re.search(r"/folds -d '(.*?)'", text)[1]
    shown = json.loads(re.search(r"```json\n(.*?)```", text, re.DOTALL)[1])
    answer = api.post("/folds", content=request).json()
    assert shown == {name: answer[name] for name in shown}
    assert all(f"`POST /{call}`" in text for call in MODELS)
