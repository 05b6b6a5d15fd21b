import random
from pathlib import Path

import pytest

from gitmem.store.history.cache import History
from tests.learn.extracting import Learner, bullet, fact
from tests.support import files, git

PORT = fact("staging", "The staging server listens on port 8080.", summary="Staging on port 8080")
AGAIN = [
    PORT,
    fact("hosts", "Staging runs on port 8080"),
    fact("ports", "Port 8080 is used by the staging server.", scope="global"),
    bullet("Runs staging on port 8080"),
    fact("nginx", "The project's staging Nginx server is on port 8080."),
    fact("端口", "预发环境用 8080。", "our staging server is on port 8080"),
]


def root(learner):
    return Path(learner.project.root("project").dir)


def revert(learner, commit):
    learner.memory.revert(commit.id)


def plain_revert(learner, commit):
    git(root(learner), "revert", "--no-edit", commit.id)


def undo(learner, commit):
    learner.memory.undo()


def restore(learner, commit):
    learner.memory.restore(at=commit.parents[0])


def forget(learner, commit):
    learner.memory.forget("staging")


def delete_in_an_editor(learner, commit):
    (root(learner) / "staging.md").write_text("Nothing here.\n")


def save_without_it(learner, commit):
    learner.memory.write("staging", "Nothing here.\n")


@pytest.mark.parametrize(
    "take_back", [revert, plain_revert, undo, restore, forget, delete_in_an_editor, save_without_it]
)
def test_a_fact_that_was_taken_back_is_not_learned_again(learner, take_back):
    learner.memory.write("seed", "Something older.")
    take_back(learner, learner.learn(PORT).change.commits[0])

    assert learner.reasons(*AGAIN).count(" in project staging") == len(AGAIN)
    assert learner.learn(fact("staging", "The staging server listens on port 9090.")).kept


def test_a_removed_or_replaced_bullet_stays_out(learner):
    learner.learn(
        bullet("喜欢简洁的中文回答", "我喜欢简洁的中文回答"), bullet("Works at Acme Corp")
    )
    learner.memory.update_profile("work", remove=["喜欢简洁的中文回答"])
    learner.learn(bullet("Works at Globex Corp", replaces="Works at Acme Corp"))

    assert "removed in the profile" in learner.reasons(fact("风格", "用户偏好简短的中文回复。"))
    assert "replaced in the profile" in learner.reasons(bullet("Works for Acme Corp"))


def test_a_struck_fact_returns_only_when_the_user_changes_it_back(learner):
    new = fact("staging", "The staging server listens on port 9090.", replaces=PORT["content"])
    learner.learn(PORT), learner.learn(new)
    assert "struck through in project staging" in learner.reasons(AGAIN[1])
    assert learner.learn(PORT | {"replaces": new["content"]}).kept
    assert learner.memory.read("staging").endswith("9090.~~\n" + PORT["content"] + "\n")


def test_only_the_withdrawn_sentence_of_an_item_is_dropped(learner):
    learner.learn(PORT), learner.memory.undo()
    learner.learn(fact("hosts", "Staging is on port 8080. It runs Debian.", summary="Port 8080"))
    assert "8080" not in str(files(root(learner))) and "Debian" in learner.memory.read("hosts")


def test_a_withdrawn_fact_does_not_return_as_a_heading_or_as_code(learner):
    learner.learn(PORT), learner.memory.undo()
    learner.learn(fact("hosts", "# Staging server on port 8080\nIt runs Debian."))
    assert learner.memory.read("hosts") == "It runs Debian.\n"
    code = fact("logs", f"Logs rotate hourly.\n```\n{PORT['content']}\n```")
    assert "reverted" in learner.reasons(code)


def test_an_old_extraction_is_reverted_after_later_ones_and_its_exchange_withdrawn(learner):
    first = learner.learn(PORT, bullet("Edits code in Neovim"))
    learner.learn(fact("staging", "Staging runs Debian."), bullet("Writes mostly Rust"))
    learner.memory.write("later", "Written afterwards.")
    learner.memory.revert(first.change.commits[0].id)

    assert learner.memory.read("staging") == "Staging runs Debian.\n"
    assert "8080" not in learner.memory.read("MEMORY")
    assert learner.memory.profile().sections["工作背景"] == ["Writes mostly Rust"]
    for each in learner.project.roots("both"):
        assert History(each).withdrawn_exchanges() == {first.kept[0].exchange}


@pytest.mark.parametrize("seed", range(2))
def test_reverting_any_extraction_gives_the_history_without_it(learner, tmp_path, seed):
    chance = random.Random(seed)

    def items(n):
        said = [f"{subject} keeps {n}{n} shards." for subject in ("Redis", "Kafka", "Solr", "Ceph")]
        every = [fact(f"own{n}", said[0]), fact("shared", said[1]), bullet(said[2])]
        return chance.sample([*every, fact(f"wide{n}", said[3], scope="global")], n % 3 + 1)

    history = [items(n) for n in range(1, 5)]

    def outcome(of):
        notes = {root.scope: files(root.dir) for root in of.project.roots("both")}
        notes["global"].pop("profile.md", None)
        return notes, of.memory.profile().sections

    def replayed(name, left_out=None):
        (tmp_path / name).mkdir()
        new = Learner(tmp_path / name, learner.server, tmp_path / f"{name}-home")
        new.memory.write("shared", "# Shared\n\n- Written by hand.\n")
        new.memory.write("style", "Tabs.", "global")
        return new, [new.learn(*step).change for step in history if step is not left_out]

    whole, changes = replayed("whole")
    everything = outcome(whole)
    for at, change in enumerate(changes):
        reverted = whole.memory.revert(change.commits[-1].id)
        assert outcome(whole) == outcome(replayed(f"without{at}", history[at])[0]) != everything
        whole.memory.revert(reverted.commits[0].id)
        assert outcome(whole) == everything


@pytest.mark.parametrize("lift", ["revert the revert", "write it"])
def test_the_user_can_lift_a_withdrawal(learner, lift):
    learner.memory.write("staging", "It runs Debian.\n")
    learner.memory.write("staging", PORT["content"], append=True)
    [taken] = learner.memory.undo().commits
    assert "reverted" in learner.reasons(PORT)
    if lift == "write it":
        learner.memory.write("staging", "Staging runs on port 8080.", append=True)
    else:
        learner.memory.revert(taken.id)
    assert "already in" in learner.reasons(PORT)
    learner.memory.write("staging", "Rewritten from scratch.")
    assert learner.learn(PORT).kept


def test_moving_or_joining_withdraws_nothing(learner):
    learner.memory.write("staging", PORT["content"])
    learner.memory.move("staging", "hosts")
    learner.memory.write("hosts", "Rewritten from scratch.")
    assert learner.learn(PORT).kept


def test_it_holds_on_another_machine(learner, tmp_path):
    remote, other_dir = tmp_path / "remote.git", tmp_path / "other"
    git(tmp_path, "init", "-q", "--bare", remote), other_dir.mkdir()
    other = Learner(other_dir, learner.server, tmp_path / "other-home")
    other.memory.write("own", "Something of its own.")
    learner.learn(PORT), learner.memory.undo()
    for machine in (learner, other):
        machine.memory.sync(str(remote), "project", branch="shop")
    assert "reverted" in other.reasons(AGAIN[1])


def test_an_extraction_is_reverted_in_its_own_root_after_its_topic_was_promoted(learner):
    memory, history = learner.memory, History(learner.project.root("project"))
    memory.write("other", "Written before.")
    result = learner.learn(PORT)
    [extracted] = result.change.commits
    memory.move("staging", to="global")
    revert = memory.revert(extracted.id)
    assert memory.list("global") == [] and memory.commit(extracted.id).reverted
    assert history.withdrawn_exchanges() == {result.kept[0].exchange}
    memory.purge(text="staging server")
    assert history.withdrawn_exchanges() == {result.kept[0].exchange}
    memory.revert(revert.commits[0].change)
    assert "8080" in memory.read("staging", "global") and not history.withdrawn_exchanges()


@pytest.mark.parametrize("scope", ["project", "global"])
def test_forgetting_a_moved_topic_withdraws_its_exchanges(learner, scope):
    memory, history = learner.memory, History(learner.project.root(scope))
    [item] = learner.learn(PORT).kept
    memory.move("staging", "hosts", to=scope)
    memory.undo()
    memory.move("staging", "hosts", to=scope)
    assert not history.withdrawn_exchanges()
    memory.forget("hosts", scope)
    assert history.withdrawn_exchanges() == {item.exchange}
