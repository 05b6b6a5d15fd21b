"""Generated memory of a given size, and running gitmem on it."""

import json
import os
import shutil
import subprocess
import sysconfig
import time
import venv
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

import gitmem
from gitmem.formats import conversation, pointers
from gitmem.home import failures, queue
from tests.benchmarks import timing
from tests.benchmarks.prose import Writer
from tests.support import git

TURNS = 10  # in a conversation
COPIED = 50  # one text in so many is a reworded copy of the one before, for dedupe to find
START, YEARS_2 = 1_700_000_000, 2 * 365 * 86400


class Size(NamedTuple):
    name: str
    topics: int
    exchanges: int
    commits: int  # in the notes: one for each topic, and edits for the rest
    rounds: int = 21  # samples behind each median


USUAL = Size("usual", 300, 5000, 300)
LARGE = Size("large", 3000, 50_000, 3000)


def topic(number):
    writer = Writer(number - (number % COPIED == COPIED - 1))
    return f"# {writer.title()}\n\n{writer.lines(12)}\n" + "\nAs before.\n" * (
        number % COPIED == COPIED - 1
    )


def exchange(number, size):
    """Conversations share their subjects with the topics."""
    original = number - (number % COPIED == COPIED - 1)
    writer = Writer(original // TURNS % size.topics, original)
    moment = START + number * YEARS_2 // size.exchanges
    return conversation.Exchange(f"e{number}", moment, writer.question(), writer.lines(8))


class Store:
    """A project and a home of its own, in `folder`."""

    def __init__(self, folder, size):
        self.folder, self.size = Path(folder), size
        self.project_dir, self.home = self.folder / "project", self.folder / "home"
        self.project_dir.mkdir(parents=True, exist_ok=True)
        git(self.project_dir, "init", "-q")
        self.memory = gitmem.Memory(self.project_dir, self.home)
        self.python = bare_python(self.folder.parent / "python")

    def process(self, *command, stdin=""):
        env = {"HOME": str(self.folder), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        return timing.process(command, cwd=self.project_dir, env=env, stdin=stdin)

    def run(self, *arguments, stdin=""):
        """Run the `gitmem` program."""
        command = [self.python, "-P", "-m", "gitmem", "--home", self.home, *arguments]
        return self.process(*command, stdin=stdin)

    def json(self, *arguments, stdin=""):
        sample = self.run(*arguments, "--json", stdin=stdin)
        return sample._replace(result=json.loads(sample.result))

    def root(self, scope):
        return Path(self.memory.project.root(scope).dir)

    def settle(self):
        """Wait for the worker, which would slow the next sample. Nothing may have failed."""
        home, end = self.memory.project.home, time.monotonic() + 900
        while not queue.is_empty(home):
            assert time.monotonic() < end, "the worker did not finish"
            time.sleep(0.02)
        with FileLock(home.state("worker.lock")):
            assert not (failed := failures.recent(home)), failed


def bare_python(folder):
    """This Python and its packages without their `.pth` files, which would pad every baseline."""
    if not folder.exists():
        venv.create(folder, symlinks=True)
        paths = [Path(gitmem.__file__).parents[1], sysconfig.get_path("purelib")]
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
        (packages / "gitmem.pth").write_text("\n".join(map(str, paths)), encoding="utf-8")
    return folder / "bin" / "python"


def built(parent, size):
    """The store of this size in `parent`, which is made unless an earlier run left it there."""
    folder = Path(parent) / size.name
    if (folder / "built").exists():
        return Store(folder, size)
    shutil.rmtree(folder, ignore_errors=True)
    store = Store(folder, size)
    # Most homes have a settings file. This one keeps a hook from giving up on a busy machine.
    store.memory.configure("hook_timeout_ms", 60_000)
    store.memory.update_profile("work", add=Writer(1).lines(10).splitlines())
    store.memory.daily(Writer(2).question())
    _replay(store.root("project"), _writes(size))
    if size.exchanges:
        store.memory.add_exchange("Which store is this?", "A generated one.")
        _replay(store.root("archive"), _captures(size))
    store.run("flush")
    (folder / "built").touch()
    return store


def _writes(size):
    texts, index = [], pointers.HEADING + "\n\n"
    for number in range(size.commits):
        at = number % size.topics
        path = f"topic-{at}.md"
        if number < size.topics:
            texts.append(topic(number))
            index += pointers.derive(path, texts[at]) + "\n"
            yield "write", {path: texts[at], "MEMORY.md": index}
        else:
            texts[at] += Writer(at, number).lines(1) + "\n"
            yield "write", {path: texts[at]}


def _captures(size):
    """Four fifths arrive in one import, and the rest with a commit a turn."""
    imported = {}
    for first in range(0, size.exchanges, TURNS):
        turns = tuple(exchange(number, size) for number in range(first, first + TURNS))
        path = conversation.path(f"s{first}", turns[0].time)

        def text(count, first=first, turns=turns):
            said = conversation.Conversation(f"s{first}", "codex", (), turns[:count])
            return conversation.render(said)

        if first < size.exchanges * 0.8:
            imported[path] = text(TURNS)
            continue
        if imported:
            yield "import", imported
            imported = {}
        yield from (("capture", {path: text(count + 1)}) for count in range(TURNS))


def _replay(root, changes):
    """Commit through `git fast-import`: thousands of durable writes would take too long."""

    def data(text):
        return b"data %d\n%b\n" % (len(text.encode()), text.encode())

    command = ["git", "-C", root, "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as importer:
        write = importer.stdin.write
        for number, (op, files) in enumerate(changes):
            write(b"commit refs/heads/main\ncommitter gitmem <gitmem@localhost> ")
            write(b"%d +0000\n" % time.time())
            trailers = f"Gitmem-Op: {op}\nGitmem-Change: {os.urandom(8).hex()}\n"
            write(data(f"{op}: {next(iter(files)).removesuffix('.md')}\n\n{trailers}"))
            write(b"from refs/heads/main^0\n" * (number == 0))
            for path, text in files.items():
                write(b"M 100644 inline %b\n%b" % (path.encode(), data(text)))
    assert importer.returncode == 0
    git(root, "reset", "-q", "--hard")
