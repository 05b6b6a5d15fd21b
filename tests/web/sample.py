"""Things to put in a store before a page is looked at."""

import json
from pathlib import Path

from gitmem import Memory, worker
from gitmem.archive import capture
from gitmem.formats import names
from tests.chat_server import ChatServer
from tests.learn.extracting import Learner, fact

HTML = (
    '"><script>window.ran = 1</script><img src=x onerror="window.ran = 1"></textarea>'
    "<b id=raw>bold</b>"
)
MARKDOWN = f"""\
{HTML}

<iframe src="http://127.0.0.1:1/frame"></iframe><style>body {{ display: none }}</style>

[script](javascript:window.ran=1) [disguised](JaVa&#83;cript:window.ran=1)
[data](data:text/html,hello) [bare](//127.0.0.1:1/bare) [page](export)
![remote](http://127.0.0.1:1/pixel.png) ![inline](data:image/png;base64,AAAA)

| Left | Right |
|:--|--:|
| {HTML} | 2 |

``` "><script>window.ran = 1</script>
{HTML}
```
"""


def other_project(memory, name="billing"):
    folder = Path(memory.project.dir).with_name(name)
    (folder / ".git").mkdir(parents=True)
    return Memory(folder)


def exchanges(memory, count):
    """Imports "Question 1" and on, a day apart from the 1st of January 2020."""
    start = 1577880000
    entries = [
        {
            "question": f"Question {n + 1}",
            "answer": f"Answer {n}",
            "time": (start + n * 86400) * 1000,
        }
        for n in range(count)
    ]
    path = Path(memory.project.dir).with_name("entries.json")
    path.write_text(json.dumps(entries), encoding="utf-8")
    memory.import_(path)


def captured(memory, question, answer, titles):
    history = [(title, 1600000000 + 60 * at) for at, title in enumerate(titles)]
    turn = capture.Turn("dsh", "s7", "1", question, answer, titles[-1], history)
    capture.end_turn(memory.project, turn)
    worker.flush(memory.project)
    return capture.exchange_id("s7", "1")


def extracted(memory, said, name, content, scope="project"):
    """The user says something, and a scripted model takes a fact from it."""
    with ChatServer([{}]) as model:
        learner = Learner(memory.project.dir, model)
        learner.say(said)
        learner.answer(fact(name, content, scope=scope))
        assert learner.memory.extract().kept
        worker.flush(learner.project)


def extracted_in_both(memory):
    """One extraction that writes `refunds` in the project and `style` in global memory."""
    rule, habit = "Refunds need two approvals.", "I always want short commit subjects."
    with ChatServer([{}]) as model:
        learner = Learner(memory.project.dir, model)
        learner.say(f"{rule} {habit}")
        learner.answer(fact("refunds", rule), fact("style", habit, scope="global"))
        assert len(learner.memory.extract().kept) == 2
        worker.flush(learner.project)


def conflict_copy(memory, name, text):
    path = names.conflict_path(f"{name}.md", text)
    Path(memory.project.root("project").dir, path).write_text(text, encoding="utf-8")
    return names.topic_name(path)


def every_page(memory, text):
    """Puts `text` wherever a store holds text, and gives the address of each page."""
    line = " ".join(text.split())[:300]
    memory.write("notes", "Before.\n")
    header = f"---\ntitle: {json.dumps(line)}\ntags: [{json.dumps(line[:40])}]\n---\n"
    writer = Memory(memory.project.dir, harness=line, session=line, model=line)
    rev = writer.write("notes", header + text).commits[0].id
    memory.daily(text)
    memory.update_profile("work", add=line)
    copy = conflict_copy(memory, "notes", f"Copy {text}")
    exchange = captured(memory, text, text, [f"First {line}", line])
    memory.correct(exchange, annotation=text)
    memory.add_exchange(text, text)
    extracted(
        memory, f"Refunds need two approvals. {line}", "refunds", "Refunds need two approvals."
    )
    return [
        "review",
        *("timeline", "timeline?scope=archive", "timeline?op=extract", f"commit?rev={rev}&index=1"),
        *(f"revert?rev={rev}", "notes", "notes?scope=global", "notes?q=script", "note?name=notes"),
        *(f"note?name=notes&at={rev}", "note?name=MEMORY", "edit", "edit?name=notes"),
        *(f"conflict?name={copy}", "profile", "profile?edit=work", "daily", "conversations"),
        *("conversations?scope=all&q=script", f"exchange?id={exchange}", "titles", "add"),
        *(f"exchange?id={exchange}&edit=1", "import", "dedupe", "clear", "status", "check"),
    ]
