import os
import time

import pytest

from gitmem.formats import conversation
from gitmem.formats.conversation import Conversation, Exchange, Title
from gitmem.home.project import Project
from gitmem.recall import inject
from gitmem.store.history.message import Actor
from gitmem.store.write.transaction import transact


@pytest.fixture
def put(project):
    """Writes a file into a root as an editor would, dated `days` ago."""

    def write(path, text, scope="project", days=0):
        place = os.path.join(project.root(scope).dir, path)
        os.makedirs(os.path.dirname(place), exist_ok=True)
        with open(place, "w", encoding="utf-8", newline="") as file:
            file.write(text)
        if days:
            os.utime(place, (time.time() - days * 86400,) * 2)

    return write


@pytest.fixture
def commit(project):
    """Commits files by their paths, None deleting one, and returns the commit."""

    def change(op, files, scope="project", trailers=()):
        def edit(draft):
            for path, text in files.items():
                draft.delete(path) if text is None else draft.write(path, text)
            draft.trailers += trailers

        return transact(project.root(scope), Actor(project), op, edit).commits[0]

    return change


@pytest.fixture
def talk(commit):
    """Commits a conversation of (id, days ago, question, answer) to the archive."""

    def write(session, *exchanges, titles=()):
        now = time.time()
        said = tuple(Exchange(id, now - days * 86400, q, a) for id, days, q, a in exchanges)
        named = tuple(Title(title, at) for at, title in enumerate(titles, 1_700_000_000))
        text = conversation.render(Conversation(session, "dsh", named, said))
        commit("capture", {conversation.path(session, now): text}, "archive")

    return write


@pytest.fixture
def ask(project):
    """Gives a prompt to a session, with `settings` over the defaults."""

    def prompt(text, session="s1", settings=None, **options):
        tuned = Project(project.dir, overrides=settings)
        return inject.relevant(tuned, session, text, **options)

    return prompt
