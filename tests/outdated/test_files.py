import json
import os
import shutil
import time
from pathlib import Path

import pytest

from gitmem import Memory
from gitmem.errors import NotFound
from gitmem.harness import events, tools
from gitmem.home import failures, queue
from gitmem.outdated import check
from gitmem.outdated.verdicts import File
from gitmem.recall import file_table
from tests.outdated.coding import Code
from tests.support import assert_sound, git

NOTE = "The connection pool size is set in src/pool.py and must stay at 20."
PROMPT = "What should the connection pool size be?"
MOVED = '"src/pool.py" has moved to "src/db.py"'


def verdicts(code, *paths):
    memory = Memory(code.dir)
    memory.write("paths", "\n".join(f"- See `{path}`." for path in paths))
    found = check.check(memory.project)
    assert found.problem == ""
    return found.files


def test_every_way_in_says_that_a_file_has_moved(code, memory, gitmem):
    memory.write("pool", NOTE, paths=["src/codec.py"])
    memory.write("rules", "Never import src/legacy.py.", pinned=True)
    memory.write("style", "Connection pool size advice: see src/pool.py.", "global")
    code.turn(
        "Tune the retry loop", f"Retries are in {code.dir}/src/legacy.py. Still to do: tests."
    )
    code.git("mv", "src/pool.py", "src/db.py")
    code.git("rm", "-q", "src/legacy.py")
    code.commit()
    got, gone = code.ask(PROMPT), '"src/legacy.py" has gone from the project'
    headings = [line for line in got.recall.text.split("\n") if line.startswith("## ")]
    assert {line.split()[1]: MOVED in line for line in headings} == {"Project": 1, "Global": 0}
    assert f'### project topic "rules". {gone}\n' in got.entry
    assert f"gone or moved\n> {MOVED}\n" in got.entry
    assert gone in got.entry.partition("Where the last session stopped")[2].split("\n")[0]
    assert f"({MOVED})" in tools.call(memory, "memory_search", {"query": "pool size"})
    assert f"({MOVED})" in tools.call(memory, "memory_read", {"topic": "pool"})
    assert MOVED in events.on_files(code.session(), str(code.dir), ["src/codec.py"]).text
    assert f"({MOVED})" in gitmem("search", "pool size").stdout
    assert code.ask(PROMPT).recall.text == got.recall.text


def test_the_prompt_right_after_a_move_says_what_is_known_and_wakes_the_worker_once(
    code, memory, no_worker
):
    memory.write("pool", "The connection pool size must stay at 20.", paths=["src/pool.py"])
    assert "pool.py" not in code.ask(PROMPT).recall.text
    no_worker.clear()
    events.start_session(code.session())
    events.on_prompt(code.session(), PROMPT)
    assert no_worker == []
    code.git("mv", "src/pool.py", "src/db.py")
    for _ in range(2):
        text = events.on_prompt(code.session(), PROMPT).recall.text
        assert '"src/pool.py" is not in the working tree at present' in text
    assert len(no_worker) == 1
    code.work()
    assert MOVED in events.on_prompt(code.session(), PROMPT).recall.text
    assert len(no_worker) == 1
    code.git("mv", "src/db.py", "src/pool.py")
    assert "pool.py" not in events.on_prompt(code.session(), PROMPT).recall.text


def test_a_note_comes_with_its_files_new_name(code, memory):
    def opened(file):
        time.sleep(0.025)  # no table is saved within a clock tick of a change
        session = code.session()
        is_quiet = file_table.is_quiet(memory.project.home.dir, str(code.dir), session.id, [file])
        return None if is_quiet else events.on_files(session, str(code.dir), [file])

    filler = "- This remark says nothing that matters here.\n" * 100
    memory.write("pool", filler + NOTE)
    memory.write("style", "Advice: see src/pool.py.", "global")
    memory.write("client", "It is generated.", paths=["web/gen/*.ts"])
    memory.share("client")
    memory.forget("client")
    code.git("mv", "src/pool.py", "src/db.py")
    code.git("mv", "web/gen", "web/Client")
    code.commit()
    assert not opened("src/db.py").hits
    code.start()
    got = opened("src/db.py")
    assert [hit.file_reason for hit in got.hits] == ["its text names src/pool.py, which has moved"]
    assert MOVED in got.text and NOTE in got.text
    text = opened("web/Client/api.ts").text
    assert 'Team topic "client"' in text and '"web/gen" has moved to "web/Client"' in text
    assert [hit.id for hit in memory.search(path="src/db.py")] == ["pool"]
    check.check(memory.project)
    assert opened("web/Client/notes.txt") is None  # the same verdicts leave the table standing
    [warning] = memory.follow_renames().warnings
    assert "client.md still names web/gen. " in warning and "to web/Client" in warning


def test_a_file_that_brings_a_note_with_a_missing_file_asks_for_the_check(code, memory):
    memory.write("pool", NOTE, paths=["src/codec.py"])
    code.start()
    code.git("mv", "src/pool.py", "src/db.py")
    for label in ("is not in the working tree", MOVED):
        assert label in events.on_files(code.session(), str(code.dir), ["src/codec.py"]).text
        code.work()


def test_following_a_rename_inside_a_chinese_sentence(code, memory):
    code.commit({"文档/说明.md": "x", "旧文档/说明.md": "y"})
    memory.write("说明", "修改文档/说明.md之前，先看旧文档/说明.md。")
    code.git("mv", "文档/说明.md", "文档/指南.md")
    memory.follow_renames()
    assert memory.read("说明") == "修改文档/指南.md之前，先看旧文档/说明.md。"


def test_search_says_that_a_topic_has_expired(code, memory, gitmem):
    memory.write("pool", "The pool size is 7.")
    memory.share("pool")
    change = memory.write("pool", NOTE, expires="2020-01-01")
    assert "both are injected" not in " ".join(change.warnings)
    label = "(Expired after 2020-01-01)"
    assert gitmem("search", "--path", "src/pool.py").stdout.count(label) == 1
    assert tools.call(memory, "memory_search", {"query": "pool size"}).count(label) == 1


def test_each_kind_of_path_gets_its_verdict(code):
    code.commit({".env": "A=1\n", "setup.cfg": "a\n", "docs/setup.cfg": "b\n", "文档/说明.md": "x"})
    code.git("mv", "src/pool.py", "src/pools.py")
    code.git("rm", "-q", ".env", "setup.cfg")
    code.commit({".gitignore": ".env\n*.pyc\n", "web/gen/left.pyc": ""})
    (code.dir / "client").mkdir()
    code.git("mv", "src/pools.py", "src/db.py")
    code.git("mv", "web/gen/api.ts", "web/gen/types.ts", "client")
    code.git("mv", "文档/说明.md", "文档/指南.md")
    code.commit()
    code.git("rm", "-q", "src/legacy.py")
    os.remove(code.dir / "src/codec.py")
    quiet = ("src/never.py", "os.path", ".env", "setup.cfg", "src/", "../src/pool.py", "api.ts")
    named = (
        "src/pool.py",
        "pool.py",
        "web/gen/**",
        "src/legacy.py",
        "src/codec.py",
        "文档/说明.md",
    )
    assert verdicts(code, *quiet, *named) == {
        "src/pool.py": File("moved", "src/db.py"),
        "pool.py": File("moved", "src/db.py"),
        "web/gen": File("moved", "client"),
        "src/legacy.py": File("gone"),
        "src/codec.py": File("missing"),
        "文档/说明.md": File("moved", "文档/指南.md"),
    }


def test_a_file_that_only_this_branch_or_sparse_checkout_lacks_has_not_gone(code, memory):
    code.git("branch", "old")
    code.commit({"src/new.py": "x = 1\n"})
    code.git("checkout", "-q", "old")
    code.git("rm", "-q", "src/pool.py")
    code.commit()
    code.git("sparse-checkout", "set", "src")
    found = verdicts(code, "src/new.py", "src/pool.py", "web/gen/api.ts", "web/gen/")
    assert found == {"src/pool.py": File("gone", branch_only=True)}
    memory.write("pool", NOTE)
    assert '"src/pool.py" is not on this branch' in code.ask(PROMPT).recall.text
    assert memory.review().missing_files == ()


def test_each_worktree_has_its_own_verdicts(code, memory, tmp_path):
    memory.write("pool", NOTE)
    code.git("worktree", "add", "-q", "-b", "tidy", tmp_path / "tidy")
    linked = Code(tmp_path / "tidy")
    linked.git("mv", "src/pool.py", "src/db.py")
    assert f"{MOVED} on this branch" in linked.ask(PROMPT).recall.text
    assert "moved" not in code.ask(PROMPT).recall.text
    assert not Memory(linked.dir).follow_renames().changed


def test_a_project_in_a_folder_of_a_sha256_repository(tmp_path, no_worker):
    git(tmp_path, "init", "-q", "-b", "main", "--object-format=sha256", "mono")
    code = Code(tmp_path / "mono" / "api")
    (code.dir / ".dsh" / "memory").mkdir(parents=True)
    commit = code.commit({"src/pool.py": "size = 20\n"})
    code.git("pack-refs", "--all")
    assert Memory(code.dir).write("a", "b").commits[0].position() == ("main", commit)
    code.git("mv", "src/pool.py", "src/db.py")
    code.commit()
    assert verdicts(code, "src/pool.py") == {"src/pool.py": File("moved", "src/db.py")}


def test_the_repository_is_only_read_and_runs_nothing(code, tmp_path):
    code.git("mv", "src/pool.py", "src/db.py")
    code.git("mv", "src/codec.py", "src/json.py")
    code.commit({"src/json.py": (code.dir / "src/json.py").read_text() + "# more\n"})
    code.git("config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", code.dir.as_uri(), "partial")
    clone, ran = Code(tmp_path / "partial"), tmp_path / "ran"
    Memory(clone.dir).write("a", "b")
    clone.git("mv", "src/legacy.py", "src/old.py")
    (clone.dir / ".gitattributes").write_text("* filter=x diff=x\n")
    programs = ("core.fsmonitor", "diff.external", "diff.x.textconv", "filter.x.clean")
    for key in (*programs, "remote.origin.uploadpack", "gpg.program", "core.pager"):
        clone.git("config", key, f"touch '{ran.as_posix()}'; false")

    def state():
        return {path: path.stat().st_mtime_ns for path in (clone.dir / ".git").rglob("*")}

    before = state()
    found = verdicts(clone, "src/pool.py", "src/codec.py", "src/legacy.py")
    assert found["src/pool.py"].new == "src/db.py" and found["src/legacy.py"].new == "src/old.py"
    assert found["src/codec.py"] == File("missing")  # the clone lacks its old text
    assert state() == before and not ran.exists()


def test_without_git_or_time_nothing_is_claimed(code, memory, monkeypatch, no_worker):
    memory.write("pool", NOTE)
    code.git("mv", "src/pool.py", "src/db.py")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert "moved" not in code.ask(PROMPT).recall.text
        assert queue.is_empty(memory.project.home) and failures.recent(memory.project.home) == []
        assert "`git` program cannot be run" in memory.review().unchecked
    with monkeypatch.context() as patch:
        patch.setattr(check, "_SECONDS", 0)
        check.run_job(memory.project, {})
    assert "took too long" in failures.recent(memory.project.home)[0].message
    check.run_job(memory.project, {})
    assert failures.recent(memory.project.home) == [] and MOVED in code.ask(PROMPT).recall.text
    shutil.rmtree(code.dir / ".git")
    assert "moved" not in code.ask(PROMPT).recall.text


def test_review_lists_each_file_and_a_rename_is_followed_in_one_commit(code, memory, gitmem):
    kept = "- ~~Was in src/pool.py.~~\n- src/pool.py became src/db.py.\n- Not mysrc/pool.py.\n"
    text = f"{NOTE}\n连接池在src/pool.py里，见 `./src/pool.py:12`。\n{kept}"
    memory.write("pool", text, paths=["src/pool.py", "web/gen/*.ts"], index_line="In src/pool.py")
    memory.write("old", "Avoid src/legacy.py.")
    memory.write("history", "We renamed src/pool.py to src/db.py.")
    before = memory.read("pool"), memory.read("MEMORY")
    code.git("mv", "src/pool.py", "src/db.py")
    code.git("mv", "web/gen", "web/client")
    code.git("rm", "-q", "src/legacy.py")
    listed = json.loads(gitmem("review", "--json").stdout)["missing_files"]
    assert [(it["topic"], it["new"], it["command"]) for it in listed] == [
        ("old", "", "gitmem edit old"),
        ("pool", "src/db.py", "gitmem review --follow=src/pool.py"),
        ("pool", "web/client", "gitmem review --follow=web/gen"),
    ]
    with pytest.raises(NotFound, match="no new name"):
        memory.follow_renames("src/legacy.py")
    assert "+The connection" in gitmem("review", "--follow", "--dry-run").stdout
    count = len(memory.log())
    gitmem("review", "--follow")
    assert memory.read("pool") == (
        '---\npaths: [src/db.py, "web/client/*.ts"]\n---\n'
        f"{NOTE.replace('pool.py', 'db.py')}\n"
        f"连接池在src/db.py里，见 `./src/db.py:12`。\n{kept}"
    )
    assert "In src/db.py" in memory.read("MEMORY") and len(memory.log()) == count + 1
    assert [it.topic for it in memory.review().missing_files] == ["old"]
    assert_sound(memory.path())
    memory.undo()
    assert (memory.read("pool"), memory.read("MEMORY")) == before


@pytest.mark.parametrize("target", [{"topic": "pool"}, {"text": "src/pool.py"}])
def test_a_purge_clears_the_verdicts(code, memory, home, target):
    memory.write("pool", NOTE)
    code.git("mv", "src/pool.py", "src/db.py")
    assert MOVED in code.ask(PROMPT).recall.text
    memory.purge(**target)
    states = Path(memory.project.state()).rglob("*.json")
    assert [path.name for path in states if b"pool.py" in path.read_bytes()] == []


def test_an_expired_topic_comes_with_its_mends(code, memory, gitmem):
    memory.write("pool", NOTE, expires="2020-01-01")
    assert code.ask(PROMPT).recall.hits == ()
    [expired] = memory.review().expired
    assert expired.forget == "gitmem forget pool --scope project"
    gitmem(*expired.command.split()[1:])
    assert memory.review().expired == () and NOTE in code.ask(PROMPT).recall.text


def test_following_changes_every_pointer_and_no_path_at_a_revision(code, memory):
    memory.write("pool", "Edit src/pool.py. Compare `git show v1.0:src/pool.py`.")
    memory.write("size", "It is 7.", index_line="Set in src/pool.py")
    code.git("mv", "src/pool.py", "src/db.py")
    memory.follow_renames()
    assert memory.read("pool") == "Edit src/db.py. Compare `git show v1.0:src/pool.py`."
    assert "Set in src/db.py" in memory.read("MEMORY")


def test_a_topic_that_is_read_does_not_get_the_remark_of_the_team_s(code, memory):
    memory.write("db", NOTE)
    memory.share("db")
    memory.write("db", "We use PostgreSQL.")
    code.git("rm", "-q", "src/pool.py")
    code.start()
    assert tools.call(memory, "memory_read", {"topic": "db"}) == "We use PostgreSQL."


def test_a_sync_has_the_code_checked(code, memory, tmp_path):
    memory.write("pool", NOTE, pinned=True)
    memory.flush()
    code.git("mv", "src/pool.py", "src/db.py")
    code.commit()
    code.git("init", "-q", "--bare", tmp_path / "remote")
    memory.sync(str(tmp_path / "remote"))
    code.work()
    assert MOVED in events.entry(code.session())
