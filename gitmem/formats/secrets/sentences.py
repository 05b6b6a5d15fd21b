"""Secrets stated in a sentence, in English or Chinese."""

from gitmem.formats.secrets import assignments, scan, values
from gitmem.formats.secrets.names import Name
from gitmem.formats.secrets.scan import Place, Span, compiled

_REMARK = r"""[\\"'`*\]]{0,3}(?: ?[(\[][^()\[\]\n]{1,40}[)\]]%s)?\*{0,2}"""
_ENGLISH = (
    "(?i)" + _REMARK % "" + r"(?P<which> (?:for|of|on|in|at|to)(?: [\w.@'/`-]{1,30}){1,6}?)??"
    r"(?:(?: (?:is|was|are|will be|should be|has been|got|just|now|still|currently|always))"
    r"{0,3}(?P<changed> (?:set|changed|reset|updated|rotated))? (?P<to>to)"
    r"|(?P<verb>(?: (?:is|was|are|will be|should be|remains|becomes)|'s)"
    r"(?: (?:now|still|just|currently|always|simply|as follows|below))?)(?: ?:)?"
    r"| ?:| (?P<dash>-|--|->|=>?|–|—|→))(?:\*\*)?(?:[ \t]+|(?<=:)|(?=\r?\n))"
)
_CHINESE = (
    _REMARK % r"| ?[（【][^（）【】\n]{1,40}[）】]" + r" ?(?:"
    r"(?:已经?|现在|目前|默认|初始|统一|暂时|一直|应该|仍然?"
    r"|[就都还也我被]|修|更|重新?|[设改换变置新]){0,6}"
    r"(?:(?:是|[为為成]了?|使?用|如下|は|는)(?:(?:之前|原来|默认)的|这个)? ?[:：]?|[:：＝=])"
    r"|(?P<which>[-_]?[^\x00-\x7f，。；！？]{1,10}?)(?:[是为為成] ?[:：]?|[:：]))"
    r"(?:\*\*)?[ \t\u3000]{0,9}"
)
_LINKS = (
    " is", " was", " are", " be", " to", " remains", "'s", ":", " -", " =", " –", " —", " →",
)  # fmt: skip
_CHANGES = ("set", "chang", "updat", "rotat", "switch")
_NOT_THE_SECRET = (
    "学", "长度", "字段", "模块", "规则", "策略", "算法", "文件", "哈希", "加密",
    "格式", "库", "名", "路径", "错误", "接口",
)  # fmt: skip
_VALUE_FIRST = (
    r"([!-~]{6,99})(?: (?:as|is) (?:the|my|our|its|your)(?: \w{1,20}){0,2} "
    r"| ?(?:作为|当作?|做|就?是)[^\x00-\x7f，。]{0,6})$"
)
_ACCOUNTS = ("账号", "帐号", "账户", "用户名", "用户", "user", "username", "login", "account")


def around(text: str, name: Name) -> list[Span]:
    """The secret stated in the sentence that contains this name."""
    following, before = scan.line_after(text, name.end)[:120], scan.line_before(text, name.start)
    is_other_word = name.text.lower().endswith(("auth", "sk", "pass")) and name.text.isalpha()
    if is_other_word and not following.startswith(("是", "为", "為", " is ")):
        return []
    spans: list[Span] = []
    is_unfinished = following.rstrip(" *").endswith((":", "：", " is", "是", "为"))
    if is_unfinished or _has_candidate(following, name):
        spans = _linked(text, name, following, before) or _adjacent(text, name, following)
    ends_clause = following[:2].strip(" .,)。，") in ("", "f")  # or "for" follows
    if not spans and ends_clause and _has_candidate(before[-99:], name):
        spans = _before(text, name, before)
    return spans


def _has_candidate(words: str, name: Name) -> bool:
    """Whether some word could be the secret. A quick check that compiles no pattern."""
    if name.kind == "password" and any(quote in words[:12] for quote in '"“‘「'):
        return True
    shortest = 6 if name.kind == "password" else 8
    for word in words.encode("ascii", "replace").decode().replace("??", " ").split():
        word = word.strip(".,;:?!()")
        is_word = word.replace("-", "").isalpha() and (word[1:].islower() or word.isupper())
        if len(word) >= shortest and not (is_word and name.hint.isascii()) and "://" not in word:
            return True
    return False


def _linked(text: str, name: Name, following: str, before: str) -> list[Span]:
    place: Place = "likely"
    if not following[:40].isascii() and (found := compiled(_CHINESE).match(text, name.end)):
        if found["which"]:
            if any(word in found["which"] for word in _NOT_THE_SECRET):
                return []
            place = "possible"
    elif following.startswith(":"):
        return []  # a setting, which `assignments` has judged
    elif not any(link in following.lower() for link in _LINKS):
        return []
    elif found := compiled(_ENGLISH).match(text, name.end):
        if found["to"] and not (found["changed"] or any(w in before.lower() for w in _CHANGES)):
            return []
        is_elsewhere = (found["which"] or "").startswith((" in", " at", " to"))
        if found["dash"] or is_elsewhere or name.text.lower() == "pass":
            place = "possible"
    else:
        return []
    at = found.end()
    if not scan.line_after(text, at).strip():
        return assignments.on_next_line(text, name, at)
    value = scan.read(text, at)
    is_stated = place == "likely" and value.quote and " " not in value.text and value.quote != "`"
    if name.holds(value, "certain" if is_stated else place):
        return [scan.whole(text, value, name.kind)]
    is_last = text[value.end : value.end + 1] in "\r\n，。"
    if name.kind == "password" and not name.hint.isascii() and place == "likely" and is_last:
        return [scan.whole(text, value, name.kind)] if values.is_plain_word(value.text) else []
    return []


def _adjacent(text: str, name: Name, following: str) -> list[Span]:
    """`use the password …`, and 密码… with no word between."""
    if not name.exact or (name.hint.isascii() and not following.startswith((" ", "\t"))):
        return []
    value = scan.read(text, name.end + len(following) - len(following.lstrip(" \t")))
    if '="' in value.text:
        return []  # a tag's attribute
    place: Place = "possible" if name.hint.isascii() else "likely"
    return [scan.whole(text, value, name.kind)] if name.holds(value, place) else []


def _before(text: str, name: Name, before: str) -> list[Span]:
    """`use … as the password`."""
    if not any(link in before[-60:] for link in (" as ", " is ", "作", "当", "做", "是")):
        return []
    if not (found := compiled(r"(?<![!-~])" + _VALUE_FIRST).search(before)):
        return []
    value = scan.read(text, name.start - len(before) + found.start(1))
    return [scan.whole(text, value, name.kind)] if name.holds(value, "possible") else []


def after_account(text: str, name: Name) -> list[Span]:
    """The second half of `username/password: ann/…`."""
    is_pair = scan.line_before(text, name.start).lower().rstrip(" /和、&").endswith(_ACCOUNTS)
    if not (is_pair and name.kind == "password") and name.text.lower() != "credentials":
        return []
    account = (
        r"\*{0,2} ?(?:[:：]|分别是|[是为]| are | is )?[:：]?\*{0,2} ?"
        r"`?[A-Za-z][a-z][a-z._@-]{0,40}\d{0,3}`?(?: ?/ ?|、| 和 )"
    )
    if not (found := compiled(account).match(text, name.end)):
        return []
    value = scan.read(text, found.end())
    if not values.is_secret(value, "password", "likely"):
        return []
    return [scan.whole(text, value, "password")]
