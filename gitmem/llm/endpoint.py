"""A model behind any OpenAI-compatible chat endpoint."""

import base64
import contextlib
import ipaddress
import json as jsonlib
import os
import random
import ssl
import threading
import time
import urllib.request
from collections.abc import Sequence
from concurrent.futures import Future
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from gitmem.errors import ModelError
from gitmem.formats.text import encode_lenient
from gitmem.llm import route
from gitmem.llm.model import MAX_REPLY_BYTES, Message, cut_reply, final_text, safe_detail, too_late
from gitmem.llm.route import Environment

_ATTEMPTS = 3
_FIRST_PAUSE = 0.5

# Thinking is slow and uses up max_tokens. If an endpoint refuses these options, they are left out.
_THINKING_OFF_BY_HOST: dict[str, dict[str, Any]] = {
    "api.deepseek.com": {"thinking": {"type": "disabled"}},
    "open.bigmodel.cn": {"thinking": {"type": "disabled"}},
    "ark.cn-beijing.volces.com": {"thinking": {"type": "disabled"}},
    "dashscope.aliyuncs.com": {"enable_thinking": False},
    "api.openai.com": {"reasoning_effort": "none"},
}
_OLLAMA_PORT = 11434

_CHECK_KEY = "Check llm.api_key, or the variable that llm.api_key_env names."
_CHECK_URL = "Check llm.base_url, which usually ends in /v1, and llm.model."


class _Response(NamedTuple):
    status: int
    text: str
    retry_after: float


class Endpoint:
    """Asks `base_url`/chat/completions, and learns from refusals which options it takes."""

    def __init__(
        self, base_url: str, model: str, *, key: str = "", environment: Environment = os.environ
    ) -> None:
        self._environment = environment  # for its proxies and certificates
        self.name = model
        self._base_url = base_url.strip()
        self._key = key.strip()
        self._refused: set[str] = set()

    def check(self) -> None:
        """Raise ModelError if the address or the key cannot be right. Nothing is sent."""
        self._url()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError("The model's key holds characters that no key has.", _CHECK_KEY)

    def complete(
        self,
        system: str,
        messages: Sequence[Message],
        *,
        max_tokens: int,
        deadline: float,
        json: bool = False,
    ) -> str:
        self.check()
        url = self._url()
        # JSON mode is refused unless the prompt has the word.
        if json and "json" not in system.lower():
            system = f"{system}\n\nAnswer with one JSON object.".lstrip()
        turns = [Message("system", system), *messages] if system else messages
        body = {"model": self.name, "messages": [turn._asdict() for turn in turns]}
        options = _thinking_off(url)
        if json:
            options["response_format"] = {"type": "json_object"}
            # llama.cpp lets the model write prose unless there is a schema too.
            if _is_loopback(url.host):
                options["response_format"]["schema"] = {"type": "object"}

        # httpx times each read, not the whole, and cannot time a name lookup at all. So the
        # work runs in a thread that can be left behind, and that stops at its next step.
        outcome: Future[str] = Future()

        def work() -> None:
            try:
                with _client(url, self._key, self._environment) as client:
                    outcome.set_result(self._ask(client, url, body, options, max_tokens, deadline))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            return outcome.result(max(deadline - time.monotonic(), 0))
        except TimeoutError:
            raise too_late() from None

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
        max_tokens: int,
        deadline: float,
    ) -> str:
        failures = 0
        while True:
            sent = {name: value for name, value in options.items() if name not in self._refused}
            renamed = "max_tokens" in self._refused or url.host == "api.openai.com"
            sent["max_completion_tokens" if renamed else "max_tokens"] = max_tokens
            pause = _FIRST_PAUSE * 2**failures * random.uniform(1, 1.5)
            try:
                response = _post(client, url, body | sent, deadline)
            except httpx.TimeoutException:
                raise too_late() from None
            except httpx.HTTPError as error:
                failure = ModelError(
                    f"Cannot reach the model at {url.netloc.decode()}: {self._safe(str(error))}.",
                    "Check llm.base_url, and that the server is running.",
                )
                # No local server is running, and retrying would only delay the user's turn.
                if isinstance(error, httpx.ConnectError) and _is_loopback(url.host):
                    raise failure from None
            else:
                if response.status == 200:
                    content = self._content(response.text)
                    # JSON mode itself can be the cause of an empty reply.
                    if content.strip() or "response_format" not in sent:
                        return final_text(content)
                    del options["response_format"]
                    continue
                if refused := _refused_options(response, sent):
                    self._refused |= refused
                    continue
                failure = self._failure(response)
                if not _is_temporary(response):
                    raise failure
                pause = max(pause, response.retry_after)
            failures += 1
            if failures == _ATTEMPTS or time.monotonic() + pause >= deadline:
                raise failure
            time.sleep(pause)

    def _content(self, text: str) -> str:
        try:
            choice = jsonlib.loads(text)["choices"][0]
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
        if choice.get("finish_reason") == "length":
            raise cut_reply()
        if choice.get("finish_reason") not in (None, "", "stop") and not content.strip():
            reason = self._safe(str(choice["finish_reason"]))
            raise ModelError(f"The model stopped without a reply ({reason}).", "Try again.")
        return content

    def _failure(self, response: _Response) -> ModelError:
        if _out_of_credit(response):
            next_step = "Add credit to the account, or choose another model."
        elif response.status in (401, 403):
            next_step = _CHECK_KEY
        elif _is_temporary(response):
            next_step = "Try again later."
        elif "context" in response.text:
            next_step = "Give the model a larger context, or lower extraction_lookback."
        else:
            next_step = _CHECK_URL
        reason = self._safe(_reason(response.text))
        return ModelError(f"The model's endpoint answered {response.status}: {reason}.", next_step)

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
    content = encode_lenient(jsonlib.dumps(body, ensure_ascii=False))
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
    return _Response(reply.status_code, data.decode("utf-8-sig", "replace"), wait)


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


def _refused_options(response: _Response, sent: dict[str, Any]) -> set[str]:
    """The options to leave out of the next request, if any may be why this one was refused."""
    if response.status not in (400, 422):
        return set()
    if "max_tokens" in sent and "max_completion_tokens" in response.text:
        return {"max_tokens"}
    optional = sent.keys() - {"max_tokens", "max_completion_tokens"}
    if named := {name for name in optional if name in response.text}:
        return named
    return set() if "context" in response.text or _out_of_credit(response) else optional


def _out_of_credit(response: _Response) -> bool:
    return response.status == 402 or "insufficient_quota" in response.text


def _is_temporary(response: _Response) -> bool:
    busy = response.status in (408, 429) or response.status >= 500
    return busy and not _out_of_credit(response)


def _reason(text: str) -> str:
    try:
        error = jsonlib.loads(text)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return text
