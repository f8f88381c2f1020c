from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise
from oracle import codes, refusal


def read(times, **options):
    """How the last of `times` was read, given that it is the latest."""
    return foldwise.split(times=times, n_splits=1, **options).diagnostics["splits"][0]["test_times"]["end"]


@pytest.mark.parametrize(
    ("times", "last"),
    [
        (["2024-01-02", "2024-03-04 05:06"], "2024-03-04T05:06:00"),
        (["2024-01-02T00:00Z", " 2024-03-04T05:06:07.250+05:30 "], "2024-03-03T23:36:07.25Z"),
        (["2024-01-02 00:00:00 UTC", "2024-03-04t05:06:07,5 -0100"], "2024-03-04T06:06:07.5Z"),
        (["20240102T000000Z", "20240304T050607Z"], "2024-03-04T05:06:07Z"),
        (["13/01/2024", "04/03/2024"], "2024-03-04T00:00:00"),
        (["1/13/2024 12:05 AM", "3/4/2024 5:06:07 pm"], "2024-03-04T17:06:07"),
        (["1/13/24", "3/4/24"], "2024-03-04T00:00:00"),
        (["13.01.2024", "4.3.2024 24:00"], "2024-03-05T00:00:00"),
        (["2024/1/2", "2024/03/04 5:06"], "2024-03-04T05:06:00"),
        (["2-Jan-24", "March 4th, 2024"], "2024-03-04T00:00:00"),
        (["02JAN2024", "4 Sept 2024"], "2024-09-04T00:00:00"),
        (["Tue, 02 Jan 2024 00:00:00 GMT", "Mon, 04 Mar 2024 05:06:07 +0000"], "2024-03-04T05:06:07Z"),
        (["2024-01", "Mar 2024"], "2024-03-01T00:00:00"),
        (["01/01/2024", "02/02/2024"], "2024-02-02T00:00:00"),
        (["1500-01-01", "9999-12-31"], "9999-12-31T00:00:00"),
        ([date(2024, 1, 2), datetime(2024, 3, 4, 5)], "2024-03-04T05:00:00"),
        (np.array(["2024-01", "2024-03"], "datetime64[M]"), "2024-03-01T00:00:00"),
        (pd.to_datetime(["2024-01-02", "2024-03-04"]).tz_localize("Asia/Tokyo"), "2024-03-03T15:00:00Z"),
        (["1,5", "2,25"], 2.25),
    ],
)
def test_spellings(times, last):
    assert read(times) == last


@pytest.mark.parametrize(
    ("times", "code", "words"),
    [
        (["01/02/2024", "03/04/2024"], "ambiguous_time", '"%d/%m/%Y" or "%m/%d/%Y"'),
        (["13/01/24", "14/02/25"], "ambiguous_time", "time_format"),
        (["1/13/68", "1/13/70"], "ambiguous_time", "century"),
        (["13/01/2024", "01/14/2024"], "invalid_time", "row 1"),
        (["2024-01-01", "2024-02-30"], "invalid_time", "row 1"),
        (["2024-01-01", "2024-02-01 25:00"], "invalid_time", "row 1"),
        (["2024-01-01", "2024-02-01 10:00 EST"], "invalid_time", "row 1"),
        (["2024-01-01T00:00Z", "2024-01-02T00:00"], "mixed_timezones", "`timezone`"),
        ([datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 2)], "mixed_timezones", "`timezone`"),
        (["2024-01-01", None], "missing_times", "row 1"),
        (["2024-01-01", " "], "missing_times", "row 1"),
        ([1.5, float("nan")], "missing_times", "row 1"),
        ([1.5, float("inf")], "invalid_number", "row 1"),
        ([1, 2, "three"], "invalid_time", "row 2"),
        (["1,234", "2,345"], "ambiguous_number", "`decimal`"),
        (["12.2023", "01.2024"], "ambiguous_time", "%m.%Y"),
    ],
)
def test_refusals(times, code, words):
    error = refusal(times=times, n_splits=1)
    assert error.code == code and words in error.detail


def test_a_format_settles_the_reading():
    assert read(["01/02/2024", "03/04/2024 10:00"], time_format="%d/%m/%Y") == "2024-04-03T10:00:00"
    assert read([20240101, 20240304], time_format="%Y%m%d") == "2024-03-04T00:00:00"
    assert read(["2024.001 01h", "2024.064 05h"], time_format="%Y.%j %Hh") == "2024-03-04T05:00:00"


def test_a_zone_applies_to_times_without_an_offset():
    assert read(["2024-01-01T00:00Z", "2024-07-01T12:00"], timezone="Europe/Paris") == "2024-07-01T10:00:00Z"
    assert refusal(times=["2024-01-01", "2024-10-27T02:30"], timezone="Europe/Paris").code == "ambiguous_time"
    assert refusal(times=["2024-01-01", "2024-01-02"], timezone="Mars/Olympus").field == "timezone"


def test_cutoffs_are_read_as_the_column_is():
    result = foldwise.split(times=["13/01/2024", "20/01/2024", "05/02/2024"], cutoffs=["01/02/2024"])
    assert result[0][1].tolist() == [2]
    assert codes(foldwise.split(times=["2024-01-01T00:00Z", "2024-01-03T00:00Z"], cutoffs=["2024-01-02"])) == [
        "assumed_utc"
    ]


FORMATS = [
    "%Y-%m-%dT%H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d %B %Y, %H:%M:%S",
    "%a %b %d %Y %H:%M:%S",
]


@given(st.datetimes(datetime(1901, 1, 1), datetime(2200, 1, 1)), st.sampled_from(FORMATS))
def test_what_python_writes_is_read_back(moment, spelling):
    moment = moment.replace(microsecond=0) + timedelta(seconds=1)
    assert read([datetime(1900, 1, 25).strftime(spelling), moment.strftime(spelling)]) == moment.isoformat()


PIECES = [
    "2024",
    "01",
    "13",
    "7",
    "-",
    "/",
    ".",
    ":",
    " ",
    "T",
    "Z",
    "+",
    "jan",
    "pm",
    "W",
    ",",
    "d",
    "P",
    "e",
    "%",
    "٣",
    "\n",
]
JUNK = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


@settings(max_examples=400)
@given(JUNK, st.sampled_from(["times", "gap", "cutoffs", "time_format", "timezone"]))
def test_junk_is_read_or_refused(text, field):
    values = {"times": ["2024-01-01", text], "cutoffs": [text]}
    try:
        assert (
            len(
                foldwise.split(**{"times": ["2023-01-01", "2025-01-01"], "n_splits": 1, field: values.get(field, text)})
            )
            == 1
        )
    except foldwise.InvalidRequestError as error:
        assert error.field


def test_summer_time_goes_on_after_2037():
    assert read(["2024-01-01", "2050-07-01T12:00"], timezone="Europe/Paris") == "2050-07-01T10:00:00Z"
