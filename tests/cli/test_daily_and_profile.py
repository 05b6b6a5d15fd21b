import json

from gitmem.formats import daily


def test_an_entry_is_changed_and_removed(memory, gitmem):
    path = memory.daily("Wrong.").commits[0].paths[0]
    memory.daily("Noise.")
    gitmem("daily", "Right.", "--replace", "Wrong.")
    gitmem("daily", "--remove", "Noise.", "--on", "today")
    assert "Give LINE" in gitmem("daily", "New.", "--remove", "Right.", code=2).stderr
    assert daily.entries(memory.read(path)) == ["Right."]


def test_the_profile_is_shown_in_the_reader_s_language_and_stored_as_before(memory, gitmem):
    english, chinese = {"LC_ALL": "C.UTF-8"}, {"LC_ALL": "zh_CN.UTF-8"}
    shown = gitmem("profile", "--section", "focus", "--add", "Billing", env=english).stdout
    assert "profile: Current focus" in shown and "Current focus (focus)\n- Billing" in shown
    assert shown.isascii() and "## 当前关注\n- Billing" in memory.read("profile")
    assert "当前关注 (focus)" in gitmem("profile", env=chinese).stdout
    sections = json.loads(gitmem("profile", "--json", env=english).stdout)["sections"]
    assert sections[2] == {"section": "当前关注", "lines": ["Billing"]}
