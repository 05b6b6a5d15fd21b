import json
import random
from pathlib import Path

import pytest

from gitmem import Memory
from gitmem.errors import NotFound
from tests.support import git


def by_git(root, path):
    rows = git(root, "blame", "-l", "-s", "--root", "--", path).splitlines()
    return [row.split()[0] for row in rows]


def ours(memory, name, scope=None):
    return [line.commit and line.commit.id for line in memory.blame(name, scope)]


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_git_through_edits_merges_and_moves(memory, seed):
    chance, root = random.Random(seed), Path(memory.project.root("project").dir)
    fresh = (f"line {n} 行\n" for n in range(1000))

    def edited(name, low, high):
        rows = (root / f"{name}.md").read_text().splitlines(keepends=True)
        at = chance.randrange(len(rows))
        at = low + at % (high - low)
        rows[at : at + chance.randrange(2)] = [next(fresh) for _ in range(chance.randrange(1, 3))]
        return "".join(rows)

    memory.write("notes", "".join(next(fresh) for _ in range(30)))
    for step in range(3):
        memory.write("notes", edited("notes", 0, 30))
        memory.write("other", f"unrelated {step}")
    git(root, "checkout", "-qb", "side")
    (root / "notes.md").write_text(edited("notes", 2, 8))
    git(root, "commit", "-qam", "on the side")
    git(root, "checkout", "-q", "main")
    memory.write("notes", edited("notes", 20, 28))
    git(root, "merge", "-q", "--no-edit", "side")
    memory.move("notes", "目录/renamed")
    memory.write("目录/renamed", edited("目录/renamed", 0, 30))
    git(root, "mv", "目录/renamed.md", "last.md")
    git(root, "commit", "-qm", "renamed by hand")

    assert ours(memory, "last") == by_git(root, "last.md")
    assert len(set(ours(memory, "last"))) > 4


def test_a_topic_promoted_to_global_keeps_its_authors(project_dir):
    memory = Memory(project_dir, harness="codex", session="s1", model="m")
    [first] = memory.write("style", "Tabs.\n").commits
    memory.move("style", to="global")
    [second] = Memory(project_dir).write("style", "Short lines.", "global", append=True).commits

    old, new = memory.blame("style")
    assert (old.commit.id, old.commit.harness, old.commit.session) == (first.id, "codex", "s1")
    assert (new.commit.id, new.number, new.text) == (second.id, 2, "Short lines.")
    memory.move("style", scope="global", to="project")
    assert ours(memory, "style") == [first.id, second.id]


def test_lines_typed_by_hand_are_marked_and_redacted(memory, gitmem):
    [commit] = memory.write("ci", "one\r\ntwo\r\n").commits
    token = "ghp_" + "a1B2" * 9
    root = Path(memory.project.root("project").dir)
    (root / "ci.md").write_bytes(f"\ufeffone\r\nkey {token}\r\ntwo".encode())
    (root / "new.md").write_text("never committed\n")

    assert ours(memory, "ci") == [commit.id, None, commit.id]
    assert ours(memory, "new") == [None]
    shown = gitmem("blame", "ci").stdout
    assert "not committed yet\n  2 key [REDACTED]\n" in shown and commit.id[:7] in shown
    lines = json.loads(gitmem("blame", "ci", "--json").stdout)["lines"]
    assert (lines[0]["commit"]["op"], lines[1]["commit"]) == ("write", None)
    with pytest.raises(NotFound):
        memory.blame("absent")


def test_lines_that_are_brought_back_keep_their_writers(memory):
    made = [memory.write("a", line, append=True).commits[0].id for line in ("one", "two")]
    memory.forget("a")
    memory.undo()
    assert ours(memory, "a") == made
    memory.write("a", "replaced")
    memory.restore("a", at=made[1])
    assert ours(memory, "a") == made
