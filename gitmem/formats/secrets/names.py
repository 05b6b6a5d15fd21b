"""Find the names that stand for a secret, such as `DB_PASSWORD_PRODUCTION`, `apiKey` or 密码."""

from collections.abc import Iterator

from gitmem.formats.secrets import scan
from gitmem.formats.secrets.scan import Place, Value
from gitmem.quick_typing import NamedTuple

_PASSWORD_HINTS = ("pass", "pw", "psk", "密码", "密碼", "口令", "パスワード", "비밀번호")
_TOKEN_HINTS = (
    "secret", "token", "key", "credential", "sk", "auth", "salt", "pat",
    "密钥", "秘钥", "密鑰", "金鑰", "令牌", "私钥", "凭证", "授权码",
)  # fmt: skip
_ENDINGS = {"pass": ("word", "wort", "wd", "phrase", "code"), "pw": ("d",), "auth": ("orization",)}
_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_SECRET_KEYS = (
    "api", "access", "secret", "private", "app", "auth", "account", "client", "master",
    "signing", "encryption", "license", "subscription", "shared",
)  # fmt: skip
_OTHER_KEYS = (
    "public", "pub", "cache", "primary", "sort", "partition", "idempotency", "gpg", "foreign",
    "host", "ssh", "site", "object", "resource", "row", "websocket", "缓存", "幂等", "分区",
)  # fmt: skip
# After the hint, these only say which secret it is.
_VARIANTS = frozenset(
    """base value prod production dev development test testing staging stage live local qa uat
    equals old new current backup primary secondary admin root default plain raw""".split()  # noqa: SIM905
)
# After the hint, these name a property of the secret, not the secret itself.
_PROPERTIES = frozenset(
    """id ids name names file files path dir url uri endpoint address addr host port arn ref
    version type types kind format regex re pattern chars charset alphabet length len size min max
    count limit age ttl timeout expiry expires expiration at time date field input label
    placeholder hint prompt text title message msg error err help policy rule rules strength hash
    hashed hasher digest fingerprint thumbprint checksum sha algorithm alg encoder encryption
    method mode scheme provider manager mgr class header prefix suffix param env var command cmd
    status state source days rotation
    commit index selector icon color required enabled changed reset oid usage contract mint
    py js ts go rs rb java md txt json yml yaml toml html c h sh pem com org io""".split()  # noqa: SIM905
)
# People choose these secrets themselves, so they are judged like passwords.
_CHOSEN_SECRETS = ("jwt", "client", "app", "api", "session", "webhook", "signing", "cookie", "auth")
# `DB_PASS_…` and the like name a password, whatever words follow.
_SERVICES = ("db", "database", "sql", "postgres", "redis", "mongo", "smtp", "ldap", "admin", "root")
_MESSAGES = ("invalid", "wrong", "bad", "err", "error", "msg", "label", "enter", "forgot", "show")


class Name(NamedTuple):
    start: int
    end: int
    text: str
    hint: str
    qualifier: str  # what stands before the hint, in lower case
    exact: bool  # False if further words make it doubtful that the value is the secret

    @property
    def kind(self) -> str:
        return "password" if self.hint in _PASSWORD_HINTS else "secret"

    def holds(self, value: Value, place: Place) -> bool:
        """Whether `value`, found in such a place after this name, is a secret."""
        from gitmem.formats.secrets import values

        if not self.exact:
            if value.text.isdigit() or (" " in value.text and not scan.has_digit(value.text)):
                return False
            place = "likely" if place == "certain" else "possible"
        if self.text.lower() in ("pass", "pw") and not value.quote and place == "certain":
            place = "likely"
        if self.hint == "secret" and value.quote and self.qualifier.endswith(_CHOSEN_SECRETS):
            return len(value.text) >= 8 and values.is_secret(value, "password", place)
        return self._fits(value.text) and values.is_secret(value, self.kind, place)

    def _fits(self, value: str) -> bool:
        """Extra checks on the value, for hints that have other meanings too."""
        if self.hint in ("sk", "auth"):  # a table's sort key or a method is made of short parts
            parts = value.replace("_", "-").split("-")
            is_plain = not value.rstrip("=").strip(_CHARACTERS + "+/")
            is_long = max(map(len, parts)) > (12 if self.hint == "sk" else 15)
            return is_plain and is_long and "." not in value
        if self.hint == "pat":  # also short for "pattern"
            return len(value) >= 16 and not value.rstrip("=").strip(_CHARACTERS + "+/")
        if self.hint != "key" or self.qualifier.endswith(_SECRET_KEYS):
            return True
        if len(value) < 20:
            return False
        # In a Chinese sentence or a URL's query, the word "key" means an API key.
        if self.qualifier[-1:] in ("?", "&") or not self.qualifier[-1:].isascii():
            return True
        if self.text.lower().startswith("key"):
            return False
        is_mixed = not (value.islower() or value.isupper() or value.strip(_CHARACTERS))
        return "_KEY" in self.text or (is_mixed and scan.has_digit(value) and "." not in value)


def find(text: str, lower: str) -> list[Name]:
    """The names of secrets, in order. A name that contains two hints is listed twice."""
    return sorted(
        name for hint in _PASSWORD_HINTS + _TOKEN_HINTS for name in _containing(text, lower, hint)
    )


def of_label(label: str) -> Name | None:
    """The secret's name that a label, such as a column heading, ends with."""
    label = label.replace("（", "(").partition("(")[0].strip(" `*:：\"'\ufeff").replace("İ", "I")
    found = find(label, label.lower()) if len(label) < 100 else []
    return next((name for name in found if name.end == len(label)), None)


def _containing(text: str, lower: str, hint: str) -> Iterator[Name]:
    for at in scan.find_all(lower, hint):
        end = at + len(hint)
        if not hint.isascii():
            yield Name(at, end, hint, hint, "", True)
            continue
        end += next((len(e) for e in _ENDINGS.get(hint, ()) if lower.startswith(e, end)), 0)
        following = text[end : end + 60]
        suffix = following[: len(following) - len(following.lstrip(_CHARACTERS))].rstrip(".-")
        is_plural = suffix in ("s", "S")
        is_camel_case = (text[end - 1] + suffix[:1]).swapcase().istitle()
        if suffix[:1].isalpha() and not is_plural and not is_camel_case:
            continue
        before = text[max(at - 60, 0) : at]
        prefix = before[len(before.rstrip(_CHARACTERS)) :]
        qualifier = before.lower().rstrip("_-. ")
        if not _is_secret_word(text, at, lower[at:end], qualifier):
            continue
        in_chinese = (
            hint == "key" and not prefix and text[end : end + 1] in ("是", "为", "為", "：")
        )
        if in_chinese and qualifier.isascii() and not qualifier.endswith(_SECRET_KEYS):
            qualifier += "的"  # tells `_fits` that the sentence is Chinese
        words = {word.lower() for word in scan.words_of(suffix)} if suffix[1:] else set()
        if not words & _PROPERTIES:
            exact = not is_plural and all(word in _VARIANTS or word.isdigit() for word in words)
            exact = exact or (hint == "pass" and qualifier.endswith(_SERVICES) and prefix.isupper())
            exact = exact and not prefix.lower().startswith(_MESSAGES)
            start, end = at - len(prefix), end + len(suffix)
            yield Name(start, end, text[start:end], hint, qualifier, exact)


def _is_secret_word(text: str, at: int, word: str, qualifier: str) -> bool:
    """Rule out the words that merely contain a hint: `bypass`, `sort_key`, `next_page_token`."""
    is_new_word = text[at].isupper() and text[at - 1 : at].islower()
    if word in ("salt", "pat"):  # a bare `salt` is the public part of a hash
        is_named = text[at - 1 : at] in ("_", "-", ".") or text[at : at + 2].isupper()
        return is_new_word or (is_named and scan.starts_word(text, at))
    if word in ("pass", "pw", "psk", "sk", "auth"):
        joined = ("db", "require", "root", "bind", "store", "key", "ssh", "admin", "user", "master")
        is_compound = word != "sk" and qualifier.endswith(joined)
        return scan.starts_word(text, at) or is_new_word or is_compound
    if word == "key":
        return not qualifier.endswith(_OTHER_KEYS)
    return word != "token" or not qualifier.endswith(("page", "next", "continuation"))
