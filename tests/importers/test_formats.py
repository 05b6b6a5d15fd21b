"""Each harness's files, with what real ones hold."""

import json

import pytest

from gitmem.archive import capture
from gitmem.archive.filters import FROM_PAGE
from gitmem.formats import topic
from gitmem.harness import registry
from gitmem.importers.batch import ALREADY_THERE, NO_TURNS
from gitmem.importers.transcript import zstd
from tests.archive.archived import said, talks, turn
from tests.importers.stored import claude_rows, fixture_in, opencode_database, put
from tests.support import FIXTURES

pytestmark = pytest.mark.usefixtures("no_worker")

PORT = "The server uses port 4100."
PORTS = [("Which port does the server use?", PORT), ("Which port again?", PORT)]
GEMINI = [
    ("Which package manager do we use?", "This project uses pnpm."),
    ("And the test runner?", "Mock answer 3."),
]


@pytest.mark.parametrize(
    ("harness", "turns"), [("gemini-cli", GEMINI), ("qwen-code", PORTS), ("copilot-cli", PORTS)]
)
def test_a_captured_transcript_saved_on_windows(memory, project, harness, turns):
    text = (FIXTURES / harness / "headless.transcript.jsonl").read_text("utf-8")
    result = memory.import_(put("a.JSONL", "\ufeff" + text.replace("\n", "\r\n")))
    assert (said(project), result.skipped) == (turns, ())


@pytest.mark.parametrize("is_committed", [True, False])
def test_turns_that_a_hook_stored_under_other_ids_are_known(memory, project, is_committed):
    lines = (FIXTURES / "gemini-cli/headless.hooks.jsonl").read_bytes().splitlines()
    events = (registry.adapter("gemini").parse(json.loads(line)) for line in lines)
    first = next(event for event in events if event and event.step == "answer")
    turn(project, first.turn, first.prompt, first.answer, first.session)
    if is_committed:
        talks(project)
    result = memory.import_(FIXTURES / "gemini-cli/headless.transcript.jsonl")
    assert (result.added, len(said(project))) == (1, 2)


def test_a_repeated_question_is_matched_once_and_a_corrected_one_by_its_time(memory, project):
    rows = claude_rows("s", "go on", "Done.", "go on", "Done.", "Which port?", "4173")
    for minute, question, answer in ((3, "go on", "Done."), (5, "[purged]", "4173")):
        time = 1751364000.2 + 60 * minute
        exchange = {"id": f"hook{minute}", "time": time, "question": question, "answer": answer}
        capture._queue(project, {"session": "s", "titles": [], "exchange": exchange})
    assert memory.import_(put("s.jsonl", rows)).added == 1
    assert [question for question, _ in said(project)] == ["go on", "go on", "[purged]"]


def test_an_older_geminis_session_with_an_empty_answer_and_a_page(memory, project):
    page = "Version 9 drops the old database driver."
    call = {"name": "web_fetch", "result": [{"functionResponse": {"response": {"output": page}}}]}
    messages = [
        {"type": "user", "content": "What is new?"},
        {"type": "gemini", "content": "[no response text]"},
        {"type": "info", "content": "Request cancelled."},
        {"type": "user", "content": "继续\n--- Content from referenced files ---\nsecret.txt"},
        {"type": "gemini", "content": "Looking.", "toolCalls": [call]},
        {"type": "gemini", "content": f"Upgrade later. {page}"},
    ]
    stamp = {"timestamp": "2025-10-01T10:00:00Z"}
    listed = [message | stamp | {"id": str(at)} for at, message in enumerate(messages)]
    session = {"sessionId": "g", "projectHash": "0", "summary": "News", "messages": listed}
    memory.import_(put("session-2025.json", json.dumps(session, indent=2)))
    assert said(project) == [("What is new?\n继续", f"Upgrade later. {FROM_PAGE}")]
    assert talks(project)[0].title == "News"


def test_a_dsh_log_keeps_what_comes_before_a_cut(memory, project):
    def events(number, question, reason):
        def text(words, kind):
            return {"content": [{"type": "text", "text": words}], "source": {"kind": kind}}

        return [
            ("turn/start", {"turn": number}),
            ("user/message", text(question, "user")),
            ("user/message", text("Current runtime context.", "runtime-context")),
            ("assistant/message", {"message": text(f"Answer {number}.", "model")}),
            ("turn/end", {"turn": number, "reason": {"kind": reason}}),
        ]

    log = events(1, "用哪个队列？", "error") + events(2, "go on", "completed")
    rows = [{"type": "session", "id": "s", "delegationDepth": 0}]
    rows += [{"type": kind, "time": 1788423150120, "data": data} for kind, data in log]
    frames = [zstd.compress(f"{json.dumps(row)}\n".encode()) for row in rows]
    result = memory.import_(put("session.jsonl.zstd", b"".join(frames) + frames[1][:-9]))
    assert said(project) == [("用哪个队列？\ngo on", "Answer 2.")]
    assert memory.exchanges()[0].id == capture.exchange_id("s", "2")
    assert result.skipped == (("session.jsonl.zstd, line 12", "it cannot be read"),)


def test_opencodes_database_gives_this_projects_sessions(memory, project, tmp_path):
    memory.import_(opencode_database("opencode.db", [project.dir, tmp_path]))
    [talk] = talks(project)
    assert (talk.session, talk.title, said(project)) == ("ses_0", "Server port", PORTS[:1])


def command(name, arguments="", *, built_in=False):
    tags = [f"<command-message>{name}</command-message>", f"<command-name>/{name}</command-name>"]
    return "\n".join(
        [*(tags[::-1] if built_in else tags), f"<command-args>{arguments}</command-args>"]
    )


def test_a_slash_command_that_reaches_the_model_is_a_turn(memory, project):
    prompts = [command("model", "opus", built_in=True), command("fix", "登录 <b>"), command("init")]
    rows = claude_rows("s", prompts[0], "", prompts[1], "Fixed.", prompts[2], "Written.")
    rows[1] |= {"type": "user", "message": {"content": "<local-command-stdout>Set</local-command-"}}
    rows += [row | {"isSidechain": True} for row in claude_rows("s", "Search", "Found", ids="x")]
    rows += claude_rows("s", command("plan", "the move", built_in=True), "A plan.", day=2, ids="y")
    assert memory.import_(put("s.jsonl", rows)).skipped == ()
    assert said(project) == [
        ("/fix 登录 <b>", "Fixed."),
        ("/init", "Written."),
        ("/plan the move", "A plan."),
    ]
    only_local = put("t.jsonl", [*rows[:2], *rows[6:8]])
    assert memory.import_(only_local).skipped == (("t.jsonl", NO_TURNS),)


@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_resumed_session_of_claude_code_1_adds_only_its_new_turns(memory, project, one_by_one):
    texts = ("Which queue?", "PostgreSQL.", "Which port?", "4173")
    title = {"type": "summary", "summary": "Queue choice", "leafUuid": "old-1"}
    repeated = claude_rows("new", *texts, day=3, ids="old")
    paths = [
        put("p/z.jsonl", claude_rows("old", *texts[:2])),
        put("p/a.jsonl", claude_rows("new", *texts, day=2, ids="old") + repeated),
        put("p/titles.jsonl", [title]),
    ]
    results = [memory.import_(path) for path in (paths if one_by_one else [paths[0].parent])]
    assert said(project) == [texts[:2], texts[2:]]
    [old] = (talk for talk in talks(project) if talk.session == "old")
    assert (old.title, len(old.exchanges)) == ("Queue choice", 1)
    assert ("titles.jsonl", NO_TURNS) in results[-1].skipped


@pytest.mark.parametrize("remark", ["", "Shall I start?"])
def test_codexs_plan_is_the_answer(memory, project, remark):
    def item(**fields):
        payload = {"type": "item_completed", "turn_id": "t", "item": fields}
        return {"timestamp": "2026-09-01T10:00:00Z", "type": "event_msg", "payload": payload}

    rows = [
        fixture_in(project.dir, "codex")[0],
        item(type="UserMessage", content="Plan the move"),
        item(type="AgentMessage", content="I have enough to plan."),
        item(type="Plan", text="# Plan\n1. Copy the rows\n"),
        item(type="AgentMessage", content=remark),
    ]
    memory.import_(put("rollout.jsonl", rows))
    assert said(project) == [("Plan the move", f"# Plan\n1. Copy the rows\n\n{remark}".strip())]


@pytest.mark.parametrize(
    ("header", "paths", "description", "pinned"),
    [
        ("description: \nglobs: *.ts,src/**\nalwaysApply: false", "*.ts src/**", "", False),
        (
            'globs: "*.{ts,tsx}, /app/[id]/**"\nDescription: 规则: 是',
            "*.{ts,tsx} app/[id]/**",
            "规则: 是",
            False,
        ),
        ("globs: ['**/*.py', \"a/*\"] # two\ndescription: 'It''s'", "**/*.py a/*", "It's", False),
        (
            'globs:\n  - **/*.go\n- "b\\*.md"\ndescription: >\n  Go\n  code',
            "**/*.go b/*.md",
            "Go code",
            False,
        ),
        ("globs: []\nalwaysApply: True", "", "", True),
        ("description:\nglobs:\n---\n---\nglobs: [Dd]ocs/*.[ch]", "[Dd]ocs/*.[ch]", "", False),
    ],
)
def test_a_cursor_rule_becomes_a_topic(memory, header, paths, description, pinned):
    rule = f"\ufeff---\n{header}\n---\n# Style\nUse tabs.\n".replace("\n", "\r\n")
    folder = put("rules/web/Style.MDC", rule).parents[1]
    assert [memory.import_(folder).added for _ in range(2)] == [1, 0]
    parsed = topic.parse(memory.read("web/Style"), "")
    assert (parsed.body, parsed.front_matter_error) == ("# Style\nUse tabs.\n", "")
    assert (list(parsed.paths), parsed.description) == (paths.split(), description)
    assert parsed.pinned == pinned


@pytest.mark.parametrize("was_cut_before", [False, True])
def test_what_does_not_fit_in_a_pointer_goes_to_its_topic(memory, was_cut_before):
    long = "Deploys need the flag; " * 8 + "never on Fridays."
    index = f"- [Old](a.md) — ask Ops first\n- [Deploys](a.md) — {long}\n- [B](b.md) — {long}\n"
    put("notes/a.md", "# Deploys\n")
    put("notes/b.md", f"{long}\n")
    if was_cut_before:
        memory.write("a", "# Deploys\n")
    folder = put("notes/MEMORY.md", index).parent
    assert "end of 1 topic" in memory.import_(folder).change.warnings[0]
    assert memory.read("a") == f"# Deploys\n\nOld\n\nask Ops first\n\n{long}\n"
    assert memory.read("b") == f"{long}\n"
    assert {reason for _, reason in memory.import_(folder).skipped} == {ALREADY_THERE}
