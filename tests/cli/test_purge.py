import json
import os
import subprocess
import sys

import pytest

SECRET = "tulip-7315"


def test_without_a_terminal_it_shows_the_plan_and_needs_a_yes(gitmem, memory):
    memory.write("门禁", f"密码锁是 {SECRET}。\n")
    refused = gitmem("purge", "--text", input=f"{SECRET}\n", code=1)
    assert "门禁" in refused.stdout and "--yes" in refused.stderr
    assert SECRET in memory.read("门禁")
    done = gitmem("purge", "--text", "--yes", input=f"\ufeff{SECRET}\r\n")
    assert "rotate" in done.stdout and SECRET not in done.stdout + done.stderr + refused.stdout
    said = json.loads(gitmem("purge", "门禁", "--yes", "--json").stdout)
    assert (said["kind"], said["roots"][0]["paths"]) == ("topic", ["MEMORY.md", "门禁.md"])
    assert SECRET not in gitmem("purge", "--text", SECRET, code=2).stderr


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "left"), [("n", SECRET), ("y", "«purged»")])
def test_at_a_terminal_it_hides_the_text_and_asks(memory, project_dir, answer, left):
    memory.write("door", SECRET)
    ours, theirs = os.openpty()
    command = [sys.executable, "-P", "-m", "gitmem", "-C", project_dir, "purge", "--text"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shown = b""
    with subprocess.Popen(command, start_new_session=True, **streams):
        os.close(theirs)
        for prompt, typed in ((b"(not shown):", SECRET), (b"[y/N]:", answer)):
            while prompt not in shown:
                shown += os.read(ours, 4096)
            if typed == SECRET:
                hidden(ours)
            os.write(ours, f"{typed}\n".encode())
    os.close(ours)
    assert SECRET.encode() not in shown and b"door" in shown
    assert memory.read("door") == left


def hidden(terminal):
    """Wait for the echo to be off: what is typed before that is thrown away."""
    import termios
    import time

    end = time.monotonic() + 20
    while termios.tcgetattr(terminal)[3] & termios.ECHO:
        assert time.monotonic() < end
        time.sleep(0.01)


def test_it_says_erased_only_when_no_copy_is_left(gitmem, memory):
    memory.write("door", f"The code is {SECRET}.\n")
    memory.write("visitors", f"Be kind.\nThe code is {SECRET}.\n")
    memory.write("visitors", "Be kind.\n")
    said = gitmem("purge", "door", "--yes").stdout
    assert "Erased" not in said and "visitors.md (in history)" in said
    assert gitmem("purge", "visitors", "--yes").stdout.startswith("Erased")
