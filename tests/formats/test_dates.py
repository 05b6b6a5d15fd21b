from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.formats import dates

WEDNESDAY = datetime(2025, 6, 18, 15).timestamp()

# The first and the last day, with the ways to say them.
PHRASES = {
    ("2025-06-18", "2025-06-18"): ["today", "今天", "3 hours ago", "十分钟前"],
    ("2025-06-17", "2025-06-17"): ["Yesterday", "last night", "昨天", "on Tuesday"],
    ("2025-06-16", "2025-06-16"): ["the day before yesterday", "two days ago", "前天", "这周一"],
    ("2025-06-13", "2025-06-13"): ["last Friday", "上周五", "5 days ago", "五天前"],
    ("2025-06-15", "2025-06-15"): ["上星期天", "last Sun", "3d ago", "on 20250615"],
    ("2025-06-09", "2025-06-15"): ["last week", "a week ago", "上周", "上个星期", "上周一起"],
    ("2025-06-02", "2025-06-08"): ["2 weeks ago", "上上周", "两周前"],
    ("2025-06-15", "2025-06-18"): ["in the last 3 days", "最近三天"],
    ("2025-06-12", "2025-06-18"): ["couple of days ago", "the past few days", "前几天", "几天前"],
    ("2025-06-09", "2025-06-18"): ["since last week", "上周以来"],
    ("2025-05-01", "2025-06-18"): ["since May"],
    ("2025-05-01", "2025-05-31"): ["in May", "May 2025", "last month", "2025-05", "五月", "上个月"],
    ("2025-05-04", "2025-05-04"): ["May 4th", "4 May, 2025", "2025/5/4", "5月4日", "五月四号"],
    ("2024-01-01", "2024-12-31"): ["last year", "in 2024", "去年", "2024年"],
    ("2024-12-01", "2024-12-31"): ["in December", "last December", "去年12月", "十二月"],
}


@pytest.mark.parametrize("days", PHRASES)
def test_a_phrase_names_its_days(days):
    first, last = map(date.fromisoformat, days)
    span = dates.midnight(first), dates.midnight(last + timedelta(1))
    read = {phrase: dates.spans(f"Kafka {phrase} lag", WEDNESDAY) for phrase in PHRASES[days]}
    assert {phrase: spans[:1] for phrase, (spans, _) in read.items()} == {p: [span] for p in read}
    assert all(rest.startswith("Kafka ") and rest.endswith(" lag") for _, rest in read.values())


@pytest.mark.parametrize(
    "text",
    [
        "it may fail",
        "migration 20250615",
        "we deploy friday",
        "time out after 3 hours",
        "retry 3 may fail",
        "march through the list",
        "version 1.2025.3",
        "port 2024",
        "2025-13-01",
        "February 30",
        "keep them for 30 days",
        "the last day of the month",
        "保留三个月",
        "加上周期检查",
        "线上周报",
        "版本周期",
        "脚本月底跑",
        "当前天数",
        "call date.today()",
        "getYesterday",
        "upgrade to 2024.1",
        "it ends in 2000 ms",
    ],
)
def test_what_is_no_date_is_left_as_it_is(text):
    assert dates.spans(text, WEDNESDAY) == ([], text)


WORDS = [
    "last",
    "this",
    "past",
    "in",
    "ago",
    "may",
    "day",
    "year",
    "0",
    "99",
    "2025",
    "-",
    "0000",
    "年",
    "月",
    "日",
    "前",
    "上",
    "周",
    "十",
    "零",
    "²",
    "İ",
    " ",
]


@given(st.lists(st.sampled_from([*WORDS, " "]), max_size=8).map("".join))
def test_any_text_gives_spans_that_run_forward(text):
    assert all(start < end for start, end in dates.spans(text, WEDNESDAY)[0])
