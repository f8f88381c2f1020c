"""Times with a second ordinary reading are refused, or split as their true values would be."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import foldwise
from conftest import problem
from interfaces import as_parquet, command
from oracle import listed, refusal

MONTH_END = [20240520, 20240530, 20240531, 20240601]


def test_a_bare_gap_on_dates_as_numbers_is_refused_and_a_duration_works(ask):
    refused = ask(times=MONTH_END, cutoffs=[20240601], gap=7)
    assert (refused["code"], refused["field"]) == ("ambiguous_time", "gap") and 'gap="7d"' in refused["detail"]
    answer = ask(times=MONTH_END, cutoffs=[20240601], gap="7d")
    assert answer["splits"] == [{"train": [0], "test": [3]}]
    assert answer["diagnostics"]["splits"][0]["gap"] == 12 * 86400


def test_verify_reads_them_in_the_same_way(ask):
    split = {"times": MONTH_END, "folds": ["train", "train", "train", "test"]}
    assert ask("verify", **split, gap=7)["code"] == "ambiguous_time"
    assert ask("verify", **split, gap="7d")["violations"][0]["train_rows"] == [1, 2]


@pytest.mark.parametrize(
    ("times", "time_format"),
    [
        (["2024.8", "2024.9", "2024.10", "2024.11", "2024.12"], "%Y.%m"),
        (["11302023", "12312023", "01312024", "02292024"], "%m%d%Y"),
        ([11302023, 12312023, 1012024, 2292024], "%m%d%Y"),
        ([30112023, 31122023, 13012024, 29022024], "%d%m%Y"),
        ([112023, 122023, 12024, 22024], "%m%Y"),
        ([20248, 20249, 202410, 20251], "%Y%m"),
        ([11524, 21524, 11525, 21525], "%m%d%y"),
        (["113085", "123185", "013186", "022886"], "%m%d%y"),
        (["512023", "522023", "012024", "022024"], "%V%G"),
        ([1023, 1123, 1223, 124, 224], "%m%y"),
        (["11.23", "12.23", "1.24", "2.24"], "%m.%y"),
        (["2024.99", "2024.100", "2024.101"], "%Y.%j"),
        (["20233011", "20230112", "20230212", "20240101"], "%Y%d%m"),
        ([11.2019, 12.2019, 1.2021, 2.2021], "%m.%Y"),
    ],
)
def test_numbers_that_dates_would_order_otherwise(ask, times, time_format):
    refused = ask(times=times, n_splits=1)
    assert refused["code"] == "ambiguous_time" and "`time_format`" in refused["detail"]
    assert f'"{time_format}"' in refused["detail"]
    (split,) = ask(times=times, n_splits=1, time_format=time_format)["splits"]
    assert split["train"] + split["test"] == list(range(len(times)))


@pytest.mark.parametrize("times", [[11302023, 12312023, 112024, 212024], [2024930, 2024101, 20241015, 2024111]])
def test_days_and_months_without_padding_have_no_format(times):
    assert "ISO dates" in refusal(foldwise.split, times=times, n_splits=1).detail


@pytest.mark.parametrize("spelling", ["%y%m%d", "%y%m%d%H%M", "%y%m%d%H%M%S", "%y%j", "%Y%m%d%H%M%S000"])
@pytest.mark.parametrize("year", [1985, 2023])
def test_a_bare_gap_across_a_new_year_is_refused(spelling, year):
    times = [int((datetime(year, 12, 29, 12) + timedelta(day)).strftime(spelling)) for day in range(5)]
    assert refusal(foldwise.split, times=times, cutoffs=[times[3]], gap=2).code == "ambiguous_time"


def test_a_float_may_have_lost_its_last_zero():
    assert refusal(times=[2024.8, 2024.9, 2024.10, 2024.11], n_splits=1).code == "ambiguous_time"
    assert "as text" in refusal(times=[2024.8, 2024.9, 2024.10], n_splits=1, time_format="%Y.%m").detail


@pytest.mark.parametrize(
    "times",
    [
        range(100),
        range(1, 3000, 7),
        range(101_001, 101_031),
        range(11_990, 12_050),
        range(41_900, 42_099, 7),
        range(45_292, 45_900, 3),
        range(1990, 2025),
        range(1095, 1106),
        range(10_000, 30_000, 50),
        range(100, 1300, 100),
        range(42_001, 43_100, 10),
        [101, 102, 103, 201, 202, 203, 301, 302],
        [900, 915, 930, 1000, 1015, 1100, 1115],
        range(20240501, 20240529, 2),
        range(1_700_000_000, 1_700_090_000, 3600),
        [2020 + month / 12 for month in range(40)],
        [year + 0.5 for year in range(1990, 2020)],
        [step / 4 for step in range(60)],
    ],
)
def test_counters_stay_numbers(times):
    _, test = foldwise.split(times=times, n_splits=1)[0]
    train, _ = foldwise.split(times=times, n_splits=1, gap=1)[0]
    assert train.tolist() == [row for row, time in enumerate(times) if time < times[test[0]] - 1]


def test_plain_numbers_that_look_like_dates_have_a_way_out():
    assert foldwise.split(times=MONTH_END, cutoffs=[20240601], gap=7, time_unit="s")[0][0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("time_format", ["%Y-%W", "%Y-%U", "%G-%V"])
def test_weeks_are_read_as_weeks(ask, time_format):
    weeks = [f"2021-{week:02}" for week in range(1, 21)]
    (split,) = ask(times=weeks, time_format=time_format, gap="28d", n_splits=1)["splits"]
    assert (split["train"][-1], split["test"][0]) == (5, 10)


@pytest.mark.parametrize(
    ("times", "time_format", "words"),
    [
        (["15-Nov", "15-Dec", "15-Jan", "15-Feb"], "%d-%b", "no year"),
        (["2024-01-15", "2024-02-10"], "%Y-%M-%d", "no month"),
        (["2024-01-15 at 11h AM", "2024-01-15 at 01h PM"], "%Y-%m-%d at %Hh %p", "afternoon"),
        (["23:10", "23:50", "00:20"], "%H:%M", "day before"),
        (["13/01/66", "13/01/68", "13/01/70"], "%d/%m/%y", "century"),
    ],
)
def test_a_format_that_cannot_order_the_times(ask, times, time_format, words):
    assert words in ask(times=times, time_format=time_format, n_splits=1)["detail"]


@pytest.mark.parametrize(
    ("spelling", "time_format"), [(" UTC", " %Z"), (" GMT", " %Z"), (" UTC", " UTC"), ("Z", "Z"), (" +0000", " %z")]
)
def test_the_written_zone_wins(ask, spelling, time_format):
    times = [f"2024-01-0{day} 00:00{spelling}" for day in (1, 2)]
    answer = ask(times=times, time_format=f"%Y-%m-%d %H:%M{time_format}", timezone="Asia/Tokyo", n_splits=1)
    assert answer["diagnostics"]["splits"][0]["test_times"]["end"] == "2024-01-02T00:00:00Z"


def test_a_cutoff_is_not_assumed_to_be_utc_beside_local_times():
    times = pd.date_range("2024-01-01", periods=72, freq="h", tz="Asia/Tokyo")
    for column in times, times.strftime("%Y-%m-%dT%H:%M%z"):
        assert refusal(times=column, cutoffs=["2024-01-03"]).code == "mixed_timezones"
        assert foldwise.split(times=column, cutoffs=["2024-01-03"], timezone="Asia/Tokyo")[0][1][0] == 48


def test_m_on_whole_days_could_be_months(ask):
    days = [f"2024-03-{day:02}" for day in range(1, 21)]
    assert "minutes or months" in ask(times=days, gap="1m")["detail"]
    assert "minutes or months" in ask(times=days, train_span="1m 15d", timezone="America/New_York")["detail"]
    assert len(ask(times=days, gap="1min")["splits"]) == len(ask(times=days, gap="1h30m")["splits"]) == 5
    assert len(ask(times=[f"2024-03-01 10:{minute:02}" for minute in range(60)], gap="1m")["splits"]) == 5


@pytest.mark.parametrize(("unit", "per_second"), [("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)])
def test_counts_from_1970(ask, unit, per_second):
    days = pd.date_range("2024-01-01", periods=40, tz="UTC")
    times = [int(day.timestamp()) * per_second for day in days]
    assert "`time_unit`" in ask(times=times, gap="7d", n_splits=2)["detail"]
    expected = foldwise.split(times=days, gap="7d", cutoffs=[days[20]])
    for options in (
        {"gap": "7d", "cutoffs": ["2024-01-21T00:00Z"]},
        {"gap": 604800 * per_second, "cutoffs": [times[20]]},
    ):
        assert ask(times=times, time_unit=unit, **options)["diagnostics"] == expected.diagnostics


def test_a_unit_that_cannot_be_right():
    assert "finer unit" in refusal(times=[1_700_000_000_000, 1_700_000_001_000], time_unit="s").detail
    assert refusal(times=["2024-01-01", "2024-01-02"], time_unit="s").field == "time_unit"


def test_python_spans_and_units_lose_nothing(splitter):
    nanoseconds = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(20) * 100, "ns")
    for gap in pd.Timedelta("500ns"), np.timedelta64(500, "ns"), np.timedelta64(5, "100ns"):
        assert len(splitter.split(times=nanoseconds, gap=gap, n_splits=1)[0][0]) == 5
    for options in {"gap": pd.NaT}, {"gap": np.timedelta64("NaT")}, {"inner": {"gap": pd.NaT}}:
        assert refusal(splitter.split, times=nanoseconds, **options).code == "invalid_span"
    coarse = np.array(["2024-01-01", "2024-01-02"], "datetime64[10s]")
    assert splitter.split(times=coarse, n_splits=1).diagnostics["splits"][0]["test_times"]["end"][:10] == "2024-01-02"


def test_int96_timestamps_are_instants(api, tmp_path):
    times = pa.array([datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2)])
    body = as_parquet({"t": times}, use_deprecated_int96_timestamps=True, store_schema=False)
    answer = api.table("/folds", body, "application/parquet", times="t", timezone="Asia/Tokyo", n_splits=1).json()
    assert answer["diagnostics"]["splits"][0]["test_times"]["end"] == "2024-01-02T00:00:00Z"
    (tmp_path / "spark.parquet").write_bytes(body)
    shown = command("split", tmp_path / "spark.parquet", "--times=t", "--timezone=Asia/Tokyo", "--n-splits=1")[1]
    assert "2024-01-02T09:00:00+09:00" in shown


@pytest.mark.parametrize("separator", ";\t,")
def test_a_point_may_mark_thousands(api, separator):
    body = "id,t\na,998\nb,999\nc,1.000\n".replace(",", separator)
    assert problem(api.table("/folds", body, times="t", n_splits=1), 422)["code"] == "ambiguous_number"
    assert api.table("/folds", body, times="t", n_splits=1, decimal=",").json()["splits"][0]["test"] == [2]


def test_points_in_a_file_with_semicolons_are_refused_only_where_they_matter(api):
    body = "id;t\na;1.234\nb;1.235\nc;1.236\n"
    assert api.table("/folds", body, times="t", n_splits=1).status_code == 200
    assert api.table("/folds", body, times="t", n_splits=1, gap=1).json()["code"] == "ambiguous_number"
    assert api.table("/folds", body + "d;999\n", times="t", n_splits=1).json()["code"] == "ambiguous_number"


def test_inner_time_splits_inherit_what_keeps_the_sides_apart(ask):
    def inner_gaps(**inner):
        answer = ask(times=list(range(100)), gap=10, n_splits=1, inner={"n_splits": 2, **inner})
        return {min(split["test"]) - max(split["train"]) for split in answer["splits"][0]["inner"]}

    assert (inner_gaps(), inner_gaps(gap=None, seed=None), inner_gaps(gap=0)) == ({11}, {11}, {1})


def test_the_embargo_and_the_way_to_share_groups_are_inherited_too():
    design = {"strategy": "purged_kfold", "n_splits": 2}
    outer = design | {"times": range(200), "groups": np.arange(200) % 10, "embargo": 5, "shared_groups": "partition"}
    stated = foldwise.split(**outer, inner=design | {"embargo": 5, "shared_groups": "partition"})
    assert foldwise.split(**outer, inner=design).body == stated.body


def unpadded(pattern):
    return lambda day: pattern.format(
        y=day.year, m=day.month, d=day.day, w=day.isocalendar().week, q=day.month // 3 + 1
    )


DAILY = "%Y%m%d %m%d%Y %d%m%Y %y%m%d %m%d%y %d%m%y %Y%j %Y%m%d%H %Y%m%d%H%M%S %d%m%Y%H%M %Y-%m-%d %d/%m/%Y".split()
DAILY += "%m/%d/%y %d.%m.%y %y/%m/%d %d-%b-%y %Y.%m.%d %d.%m %d-%b %m/%d".split()
MONTHLY = "%Y%m %m%Y %Y.%m %m.%Y %Y-%m %m/%Y %b-%y %b%Y %m%y %m.%y".split()
SPELLINGS = [
    *((pattern, "D") for pattern in [*DAILY, unpadded("{m}/{d}/{y}")]),
    *((pattern, "MS") for pattern in [*MONTHLY, unpadded("{y}.{m}"), unpadded("{y}{m}"), unpadded("{m}.{y}")]),
    *((pattern, "W-MON") for pattern in ["%G%V", "%G.%V", "%G-W%V"]),
    (unpadded("{y}{q}"), "QS"),
]
DAYS_IN = {"D": 1, "W-MON": 7, "MS": 31, "QS": 92}


@pytest.mark.parametrize(("spelling", "step"), SPELLINGS)
def test_dates_in_any_spelling_are_refused_or_right(spelling, step):
    """As text and as the numbers that a CSV reader would make of it, with no gap, a bare one, and a duration."""
    for seed in range(12):
        draw = random.Random(seed)
        start = datetime(draw.randrange(1995, 2030), 1, 1) - timedelta(draw.randrange(2, 9) * DAYS_IN[step])
        days = list(pd.date_range(start, periods=draw.choice([14, 40]), freq=step))
        draw.shuffle(days)
        forms = [[spelling(day) if callable(spelling) else day.strftime(spelling) for day in days]]
        if forms[0][0].replace(".", "", 1).isdigit() and spelling not in ("%m%y", "%m.%y", "%d.%m"):
            forms.append([float(text) if "." in text else int(text) for text in forms[0]])
        for times in forms:
            for gap, true_gap in (None, None), (2, f"{2 * DAYS_IN[step]}d"), ("3d", "3d"):
                try:
                    result = foldwise.split(times=times, gap=gap, n_splits=2)
                except foldwise.InvalidRequestError:
                    continue
                assert listed(result) == listed(foldwise.split(times=days, gap=true_gap, n_splits=2)), (times, gap)


@pytest.mark.parametrize("frequency", ["Y", "Y-MAR", "Q", "Q-NOV", "M", "W", "W-WED", "D", "h", "min", "s"])
def test_periods_from_parquet_are_their_starts(api, frequency):
    periods = pd.DataFrame({"p": pd.period_range("2023-11-20", periods=12, freq=frequency)})
    table = pa.Table.from_pandas(periods)
    expected = foldwise.split(times=periods["p"].dt.start_time, gap="1s", n_splits=2).diagnostics
    assert foldwise.split(table, times="p", gap="1s", n_splits=2).diagnostics == expected
    sent = api.table("/folds", as_parquet(table), "application/parquet", times="p", gap="1s", n_splits=2)
    assert sent.json()["diagnostics"] == expected
