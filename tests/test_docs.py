"""The docs' examples run, and their tables match the product. Blocks marked `sh` start servers, and are not run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import foldwise
from foldwise.options import Design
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
VALUES = {"n_splits": 3, "balance": "count", "n_repeats": 2, "pinned": {"0": 1}, "n_test_folds": 2, "test_size": 0.3}
VALUES |= {"validation_size": 0.1, "independent_rows": True, "gap": 1, "embargo": 1, "train_span": 9, "test_span": 5}
VALUES |= {"cutoffs": [30], "shared_groups": "drop_test"}


@pytest.mark.parametrize(
    ("option", "column", "cell"), [(row[0], *pair) for row in ROWS for pair in zip(HEADER[1:], row[1:], strict=True)]
)
def test_each_cell_of_the_option_table(option, column, cell):
    strategy = column.split()[0]
    request = {"strategy": strategy, "labels": [0, 1] * 30, option: VALUES[option]}
    if strategy != "kfold" and (column, option) != ("holdout", "independent_rows"):
        request["groups"] = [row // 2 for row in range(60)]
    if column in ("blocked", "purged_kfold", "holdout with times"):
        request["times"] = range(60)
    if (strategy, option) == ("holdout", "pinned"):
        request["pinned"] = {"0": "test"}
    if cell == "yes":
        assert len(foldwise.split(**request)) > 0
    else:
        with pytest.raises(foldwise.InvalidRequestError) as refused:
            foldwise.split(**request)
        assert (refused.value.code, refused.value.field) == ("option_not_supported", option)


def test_every_option_warning_and_setting_is_documented():
    assert {row[0] for row in ROWS} == Design.model_fields.keys() - {"strategy", "seed"}
    source = "".join(file.read_text() for file in (ROOT / "service").rglob("*.py"))
    assert [code for code in re.findall(r'warning\(\s*"(\w+)"', source) if f"`{code}`" not in API] == []
    assert [
        name for name in Settings.model_fields if f"`{name}`" not in (ROOT / "docs/operations.md").read_text()
    ] == []
