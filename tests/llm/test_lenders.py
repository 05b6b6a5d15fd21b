"""Which route a Codex or Gemini CLI turn takes, judged from the files that they keep."""

import json
import os
from pathlib import Path

import pytest

from gitmem.llm import origin, route
from gitmem.llm.choose import choose_for
from gitmem.llm.codex import session_route
from gitmem.llm.route import Waiting

WORK = '[model_providers.work]\nbase_url = "http://127.0.0.1:1"\nenv_key = "WORK_KEY"\n'


@pytest.fixture
def lending(memory):
    memory.configure("llm.provider", "harness")
    return type(memory)(memory.project.dir).project


def put(path, text):
    path = Path.home() / path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def codex_session(provider, source="cli"):
    row = {"payload": {"model_provider": provider, "source": source}}
    put(".codex/sessions/2026/01/02/rollout-s1.jsonl", json.dumps(row))


@pytest.mark.parametrize(
    ("provider", "profile", "why"),
    [
        ("", "", "kept no transcript"),
        ("flag", "", "do not define the provider flag"),
        ("openai", 'openai_base_url = "http://127.0.0.1:1"', "more than one route"),
        ("openai", "= broken", "not valid TOML"),
    ],
)
def test_a_codex_route_that_is_in_doubt_is_not_taken(lending, provider, profile, why):
    codex_session(provider)
    put(".codex/other.config.toml", profile)
    with pytest.raises(Waiting, match=why):
        choose_for(lending, origin.note(lending, "codex", "s1"))


def test_a_codex_route_is_its_provider_and_key_and_no_other_setting(lending, monkeypatch):
    codex_session("work")
    put(".codex/config.toml", "\ufeff" + WORK)
    monkeypatch.setenv("WORK_KEY", "first")
    noted = origin.note(lending, "codex", "s1")
    put(".codex/config.toml", f'model_provider = "ollama"\n{WORK}')
    assert choose_for(lending, noted)
    monkeypatch.setattr(route, "lent", [{**os.environ, "WORK_KEY": "second"}])
    with pytest.raises(Waiting, match="not at hand"):
        choose_for(lending, noted)
    route.lent.append(dict(os.environ))
    assert choose_for(lending, noted)
    put(".codex/config.toml", WORK.replace(":1", ":2"))
    with pytest.raises(Waiting, match="not at hand"):
        choose_for(lending, noted)


@pytest.mark.parametrize(("source", "used"), [("cli", False), ("exec", True)])
def test_only_a_headless_codex_session_lends_codex_api_key(source, used):
    codex_session("openai", source)
    environment = {**os.environ, "CODEX_API_KEY": "dummy"}
    taken = session_route.of_choice(environment, session_route.choice_of(environment, "s1"))
    assert ("CODEX_API_KEY" in taken.environment) == used


def test_a_shell_finds_a_gemini_route_in_the_projects_files(lending, monkeypatch):
    with monkeypatch.context() as hook:
        hook.setenv("GEMINI_PROJECT_DIR", lending.dir)
        hook.setenv("GOOGLE_GEMINI_BASE_URL", "http://127.0.0.1:1")
        noted = origin.note(lending, "gemini", "s1")
    with pytest.raises(Waiting, match="not at hand"):
        choose_for(lending, noted)
    put(f"{lending.dir}/.env", 'export GOOGLE_GEMINI_BASE_URL="http://127.0.0.1:1" # work\r\n')
    assert choose_for(lending, noted)
    with pytest.raises(Waiting, match="another Gemini endpoint"):
        choose_for(lending, origin.rerouted(lending, noted))
    auth = '// ours\n{"security": {"auth": {"selectedType": "vertex-ai"}}}'
    put(f"{lending.dir}/.gemini/settings.json", auth)
    with pytest.raises(Waiting, match="not at hand"):
        choose_for(lending, noted)


@pytest.mark.parametrize("program", ["codex", "gemini"])
def test_a_terminal_borrows_from_the_harness_that_it_has(lending, tmp_path, monkeypatch, program):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / program).touch(0o755)
    assert type(choose_for(lending, origin.note(lending, ""))).__name__.lower() == program


def test_install_says_when_a_model_is_out_of_reach(gitmem, tmp_path, monkeypatch):
    def install(harness):
        return gitmem("install", harness, "--extraction", "--dry-run").stdout

    monkeypatch.setenv("PATH", str(tmp_path))
    assert "`gemini` is not on PATH" in install("gemini")
    (tmp_path / "gemini").touch(0o755)
    assert "may not reach" not in install("gemini")
    redacting = {"security": {"environmentVariableRedaction": {"enabled": True}}}
    put(".gemini/settings.json", json.dumps(redacting))
    assert "redacts its environment" in install("gemini")
