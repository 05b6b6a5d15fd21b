"""`share`, and a topic that both the user and the team have."""

import shlex

import pytest

from gitmem import Conflict, InvalidInput, Outdated
from gitmem.recall import inject
from tests.support import git
from tests.team.test_reading import ASKED, FACT, KEY, given


def test_the_command_leaves_out_what_is_not_for_others(gitmem, memory, project_dir, team_dir):
    memory.write("infra/缓存", f"{FACT}\n~~Keys never expire.~~\nAsk <private>Ann</private>ops.\n")
    with open(f"{memory.path()}/infra/缓存.md", "a", encoding="utf-8") as file:
        file.write(f"Token: {KEY}\n")
    preview = gitmem("share", "infra/缓存", "--dry-run").stdout
    assert f"+{FACT}" in preview and "Left out: secrets, private text, struck lines." in preview
    assert not team_dir.parent.exists()
    assert "Commit it" in gitmem("share", "infra/缓存").stdout
    shared = (team_dir / "infra/缓存.md").read_text("utf-8")
    assert shared == f"{FACT}\nAsk ops.\nToken: [REDACTED]\n"
    assert git(project_dir, "status", "--porcelain", "-uall") == "?? .agents/memory/infra/缓存.md\n"
    assert given(project_dir).count(FACT) == 1 and memory.review().team_differences == ()
    assert memory.share("infra/缓存").diff is None


def test_only_topics_are_shared(memory, team_dir):
    day = memory.daily("Tried Redis.").commits[0].paths[0]
    memory.update_profile("work", add="Runs the shop")
    memory.add_exchange("Why?", "Because.")
    for name in (day, "profile", "MEMORY", memory.exchanges()[0].name):
        with pytest.raises(InvalidInput, match="cannot be shared"):
            memory.share(name)
    memory.write("mine", "<private>All of it.</private>")
    with pytest.raises(InvalidInput, match="Nothing is left"):
        memory.share("mine")
    assert not team_dir.exists()


def test_a_teammates_edit_is_replaced_only_by_force(memory, teammate):
    memory.write("caching", "Draft.")
    memory.share("caching")
    memory.write("caching", FACT)
    assert not memory.share("caching").overwrites
    seen = memory.share("caching", dry_run=True).seen
    file = teammate("caching.md", "Keys expire after an hour.")
    with pytest.raises(Conflict, match="--force"):
        memory.share("caching")
    with pytest.raises(Outdated):
        memory.share("caching", force=True, seen=seen)
    assert memory.share("caching", dry_run=True).overwrites
    assert file.read_text() == "Keys expire after an hour."
    memory.share("caching", force=True)
    assert file.read_text() == FACT


def test_an_ignored_path_is_named(memory, project_dir):
    memory.write("caching", FACT)
    assert memory.share("caching", dry_run=True).warnings == ()
    (project_dir / ".gitignore").write_text("*.log\n.agents/\n")
    [warning] = memory.share("caching").warnings
    assert ".gitignore:2:.agents/" in warning
    (project_dir / ".gitignore").write_text("*.md\n!.agents/memory/*.md\n")
    assert memory.share("caching").warnings == ()


@pytest.mark.parametrize(
    "step, scope",
    [
        (lambda memory: None, "project"),
        (lambda memory: memory.move("caching", "infra/redis"), "project"),
        (lambda memory: memory.move("caching", to="global"), "global"),
        (lambda memory: memory.write("caching", tags=["redis"]), "project"),
        (lambda memory: memory.relocate(), "project"),
        (lambda memory: memory.dedupe(), "project"),
        (lambda memory: memory.forget("caching"), "team"),
        (lambda memory: memory.undo(), "team"),
        (lambda memory: memory.write("caching", expires="2020-01-01"), "team"),
    ],
)
def test_a_shared_topic_is_injected_once(memory, project_dir, teammate, step, scope):
    memory.write("caching", f"{FACT}\n")
    memory.share("caching")
    saved_on_windows = teammate("caching.md", f"\ufeff{FACT}  \r\n")
    before = saved_on_windows.read_bytes()
    step(memory)
    assert inject.entry(memory.project, "s1").count(FACT) == 1
    text = given(project_dir, "s2")
    assert text.count(FACT) == 1 and f"## {scope.title()} topic" in text and "differ" not in text
    assert FACT not in given(project_dir, "s2", f"Remind me: {ASKED}")
    assert saved_on_windows.read_bytes() == before


def test_a_teammates_cue_recalls_the_one_copy(memory, project_dir, teammate):
    memory.write("caching", FACT)
    teammate("caching.md", f"---\ncues: [stale prices on the storefront]\n---\n{FACT}")
    assert given(project_dir, prompt="We see stale prices on the storefront").count(FACT) == 1


@pytest.mark.parametrize("mend", ["keep_own", "keep_team"])
def test_versions_that_differ_both_come_until_they_are_mended(
    gitmem, memory, project_dir, teammate, mend
):
    teammate("Caching.md", "Nothing is kept for longer than an hour.")
    assert "says something else" in memory.write("caching", FACT).warnings[0]
    memory.configure("max_relevant", 1)
    text = given(project_dir)
    assert FACT in text and "The team topic of this name differs" in text
    assert "an hour" in text and "The project topic of this name differs" in text
    assert "(differs from the project topic" in inject.entry(memory.project, "s2")
    [difference] = memory.review().team_differences
    assert getattr(difference, mend) in gitmem("review").stdout
    gitmem(*shlex.split(getattr(difference, mend))[1:])
    assert memory.review().team_differences == () and len(memory.list("team")) == 1


def test_sync_and_export_carry_no_team_note(memory, teammate, tmp_path):
    teammate("caching.md", FACT)
    memory.write("own", "Deploy on Mondays.")
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    memory.sync(str(tmp_path / "remote.git"), "all")
    pushed = git(tmp_path / "remote.git", "log", "--all", "-p")
    assert "Mondays" in pushed and "Redis" not in pushed + str(memory.export(scope="all"))


@pytest.mark.parametrize("words", [("caching",), ("--text",)])
def test_purge_says_that_the_team_has_it_too(gitmem, memory, team_dir, words):
    memory.write("caching", FACT)
    memory.share("caching")
    assert "team's copy stays" in memory.forget("caching").warnings[0]
    said = gitmem("purge", *words, "--yes", input="expire after 30 minutes").stdout
    assert str(team_dir / "caching.md") in said and "cannot erase team notes" in said
    assert (team_dir / "caching.md").read_text() == FACT


def test_a_purge_leaves_nothing_of_a_topic_that_was_once_shared(memory, home, team_dir):
    memory.write("quokka", "The wombat key is under the mat.")
    memory.share("quokka")
    assert memory.search("wombat", "team")
    (team_dir / "quokka.md").unlink()
    memory.purge("quokka")
    left = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"wombat" not in left and b"quokka" not in left


def test_sharing_warns_of_cues_that_may_be_about_what_it_leaves_out(memory):
    memory.write("db", "We use PostgreSQL.", cues=["licence dispute"])
    assert not any("cues" in it for it in memory.share("db").warnings)
    memory.write("db", "- ~~Oracle, until the licence dispute.~~", append=True)
    assert any("cues" in it for it in memory.share("db").warnings)
