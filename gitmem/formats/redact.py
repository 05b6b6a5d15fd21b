"""Replace secrets in a text with a marker, and leave every other byte as it is.

Each rule is tried only where `str.find` has seen its hint, so clean text compiles almost no
pattern. A pattern either is bounded or consumes what it scans, which keeps the work linear.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from gitmem.formats import secret_values

MARKER = "[REDACTED]"
# Brackets would start a list in YAML, so front matter gets the bare word.
_HEADER_MARKER = "REDACTED"

_BLOCK = 256 * 1024

_Span = tuple[int, int, str]

# Kind, prefixes, and what follows the prefix.
_KEYS = (
    ("Anthropic key", ("sk-ant-",), r"[\w-]{20,}"),
    ("API key", ("sk-",), r"[\w-]{20,}"),
    ("API key", ("gsk_", "xai-", "pplx-", "r8_", "nvapi-", "tvly-", "dop_v1_"), r"[\w-]{30,}"),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{20,}"),
    ("GitLab token", ("glpat-", "glrt-", "gldt-", "glptt-"), r"[\w-]{20,}(?:\.\w\w\.\w{9})?"),
    ("AWS key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    ("Google key", ("AIza", "GOCSPX-"), r"[\w-]{28,}"),
    ("Google token", ("ya29.",), r"(?:\w\.)?[\w-]{30,}"),
    ("Slack token", ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"), r"\d[\w-]{16,}"),
    ("Stripe key", ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"\w{16,}"),
    ("SendGrid key", ("SG.",), r"[\w-]{22}\.[\w-]{43}"),
    ("npm token", ("npm_",), r"[A-Za-z0-9]{36,}"),
    ("PyPI token", ("pypi-Ag",), r"[\w-]{30,}"),
    ("Hugging Face token", ("hf_",), r"[A-Za-z0-9]{30,}"),
    ("Alibaba Cloud key", ("LTAI",), r"[A-Za-z0-9]{12,}"),
    ("Tencent Cloud key", ("AKID",), r"[A-Za-z0-9][\w-]{27,}"),
    ("Volcengine key", ("AKLT", "AKTP"), r"[\w-]{20,}"),
    ("Baidu key", ("bce-v3/",), r"ALTAK-?[A-Za-z0-9]{10,}(?:/[A-Za-z0-9]+)?"),
    ("Baidu key", ("ALTAK",), r"-?[A-Za-z0-9]{16,}(?:/[0-9a-f]{20,})?"),
    ("JD Cloud key", ("JDC_",), r"[A-Z0-9]{28,}"),
    ("ModelScope token", ("ms-",), r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"),
    ("private key", ("AGE-SECRET-KEY-1",), r"[A-Z0-9]{50,}"),
)

# One character of a value without quotes. It stops where Markdown, a query or a list goes on.
_BARE = r"(?:(?!\]\(|&\w{1,40}=|</|<br)[!#-&(-+\--:<-\[\]-_a-~])"
_ARGUMENT = rf"""["']?({_BARE}+)(?<![.:)\]}}])"""
_CREDENTIAL = r"([\w.~+/-]*[\w~+/]=*)"
# A password may hold `/`, unless it would then read as a port and a path.
_URL_PASSWORD = (
    r"://(?!git@)[\w.%+@-]{0,128}:(?!\d+[,;|#])([!#-.0-;=@-~]{1,256}"
    r"|(?!\d{2,5}\W|\w{0,20}port/|%d|/)[!#-;=A-~]{1,256})@(?!sha256:)[\w\[$<{]"
)
_COOKIES = r"""(?:="[^"\s;,]+"|[^\n"'`])*+"""
_COOKIE = r"""(?:^|; ?)([\w.-]+)="?([\w%+/=.:|~!*$-]*[\w=-])"""

# Kind, lower-case hint, and a pattern that starts at the hint. Group 1 is the secret.
_CONTEXTS = (
    ("password", "://", _URL_PASSWORD),
    ("token", "://", r"://([\w-]{20,256})@\w"),
    ("password", "mysql", r"mysql\w{0,8} [^\n|;&]{0,200}?(?<= )(?-i:-p)" + _ARGUMENT),
    ("password", "sshpass ", r"sshpass -p ?" + _ARGUMENT),
    ("password", "redis-cli ", r"redis-cli [^\n|;&]{0,200}?(?<= )-a " + _ARGUMENT),
    ("password", "curl ", r"""curl [^\n|;]{0,300}?(?<= )(?:-u|--user) ["']?[\w.@-]{1,99}:"""
     + _ARGUMENT),
    ("password", "docker login ", r"docker login (?:[^\n|;&]{0,200}? )?-p " + _ARGUMENT),
    ("token", "bearer ", r"bearer +" + _CREDENTIAL),
    ("header", "authorization", r"""authorization[\\"'\]]{0,3} ?[:=,] ?[\\"']{0,2}"""
     r"(?:basic|bearer|token) +" + _CREDENTIAL),
    ("token", "hooks.slack.com/", r"hooks\.slack\.com/\w{1,20}/([\w/]{20,})"),
    ("token", "/api/webhooks/", r"/api/webhooks/\d{15,22}/([\w-]{30,})"),
    ("token", ":aa", r"(?<=\d{8}):((?-i:AA)[\w-]{32,33})(?![\w-])"),  # a Telegram bot's
    ("token", "/bot/v2/hook/", r"/bot/v2/hook/([\w-]{20,})"),
    ("token", "/webhook/send?key=", r"/webhook/send\?key=([\w-]{20,})"),
)  # fmt: skip
# These hints are common, so their patterns also wait for a second one on the line.
_ALSO_NEEDED = {"://": "@", "mysql": " -p", "curl ": "-u"}

_PASSWORD_NAMES = ("pass", "pwd", "密码", "密碼", "口令", "パスワード", "비밀번호")
_TOKEN_NAMES = (
    "secret",
    "token",
    "key",
    "credential",
    "sk",
    "密钥",
    "秘钥",
    "密鑰",
    "金鑰",
    "令牌",
    "私钥",
)
_NAMES = _PASSWORD_NAMES + _TOKEN_NAMES

# What stands between the hint in a name and the value.
_ASSIGNS = r"""(?xi)
    (?:word|wd|phrase|code)? (?:[_-]?\d\d?|[_-](?:base|value|prod|dev|test|staging|live))?
    (?: \ (?:for|of) (?:\ [\w.@'-]{1,30}){1,4}? (?=\ is\ ) )?
    (?: [\\"'`*\]]{0,3} [ \t]{0,40}
        (?P<sign> :\ ?str\ ?= | := | => | =(?!=) | :(?!:) | >(?=[^<\n]{1,200}</)
          | (?<=\ )is(?:\ ?:|(?=\ )) %s )
        (?:\*\*(?=\ ))? [ \t]{0,40}
      | [ ] )
    (?:[bru](?=["']))? (?P<quote> \\?["'`]{1,3} %s )?
"""
# Sets of wide characters are slow to compile, so ASCII text gets a pattern without them.
_ASSIGNS_ASCII = _ASSIGNS % ("", "")
_ASSIGNS_WIDE = _ASSIGNS % (
    r"| (?:：|＝|(?:[就都还]?是|(?:设置?|修?改|重置)?[为為成]|は|는)\ ?[:：]?)\u3000?",
    "| [“‘「]",
)
_NAME_MARKS = str.maketrans("", "", "._-")
_CLOSERS = {"“": "”", "‘": "’", "「": "」"}

# Between the lines of a key: quoting, indentation, escaped line ends, joined string literals.
_GAP = r"""(?:[\s>"',#]|\\{1,2}[nr]|\\(?=\s)|\+(?=\s)){0,80}+"""
_ARMOUR = r"-{4,5} ?%s [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_PRIVATE_KEY = (
    rf"(?P<begin>{_ARMOUR % 'BEGIN'}"
    rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}){{0,4}}{_GAP})?"
    rf"(?(begin)(?=[\w+/]{{16}}|[\w+/=]{{4,15}}{_GAP}-{{4,5}} ?END)|(?<![\w+/\\])(?=[\w+/]{{16}}))"
    rf"[\w+/=]++(?:{_GAP}[A-Za-z0-9+/=]{{16,}}+)*+"
    rf"(?:(?P<end>(?:{_GAP}[\w+/=]{{1,15}}+){{0,2}}{_GAP}{_ARMOUR % 'END'})"
    rf"|{_GAP}[\w+/]{{1,15}}=+)?"
)


class Redacted(NamedTuple):
    """A text without its secrets, and the kinds of secret that were taken out."""

    text: str
    kinds: tuple[str, ...]


def redact(text: str) -> Redacted:
    """Replace each secret in `text`. Redacting the result again changes nothing."""
    kinds: dict[str, None] = {}
    # Taking one secret out can uncover another that was glued to it.
    while spans := sorted(_secrets(_with_lf(text)), key=lambda span: (span[0], -span[1])):
        header_end = _header_end(_with_lf(text))
        parts, done = [], 0
        for start, end, kind in spans:
            if start >= done:
                parts += [text[done:start], _HEADER_MARKER if start < header_end else MARKER]
                kinds[kind] = None
            done = max(done, end)
        text = "".join([*parts, text[done:]])
    return Redacted(text, tuple(kinds))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _with_lf(text: str) -> str:
    """The rules know LF and CRLF. A lone CR ends a line too, and an LF takes the same room."""
    return _compiled(r"\r(?!\n)").sub("\n", text) if "\r" in text else text


def _header_end(text: str) -> int:
    opening = _compiled(r"\ufeff?\s*(?:# .*\n\s*)?---+[ \t]*\r?\n").match(text)
    return text.find("\n---", opening.end() - 1) if opening else -1


def _secrets(text: str) -> Iterator[_Span]:
    yield from _private_keys(text)
    yield from _in_tables(text)
    # The other rules go by line, and lowering a large text at once takes many times its size.
    offset = 0
    while offset < len(text):
        block = text[offset : text.find("\n", offset + _BLOCK) + 1 or len(text)]
        for start, end, kind in _within_lines(block):
            yield offset + start, offset + end, kind
        offset += len(block)


def _within_lines(text: str) -> Iterator[_Span]:
    # U+0130 is the one letter whose lower case is longer, which would shift every position.
    lower = text.replace("İ", "I").lower()
    yield from _keys(text)
    yield from _in_context(text, lower)
    yield from _in_cookies(text, lower)
    for name in _NAMES:
        yield from _assigned(text, lower, name)


def _starts_word(text: str, at: int) -> bool:
    before = text[max(at - 3, 0) : at]
    if not (before[-1:].isascii() and before[-1:].isalnum()):
        return True
    return before.endswith(("\\n", "\\t", "\\r", "%20", "%3D", "%3A", "%22"))


def _keys(text: str) -> Iterator[_Span]:
    """Secrets that their own shape gives away."""
    for kind, prefixes, body in _KEYS:
        for prefix in prefixes:
            end = 0
            while (at := text.find(prefix, end)) >= 0:
                end = at + len(prefix)
                if _starts_word(text, at) and (match := _compiled(body).match(text, end)):
                    end = match.end()
                    if secret_values.is_key_body(match[0]):
                        yield at, end, kind
    if "eyJ" in text:
        for match in _compiled(r"eyJ[\w-]{8,}(\.[\w-]{8,}(?:\.[\w-]+){0,3})?").finditer(text):
            if match[1] and _starts_word(text, match.start()):
                yield *match.span(), "JWT"
    for match in _compiled(r"\.(?<=[0-9a-f]{32}\.)[A-Za-z0-9]{16}\b").finditer(text):
        if _starts_word(text, match.start() - 32) and not match[0].islower():
            yield match.start() - 32, match.end(), "Zhipu key"


def _private_keys(text: str) -> Iterator[_Span]:
    """Key blocks, also those that lost their first or last lines."""
    if "PRIVATE KEY" in text:
        for match in _compiled(_PRIVATE_KEY).finditer(text):
            if (match["begin"] or match["end"]) and _HEADER_MARKER not in match[0]:
                yield *match.span(), "private key"


def _in_context(text: str, lower: str) -> Iterator[_Span]:
    """Secrets in URLs, headers and well-known commands."""
    for kind, hint, pattern in _CONTEXTS:
        end = 0
        while (at := lower.find(hint, end)) >= 0:
            end = at + len(hint)
            line = text[at : at + 400].partition("\n")[0]
            if _ALSO_NEEDED.get(hint, "") not in line:
                continue
            if match := _compiled("(?i)" + pattern).match(text, at):
                end = match.end(1)
                if secret_values.is_credential(match[1], kind):
                    yield *match.span(1), "token" if kind == "header" else kind


def _in_cookies(text: str, lower: str) -> Iterator[_Span]:
    """The values in a cookie header that would let someone in."""
    end = 0
    while (at := lower.find("cookie", end)) >= 0:
        end = at + len("cookie")
        following = text[end : end + 100]
        pairs = following.removeprefix("s").lstrip(" \\\"'`*]:=：")
        name, equals, _ = pairs.partition("=")
        if pairs == following or not (equals and name.translate(_NAME_MARKS).isalnum()):
            continue
        start = end + len(following) - len(pairs)
        if header := _compiled(_COOKIES).match(text, start):
            end = header.end()
            for pair in _compiled(_COOKIE).finditer(header[0]):
                if secret_values.is_secret_cookie(pair[1], pair[2]):
                    yield start + pair.start(2), start + pair.end(2), "cookie"


def _in_tables(text: str) -> Iterator[_Span]:
    """Cells of a Markdown table that the cell to their left, or their column, names a secret."""
    offset, columns = 0, list[str]()
    for line in text.split("\n") if "|" in text else ():
        cells = line.split("|") if line.lstrip("\ufeff> \t").startswith("|") else []
        columns = cells and (columns or cells)
        start = offset
        for at, cell in enumerate(cells):
            value = cell.strip().strip("`*")
            for label in (cells[at - 1], *columns[at : at + 1]) if at and " " not in value else ():
                if kind := _kind_in_cell(label, value):
                    yield start + cell.index(value), start + cell.index(value) + len(value), kind
            start += len(cell) + 1
        offset += len(line) + 1


def _kind_in_cell(label: str, value: str) -> str:
    if len(value) < 6 or len(label) > 200:
        return ""
    name = label.replace("（", "(").partition("(")[0].strip(" `*:：").replace("İ", "I")
    # Judged as a sentence, in which a plain word is no password: tables describe fields too.
    said, lower = f"{name} is {value} ", name.lower()
    for hint in (hint for hint in _NAMES if hint in lower):
        for start, _, kind in _assigned(said, lower, hint):
            if start > len(name) and not secret_values.is_type_or_ticket(value):
                return kind
    return ""


def _assigned(text: str, lower: str, hint: str) -> Iterator[_Span]:
    """Values given to a name that holds `hint`, in code, settings, flags or a sentence."""
    kind = "password" if hint in _PASSWORD_NAMES else "secret"
    end = 0
    while (at := lower.find(hint, end)) >= 0:
        end = at + len(hint)
        following = text[end : end + 24]
        if _is_prose(following) or (hint == "sk" and not _is_sk(text, at, following)):
            continue
        pattern = _ASSIGNS_ASCII if following.isascii() else _ASSIGNS_WIDE
        if not (match := _compiled(pattern).match(text, end)):
            continue
        start, quote = match.end(), match["quote"] or ""
        # Judge by the first characters, so that a long run of non-secrets is not read twice.
        if not (value := _value(text, start, quote, start + 200)):
            continue
        assignment = secret_values.Assignment(
            before=text[max(at - 60, 0) : at],
            hint=hint,
            after=text[end : start - len(quote)],
            sign=match["sign"] or "",
            quoted=bool(quote),
            value=value,
            rest=text[start + len(value) : start + len(value) + 3],
        )
        if secret_values.is_assigned_secret(assignment, password=kind == "password"):
            # A long quoted value may turn out to be unclosed: then what was judged goes.
            end = start + max(len(value), len(_value(text, start, quote, len(text) + 1)))
            yield start, end, kind


def _is_sk(text: str, at: int, following: str) -> bool:
    """Whether these letters are the name that Chinese clouds give a secret key, with a sign."""
    signs = (":", "=", "：", "＝", "是", "为", "為", "is ")
    return _starts_word(text, at) and following.lstrip(" \\\"'`*]").startswith(signs)


def _is_prose(following: str) -> bool:
    """Whether the text after a name rules out a value. Most do, and this needs no pattern."""
    if not following.startswith(" "):
        return following[:1] in "s.,;)\r\n"
    if following.startswith((" for ", " of ")):
        return False
    word = following.removeprefix(" is ").lstrip(" ").partition(" ")[0].rstrip(".,")
    return word.isascii() and word.isalpha() and word.islower()


def _value(text: str, start: int, quote: str, limit: int) -> str:
    if quote:
        closer = _CLOSERS.get(quote, quote[-1])
        escape = "" if quote[0] == "\\" else r"|\\[^\r\n]"
        pattern = rf"(?:(?!\]\()[^{closer}\\\r\n]{escape})*+"
        match = _compiled(pattern).match(text, start, limit)
        # A quote that is never closed must not take the rest of its line.
        if match and (match.end() == limit or text.startswith((closer, quote), match.end())):
            return match[0]
    match = _compiled(_BARE + "*+").match(text, start, limit)
    return match[0].rstrip(".:?)]}>*|") if match else ""
