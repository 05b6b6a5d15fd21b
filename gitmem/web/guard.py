"""Who may use the page: only a browser on this machine that presented the token.

A browser sends the cookies of 127.0.0.1 to every port, another user's server included. So the
pages are served under a random folder, and the cookie is for that folder alone.
"""

import secrets
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gitmem.formats.text import encode_lenient
from gitmem.web import language

COOKIE = "gitmem"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, a browser would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware that refuses other requests, and strips the random folder from the path."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.token = secrets.token_urlsafe(24)
        self.once = ""  # a second token, valid for one use
        self._app = app
        self._port = port
        self._folder = f"/{secrets.token_hex(8)}/"
        self._cookie = secrets.token_urlsafe(24)
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (f"127.0.0.1{suffix}", f"localhost{suffix}")

    def address(self, token: str) -> str:
        return f"http://127.0.0.1:{self._port}/?token={token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        page = scope["path"].removeprefix(self._folder).lstrip("/")

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if page.startswith("static/") else "no-store"
                MutableHeaders(scope=message).update({**HEADERS, "Cache-Control": caching})
            await send(message)

        answer = self._intercept(Request(scope), page) or self._app
        await answer({**scope, "path": f"/{page}"}, receive, with_headers)

    def _intercept(self, request: Request, page: str) -> Response | None:
        host, is_read = request.headers.get("host"), request.method in ("GET", "HEAD")
        own = f"http://{host}"
        origin = request.headers.get("origin", own if is_read else "")  # a write must have one
        if host not in self._hosts or origin != own:
            return _refusal(request, language.mark("This request came from another site."))
        if is_read and self._accepts(request.query_params.get("token", "")):
            rest = [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
            target = f"{self._folder}{quote(page)}?{urlencode(rest)}".rstrip("?")
            response = RedirectResponse(target, 303)
            # A strict cookie would be held back after a link from another site, such as DSH's.
            response.set_cookie(
                COOKIE, self._cookie, path=self._folder, httponly=True, samesite="lax"
            )
            return response
        inside = request.scope["path"].startswith(self._folder)
        if inside and _same(request.cookies.get(COOKIE, ""), self._cookie):
            return None
        message = language.mark(
            "Open the address that `gitmem web` printed. It changes at each start."
        )
        return _refusal(request, message)

    def _accepts(self, token: str) -> bool:
        if self.once and _same(token, self.once):
            self.once = ""
            return True
        return _same(token, self.token)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(encode_lenient(given), secret.encode())


def _refusal(request: Request, why: str) -> Response:
    return PlainTextResponse(language.of(request).say(why), 403)
