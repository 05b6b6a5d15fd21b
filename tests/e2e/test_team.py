"""A note goes from one user to another through the project's own repository."""

from tests.e2e.harnesses import Machine
from tests.support import git


def test_a_second_clone_on_another_home_gets_a_shared_note(machine, model, tmp_path):
    fact = "Staging deploys go through the heron pipeline."
    first = Machine(tmp_path / "first", model)
    first.gitmem("write", "deploys", f"Agreed.\n\n{fact}\n<private>My own backdoor.</private>")
    first.gitmem("daily", "Broke the staging deploys today.")
    first.gitmem("share", "deploys")
    git(first.project, "add", "--all")
    git(first.project, "commit", "-qm", "Share how we deploy")
    first.settle()

    clone = machine.project.with_name("clone")
    git(tmp_path, "clone", "-q", first.project, clone)
    machine.install("claude-code")
    machine.gitmem("config", "hook_timeout_ms", "25000")
    question = "How do staging deploys go?"
    machine.ask("claude-code", question, cwd=clone)
    request = model.request_for(question)
    assert request.new_text.count(fact) == 1 and "Team topic" in request.new_text
    assert "backdoor" not in request.text and "Broke" not in request.text
    machine.settle()
    assert git(clone, "status", "--porcelain") == ""
