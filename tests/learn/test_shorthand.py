"""A fact may spell out what the user shortened, but not add to it."""

from datetime import date, timedelta

import pytest

from gitmem.formats import dates
from gitmem.learn import amounts, named_days
from gitmem.learn.checks import Checks
from gitmem.learn.prompt import Utterance
from gitmem.learn.proposals import Item
from tests.learn.extracting import bullet

TUESDAY = date(2026, 12, 29)


def reasons(project, said, content):
    message = Utterance("user", said, "e1", dates.midnight(TUESDAY))
    checks = Checks(project, [message], [])
    checks.judge(Item("project", "notes", content, said))
    return [dropped.reason for dropped in checks.dropped]


@pytest.mark.parametrize(
    ("said", "form", "true", "invented"),
    [
        ("prod is on pg16 now", "Production runs {} 16.", "PostgreSQL", "MySQL"),
        ("prod is on pg16 now", "Production runs PostgreSQL {}.", "16", "17"),
        ("we deploy to k8s", "We deploy to {}.", "Kubernetes", "Knative"),
        ("ci is gh actions", "CI runs on {} Actions.", "GitHub", "GitLab"),
        ("ci moved to gha", "CI moved to {} Actions.", "GitHub", "Gitea"),
        ("infra is all tf", "All infrastructure is in {}.", "Terraform", "Pulumi"),
        ("search goes via es", "Search uses {}.", "Elasticsearch", "Solr"),
        ("we host on gcp", "We host on {} Cloud Platform.", "Google", "Oracle"),
        ("the db is pg, one pr each", "The database is {}.", "Postgres", "DynamoDB"),
        ("the db is pg, one pr each", "Each change to {} is one request.", "Postgres", "Prisma"),
        ("we target py311 only", "We target Python 3.{}.", "11", "12"),
        ("上传限制五十兆", "上传限制为 50 {}。", "MB", "GB"),
        ("上传限制五十兆", "上传限制为 {} MB。", "50", "500"),
        ("超时设成两百毫秒", "超时为 {} ms。", "200", "2000"),
        ("cap exports at 10k rows", "Exports stop at {} rows.", "10000", "100000"),
        ("backups run at 3pm", "Backups run at {}:00.", "15", "16"),
        ("freeze starts next monday", "The freeze starts on Monday 2027-01-{}.", "04", "15"),
        ("freeze starts next monday", "The freeze starts on {} 4.", "January", "February"),
        ("下周五开始封版", "{} 年 1 月 8 日开始封版。", "2027", "2028"),
    ],
)
def test_shorthand_supports_its_long_form_only(learner, said, form, true, invented):
    assert reasons(learner.project, said, form.format(true)) == []
    [reason] = reasons(learner.project, said, form.format(invented))
    assert reason.startswith("nobody said")


def test_the_users_shorthand_is_their_own_word_though_the_assistant_spells_it_out(learner):
    learner.say("i mostly work on k8s", "Kubernetes it is. Try Helm.")
    quote = "i mostly work on k8s"
    learner.answer(bullet("Works on Kubernetes", quote), bullet("Deploys with Helm", quote))
    assert [item.content for item in learner.memory.extract().kept] == ["Works on Kubernetes"]


@pytest.mark.parametrize(
    ("said", "number"),
    [
        ("三千五", 3500),
        ("一百零五", 105),
        ("三百五十万", 3_500_000),
        ("1.5万", 15000),
        ("twenty-five", 25),
        ("two hundred and fifty thousand", 250_000),
        ("晚上十点", 22),
    ],
)
def test_a_number_is_read_however_it_is_written(said, number):
    assert str(number) in amounts.meant(said)


@pytest.mark.parametrize(
    ("said", "day"),
    [
        ("until tomorrow", "2026-12-30"),
        ("for two weeks", "2027-01-12"),
        ("三天后", "2027-01-01"),
        ("到月底", "2026-12-31"),
        ("end of next month", "2027-01-31"),
        ("till the 15th", "2027-01-15"),
        ("until Mar 3", "2027-03-03"),
        ("一月二十号之前", "2027-01-20"),
        ("by 2/14", "2027-02-14"),
    ],
)
def test_a_day_is_counted_from_when_it_was_said(said, day):
    days = named_days.meant(said, TUESDAY)
    assert date.fromisoformat(day) in days
    assert date.fromisoformat(day) + timedelta(3) not in days


def test_what_only_looks_like_a_date_names_no_day():
    assert not named_days.meant("9999-99-99, 0000-01-01, 45/67, 13月, any day, 999 years", TUESDAY)
