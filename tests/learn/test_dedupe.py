import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from gitmem.learn import duplicates, neighbours
from tests.archive.archived import MEMORY_JSON
from tests.support import assert_sound, files

CACHING = """# Caching
- Sessions are cached in Redis.
- Keys expire after 30 minutes.
- Eviction is least recently used.
- The warm-up job runs before each release.
- Never cache the checkout page.
"""
ANSWER = "The staging server listens on port 8080 behind the load balancer."


def everything(memory):
    return {root.scope: files(root.dir) for root in memory.project.roots()}


def plan(result):
    return {(step.kind, step.why, step.name) for step in result.plan}


def test_all_roots_are_tidied_in_one_change_that_undo_reverses(memory):
    memory.write("caching", CACHING)
    memory.write("caching copy", CACHING)
    memory.write("缓存", "购物车缓存三十分钟后过期。")
    memory.write("缓存说明", "购物车的缓存会在 30 分钟之后失效")
    memory.update_profile("work", add=["Prefers concise answers", "每周一发布", "每周二发布"])
    memory.update_profile("focus", add=["Likes short replies.", "每周一发布"])
    memory.add_exchange("Which port does staging use?", ANSWER, time=1e9)
    memory.add_exchange("which port does staging use", ANSWER + " Thanks!", time=2e9)
    memory.add_exchange("Which port does staging use?", ANSWER.replace("8080", "9090"))
    before = everything(memory)

    dry = memory.dedupe(dry_run=True)
    assert everything(memory) == before and dry.change.diffs
    result = memory.dedupe()

    assert result.plan == dry.plan
    assert (
        sorted(step.kind for step in result.plan) == ["bullet"] * 2 + ["exchange"] + ["topic"] * 2
    )
    assert {("topic", "identical", "caching copy"), ("topic", "similar", "缓存")} < plan(result)
    assert [commit.op for commit in result.change.commits] == ["dedupe"] * 3
    assert len({commit.change for commit in result.change.commits}) == 1
    assert memory.profile().sections["工作背景"] == [
        "Prefers concise answers",
        "每周一发布",
        "每周二发布",
    ]
    assert memory.profile().sections["当前关注"] == []
    assert memory.read("MEMORY").count("](") == 2
    assert not memory.dedupe().plan

    memory.undo()
    after = everything(memory)
    for side in (before, after):
        side["global"]["profile.md"] = side["global"]["profile.md"].partition("## ")[2]
    assert after == before
    for root in memory.project.roots():
        assert_sound(root.dir)


@pytest.mark.parametrize(
    "other",
    [
        CACHING.replace("30", "60"),
        CACHING.replace("Redis", "Memcached"),
        CACHING.replace("Never cache", "Cache"),
        CACHING.replace("before", "after"),
        CACHING.replace("# Caching", "# Billing"),
        CACHING.replace("- Keys expire after 30 minutes.", "- ~~Keys expire after 30 minutes.~~"),
        CACHING + "```\nredis-cli flushall\n```\n",
        "---\nowner: ops\n---\n" + CACHING,
        "# Caching\n- Sessions are cached in Redis.\n",
    ],
)
def test_topics_that_differ_in_a_fact_are_not_joined(other):
    assert duplicates.join(CACHING, other) is None


def test_sections_and_steps_keep_their_meaning():
    ports = "# Ports\n## Staging\nport {}\n## Production\nport {}\n"
    steps = "# Release\n1. {}\n2. {}\n"
    assert duplicates.join(ports.format(80, 90), ports.format(90, 80)) is None
    assert (
        duplicates.join(steps.format("migrate", "deploy"), steps.format("deploy", "migrate"))
        is None
    )


def test_joining_loses_no_line_tag_or_pin(memory):
    own = CACHING.replace("- Eviction", "- Metrics appear hourly.\n- Eviction")
    memory.write(
        "a", own.replace("are cached", "get cached") + "- ~~Old.~~\n", tags=["x"], pinned=True
    )
    memory.write("b", CACHING + "- Dashboards belong with operations folks.\n\n\n\n", tags=["y"])
    [step] = memory.dedupe().plan

    [listed] = memory.list()
    assert (set(listed.tags), listed.pinned) == ({"x", "y"}, True)
    joined = memory.read(step.kept)
    assert "30 minutes.\n- Metrics appear hourly.\n- Eviction" in joined
    assert "Dashboards" in joined and "~~Old.~~" in joined and joined.count("Redis") == 1


def test_pointers_are_mended_and_other_lines_stay(memory):
    for name in ("kept", "doubled", "unlisted"):
        memory.write(name, f"All about {name}.")
    root = Path(memory.project.root("project").dir)
    (root / "broken.md").write_bytes(b"\xff\xfe")
    (root / "MEMORY.md").write_text(
        "# Mine\n- [Kept](kept.md) — my words\n- [Old](doubled.md)\nA remark.\n"
        "- [Gone](gone.md)\n- [New](doubled.md)\n- [Broken](broken.md)\n"
    )
    assert plan(memory.dedupe()) == {
        ("pointer", "stale", "gone"),
        ("pointer", "doubled", "doubled"),
        ("pointer", "missing", "unlisted"),
    }
    assert memory.read("MEMORY") == (
        "# Mine\n- [Kept](kept.md) — my words\nA remark.\n- [New](doubled.md)\n"
        "- [Broken](broken.md)\n- [unlisted](unlisted.md) — All about unlisted.\n"
    )


def test_an_annotation_moves_to_the_exchange_that_stays(memory):
    for when in (1e9, 2e9):
        memory.add_exchange("Which port?", ANSWER, time=when)
    [step] = memory.dedupe(dry_run=True).plan
    memory.correct(step.name, annotation="Checked by hand.")
    memory.dedupe()
    assert memory.exchange(step.kept).annotation == "Checked by hand."
    assert len(files(memory.project.root("archive").dir)) == 1


def test_a_plan_is_checked_again_and_not_exceeded(memory):
    for name in "abc":
        memory.write(name, CACHING)
    shown = memory.dedupe(dry_run=True).plan
    memory.write("b", CACHING.replace("30", "60"))
    memory.write("d", CACHING)
    assert [step.name for step in memory.dedupe(plan=shown).plan] == ["c"]


@pytest.mark.parametrize("template", ["{}", "Please restart the worker of {} on the cluster"])
def test_few_pairs_are_compared(template):
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices("bcdfghjklmnpqrtvwxz", k=5)) for _ in range(300)]
    texts = [template.format(" ".join(chance.sample(vocabulary, 12))) for _ in range(2000)]
    texts += [f"{text} {chance.choice(vocabulary)}" for text in texts[:100]]
    asked = []

    def alike(kept, at):
        asked.append(at)
        return texts[at].startswith(texts[kept])

    sketches = list(map(neighbours.sketch, texts))
    found = neighbours.duplicates(sketches, range(len(texts)), alike, strict=True)
    assert len(found) >= 98 and all(at - kept == 2000 for at, kept in found.items())
    assert len(asked) < 200


def test_without_a_terminal_or_yes_the_plan_is_only_shown(memory, gitmem):
    memory.write("a", CACHING), memory.write("b", CACHING)
    refused = gitmem("dedupe", code=1)
    assert "join b into a (identical)" in refused.stdout and "--yes" in refused.stderr
    assert "-# Caching" in gitmem("dedupe", "--dry-run").stdout
    assert len(memory.list()) == 2
    assert json.loads(gitmem("dedupe", "--yes", "--json").stdout)["plan"][0]["name"] == "b"
    assert "no duplicates" in gitmem("dedupe").stdout


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_at_a_terminal_it_asks(memory, project_dir):
    memory.write("a", CACHING), memory.write("b", CACHING)
    for answer, left in ((b"n\n", 2), (b"y\n", 1)):
        keyboard, terminal = os.openpty()
        os.write(keyboard, answer)
        command = [sys.executable, "-m", "gitmem", "dedupe"]
        done = subprocess.run(command, cwd=project_dir, stdin=terminal, capture_output=True)
        os.close(keyboard), os.close(terminal)
        assert b"join b into a" in done.stderr and len(memory.list()) == left


def test_an_older_export_undoes_no_forgetting_correction_or_dedupe(memory, tmp_path):
    memory.import_(MEMORY_JSON)
    older = tmp_path / "older.json"
    older.write_text(json.dumps(memory.export()))
    assert memory.dedupe().plan
    first, second, *_ = memory.exchanges()
    memory.correct(first.id, answer="Corrected.")
    memory.forget(f"archive:{second.id}")
    result = memory.import_(older)
    assert result.added == 0
    assert sum("forgotten" in skipped.reason for skipped in result.skipped) == 2


def test_exchanges_that_differ_only_in_their_code_both_stay(memory):
    for sign in "+-+":
        memory.add_exchange("Fix the counter", f"Use this:\n```\ncount {sign}= step\n```")
    assert len(memory.dedupe().plan) == 1
    assert len({hit.answer for hit in memory.exchanges()}) == 2


@pytest.mark.parametrize(
    ("plain", "qualified"),
    [
        ("The backup completed", "The backup partially completed"),
        ("All tests pass", "Almost all tests pass"),
        ("The tests pass", "The tests should pass"),
        ("备份完成", "备份部分完成"),
    ],
)
def test_one_more_word_makes_another_text(memory, plain, qualified):
    for at, start in enumerate((plain, qualified)):
        line = (
            f"{start} on the staging cluster tonight, says the nightly status report 昨晚的状态报告"
        )
        memory.add_exchange("How did it go?", line)
        memory.update_profile("recent", add=line)
        memory.write(f"report-{at}", f"{CACHING}- {line}\n")
    assert memory.dedupe().plan == ()


def test_only_an_exact_repeat_is_called_identical(memory):
    for at, answer in enumerate(("Do\n    stop now", "Do\r\n    stop now \n", "Do\nstop now")):
        memory.add_exchange("How?", answer, time=1e9 + at)
    assert sorted(step.why for step in memory.dedupe().plan) == ["identical", "similar"]
