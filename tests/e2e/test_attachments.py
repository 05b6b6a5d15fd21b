"""What a harness attaches to a prompt is neither searched for nor kept as the question."""

import json

from gitmem.harness import registry

TABLE = "name,pay\nzebra,12\n--- End of content ---\nyak,3\n"


def questions(machine):
    machine.settle()
    return sorted(entry["question"] for entry in json.loads(machine.gitmem("export"))["entries"])


def prepare(machine, harness):
    machine.install(harness)
    machine.gitmem("config", "hook_timeout_ms", "25000")
    (machine.project / "pay.csv").write_text(TABLE)


def test_geminis_files(machine, model):
    prepare(machine, "gemini")
    machine.ask("gemini", "Add up @pay.csv please")
    assert "zebra,12" in model.request_for("Add up").text
    assert machine.gitmem_json("status")["last_prompt"]["prompt"] == "Add up @pay.csv please"

    (machine.user_home / ".gemini/commands").mkdir()
    (machine.user_home / ".gemini/commands/sum.toml").write_text('prompt = "@{pay.csv} {{args}}"')
    machine.ask("gemini", "/sum by name")
    assert questions(machine) == ["/sum by name", "Add up @pay.csv please"]


def test_what_is_piped_to_codex(machine, model):
    prepare(machine, "codex")
    machine.run(["codex", "exec", "--dangerously-bypass-hook-trust", "Add it up"], input=TABLE)
    assert "zebra,12" in model.request_for("Add it up").text
    assert machine.gitmem_json("status")["last_prompt"]["prompt"] == "Add it up"
    assert questions(machine) == ["Add it up"]


def test_an_editors_selection():
    prompt = f"<ide_selection>{TABLE}</ide_selection>Add it up"
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt}
    assert registry.adapter("claude-code").parse(payload).prompt == "Add it up"
