"""Backtests by the calendar, beside an oracle of plain dates."""

import random
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest

import foldwise
from frame_engines import ENGINES, collect, load, spark, to_arrow  # noqa: F401
from oracle import codes, listed, refusal

NEW_YORK = ZoneInfo("America/New_York")


def days(first, count, every=1):
    return [date.fromisoformat(first) + timedelta(every * day) for day in range(count)]


def month(moment):
    return 12 * moment.year + moment.month - 1


def sides(result):
    return [(split["train"], split["test"]) for split in listed(result)]


@pytest.mark.parametrize("seed", range(40))
def test_months_equal_the_oracles(seed):
    draw = random.Random(seed)
    zone = draw.choice([None, NEW_YORK, ZoneInfo("Asia/Kolkata"), ZoneInfo("Australia/Sydney")])
    start = datetime(2021, draw.randint(1, 12), draw.randint(1, 28), tzinfo=zone)
    moments = [
        start + timedelta(days=day, hours=draw.choice([0, 0, 23])) for day in range(0, 1300, draw.choice([1, 3]))
    ]
    span, step, gap, history = draw.randint(1, 4), draw.randint(1, 3), draw.randint(0, 2), draw.choice([None, 1, 12])
    spans = {
        "test_span": f"{span}mo",
        "step": f"P{step}M",
        "gap": gap and f"{gap} months",
        "train_span": history and {1: "1mo", 12: "1y"}[history],
    }
    result = foldwise.split(times=pa.array(moments), n_splits=4, **spans)
    expected = []
    for back in (3, 2, 1, 0):
        first = month(moments[-1]) - back * step - span + 1
        trained = range(first - gap - (history or 999), first - gap)
        expected.append(
            tuple(
                [row for row, at in enumerate(moments) if month(at) in months]
                for months in (trained, range(first, first + span))
            )
        )
    assert sides(result) == expected
    assert foldwise.verify(times=pa.array(moments), splits=result).valid


def test_monthly_data_gets_equal_windows_and_states_them(ask):
    firsts = [f"{year}-{number:02}-01" for year in (2023, 2024) for number in range(1, 13)]
    answer = ask(times=firsts, test_span="3mo", n_splits=4, gap="1mo", train_span="6mo")
    assert [len(split["test"]) for split in answer["splits"]] == [3] * 4 and codes(answer) == ["rows_dropped"]
    bounds = {
        "train_start": "2023-06-01",
        "train_end": "2023-12-01",
        "test_start": "2024-01-01",
        "test_end": "2024-04-01",
    }
    assert answer["diagnostics"]["splits"][0]["boundaries"] == {name: f"{day}T00:00:00" for name, day in bounds.items()}


@pytest.mark.parametrize(("last", "partial"), [("2024-02-29", False), ("2024-02-28", True), ("2024-03-01", True)])
def test_a_last_month_in_part_is_pointed_out(last, partial):
    assert (
        "partial_window" in codes(foldwise.split(times=pd.date_range("2023-01-01", last), test_span="1mo"))
    ) is partial


def test_business_days_cover_a_month_that_ends_in_a_weekend():
    assert not codes(foldwise.split(times=pd.bdate_range("2023-01-01", "2024-03-31"), test_span="1mo"))


@pytest.mark.parametrize("last", ["2024-03-17", "2024-11-10", "2024-03-12", "2024-11-04"])
@pytest.mark.parametrize("span", ["7d", "1w", timedelta(days=7)])
def test_days_follow_the_local_clock(last, span):
    local = pd.date_range(end=last, periods=60, tz=NEW_YORK)
    for times, zone in (local, None), (local.strftime("%Y-%m-%d"), "America/New_York"):
        result = foldwise.split(times=times, timezone=zone, test_span=span, train_span="14d", gap="1d", n_splits=3)
        assert [test for _, test in sides(result)] == [list(range(start, start + 7)) for start in (39, 46, 53)]
        assert [train[-1] for train, _ in sides(result)] == [37, 44, 51]
        assert all(split["gap"] > 86400 for split in result.diagnostics["splits"])
        assert result.diagnostics["splits"][2]["boundaries"]["test_start"] == local[53].isoformat()


def test_months_begin_in_the_zone_that_was_written():
    moments = [f"{day}T00:00:00+09:00" for day in days("2024-01-01", 91)]
    assert sides(foldwise.split(times=moments, test_span="1mo", n_splits=1))[0][1] == list(range(60, 91))
    mixed = [moment.isoformat() for moment in pd.date_range("2024-01-01", periods=91, tz=NEW_YORK)]
    assert "`timezone`" in refusal(times=mixed, test_span="1mo", n_splits=1).detail
    assert len(foldwise.split(times=mixed, test_span="1mo", n_splits=1, timezone="America/New_York")[0][1]) == 31


def test_a_gap_in_months_is_checked_by_the_calendar(ask):
    split = {"folds": ["train", "train", "test", "test"], "gap": "1mo"}
    assert ask("verify", times=["2024-01-01", "2024-01-31", "2024-03-01", "2024-04-01"], **split)["valid"]
    (found,) = ask("verify", times=["2024-01-01", "2024-02-01", "2024-03-01", "2024-03-02"], **split)["violations"]
    assert (found["train_rows"], found["rows"]) == ([1], [2])


@pytest.mark.parametrize(
    ("options", "tests"),
    [
        ({"cutoffs": [6, 8], "test_span": 4}, [(6, 10), (8, 12)]),
        ({"test_span": 4, "step": 1, "n_splits": 3}, [(6, 10), (7, 11), (8, 12)]),
        ({"test_span": 1, "step": 3, "n_splits": 3}, [(5, 6), (8, 9), (11, 12)]),
        ({"test_span": 2, "min_train_span": 5}, [(6, 8), (8, 10), (10, 12)]),
        ({"min_train_span": 8, "n_splits": 2}, [(8, 10), (10, 12)]),
        ({"test_size": 3, "n_splits": 2}, [(6, 9), (9, 12)]),
        ({"test_size": 3}, [(9, 12)]),
        ({"strategy": "holdout", "cutoffs": [7]}, [(7, 12)]),
    ],
)
def test_windows_over_twelve_times(ask, options, tests):
    answer = ask(times=list(range(12)), **options)
    assert answer["splits"] == [
        {"train": list(range(start)), "test": list(range(start, stop))} for start, stop in tests
    ]
    assert [split["boundaries"]["test_start"] for split in answer["diagnostics"]["splits"]] == [
        start for start, _ in tests
    ]


@pytest.mark.parametrize("options", [{"cutoffs": [7, 10]}, {"test_size": 2, "validation_size": 3}])
def test_a_holdouts_parts_by_cutoffs_or_counts(options):
    result = foldwise.split(times=range(12), strategy="holdout", gap=1, **options)
    assert result.folds.tolist() == ["train"] * 6 + [None] + ["validation"] * 2 + [None, "test", "test"]
    bounds = {"train_start": None, "train_end": 6, "validation_start": 7, "test_start": 10, "test_end": None}
    assert result.diagnostics["splits"][0]["boundaries"] == bounds


def test_counts_without_times_and_a_purged_splits_boundaries():
    assert len(foldwise.split(groups=[*range(20)] * 2, strategy="holdout", test_size=6)[0][1]) == 6
    assert len(foldwise.split(groups=[*range(20)] * 2, strategy="holdout", test_size=6, balance="count")[0][1]) == 12
    assert len(foldwise.split(groups=[*range(20)] * 2, test_size=10).test_rows) == 10
    middle = foldwise.split(times=range(12), strategy="purged_kfold", n_splits=3, gap=1, embargo=1).diagnostics[
        "splits"
    ][1]
    assert middle["boundaries"] == {
        "train_start": None,
        "train_end": 3,
        "test_start": 4,
        "test_end": 8,
        "train_resumes_after": 9,
    }


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"test_span": "3M"}, "test_span"),
        ({"test_span": "1mo15d"}, "test_span"),
        ({"test_span": "1mo", "step": "7d"}, "step"),
        ({"step": "7d"}, "step"),
        ({"test_span": "9999y"}, "test_span"),
        ({"test_span": "1mo", "gap": "9999y"}, "gap"),
        ({"test_span": "1mo", "min_train_span": "1y", "n_splits": 5}, "test_span"),
        ({"cutoffs": ["2023-03-01"], "min_train_span": "1y"}, "min_train_span"),
        ({"strategy": "purged_kfold", "gap": "1mo"}, "gap"),
        ({"test_size": 2.5}, "test_size"),
        ({"test_size": 400}, "test_size"),
    ],
)
def test_what_cannot_be_cut_is_refused(options, field):
    assert refusal(times=days("2023-01-01", 400), **options).field == field


def test_the_summary_prints_the_boundaries_and_the_gap():
    printed = repr(foldwise.split(times=days("2024-01-01", 91), test_span="1mo", n_splits=1, gap="7d")).splitlines()
    assert printed[printed.index("") + 2].split()[-4:] == ["2024-02-23", "2024-03-01", "2024-04-01", "8d"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "options",
    [
        {"test_span": "1mo", "n_splits": 3, "gap": "3d", "timezone": "Europe/Paris"},
        {"strategy": "holdout", "groups": "id", "gap": "2d"},
        {"per": "shop", "test_size": 4, "n_splits": 2},
    ],
)
def test_assign_folds_gives_the_sides_of_split(request, engine, options):
    draw = random.Random(0)
    offsets = [draw.randrange(180) for _ in range(300)]
    moments = [datetime(2024, 1, 1) + timedelta(offset) for offset in offsets]
    table = pa.table(
        {
            "row": range(300),
            "at": moments,
            "id": [offset // 9 for offset in offsets],
            "shop": [row % 7 for row in range(300)],
        }
    )
    client = foldwise.python.calls.Calls() if engine.startswith("sent") else None
    folded = to_arrow(
        collect(foldwise.assign_folds(load(request, engine, table), times="at", client=client, **options))
    )
    expected = foldwise.split(table, times="at", **options).table
    assert folded.sort_by("row").drop_columns("at").to_pydict() == expected.drop_columns("at").to_pydict()


def test_months_of_history_count_back_from_the_cutoff():
    daily = days("2022-01-01", 365)
    train, _ = foldwise.split(times=daily, cutoffs=["2022-06-15"], test_span="1mo", train_span="3mo")[0]
    assert (str(daily[train[0]]), str(daily[train[-1]])) == ("2022-03-15", "2022-06-14")
    ends = pd.date_range("2020-01-31", periods=36, freq="ME").strftime("%Y-%m-%d").tolist()
    for months in 1, 3:
        result = foldwise.split(times=ends, cutoffs=ends[-12:], test_span="1mo", train_span=f"{months}mo")
        assert {(len(train), len(test)) for train, test in result} == {(months, 1)}


def test_a_first_month_in_part_is_no_month_of_history():
    hourly = pd.date_range("2023-01-31 23:00", "2023-03-31 23:00", freq="h")
    assert len(foldwise.split(times=hourly, test_span="1mo", min_train_span="1mo")) == 1
    for times in pd.date_range("2023-01-31", periods=4, freq="ME"), pd.bdate_range("2023-01-01", "2023-04-30"):
        assert len(foldwise.split(times=times, test_span="1mo", min_train_span="1mo")) == 3
