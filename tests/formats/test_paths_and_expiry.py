from datetime import datetime

import pytest

from gitmem.errors import InvalidInput
from gitmem.formats import expiry, project_paths, topic
from gitmem.formats.merge.lists import Mode
from gitmem.formats.merge.topics import merge_topic


@pytest.mark.parametrize(
    ("keys", "paths", "expires"),
    [
        ("paths: [a.py, 'src/**']\nexpires: 2027-01-04", ("a.py", "src/**"), "2027-01-04"),
        ("Paths: ./a, db\\*.{c,h}\r\nExpires: 2027年1月4日", ("a", "db/*.{c,h}"), "2027-01-04"),
        ("paths:\n  - a\n  - a\nexpires: 2027-01-04T10:00:00Z", ("a",), "2027-01-04"),
        ("paths: {a: b}\nexpires: soon", (), ""),
        ("paths:\nexpires: 2027-02-30", (), ""),
    ],
)
def test_the_keys_are_read_and_a_bad_value_spoils_no_other(keys, paths, expires):
    parsed = topic.parse(f"\ufeff---\npinned: true\n{keys}\n---\nText\n", "a")
    assert (parsed.paths, parsed.expires, parsed.pinned) == (paths, expires, True)


def test_a_topic_holds_to_the_end_of_its_last_day():
    assert not expiry.has_passed("2027-01-04", datetime(2027, 1, 4, 23, 59).timestamp())
    assert expiry.has_passed("2027-01-04", datetime(2027, 1, 5).timestamp())
    assert not expiry.has_passed("", datetime(2027, 1, 5).timestamp())


@pytest.mark.parametrize("path", ["/etc/hosts", "../other", "C:\\a", "~/a", "a\nb", "a" * 201, 7])
def test_a_path_must_be_in_the_project(path):
    assert project_paths.checked(["/code/app/a.py"], "/code/app") == ("a.py",)
    with pytest.raises(InvalidInput):
        project_paths.checked([path], "/code/app")


def test_paths_merge_as_a_set():
    base = topic.with_keys("Text\n", paths=["a", "b"])
    ours = topic.with_keys(base, paths=["a", "*.c"], expires="2027-01-04")
    theirs = topic.with_keys(base, paths=["a", "b", "d"])
    merged = merge_topic(base, ours, theirs, Mode())
    assert merged == merge_topic(base, theirs, ours, Mode())
    parsed = topic.parse(merged, "a")
    assert (parsed.paths, parsed.expires) == (("a", "*.c", "d"), "2027-01-04")
