"""Setting a machine up with one command, and which remote each root then goes to."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from gitmem import Memory, worker
from gitmem.errors import InvalidInput, SyncError
from gitmem.harness import events
from gitmem.harness.dsh import notices
from gitmem.home import failures
from gitmem.web.language import Language
from tests.store.machines import Machine, bare, stored
from tests.support import git, open_terminal

pytestmark = pytest.mark.usefixtures("no_worker")


@pytest.fixture
def remote(tmp_path):
    return bare(tmp_path / "remote.git")


@pytest.fixture
def work(tmp_path):
    return bare(tmp_path / "work.git")


@pytest.fixture
def a(tmp_path):
    machine = Machine(tmp_path / "a")
    machine.put("style", "Tabs.\n")
    machine.write("caching", "Redis holds the carts.\n")
    machine.add_exchange("Which port?", "It is 8080.")
    return machine


@pytest.fixture
def b(tmp_path):
    return Machine(tmp_path / "b", origin="https://example.com/team/shop")


def project_on(machine, name, origin=None):
    (folder := machine.folder / name).mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "--template=")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return Memory(folder, machine.folder / "home")


def topics(memory):
    return sorted(set(memory.project.root("project").scan()) - {"MEMORY.md"})


def open_session(memory):
    events.start_session(events.Session(memory.project, "codex", "s1"))
    return worker.drain(memory.project.home, now=True).failed


def branches(remote):
    return git(remote, "for-each-ref", "--format=%(refname:lstrip=2)").split()


def test_one_command_sends_every_project_and_one_brings_it_back(a, b, remote):
    project_on(a, "blog", "git@example.com:me/blog.git").write("theme", "Dark.\n")
    a.sync(remote, "all")
    assert b"It is 8080" not in stored(remote)
    done = b.sync(remote, "all")
    assert b.files() == a.files() and b.files("project") == a.files("project")
    (waiting,) = done[0].unclaimed
    assert "me-blog" in waiting.branch and not waiting.needs_claim
    blog = project_on(b, "another-name", "https://example.com/me/blog")
    blog.sync()
    assert topics(blog) == ["theme.md"]
    assert b.sync(scope="all")[0].unclaimed == ()


def test_conversations_go_only_while_sync_archive_is_set(a, b, remote):
    for machine in (a, b):
        machine.configure("sync.archive", True, "global")
        machine.sync(remote, "all")
    assert b.files("archive") == a.files("archive") != {}
    a.configure("sync.archive", False, "project")
    a.add_exchange("Which host?", "It is tern-04.")
    a.sync()
    assert b"tern-04" not in stored(remote)


def test_with_sync_auto_a_project_arrives_when_first_opened_and_a_new_one_leaves(a, b, remote):
    a.sync(remote, "all")
    (elsewhere := b.folder / "downloads").mkdir()
    first = Memory(elsewhere, b.folder / "home")
    first.sync(str(remote), "all")
    first.configure("sync.auto", True, "global")
    assert not b.dir("project").exists()
    assert open_session(b) == open_session(first) == ()
    assert "Redis holds the carts" in b.recall("What holds the carts, Redis?").text
    assert not (elsewhere / ".dsh").exists() and len(branches(remote)) == 2
    project_on(b, "scratch").write("idea", "A new project with no origin.\n")
    worker.drain(b.project.home, now=True)
    assert b"A new project with no origin" in stored(remote)


def test_projects_without_an_origin_never_share_until_one_is_claimed(a, b, remote, gitmem):
    for name, topic in (("one/app", "first"), ("two/app", "second")):
        project_on(a, name).write(topic, "Text.\n")
    a.configure("sync.archive", True, "global")
    project_on(a, "two/app").add_exchange("Why?", "Because.")
    a.sync(remote, "all")
    app = project_on(b, "one/app")
    app.configure("sync.archive", True, "global")

    def run(*arguments):
        return gitmem("--home", b.folder / "home", *arguments, cwd=app.project.dir).stdout

    said = run("sync", remote, "--scope", "all")
    assert topics(app) == [] and "unclaimed" in said
    (line,) = [line for line in said.splitlines() if "# second" in line]
    run(*shlex.split(line, comments=True)[1:])
    assert topics(app) == ["second.md"]
    (left,) = [found.branch for each in app.sync() for found in each.unclaimed]
    assert left not in line and app.counts("archive").exchanges == 1
    app.write("third", "Text.\n")
    app.sync()
    a.sync(scope="all")
    assert topics(project_on(a, "two/app")) == ["second.md", "third.md"]
    assert topics(project_on(a, "one/app")) == ["first.md"]


def test_a_project_keeps_its_branch_when_moved_and_a_newcomer_gets_another(a, remote):
    project_on(a, "app").write("first", "Text.\n")
    a.sync(remote, "all")
    before = branches(remote)
    (a.folder / "app").rename(a.folder / "renamed")
    moved = project_on(a, "renamed")
    moved.sync()
    assert branches(remote) == before
    newcomer = project_on(a, "app")
    newcomer.write("other", "Text.\n")
    a.sync(scope="all")
    assert (topics(moved), topics(newcomer)) == (["first.md"], ["other.md"])


def test_a_project_that_gains_an_origin_is_found_by_its_clones(a, b, remote):
    project_on(a, "app").write("first", "Text.\n")
    a.sync(remote, "all")
    project_on(a, "app", "git@example.com:me/app.git").sync()
    cloned = project_on(b, "app", "git@example.com:me/app.git")
    done = cloned.sync(str(remote), "all")
    assert topics(cloned) == ["first.md"]
    assert not any(found.needs_claim for found in done[0].unclaimed)
    assert a.sync(scope="all")[0].unclaimed == ()


def test_an_old_branch_stays_while_it_holds_another_machines_work(a, b, remote):
    project_on(a, "app").write("first", "Text.\n")
    a.sync(remote, "all")
    (old,) = [found.branch for found in b.sync(remote, "all")[0].unclaimed]
    claimer = project_on(b, "app")
    claimer.write("second", "Written elsewhere.\n")
    claimer.sync(branch=old, scope="project")
    done = project_on(a, "app", "git@example.com:me/app.git").sync()
    assert "What was sent there stays" in done[1].warnings[0]
    assert [found.branch for found in done[0].unclaimed] == [old]


def test_a_plain_url_says_that_the_remote_holds_more(a, b, remote, gitmem):
    def run(*arguments):
        return gitmem("--home", b.folder / "home", *arguments, cwd=b.project.dir).stdout

    a.sync(remote)
    assert "--scope all" not in run("sync", remote)
    a.sync(remote, "all")
    advised = f"`gitmem sync {shlex.quote(str(remote))} --scope all`"
    assert f"1 project. To sync every project, run {advised}" in run("sync", remote)
    assert len(json.loads(run("sync", remote, "--json"))["roots"][0]["unclaimed"]) == 1
    assert not b.dir("project").exists()


def test_a_first_push_is_described_before_anything_is_sent(a, remote):
    said = []

    def refuse():
        assert "global memory" in said[0] and "style" in said[0]
        assert a.project.dir in said[1] and "caching" in said[1]
        return False

    with pytest.raises(SyncError, match="Nothing was sent"):
        a.sync(remote, "all", progress=said.append, confirm=refuse)
    assert stored(remote) == b""
    with pytest.raises(SyncError, match="No remote is set"):
        a.sync()
    a.sync(remote, "all")
    a.write("more", "Text.\n")
    a.sync(confirm=lambda: pytest.fail("asked again"))


@pytest.mark.parametrize(("answer", "code", "count"), [("n", 1, 0), ("y", 0, 2)])
def test_a_terminal_is_asked(a, remote, answer, code, count):
    ours, theirs = open_terminal()
    os.write(ours, f"{answer}\n".encode())
    command = [sys.executable, "-Pm", "gitmem", "--home", a.folder / "home", "sync", remote]
    done = subprocess.run(
        [*command, "--scope", "all"], cwd=a.project.dir, stdin=theirs, stderr=theirs, timeout=120
    )
    assert b"Send it?" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, len(branches(remote))) == (code, count)


def test_the_default_leaves_out_disabled_projects_and_those_with_their_own_remote(a, remote, work):
    client = project_on(a, "client")
    client.write("terms", "Under an NDA.\n")
    client.configure("enabled", False, "project")
    a.configure("sync.archive", True, "global")
    a.sync(work, "project")
    done = a.sync(remote, "all")
    assert str(work) in done[0].warnings[0]
    a.configure("sync.auto", True, "global")
    assert open_session(a) == ()
    a.sync(scope="all")
    assert branches(remote) == ["main"]


@pytest.mark.parametrize("scope", [None, "all"])
def test_conversations_follow_the_notes_to_a_work_remote(a, remote, work, scope):
    a.sync(remote, scope)
    a.sync(work, "project")
    a.sync(scope="archive")
    assert b"It is 8080" in stored(work) and b"It is 8080" not in stored(remote)


def test_a_second_remote_says_what_it_replaces(a, remote, work):
    a.sync(remote, "project")
    said = []
    (done,) = a.sync(work, "project", progress=said.append)
    assert f"in place of {remote}" in said[0] and f"no longer {remote}" in done.warnings[0]


def test_a_refused_first_push_leaves_the_remote_as_it_was(a, remote, tmp_path):
    a.sync(remote)
    git(tmp_path, "init", "-q", "--template=", "-b", "main", "checkout")
    with pytest.raises(SyncError, match="checked out"):
        a.sync(tmp_path / "checkout", "all")
    assert [each.url for each in a.sync()] == [str(remote)]
    assert git(a.dir(), "config", "remote.origin.url").strip() == str(remote)


def test_a_repository_of_code_comes_with_a_warning(a, remote):
    git(a.project.dir, "commit", "-q", "--allow-empty", "-m", "code")
    git(a.project.dir, "push", "-q", remote, "HEAD:refs/heads/main")
    for scope in (None, "project", "all"):
        with pytest.raises(SyncError, match="everyone who clones"):
            a.sync(remote, scope)
    with pytest.raises(InvalidInput, match="--branch"):
        a.sync(remote, "all", branch="notes")
    assert "Everyone who clones it" in a.sync(remote, "project", branch="notes")[0].warnings[0]


def test_a_failure_shows_until_its_own_root_has_synced(a, remote, work, tmp_path):
    a.sync(remote)
    a.sync(work, "project")
    a.configure("sync.auto", True, "global")
    work.rename(tmp_path / "unplugged")
    assert open_session(a)
    a.sync(scope="global")
    assert str(work) in a.status().failures[0].message
    (tmp_path / "unplugged").rename(work)
    assert open_session(a) == ()
    assert not a.status().failures
    work.rename(tmp_path / "unplugged")
    open_session(a)
    assert len(failures.recent(a.project.home)) == 1
    (tmp_path / "unplugged").rename(work)
    a.sync()
    assert not a.status().failures


def test_status_does_not_make_a_folder_a_known_project(a, remote):
    a.sync(remote, "all")
    project_on(a, "downloads").status()
    assert [each.dir for each in a.project.home.known_projects()] == [a.project.dir]


def test_a_project_not_yet_sent_does_not_bring_a_purged_text_back(a, b, remote):
    a.put("door", "The code is tulip-7315.\n")
    a.sync(remote, "all")
    b.sync(remote, "all")
    project_on(b, "app").write("door", "The code is tulip-7315.\n")
    a.purge(text="tulip-7315")
    a.sync()
    with pytest.raises(SyncError, match="another machine purged"):
        b.sync(scope="all")
    assert b"tulip-7315" not in stored(remote, reachable=True)


def test_roots_in_the_home_are_sent_after_their_folder_is_deleted_and_shared_by_clones(
    a, b, remote
):
    origin = "git@example.com:me/blog.git"
    for machine in (a, b):
        machine.configure("project_roots", "home", "global")
    project_on(a, "blog", origin).write("theme", "Dark.\n")
    shutil.rmtree(a.folder / "blog")
    a.sync(remote, "all")
    b.sync(remote, "all")
    one, two = (project_on(b, name, origin) for name in ("one", "two"))
    one.sync()
    two.write("font", "Serif.\n")
    two.sync()
    assert topics(one) == topics(two) == ["font.md", "theme.md"]
    assert len(branches(remote)) == 3 and not list(b.folder.glob("*/.dsh"))
    a.sync(scope="all")
    assert topics(project_on(a, "again", origin)) == ["font.md", "theme.md"]


def new_machine(b, remote):
    """Set up from a folder that is no project, so that the project's memory has yet to come."""
    (elsewhere := b.folder / "downloads").mkdir()
    first = Memory(elsewhere, b.folder / "home")
    first.sync(str(remote), "all")
    first.configure("sync.auto", True, "global")
    return events.Session(Memory(b.project.dir, b.folder / "home").project, "codex", "s1")


def warnings(done):
    """Each of which the web page can say in Chinese."""
    said = [warning for each in done for warning in each.warnings]
    assert [each for each in said if Language("zh").translate_message(each) == each] == []
    return " ".join(said)


def test_what_arrives_after_a_sessions_start_comes_with_its_next_prompt(a, b, remote):
    a.write("rules", "---\npinned: true\n---\nFirst line.\n\nNever deploy on Fridays.\n")
    earlier = events.Session(a.project, "claude-code", "s0")
    events.end_turn(earlier, question="Move the billing job.", answer="The cron entry is left.")
    worker.drain(a.project.home, now=True)
    for machine in (a, b):
        machine.configure("sync.archive", True, "global")
    a.sync(remote, "all")
    session = new_machine(b, remote)
    events.start_session(session)
    assert "Tabs" in events.entry(session)
    assert events.on_prompt(session, "hello").text == ""
    worker.drain(b.project.home, now=True)
    context = events.on_prompt(session, "ok")
    for arrived in ("Never deploy on Fridays", "Redis holds the carts", "The cron entry is left"):
        assert arrived in context.text
    assert "Tabs" not in context.text and "memory_write" not in context.text
    log = {"compaction": None, "notices": [{"id": "1", "channel": notices.ENTRY}]}
    assert "Fridays" in notices.hand_over(session, log, context, "", None)[0]["text"]
    assert events.on_prompt(session, "ok").text == ""

    def arrive(topic):
        a.write(topic, "Text.\n")
        a.sync()
        open_session(session)
        return events.on_prompt(session, "ok").text

    again = arrive("queues")
    assert "queues" in again and "Fridays" not in again and "cron" not in again
    events.on_prompt(session, "ok")
    assert arrive("too-late") == ""


def test_a_new_project_is_told_once_where_sync_auto_sends_it(a, remote, work):
    def start(memory):
        return events.start_session(events.Session(memory.project, "codex", "s1"))

    a.sync(remote, "all")
    a.configure("sync.auto", True, "global")
    new, written, own = (project_on(a, name) for name in ("new", "written", "own"))
    assert f"notes sync with {remote}" in start(new)
    written.write("idea", "Sent before any session.\n")
    own.sync(str(work), "project", branch="notes")
    worker.drain(a.project.home, now=True)
    assert f"notes sync with {remote}" in start(written)
    assert start(new) == start(written) == start(own) == start(a) == ""
    new.configure("sync.auto", False, "project")
    new.write("idea", "Kept here.\n")
    open_session(a)
    assert b"Kept here" not in stored(remote)


@pytest.mark.parametrize("by_git", [False, True])
def test_a_clone_finds_the_memory_after_the_origin_has_changed(a, b, remote, by_git, tmp_path):
    if by_git:
        git(tmp_path, "config", "--global", f"url.{remote}.insteadOf", "ssh://server/memory")
        remote = "ssh://server/memory"
    a.configure("sync.archive", True, "global")
    for machine in (a, b):
        machine.sync(remote, "all")
    git(a.project.dir, "remote", "set-url", "origin", "git@example.com:org/store.git")
    assert warnings(a.sync()) == ""
    c = Machine(tmp_path / "c", origin="https://example.com/org/store")
    c.configure("sync.archive", True, "global")
    assert c.sync(remote, "all")[0].unclaimed == ()
    assert topics(c) == ["caching.md"] and c.files("archive") == a.files("archive")
    c.write("queues", "Text.\n")
    for machine in (c, a, b):  # b still has the old origin
        machine.sync()
        assert topics(machine) == ["caching.md", "queues.md"]


def test_a_new_origin_that_has_notes_is_joined_only_when_asked(a, b, remote):
    origin = "git@example.com:org/store.git"
    project_on(b, "store", origin).write("queues", "Text.\n")
    for machine in (b, a):
        machine.sync(remote, "all")
    git(a.project.dir, "remote", "set-url", "origin", origin)
    command = warnings(a.sync()).split("`")[1]
    assert topics(a) == ["caching.md"] and warnings(a.sync()) == ""
    warnings(a.sync(scope="project", branch=command.split()[-1]))
    assert topics(a) == ["caching.md", "queues.md"]


def test_another_machine_follows_a_deleted_branch_with_its_unsent_work(a, b, remote):
    project_on(a, "app").write("first", "Text.\n")
    a.sync(remote, "all")
    (old,) = [found.branch for found in b.sync(remote, "all")[0].unclaimed]
    claimer = project_on(b, "app")
    claimer.sync(branch=old, scope="project")
    claimer.write("second", "Written elsewhere.\n")
    app = project_on(a, "app", "git@example.com:me/app.git")
    assert f"Deleted the branch {old}" in warnings(app.sync())
    app.purge("first")
    app.sync()
    assert f"moved {old}" in warnings(claimer.sync())
    assert warnings(claimer.sync()) == warnings(app.sync()) == ""
    assert topics(app) == topics(claimer) == ["second.md"] and old not in branches(remote)


def test_conversations_that_stay_on_the_notes_old_remote_are_named(a, remote, work):
    a.sync(work, "project")
    a.sync(scope="archive")
    assert f"conversations still go to {work}" in a.sync(remote, "project")[0].warnings[-1]
