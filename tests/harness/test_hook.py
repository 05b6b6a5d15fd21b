"""`gitmem hook` as a process, on the payloads that the real harnesses send."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gitmem import worker
from gitmem.harness import events, registry
from gitmem.harness.hook import MAX_PAYLOAD_BYTES
from gitmem.harness.steps import current_session
from gitmem.home import NESTED, config, failures, queue, sessions
from gitmem.search import index

FIXTURES = Path(__file__).parents[1] / "fixtures"
FACT = "The package manager is pnpm, never npm."
QUESTION = "Which package manager do we use?"
HOOK = [sys.executable, "-P", "-m", "gitmem", "hook"]


@pytest.fixture(autouse=True)
def patient(project):
    """A busy test machine must not look like a hook that hangs."""
    config.change(project, "hook_timeout_ms", 60_000)
    yield
    worker.drain(project.home, now=True)


@pytest.fixture
def hook(project_dir):
    """Sends one event, and returns the hook's output."""

    def send(harness, name, *, env=None, python=(), **fields):
        payload = {"hook_event_name": name, "session_id": "s", "cwd": str(project_dir), **fields}
        done = subprocess.run(
            [HOOK[0], *python, *HOOK[1:], harness],
            input=json.dumps(payload, ensure_ascii=False).encode("utf-8", "backslashreplace"),
            capture_output=True,
            env=os.environ | (env or {}),
        )
        assert done.returncode == 0
        send.stderr = done.stderr.decode()
        assert python or not send.stderr
        return json.loads(done.stdout or "{}")

    return send


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def logged(project):
    return [failure.message for failure in failures.recent(project.home)]


def replay(hook, project, harness, name):
    """Send a captured session's events. Returns each with its context."""
    sent = []
    for line in (FIXTURES / name).read_text(encoding="utf-8").splitlines():
        payload = json.loads(line) | {"cwd": project.dir}
        event = payload.pop("hook_event_name")
        if event in ("PreCompress", "PreCompact", "PostCompact", "SubagentStart", "PostToolUse"):
            continue
        output = hook(harness, event, **payload)
        assert not output or output["hookSpecificOutput"]["hookEventName"] == event
        sent.append((payload.get("source") or payload.get("prompt") or event, context(output)))
    assert logged(project) == []
    return sent


def archived(project):
    worker.drain(project.home, now=True)
    found = index.exchanges(project.root("archive"))
    return sorted((exchange.question, exchange.answer) for exchange in found)


def test_a_claude_code_session(hook, memory, project):
    memory.write("tooling", f"# Tooling\n\nNotes.\n\n{FACT}")
    sent = replay(hook, project, "claude-code", "claude-code/interactive.hooks.jsonl")
    given = {step: text for step, text in sent if text}
    assert list(given) == ["startup", QUESTION, "compact"]
    assert "(tooling.md)" in given["startup"] and "(tooling.md)" in given["compact"]
    assert FACT in given[QUESTION]
    assert archived(project) == [
        ("And the test runner?", "We use pytest."),
        ("Slow question\nRun the slow check\nAlso mention the linter", "Done with both."),
        ("This one fails", "[no answer: the turn was interrupted or failed]"),
        (QUESTION, "Install with pnpm install."),
    ]
    assert (
        "Package manager chat" in next(Path(project.root("archive").dir).glob("*/*.md")).read_text()
    )


def test_a_subagent_s_notice_gets_nothing_and_is_not_captured(hook, memory, project):
    memory.write("lint", "We lint with ruff.")
    lines = (FIXTURES / "claude-code/headless-subagent.hooks.jsonl").read_text().splitlines()
    notice = next(at for at, line in enumerate(lines) if "<task-notification>" in line)
    for line in lines[notice - 1 : notice + 2]:
        payload = json.loads(line) | {"cwd": project.dir}
        assert hook("claude-code", payload.pop("hook_event_name"), **payload) == {}
    assert archived(project) == []


def test_a_codex_session(hook, memory, project):
    memory.write("tooling", f"# Tooling\n\nNotes.\n\n{FACT}")
    sent = replay(hook, project, "codex", "codex/interactive.hooks.jsonl")
    assert [step for step, text in sent if text] == ["startup", QUESTION, "compact"]
    assert archived(project) == [
        ("And the test runner?", "Mock answer 9."),
        ("Slow question\nWhich linter?", "Mock answer 6."),
        (QUESTION, "This project uses pnpm."),
    ]


def test_a_gemini_session_gets_its_entry_with_the_first_prompt(hook, memory, project):
    memory.write("tooling", f"# Tooling\n\nNotes.\n\n{FACT}")
    sent = replay(hook, project, "gemini", "gemini-cli/headless.hooks.jsonl")
    [(prompt, given)] = [(step, text) for step, text in sent if text]
    assert prompt.endswith(QUESTION)
    assert "(tooling.md)" in given and FACT in given
    assert archived(project) == [
        ("And the test runner?", "Mock answer 3."),
        (QUESTION, "Let me check.\nThis project uses pnpm."),
    ]


def test_gemini_gets_the_entry_again_once_its_context_has_shrunk(hook, memory, tmp_path):
    memory.write("tooling", FACT)
    transcript, given = tmp_path / "transcript", []
    for used in (50_000, 90_000, 20_000):
        transcript.write_text(json.dumps({"tokens": {"total": used}}))
        given.append(hook("gemini", "BeforeAgent", prompt="ok", transcript_path=str(transcript)))
    assert ["(tooling.md)" in context(output) for output in given] == [True, False, True]


def test_a_full_window_leaves_no_budget(hook, memory, tmp_path):
    memory.write("tooling", f"# Tooling\n\nNotes.\n\n{FACT}")
    transcript, given = tmp_path / "transcript", []
    for used in (95_000, 5_000):
        session = {"session_id": str(used)}
        hook("claude-code", "Stop", context_window={"context_window_size": 100_000}, **session)
        reply = {"type": "assistant", "message": {"model": "m", "usage": {"input_tokens": used}}}
        transcript.write_text(json.dumps(reply))
        fields = {"prompt": QUESTION, "transcript_path": str(transcript), **session}
        given.append(FACT in context(hook("claude-code", "UserPromptSubmit", **fields)))
    assert given == [False, True]


@pytest.mark.parametrize("harness", ["claude-code", "codex"])
def test_output_fits_the_limit_by_leaving_out_whole_parts(harness, hook, project):
    root = Path(project.root("project").dir)
    root.mkdir(parents=True)
    for number in range(90):
        text = f"# 缓存策略 {number}\n\n" + "缓存策略使用 Redis，过期时间五分钟。😀" * 40
        (root / f"缓存{number}.md").write_text(text, encoding="utf-8")
    index.refresh(project.root("project"))
    text = context(hook(harness, "UserPromptSubmit", prompt="我们的缓存策略是什么？"))
    limit = registry.adapter(harness).limit
    assert limit.size * 0.8 < limit.measure(text) <= limit.size
    assert text.endswith("</gitmem-context>")


@pytest.mark.parametrize(
    ("harness", "data", "cause"),
    [
        ("codex", b"", "empty"),
        ("codex", b"\xff\x00 garbage }", "not a JSON object"),
        ("codex", b"[1]", "not a JSON object"),
        ("codex", b'{"hook_event_name": 3}', "names no event"),
        (
            "codex",
            b'{"hook_event_name": "Stop", "session_id": "s", "cwd": "/no/x"}',
            "not a folder",
        ),
        ("codex", b'{"prompt": "' + b"x" * MAX_PAYLOAD_BYTES, "limit of 16 MiB"),
        ("emacs", b"{}", "no hook for 'emacs'"),
    ],
    ids=["empty", "garbage", "list", "no-event", "no-folder", "huge", "harness"],
)
def test_bad_input_is_logged_and_never_fails(harness, data, cause, project):
    done = subprocess.run([*HOOK, harness], input=data, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    [message] = logged(project)
    assert cause in message


@pytest.mark.parametrize("whole", [True, False])
def test_a_hook_ends_although_stdin_stays_open(whole, project):
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": project.dir})
    with subprocess.Popen([*HOOK, "codex"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdin.write(payload.encode()[: None if whole else 20])
        run.stdin.flush()
        assert run.wait(60) == 0
        assert bool(run.stdout.read()) == whole
    assert [message[:7] for message in logged(project)] == ([] if whole else ["Gave up"])


@pytest.mark.skipif(os.name == "nt", reason="blocks the hook with a POSIX named pipe")
def test_a_hook_that_is_stuck_gives_up_at_the_configured_time(hook, project):
    config.change(project, "hook_timeout_ms", 300)
    Path(project.state()).mkdir(parents=True, exist_ok=True)
    os.mkfifo(project.state("news.json"))  # reading it never returns
    assert hook("codex", "SessionStart") == {}
    assert logged(project)[0].startswith("Gave up after 0.3 s")


def test_a_search_that_is_late_does_not_cost_the_session_its_entry(hook, memory, project):
    memory.write("tooling", FACT)
    late = (
        "import time; from gitmem.harness import hook; from gitmem.recall import inject\n"
        "def stall(*args, **options): time.monotonic = lambda: float('inf'); time.sleep(60)\n"
        "inject.relevant = stall; hook.main('gemini', None, None)"
    )
    assert "(tooling.md)" in context(hook("gemini", "BeforeAgent", python=("-c", late), prompt="?"))
    assert "Gave up" in logged(project)[0]


def test_memory_arrives_despite_a_damaged_index_a_lock_and_an_ascii_locale(hook, memory, project):
    memory.write("缓存", "# 缓存\n\n说明。\n\n缓存策略使用 Redis。")
    memory.search("缓存")
    root = project.root("project")
    for cache in Path(root.cache_dir).iterdir():
        cache.write_bytes(b"damaged" * 1000)
    Path(root.git_dir, "index.lock").touch()
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = hook("codex", "UserPromptSubmit", prompt="缓存策略是什么\ud83d", env=env)
    assert "缓存策略使用 Redis。" in context(output)
    Path(root.git_dir, "index.lock").unlink()


def test_memory_arrives_when_no_state_can_be_written(hook, memory, project):
    memory.write("tooling", f"# Tooling\n\nNotes.\n\n{FACT}")
    for name in ("cache", "projects"):
        shutil.rmtree(project.home.state(name), ignore_errors=True)
        Path(project.home.state(name)).touch()
    output = hook("codex", "UserPromptSubmit", prompt=QUESTION, turn_id="1")
    assert FACT in context(output)
    for name in ("cache", "projects"):
        Path(project.home.state(name)).unlink()


@pytest.mark.parametrize("how", ["disabled", "nested"])
def test_nothing_is_injected_or_kept(how, hook, memory, project, home):
    memory.write("tooling", FACT)
    config.change(project, "enabled", how != "disabled", "project")
    env = {NESTED: "1"} if how == "nested" else {}
    before = sorted(home.rglob("*.json"))
    fields = {"prompt": QUESTION, "last_assistant_message": "pnpm", "turn_id": "1"}
    for event in ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"):
        assert hook("codex", event, env=env, **fields) == {}
    assert sorted(home.rglob("*.json")) == before
    assert archived(project) == []


def test_claude_code_s_project_is_where_it_started(hook, memory, project, tmp_path):
    memory.write("tooling", FACT)
    env = {"CLAUDE_PROJECT_DIR": project.dir, "CLAUDE_CODE_SESSION_ID": "s"}
    assert "(tooling.md)" in context(
        hook("claude-code", "SessionStart", cwd=str(tmp_path), env=env)
    )
    other = hook("claude-code", "SessionStart", cwd=str(tmp_path), session_id="inner", env=env)
    assert "(tooling.md)" not in context(other)


def test_the_user_is_told_at_the_start_that_broken_settings_stop_memory(hook, project):
    Path(project.home.config_path).write_text("max_relevant = ")
    [said] = hook("codex", "SessionStart", source="startup").values()
    assert "config.toml is not valid TOML" in said
    assert hook("codex", "UserPromptSubmit", prompt=QUESTION) == {}


def test_a_cleared_session_leads_to_the_one_that_took_over(hook, project):
    for old, new in (("a", "b"), ("b", "c")):
        hook("claude-code", "SessionEnd", session_id=old, reason="clear")
        hook("claude-code", "SessionStart", session_id=new, source="clear")
    assert current_session(project, "a") == "c"


def test_a_session_s_start_queues_the_automatic_sync(project, no_worker):
    events.start_session(events.Session(project, "codex", "s"))
    assert (no_worker, queue.waiting(project.home)) == ([], [])
    assert [known.dir for known in project.home.known_projects()] == [project.dir]
    config.change(project, "sync.auto", True)
    events.start_session(events.Session(project, "codex", "s"))
    assert (no_worker, [job.kind for job in queue.waiting(project.home)]) == (
        [project.home],
        ["sync"],
    )


def test_a_project_that_dsh_memory_db_left_out_stays_out(hook, memory, project, home):
    memory.write("tooling", FACT)
    (home / "dsh-memory-db-switches.json").write_text('{"defaultEnabled": false}')
    output = hook("codex", "SessionStart")
    assert list(output) == ["systemMessage"] and "gitmem enable" in output["systemMessage"]
    assert hook("codex", "UserPromptSubmit", prompt=QUESTION, turn_id="1") == {}
    hook("codex", "Stop", last_assistant_message="pnpm", turn_id="1")
    assert archived(project) == []


def test_turns_are_paired_without_ids_and_titled_when_the_session_ends(hook, project, tmp_path):
    for number in "12":
        hook("claude-code", "UserPromptSubmit", prompt=f"Question {number}?")
        hook("claude-code", "Stop", last_assistant_message=f"Answer {number}.")
    (tmp_path / "transcript").write_text('{"aiTitle": "Two questions"}')
    hook("claude-code", "SessionEnd", transcript_path=str(tmp_path / "transcript"))
    assert archived(project) == [("Question 1?", "Answer 1."), ("Question 2?", "Answer 2.")]
    assert index.exchanges(project.root("archive"))[0].titles[-1] == "Two questions"


def test_a_turn_loads_no_slow_module(hook, memory, project):
    memory.write("tooling", f"---\ntags: [js]\n---\n# Tooling\n\nNotes.\n\n{FACT}")
    time.sleep(0.05)  # the index does not trust a file's time within the clock's last tick
    hook("codex", "SessionStart")
    slow = {"click", "dulwich", "httpx", "rapidfuzz", "yaml", "frontmatter", "mcp", "filelock"}
    slow |= {"dataclasses", "pathlib", "logging", "subprocess", "hashlib", "tempfile", "shutil"}
    slow |= {"typing"}
    memory.write("deploys", "Deploys go out on Tuesdays.", cues=["ship it", "上线？"])
    fields = {"prompt": QUESTION, "last_assistant_message": "pnpm", "turn_id": "1"}
    for event in ("UserPromptSubmit", "Stop"):
        output = hook("codex", event, python=["-X", "importtime"], **fields)
        loaded = {line.rpartition("|")[2].strip() for line in hook.stderr.splitlines()}
        assert "gitmem.harness.hook" in loaded
        # Only a turn's end starts the worker.
        assert loaded & slow == ({"subprocess"} if event == "Stop" else set())
        assert (FACT in context(output)) == (event != "Stop")


@pytest.mark.parametrize("harness", ["claude-code", "codex", "gemini"])
def test_an_unknown_event_does_not_end_the_session(hook, project, harness):
    sessions.save(project, "old", "hook", {"title": "Old"})
    (old,) = Path(project.state("sessions")).iterdir()
    os.utime(old, (0, 0))  # the end of any session deletes expired state
    assert hook(harness, "SessionPaused") == {}
    assert hook(harness, "sessionEnd", session_id=None) == {}
    assert old.exists() and logged(project) == []
    hook(harness, "SessionEnd")
    assert not old.exists()


def test_a_hook_loads_only_its_own_adapter(hook):
    report = (
        "import os, sys; from gitmem.harness import hook; leave = os._exit\n"
        "os._exit = lambda code: (print(*sys.modules, file=sys.stderr, flush=True), leave(code))\n"
        "hook.main('codex', None, None)"
    )
    hook("codex", "SessionStart", python=("-c", report))
    packages = {name.replace("-", "_") for name in registry.NAMES} | {"install"}
    loaded = [name.removeprefix("gitmem.harness.") for name in hook.stderr.split()]
    assert [name for name in loaded if name.partition(".")[0] in packages] == ["codex"]


def test_in_codex_s_plan_mode_the_plan_is_the_answer(hook, project, tmp_path):
    remark, plan = {"type": "AgentMessage"}, {"type": "Plan", "text": "# 计划\n1. Add it\n"}
    turns = {"1": ([plan], None), "2": ([remark, plan], "Hm."), "3": ([plan, remark], "OK?")}
    turns["4"] = ([remark], "Done.")
    path = tmp_path / "rollout.jsonl"
    for turn, (items, message) in turns.items():
        hook("codex", "UserPromptSubmit", turn_id=turn, prompt=f"Step {turn}?")
        with path.open("a") as file:
            for item in items:
                payload = {"type": "item_completed", "turn_id": turn, "item": item}
                print(json.dumps({"type": "event_msg", "payload": payload}), file=file)
        sent = {"last_assistant_message": message, "transcript_path": str(path)}
        hook("codex", "Stop", turn_id=turn, **sent)
    worker.drain(project.home, now=True)
    stored = sorted(index.exchanges(project.root("archive")), key=lambda it: it.question)
    text = plan["text"].strip()
    assert [it.answer for it in stored] == [text, text, f"{text}\n\nOK?", "Done."]
