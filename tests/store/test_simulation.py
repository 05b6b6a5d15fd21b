"""Machines with skewed clocks that work and sync at random. SEEDS=200 runs more of them."""

import os
import random
import re
import time
from contextlib import suppress

import pytest

from gitmem.errors import Conflict, NotFound, SyncError
from gitmem.formats import names, pointers
from tests.store.machines import Machine, bare, holders, settle, stored
from tests.support import git

pytestmark = pytest.mark.usefixtures("no_worker")

TOPICS = ("cache", "deploy", "部署/步骤", "style")
SEEDS = range(*map(int, os.environ.get("SEEDS", "2").split("-")))


def tokens(*texts):
    return {token for text in texts for token in re.findall(r"fact\d+z", text or "")}


class World:
    def __init__(self, seed, folder, monkeypatch):
        self.random = random.Random(seed)
        self.machines = [Machine(folder / str(n)) for n in range(self.random.randint(3, 5))]
        self.skews = [self.random.uniform(-3, 3) * 86400 for _ in self.machines]
        # A second remote is what lets merges cross.
        self.remotes = [bare(folder / "one.git"), bare(folder / "two.git")]
        self.skew, self.count = 0.0, 0
        self.written, self.removed, self.restored = set(), set(), set()
        # Renames among so few names keep meeting the limits in docs/sync.md, so half have none.
        self.moves, self.moved = [self.move] * (seed % 2), set()
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + self.skew)
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)

    def fact(self):
        self.count += 1
        return f"fact{self.count}z"

    def step(self):
        at = self.random.randrange(len(self.machines))
        machine, self.skew = self.machines[at], self.skews[at]
        if self.random.random() < 0.4:
            return self.sync(machine)
        before, named = self.said(machine), self.said(machine, copies=False)
        work = self.random.choice(
            [self.append] * 3
            + [self.edit, self.edit, self.forget, self.revert, self.profile, *self.moves]
        )
        places = self.places(machine)
        with suppress(Conflict, NotFound):
            work(machine, self.random.choice(TOPICS))
        after = self.said(machine)
        if self.moves:
            self.moved |= {fact for _, fact in self.places(machine) - places} & named
        self.restored |= (self.said(machine, copies=False) - named) & self.written
        self.written |= after
        self.removed |= before - after
        return None

    def said(self, machine, copies=True):
        found = machine.files()
        wanted = [p for p in found if p != names.INDEX and (copies or not names.conflict_of(p))]
        return tokens(*(found[path] for path in wanted))

    def places(self, machine):
        found = machine.files()
        return {(p, fact) for p in found if p != names.INDEX for fact in tokens(found[p])}

    def sync(self, machine):
        remote = self.remotes[self.random.random() < 0.25]
        pull, push = self.random.choice([(True, True)] * 3 + [(True, False), (False, True)])
        try:
            machine.sync(remote, pull=pull, push=push)
        except SyncError as error:
            assert not pull and "nothing was pushed" in str(error)

    def append(self, machine, topic):
        machine.put(topic, f"- {self.fact()}\n", append=True)

    def edit(self, machine, topic):
        lines = machine.read(topic, "global").splitlines(keepends=True)
        at = self.random.randrange(len(lines) + 1)
        new = [f"- {self.fact()}\n"] * (len(lines) < 2 or self.random.random() < 0.7)
        lines[at : at + self.random.randint(0, 1)] = new
        if self.random.random() < 0.5:
            machine.put(topic, "".join(lines))
        else:
            (machine.dir() / f"{topic}.md").write_text("".join(lines), encoding="utf-8")

    def forget(self, machine, topic):
        machine.forget(topic, "global")

    def move(self, machine, topic):
        if free := [name for name in TOPICS if f"{name}.md" not in machine.files()]:
            machine.move(topic, self.random.choice(free), scope="global")

    def revert(self, machine, _):
        ops = ["write", "forget", "move", "profile", "revert"]
        if commits := machine.log(scope="global", op=ops):
            # By number, since commit ids and their order in the log differ from run to run.
            machine.revert(commits[self.random.randrange(8) % len(commits)].id)

    def profile(self, machine, _):
        lines = machine.profile().sections["当前关注"]
        if lines and self.random.random() < 0.4:
            machine.update_profile("focus", remove=self.random.choice(lines))
        else:
            machine.update_profile("focus", add=self.fact())

    def returned(self):
        """Removed facts that are in a topic again. test_sync_renames.py covers renamed ones."""
        return (self.removed - self.restored - self.moved) & self.said(
            self.machines[0], copies=False
        )

    def converge(self):
        for machine in self.machines:
            machine.sync(self.remotes[0])
        return settle(*self.machines)


class Secrets:
    """Topics to be purged, which machines rename, join and commit behind gitmem's back.

    Each line of one holds its mark, and no other topic does.
    """

    def __init__(self, world, marks):
        self.world, self.random, self.marks = world, world.random, marks

    def line(self, mark):
        words = ("".join(self.random.choices("bcdfghjklmnpqrstvw", k=7)) for _ in range(3))
        return f"- {mark} {' '.join(words)}\n"

    def name(self):
        return "vault " + "".join(self.random.choices("ghjkmnpqrstvw", k=6))

    def paths(self, machine, mark):
        found = machine.files()
        return sorted(p for p in found if names.kind(p) == "topic" and mark in found[p])

    def purge(self, machine, mark):
        """By its newest name. Crossing renames can leave two topics: one must name the other."""
        added = git(machine.dir(), "log", f"-S{mark}", "--format=", "--name-only", "--", "vault*")
        path = [*self.paths(machine, mark), *added.splitlines()][0]
        while left := machine.purge(names.conflict_of(path) or path).left:
            assert holders(machine, mark)
            named = next(place for place in left if "vault" in place)
            path = os.path.basename(named.removesuffix(" (in history)"))
        assert holders(machine, mark) == []

    def step(self):
        machine, mark = self.random.choice(self.world.machines), self.random.choice(self.marks)
        if paths := self.paths(machine, mark):
            work = [self.append, self.rename, self.rename, self.move, self.duplicate]
            work += [self.commit, self.commit, self.stash, self.reset]
            self.random.choice(work)(machine, self.random.choice(paths), mark)

    def append(self, machine, path, mark):
        machine.put(path, self.line(mark), append=True)

    def rename(self, machine, path, mark):
        lines = (machine.dir() / path).read_text().splitlines(keepends=True)
        at = self.random.randrange(len(lines))
        lines[at : at + self.random.randint(0, 1)] = [self.line(mark)]
        (machine.dir() / path).unlink()
        (machine.dir() / f"{self.name()}.md").write_text("".join(lines))
        if self.random.random() < 0.5:
            self.commit(machine)
        else:
            machine.put("diary", f"- {self.name()}\n", append=True)

    def move(self, machine, path, _):
        machine.move(path, self.name(), "global")

    def duplicate(self, machine, path, _):
        text = machine.read(path, "global")
        machine.put(self.name(), text + "\n" * self.random.randint(0, 1))
        plan = machine.dedupe("global", dry_run=True).plan
        machine.dedupe("global", plan=[step for step in plan if step.name.startswith("vault")])

    def commit(self, machine, *_):
        """Every plain commit has the same author, time and message."""
        fact = self.world.fact()
        (machine.dir() / f"plain {fact}.md").write_text(f"{fact}\n")
        self.world.written.add(fact)
        git(machine.dir(), "add", "-A")
        git(machine.dir(), "commit", "-qm", "by hand")

    def stash(self, machine, path, mark):
        self.commit(machine)
        with (machine.dir() / path).open("a") as file:
            file.write(self.line(mark))
        git(machine.dir(), "stash", "-q")

    def reset(self, machine, path, mark):
        self.commit(machine)
        self.append(machine, path, mark)
        git(machine.dir(), "reset", "-q", "--hard", "HEAD~")


@pytest.mark.parametrize("seed", SEEDS)
def test_machines_converge_and_lose_nothing(seed, tmp_path, monkeypatch):
    world = World(seed, tmp_path, monkeypatch)
    for _ in range(90):
        world.step()
    found = world.converge()
    first = world.machines[0]
    assert world.written - world.removed <= world.said(first)
    assert not world.returned()
    assert not any("<<<<<<<" in text for text in found.values())
    assert {pointer.path for pointer in pointers.parse(found["MEMORY.md"])} <= set(found)
    head = first.head()
    settle(*world.machines)
    assert first.head() == head


@pytest.mark.parametrize("seed", SEEDS)
def test_a_purge_reaches_every_machine_amid_other_work(seed, tmp_path, monkeypatch):
    world = World(seed, tmp_path, monkeypatch)
    world.remotes[1] = world.remotes[0]
    purger = world.machines[0]
    for topic in TOPICS[:2]:
        purger.put(topic, "- the door code is tulip-7315\n")
    purger.update_profile("focus", add="changing tulip-7315")
    purger.put("vault", "- it opens with rose-2208\n")
    world.converge()
    for step in range(60):
        if step == 20:
            purger.purge(text="tulip-7315")
        elif step == 35:
            purger.purge("vault")
        elif step % 4 == 0:
            # A machine that has not heard of a purge goes on using what it erased.
            machine = world.random.choice(world.machines)
            if "tulip-7315" in machine.files().get("profile.md", ""):
                machine.put(world.random.choice(TOPICS), f"- {step} tulip-7315\n", append=True)
            if "vault.md" in machine.files():
                machine.put("vault", f"- {step} rose-2208\n")
        world.step()
    world.converge()
    assert world.written - world.removed <= world.said(purger)
    assert not world.returned()
    for text in ("tulip-7315", "rose-2208"):
        assert [place for machine in world.machines for place in holders(machine, text)] == []
        assert text.encode() not in stored(world.remotes[0], reachable=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_topic_is_purged_whatever_became_of_it_elsewhere(seed, tmp_path, monkeypatch):
    for who in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{who}_DATE", "1700000000 +0000")
    world = World(seed, tmp_path, monkeypatch)
    world.remotes[1] = world.remotes[0]
    secrets = Secrets(world, ["tulip", "daisy"])
    purger = world.machines[0]
    for mark in secrets.marks:
        purger.put(secrets.name(), "".join(secrets.line(mark) for _ in range(6)))
    world.converge()
    due = dict(zip(sorted(world.random.sample(range(10, 45), 2)), secrets.marks, strict=True))
    for step in range(50):
        if mark := due.get(step):
            secrets.purge(purger, mark)
        secrets.step()
        world.step()
    found = world.converge()
    assert world.written - world.removed <= world.said(purger)
    assert not world.returned()
    assert not any("«purged»" in text for text in found.values())
    for mark in secrets.marks:
        assert [place for machine in world.machines for place in holders(machine, mark)] == []
        assert mark.encode() not in stored(world.remotes[0], reachable=True)
