"""`import --found` on what the real harnesses wrote, before and after gitmem was installed."""

import pytest


@pytest.mark.parametrize("harness", ["gemini", "dsh"])
def test_only_the_turn_from_before_the_install_is_imported(machine, model, harness):
    (subfolder := machine.project / "src").mkdir()
    model.when("用哪个队列", "PostgreSQL.")
    run = machine.ask(harness, "用哪个队列？", cwd=subfolder)
    assert "`gitmem import --found` shows" in machine.install(harness)
    machine.gitmem("config", "hook_timeout_ms", "25000")
    machine.ask(harness, "Which port?", resume=run.session, cwd=subfolder)
    assert machine.gitmem_json("import", "--found", "--yes")["exchanges"] == 1
    machine.gitmem("flush")
    entries = machine.gitmem_json("export")["entries"]
    assert [(entry["question"], entry["gitmem"]["session"]) for entry in entries] == [
        ("Which port?", run.session),
        ("用哪个队列？", run.session),
    ]
    assert entries[1]["answer"] == "PostgreSQL."
