"""One of each kind of change. A scenario prepares a memory and returns the change to make."""

import json
import shutil

from gitmem import GitmemError, Memory, worker
from gitmem.archive import capture
from gitmem.learn import extraction
from gitmem.store.history.message import Actor
from gitmem.store.write import upkeep
from tests.support import FIXTURES, git

SCENARIOS = {}


def scenario(prepare):
    SCENARIOS[prepare.__name__] = prepare
    return prepare


def seeded(memory):
    memory.write("port", "The API listens on 8080.\n")
    return memory.write("infra/queue", "Jobs run on RabbitMQ.\n").commits[0]


@scenario
def first_write(memory, folder):
    return lambda: memory.write("port", "The API listens on 8080.\n")


@scenario
def write(memory, folder):
    seeded(memory)
    (folder / "shop" / ".dsh" / "memory" / "typed.md").write_text("Typed in an editor.\n")
    return lambda: memory.write("port", "The API listens on 9090.\n")


@scenario
def forget(memory, folder):
    seeded(memory)
    return lambda: memory.forget("infra/queue")


@scenario
def profile(memory, folder):
    memory.update_profile("work", add="Backend")
    return lambda: memory.update_profile("focus", add="Latency")


@scenario
def promotion(memory, folder):
    seeded(memory)
    memory.write("style", "Use ruff.\n", "global")
    return lambda: memory.move("port", to="global")


@scenario
def revert(memory, folder):
    commit = seeded(memory)
    memory.write("later", "Written afterwards.\n")
    return lambda: memory.revert(commit.id)


@scenario
def adoption(memory, folder):
    shutil.copytree(FIXTURES / "dsh-plugin-memory" / "dsh-home", folder / "home")
    return lambda: memory.write("new", "The first by gitmem.\n", "global")


@scenario
def import_(memory, folder):
    items = [{"question": f"Q{n}", "answer": f"A{n}", "time": 1788423150120 + n} for n in range(3)]
    (folder / "export.json").write_text(json.dumps(items))
    memory.add_exchange("Earlier?", "Yes.", time="2026-01-05")
    return lambda: memory.import_(folder / "export.json")


@scenario
def capture_(memory, folder):
    memory.add_exchange("Earlier?", "Yes.", time="2026-01-05")
    capture.end_turn(memory.project, capture.Turn("codex", "s1", "t1", "Which port?", "8080."))

    def drain():
        if failed := worker.drain(memory.project.home, now=True).failed:
            raise GitmemError(failed[0])

    return drain


class Model:
    name = "scripted"

    def complete(self, *prompt, **options):
        said = "I always deploy with Helm charts on Tuesdays"
        topic = {"scope": "project", "name": "deploy", "summary": "Helm", "content": said}
        line = {"section": "work", "line": "Maintains the billing service"}
        return json.dumps(
            {
                "topics": [topic | {"quote": said}],
                "profile": [line | {"quote": "I maintain the billing service"}],
            }
        )


@scenario
def extraction_(memory, folder):
    seeded(memory)
    memory.update_profile("focus", add="Latency")
    memory.configure("enable_capture", False)
    memory.configure("llm.provider", "harness")
    said = "I always deploy with Helm charts on Tuesdays, and I maintain the billing service."
    capture.end_turn(memory.project, capture.Turn("dsh", "s1", "t1", said, "Noted."))
    return lambda: extraction.extract(Actor(memory.project, "dsh"), hosted=Model())


@scenario
def merge(memory, folder):
    git(folder, "init", "-q", "--bare", "--template=", "remote.git")
    (folder / "elsewhere").mkdir()
    other = Memory(folder / "elsewhere", folder / "other-home")
    memory.write("style", "Use ruff.\n", "global")
    memory.sync(str(folder / "remote.git"))
    other.sync(str(folder / "remote.git"))
    other.write("style", "Use mypy.\n", "global", append=True)
    other.sync()
    memory.write("editor", "Helix.\n", "global")
    return lambda: memory.sync(push=False)


@scenario
def purge(memory, folder):
    seeded(memory)
    memory.write("later", "Written afterwards.\n")
    return lambda: memory.purge("infra/queue")


@scenario
def upkeep_(memory, folder):
    seeded(memory)
    return lambda: upkeep.pack(memory.project.root("project"))
