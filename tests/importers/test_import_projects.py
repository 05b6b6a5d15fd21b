"""A folder of sessions gives a project only its own."""

import json

import pytest

from tests.support import FIXTURES

PLACES = {"codex": "2026/12/01/rollout.jsonl", "claude-code": "-some-slug/a.jsonl"}


def sessions(tmp_path, harness, ran_in):
    def moved(row):
        return {key: str(ran_in) if key == "cwd" else value for key, value in row.items()}

    lines = (FIXTURES / harness / "interactive.transcript.jsonl").read_bytes().splitlines()
    path = tmp_path / "sessions" / PLACES[harness]
    path.parent.mkdir(parents=True)
    path.write_text("\n".join(json.dumps(json.loads(line, object_hook=moved)) for line in lines))
    return tmp_path / "sessions"


@pytest.mark.parametrize("harness", PLACES)
@pytest.mark.parametrize("exists", [True, False])
def test_the_only_project_in_the_folder_is_another(memory, tmp_path, harness, exists):
    if exists:
        (tmp_path / "blog").mkdir()
    folder = sessions(tmp_path, harness, tmp_path / "blog")
    result = memory.import_(folder)
    assert result.added == 0 and "blog" in result.change.warnings[0]
    assert memory.import_(folder, "all").added


@pytest.mark.parametrize("harness", PLACES)
@pytest.mark.parametrize("ran_in", ["{project}", "{project}/gone", r"C:\code\Shop"])
def test_the_only_project_in_the_folder_is_this_one(memory, tmp_path, harness, ran_in):
    result = memory.import_(sessions(tmp_path, harness, ran_in.format(project=memory.project.dir)))
    assert result.added and not result.change.warnings


def test_another_projects_notes_stay_out_with_its_conversations(memory, tmp_path):
    (tmp_path / "blog").mkdir()
    folder = sessions(tmp_path, "claude-code", tmp_path / "blog") / "-some-slug"
    (folder / "memory").mkdir()
    (folder / "memory/style.md").write_text("Tabs.")
    assert memory.import_(folder).added == 0
    assert memory.import_(folder / "memory").notes == 1
