"""Secrets in URLs, connection strings, HTTP headers and cookies."""

from collections.abc import Iterator

from gitmem.formats.secrets import scan
from gitmem.formats.secrets.scan import Span, compiled

_CREDENTIAL = r"([\w.~+/-]*(?:[|:%!$][\w.~+/-]{4,})*[\w~+/]=*)"
# A password may hold `@` and `/`, unless it would then read as a host or a port, and a path.
_URL_PASSWORD = (
    r"://(?!git@)[\w.%+@${}-]{0,128}:(?!\d{2,5}[,;|#?])"
    r"([!#-.0-~]{0,99}@[^\s./:@\"]{0,40}/[!#-?A-~]{1,99}(?=@[a-z][\w-]*[.:/]\w)|[!#-.0-~]{1,256}"
    r"|(?!\d{2,5}\W|\w{0,20}port/|%d|/[\w/ .-]*@|[{<]\w+[}>]|\$[{\w]\w\w)[!#-?A-~]{1,256}"
    r"(?:@[!#-+\-.0-~]{1,99}(?=@))?)@(?!sha256:)[\w\[$<{]"
)
_COOKIES = r"""(?:="[^"\s;,]+"|[^\n"'`])*+"""
_COOKIE = r"""(?:^|; ?)([\w.-]+)="?([\w%+/=.:|~!*$-]*[\w=-])"""

_NAME_MARKS = str.maketrans("", "", "._-")

# Kind, a lower-case hint, a second one that its line must have, and a pattern that starts at the
# first. Group 1 is the secret.
_PLACES = (
    ("password", "://", "@", _URL_PASSWORD),
    ("token", "://", "@", r"://([\w-]{20,256})(?::(?:x-oauth-basic)?)?@\w"),
    ("token", "curl ", "-u", r"""curl [^\n|;]{0,300}?(?<= )(?:-u"""
     r"""|--user) ["']?([\w-]{16,256}):(?![!#-&(-~])"""),
    ("token", "bearer ", "", r"bearer +" + _CREDENTIAL),
    ("header", "authorization", "", r"""authorization[\\"'\]]{0,3} ?[:=, ] ?[\\"']{0,2}"""
     r"(?:basic|bearer|token|api-?key|key|bot|oauth|negotiate|ntlm|ssws|splunk) +" + _CREDENTIAL),
    ("token", "sig=", "", r"(?<=[?&;])sig=([\w%+/-]{16,}=*)"),
    ("token", "signature=", "", r"(?<=[?&-])signature=([\w%+/~-]{16,}=*)"),
    ("token", "hooks.slack.com/", "", r"hooks\.slack\.com/\w{1,20}/([\w/]{20,})"),
    ("token", "/api/webhooks/", "", r"/api/webhooks/\d{15,22}/([\w-]{30,})"),
    ("token", ":aa", "", r"(?<=\d{8}):((?-i:AA)[\w-]{32,33})(?![\w-])"),  # a Telegram bot's
    ("token", "/bot/v2/hook/", "", r"/bot/v2/hook/([\w-]{20,})"),
    ("token", "/webhook/send?key=", "", r"/webhook/send\?key=([\w-]{20,})"),
)  # fmt: skip
# A hint, and a pattern for the line around it: Go's MySQL driver, and PostgreSQL's password file.
_GO_ADDRESS = r"(?<![\w.-])[\w.-]{1,40}:(\S{1,128})@(?:tcp|unix)\("
_PGPASS = (
    r"^[> \t+]*[\w.*-]{1,99}:(?:\d{4,5}|\*):[A-Za-z_*][\w-]{0,63}:[A-Za-z_*][\w.@-]{0,63}:(\S+)\s*$"
)
_LINES = (
    ("@tcp(", _GO_ADDRESS),
    ("@unix(", _GO_ADDRESS),
    (":543", _PGPASS),
    (":6432:", _PGPASS),
    (":*:", _PGPASS),
)


def find(text: str, lower: str) -> Iterator[Span]:
    yield from _in_places(text, lower)
    yield from _in_lines(text)
    yield from _in_cookies(text, lower)


def _in_places(text: str, lower: str) -> Iterator[Span]:
    for kind, hint, second, pattern in _PLACES:
        end = 0
        while (at := lower.find(hint, end)) >= 0:
            end = at + len(hint)
            if second not in text[at : at + 400].partition("\n")[0]:
                continue
            if match := compiled("(?i)" + pattern).match(text, at):
                end = match.end(1)
                if _is_credential(match[1], kind):
                    yield *match.span(1), "token" if kind == "header" else kind


def _in_lines(text: str) -> Iterator[Span]:
    for hint, pattern in _LINES:
        for at in scan.find_all(text, hint):
            before = scan.line_before(text, at)
            line = before + (hint if hint[0] == "@" else scan.line_after(text, at))
            if hint[0] == ":" and line.count(":") < 4:
                continue
            if (match := compiled(pattern).search(line)) and _is_credential(match[1], "password"):
                yield at - len(before) + match.start(1), at - len(before) + match.end(1), "password"


def _is_credential(value: str, kind: str) -> bool:
    from gitmem.formats.secrets import values

    if values.is_placeholder(value):
        return False
    if kind == "header":
        return len(value) >= 8 and (scan.has_digit(value) or not values.is_words(value))
    return kind == "password" or (len(value) >= 12 and values.is_random(value))


def _in_cookies(text: str, lower: str) -> Iterator[Span]:
    """The values in a cookie header that are credentials."""
    end = 0
    while (at := lower.find("cookie", end)) >= 0:
        end = at + len("cookie")
        following = text[end : end + 100]
        pairs = following.removeprefix("s").lstrip(" \\\"'`*]:=：")
        name, equals, _ = pairs.partition("=")
        if pairs == following or not (equals and name.translate(_NAME_MARKS).isalnum()):
            continue
        start = end + len(following) - len(pairs)
        if header := compiled(_COOKIES).match(text, start):
            end = header.end()
            for pair in compiled(_COOKIE).finditer(header[0]):
                if _is_secret_cookie(pair[1], pair[2]):
                    yield start + pair.start(2), start + pair.end(2), "cookie"


def _is_secret_cookie(name: str, value: str) -> bool:
    """Whether a cookie holds a session, and not a preference or one of its own attributes."""
    from gitmem.formats.secrets import values

    if name.lower() in ("path", "domain", "expires") or values.is_placeholder(value):
        return False
    is_session = compiled("(?i)sess|sid|auth|login|remember|token").search(name)
    return len(value) >= (8 if is_session else 20) and values.is_random(value)
