"""What the archive's tests share."""

from pathlib import Path

from gitmem import worker
from gitmem.archive import capture
from gitmem.formats import conversation
from tests.support import FIXTURES, files, git

KEY = "sk-" + "a1B2c3D4" * 5
OLD_PROJECT = FIXTURES / "dsh-memory-db" / "project"
MEMORY_JSON = OLD_PROJECT / ".dsh" / "memory-db" / "memory.json"
EXPORT = FIXTURES / "dsh-memory-db" / "memory-db-export-2026-09-10T01-02-03-456Z.json"


def turn(project, number, question="Which queue?", answer="PostgreSQL.", session="s1", **more):
    capture.end_turn(project, capture.Turn("dsh", session, str(number), question, answer, **more))
    return capture.exchange_id(session, str(number))


def drain(project):
    assert worker.drain(project.home, now=True).failed == ()


def talks(project):
    drain(project)
    return [conversation.parse(text) for _, text in sorted(files(folder(project)).items())]


def said(project):
    every = sorted((it for talk in talks(project) for it in talk.exchanges), key=lambda it: it.time)
    return [(it.question, it.answer) for it in every]


def folder(project):
    return Path(project.root("archive").dir)


def commits(project):
    return git(folder(project), "log", "--format=%s").splitlines()


def everything_on_disk(project):
    places = (path for top in (project.home.dir, project.dir) for path in Path(top).rglob("*"))
    return b"".join(path.read_bytes() for path in places if path.is_file())
