import pytest

from gitmem import Memory
from gitmem.harness import events
from gitmem.outdated import check
from tests.chat_server import ChatServer
from tests.learn.extracting import Learner, fact
from tests.support import git

ORJSON = {"src/codec.py": "import orjson\n\ndef encode(value):\n    return orjson.dumps(value)\n"}
FACT = "The project now encodes JSON with orjson."
PROMPT = "Which library encodes JSON, is it orjson?"


def experiment(code, name="exp", files=ORJSON):
    """A turn before its work is committed, one after, and then more work."""
    code.git("checkout", "-q", "-b", name)
    code.turn("Try orjson to encode JSON", FACT)
    code.commit(files)
    code.turn("Commit the experiment", "Committed.")
    code.commit({f"{name}.txt": f"speed of {name}\n"})
    code.git("checkout", "-q", "main")
    code.commit({"README": f"unrelated {code.git('rev-parse', 'HEAD')}\n"})


def states(memory):
    """Oldest first."""
    return list(check.check(memory.project).branches.values())[::-1]


def test_an_abandoned_branch_is_recorded_labelled_and_reviewed(code, memory, gitmem):
    base = code.git("rev-parse", "HEAD")
    code.git("checkout", "-q", "-b", "exp")
    code.turn("Try orjson to encode JSON", FACT)
    tip = code.commit(ORJSON)
    memory.write("json", f"# JSON\n\n{FACT}")
    memory.write("style", "Short names.", "global")
    [hit] = memory.exchanges()
    assert (hit.branch, hit.commit, hit.annotation) == ("exp", base, "")
    assert f"code at exp@{tip[:7]}" in gitmem("blame", "json").stdout
    assert f"Code: exp@{base[:7]}" in memory.read(hit.name)
    assert "exp" not in git(memory.path("global"), "log", "--format=%B")
    assert "branch" not in code.ask(PROMPT).recall.text
    code.git("checkout", "-q", "main")
    assert 'on branch "exp", which is not merged here' in code.ask(PROMPT).entry
    code.git("branch", "-q", "-D", "exp")
    code.start()
    never = 'branch "exp", which was never merged here'
    assert f"Some of it was saved on {never}" in memory.recall(PROMPT).text
    assert [(it.text, it.command) for it in memory.review().unmerged] == [
        (FACT, "gitmem edit json"),
        ("Try orjson to encode JSON", f"gitmem forget {hit.name}"),
    ]
    assert "exp (deleted, never merged)" in gitmem("review").stdout
    memory.forget("json")
    assert f"From {never}" in memory.recall(PROMPT).text


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_merged_work_has_no_label_even_if_it_was_changed_later(code, memory, how):
    experiment(code)
    assert states(memory) == ["unmerged", "unmerged"]
    if how == "rebase":
        code.git("cherry-pick", "main..exp")
    else:
        code.git("merge", "-q", "--no-commit", "--squash" if how == "squash" else "--no-ff", "exp")
    code.commit()
    code.git("branch", "-q", "-D", "exp")
    code.commit({"src/codec.py": "rewritten\n"})
    assert states(memory) == ["merged", "merged"]
    text = memory.recall(PROMPT).text
    assert FACT in text and "branch" not in text


def test_a_name_that_is_used_again_does_not_condemn_the_merged_work(code, memory):
    experiment(code, "fix")
    code.git("merge", "-q", "--squash", "fix")
    code.commit()
    code.git("branch", "-q", "-D", "fix")
    experiment(code, "fix", {"src/pool.py": "size = unlimited\n"})
    assert states(memory) == ["unsure", "merged", "unsure", "unmerged"]


def test_work_that_was_reworked_or_never_committed_gets_only_the_name(code, memory):
    experiment(code)
    reworked = "from orjson import dumps\ndef encode(value, sort):\n    return dumps(value, sort)\n"
    code.commit({"src/codec.py": reworked})
    code.git("checkout", "-q", "-b", "idea")
    code.turn("Try another pool", "The pool is unlimited now.")
    code.git("checkout", "-q", "main")
    code.git("branch", "-q", "-D", "exp", "idea")
    assert states(memory) == ["unsure"] * 3
    assert 'From branch "exp"\n' in memory.recall(PROMPT).text
    assert memory.review().unmerged == ()


def test_a_shallow_clone_gives_no_verdict(code, memory, tmp_path):
    experiment(code)
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", code.dir.as_uri(), "clone")
    (code.dir / ".dsh").rename(tmp_path / "clone" / ".dsh")
    clone = Memory(tmp_path / "clone")
    assert states(clone) == ["unsure"] * 2 and 'From branch "exp"\n' in clone.recall(PROMPT).text


def test_the_handoff_names_a_branch_that_its_session_left(code):
    session = code.session()
    code.git("checkout", "-q", "-b", "exp")
    code.commit(ORJSON)
    events.end_turn(session, question="Try orjson to encode JSON", answer=FACT, turn="1")
    code.git("checkout", "-q", "main")
    code.git("branch", "-q", "-D", "exp")
    events.end_turn(session, question="Now tune the pool", answer="It is 20.", turn="2")
    assert 'Part of it was on branch "exp", which was never merged' in code.ask("hello").entry


@pytest.mark.parametrize("archive", [False, True])
def test_each_learned_fact_has_the_position_of_its_own_turn(code, archive):
    said = ["The staging server listens on port 8080.", "Deploys go through ArgoCD."]
    with ChatServer([{}]) as server:
        learner, expected = Learner(code.dir, server, enable_capture=archive), []
        for branch, text in zip(("one", "功能/two"), said, strict=True):
            code.git("checkout", "-q", "-b", branch)
            expected.append((branch, code.commit()))
            learner.say(text)
        code.git("checkout", "-q", "main")
        learner.answer(*(fact("ops", text) for text in said))
        if archive:
            learner.memory.configure("enable_extraction", False)
            code.work()
        learner.memory.extract(archive=archive)
    lines = [line for line in learner.memory.blame("ops") if line.exchange]
    assert [line.commit.position(line.exchange) for line in lines] == expected


def test_work_that_lives_on_under_another_branch_is_not_abandoned(code, memory):
    experiment(code)
    code.git("branch", "-m", "exp", "feature/json")
    assert states(memory) == ["unmerged", "unmerged"]
    code.git("branch", "-q", "-D", "feature/json")
    assert states(memory) == ["abandoned", "abandoned"]


def test_a_renamed_topic_keeps_its_warning(code, memory):
    code.git("checkout", "-q", "-b", "exp")
    code.commit(ORJSON)
    memory.write("json", FACT)
    code.git("checkout", "-q", "main")
    code.git("branch", "-q", "-D", "exp")
    memory.move("json", "codec")
    assert [it.command for it in memory.review().unmerged] == ["gitmem edit codec"]
