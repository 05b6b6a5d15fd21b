"""Tell a secret from the code, placeholder or prose that stands in the same place."""

import re
from typing import NamedTuple

_PLACEHOLDER_PARTS = (
    "redacted", "xxxx", "***", "...", "…", "${", "$(", "{{", "#{", "%(", "%s", "://",
    "placeholder", "changeme", "change-me", "change_me", "your_", "your-", "_here", "-here",
)  # fmt: skip
_NOT_PASSWORDS = frozenset(
    """pass passwd password pwd secret token none null nil undefined true false yes empty blank
    str string bytes bool boolean int integer number text any object optional required hidden
    xxx foo bar baz example value default unknown unset missing invalid incorrect wrong same
    prompt stdin file env keyring keychain vault 1password bitwarden lastpass keepass bcrypt
    scrypt argon2 argon2id pbkdf2 md5 sha1 sha256 sha-256 sha512 base64 utf-8 utf8 aes256
    aes-256 oauth2 mypassword yourpassword""".split()  # noqa: SIM905
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_KEY_QUALIFIERS = (
    "api", "access", "secret", "private", "app", "auth", "account", "client", "master",
    "signing", "encryption", "license", "subscription",
)  # fmt: skip


class Assignment(NamedTuple):
    """A value after a name, as in `DB_PASSWORD = "..."`, cut up around the hint in the name."""

    before: str
    hint: str
    after: str  # from the hint to the value: the end of the name, the sign and its spaces
    sign: str  # empty where only a space parts name and value
    quoted: bool
    value: str
    rest: str  # the first characters after the value


def is_key_body(body: str) -> bool:
    """Whether what follows a provider's prefix is a key, and not words joined by dashes."""
    if "REDACTED" in body or not body.strip("xX-_"):
        return False
    longest = max(map(len, body.replace("_", "-").split("-")))
    return longest >= 16 or _is_random(body) or (longest >= 12 and _has_digit(body))


def is_credential(value: str, kind: str) -> bool:
    """Whether `value` is real, where a URL, header or command expects a credential."""
    if _is_placeholder(value):
        return False
    if kind == "header":
        return len(value) >= 8 and (_has_digit(value) or not _is_words(value))
    return kind == "password" or (len(value) >= 12 and _is_random(value))


def is_secret_cookie(name: str, value: str) -> bool:
    """Whether a cookie holds a session, and not a preference or one of its own attributes."""
    if name.lower() in ("path", "domain", "expires") or _is_placeholder(value):
        return False
    is_session = re.search("(?i)sess|sid|auth|login|remember|token", name)
    return len(value) >= (8 if is_session else 20) and _is_random(value)


def is_type_or_ticket(value: str) -> bool:
    """Whether this is what a table says about a password, though it has a digit."""
    return bool(re.fullmatch(r"[A-Z]+-\d+|(?i:n?(?:var)?char|u?int|bytes)\d+", value))


def is_assigned_secret(found: Assignment, *, password: bool) -> bool:
    """Whether the value is a secret. A `password` may be short and plain; a token may not."""
    value = found.value
    if len(value) < (4 if password else 8) or not value.isascii():
        return False
    name = found.before[len(found.before.rstrip(_NAME_CHARACTERS)) :]
    flag = name.startswith("--")
    if not (found.sign or flag or not found.hint.isascii()) or not _names_secret(found, name):
        return False
    variable = found.after.endswith("=") and " " not in found.after and _is_upper_name(found, name)
    if password:
        likely = _is_password(found, name, literal=variable or (flag and found.sign == "="))
    else:
        likely = " " not in value and ((variable and found.hint == "secret") or _is_random(value))
    if not likely or _is_placeholder(value):
        return False
    return (variable and value.isalnum() and value.islower()) or not _is_code(found)


def _is_upper_name(found: Assignment, name: str) -> bool:
    return (name + found.after).isupper()


def _names_secret(found: Assignment, name: str) -> bool:
    """Rule out the names that only hold a hint: `bypass`, `sort_key`, `next_page_token`."""
    qualifier = found.before.lower().rstrip("_- ")
    if found.hint == "pass" and not found.after[:1].isalpha():
        return name.endswith(("_", "-")) or qualifier.endswith(("db", "require"))
    if found.hint == "sk":  # also a table's sort key, which is made of short parts
        is_plain = bool(re.fullmatch(r"[\w+/-]+=*", found.value))
        return is_plain and max(map(len, re.split("[-_]", found.value))) > 12
    if found.hint == "key":
        if qualifier.endswith(_KEY_QUALIFIERS):
            return True
        # In a Chinese sentence, the English word "key" means an API key.
        if not name and not (qualifier[-1:] + found.sign).isascii():
            return len(found.value) >= 20 and not qualifier.endswith(("缓存", "幂等", "分区"))
        plain = ("public", "pub", "cache", "primary", "sort", "partition", "idempotency", "gpg")
        long_enough = len(found.value) >= 20 and not qualifier.endswith(plain)
        return long_enough and name.endswith("_") and name.isupper()
    return found.hint != "token" or not qualifier.endswith(("page", "next", "continuation"))


def _is_password(found: Assignment, name: str, *, literal: bool) -> bool:
    value = found.value
    if " " in value:
        # A phrase, unless it is a message about a password.
        phrase = value.replace(" ", "").isalnum() and value.islower() and "pass" not in value
        return phrase and value[0] != " " and ("=" in found.sign or "phrase" in found.after)
    if found.quoted and found.sign:
        return not (_is_words(value) and re.search("(?i)pass|pwd", value))
    if literal:
        return True
    if value.isdigit():
        return len(value) >= 6
    if _has_digit(value) or any(mark in value[:-1] for mark in "!@#$%^&"):
        return len(value) >= 6 and not re.fullmatch(r"[\d.-]+(?:-?[a-z]+)?|[\d:-]+", value)
    # A plain word counts only as the whole value of a setting, or after a Chinese name.
    word = len(value) >= 6 and value.isalpha() and value.islower()
    if not word or value.endswith(("ed", "ing")) or "pass" in value:
        return False
    if not found.hint.isascii():
        return bool(found.sign) and found.rest[:1] in "\r\n，。"
    line = found.before.removesuffix(name).rpartition("\n")[2]
    return found.sign == ":" and not line.strip(" \t>-") and found.rest[:1] in "\r\n"


def _is_placeholder(value: str) -> bool:
    lower = value.lower()
    if re.fullmatch(r"(?:jwt-)?(?:aes|rsa|sha|sm|[rhe]s)-?\d{1,4}(?:-[a-z]{3})?", lower):
        return True  # the name of a cipher
    if lower.rstrip("?") in _NOT_PASSWORDS or any(part in lower for part in _PLACEHOLDER_PARTS):
        return True
    return bool(re.match(r"[<{\[(]|\$(?:[A-Z_][A-Z_\d]*|[a-z_]+|\d)\b|\$env:|%\w+%$", value))


def _is_code(found: Assignment) -> bool:
    """Whether the value is an expression, a path, a version, a date or a variable's name."""
    value = found.value
    if re.match(r"[,;)\]}=-]|[+.] ?[\w$.]+ ?[+.]$|(?:~|\.\.?|/[A-Z]?[a-z]+)/|[A-Z]:\\", value):
        return True
    if re.fullmatch(r"[A-Z]+\d?(?:_[A-Z]+\d?)+|\d+(?:\.\d+){2,}|\d{4}-\d\d-\d\d\S*", value):
        return True
    if found.quoted:
        return False
    call = r"[&*!@]?[A-Za-z_][\w.:]*(?:[(\[<]|->|\?\.)"
    attribute = r"[&*!@:]?[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)+(?<!\d{4})!?$"
    variable = r"[&*]?(?:[A-Za-z_]*(?i:pass|pwd|secret|token|key)[A-Za-z_]*\d?|[a-z_]+_\d)$"
    key_type = r"[\w.]*(?:Private|Public|Secret|Signing)Key\w*$"
    if re.match(f"{call}|{variable}|{key_type}", value):
        return True
    return bool(re.match(attribute, value)) and not any(
        len(part) >= 16 and _is_random(part) for part in value.split(".")
    )


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def _is_words(value: str) -> bool:
    """Whether `value` reads as words in any naming style, with at most short numbers."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    numbers = [word for word in words if word.isdigit()]
    if len(numbers) > 1 or any(len(number) > 2 for number in numbers):
        return False
    return sum(map(len, words)) >= 3.2 * len(words)


def _is_random(value: str) -> bool:
    if _is_words(value):
        return False
    if value.isdigit():
        return len(value) >= 16
    if not _has_digit(value):
        return len(value) >= 16 and not value.islower() and not value.isupper()
    parts = re.split(r"[-_./:]", value)
    mixed = any(len(part) >= 4 and not part.isalpha() and not part.isdigit() for part in parts)
    return mixed or any(len(part) >= 5 and part.isdigit() for part in parts)
