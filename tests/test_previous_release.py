"""A machine that still runs the previous release syncs with this one, and nothing is lost."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from gitmem.archive import capture
from gitmem.home import scopes
from tests.support import assert_sound, files, git

CHECKOUT = Path(__file__).parents[1]
RELEASE = "9cdd09f"  # 0.1.0
TURNS = 102  # enough for a second part


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    """A Python with this one's libraries, and the previous release in place of gitmem."""
    if not git(CHECKOUT, "rev-parse", "-q", "--verify", f"{RELEASE}^{{commit}}", check=False):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the clone lacks the release")
    folder = tmp_path_factory.mktemp("release")
    git(CHECKOUT, "clone", "-q", "--no-checkout", ".", folder / "source")
    git(folder / "source", "checkout", "-q", RELEASE)
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": str(folder)})
    libraries = [path for path in sys.path if path.endswith("-packages")]
    Path(paths["purelib"], "old.pth").write_text("\n".join([str(folder / "source"), *libraries]))
    return Path(paths["scripts"], "python")


class OldMachine:
    def __init__(self, python, folder):
        self._python, self._home, self.dir = python, folder / "home", folder / "shop"
        self.dir.mkdir(parents=True)

    def run(self, code):
        """Run statements on the release's `Memory`."""
        start = (
            "import sys, gitmem; from gitmem import Memory; assert not hasattr(Memory, 'share');"
            "memory = Memory('.', sys.argv[1])\n"
        )
        command = [self._python, "-P", "-Xutf8", "-c", start + code, self._home]
        done = subprocess.run(command, cwd=self.dir, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def root(self, scope):
        return (self._home if scope == "global" else self.dir) / scopes.BY_NAME[scope].folder


@pytest.mark.parametrize("merger", ["old", "new"])
def test_both_releases_sync_through_one_remote(
    merger, old_python, memory, project_dir, tmp_path, no_worker
):
    old, remote = OldMachine(old_python, tmp_path / "old"), str(tmp_path / "remote.git")
    git(tmp_path, "init", "-q", "--bare", "--template=", remote)
    git(project_dir, "checkout", "-q", "-b", "refunds")
    git(project_dir, "commit", "-q", "--allow-empty", "-m", "Start")

    def sync_both():
        steps = [memory.sync, lambda: old.run("memory.sync()")]
        first, second = steps if merger == "old" else steps[::-1]
        for step in (first, second, first):
            step()
        assert_alike()

    def assert_alike():
        for scope in scopes.SYNCED:
            assert files(old.root(scope)) == files(memory.path(scope))
            assert_sound(old.root(scope))
            assert_sound(memory.path(scope))

    keys = {"cues": ["安装依赖"], "paths": ["web/**"], "expires": "2999-01-31"}
    for name in ("packages", "tagged", "moved"):
        memory.write(name, f"Use pnpm for {name}.\n", **keys)
    memory.write("style", "Answer briefly.\n", "global", cues=["tone"])
    memory.write("leak", "The door code is zephyr.\n")
    memory.daily("Droped RabbitMQ.")
    for turn in range(TURNS):
        asked = capture.Turn("qwen", "long", str(turn), f"Is port {turn} free?", f"Port {turn} is.")
        capture.end_turn(memory.project, asked)
    memory.flush()
    for scope in scopes.SYNCED:
        memory.sync(remote, scope, branch=scope)
    old.run(f"for scope in {scopes.SYNCED}: memory.sync({remote!r}, scope, branch=scope)")
    assert_alike()
    assert len(files(old.root("archive"))) == 2
    first, last = (memory.search(f"Is port {n} free?", "archive")[0].id for n in (0, TURNS - 1))

    old.run(f"""
assert memory.search("port {TURNS - 1}", "archive")[0].id == {last!r}
memory.write("packages", "Never npm.", append=True)
memory.write("tagged", None, tags=["tools"])
memory.move("moved", "tools/moved")
memory.daily("Added Redis.")
memory.update_profile("work", add="Runs billing")
memory.correct({first!r}, answer="Port 0 is reserved.")
""")
    memory.write("packages", None, cues=["add a dependency"], append=True)
    memory.write("tagged", None, cues=["which tool"], append=True)
    memory.write("style", "Use English.", "global", append=True)
    memory.change_daily("Droped RabbitMQ.", "Dropped RabbitMQ.")
    capture.end_turn(memory.project, capture.Turn("qwen", "long", "x", "And 8443?", "Taken."))
    memory.flush()
    sync_both()

    notes = files(memory.path())
    # The previous release cannot join two changes to one front matter, so it keeps both versions.
    copies = [path for path in notes if ".conflict-" in path]
    assert [path.partition(".")[0] for path in copies] == ["tagged"] * (merger == "old")
    for path in ("packages.md", "tagged.md", "tools/moved.md"):
        assert all(text in notes[path] for text in ("安装依赖", "web/**", "2999-01-31", "pnpm"))
    assert "Never npm." in notes["packages.md"] and "add a dependency" in notes["packages.md"]
    tagged = "".join(notes[path] for path in ("tagged.md", *copies))
    assert "tools" in tagged and "which tool" in tagged
    log = "".join(text for path, text in notes.items() if path[0].isdigit())
    assert "Dropped RabbitMQ." in log and "Added Redis." in log and "Droped" not in log
    assert memory.profile().sections["工作背景"] == ["Runs billing"]
    assert "Use English." in memory.read("style") and "tone" in memory.read("style")
    assert memory.counts("archive").exchanges == TURNS + 1
    corrected = memory.exchange(first)
    assert (corrected.answer, corrected.branch) == ("Port 0 is reserved.", "refunds")
    assert corrected.commit and git(project_dir, "rev-parse", "HEAD").startswith(corrected.commit)
    assert int(old.run("print(memory.counts('archive').exchanges)")) == TURNS + 1

    # The machine that merges has a change of its own, to apply on top of the other's purge.
    if merger == "old":
        memory.purge("leak")
        old.run("memory.write('later', 'Written meanwhile.')")
    else:
        old.run("memory.purge('leak')")
        memory.write("later", "Written meanwhile.")
    sync_both()
    assert memory.read("later").strip() == "Written meanwhile."
    for root in (memory.path(), old.root("project")):
        assert "zephyr" not in git(root, "log", "--all", "-p")
