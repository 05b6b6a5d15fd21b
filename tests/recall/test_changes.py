import datetime

import pytest

from gitmem.home import disk
from gitmem.recall import inject
from gitmem.recall.budget import Limit
from gitmem.store.history import cache
from tests.support import git

PORT = "- The staging proxy listens on port 80"
HOST = "- The staging proxy runs on ibis"
PINNED = "---\npinned: true\n---\n"


def revert(project, commit):
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    git(project.root(commit.scope).dir, *identity, "revert", "--no-edit", commit.id)


def retracted(ask, session="s1"):
    """What a bare "ok" is told, which must be told only once."""
    recall = ask("ok", session)
    assert all(f"> {line}\n" in recall.text for line in recall.retractions)
    assert ask("ok", session).text == ""
    return list(recall.retractions)


def extract(commit, files, exchange, scope="project"):
    trailers = [("Exchange", f"{exchange} {disk.key(PORT)} {path}") for path in files]
    return commit("extract", files, scope, trailers)


def test_a_forgotten_topic_is_retracted_once_and_only_where_it_was_received(project, commit, ask):
    commit("write", {"proxy.md": PORT, "MEMORY.md": "- [Proxy](proxy.md) — its port\n"})
    inject.entry(project, "s1")
    inject.entry(project, "pointer only")
    assert ask("staging proxy").hits and not ask("a haiku", "other").hits
    commit("forget", {"proxy.md": None, "MEMORY.md": ""})
    assert retracted(ask) == retracted(ask, "pointer only") == ['all of project topic "proxy"']
    assert retracted(ask, "other") == []


def test_a_line_reverted_with_plain_git_is_retracted_and_the_rest_is_not(project, commit, ask):
    commit("write", {"proxy.md": f"{HOST}\n{PORT}80\n"})
    added = commit("extract", {"proxy.md": f"{HOST}\n{PORT}80\n{PORT}\n"})
    ask("staging proxy")
    revert(project, added)
    assert retracted(ask) == [f'in project topic "proxy": "{PORT[2:]}"']


@pytest.mark.parametrize("through", ["relevance", "pin", "pointer"])
def test_a_struck_line_is_retracted(project, commit, ask, through):
    header = PINNED * (through == "pin")
    index = f"- [Proxy](proxy.md) — {PORT[2:]}\n"
    commit("write", {"proxy.md": f"{header}{PORT}\n{HOST}\n", "MEMORY.md": index})
    ask("staging proxy") if through == "relevance" else inject.entry(project, "s1")
    commit("extract", {"proxy.md": f"{header}- ~~{PORT[2:]}~~\n{HOST}\n{PORT}90\n"})
    assert retracted(ask) == [f'in project topic "proxy": "{PORT[2:]}"']
    assert "port 8090" in ask("staging proxy").text


def test_a_profile_bullet_and_a_log_entry_from_the_entry_block_are_retracted(project, commit, ask):
    commit("profile", {"profile.md": "## 工作背景\n- 后端工程师\n- 住在杭州\n"}, "global")
    today = datetime.date.today()
    logged = commit("daily", {f"{today}.md": "- shipped it\n"})
    inject.entry(project, "s1")
    commit("profile", {"profile.md": "## 工作背景\n- 后端工程师\n"}, "global")
    revert(project, logged)
    assert retracted(ask) == ['in the profile: "住在杭州"', f'in daily log "{today}": "shipped it"']


def test_rewording_and_moving_retract_nothing(commit, ask):
    commit("write", {"proxy.md": PORT})
    assert ask("staging proxy").hits
    commit("write", {"proxy.md": "Staging's proxy: port 80."})
    assert retracted(ask) == []
    commit("move", {"proxy.md": None, "edge.md": "Staging's proxy: port 80."})
    assert retracted(ask) == []


def test_purged_text_is_not_repeated_in_its_retraction(commit, ask):
    commit("write", {"proxy.md": f"{PORT}\n{HOST}\n"})
    ask("staging proxy")
    commit("purge", {"proxy.md": f"{PORT}\n"})
    assert retracted(ask) == ['erased text in project topic "proxy"']


def test_a_retraction_without_room_waits_and_needs_no_relevance(commit, ask):
    commit("write", {"proxy.md": PORT})
    ask("staging proxy")
    commit("forget", {"proxy.md": None})
    assert ask("ok", limit=Limit(100)).text == ""
    assert ask("ok", settings={"enable_relevance": False}).retractions


def test_nothing_is_checked_while_the_heads_stand_still(commit, ask, monkeypatch):
    commit("write", {"proxy.md": PORT})
    assert ask("staging proxy").hits
    monkeypatch.delattr(cache, "History")
    assert retracted(ask) == []


@pytest.mark.parametrize("scope", ["project", "global"])
@pytest.mark.parametrize("how", ["revert", "forget"])
def test_the_exchange_behind_a_withdrawn_fact_stays_out(project, commit, talk, ask, scope, how):
    talk("origin", ("x1", 1, "Which port has the staging proxy?", "It is 80."))
    commit("write", {"other.md": "Unrelated."}, scope)
    learned = extract(commit, {"proxy.md": PORT}, "x1", scope)
    inject.reset(project, "origin")
    assert len(ask("staging proxy port").hits) == 2
    revert(project, learned) if how == "revert" else commit("forget", {"proxy.md": None}, scope)
    assert retracted(ask) == [f'all of {scope} topic "proxy"', 'past exchange "archive:x1"']
    assert ask("staging proxy port", "origin").text == ""
    assert inject.preview(project, "staging proxy port").text == ""


def test_a_forgotten_exchange_is_retracted_but_not_for_a_new_turn_beside_it(talk, ask):
    first, second = ("x1", 1, "staging proxy port?", "80."), ("x2", 1, "Lunch?", "Soup.")
    talk("a", first)
    assert ask("staging proxy port").hits
    talk("a", first, second)
    assert retracted(ask) == []
    talk("a", second)
    assert retracted(ask) == ['past exchange "archive:x1"']


def test_news_names_what_was_extracted_since_the_last_start_and_still_stands(project, commit):
    assert inject.news(project) == ""
    commit("write", {"by hand.md": "x"})
    assert inject.news(project) == ""
    commit("extract", {"proxy.md": PORT, "MEMORY.md": "- [Proxy](proxy.md)\n"})
    commit("extract", {"profile.md": "## 工作背景\n- 后端\n"}, "global")
    revert(project, commit("extract", {"by hand.md": "x\ny\n"}))
    assert ': "profile", "proxy". ' in inject.news(project)
    assert inject.news(project) == ""


def test_a_purge_tells_the_sessions_that_had_memory_and_names_nothing(project, memory, ask):
    memory.write("lint", "Always run ruff.", pinned=True)
    memory.write("junk", "Some junk.")
    inject.entry(project, "s1")
    ask("a haiku", "other")
    memory.forget("lint")
    memory.purge("junk")
    [notice] = retracted(ask)
    assert "has been erased" in notice and "junk" not in notice
    assert retracted(ask, "other") == []
