import time
from datetime import date, datetime, timedelta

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
        "2026年9月3号",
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


@pytest.mark.parametrize(
    ("typed", "days"), [("14:30", 0), ("2:30 PM", 0), ("yesterday 14:30", 1), ("昨天14:30", 1)]
)
def test_a_time_of_day_counts_from_today(typed, days):
    assert times.span(typed) == times.span(f"{date.today() - timedelta(days)} 14:30")


@pytest.mark.parametrize(("before", "days"), [("", 0), ("", 3), ("last ", 3), ("last ", 7)])
def test_a_weekday_is_the_latest_one(before, days):
    day = date.today() - timedelta(days)
    assert times.span(f"{before}{day:%A}") == times.span(day)


def test_utc_plus_eight_is_east():
    assert times.start("2026-09-01 08:00 UTC+8") == times.start("2026-09-01T00:00:00Z")


def test_this_week_and_chinese_weekdays_count_from_monday():
    monday = date.today() - timedelta(days=date.today().weekday())
    assert times.span("this week") == (times.start(monday), times.end("today"))
    assert times.span("周一") == times.span("本周一") == times.span(monday)
    assert times.span("上星期天") == times.span(monday - timedelta(days=1))
    assert times.start("这个月") == times.start(date.today().replace(day=1))
    assert times.start("两天前") == pytest.approx(times.start("2 days ago"), abs=60)
