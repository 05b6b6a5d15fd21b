import os
import subprocess
import sys
import time
from datetime import date, datetime, timedelta

import pytest

from gitmem import InvalidInput
from gitmem.formats import dates, times
from tests.formats.test_dates import PHRASES

# 上周一起 is "last week" followed by the word "together".
ONLY_DATES = [phrase for group in PHRASES.values() for phrase in group if phrase != "上周一起"]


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
        ("two days ago", 2),
        ("十二天以前", 12),
        ("a week ago", 7),
        ("2.weeks.ago", 14),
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
    assert times.span("this week") == (times.start(monday), times.end(monday + timedelta(6)))
    assert times.span("周一") == times.span("本周一") == times.span(monday)
    assert times.span("上星期天") == times.span(monday - timedelta(days=1))
    assert times.start("这个月") == times.start(date.today().replace(day=1))
    assert times.start("两天前") == pytest.approx(times.start("2 days ago"), abs=60)


@pytest.mark.parametrize("phrase", ONLY_DATES)
def test_an_option_takes_every_date_that_a_query_does_and_agrees_with_it(phrase):
    (start, end), (first, last) = dates.spans(phrase, time.time())[0][0], times.span(phrase)
    if first == last:  # an age
        assert start - 3600 <= first <= end + 3600
    else:
        assert (first, round(last)) == (start, end)


@pytest.mark.parametrize("phrase", ["last week", "Last  Week", "last.week", "上周", "上个星期"])
def test_last_week_is_the_calendar_week(phrase):
    monday = date.today() - timedelta(date.today().weekday() + 7)
    assert times.span(phrase) == (times.start(monday), times.end(monday + timedelta(6)))


@pytest.mark.parametrize("typed", ["last week or so", "2026-09-03 soon", "last week 14:30"])
def test_a_date_among_other_words_is_refused(typed):
    with pytest.raises(InvalidInput, match="not a date"):
        times.span(typed)


def test_the_year_may_follow_the_time():
    assert times.span("Sep 3 14:30 2020") == times.span("2020-09-03 14:30")


FAR_OFF = """
import sys
from datetime import date, datetime
from gitmem import InvalidInput, Memory
from gitmem.formats import times
memory = Memory(sys.argv[1], sys.argv[2])
for when in ("9999-12-31 23:59", "9999-12-31T23:59Z", "0001-01-01T00:00Z", date.max, datetime.min):
    try:
        memory.add_exchange(f"Asked {when}?", "Yes.", time=when)
    except InvalidInput as error:
        print("refused", error)
for hit in memory.search("asked", scope="archive"):
    print("listed", times.iso(hit.time))
"""


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_a_far_off_time_is_listed_or_refused_clearly(zone, tmp_path):
    (tmp_path / "project").mkdir()
    command = [sys.executable, "-c", FAR_OFF, tmp_path / "project", tmp_path / "home"]
    done = subprocess.run(command, env={**os.environ, "TZ": zone}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "listed 9999-12-31T" in done.stdout and "listed 0001-01-01T" in done.stdout
