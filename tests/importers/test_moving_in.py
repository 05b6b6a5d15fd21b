"""`import --found`, on a home filled as the harnesses fill it."""

import hashlib
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from gitmem import Memory
from gitmem.importers.moving_in import harnesses_with_news
from tests.archive.archived import said
from tests.importers.stored import claude_session, fixture_in, opencode_database, put, slug
from tests.support import assert_sound, git

pytestmark = pytest.mark.usefixtures("no_worker")

CODEX_MEMORY = """\
# Task Group: Shop: 部署

scope: Staging deploys.
applies_to: cwd=`{shop}` and cwd={shop}/src (main branch); reuse_rule=check the port first

## Task 1: Deploy, success

### rollout_summary_files

- rollout_summaries/a.md (cwd=/tmp, updated_at=2026-06-25T04:29:11+00:00, thread_id=1)

### keywords

- heron, staging

## Reusable knowledge

- Deploys go through heron. [Task 1][Task 2]

# Task Group: Blog
applies_to: cwd={blog}; reuse_rule=any
## User preferences
- Short posts.
# Task Group: Writing
applies_to: cwd=any
- No jargon.
"""


@pytest.fixture
def blog(tmp_path):
    (folder := tmp_path / "my blog").mkdir()
    return folder


def claude_note(folder, name="style", text="Tabs."):
    return put(f".claude/projects/{slug(folder)}/memory/{name}.md", text)


def questions(memory):
    return sorted(hit.question for hit in memory.exchanges())


@pytest.mark.parametrize("is_moved", [False, True])
def test_every_harness_is_found_where_its_variable_says(memory, project_dir, monkeypatch, is_moved):
    def place(variable, usual, below=""):
        if is_moved:
            monkeypatch.setenv(variable, str(Path.home() / variable))
        return Path(variable if is_moved else usual, below)

    claude_session(project_dir, "c", "Which queue?", "PostgreSQL.")
    claude_note(project_dir)
    (Path.home() / ".claude").rename(Path.home() / place("CLAUDE_CONFIG_DIR", ".claude"))
    hashed = hashlib.sha256(os.fsencode(project_dir)).hexdigest()
    for harness, path in {
        "codex": place("CODEX_HOME", ".codex", "archived_sessions/rollout-1.jsonl"),
        "gemini-cli": place("GEMINI_CLI_HOME", "", f".gemini/tmp/{hashed}/chats/session-1.jsonl"),
        "copilot-cli": place("COPILOT_HOME", ".copilot", "session-state/1/events.jsonl"),
        "qwen-code": place("QWEN_HOME", ".qwen", "projects/p/chats/1.jsonl"),
    }.items():
        put(path, fixture_in(project_dir, harness))
    opencode_database(place("XDG_DATA_HOME", ".local/share", "opencode/opencode.db"), [project_dir])
    put(project_dir / ".cursor/rules/style.mdc", "---\nglobs: *.ts\n---\nStrict.")
    plan = memory.import_found(dry_run=True)
    assert not (project_dir / ".dsh").exists()
    assert [held.harness for held in plan.projects[0].found] == [
        *("Claude Code", "Codex", "Gemini CLI", "OpenCode", "Copilot CLI", "Qwen Code", "Cursor")
    ]
    assert memory.import_found().added == plan.added == len(memory.exchanges()) + 2
    assert (memory.read("style"), memory.read("style-rule")[-8:]) == ("Tabs.", "Strict.\n")
    assert memory.import_found().added == 0
    assert_sound(memory.project.root("archive").dir)
    memory.undo()
    assert memory.import_found().added == plan.added


def test_each_session_goes_to_its_own_project(memory, project_dir, blog, tmp_path):
    git(project_dir, "commit", "--allow-empty", "-m", "first")
    git(project_dir, "worktree", "add", tmp_path / "fix")
    git(project_dir, "init", "-q", "vendor")
    (project_dir / "src").mkdir()
    ours = [project_dir / "src", project_dir / "deleted", tmp_path / "fix"]
    for folder in [*ours, project_dir / "vendor", blog, blog / "gone"]:
        claude_session(folder, slug(folder.name), folder.name, "Yes.")
    first = memory.import_found()
    assert (questions(memory), first.other_projects) == (["deleted", "fix", "src"], 2)
    assert not (blog / ".dsh").exists()
    [lost] = memory.import_found("all").skipped
    assert "gone.jsonl" in lost.item and "is gone" in lost.reason
    assert questions(Memory(blog)) == ["my blog"]
    assert questions(Memory(project_dir / "vendor")) == ["vendor"]


@pytest.mark.parametrize(("switch", "notes"), [("enabled", 0), ("enable_capture", 1)])
def test_a_projects_switches_hold(memory, blog, switch, notes):
    claude_session(blog, "s", "Which queue?", "PostgreSQL.")
    claude_note(blog)
    Memory(blog).configure(switch, False, "project")
    [result] = memory.import_found("all").projects
    assert (result.imported.notes, result.imported.exchanges) == (notes, 0)
    assert ("enable_capture" if notes else "is off") in result.left_out[0]
    assert harnesses_with_news(memory.project) == ([], False)


def test_a_deleted_project_that_was_off_does_not_join_the_one_around_it(memory, project_dir):
    git(project_dir, "init", "-q", "client")
    Memory(project_dir / "client").configure("enabled", False, "project")
    claude_session(project_dir / "client", "s", "Confidential?", "Yes.")
    (project_dir / "client").rename(project_dir.parent / "away")
    assert memory.import_found().added == 0


def test_a_bad_file_or_project_is_named_and_stops_nothing(gitmem, project_dir, blog):
    claude_session(project_dir, "good", "Which queue?", "PostgreSQL.")
    claude_session(blog, "other", "Which theme?", "Dark.")
    (blog / ".dsh").symlink_to(project_dir.parent)
    bad = [
        put(".codex/sessions/2026/rollout-1.jsonl", b"\xff\xfe"),
        put(".local/share/opencode/opencode.db", "not a database"),
        put(".dsh/sessions/p/s/session.jsonl.zstd", "not compressed"),
        put(".gemini/tmp/p/chats/session-1.json", "{"),
        claude_note(project_dir, "gbk", "缓存".encode("gbk")),
    ]
    done = gitmem("import", "--found", "--scope", "all", "--yes", code=1)
    assert [path for path in bad if f"Skipped {path}: " not in done.stdout] == []
    assert f"In {blog}: " in done.stderr and "Imported 1 exchange." in done.stdout


def test_what_was_removed_does_not_come_back(memory, project_dir):
    claude_session(project_dir, "s", "Which queue?", "PostgreSQL.", "Which key?", "heron-77")
    for name in ("style", "mine"):
        claude_note(project_dir, name)
    memory.import_found()
    key, queue = memory.exchanges()
    memory.forget("style")
    memory.move("mine", to="global")
    memory.forget(f"archive:{queue.id}")
    assert memory.import_found().added == 0
    memory.purge(f"archive:{key.id}")
    again = memory.import_found()
    assert (again.added, "purge" in again.projects[0].left_out[0]) == (0, True)


def test_codexs_memory_is_split_by_project(memory, project_dir, blog):
    text = CODEX_MEMORY.format(shop=project_dir, blog=blog)
    path = put(".codex/memories/MEMORY.md", "\ufeff" + text.replace("\n", "\r\n"))
    put(".codex/memories/raw_memories.md", "Raw input.")
    [skipped] = memory.import_found("all").skipped
    assert "writing.md" in skipped.item
    assert [(topic.id, topic.time) for topic in memory.list()] == [("shop-部署", 1782361751)]
    assert memory.read("shop-部署") == (
        "# Shop: 部署\n\nStaging deploys.\ncheck the port first\n\n## Task 1: Deploy, success\n\n"
        "## Reusable knowledge\n\n- Deploys go through heron.\n"
    )
    assert "Short posts." in Memory(blog).read("blog")
    assert [memory.import_(path.parent, scope).added for scope in (None, "global")] == [0, 1]
    assert "No jargon." in memory.read("writing", "global")


def test_notes_are_found_after_their_sessions_were_cleaned_up(memory, blog):
    claude_note(blog)
    put(".claude.json", json.dumps({"projects": {str(blog): {}}}))
    assert memory.import_found("all").notes == 1
    assert Memory(blog).read("style") == "Tabs."


def test_the_command_asks_and_install_mentions_it(gitmem, project, project_dir, blog):
    def answer(reply):
        ours, theirs = pty.openpty()
        os.write(ours, reply)
        words = [sys.executable, "-m", "gitmem", "import", "--found"]
        with os.fdopen(ours), os.fdopen(theirs) as terminal:
            return subprocess.run(words, stdin=terminal, cwd=project_dir, capture_output=True)

    assert harnesses_with_news(project) == ([], False)
    claude_session(blog, "other", "Which theme?", "Dark.")
    assert harnesses_with_news(project) == (["Claude Code"], False)
    claude_session(project_dir, "s", "Which queue?", "PostgreSQL.")
    assert "`gitmem import --found` shows" in gitmem("install", "codex", "--dry-run").stdout
    assert json.loads(gitmem("import", "--found", "--json", code=1).stdout)["exchanges"] == 1
    assert b"Claude Code: 1 session" in answer(b"n\n").stderr and said(project) == []
    assert answer(b"y\n").stdout.endswith(b"  gitmem extract --archive\n")
    assert said(project) == [("Which queue?", "PostgreSQL.")]
    assert harnesses_with_news(project) == (["Claude Code"], False)


def test_a_subfolder_s_cursor_rules_hold_only_there(memory, project_dir):
    git(project_dir, "init", "-q")
    put(project_dir / ".gitignore", "vendor\n")
    for folder in (".", "apps/前端", "vendor/lib", "node_modules/lib"):
        put(project_dir / folder / ".cursor/rules/style.mdc", "---\nalwaysApply: true\n---\nTabs.")
    rules = project_dir / "apps/前端/.cursor/rules"
    put(rules / "ts.mdc", "---\nglobs: *.ts, src/*.css, apps/前端/a.js\n---\nStrict.")
    assert memory.import_found().notes == 3
    root = Path(memory.project.root("project").dir)
    assert "pinned: true" in (root / "style.md").read_text()
    assert (
        root / "apps/前端/style.md"
    ).read_text() == '---\npaths: ["apps/前端/**"]\n---\n\nTabs.\n'
    paths = '["apps/前端/**/*.ts", "apps/前端/src/*.css", "apps/前端/a.js"]'
    assert paths in (root / "apps/前端/ts.md").read_text()
    assert memory.import_(str(rules)).added == 0


def test_a_cursor_rule_is_not_taken_for_the_index_or_the_profile(memory, project_dir):
    for name in ("memory", "Profile"):
        put(project_dir / f".cursor/rules/{name}.mdc", f"The {name} page is slow.")
    memory.import_found()
    found = set(memory.project.root("project").scan())
    assert found == {"MEMORY.md", "memory-rule.md", "Profile-rule.md"}


def test_claude_code_s_moved_notes_are_named_with_their_command(memory, project_dir):
    everywhere, here = put("my notes/a.md", "Tabs.").parent, put("here/b.md", "Port 81.").parent
    put(".claude/settings.json", '{"autoMemoryDirectory": "~/my notes"}')
    put(project_dir / ".claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(here)}))
    moved = memory.import_found()
    assert [reason.split("`")[1] for _, reason in moved.skipped] == [
        f"gitmem import '{everywhere}' --scope global",
        f"gitmem import {here}",
    ]
    assert moved.added == 0


def test_text_that_was_purged_from_global_memory_does_not_come_back(memory, project_dir):
    claude_session(project_dir, "s", "Where do I live?", "At 12 Heron Lane.")
    memory.write("home", "At 12 Heron Lane.", "global")
    memory.purge(text="12 Heron Lane")
    again = memory.import_found()
    assert (again.added, "purge" in again.projects[0].left_out[0]) == (0, True)


def test_the_forgotten_prose_of_an_index_does_not_come_back(memory, project_dir):
    claude_note(project_dir, "MEMORY", "# Memory\n\nWe use tabs.\n")
    assert memory.import_found().added == 1
    memory.forget("index-notes")
    assert memory.import_found().added == 0


def test_no_note_is_added_if_the_archive_refuses_its_part(memory, project_dir):
    memory.add_exchange("Which port?", "2222.")
    git(memory.path("archive"), "checkout", "-q", "--detach")
    claude_session(project_dir, "s", "Which queue?", "PostgreSQL.")
    claude_note(project_dir)
    assert memory.import_found().projects[0].error and memory.list() == []
