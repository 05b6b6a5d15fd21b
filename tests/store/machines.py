"""Several machines in one test: each has a home and a clone of one project."""

import subprocess
from pathlib import Path

from gitmem import Memory
from tests.support import assert_sound, files, git


class Machine(Memory):
    def __init__(self, folder, origin="git@example.com:team/shop.git"):
        self.folder = Path(folder)
        (self.folder / "shop").mkdir(parents=True)
        git(self.folder / "shop", "init", "-q", "--template=")
        if origin:
            git(self.folder / "shop", "remote", "add", "origin", origin)
        super().__init__(self.folder / "shop", self.folder / "home")

    def dir(self, scope="global"):
        return Path(self.project.root(scope).dir)

    def files(self, scope="global"):
        return files(self.dir(scope))

    def head(self, scope="global"):
        return self.project.root(scope).head()

    def put(self, topic, text, **more):
        return self.write(topic, text, "global", **more)

    def sync(self, url=None, *more, **named):
        return super().sync(url and str(url), *more, **named)


def bare(path):
    git(path.parent, "init", "-q", "--bare", "--template=", path)
    return path


def clone(remote, path):
    git(path.parent, "clone", "-q", "--template=", "-b", "main", remote, path)
    return path


def push_all(plain, subject="by hand"):
    git(plain, "add", "-Af")
    git(plain, "commit", "-qm", subject)
    git(plain, "push", "-q")


def settle(*machines, scope="global"):
    """One round to send and one to receive, after which all must be at one sound commit."""
    for machine in (*machines, *machines[:-1]):
        machine.sync()
    for machine in machines:
        assert machine.head(scope) == machines[0].head(scope)
        assert machine.files(scope) == machines[0].files(scope)
        assert_sound(machine.dir(scope))
    return machines[0].files(scope)


def stored(repository, *, reachable=False):
    """The bytes of every Git object there."""
    command = ["git", "-C", str(repository), "cat-file", "--batch"]
    listed = git(repository, "rev-list", "--objects", "--no-object-names", "--all").encode()
    command += [] if reachable else ["--batch-all-objects"]
    return subprocess.run(command, input=listed, capture_output=True, check=True).stdout


def holders(machine, text):
    """The files and repositories of a machine in which a text can still be found."""
    found = [path for path in machine.folder.rglob("*") if path.is_file()]
    found = [path for path in found if text.encode() in path.read_bytes() or text in path.name]
    roots = [root.dir for root in machine.project.roots() if root.head()]
    return found + [root for root in roots if text.encode() in stored(root)]
