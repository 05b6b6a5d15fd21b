"""The user is told when `classifier` asks for a model that is not there."""


def test_config_and_status_say_that_rules_decide(gitmem):
    assert "no model, so rules decide" in gitmem("config", "classifier", "inline").stderr
    assert "no model, so rules decide" in gitmem("status").stdout
    assert "rules decide in other harnesses" in gitmem("config", "llm.provider", "harness").stderr
    assert not gitmem("config", "llm.provider", "openai").stderr
    assert "rules decide" not in gitmem("status").stdout
    assert "no model" in gitmem("config", "llm.provider", "--unset").stderr
    assert not gitmem("config", "classifier", "rules").stderr
