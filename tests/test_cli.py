import gzip
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from benchmarks.servers import free_port

COMMAND = Path(sys.executable).with_name("foldwise")
CSV = "id,y,part\n" + "".join(f"p{row // 3},{row % 2},{'train' if row < 40 else 'test'}\n" for row in range(60))


@pytest.fixture
def run(tmp_path):
    (tmp_path / "rows.csv").write_text(CSV)

    def command(line, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.run([COMMAND, *line.split()], cwd=tmp_path, text=True, **options)

    return command


def test_split_writes_folds_a_report_and_a_summary(run, tmp_path):
    done = run("split rows.csv --groups id --labels y -o folds.parquet --report report.html")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("stratified_group_kfold: 5 splits of 60 rows in 20 groups")
    assert "<svg" in (tmp_path / "report.html").read_text()
    pd.read_csv(tmp_path / "rows.csv").join(pd.read_parquet(tmp_path / "folds.parquet")).to_feather(
        tmp_path / "both.feather"
    )
    assert run("verify both.feather --groups id --folds fold").returncode == 0


def test_pipes_compression_and_options_from_a_file(run, tmp_path):
    (tmp_path / "rows.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    (tmp_path / "pins.json").write_text('{"p0": 3}')
    piped, packed = (
        run(f"split {file} --groups id --pinned @pins.json -o -", input=CSV) for file in ("-", "rows.csv.gz")
    )
    assert piped.stdout == packed.stdout and piped.stdout.startswith("row,fold\n0,3\n")


@pytest.mark.parametrize("remote", [False, True])
def test_a_leak_exits_with_1_and_still_reports(run, server, tmp_path, remote):
    done = run("verify rows.csv --groups id --folds part --json --report leak.html" + f" --url {server.url}" * remote)
    assert done.returncode == 1 and json.loads(done.stdout)["violations"][0]["groups"] == ["p13"]
    assert "Leak found" in (tmp_path / "leak.html").read_text()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("split rows.csv --groups patient", "Its columns are 'id', 'y' and 'part'"),
        ("split nothing.csv --groups id", "No such file"),
        ("split rows.csv --groups id --n-splits many", "--n-splits is 'many'"),
        ("split rows.csv --groups id -o rows.csv", "overwrite"),
        ("split rows.csv --groups id -o folds.xlsx", "names no format"),
        ("split rows.csv --groups id --url nonsense:", "URL"),
        ("verify rows.csv --groups id", "exactly one way"),
        ("serve --port 99999", "FOLDWISE_PORT"),
    ],
)
def test_bad_input_exits_with_2(run, line, words):
    done = run(line)
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr


def test_no_service_exits_with_3(run):
    done = run(f"split rows.csv --groups id --json --url http://127.0.0.1:{free_port()}")
    assert (done.returncode, json.loads(done.stdout)["code"]) == (3, "unreachable")


def test_scores(run):
    assert "interval by group" in run("scores rows.csv --groups id --scores y").stdout


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("", "verify"),
        ("split", "--n-repeats"),
        ("verify", "--time-check"),
        ("scores", "--confidence"),
        ("serve", "--max-rows"),
    ],
)
def test_help(run, command, flag):
    assert flag in run(f"{command} --help").stdout


def test_progress_shows_on_a_terminal(run):
    screen, terminal = pty.openpty()
    run("split rows.csv --groups id -o -", stdout=terminal, stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb", 0) as shown:
        assert shown.read(4096).startswith(b"\r\rReading\r       \rSplitting\r         \rrow,fold")
