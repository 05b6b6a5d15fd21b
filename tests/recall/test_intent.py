import pytest

from gitmem.recall import intent
from gitmem.recall.budget import Limit, Window, allowance, tokens
from gitmem.recall.render import Passage
from tests.benchmarks.intent import cases, wrongly_continued


@pytest.mark.parametrize("prompt", ["ok", "OK, go ahead!", "继续", "好的，谢谢", "👍", ""])
def test_a_bare_acknowledgement_continues_even_as_the_first_prompt(prompt):
    assert intent.classify(prompt, []).intent == "continue"


@pytest.mark.parametrize("prompt", ["fix it", "okhttp", "ok, deploy", "继续部署", "再试试", "部署"])
def test_any_other_first_prompt_is_searched(prompt):
    assert intent.classify(prompt, []).intent == "shift"


def test_the_rules_seldom_withhold_memory_and_mostly_know_a_follow_up():
    tuning = [case for case in cases() if case.split == "tuning"]
    wrong, needing = wrongly_continued(tuning)
    assert len(wrong) <= 0.05 * len(needing)
    assert sum(case.intent == case.verdict.intent for case in tuning) >= 0.9 * len(tuning)


@pytest.mark.parametrize(
    ("window", "standard", "light"),
    [
        (Window(), 8000, 1000),
        (Window(1_000_000, 0, 256_000), 8000, 1000),
        (Window(10_000, 0, 1000), 4000, 500),
        (Window(10_000, 7500, 1000), 300, 300),
        (Window(10_000, 9000, 1000), 0, 0),
    ],
)
def test_budgets(window, standard, light):
    assert allowance(window, light=False, cap=8000) == standard
    assert allowance(window, light=True, cap=1000) == light


def test_sizes_are_counted_as_models_and_harnesses_count_them():
    assert tokens("缓存abcdefgh") == 4
    assert Limit(0, "bytes").measure("缓a😀") == 8
    assert Limit(0, "chars").measure("缓a😀") == 4


@pytest.mark.parametrize("gap", [". ", "。", "\n", " "])
@pytest.mark.parametrize("chars", [60, 100, 400])
def test_a_shortened_text_keeps_what_matches(gap, chars):
    filler = [f"Nothing of note on day {day}" for day in range(40)]
    text = gap.join([*filler, "redis has port 6380", *filler])
    short = Passage(text, frozenset(["redi", "port"])).within(chars)
    assert "redis has port" in short
    assert len(short) <= chars and "…" in short
