"""Values that code, settings and flags assign to a secret's name."""

import re
from collections.abc import Iterator

from gitmem.formats.secrets import scan, values
from gitmem.formats.secrets.names import Name
from gitmem.formats.secrets.scan import MARGIN, QUOTE, Place, Span, Value, compiled

_NAME_END = r"""[\\"'`*\]]{0,3}"""
_SIGN = (
    _NAME_END
    + r"[ \t]{0,40}(?P<sign>[=!]==?(?= ?[\"'])|:=|(?:(?<![A-Z])=>|=>(?=[ \"']))|<-(?= )|(?:\?\??"
    r"|\|\|)=|=(?!= )|(?<!\bpass ):(?!:)"
    r"|[：＝]|>(?=[\s\S]{1,400}?</))(?:\*\*(?=\s))?[ \t\u3000]{0,40}"
)
_TYPED = (
    r"(?:\??: ?[A-Za-z&](?:[A-Za-z_.&'<>|? ]|\[[^=\n]{0,80}\](?![^=\n]{0,80}\])){0,40}?(?:"
    r"(?<= )|(?<=str)|(?<=ring))"
    r"|\[\w{0,20}\] ?| (?i:(?:as )?(?:string|text|n?varchar2?\(\d+\))) "
    r"| ?\{ ?get;[a-z; ]{0,20}\} ?)"
    r"(?P<sign>:?=)(?!=) ?"
)
# Calls and tags that only wrap the string inside them.
_WRAPPER = (
    r"(?:(?:new )?(?:[\w.]{0,30}(?i:secret|secretstr|string|str|bytes?|password|some|ref|usestate"
    r"|md5|crypt|sensitive)(?:::from|::new|\.from)?\(|\[\]byte\(|[\w.]{0,20}[Ff]ield\("
    r"(?:default=|(?<=[ =]Field\()))"
    rf"|[(\[]|!!str |&\w{{1,30}} ){{1,2}}(?={QUOTE})"
)
_FALLBACK = (
    r"""["'\])]{0,3} ?(?:or|\|\||\?\?|\?:|\.unwrap_or\w{0,5}\((?:\|_?\| )?|\.orElse\("""
    r"""|\| ?default[( ]|(?<=\) )\{)"""
    rf" ?(?={QUOTE})"
)
_ARGUMENT = (
    rf"""["'],(?:(?P<default>[^()\n]{{0,99}}?\b(?i:default\w{{0,5}}"""
    rf"""|fallback) ?[=:]))? ?(?={QUOTE})"""
)
_SETTER = r"""(?i)(?:set|put|get|env|fill|type|add|header|define|fetch|config)\w*\( ?["'][#:]?$"""
_DECLARES = (
    r"(?i)(?:^|[\s`(])(?:ENV|ARG|#define|setx|setenv|set(?: -\w+)*|def|config"
    r"(?:ure)? set|\w+_header"
    r"|fastcgi_param|config(?: --\w+)?)[ \t]+(?:\S*[:$])?$"
)
_DIRECTIVES = ("requirepass", "rootpw", "bindpw", "auth_pass")
_READS = ("get", "valid", "check", "read", "prompt", "ask", "find", "load", "fetch", "is", "has")
_NEXT_LINE = rf"[(\\]?[ \t]*\r?\n(?:{MARGIN}(?:```\w{{0,20}}|~~~)?\r?\n){{0,3}}{MARGIN}"
_JOINED = rf"[ \t]*[+.&]?[ \t]*\\?(?:\r?\n[> \t+]{{0,80}})?(?={QUOTE})"
_STATEMENT = r"[A-Za-z_]{3,}\d?=.|[\w.-]+:$|\w+://|.*\]\(|\w+@[\w.-]+:[~/]"
_LISTED = rf",\s{{0,40}}(?={QUOTE})"


def after(text: str, name: Name) -> list[Span]:
    """The secret that follows a name, in one span or, if it is written in parts, in several."""
    following = text[name.end : name.end + 100]
    first = following.lstrip(" \t")[:1]
    if first in ("", ",", ";") or following[:2] in (". ", ".\n", "."):
        return []
    if first in "\r\n":
        return _after_space(text, name, following) if name.text == "PASSWORD" else []
    if first != "=" and "=" in following and (annotated := compiled(_TYPED).match(text, name.end)):
        return _assigned(text, name, annotated)
    spans: list[Span] = []
    if not first.isalnum():
        found = compiled(_SIGN).match(text, name.end)
        spans = _assigned(text, name, found) if found else _in_call(text, name)
    return spans or _defaulted(text, name, following) or _after_space(text, name, following)


def value_at(text: str, name: Name, at: int, sign: str, place: Place = "likely") -> list[Span]:
    """The secret at `at`, which the operator `sign` assigns to a name."""
    if sign == ">":
        return _in_element(text, name, at)
    rest = scan.line_after(text, at).rstrip()
    if rest in ("|", "|-", "|+", ">", ">-", '"""', "'''"):
        return list(block(text, at, name))
    if rest in ("", "(", "\\") or (rest.startswith("<<") and rest.strip("<-~'\"").isupper()):
        return on_next_line(text, name, at + len(rest))
    wrapper = compiled(_WRAPPER).match(text, at) if '"' in rest or "'" in rest else None
    value = scan.read(text, wrapper.end() if wrapper else at)
    if value.quote:
        place = "likely" if " " in value.text and "=" not in sign else "certain"
        is_list = wrapper is not None and wrapper[0].endswith("[")
        if name.holds(value, "likely" if is_list and name.exact else place):
            return list(_parts(text, value, name.kind, _LISTED if is_list else _JOINED))
        return []
    if rest.startswith("{") and (braces := compiled(r"\{((?:[^}\n]|\}\}){4,99})\};").match(rest)):
        value = Value(at + 1, braces[1], "{")  # as ODBC quotes a value
        return [(value.start, value.end, name.kind)] if name.holds(value, "likely") else []
    if name.kind == "password" and (spaced := _passphrase_end(text, name, value, place)):
        return [(value.start, spaced, name.kind)]
    if name.holds(value, place) or _is_plain_setting(text, name, value, sign, place):
        return [scan.whole(text, value, name.kind)]
    return []


def on_next_line(text: str, name: Name, at: int) -> list[Span]:
    """A value that is alone on the line after its name."""
    if not (gap := compiled(_NEXT_LINE).match(text, at)):
        return []
    next_margin = gap[0].rpartition("\n")[2]
    if next_margin.endswith("- ") and scan.line_before(text, at).startswith(next_margin):
        return []  # the next item of a list
    value = scan.read(text, gap.end())
    if value.text.startswith(("#", "@", "*", "/")) and not scan.has_digit(value.text[:8]):
        return []
    is_key = text.startswith(":", name.end) and not scan.line_before(text, name.start).strip(" >+")
    is_word = is_key and next_margin.endswith("  ") and values.is_plain_word(value.text)
    is_secret = name.holds(value, "likely") or (is_word and name.exact and name.kind == "password")
    if not is_secret or (not value.quote and compiled(_STATEMENT).match(value.text)):
        return []
    spans = list(_parts(text, value, name.kind, _JOINED))
    rest = scan.line_after(text, spans[-1][1] + len(value.quote)).partition(" #")[0]
    return [] if rest.strip(" \t,;).。") else spans


def block(text: str, at: int, name: Name | None) -> Iterator[Span]:
    """Each line of the YAML block or long string that opens at `at`."""
    opening = scan.line_after(text, at).strip()
    indent = scan.margin(scan.line_before(text, at))[1] if opening[0] in "|>" else -1
    rows = scan.lines(text, text.find("\n", at) + 1 or len(text))
    for number, (start, line) in enumerate(rows):
        skipped, depth = scan.margin(line)
        content = line[skipped:].partition(opening if indent < 0 else "\n")[0].rstrip()
        value = Value(start + skipped, content[:200], '"')
        is_prose = indent < 0 and " " in content
        if depth <= indent or not content or "REDACTED" in content or is_prose:
            return
        place: Place = "likely" if " " in content else "certain"
        if number == 0 and name and not name.holds(value, place):
            return
        yield value.start, value.start + len(content), name.kind if name else "secret"
        if indent < 0 and opening in line:
            return


def _assigned(text: str, name: Name, found: re.Match[str]) -> list[Span]:
    before, at, sign = scan.line_before(text, name.start), found.end(), found["sign"]
    if before.endswith("${"):  # a default, as in `${NAME:-value}`
        default = compiled(r":?[-=]?([^?+}\s$][^}\n]{0,200})\}").match(text, name.end)
        value = Value(default.start(1), default[1], "") if default else Value(at, "", "")
        return [(value.start, value.end, name.kind)] if name.holds(value, "certain") else []
    opening_tag = r"<(?:\w+:|\w+ [^<>]*(?i:key|name|type)=[\"'])?$"
    if sign == ">" and not compiled(opening_tag).search(before):
        return []
    is_literal = found[0] == "=" and (name.text.isupper() or name.text.startswith("-"))
    if is_literal and before[-1:] in ('"', "'") and not before.endswith("-c ", 0, -1):
        value = scan.read_inside(text, at, before[-2:] if before[-2:-1] == "\\" else before[-1])
        if " " in value.text and "=" not in value.text and name.holds(value, "certain"):
            return [scan.whole(text, value, name.kind)]
    if before[-1:] in (";", "?", "&") and found[0] == "=":
        is_literal = True
    return value_at(text, name, at, sign, "certain" if is_literal else "likely")


def _in_element(text: str, name: Name, at: int) -> list[Span]:
    content = (
        rf"(?:[ \t]*\r?\n{MARGIN})? *(?:<!\[CDATA\[(.{{1,400}}?)\]\]>|((?!<)[^\r\n]{{1,400}}?))"
        rf"(?:\s[>\s+]{{0,80}})?</"
    )
    if not (found := compiled(content).match(text, at)):
        return []
    group = found.lastindex or 0
    value = Value(found.start(group), found[group].rstrip(), ">")
    place: Place = "likely" if " " in value.text else "certain"
    return [(value.start, value.end, name.kind)] if name.holds(value, place) else []


def _parts(text: str, value: Value, kind: str, joint: str) -> Iterator[Span]:
    """A string, and those that are joined to it."""
    while value.text:
        span = scan.whole(text, value, kind)
        yield span
        is_closed = value.quote and text.startswith(value.quote, span[1])
        if value.quote and not is_closed:
            yield from _wrapped(text, span[1], value.quote, kind)
        if not (is_closed and (gap := compiled(joint).match(text, span[1] + len(value.quote)))):
            return
        quote, value = value.quote, scan.read(text, gap.end())
        is_key = text.startswith((":", "=", " ="), value.end + len(quote))
        is_closed = text.startswith(quote, value.end) or len(value.text) > 100
        is_prose = " " in value.text and not scan.has_digit(value.text)
        if value.quote != quote or is_key or not is_closed or is_prose or "REDACTED" in value.text:
            return


def _wrapped(text: str, at: int, quote: str, kind: str) -> Iterator[Span]:
    """The further lines of a string that does not close on its first."""
    line = r"""\\?\r?\n[> \t]{0,80}+((?!.?REDACTED)[^\s"'`\\]{1,200})"""
    if found := compiled(rf"(?:{line}){{1,40}}{re.escape(quote)}").match(text, at):
        for each in compiled(line).finditer(text, at, found.end()):
            yield *each.span(1), kind


def _passphrase_end(text: str, name: Name, first: Value, place: Place) -> int:
    """The end of a password that has spaces and no quotes, or 0."""
    rest = scan.line_after(text, first.start)
    if not (first.text and rest.startswith(" ", len(first.text))):
        return 0
    before = scan.line_before(text, name.start)
    if before.endswith(";") and ";" in rest:
        phrase = rest.partition(";")[0]
    elif not before.strip(" \t>+-") or before == "ENV ":
        phrase, place = rest.partition(" #")[0].rstrip(), "likely"
    else:
        return 0
    is_code = compiled(r"""[^!-~ ]|[=,"'`]| [-(./|&<>+*%\[]|\]\(""").search(phrase)
    if is_code or " " not in phrase or values.is_placeholder(first.text):
        return 0
    return first.start + len(phrase) if name.holds(Value(0, phrase, ""), place) else 0


def _is_plain_setting(text: str, name: Name, value: Value, sign: str, place: Place) -> bool:
    """Whether a plain word is the whole value of a setting, and so cannot be a variable."""
    word = value.text
    if not name.exact or (name.kind != "password" and name.hint != "secret"):
        return False
    if place == "certain" and name.text.isupper():
        is_long = len(word) >= (4 if name.kind == "password" else 8)
        is_word = word.isascii() and ((word.isalnum() and word.islower()) or name.hint == "secret")
        is_value = word.isalnum() or values.is_secret(value, "password", "certain")
        return is_long and is_word and is_value and not values.is_placeholder(word)
    if name.kind != "password" or not values.is_plain_word(word):
        return False
    following = text[value.end : value.end + 1]
    if not name.hint.isascii():
        return following in "\r\n，。"
    is_in_section = compiled(r"(?m)^[> ]*\[[\w .-]+\]\r?$").search(
        text, max(name.start - 400, 0), name.start
    )
    is_setting = sign == ":" or text[name.end] == "=" or bool(is_in_section)
    is_alone = not scan.line_before(text, name.start).strip(" \t>+-") and following in "\r\n"
    is_code = name.text.lower() == "pass" or name.text.startswith("self.")
    return is_setting and is_alone and not is_code


def _in_call(text: str, name: Name) -> list[Span]:
    """`setPassword("…")`, `config.set("password", "…")` and `<password value="…"/>`."""
    first = text[name.end]
    place: Place
    if first in "({":
        callee = name.text.rpartition(".")[2].lower()
        is_reader = callee.startswith(_READS) or not name.exact
        if is_reader or not compiled(QUOTE).match(text, name.end + 1):
            return []
        at = name.end + 1
        is_method = name.text.endswith((".password", ".equals"))
        place = "certain" if is_method or callee.startswith(("set", "with")) else "likely"
    elif first in "\"'" and (found := compiled(_ARGUMENT).match(text, name.end)):
        before, at = scan.line_before(text, name.start), found.end()
        if not before.rstrip("#:").endswith(first):
            return []
        is_set = found["default"] or name.text.startswith("--") or compiled(_SETTER).search(before)
        place = "certain" if is_set else "possible"
    else:
        return []
    return _quoted(text, name, at, place)


def _defaulted(text: str, name: Name, following: str) -> list[Span]:
    """A default for an unset variable, as in `os.getenv("DB_PASSWORD") or "…"`."""
    if not ('"' in following or "'" in following) or name.text.isalpha():
        return []
    found = compiled(_FALLBACK).match(text, name.end)
    place: Place = "certain" if name.text[-1].isupper() else "likely"
    return _quoted(text, name, found.end(), place) if found else []


def _quoted(text: str, name: Name, at: int, place: Place) -> list[Span]:
    value = scan.read(text, at)
    if " " in value.text and place == "certain" and value.text[0].isupper():
        place = "likely"
    return [scan.whole(text, value, name.kind)] if name.holds(value, place) else []


def _after_space(text: str, name: Name, following: str) -> list[Span]:
    """A flag, a directive or an SQL clause, with only a space between name and value."""
    rest = following.lstrip(" \t\r\n>" if name.text == "PASSWORD" else " \t")
    if (
        rest in (following, "")
        or rest[0] in "=:"
        or ("\n" in following[: -len(rest)] and rest[0] != "'")
        or rest.startswith("is ")
    ):
        return []
    at = name.end + len(following) - len(rest)
    before = scan.line_before(text, name.start)
    is_quoted = rest.lstrip("ENen")[:1] in ('"', "'") or rest.startswith("$$")
    if name.text.startswith("-") and before[-1:] in " \t`":
        return value_at(text, name, at, " ") if not rest.startswith(("-", "|", ">")) else []
    if "<" in before and (tag := compiled(r" [^<>\n]{1,400}(?<!/)>").match(text, name.end)):
        return _in_element(text, name, tag.end()) if compiled(r"<(?:\w+:)?$").search(before) else []
    is_first = not before.strip(" \t>+-@")
    is_word = name.text.isalpha() and (len(name.text) < 3 or not name.text.isupper())
    if is_word and not is_quoted and name.text.lower() not in _DIRECTIVES:
        return []
    if name.text.lower() in _DIRECTIVES or compiled(_DECLARES).search(before):
        is_last = " " not in rest.partition("\n")[0].partition(" #")[0].rstrip()
        return value_at(text, name, at, "=", "certain" if is_last else "likely")
    if not is_quoted:
        return []
    clause = r"(?i)\b(?:(?:create|alter) (?:user|role|login|group)|with|login|encrypted|options)\b"
    is_clause = (
        name.text.lower() == "password" and rest[0] != '"' and compiled(clause).search(before)
    )
    is_certain = is_clause or (is_first and not name.text.istitle())
    return _quoted(text, name, at, "certain" if is_certain else "likely")
