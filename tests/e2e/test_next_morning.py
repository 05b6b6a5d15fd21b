"""Work and notes from the real Claude Code, as the model of a later real Codex gets them."""

from tests.e2e.harnesses import memory_call
from tests.e2e.test_hooked_harnesses import install

FACT = "This repository is managed with pnpm. The npm lockfile breaks CI."
TASK = "Build partial refunds, and keep in mind that we are on pnpm."
STOPPED = "RefundDialog renders, but does not submit yet. Left to do: restock returned items."
PROMPT = "帮我装一个日期处理的依赖包"


def test_a_cue_and_the_handoff_carry_over_from_claude_code_to_codex(machine, model):
    install(machine, "claude-code", "codex")
    machine.run(["git", "checkout", "-qb", "feat/refunds"])
    cues = ["add a dependency", "install a library", "安装依赖包", "添加依赖", "装一个库"]
    content = f"# Tooling\n\nAgreed last week.\n\n{FACT}"
    call = memory_call("claude-code", "memory_write", topic="tooling", content=content, cues=cues)
    model.when(TASK, call)
    model.when(lambda request: "Saved" in request.tool_result, STOPPED)
    machine.ask("claude-code", TASK)
    assert "each language that the user works in" in model.request_for(TASK).text
    machine.settle()

    machine.ask("codex", PROMPT)
    given = model.request_for(PROMPT).new_text
    assert FACT in given and cues[2] not in given
    handoff = given.partition("## Where the last session stopped")[2]
    assert 'in "claude-code", on branch "feat/refunds"' in handoff
    assert TASK in handoff and STOPPED in handoff
    machine.settle()

    # That session was only a small task, so the unfinished work is still what "继续" means.
    model.requests.clear()
    machine.ask("codex", "继续")
    given = model.request_for("继续").new_text
    assert given.count(STOPPED) == 1 and FACT not in given
    machine.settle()
    assert machine.gitmem_json("status")["failures"] == []
