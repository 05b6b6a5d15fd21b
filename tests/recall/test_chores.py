"""Chores get nothing, and past chores are not given, though they can be found."""

import pytest

from gitmem import Memory

HISTORY = [
    ("rename", 9, "rename req to request in _auth.py", "Renamed the variable in httpx/_auth.py."),
    ("look", 8, "look at httpx/_models.py", "It holds Request and Response."),
    ("bump", 7, "bump h11", "It is at 0.16 now."),
    ("work", 6, "add a repr to Timeout", "Added __repr__ to Timeout in httpx/_config.py."),
    ("cause", 5, "digest login fails behind a proxy", "httpx/_auth.py reused the nonce."),
]


@pytest.fixture(autouse=True)
def history(talk, put):
    for exchange in HISTORY:
        talk(exchange[0], exchange)
    put("reviews.md", "Let a second person review any change before you make a release.")


@pytest.mark.parametrize(
    "prompt",
    [
        "rename the variable resp to response in _auth.py",
        "look at httpx/_redact.py",
        "ok, lets make the change",
        "add a repr to Limits",
        "把 httpx/_auth.py 里的 resp 改名成 response",
    ],
)
def test_a_shared_verb_file_or_package_is_no_evidence(prompt, ask):
    assert ask(prompt).text == ""


def test_a_cause_is_still_given(ask):
    assert [hit.id for hit in ask("digest login is rejected again").hits] == ["cause"]


def test_a_chore_is_found_by_search_and_by_a_question_about_the_past(project, ask):
    assert Memory(project.dir).search("rename req")[0].id == "rename"
    assert [hit.id for hit in ask("when did we bump h11?").hits] == ["bump"]
    assert ask("did we rename req in _auth.py?", "s2").hits[0].id == "rename"


def test_a_chore_gets_the_note_whose_cue_it_has(put, ask):
    put("versions.md", "---\ncues: [bump the version]\n---\nTags drive hatch-vcs; edit no file.")
    assert [hit.id for hit in ask("bump the version to 0.9").hits] == ["versions"]
