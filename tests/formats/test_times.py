import time
from datetime import date, datetime

import pytest

from gitmem import InvalidInput
from gitmem.formats import times


@pytest.mark.parametrize(
    "typed",
    [
        "2026-09-03",
        "2026/9/3",
        "2026.09.03",
        "20260903",
        "2026年9月3日",
        "3 Sep 2026",
        " SEP 3, 2026",
    ],
)
def test_a_day_in_any_spelling_is_that_whole_day(typed):
    assert times.span(typed) == times.span(date(2026, 9, 3))
    assert round(times.end(typed) - times.start(typed)) == 86400


def test_a_time_is_one_moment_and_a_month_is_all_of_it():
    assert times.span("2026-09-01T00:00:00Z") == (1788220800, 1788220800)
    assert times.end("2026-02") == times.end("2026-02-28")
    assert times.start("2026-09-03 14:30") == datetime(2026, 9, 3, 14, 30).timestamp()


@pytest.mark.parametrize(
    ("typed", "days"),
    [
        ("3 days ago", 3),
        ("3d", 3),
        ("3天前", 3),
        ("last week", 7),
        ("上周", 7),
        ("2 months ago", 60),
    ],
)
def test_an_age(typed, days):
    assert round((time.time() - times.start(typed)) / 86400) == days


@pytest.mark.parametrize(
    ("typed", "why"), [("01/02/2026", "could be"), ("soon", "not a date"), ("", "not a date")]
)
def test_what_is_unclear_is_refused(typed, why):
    with pytest.raises(InvalidInput, match=why):
        times.span(typed)
