"""A model behind any OpenAI-compatible chat endpoint."""

import base64
import contextlib
import ipaddress
import json
import math
import os
import random
import re
import ssl
import time
import urllib.request
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, NamedTuple

import httpx

from gitmem.errors import ModelError
from gitmem.formats.text import encode_lenient
from gitmem.home import background, disk
from gitmem.llm import route
from gitmem.llm.model import (
    MAX_REPLY_BYTES,
    Message,
    Model,
    Rejected,
    Request,
    TryLater,
    cut_reply,
    final_text,
    safe_detail,
    too_late,
    with_more_room,
)
from gitmem.llm.route import Environment, Route

_ATTEMPTS = 3
_FIRST_PAUSE = 0.5
_MAX_RETRY_AFTER = 86400

# Thinking is slow and uses up max_tokens. If an endpoint refuses these options, they are left out,
# except that effort "none" first becomes "low".
_THINKING_OFF_BY_HOST: dict[str, dict[str, Any]] = {
    "api.deepseek.com": {"thinking": {"type": "disabled"}},
    "open.bigmodel.cn": {"thinking": {"type": "disabled"}},
    "ark.cn-beijing.volces.com": {"thinking": {"type": "disabled"}},
    "dashscope.aliyuncs.com": {"enable_thinking": False},
    "api.openai.com": {"reasoning_effort": "none"},
    "openrouter.ai": {"reasoning_effort": "none"},
    "generativelanguage.googleapis.com": {"reasoning_effort": "none"},
}
_OLLAMA_PORT = 11434

# Finish reasons after which any text is only a part of the reply.
_CUT = ("length", "model_length", "max_tokens")
_STOPPED = ("error", "content_filter", "sensitive", "network_error", "insufficient_system_resource")

_CHECK_KEY = "Check llm.api_key, or the variable that llm.api_key_env names."
_CHECK_URL = "Check llm.base_url, which usually ends in /v1, and llm.model."
_WAIT = "gitmem asks again later, once the endpoint's Retry-After has passed."
_BAD_REQUEST = (400, 422)


class _Response(NamedTuple):
    status: int
    text: str
    retry_after: float


class Endpoint(Model):
    """Asks `base_url`/chat/completions, and learns from refusals which options it takes.

    In the file `pauses`, processes tell each other of a `Retry-After` that is still running.
    """

    def __init__(
        self,
        base_url: str,
        model: str,
        *,
        key: str = "",
        environment: Environment = os.environ,
        pauses: str = "",
    ) -> None:
        self._environment = environment  # for its proxies and certificates
        self.name = model
        self._base_url = base_url.strip()
        self._key = key.strip()
        self._pauses = pauses
        self._refused: set[str] = set()
        self._must_think = False

    def check(self) -> None:
        """Raise ModelError if the address or the key cannot be right. Nothing is sent."""
        self._url()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError("The model's key holds characters that no key has.", _CHECK_KEY)

    def _reply_to(self, request: Request) -> str:
        self.check()
        self._check_pause()
        url, system = self._url(), request.system
        # JSON mode is refused unless the prompt has the word.
        if request.json and "json" not in system.lower():
            system = f"{system}\n\nAnswer with one JSON object.".lstrip()
        turns = [Message("system", system), *request.messages] if system else request.messages
        body = {"model": self.name, "messages": [turn._asdict() for turn in turns]}
        options = _thinking_off(url)
        if request.json:
            options["response_format"] = {"type": "json_object"}
            # llama.cpp lets the model write prose unless there is a schema too.
            if _is_loopback(url.host):
                options["response_format"]["schema"] = {"type": "object"}

        # httpx times each read, not the whole, and cannot time a name lookup at all. So the
        # work runs in a thread that can be left behind, and that stops at its next step.
        def work() -> str:
            with _client(url, self._key, self._environment) as client:
                return with_more_room(partial(self._ask, client, url, body, options), request)

        try:
            return background.start(work).result(max(request.deadline - time.monotonic(), 0))
        except TimeoutError:
            raise too_late() from None
        except TryLater as error:
            self._note_pause(error.retry_after)
            raise

    def _check_pause(self) -> None:
        if (seconds := self._running_pauses().get(self._account(), 0) - time.time()) > 0:
            raise TryLater("The model's endpoint asked for a pause.", _WAIT, seconds)

    def _note_pause(self, seconds: float) -> None:
        if seconds and self._pauses:
            pauses = self._running_pauses() | {self._account(): time.time() + seconds}
            with contextlib.suppress(OSError):  # the model's failure is the one to report
                disk.save_json(self._pauses, pauses)

    def _running_pauses(self) -> dict[str, float]:
        ends = disk.load_json(self._pauses) if self._pauses else {}
        now = time.time()
        return {name: end for name, end in ends.items() if isinstance(end, float) and end > now}

    def _account(self) -> str:
        """A digest of what a rate limit applies to."""
        deciding = {"url": self._base_url, "model": self.name, "key": self._key}
        return Route({}, deciding).digest(self._pauses)

    def _url(self) -> httpx.URL:
        with contextlib.suppress(httpx.InvalidURL):
            url = httpx.URL(self._base_url)
            if url.scheme in ("http", "https") and url.host:
                base = url.path.rstrip("/").removesuffix("/chat/completions")
                return url.copy_with(path=f"{base}/chat/completions")
        raise ModelError(
            "llm.base_url is not an http or https address.",
            "Set it with: gitmem config llm.base_url URL",
        )

    def _ask(
        self,
        client: httpx.Client,
        url: httpx.URL,
        body: dict[str, Any],
        options: dict[str, Any],
        request: Request,
    ) -> str:
        failures = 0
        while True:
            sent = {name: value for name, value in options.items() if name not in self._refused}
            if self._must_think and "reasoning_effort" in sent:
                sent["reasoning_effort"] = "low"
            renamed = "max_tokens" in self._refused or url.host == "api.openai.com"
            sent["max_completion_tokens" if renamed else "max_tokens"] = request.max_tokens
            pause = _FIRST_PAUSE * 2**failures * random.uniform(1, 1.5)
            try:
                response = _post(client, url, body | sent, request.deadline)
            except httpx.TimeoutException:
                raise too_late() from None
            except httpx.HTTPError as error:
                failure = TryLater(
                    f"Cannot reach the model at {url.netloc.decode()}: {self._safe(str(error))}.",
                    "Check llm.base_url, and that the server is running.",
                )
                # No local server is running, and retrying would only delay the user's turn.
                if isinstance(error, httpx.ConnectError) and _is_loopback(url.host):
                    raise failure from None
            else:
                response = _with_inner_status(response)
                if response.status == 200:
                    content = self._content(response.text)
                    # JSON mode itself can be the cause of an empty reply.
                    if content.strip() or "response_format" not in sent:
                        return final_text(content)
                    del options["response_format"]
                    continue
                # OpenAI's answer when a reasoning model has written nothing by the cap.
                if response.status == 400 and "output limit was reached" in response.text:
                    raise cut_reply()
                if sent.get("reasoning_effort") == "none" and _refuses_no_thinking(response):
                    self._must_think = True
                    continue
                if refused := _refused_options(response, sent):
                    self._refused |= refused
                    continue
                failure = self._failure(response)
                if not _is_temporary(response):
                    raise failure
                pause = max(pause, response.retry_after)
            failures += 1
            if failures == _ATTEMPTS or time.monotonic() + pause >= request.deadline:
                raise failure
            time.sleep(pause)

    def _content(self, text: str) -> str:
        try:
            choice = json.loads(text)["choices"][0]
            content = choice["message"].get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            content = None
        if not isinstance(content, str):
            raise ModelError(
                f"The endpoint's answer is not a chat completion: {self._safe(_reason(text))}.",
                _CHECK_URL,
            )
        finish = str(choice.get("finish_reason") or "stop").lower()
        if finish in _CUT:
            raise cut_reply()
        if finish in _STOPPED or (finish != "stop" and not content.strip()):
            reason = self._safe(finish)
            raise ModelError(f"The model stopped without a whole reply ({reason}).", "Try again.")
        return content

    def _failure(self, response: _Response) -> TryLater:
        if response.retry_after:
            next_step = _WAIT
        elif _out_of_credit(response):
            next_step = "Add credit to the account, or choose another model."
        elif response.status == 403 and "flagged" in response.text:
            next_step = "Its moderation refused the text. Choose another model."
        elif response.status in (401, 403):
            next_step = _CHECK_KEY
        elif _is_temporary(response):
            next_step = "Try again later."
        elif "context" in response.text:
            next_step = "Give the model a larger context, or lower extraction_lookback."
        else:
            next_step = _CHECK_URL
        reason = self._safe(_reason(response.text))
        kind = Rejected if response.status in _BAD_REQUEST else TryLater
        cause = f"The model's endpoint answered {response.status}: {reason}."
        return kind(cause, next_step, response.retry_after)

    def _safe(self, detail: str) -> str:
        url = self._url()
        basic = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        in_url = (basic, url.password or url.username) if url.userinfo else ()
        return safe_detail(detail, self._key, *in_url, *url.params.values())


def _client(url: httpx.URL, key: str, environment: Environment) -> httpx.Client:
    try:
        # Plain HTTP has no certificate to check, and loading the trusted ones is slow.
        verify: ssl.SSLContext | bool = url.scheme == "https"
        if verify and (file := environment.get("SSL_CERT_FILE")):
            verify = ssl.create_default_context(cafile=file)
        elif verify and (folder := environment.get("SSL_CERT_DIR")):
            verify = ssl.create_default_context(capath=folder)
        proxy = _proxy(url, environment)
        return httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            transport=httpx.HTTPTransport(verify=verify, proxy=proxy, trust_env=False),
        )
    except (ValueError, OSError, httpx.InvalidURL):
        raise ModelError(
            "The proxy or certificate settings in the environment cannot be used.",
            "Check ALL_PROXY, HTTPS_PROXY and SSL_CERT_FILE.",
        ) from None


def _proxy(url: httpx.URL, environment: Environment) -> str | None:
    """The one proxy for this address.

    Left to itself, httpx sets up every proxy in the environment and fails on any that it cannot
    use, such as the SOCKS address that proxy programs export beside their HTTP one.
    """
    if _is_loopback(url.host):
        return None
    host = url.netloc.decode()
    proxies = {n.removesuffix("_proxy"): value for n, value in route.proxies(environment).items()}
    if proxies:
        if urllib.request.proxy_bypass_environment(host, proxies):  # type: ignore[attr-defined]
            return None
    # Use the system's proxy, unless urllib would return this process's variables instead.
    elif not route.proxies(os.environ) and not urllib.request.proxy_bypass(host):
        proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _post(client: httpx.Client, url: httpx.URL, body: dict[str, Any], deadline: float) -> _Response:
    if (remaining := deadline - time.monotonic()) <= 0:
        raise too_late()
    content = encode_lenient(json.dumps(body, ensure_ascii=False))
    headers = {"Content-Type": "application/json"}
    with client.stream("POST", url, content=content, headers=headers, timeout=remaining) as reply:
        data = bytearray()
        for chunk in reply.iter_bytes():
            data += chunk
            if time.monotonic() >= deadline:
                raise too_late()
            if len(data) > MAX_REPLY_BYTES:
                raise ModelError("The endpoint's answer is larger than 1 MiB.", _CHECK_URL)
    wait = _seconds(reply.headers.get("Retry-After", ""))
    wait = min(wait, _MAX_RETRY_AFTER) if 0 < wait < math.inf else 0
    return _Response(reply.status_code, data.decode("utf-8-sig", "replace"), wait)


def _with_inner_status(response: _Response) -> _Response:
    """OpenRouter sends status 200 before the model starts, so a later error is in the body."""
    if response.status != 200 or not isinstance(error := _error(response.text), dict):
        return response
    code = str(error.get("code"))
    return response._replace(status=int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502)


def _seconds(retry_after: str) -> float:
    with contextlib.suppress(ValueError):
        return float(retry_after)
    with contextlib.suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _thinking_off(url: httpx.URL) -> dict[str, Any]:
    if url.port == _OLLAMA_PORT:
        return {"reasoning_effort": "none"}
    if _is_loopback(url.host):
        return {"chat_template_kwargs": {"enable_thinking": False}}
    return dict(_THINKING_OFF_BY_HOST.get(url.host, {}))


def _refuses_no_thinking(response: _Response) -> bool:
    """Whether the effort's value was refused, rather than the option itself."""
    text = response.text.lower()
    unknown = re.search(r"(unknown|unrecognized|unsupported) (parameter|request|name)", text)
    named = "reasoning" in text or "think" in text
    return response.status in _BAD_REQUEST and named and not unknown


def _refused_options(response: _Response, sent: dict[str, Any]) -> set[str]:
    """The options to leave out of the next request, if any may be why this one was refused."""
    if response.status not in _BAD_REQUEST:
        return set()
    if "max_tokens" in sent and "max_completion_tokens" in response.text:
        return {"max_tokens"}
    optional = sent.keys() - {"max_tokens", "max_completion_tokens"}
    if named := {name for name in optional if name in response.text}:
        return named
    return set() if "context" in response.text or _out_of_credit(response) else optional


def _out_of_credit(response: _Response) -> bool:
    return response.status == 402 or bool(
        re.search("insufficient_quota|credit balance is too low", response.text)
    )


def _is_temporary(response: _Response) -> bool:
    busy = response.status in (408, 429) or response.status >= 500
    return busy and not _out_of_credit(response)


def _error(text: str) -> object:
    """The error in a body, at its top or in its first choice. None if it has none."""
    try:
        body = json.loads(text)
        return body.get("error") or body["choices"][0]["error"] or None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _reason(text: str) -> str:
    error = _error(text)
    return str((error.get("message") if isinstance(error, dict) else error) or text)
