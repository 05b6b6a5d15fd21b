"""`doctor` says that Gemini CLI skips the hooks in just the folders where it does."""

import json
from pathlib import Path

import pytest

from gitmem.harness.gemini import trust
from gitmem.harness.install.wiring import JsonFile
from tests.e2e.conftest import machine, model  # noqa: F401

OFF = {"security": {"folderTrust": {"enabled": False}}}
# The rules, by path from the project; the settings; the environment; and what doctor says.
CASES = [
    ({}, {}, {}, "not a trusted folder yet"),
    ({"../project2": "TRUST_FOLDER"}, {}, {}, "not a trusted folder yet"),
    ({"..": "TRUST_FOLDER"}, {}, {}, None),
    ({"../other": "TRUST_PARENT"}, {}, {}, None),
    ({"..": "TRUST_FOLDER", ".": "DO_NOT_TRUST"}, {}, {}, "/permissions"),
    ({".": "TRUST_FOLDER", "..": "DO_NOT_TRUST"}, {}, {}, None),
    ({".": "DO_NOT_TRUST"}, OFF, {}, None),
    ({".": "DO_NOT_TRUST"}, {}, {"GEMINI_CLI_TRUST_WORKSPACE": "true"}, None),
    ({".": "TRUST_FOLDER"}, {}, {"GEMINI_CLI_TRUST_WORKSPACE": "false"}, "Unset GEMINI_CLI"),
]


def put_rules(user, project, rules):
    (user / ".gemini").mkdir(exist_ok=True)
    levels = {str((project / path).resolve()): level for path, level in rules.items()}
    (user / ".gemini/trustedFolders.json").write_text(json.dumps(levels))


@pytest.mark.parametrize(("rules", "settings", "env", "said"), CASES)
def test_trust_is_read_as_gemini_cli_reads_it(rules, settings, env, said, tmp_path, monkeypatch):
    put_rules(Path.home(), tmp_path / "project", rules)
    (path := Path.home() / ".gemini/settings.json").write_text(json.dumps(settings))
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    found = trust.distrust(JsonFile(path), tmp_path / "project")
    assert said in str(found) if said else found is None


def test_doctor_and_the_real_gemini_cli_refuse_the_same_folder(machine):  # noqa: F811
    machine.install("gemini")
    del machine.env["GEMINI_CLI_TRUST_WORKSPACE"]
    put_rules(machine.user_home, machine.project, {"..": "TRUST_FOLDER", ".": "DO_NOT_TRUST"})
    said = machine.gitmem("-C", machine.project, "doctor", cwd=machine.user_home, check=False)
    assert f"skips the hooks and tools in {machine.project}," in said
    assert "The hooks run" not in said
    refused = machine.run([machine.bin / "gemini", "-p", "Hello"], check=False)
    assert "not running in a trusted directory" in refused.stderr
