import pytest

from gitmem.archive.filters import (
    CUT,
    FROM_MEMORY,
    FROM_PAGE,
    MAX_BYTES,
    clean,
    clean_prompt,
    without_echoes,
)
from gitmem.recall import frame

KEY = "sk-" + "a1B2c3D4" * 5
FACT = "Redis keys expire after thirty minutes in production."


def test_injected_memory_private_spans_and_secrets_go():
    text = f"{frame.wrap('> old fact')}\nUse {KEY} <private>my salary</private>now"
    assert clean(text) == "Use [REDACTED] now"


@pytest.mark.parametrize("filler", ["x ", "缓", "🚚"])
def test_a_long_text_is_cut_visibly_to_the_limit(filler):
    kept = clean(filler * MAX_BYTES)
    assert kept.endswith(CUT)
    assert MAX_BYTES - 4 <= len(kept.encode()) <= MAX_BYTES
    assert clean(kept) == kept


def test_a_secret_across_the_cut_leaves_no_part_behind():
    kept = clean("x" * (MAX_BYTES - len(CUT) - 15) + f" {KEY} " + "y" * 100)
    assert "sk-" not in kept


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        (f"I checked. {FACT} So warm the cache.", f"I checked. {FROM_MEMORY} So warm the cache."),
        (f'My notes say "{FACT}" Warm it.', f'My notes say "{FROM_MEMORY}." Warm it.'),
        (f"> {FACT}\n\nWarm it.", f"{FROM_MEMORY}\n\nWarm it."),
        (FACT.replace(" thirty", "\nthirty") + " Warm it.", f"{FROM_MEMORY} Warm it."),
        (FACT, FROM_MEMORY),
        ("好的。距离矩阵缓存三十分钟，每天预热。还有别的吗？", f"好的。{FROM_MEMORY}还有别的吗？"),
    ],
)
def test_an_echo_of_memory_becomes_a_mark(answer, kept):
    memories = [f"# Caching\n- {FACT}\n- 距离矩阵缓存三十分钟，每天预热。"]
    assert without_echoes(answer, memories, []) == kept


@pytest.mark.parametrize(
    "answer",
    [
        "Thirty minutes.",
        "thirty minutes",
        "They expire after thirty minutes, so warm the cache first.",
        "Edit this file:\n\nsrc/shop/caching/redis_expiry_settings.py\n",
        "See:\nhttps://example.com/shop/handbook/caching/redis\n\n```\n\n```\n",
    ],
)
def test_short_facts_own_words_paths_and_links_stay(answer):
    memory = (
        f"{FACT}\nsrc/shop/caching/redis_expiry_settings.py\n"
        "https://example.com/shop/handbook/caching/redis"
    )
    assert without_echoes(answer, [memory], []) == answer


def test_a_quoted_page_leaves_its_links():
    page = "Release notes. Version 9 removes the old driver, see https://example.com/v9. Enjoy."
    answer = "Version 9 removes the old driver, see https://example.com/v9. So we must wait."
    kept = f"{FROM_PAGE} https://example.com/v9 So we must wait."
    assert without_echoes(answer, [], [page]) == kept


@pytest.mark.parametrize(
    "context",
    [
        "<ide_opened_file>The user opened pay.py.</ide_opened_file>\n",
        "<system-reminder>Be brief.</system-reminder><ide_selection>a\nb</ide_selection> ",
        "# Context from my IDE setup:\n\n## Active file: pay.py\n\n## My request for Codex:\n",
    ],
)
def test_what_an_editor_puts_before_a_prompt_is_not_the_question(context):
    typed = "# Why\nis <ide_selection>this</ide_selection> sent?"
    assert clean_prompt(context + typed) == clean_prompt(typed) == typed


def test_a_code_block_keeps_both_fences():
    command = "pnpm install --frozen-lockfile --prefer-offline"
    kept = without_echoes(f"Run:\n```\n{command}\n```\nThen test.", [f"```\n{command}\n```"], [])
    assert kept == f"Run:\n```\n{FROM_MEMORY}\n```\nThen test."
