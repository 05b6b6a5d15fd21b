"""Each stated limit, in a process with 400 MB of memory and 20 CPU seconds.

The two largest, of a log and an import, are tried only past the limit.
"""

import json
import subprocess
import sys

import pytest

from tests.support import assert_sound

resource = pytest.importorskip("resource")
MIB = 1 << 20


@pytest.fixture
def capped(project_dir):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 * MIB, 400 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    def run(*args, code=0, **streams):
        done = subprocess.run(
            [sys.executable, "-P", "-m", "gitmem", *map(str, args)],
            cwd=project_dir,
            preexec_fn=cap,
            capture_output=True,
            encoding="utf-8",
            **(streams or {"input": ""}),
        )
        assert done.returncode == code, done.stderr[-2000:]
        assert not code or done.stderr.count("\n") == 1
        return done.stdout + done.stderr

    return run


def sparse(path, size, start=b""):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)
    return path


@pytest.mark.parametrize("unit", ["x", "缓存 ", "[~~", "- a\n"], ids=ascii)
def test_a_topic_at_its_limit_is_stored_found_and_taken_back(unit, capped, memory):
    text = "zephyr\n" + unit * ((MIB - 7) // len(unit.encode()))
    capped("write", "big", input=text)
    assert memory.read("big") == text
    assert "big" in capped("why", "zephyr")
    capped("undo")
    assert_sound(memory.project.root("project").dir)


def test_endless_input_is_refused(capped, project_dir):
    with open("/dev/zero", "rb") as endless:
        assert "1 MiB" in capped("write", "big", code=1, stdin=endless)
        assert capped("hook", "codex", stdin=endless) == ""
    assert "16 MiB" in capped("status")
    assert not (project_dir / ".dsh").exists()


def test_a_huge_file_in_a_root_is_named_and_hides_nothing(capped, memory, project_dir):
    memory.write("port", "The API listens on 8080.\n")
    for name in ("dump.md", "2026-01-05.md"):
        sparse(project_dir / ".dsh" / "memory" / name, 4096 * MIB)
    capped("write", "queue", "RabbitMQ")
    assert "port" in capped("search", "8080")
    status = capped("status")
    assert "dump.md is over the limit of 1 MiB" in status
    assert "2026-01-05.md is over the limit of 8 MiB" in status


def test_front_matter_has_a_limit_and_aliases_do_not_multiply(capped):
    long = "---\ntitle: " + "x" * (16 << 10) + "\n---\nText\n"
    assert "16 KiB" in capped("write", "long", code=1, input=long)
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    header = ["---", "k0: &k0 [a]", *levels, "tags: *k11", "title: *k11", "---", "zephyr"]
    capped("write", "aliases", input="\n".join(header))
    capped("write", "nested", input="---\ntags: " + "[" * 5000 + "]" * 5000 + "\n---\nzephyr\n")
    assert {"aliases", "nested"} <= set(capped("search", "zephyr").split())


def test_a_name_has_a_limit_in_bytes(capped):
    capped("write", "缓" * 65, "Fits.")
    assert "200 bytes" in capped("write", "缓" * 67, "Too long.", code=1)


def test_an_import_past_its_limit_is_refused_unread(capped, tmp_path):
    huge = sparse(tmp_path / "memory.json", 256 * MIB + 1, b"[")
    assert "256 MiB" in capped("import", huge, code=1)


def test_a_turn_just_within_the_payload_limit_is_cut_visibly(capped, memory, project_dir):
    memory.configure("hook_timeout_ms", 60_000)
    said = "a long line of a pasted log about zephyr\n" * 370_000
    turn = {"session_id": "s", "turn_id": "t", "cwd": str(project_dir)}
    for event in (
        {"hook_event_name": "UserPromptSubmit", "prompt": said},
        {"hook_event_name": "Stop", "last_assistant_message": said},
    ):
        capped("hook", "codex", input=json.dumps(turn | event))
    capped("flush")

    assert memory.status().failures == ()
    exchange = memory.exchange(memory.search("zephyr", "archive")[0].id)
    for kept in (exchange.question, exchange.answer):
        assert 60 << 10 < len(kept) < 65 << 10
        assert "cut" in kept[-200:]
