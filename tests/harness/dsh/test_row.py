import pytest

from gitmem.harness.dsh import row


def test_the_older_plugins_keys_become_settings():
    parsed = row.parse(
        {"enableEntryInjection": False, "maxRelevant": 3, "llm": {"model": "m", "maxTokens": 512}}
    )
    expected = {"enable_entry_injection": False, "max_relevant": 3}
    assert parsed == row.Row(expected | {"llm.model": "m", "llm.max_tokens": 512})


@pytest.mark.parametrize(
    ("given", "setting", "route"),
    [
        ("", "", ""),
        ("harness", "harness", ""),
        ("OpenAI", "openai", ""),
        ("My-Route", "harness", "My-Route"),
    ],
)
def test_any_other_provider_names_a_route(given, setting, route):
    assert row.parse({"llm": {"provider": given}}) == row.Row({"llm.provider": setting}, route)


def test_each_bad_key_is_named_and_the_good_ones_are_kept():
    parsed = row.parse(
        {"maxRelevant": 99, "maxRelevent": 2, "enableCapture": "never", "relevanceTopK": 4}
    )
    assert parsed.overrides == {"enable_capture": False, "relevance_top_k": 4}
    out_of_range, unknown, switch = parsed.problems
    assert "max_relevant" in out_of_range and "1 to 20" in out_of_range
    assert "maxRelevent" in unknown
    assert "enable_capture" in switch and "off" in switch


def test_an_empty_key_is_no_setting_and_a_list_is_no_config():
    assert row.parse({"llm": None}) == row.Row()
    assert "not a mapping" in row.parse(["maxRelevant"]).problems[0]
