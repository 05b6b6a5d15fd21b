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
        (Cut('{"topics": ['), "cut off"),
        ("", "empty"),
        (None, "empty"),
        ("<think>hmm", "empty"),
        (Raw(b"<html>Sign in</html>"), "not a chat completion"),
        (Raw(b'{"choices": []}'), "not a chat completion"),
        (Raw(b'{"error": {"message": "overloaded"}}'), "overloaded"),
        (Raw(b" " * 2_000_000), "larger than"),
    ],
)
def test_other_failures_are_named_and_not_retried(server, reply, message):
    with pytest.raises(ModelError, match=message):
        ask(client(server, reply))
    assert len(server.requests) == 1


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
