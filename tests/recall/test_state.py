import json

from gitmem.home import sessions
from gitmem.recall import intent
from gitmem.recall.state import Receipt, State


def test_a_thousand_turns_leave_a_bounded_state_that_knows_the_latest(project):
    state, sizes = State(), []
    for turn in range(1, 1001):
        for n in range(5):
            text = f"{turn} {n} " + "word " * 400
            state.receive(Receipt("project", "topic", f"{turn}-{n}.md", "v", (text,)))
            state.note_text(text)
        verdict = intent.Verdict("continue", "")
        state.subject = intent.subject_after(text, verdict, state.subject)
        if turn % 250 == 0:
            state.save(project, "s1")
            state = State.load(project, "s1")
            sizes.append(len(json.dumps(sessions.load(project, "s1", "recall"))))
    assert sizes[-1] <= 1.01 * sizes[1] < 350_000
    assert text in state.receipts["project:topic:1000-4.md"].lines
