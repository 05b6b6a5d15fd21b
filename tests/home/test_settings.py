import pytest

from gitmem import InvalidInput, Memory


@pytest.fixture
def config(home):
    (home / "gitmem").mkdir(parents=True)
    return home / "gitmem" / "config.toml"


@pytest.mark.parametrize(
    "typed",
    [
        'max_relevant = 3\nllm.model = "m"\nenable_capture = false\n',
        '\ufeff# me\r\n\r\nMAX_RELEVANT = "3"\r\nenableCapture = "No"\r\n[LLM]\r\nModel = "m"\r\n',
    ],
)
def test_a_file_as_people_type_it(memory, config, typed):
    config.write_bytes(typed.encode())
    settings = memory.project.settings
    assert (settings.max_relevant, settings.llm_model, settings.enable_capture) == (3, "m", False)


def test_a_change_keeps_comments_and_mends_a_bad_value(memory, config):
    config.write_bytes(b'# mine\r\nmaxRelevant = 99\r\n[llm]\r\nmodel = "m" # fast\r\n')
    with pytest.raises(InvalidInput, match=r"max_relevant in .* from 1 to 20"):
        memory.config()
    memory.configure("max_relevant", "4")
    memory.configure("enabled", "off")
    memory.configure("llm.max_tokens", 64)
    assert config.read_bytes().startswith(b"# mine\r\nmaxRelevant = 4\r\n")
    assert b"# fast\r\n" in config.read_bytes()
    assert (memory.config()["enabled"], memory.config()["llm.max_tokens"]) == (False, 64)
    memory.configure("max_relevant", None)
    assert memory.config()["max_relevant"] == 5


def test_a_file_that_does_not_parse_is_named_and_left(memory, config):
    config.write_text("max_relevant = \n")
    with pytest.raises(InvalidInput, match="line 1"):
        memory.configure("enabled", False)
    assert config.read_text() == "max_relevant = \n"
    assert "config.toml" in memory.status().problems[0]


def test_an_unknown_key_is_named_by_status(memory, config):
    config.write_text("enable_captrue = false\n")
    assert "enable_captrue" in memory.status().problems[0]


def test_a_projects_switch_beats_the_harness_and_the_default(memory, project_dir, tmp_path):
    (tmp_path / "other").mkdir()
    memory.disable("global")
    assert Memory(project_dir, settings={"enabled": True}).config()["enabled"]
    memory.enable()
    assert Memory(project_dir, settings={"enabled": False}).config()["enabled"]
    assert not Memory(tmp_path / "other").config()["enabled"]


def test_a_key_is_never_shown(memory, config):
    memory.configure("llm.api_key", "dummy-value")
    assert "dummy-value" not in str(memory.config())
    assert config.stat().st_mode & 0o077 == 0


def test_a_value_in_a_group_s_place_is_named(memory, config):
    config.write_text("sync = true\n")
    with pytest.raises(InvalidInput, match="gives sync a value"):
        memory.configure("sync.auto", True)


def test_a_project_that_keeps_its_settings_reads_them_once(memory):
    project = memory.project
    memory.configure("max_relevant", 2)
    assert project.settings.max_relevant == 2
    project.reads_once = True
    memory.configure("max_relevant", 3)
    assert project.settings.max_relevant == 2
    project.reads_once = False
    assert project.settings.max_relevant == 3
