"""What the model is shown, and the paths, expiry and replaced lines in its reply."""

from datetime import date, timedelta

from gitmem.formats import dates, topic
from gitmem.learn import prompt
from tests.learn.extracting import fact

TOMORROW = (date.today() + timedelta(1)).isoformat()
FREEZE = "Merges are frozen until tomorrow."


def stored(learner, name):
    return topic.parse(learner.memory.read(name), name)


def test_the_model_is_told_today_and_the_day_of_each_message(learner):
    said = prompt.Utterance("user", "Hello", "e1", dates.midnight(date(2025, 3, 4)))
    request = prompt.request(learner.project, [said])
    assert "## User, Tuesday 2025-03-04\n> Hello" in request
    assert f"Today is {date.today():%A %Y-%m-%d}." in request


def test_a_fact_strikes_lines_in_several_topics(learner):
    old = {"setup": "Install with npm.", "ci": "The pipeline caches the npm folder."}
    for name, line in old.items():
        learner.memory.write(name, f"# Notes\n{line}\n<private>Initech</private>\n", index_line="x")
    cues = ["install a package", "the pipeline fails"]
    learner.say("Forget npm. We switched to Bun.")
    learner.answer(fact("tools", "We switched to Bun.", replaces=[*old.values()], cues=cues))
    learner.memory.extract()
    request = learner.server.requests[0].text
    assert "Initech" not in request
    for name, line in old.items():
        assert line in request and f"~~{line}~~" in learner.memory.read(name)


def test_a_subject_late_in_a_long_prompt_brings_its_topic_among_many(learner):
    learner.memory.write("mail", "Receipts are sent through Postmark.", index_line="x")
    for number in range(25):
        path = f"{learner.project.root('project').dir}/filler{number}.md"
        with open(path, "w") as file:
            file.write(f"Widget {number} is blue.\n")
    learner.say("Paint each widget blue. " * 40 + "Receipts go by SES now.")
    learner.memory.extract()
    request = learner.server.requests[0].text
    assert "Postmark" in request and request.count("## A topic") == 20


def test_only_paths_that_were_said_are_added(learner):
    learner.memory.write("db", "---\npaths: [old.sql]\n---\nOrders are sharded.\n")
    paths = ["db/schema.sql", "db/**", "src/made_up.py", "../db", "**"]
    learner.learn(fact("db", "Never edit db/schema.sql by hand.", paths=paths))
    assert stored(learner, "db").paths == ("old.sql", "db/schema.sql", "db/**")


def test_an_expiry_that_nobody_said_is_left_out(learner):
    learner.learn(fact("db", "Orders are sharded by region.", expires=TOMORROW))
    assert learner.memory.read("db") == "Orders are sharded by region.\n"


def test_lasting_and_expiring_facts_never_share_a_topic(learner):
    learner.memory.write("deploy", "Rollbacks need approval.")
    learner.learn(fact("deploy", FREEZE, expires=TOMORROW))
    expiring = f"deploy-until-{TOMORROW}"
    learner.learn(fact(expiring, "Canaries get a tenth of the traffic."))
    assert stored(learner, expiring)[4:] == (f"{FREEZE}\n", "", (), (), TOMORROW)
    assert "Canaries" in stored(learner, "deploy").body and not stored(learner, "deploy").expires


def test_replacing_a_topics_only_fact_moves_its_expiry(learner):
    learner.learn(fact("freeze", FREEZE, expires=TOMORROW))
    later = (date.today() + timedelta(14)).isoformat()
    learner.learn(fact("freeze", "Merges stay frozen for 2 weeks.", expires=later, replaces=FREEZE))
    assert stored(learner, "freeze").expires == later


def test_what_has_expired_can_be_learned_again(learner):
    learner.memory.write("freeze", f"---\nexpires: 2020-01-01\n---\n{FREEZE}\n")
    [item] = learner.learn(fact("freeze", FREEZE, expires=TOMORROW)).kept
    assert stored(learner, item.name).expires == TOMORROW
