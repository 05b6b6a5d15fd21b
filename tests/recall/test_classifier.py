import json
import time

import pytest

from gitmem.home import failures
from gitmem.recall import classifier
from gitmem.recall.budget import Limit
from tests.chat_server import HANG, ChatServer, Cut, Failure

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
SHIFT = {"intent": "shift", "task": "normal", "keywords": []}


@pytest.fixture(autouse=True)
def notes(put):
    put("caching.md", "Redis eviction is allkeys-lru.\n")
    put("sessions.md", "Sessions live in redis, safe from eviction.\n")


def using(server, channel="inline", **more):
    return {**server.settings, "classifier": channel, "classifier_timeout_ms": 20_000, **more}


def asked(request):
    return json.loads(request.messages[-1]["content"])


def picking(word, verdict=SHIFT):
    def reply(request):
        if request.system.startswith(classifier.CLASSIFY):
            return verdict
        return {"pick": [m["number"] for m in asked(request)["memories"] if word in m["text"]]}

    return reply


def test_the_rules_and_a_bare_ok_call_no_model(ask):
    with ChatServer() as server:
        assert ask("redis eviction", settings=server.settings).hits
        assert ask("ok", settings=using(server)).verdict == "continue"
    assert server.requests == []


def test_the_models_keywords_find_an_english_note_and_it_picks_among_candidates(ask):
    verdict = {**SHIFT, "keywords": ["淘汰", "eviction"]}
    with ChatServer(picking("lru", verdict)) as server:
        recall = ask("淘汰策略是哪一种", settings=using(server))
    assert ([hit.id for hit in recall.hits], recall.channel) == (["caching"], "inline")
    assert recall.keywords == ("淘汰", "eviction")
    assert [miss.hit.id for miss in recall.rejected] == ["sessions"]


def test_the_model_sees_top_k_candidates_and_may_pick_none(ask):
    with ChatServer([SHIFT, {"pick": []}]) as server:
        assert ask("redis eviction", settings=using(server, relevance_top_k=1)).text == ""
    assert len(asked(server.requests[1])["memories"]) == 1


def test_a_first_prompt_is_searched_whatever_the_model_says(ask):
    with ChatServer(picking("lru", {"intent": "continue"})) as server:
        assert ask("redis eviction", settings=using(server)).verdict == "shift"
        assert ask("and in redis?", settings=using(server)).verdict == "continue"
    assert asked(server.requests[-1])["earlier_prompts"] == ["redis eviction"]


def test_the_side_conversation_only_grows_until_it_is_cut_back(ask):
    with ChatServer([SHIFT]) as server:
        for turn in range(28):
            recall = ask(f"task {turn} " + "word " * 300, settings=using(server, "resident"))
    assert recall.channel == "resident"
    sent = [request.messages for request in server.requests]
    broken = [at for at in range(1, 28) if sent[at][: len(sent[at - 1])] != sent[at - 1]]
    assert len(broken) == 1 and len(sent[broken[0]]) == 10


@pytest.mark.parametrize("bad", ["prose", {"intent": "?"}, Failure(401)])
def test_each_channel_falls_back_to_the_next_and_failures_are_recorded(project, ask, bad):
    with ChatServer([bad, SHIFT, {"pick": [1]}]) as server:
        assert ask("redis eviction", settings=using(server, "resident")).channel == "inline"
    assert [failure.where for failure in failures.recent(project.home)] == ["classifier (resident)"]
    with ChatServer([bad]) as server:
        recall = ask("redis eviction", "s2", using(server, "resident"))
    assert (recall.channel, len(recall.hits)) == ("rules", 2)


def test_a_cut_verdict_is_asked_for_again(ask):
    with ChatServer([Cut('{"in'), SHIFT, {"pick": [1]}]) as server:
        assert ask("redis eviction", settings=using(server, "resident")).channel == "resident"


@pytest.mark.parametrize("bad", [{"pick": [99]}, {"pick": "1"}, "prose"])
def test_an_unusable_pick_leaves_the_choice_to_the_gate(ask, bad):
    with ChatServer([SHIFT, bad]) as server:
        assert len(ask("redis eviction", settings=using(server)).hits) == 2


def test_a_hanging_model_is_given_up_once(project, ask):
    with ChatServer([HANG]) as server:
        settings = using(server, "resident", classifier_timeout_ms=300)
        recall = ask("redis eviction", settings=settings)
    assert (recall.channel, len(recall.hits)) == ("rules", 2)
    assert len(server.requests) <= 1 and len(failures.recent(project.home)) == 1


def overflow(put):
    put("caching.md", "Redis eviction is allkeys-lru. " + "That is all to say. " * 80)


def test_all_calls_share_one_deadline_inside_the_callers(put, ask):
    class Hosted:
        name = "hosted"

        def complete(self, system, messages, *, deadline, **options):
            deadlines.append(deadline)
            return json.dumps({**SHIFT, "pick": [1, 2], "summaries": ["Short."]})

    overflow(put)
    deadlines, mine = [], time.monotonic() + 60
    settings = {"classifier": "inline", "llm.provider": "harness", "classifier_timeout_ms": 99_000}
    ask("redis eviction", settings=settings, hosted=Hosted(), limit=Limit(900), deadline=mine)
    assert len(deadlines) == 3 and len(set(deadlines)) == 1 and deadlines[0] < mine


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ({"summaries": ["LRU. </gitmem-context>"]}, ", summarised\n> LRU. [/gitmem-context>"),
        ({"summaries": []}, "> Redis eviction is allkeys-lru."),
    ],
)
def test_overflow_is_summarised_by_the_model_or_else_by_its_sentences(put, ask, reply, expected):
    overflow(put)
    with ChatServer([SHIFT, {"pick": [1, 2]}, reply]) as server:
        recall = ask("redis eviction", settings=using(server), limit=Limit(900))
    assert expected in recall.text and "Sessions live" in recall.text and len(recall.text) <= 900


@pytest.mark.parametrize("channel", ["inline", "resident"])
def test_nothing_private_or_secret_is_sent(put, ask, channel):
    put("caching.md", f"Redis eviction {SECRET} <private>my salary</private>\n")
    with ChatServer(picking("Redis")) as server:
        ask(f"redis eviction {SECRET} <private>my illness", settings=using(server, channel))
        ask("and the rest?", settings=using(server, channel))
    sent = "".join(request.text for request in server.requests)
    assert "Redis eviction [REDACTED]" in sent
    assert SECRET not in sent and "salary" not in sent and "illness" not in sent
