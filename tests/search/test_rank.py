"""The order of hits, and what they show."""

import time

import pytest

from gitmem.search import find
from tests.search.stores import LONG_AGO, found, put, talk

DAY = 86400
DISAGREEING = [
    (
        "Which tool runs the database migrations?",
        "Database migrations run with Alembic. Name migrations by date.",
        "We moved the database migrations from Alembic to Atlas, since it checks them first.",
    ),
    ("staging port", "Staging listens on port 8080.", "Staging is now on port 9443, behind nginx."),
    ("package manager", "Our package manager is yarn.", "The package manager is now pnpm, ask Bo."),
    ("缓存多久过期", "缓存十分钟过期。", "缓存改成一小时过期，因为回源太慢。"),
]


@pytest.mark.parametrize(("asked", "before", "after"), DISAGREEING)
@pytest.mark.parametrize("swapped", [False, True])
def test_the_newer_of_two_that_disagree_comes_first(asked, before, after, swapped, notes_root):
    older, newer = (after, before) if swapped else (before, after)
    put(notes_root, "one.md", older, LONG_AGO)
    put(notes_root, "two.md", newer, LONG_AGO + DAY)
    hits = find.search([notes_root], asked)
    assert [hit.id for hit in hits] == ["two", "one"]
    assert hits[0].score >= hits[1].score
    assert [hit.id for hit in find.relevant([notes_root], asked, limit=1).hits] == ["two"]


def test_a_later_exchange_corrects_a_topic(notes_root, archive_root):
    put(notes_root, "staging.md", "Staging listens on port 8080.", LONG_AGO)
    talk(archive_root, "s", ("Move staging to port 9443", "Done."), time=LONG_AGO + DAY)
    assert found([notes_root, archive_root], "staging port") == ["s-0", "staging"]


def test_being_newer_does_not_make_up_for_matching_less(notes_root):
    put(notes_root, "one.md", "Stripe refunds need approval.", LONG_AGO)
    put(notes_root, "two.md", "Stripe has a new logo.", LONG_AGO + DAY)
    assert found(notes_root, "Stripe refunds") == ["one", "two"]


def test_a_newer_note_on_another_thing_does_not_pass_for_a_correction(notes_root):
    put(notes_root, "one.md", "Staging listens on port 8080.", LONG_AGO)
    put(notes_root, "two.md", "Production listens on port 443.", LONG_AGO + DAY)
    assert found(notes_root, "Which port does staging listen on?") == ["one", "two"]


def test_a_title_counts_for_more_than_a_mention(notes_root):
    put(notes_root, "one.md", "# Invoices\n\nThey are numbered by year.", LONG_AGO)
    put(notes_root, "two.md", "# Printer\n\nIt jams on invoices.", LONG_AGO + DAY)
    assert found(notes_root, "invoices") == ["one", "two"]


def test_an_exchange_is_read_with_the_one_before(archive_root):
    talk(archive_root, "a", ("Hello", "Hi"), ("Look at Kafka", "Yes"), ("Its timeout?", "9 s"))
    turns = ("Hello", "Hi"), ("Look at nginx", "Yes"), ("Its timeout?", "60 s")
    talk(archive_root, "b", *turns, time=LONG_AGO + DAY)
    hits = found(archive_root, "Kafka timeout")
    assert hits.index("a-2") < hits.index("b-2")


def test_a_rare_word_is_found_among_very_many_common_ones(archive_root):
    turns = [(f"Deploy build {n}", "Deployed.") for n in range(1500)]
    turns[700] = ("Deploy to Reykjavik", "Deployed.")
    talk(archive_root, "s", *turns)
    assert found(archive_root, "deploy reykjavik", limit=3)[0] == "s-700"
    assert len(found(archive_root, "deploy", limit=30)) == 30
    assert found(archive_root, "deploy", since=LONG_AGO + 5, until=LONG_AGO + 5) == ["s-5"]


def test_a_struck_line_is_searched_but_never_injected(notes_root):
    put(notes_root, "hosting.md", "- ~~We host on Heroku.~~\n- We host on Fly.\n")
    assert found(notes_root, "Heroku") == ["hosting"]
    assert find.relevant([notes_root], "Heroku", limit=5).hits == []


@pytest.mark.parametrize(
    ("filler", "fact", "asked"),
    [
        ("Nothing of note on day {}. ", "The vault opens with a yubikey. ", "vaults yubikeys"),
        ("- entry {}\n", "- Lena wrote the importer\n", "write"),
        ("because {} ", "the ux team ", "ux"),
        ("第{}天没有特别的事。", "保险柜的钥匙在前台。", "保险柜"),
        ("没有标点{}", "保险柜的钥匙", "保险柜"),
    ],
)
@pytest.mark.parametrize("before", [0, 40, 1000])
def test_the_excerpt_is_the_part_that_matches(filler, fact, asked, before, notes_root):
    parts = [filler.format(n) for n in range(1000)]
    put(notes_root, "long.md", "".join([*parts[:before], fact, *parts[before:]]))
    [hit] = find.search([notes_root], asked)
    assert fact.strip() in hit.excerpt
    assert len(hit.excerpt) <= 240


def test_a_short_text_is_shown_whole_but_for_its_secrets(notes_root):
    token = "ghp_" + "a1B2" * 9
    put(notes_root, "ci.md", f"The runner uses {token} today.\n")
    [hit] = find.search([notes_root], "runner")
    assert hit.excerpt.startswith("The runner uses ") and hit.excerpt.endswith(" today.")
    assert token not in hit.excerpt
    assert found(notes_root, token) == []


@pytest.mark.parametrize(
    "asked", ["the outage last week", "上周的 outage", "What did we do last week?", "上周做了什么"]
)
def test_a_date_picks_among_matches_and_finds_by_itself(asked, archive_root):
    for name, days in (("old", 60), ("then", 7), ("new", 0)):
        talk(archive_root, name, ("An outage", f"It was {name}."), time=time.time() - days * DAY)
    assert found(archive_root, asked)[0] == "then-0"
    assert find.relevant([archive_root], asked, limit=5).hits[0].id == "then-0"


def test_a_daily_log_is_dated_by_its_name(notes_root):
    put(notes_root, "2024-05-20.md", "- Rotated the certificates\n")
    put(notes_root, "2024-08-02.md", "- Rotated the certificates\n")
    assert found(notes_root, "certificates") == ["2024-08-02", "2024-05-20"]
    assert found(notes_root, "certificates in May 2024") == ["2024-05-20", "2024-08-02"]
    assert found(notes_root, "2024年5月20日") == ["2024-05-20"]
