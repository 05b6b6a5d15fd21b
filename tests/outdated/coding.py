import itertools

from gitmem import worker
from gitmem.harness import events
from gitmem.home.project import Project
from tests.support import git


class Code:
    """A project's repository, and an agent's sessions in it."""

    def __init__(self, folder):
        self.dir, self._count = folder, itertools.count()

    def git(self, *args):
        return git(self.dir, *args).strip()

    def commit(self, files=None):
        for path, text in (files or {}).items():
            (self.dir / path).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / path).write_text(text, encoding="utf-8")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", f"change {next(self._count)}")
        return self.git("rev-parse", "HEAD")

    def session(self):
        return events.Session(Project(self.dir), "codex", f"s{next(self._count)}")

    def turn(self, question, answer):
        events.end_turn(self.session(), question=question, answer=answer, turn="1")
        self.work()

    def work(self):
        assert worker.drain(Project(self.dir).home, now=True).failed == ()

    def start(self):
        """A new session, once the worker has done what its start asked for."""
        events.start_session(session := self.session())
        self.work()
        return session

    def ask(self, prompt):
        return events.on_prompt(self.start(), prompt)
