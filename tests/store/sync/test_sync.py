import json
import os
import subprocess
import sys

import pytest

from gitmem import worker
from gitmem.errors import InvalidInput, NotFound, StoreError, SyncError
from gitmem.store.remote import remotes, transport
from tests.store.machines import Machine, bare, clone, push_all, settle
from tests.support import assert_sound, git


@pytest.fixture
def remote(tmp_path):
    return bare(tmp_path / "remote.git")


@pytest.fixture
def a(tmp_path):
    return Machine(tmp_path / "a")


@pytest.fixture
def b(tmp_path):
    return Machine(tmp_path / "b", origin="https://me:token@Example.com:443/Team/shop/")


@pytest.fixture
def pair(a, b, remote):
    a.put("notes", "one\ntwo\nthree\n")
    a.sync(remote)
    b.sync(remote)


def state(machine, scope="global"):
    return next(root.sync for root in machine.status().roots if root.scope == scope)


def test_an_empty_machine_gets_everything_with_no_git_program(a, b, remote, tmp_path, monkeypatch):
    for number in range(30):  # enough objects to travel as a pack
        a.put(f"部署/step {number}", f"第{number}步\n")
    said = []
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        (sent,) = a.sync(remote, progress=said.append)
        (got,) = b.sync(remote.as_uri())
    assert (sent.first_push, sent.sent, got.received, got.sent) == (True, 30, 30, 0)
    assert "31 files" in said[0] and "30 commits of history" in said[0]
    assert got.came_in == tuple(sorted(settle(a, b)))
    git(remote, "fsck", "--strict")
    git(tmp_path, "clone", "-q", remote, "plain")
    assert (tmp_path / "plain/部署/step 7.md").exists()


def test_nothing_on_either_side_creates_nothing_but_remembers_the_remote(a, tmp_path):
    (tmp_path / "drive").mkdir()
    a.sync(tmp_path / "drive")
    assert not a.dir().exists()
    a.put("notes", "one\n")
    assert a.sync()[0].sent == 1
    assert git(tmp_path / "drive", "show", "main:notes.md") == "one\n"


def test_two_memories_begun_apart_become_one(a, b, remote):
    for machine, word in ((a, "tea"), (b, "coffee")):
        machine.update_profile("personal", add=[f"Drinks {word}", "Lives in Hangzhou"])
        machine.put(word, f"About {word}\n")
        machine.put("style", f"# Style\n\n- {word} first\n")
        machine.sync(remote)
    found = settle(a, b)
    assert sorted(found) == ["MEMORY.md", "coffee.md", "profile.md", "style.md", "tea.md"]
    assert found["style.md"].replace("\n\n", "\n") == "# Style\n- coffee first\n- tea first\n"
    lines = a.profile().sections["个人背景"]
    assert sorted(lines) == ["Drinks coffee", "Drinks tea", "Lives in Hangzhou"]


def test_folders_that_differ_only_by_case_become_one(a, b, pair):
    a.put("Infra/queue", "RabbitMQ\n")
    b.put("infra/DNS/zones", "Route 53\n", index_line="Where names live")
    a.sync()
    assert "'infra/DNS/zones.md' is now 'Infra/DNS/zones.md'" in b.sync()[0].warnings[0]
    found = settle(a, b)
    assert sorted(found) == ["Infra/DNS/zones.md", "Infra/queue.md", "MEMORY.md", "notes.md"]
    assert "(Infra/DNS/zones.md) — Where names live" in found["MEMORY.md"]
    assert "infra" not in found["MEMORY.md"]


def test_merges_do_not_echo(a, b, pair):
    a.put("left", "a\n")
    (b.dir() / "notes.md").write_text("one\ntwo\nthree\ntyped in an editor\n")
    assert "typed in an editor" in settle(a, b)["notes.md"]
    head = a.head()
    assert [(each.sent, each.received) for each in a.sync() + b.sync()] == [(0, 0), (0, 0)]
    assert a.head() == b.head() == head
    assert len(a.log(op="merge")) == 1


def test_pull_and_push_do_one_half(a, b, pair):
    a.put("left", "a\n")
    b.put("right", "b\n")
    assert state(b).ahead == 1
    a.sync(pull=False)
    with pytest.raises(SyncError, match="nothing was pushed"):
        b.sync(pull=False)
    assert "left.md" not in b.files() and (state(b).ahead, state(b).behind) == (1, 1)
    b.sync(push=False)
    a.sync()
    assert "left.md" in b.files() and "right.md" not in a.files()
    assert (state(b).ahead, state(b).behind, state(a).ahead) == (2, 0, 0)


def test_a_push_that_comes_second_merges_and_tries_again(a, b, pair):
    a.put("left", "a\n")
    b.put("right", "b\n")
    real, waiting = transport._Folder.push, [a]

    def overtaken(*arguments, **named):
        while waiting:
            waiting.pop().sync()
            b.put("during", "The root is not locked during a transfer.\n")
        real(*arguments, **named)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transport._Folder, "push", overtaken)
        (done,) = b.sync()
    assert "left.md" in done.came_in and {"right.md", "during.md"} <= set(done.went_out)


def test_processes_that_sync_at_once_all_get_through(tmp_path, remote):
    machines = [Machine(tmp_path / str(number)) for number in range(4)]
    for number, machine in enumerate(machines):
        machine.put("shared", f"from {number}\n")
    racing = [
        subprocess.Popen(
            [sys.executable, "-Pm", "gitmem", "--home", m.folder / "home", "sync", remote],
            cwd=m.folder,
        )
        for m in machines
    ]
    assert [process.wait() for process in racing] == [0] * 4
    assert sorted(settle(*machines)["shared.md"].splitlines()) == [f"from {n}" for n in range(4)]


@pytest.mark.parametrize("reverted", [0, 1])
def test_crossing_merges_do_not_bring_back_a_reverted_line(a, b, pair, remote, tmp_path, reverted):
    other = bare(tmp_path / "other.git")
    changes = [a.put("notes", "from a\n", append=True), b.put("notes", "from b\n", append=True)]
    a.sync(remote)
    b.sync(other)
    a.sync(other, push=False)
    b.sync(remote, push=False)
    a.revert(changes[reverted].commits[0].id)
    a.sync(remote)
    b.sync(remote, push=False)
    parents = git(b.dir(), "rev-parse", "HEAD^1", "HEAD^2").split()
    assert len(git(b.dir(), "merge-base", "--all", *parents).split()) == 2
    assert settle(b, a)["notes.md"] == f"one\ntwo\nthree\nfrom {'ba'[reverted]}\n"


def test_a_rewound_remote_is_filled_again(a, b, pair, remote):
    a.put("later", "kept\n")
    a.sync()
    git(remote, "update-ref", "refs/heads/main", "main^")
    assert "later.md" in settle(b, a)


def test_a_rewritten_remote_costs_no_note_and_returns_no_forgotten_one(
    a, b, pair, remote, tmp_path
):
    a.put("old", "to be forgotten\n")
    a.put("lost", "dropped by the rewrite\n")
    a.sync()
    plain = clone(remote, tmp_path / "plain")
    git(plain, "checkout", "-q", "--orphan", "squashed")
    git(plain, "rm", "-qf", "lost.md")
    git(plain, "commit", "-qm", "squash")
    git(plain, "push", "-qf", "origin", "squashed:main")
    a.forget("old", "global")
    assert sorted(settle(a, b)) == ["MEMORY.md", "lost.md", "notes.md"]


def test_plain_git_works_beside_it(a, b, pair, remote, tmp_path):
    plain = clone(remote, tmp_path / "plain")
    (plain / "notes.md").write_text("ONE\ntwo\nthree\n")
    push_all(plain)
    a.put("notes", "four\n", append=True)
    a.sync()
    git(plain, "pull", "-q", "--ff-only")
    assert (plain / "notes.md").read_text() == "ONE\ntwo\nthree\nfour\n"
    git(b.dir(), "pull", "-q", "--ff-only")
    b.put("more", "five\n")
    git(b.dir(), "push", "-q")
    assert settle(a, b)["more.md"] == "five\n"


def test_a_shallow_clone_is_refused_until_it_is_whole(a, pair, remote, tmp_path):
    a.put("more", "text\n")
    a.sync()
    c = Machine(tmp_path / "c")
    git(tmp_path, "clone", "-q", "--depth=1", "-b", "main", remote.as_uri(), c.dir())
    c.put("mine", "text\n")
    for change in (lambda: c.sync(remote), lambda: c.purge("notes")):
        with pytest.raises(StoreError, match="git fetch --unshallow"):
            change()
    git(c.dir(), "fetch", "-q", "--unshallow")
    c.sync(remote)
    c.purge("notes")
    assert settle(c, a).keys() == {"MEMORY.md", "more.md", "mine.md"}


def test_a_root_cannot_choose_its_remote(a, pair, remote, tmp_path):
    decoy = bare(tmp_path / "decoy.git")
    git(a.dir(), "remote", "set-url", "origin", decoy)
    a.put("more", "text\n")
    a.sync()
    assert git(decoy, "for-each-ref") == ""
    assert git(a.dir(), "remote", "get-url", "origin").strip() == str(remote)


def test_projects_meet_on_a_branch_named_from_their_origin(a, b, pair, remote):
    a.write("deploy", "Use blue-green.\n")
    a.daily("shipped")
    b.daily("reviewed")
    assert [each.scope for each in a.sync()] == ["global"] and state(a, "project") is None
    branches = {machine.sync(scope="project")[0].branch for machine in (a, b)}
    assert len(branches) == 1 and branches.pop().startswith("gitmem/project/example-com-team-shop-")
    log = "".join(settle(a, b, scope="project").values())
    assert "shipped" in log and "reviewed" in log and "blue-green" in log
    assert git(b.folder / "shop", "status", "--porcelain") == ""
    assert "deploy.md" not in git(remote, "ls-tree", "main")


def test_a_project_without_an_origin_needs_a_branch(tmp_path, remote):
    alone = Machine(tmp_path / "alone", origin=None)
    alone.write("deploy", "text\n")
    with pytest.raises(InvalidInput, match="--branch"):
        alone.sync(remote, "project")
    alone.sync(remote, "project", branch="notes/shop")
    alone.write("more", "text\n")
    assert alone.sync()[0].branch == "notes/shop"


def test_one_failing_root_does_not_stop_the_others(a, pair, remote, tmp_path):
    other = bare(tmp_path / "other.git")
    a.sync(other, "project")
    a.write("deploy", "text\n")
    remote.rename(tmp_path / "unmounted")
    with pytest.raises(SyncError, match=r"Not synced: global.*is not there.*synced: project"):
        a.sync()
    assert git(other, "for-each-ref")


def test_a_remote_that_failed_does_not_replace_one_that_worked(a, pair, remote, tmp_path):
    with pytest.raises(SyncError, match="is not there"):
        a.sync(tmp_path / "typo.git")
    assert state(a).url == str(remote)


def test_a_checked_out_branch_is_not_pushed_to(a, b, pair):
    a.put("more", "text\n")
    with pytest.raises(SyncError, match="checked out"):
        a.sync(b.dir())
    assert_sound(b.dir())


@pytest.mark.parametrize(
    "url", ["--upload-pack=x", "ext::true", "EXT::true", "ssh://-oX=y/r", "me@-oX:r", "a\nb", " "]
)
def test_a_url_is_never_an_option_or_a_command(a, url):
    with pytest.raises(InvalidInput):
        a.sync(url)


@pytest.mark.parametrize("branch", ["-f", "a:b", "../x", "a b", "", "a//b", "/a", "x.lock", "*"])
def test_a_branch_must_be_a_name(a, remote, branch):
    with pytest.raises(InvalidInput):
        a.sync(remote, branch=branch)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:p@ss/w@host/r.git", "https://host/r.git"),
        ("https://token@host/r.git?key=k", "https://host/r.git"),
        ("ssh://git:pw@host:22/r.git", "ssh://git@host:22/r.git"),
        ("https://host/@team/r.git", "https://host/@team/r.git"),
        ("https://host:8443/@team/r.git", "https://host:8443/@team/r.git"),
        ("git@host:r.git", "git@host:r.git"),
    ],
)
def test_a_url_is_shown_without_credentials(url, shown):
    assert remotes.shown(url) == shown


@pytest.mark.parametrize(("keep", "words"), [("current", {0}), ("copy", {1}), ("both", {0, 1})])
def test_an_overlap_is_kept_as_a_copy_until_resolved(a, b, pair, keep, words):
    a.put("notes", "---\ntags: [a]\n---\none\nleft\nthree\n")
    b.put("notes", "---\ntags: [b]\n---\none\nright\nthree\n")
    a.sync()
    (copy,) = b.sync()[0].conflicts
    before = settle(b, a)
    sides = [before[path].splitlines()[4] for path in ("notes.md", copy)]
    assert a.resolve("notes", keep=keep, dry_run=True).diffs and a.files() == before
    a.resolve("notes", keep=keep)
    after = settle(a, b)
    assert sorted(after) == ["MEMORY.md", "notes.md"]
    assert after["notes.md"].splitlines()[3:] == ["one", *sorted(sides[n] for n in words), "three"]
    with pytest.raises(NotFound):
        b.resolve("notes")
    a.undo()
    assert copy in a.files()


def test_an_edit_of_a_forgotten_topic_returns_only_when_asked(a, b, pair):
    a.forget("notes", "global")
    b.put("notes", "four\n", append=True)
    found = settle(a, b)
    assert "notes.md" not in found and "notes" not in found["MEMORY.md"]
    a.resolve("notes", keep="copy")
    assert "four" in a.files()["notes.md"] and "(notes.md)" in a.files()["MEMORY.md"]


def test_two_halves_that_pass_the_limit_together_both_survive(a, b, pair):
    for machine, word in ((a, "left"), (b, "right")):
        machine.put("notes", "".join(f"{word} {n} {'.' * 600}\n" for n in range(1000)), append=True)
    text = "".join(settle(a, b).values())
    assert "left 999 " in text and "right 999 " in text


def test_automatic_sync_sends_changes_and_fails_into_status(a, pair, remote, tmp_path, no_worker):
    a.configure("sync.auto", True)
    a.put("more", "text\n")
    assert not worker.drain(a.project.home, now=True).failed
    assert git(remote, "show", "main:more.md") == "text\n"
    remote.rename(tmp_path / "unmounted")
    a.put("offline", "text\n")
    worker.drain(a.project.home, now=True)
    assert "is not there" in a.status().failures[0].message and state(a).ahead == 1


def test_the_commands(gitmem, a, pair, remote):
    assert "gitmem sync URL" in gitmem("sync", code=1).stderr
    gitmem("write", "notes", "--scope", "global", input="---\ntitle: Mine\n---\nmine\n")
    a.put("notes", "---\ntitle: Theirs\n---\ntheirs\n")
    a.sync()
    said = gitmem("sync", os.path.relpath(remote, a.folder), cwd=a.folder).stdout
    assert "received 2 commits" in said and "sent 2 commits" in said and "conflict copy" in said
    gitmem("resolve", "notes")
    assert {"mine", "theirs"} <= set(gitmem("read", "notes").stdout.split())
    (root,) = json.loads(gitmem("sync", "--json").stdout)["roots"]
    assert (root["scope"], root["url"], root["sent"]) == ("global", str(remote), 1)
