"""Following "Next" shows every item of a listing once."""

import html
import json
import random
import re

import pytest

from tests.web import sample


def fill(memory, count):
    """Exchanges that all have one word, in texts of many lengths, and in no order of time."""
    chance = random.Random(count)
    entries = [
        {
            "question": f"Question {n} about the cache",
            "answer": " ".join(chance.choices(["cache", "queue", "disk", "rule"], k=n % 90 + 1)),
            "time": (1600000000 + chance.randrange(40) * 86400) * 1000,
        }
        for n in range(count)
    ]
    path = memory.project.dir + ".json"
    with open(path, "w", encoding="utf-8") as file:
        json.dump(entries, file)
    memory.import_(path)


def every_row(client, address):
    rows = []
    while address:
        page = client.get(html.unescape(address)).text
        rows += re.findall(r'<a class="name"[^>]*href="([^"]+)"', page)
        address = "".join(re.findall(r'rel="next" href="([^"]+)"', page))
    return rows


def test_a_longer_search_starts_with_the_shorter_one(memory):
    fill(memory, 1100)  # so many that the word's postings are not read in full
    for query in ("cache", "queue cache"):
        whole = memory.exchanges(query)
        assert len({hit.id for hit in whole}) == len(whole) == 1100
        assert [hit.score for hit in whole] == sorted((hit.score for hit in whole), reverse=True)
        pages = (memory.exchanges(query, offset=at, limit=20) for at in range(0, 200, 20))
        assert [hit for page in pages for hit in page] == whole[:200]
        assert memory.search(query, "archive", 7) == whole[:7]


def test_a_long_topic_does_not_crowd_out_the_others(memory):
    memory.write("long", "".join(f"## Part {n}\n{'The cache. ' * 60}\n\n" for n in range(60)))
    memory.write("short", "One word on the cache, among many words on other things.")
    assert [hit.id for hit in memory.search("cache")] == ["long", "short"]


def test_the_pages_of_each_listing_hold_every_item_once(client, memory, tmp_path):
    fill(memory, 45)
    fill(sample.other_project(memory), 25)
    (folder := tmp_path / "notes").mkdir()
    for n in range(25):
        (folder / f"topic-{n}.md").write_text(f"The cache {'rule ' * n}")
        (folder / f"2020-01-{n + 1:02}.md").write_text("- One.\n- Two.\n")
    memory.import_(folder)
    for address, count in {
        "conversations": 45,
        "conversations?q=cache&since=2020-01-01": 45,
        "conversations?scope=all": 70,
        "conversations?scope=all&q=cache": 70,
        "notes": 25,
        "notes?q=cache": 25,
        "daily": 25,
    }.items():
        rows = every_row(client, address)
        assert len(rows) == len(set(rows)) == count, address


@pytest.mark.parametrize(
    ("listing", "shown"), [("conversations?", 2), ("conversations?q=answer&", 1)]
)
def test_a_page_far_past_the_end_leads_to_one_that_exists(client, memory, listing, shown):
    sample.exchanges(memory, 21)
    assert client.get(f"{listing}page=999").url.params["page"] == str(shown)
