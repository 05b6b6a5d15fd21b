"""A project with a scripted model, for the tests of extraction."""

import itertools

from gitmem import Memory
from gitmem.archive import capture

_TURNS = itertools.count()


def fact(name, content, quote=None, scope="project", **more):
    return {"scope": scope, "name": name, "content": content, "quote": quote or content, **more}


def bullet(line, quote=None, section="work", **more):
    return {"section": section, "line": line, "quote": quote or line, **more}


class Learner:
    def __init__(self, project_dir, server, home=None, **settings):
        self.server = server
        self.memory = Memory(project_dir, home, settings=server.settings | settings)
        self.project = self.memory.project

    def say(self, question, answer="Noted, thank you.", session="s1", harness="codex"):
        """End a turn as a hook does, and return its exchange's id."""
        turn = str(next(_TURNS))
        capture.end_turn(self.project, capture.Turn(harness, session, turn, question, answer))
        return capture.exchange_id(session, turn)

    def answer(self, *items):
        topics = [item for item in items if "name" in item]
        self.server.script = [{"topics": topics, "profile": [i for i in items if i not in topics]}]

    def learn(self, *items, session="s1"):
        """The user says each item's quote, and the model answers with the items."""
        self.say("\n".join(item["quote"] for item in items), session=session)
        self.answer(*items)
        return self.memory.extract()

    def reasons(self, *items):
        result = self.learn(*items)
        assert not result.kept and not result.change.changed
        return " | ".join(dropped.reason for dropped in result.dropped)
