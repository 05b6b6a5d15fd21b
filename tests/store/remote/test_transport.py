import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from gitmem import worker
from gitmem.errors import SyncError
from gitmem.home import failures, queue
from gitmem.store.remote import git_program
from tests.store.machines import Machine, bare, clone, holders, push_all, settle, stored
from tests.store.servers import PASSWORD, USER, http_backend, sshd
from tests.support import assert_sound, git, open_terminal


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def remote(tmp_path):
    return bare(tmp_path / "remote.git")


@pytest.fixture
def a(tmp_path):
    machine = Machine(tmp_path / "a")
    machine.put("notes", "one\n")
    return machine


@pytest.fixture
def http(tmp_path, remote):
    with http_backend(tmp_path) as port:
        yield f"http://127.0.0.1:{port}/remote.git"


@pytest.fixture
def helper(tmp_path):
    says = f"#!/bin/sh\necho username={USER}\necho password={PASSWORD}\n"
    git(tmp_path, "config", "--global", "credential.helper", script(tmp_path / "helper", says))


@pytest.fixture
def ssh(tmp_path, remote, monkeypatch):
    with sshd(tmp_path / "ssh") as config:
        monkeypatch.setenv("GIT_SSH_COMMAND", f"ssh -F {config}")
        yield f"vault:{remote}"


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("way", ["ssh", "http"])
def test_two_machines_and_a_plain_clone_through_a_real_server(
    way, request, a, remote, helper, tmp_path
):
    url = request.getfixturevalue(way)
    b = Machine(tmp_path / "b")
    b.put("笔记", "The door code is tulip-7315.\n")
    a.sync(url)
    b.sync(url)
    plain = clone(url, tmp_path / "plain")
    (plain / "notes.md").write_text("one\ntwo\n")
    push_all(plain)
    found = settle(a, b)
    assert found["notes.md"] == "one\ntwo\n" and "笔记.md" in found
    b.purge(text="tulip-7315")
    settle(b, a)
    assert holders(a, "tulip-7315") == holders(b, "tulip-7315") == []
    assert b"tulip-7315" not in stored(remote, reachable=True)


def test_a_key_that_is_refused(a, ssh, remote):
    with pytest.raises(SyncError, match=r"Permission denied.*your keys"):
        a.sync(f"stranger:{remote}")


def test_the_users_settings_count_but_not_their_hooks_or_the_roots(
    a, http, helper, remote, tmp_path, monkeypatch
):
    trap = script(tmp_path / "hooks/pre-push", f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1\n")
    script(tmp_path / "hooks/reference-transaction", trap.read_text())
    git(tmp_path, "config", "--global", f"url.{http}.insteadOf", "mine:memory")
    git(tmp_path, "config", "--global", "core.hooksPath", trap.parent)
    for key in ("credential.helper", "core.fsmonitor", "core.alternateRefsCommand"):
        git(a.dir(), "config", key, trap)
    git(a.dir(), "config", f"url.{tmp_path}/nowhere.insteadOf", "mine:memory")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(a.folder / "shop/.git"))
        patch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path))
        a.sync("mine:memory")
        a.put("more", "text\n")
        a.sync()
    assert git(remote, "rev-parse", "main").strip() == a.head()
    assert not (tmp_path / "ran").exists()


def test_a_password_in_the_url_shows_nowhere(gitmem, project, http, home, remote, tmp_path):
    gitmem("write", "notes", "text", "--scope", "global")
    url = http.replace("//", f"//{USER}:{PASSWORD}@")
    tracing = {"GIT_TRACE": "1", "GIT_TRACE_CURL": "1"}
    runs = [gitmem("sync", url), gitmem("sync", "--json"), gitmem("status", "--json")]
    runs.append(gitmem("sync", url.replace("@", "x@"), code=1, env=tracing))
    assert "Authentication failed" in runs[-1].stderr and runs[-1].stderr.count("\n") == 1
    remote.rename(tmp_path / "gone")
    gitmem("config", "sync.auto", "true")
    queue.enqueue(project, "sync")
    assert "not found" in worker.drain(project.home).failed[0]
    runs += [gitmem("status"), gitmem("sync", code=1)]
    assert not any(PASSWORD in run.stdout + run.stderr for run in runs)
    kept = [p for p in home.rglob("*") if p.is_file() and PASSWORD.encode() in p.read_bytes()]
    assert kept == [home / "gitmem/remotes/global.json"]
    assert kept[0].stat().st_mode & 0o077 == 0


def test_a_background_sync_never_asks(a, http, tmp_path, monkeypatch):
    says = f'#!/bin/sh\necho "$1" >> {tmp_path}/asked\n'
    says += f'case "$1" in User*) echo {USER};; *) echo {PASSWORD};; esac\n'
    monkeypatch.setenv("GIT_ASKPASS", str(script(tmp_path / "askpass", says)))
    a.sync(http)
    (tmp_path / "asked").unlink()
    a.configure("sync.auto", True)
    queue.enqueue(a.project, "sync")
    worker.drain(a.project.home)
    assert not (tmp_path / "asked").exists()
    assert "credential helper" in failures.recent(a.project.home)[0].message


@pytest.mark.parametrize("at_a_terminal", [False, True])
@pytest.mark.parametrize("scheme", ["http", "ssh"])
def test_a_silent_server_is_given_up_and_nothing_is_left_running(a, scheme, at_a_terminal):
    a.configure("sync.timeout_ms", 1000)
    terminal = open_terminal()
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"{scheme}://127.0.0.1:{server.getsockname()[1]}/memory.git"
        syncing = subprocess.Popen(
            [sys.executable, "-Pm", "gitmem", "--home", a.folder / "home", "sync", url],
            cwd=a.folder,
            env={**os.environ, "GIT_SSH_COMMAND": "ssh -F none"},
            stdin=terminal[1] if at_a_terminal else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        server.settimeout(60)
        with server.accept()[0] as client:
            a.put("meanwhile", "The root is free.\n")
            assert "was silent for 1 s" in syncing.communicate()[1]
            client.settimeout(30)
            while client.recv(4096):  # ends only once the child that connected has gone
                pass
    for end in terminal:
        os.close(end)
    assert_sound(a.dir())
    assert not Path(a.project.root("global").cache_dir, "transfer").exists()


def test_nobody_listening(a):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(SyncError, match=r"connect.*Check the address and the network"):
            a.sync(f"http://127.0.0.1:{closed.getsockname()[1]}/memory.git")


def test_a_server_that_declines_says_why(a, http, helper, remote):
    script(remote / "hooks/pre-receive", "#!/bin/sh\necho 'quota is full'\nexit 1\n")
    with pytest.raises(SyncError, match=r"refused the push.*quota is full"):
        a.sync(http)


def test_a_repository_of_code_is_refused_by_its_other_branch(a, http, helper, remote):
    git(a.folder / "shop", "commit", "-q", "--allow-empty", "-m", "code")
    git(a.folder / "shop", "push", "-q", remote, "HEAD:refs/heads/master")
    for url in (http, remote):
        with pytest.raises(SyncError, match="other than memory, on branch master"):
            a.sync(url)
    assert a.sync(http, branch="memory")[0].sent == 1


def test_without_git_the_error_says_so(a, http, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SyncError, match="needs the `git` program"):
        a.sync(http)


def test_a_long_transfer_shows_its_progress(a, http, helper, monkeypatch):
    monkeypatch.setattr(git_program, "_PROGRESS_SECONDS", -1)
    said = []
    a.sync(http, progress=said.append)
    assert any(" objects: " in line for line in said)


def test_a_folder_with_only_a_file_managers_litter_becomes_the_remote(tmp_path):
    machine, folder = Machine(tmp_path / "machine"), tmp_path / "drive"
    folder.mkdir()
    (folder / ".DS_Store").touch()
    machine.put("a", "one\n")
    machine.sync(folder)
    assert git(folder, "rev-parse", "main").strip() == machine.head()


def test_a_project_reaches_its_own_remote_with_the_key_that_includeif_gives_it(
    a, ssh, remote, tmp_path, monkeypatch
):
    monkeypatch.delenv("GIT_SSH_COMMAND")
    keys, work = tmp_path / "ssh", tmp_path / "work.gitconfig"
    command = f"ssh -F {keys}/config -i {keys}/"
    git(tmp_path, "config", "--global", "core.sshCommand", f"{command}stranger")
    git(tmp_path, "config", "-f", work, "core.sshCommand", f"{command}user")
    git(tmp_path, "config", "--global", f"includeIf.gitdir:{a.project.dir}/.path", work)
    git(a.project.dir, "config", "core.sshCommand", f"touch {tmp_path}/ran; false")
    a.write("caching", "Redis.\n")
    assert a.sync(f"work:{remote}", "project")[0].sent == 1
    with pytest.raises(SyncError, match="Permission denied"):
        a.sync(f"work:{remote}")
    assert not (tmp_path / "ran").exists()


def test_a_sha256_server_is_refused_with_the_cause(a, http, helper, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "--template=", "--object-format=sha256", "new.git")
    with pytest.raises(SyncError, match="Memory uses SHA-1"):
        a.sync(http.replace("remote.git", "new.git"))
    assert stored(tmp_path / "new.git") == b""


def test_a_whole_machine_is_set_up_through_a_server(a, http, helper, tmp_path):
    nameless = Machine(tmp_path / "nameless", origin=None)
    nameless.write("idea", "Text.\n")
    nameless.sync(http, "all")
    a.write("caching", "Redis.\n")
    a.sync(http, "all")
    b = Machine(tmp_path / "b")
    (unclaimed,) = b.sync(http, "all")[0].unclaimed
    assert unclaimed.topics == ("idea",) and b.files("project") == a.files("project")
    git(nameless.project.dir, "remote", "add", "origin", "git@example.com:me/idea.git")
    nameless.sync()
    assert "/local/" not in git(tmp_path, "ls-remote", http)


@pytest.mark.parametrize("way", ["remote", "http"])
@pytest.mark.parametrize("marker", ["", "<html>", None])
def test_the_first_machine_to_sync_repairs_a_remotes_marker(
    way, marker, request, a, remote, helper, tmp_path
):
    url = request.getfixturevalue(way)
    a.sync(url)
    plain = clone(remote, tmp_path / "plain")
    sound = (plain / ".gitmem").read_text()
    (plain / ".gitmem").unlink() if marker is None else (plain / ".gitmem").write_text(marker)
    (plain / "more.md").write_text("Written beside the damage.\n")
    push_all(plain)
    b = Machine(tmp_path / "b")
    b.sync(url)
    assert git(remote, "show", "main:.gitmem") == sound
    a.put("later", "Text.\n")
    assert {"notes.md", "more.md", "later.md"} <= settle(a, b).keys()


def test_all_that_git_said_is_heard_on_a_machine_too_busy_to_run_a_thread(remote, monkeypatch):
    run = threading.Thread.run
    monkeypatch.setattr(threading.Thread, "run", lambda self: (time.sleep(0.5), run(self)))
    options = git_program.TransferOptions(30)
    assert git_program.run(str(remote), ["config", "core.bare"], options).stdout == "true\n"
    assert "nowhere" in git_program.run(str(remote), ["ls-remote", "nowhere"], options).stderr[0]
