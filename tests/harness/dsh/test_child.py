"""hooks/dsh/child.js under Node, against children that misbehave."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gitmem.home import failures
from gitmem.home.project import Home

CHILD = Path(__file__).parents[3] / "hooks" / "dsh" / "child.js"
# Notes each request, then dies, stalls or answers, as the request says.
PEER = """\
import json, os, sys, time
for line in sys.stdin:
    request = json.loads(line)
    method, id = request["method"], request["id"]
    if method == "die" or (method == "turn" and not os.path.exists(sys.argv[1] + ".died")):
        open(sys.argv[1] + ".died", "w").close()
        sys.exit("out of luck")
    with open(sys.argv[1], "a") as notes:
        print(method, file=notes)
    if method == "stall":
        time.sleep(600)
    if method == "slow":
        print(json.dumps({"id": id, "wait": 60000}), flush=True)
        time.sleep(1.5)
    if method != "ignore":
        print("chatter from a start-up file")
        result = {"pid": os.getpid(), "environment": sorted(os.environ)}
        print(json.dumps({"id": id, "result": result}), flush=True)
"""


@pytest.fixture
def drive(tmp_path, home):
    """Run lines of JavaScript with a started `child`, close it, and give what they returned."""
    node = shutil.which("node")
    if not node:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Node is not installed")

    def drive(body, program=sys.executable, **variables):
        command = [program, "-c", PEER, str(tmp_path / "notes")]
        script = f"""
            import {{ Child }} from {json.dumps(CHILD.as_uri())}
            const child = new Child({{ command: {json.dumps(command)}, onHello() {{}} }})
            const call = (method, ms = 60000) =>
                child.call(method, {{}}, ms).catch((e) => e.message)
            await child.start()
            const result = await (async () => {{ {body} }})()
            await child.close()
            console.log(JSON.stringify(result ?? null))"""
        done = subprocess.run(
            [node, "--input-type=module", "-e", script],
            env={"HOME": str(tmp_path), "GITMEM_HOME": str(home), **variables},
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return drive


def logged(home):
    return "\n".join(failure.message for failure in failures.recent(Home.find(home)))


def test_a_missing_python_is_reported(drive, home, tmp_path):
    said = drive("child.deliver('turn', {}); return call('echo')", program=str(tmp_path / "gone"))
    assert "cannot be started" in said
    assert said in logged(home)
    assert "A turn was not recorded" in logged(home)


def test_a_dead_child_is_replaced(drive, home):
    before, death, after = drive("return [await call('a'), await call('die'), await call('b')]")
    assert "out of luck" in death
    assert death in logged(home)
    assert after["pid"] != before["pid"]


def test_a_child_that_keeps_dying_is_not_started_for_every_call(drive, tmp_path):
    said = drive("await call('die'); await call('die'); return call('echo')")
    assert "out of luck" in said
    assert "echo" not in (tmp_path / "notes").read_text()


def test_a_turn_that_a_dying_child_dropped_is_delivered_at_the_exit(drive, tmp_path, home):
    drive("child.deliver('turn', {}); await call('echo')")
    assert (tmp_path / "notes").read_text().split().count("turn") == 1
    assert "not recorded" not in logged(home)


def test_one_slow_request_does_not_cost_the_child(drive):
    before, late, patient, after = drive(
        "return [await call('a'), await call('ignore', 50),"
        " await call('slow', 1000), await call('b')]"
    )
    assert "too slow" in late
    assert before["pid"] == patient["pid"] == after["pid"]


def test_a_stuck_child_neither_holds_up_the_exit_nor_outlives_it(drive, home):
    pid = drive("const { pid } = await call('a'); await call('stall', 50); return pid")
    state = Path(f"/proc/{pid}/stat")
    assert not state.exists() or state.read_text().split()[2] == "Z"
    assert "did not answer" in logged(home)


def test_the_child_gets_no_keys(drive):
    keys = {"DEEPSEEK_API_KEY": "dummy", "GITHUB_TOKEN": "dummy", "PYTHONPATH": "."}
    seen = drive("return call('a')", TZ="UTC", **keys)["environment"]
    assert {"HOME", "TZ"} <= set(seen)
    assert not keys.keys() & set(seen)
