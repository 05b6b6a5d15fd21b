import json
import time

import pytest

from gitmem.errors import ModelError
from gitmem.home.settings import Settings
from gitmem.llm import endpoint
from gitmem.llm.choose import choose
from gitmem.llm.endpoint import Endpoint
from gitmem.llm.model import Message
from tests.chat_server import DRIP, DROP, HANG, ChatServer, Cut, Failure, Raw

KEY = "plain-looking-dummy"


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(endpoint, "_FIRST_PAUSE", 0.001)


def ask(model, seconds=30, **options):
    deadline = time.monotonic() + seconds
    turns = [Message("user", "你好")]
    return model.complete("Be brief.", turns, max_tokens=50, deadline=deadline, **options)


def client(server, *script):
    server.script = script
    return Endpoint(server.url, "small", key=KEY)


def finished(reason, **more):
    choice = {"message": {"content": "Half of a"}, "finish_reason": reason, **more}
    return Raw(json.dumps({"choices": [choice]}).encode())


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_the_request_is_what_the_settings_say(server, monkeypatch, ending):
    monkeypatch.setenv("MY_KEY", KEY + "\n")
    settings = Settings(
        llm_provider="openai",
        llm_base_url=server.url + ending,
        llm_model="small",
        llm_api_key_env="MY_KEY",
    )
    assert ask(choose(settings)) == "ok"
    [request] = server.requests
    assert request.path == "/v1/chat/completions"
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert request.body == {
        "model": "small",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "你好"},
        ],
        "max_tokens": 50,
        "chat_template_kwargs": {"enable_thinking": False},
    }


def test_no_key_is_sent_that_the_settings_do_not_name(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask(choose(Settings(llm_provider="openai", llm_base_url=server.url)))
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize("reply", [HANG, DRIP], ids=["hang", "drip"])
def test_a_server_that_never_finishes_meets_the_deadline(server, reply):
    with pytest.raises(ModelError, match="in time"):
        ask(client(server, reply), seconds=0.3)


@pytest.mark.parametrize("failure", [Failure(429), Failure(503), DROP])
def test_passing_failures_are_retried_a_bounded_number_of_times(server, failure):
    assert ask(client(server, failure, failure, "fine")) == "fine"
    with pytest.raises(ModelError):
        ask(client(server, failure))
    assert len(server.requests) == 6


def test_retry_after_is_waited_for(server, monkeypatch):
    pauses = []
    monkeypatch.setattr(endpoint.time, "sleep", pauses.append)
    assert ask(client(server, Failure(429, headers={"Retry-After": 7}), "fine")) == "fine"
    assert pauses == [7]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Failure(402), "Add credit"),
        (Failure(429, type="insufficient_quota"), "Add credit"),
        (Failure(429, headers={"Retry-After": 600}), "later"),
        (Failure(429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "later"),
        (Failure(401), "llm.api_key"),
        (Failure(404, "no such model"), "404: no such model"),
        (Failure(400, type="exceed_context_size_error"), "larger context"),
        (Raw(b"", 307, {"Location": "/elsewhere"}), "307"),
        (Raw(b'{"error": {"code": 402, "message": "no credits"}}'), "402: no credits. Add credit"),
        (Raw(b'{"error": {"code": 403, "message": "input was flagged"}}'), "moderation"),
        (Raw(b'{"error": "Unexpected endpoint"}'), "Unexpected endpoint. Check llm.base_url"),
        (finished("error"), "without a whole reply"),
        (finished("content_filter"), "without a whole reply"),
        ("", "empty"),
        (None, "empty"),
        ("<think>hmm", "empty"),
        (Raw(b"<html>Sign in</html>"), "not a chat completion"),
        (Raw(b'{"choices": []}'), "not a chat completion"),
        (Raw(b" " * 2_000_000), "larger than"),
    ],
)
def test_other_failures_are_named_and_not_retried(server, reply, message):
    with pytest.raises(ModelError, match=message):
        ask(client(server, reply))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        Raw(b'\n \n{"error": {"code": 429, "message": "overloaded"}}'),
        Raw(b'{"error": {"code": "server_error", "message": "overloaded"}}'),
        finished("error", error={"code": 502, "message": "overloaded"}),
    ],
)
def test_an_error_sent_with_status_200_is_treated_as_that_error(server, reply):
    assert ask(client(server, reply, reply, "fine")) == "fine"
    with pytest.raises(ModelError, match=r"overloaded\. Try again later"):
        ask(client(server, reply))


@pytest.mark.parametrize(
    "cut",
    [
        Cut("Half"),
        Cut(None),
        finished("model_length"),
        Failure(400, "Could not finish because max_tokens or model output limit was reached."),
    ],
)
def test_a_cut_reply_is_asked_for_once_more_with_more_room(server, cut):
    assert ask(client(server, cut, "whole")) == "whole"
    with pytest.raises(ModelError, match="cut off"):
        ask(client(server, cut))
    assert [request.body["max_tokens"] for request in server.requests] == [50, 400, 50, 400]


def test_a_model_that_allows_no_more_room_is_reported_as_cut(server):
    with pytest.raises(ModelError, match="cut off"):
        ask(client(server, Cut("Half"), Failure(400, "max_tokens is too large")))


@pytest.mark.parametrize(
    ("refusal", "refused", "efforts"),
    [
        ("'reasoning_effort' does not support 'none'", ["none"], ["none", "low", "low"]),
        ("Reasoning is mandatory and cannot be disabled", ["none"], ["none", "low", "low"]),
        ("Invalid reasoning_effort", ["none", "low"], ["none", "low", None, None]),
        ("Unsupported parameter: 'reasoning_effort'", ["none", "low"], ["none", None, None]),
    ],
)
def test_a_model_that_must_think_gets_low_effort(server, monkeypatch, refusal, refused, efforts):
    def reply(request):
        return Failure(400, refusal) if request.body.get("reasoning_effort") in refused else "{}"

    monkeypatch.setattr(endpoint, "_OLLAMA_PORT", server.server_port)
    model, server.script = client(server), reply
    assert [ask(model, json=True), ask(model, json=True)] == ["{}", "{}"]
    assert [request.body.get("reasoning_effort") for request in server.requests] == efforts
    assert "response_format" in server.requests[-1].body


def test_retry_after_holds_back_other_clients_of_that_account(server, tmp_path, monkeypatch):
    def model(key=KEY):
        return Endpoint(server.url, "small", key=key, pauses=str(tmp_path / "pauses.json"))

    server.script = [Failure(429, headers={"Retry-After": 120}), "fine"]
    for said in ("429", "asked for a pause"):
        with pytest.raises(ModelError, match=said):
            ask(model())
    assert len(server.requests) == 1
    assert KEY not in (tmp_path / "pauses.json").read_text()
    assert ask(model("another-dummy")) == "fine"
    later = time.time() + 121
    monkeypatch.setattr(endpoint.time, "time", lambda: later)
    assert ask(model()) == "fine"


@pytest.mark.parametrize("value", ["nan", "inf", "-5", "soon"])
def test_a_meaningless_retry_after_is_ignored(server, value):
    assert ask(client(server, Failure(429, headers={"Retry-After": value}), "fine")) == "fine"


def test_thinking_and_leading_blank_lines_are_dropped(server):
    body = {"choices": [{"message": {"content": "<think>hmm</think>\nfine"}}]}
    assert ask(client(server, Raw(b"\n\n" + json.dumps(body).encode()))) == "fine"


def test_a_refused_option_is_replaced_and_stays_so(server):
    def reasoning_model(request):
        if "chat_template_kwargs" in request.body:
            return Failure(400, "Unknown parameter: 'chat_template_kwargs'")
        if "max_tokens" in request.body:
            return Failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        return "{}"

    model = client(server)
    server.script = reasoning_model
    assert [ask(model, json=True), ask(model, json=True)] == ["{}", "{}"]
    assert len(server.requests) == 4
    assert server.requests[-1].body["max_completion_tokens"] == 50
    assert server.requests[-1].body["response_format"] == {
        "type": "json_object",
        "schema": {"type": "object"},
    }


@pytest.mark.parametrize("first", [Failure(400, "bad response_format"), Failure(422, "no"), " "])
def test_json_mode_falls_back_to_asking_in_words(server, first):
    assert ask(client(server, first, "{}"), json=True) == "{}"
    assert ["response_format" in request.body for request in server.requests] == [True, False]
    assert all("JSON" in request.system for request in server.requests)


def test_a_request_that_is_always_refused_ends(server):
    with pytest.raises(ModelError, match="400"):
        ask(client(server, Failure(400, "max_completion_tokens response_format")), json=True)
    assert len(server.requests) == 4


def test_a_local_endpoint_is_not_sent_through_a_proxy(server, monkeypatch):
    with ChatServer(["from the proxy"]) as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert ask(client(server, "direct")) == "direct"


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_proxy_is_used_whatever_the_other_proxy_variables_hold(scheme, server, monkeypatch):
    address = f"127.0.0.1:{server.server_port}"
    monkeypatch.setenv("http_proxy", scheme + address)
    monkeypatch.setenv("all_proxy", f"socks://{address}")
    monkeypatch.setenv("no_proxy", "localhost,[::1],fd00::/8")
    assert ask(Endpoint("http://model.invalid/v1", "small")) == "ok"
    assert server.requests[0].path == "http://model.invalid/v1/chat/completions"


@pytest.mark.parametrize("dropped", [False, True])
def test_errors_hold_no_key_or_url_credential(server, dropped):
    def echo(request):
        return Failure(401, f"{KEY} opensesame {request.path} {request.headers['authorization']}")

    server.script = [DROP] if dropped else echo
    url = server.url.replace("://", "://ann:opensesame@") + "?code=abracadabra"
    with pytest.raises(ModelError) as caught:
        ask(Endpoint(url, "small", key=KEY))
    sent = server.requests[0].headers["authorization"].split()[1]
    assert not any(part in str(caught.value) for part in (KEY, "opensesame", "abracadabra", sent))


@pytest.mark.parametrize("url", ["", "localhost/v1", "http://", "http://ann:secret@[::1"])
def test_a_bad_address_is_named(url):
    with pytest.raises(ModelError, match=r"^llm\.base_url is not"):
        ask(Endpoint(url, "small"))


def test_a_mistyped_key_is_named_but_not_shown(server):
    with pytest.raises(ModelError, match="key holds characters") as caught:
        ask(Endpoint(server.url, "small", key=KEY + "。"))
    assert KEY not in str(caught.value)


def test_a_server_that_has_stopped_is_named():
    with ChatServer() as server:
        pass
    with pytest.raises(
        ModelError, match=f"Cannot reach the model at 127.0.0.1:{server.server_port}"
    ):
        ask(Endpoint(server.url, "small"))
