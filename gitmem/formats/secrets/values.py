"""Tell a secret from the code, placeholder or prose that stands in the same place."""

import re

from gitmem.formats.secrets.scan import Place, Value, has_digit, words_of

_PLACEHOLDER_PARTS = (
    "redacted", "xxxx", "***", "...", "…", "://", "placeholder", "changeme", "change-me",
    "change_me", "your_", "your-", "_here", "-here",
)  # fmt: skip
_NOT_PASSWORDS = frozenset(
    """pass passwd password pwd secret token none null nil undefined true false yes empty blank
    str string bytes bool boolean int integer number text any object optional required hidden
    xxx foo bar baz example value default unknown unset missing invalid incorrect wrong same
    prompt stdin file env keyring keychain vault 1password bitwarden lastpass keepass bcrypt
    scrypt argon2 argon2id pbkdf2 md5 sha1 sha256 sha-256 sha512 base64 utf-8 utf8 aes256
    aes-256 oauth2 mypassword yourpassword pw""".split()  # noqa: SIM905
)
_FUNCTION_WORDS = frozenset(
    """a an the is are was be to of in on for from with and or not no if as at by it this that
    see ask use set must should your our same only""".split()  # noqa: SIM905
)
_TEMPLATE = (
    r"\$\{[\w{ ]|\$\([a-z<]|\{\{[ .\w-]|#\{\w+[.}\[]|%\(\w+\)|(?<![^\W_])%s|%s$|\{\w*\}"
    r"|^(?:\$(?:[A-Z_][A-Z_\d]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d)(?:$|[\s\"'):,;]|\[['\"]|->)"
    r"|\$env:|%\w+%$|<.*>$|\[.*\]$|\(.*\)$|\{.*\}$|[<\[({]+[\W_]*(?:[A-Za-z_.-]+\W*)?$|ENC[(\[])"
)
_CIPHER = r"(?:jwt-|scram-|hmac-)?(?:aes|rsa|sha|sm|[rhe]s|ed|p)-?\d{1,5}(?:-[a-z]{3})?"
_NOT_A_VALUE = (
    r"[,;)\]}=-]+(?:$|[\s\\\"'(]|[a-z-]+$)|[+.%] ?[\w$.]+ ?[+.]$|(?:~|\.\.?|/[A-Z]?[a-z]+)/"
    r"|[A-Z]:\\|(?:[A-Z]+\d?(?:_[A-Z]+\d?)+|v?\d+(?:\.\d+){2,}|\d{4}-\d\d-\d\d\S*)$|\^.*[\]}$]$"
)
_OTHER_THING = (
    r"(?i)[\w.+-]+@[a-z][\w-]*(?:\.[a-z]{2,})+|[\w./-]+\.[a-z]{2,4}(?::\d+)?|\d+[a-z]{1,7}"
    r"|(?:ctrl|cmd|alt|shift)\+.*|(?-i:[A-Z]+-\d+)|.*\w\(\)|\w+=\w*"
)


def is_secret(value: Value, kind: str, place: Place) -> bool:
    """A password may be short and plain where its place is certain; a token must look random."""
    text = value.text
    if text.startswith(("[REDACTED];", "[REDACTED],")) and not value.quote:
        # Version 0.1.0 ended a value at these marks, and stored the rest.
        return is_secret(value._replace(text=text[len("[REDACTED];") :]), "password", "possible")
    if len(text) < (4 if kind == "password" else 8):
        return False
    if not text.isascii() and not re.search(r"(?=[!-~]*\d)[!-~]{3}|[A-Za-z].*[!-@]", text):
        return False
    if " " in text.replace("\\ ", ""):
        likely = kind == "password" and _is_passphrase(text, place)
    elif kind != "password":
        likely = is_random(text) and (place != "possible" or _is_long_token(text))
    elif place == "certain":
        likely = not (value.quote and is_words(text) and re.search("(?i)pass|pwd", text))
    else:
        likely = _is_like_password(text) and (place == "likely" or _stands_out(text))
    if not likely or is_placeholder(text) or re.search(r"\[.*(?:a-z|A-Z|0-9).*\]", text):
        return False
    if _is_scrambled(text):
        return not re.match(r"(?:~|\.\.?|/[A-Z]?[a-z]+)/|[A-Z]:\\", text)
    return not re.match(_NOT_A_VALUE, text) and bool(value.quote or not _is_expression(text))


def is_key_body(body: str) -> bool:
    """Whether what follows a provider's prefix is a key, and not words joined by dashes."""
    if "REDACTED" in body or not body.strip("xX-_"):
        return False
    longest = max(map(len, body.replace("_", "-").split("-")))
    return longest >= 16 or is_random(body) or (longest >= 12 and has_digit(body))


def is_plain_word(value: str) -> bool:
    """Whether this word could be a password, rather than a remark such as `rotated`."""
    if len(value) < 6 or not (value.isascii() and value.isalpha() and value.islower()):
        return False
    return not (value.endswith(("ed", "ing")) or "pass" in value or is_placeholder(value))


def is_placeholder(value: str) -> bool:
    lower = value.lower()
    if lower.rstrip("?") in _NOT_PASSWORDS or any(part in lower for part in _PLACEHOLDER_PARTS):
        return True
    is_template = re.search(_TEMPLATE, value) and not _is_scrambled(value)
    return bool(is_template or re.fullmatch(_CIPHER, lower))


def is_words(value: str) -> bool:
    """Whether `value` reads as words in any naming style, with at most short numbers."""
    words = words_of(value)
    numbers = [word for word in words if word.isdigit()]
    if len(numbers) > 1 or any(len(number) > 2 for number in numbers):
        return False
    return sum(map(len, words)) >= 3.2 * len(words)


def is_random(value: str) -> bool:
    if is_words(value):
        return False
    if value.isdigit():
        return len(value) >= 16
    if not has_digit(value):
        return len(value) >= 16 and not value.islower() and not value.isupper()
    parts = re.split(r"[-_./:]", value)
    mixed = any(len(part) >= 4 and not part.isalpha() and not part.isdigit() for part in parts)
    return mixed or any(len(part) >= 5 and part.isdigit() for part in parts)


def _is_scrambled(value: str) -> bool:
    """Whether this looks randomly generated, so that its brackets and symbols are not syntax."""
    words = words_of(value)
    if len(words) < 6 or value in (value.lower(), value.upper()) or '"' in value or " " in value:
        return False
    return sum(map(len, words)) < 2.4 * len(words) and not re.search("[a-z]{6}|[A-Z]{6}", value)


def _is_long_token(value: str) -> bool:
    return len(value) >= 16 and bool(re.fullmatch(r"(?=.*[^\W_]{8})[\w+/.~-]+=*", value))


def _is_like_password(value: str) -> bool:
    if len(value) < 6 or value.isdigit():
        return len(value) >= 6
    if not (has_digit(value) or any(mark in value[:-1] for mark in "!@#$%^&")):
        return len(value) >= 12 and _is_scrambled(value)
    return not re.fullmatch(r"[\d.-]+(?:-?[a-z]+)?|[\d:-]+|\d+:[a-z]*|[a-z]+\d+-[a-z]+ed", value)


def _stands_out(value: str) -> bool:
    """Whether this is unlike any word, number, address or file that a sentence might mention."""
    if value.isdigit() or re.fullmatch(_OTHER_THING, value):
        return False
    is_term = is_words(value) and not any(mark in value for mark in "!@#$%^&")
    return not is_term and (is_random(value) or not re.fullmatch(r"[a-z\d._/-]+", value))


def _is_passphrase(value: str, place: Place) -> bool:
    """A phrase, unless it is a message or a remark about a password."""
    words = value.split()
    if value[0] == " " or place == "possible" or re.search(r"(?i)\bpass|pwd|[:=] |\w\(", value):
        return False
    if place == "certain":
        return True
    if _FUNCTION_WORDS.intersection(map(str.lower, words)):
        return False
    is_lower_words = len(words) >= 4 and value.islower() and "".join(words).isalnum()
    return is_lower_words or any(has_digit(word) and _stands_out(word) for word in words)


def _is_expression(value: str) -> bool:
    """Whether this is a call, an attribute or a variable, not a password that resembles one."""
    head = re.match(
        r"[&*!@:(]{0,2}([A-Za-z_][\w.:]*)(?:([(\[<]|->|\?\.)|[)\]}!]*(?:[,;]|$))", value
    )
    if not head:
        return False
    name, parts = head[1], re.split(r"\.|::", head[1])
    if name.lower() in _NOT_PASSWORDS or re.search(r"(?:Private|Public|Secret|Signing)Key", name):
        return True
    if head[2]:
        is_closed = value.endswith((")", "]", ">", "(", "[")) or '"' in value or "'" in value
        is_name = bool(re.search("[a-z]{3}", name)) and _is_identifier(name.split("."))
        return _is_identifier(parts) if is_closed else not has_digit(value) or is_name
    if len(parts) > 1:
        return all(parts) and _is_identifier(parts) and not name[-4:].isdigit()
    return bool(
        re.fullmatch(r"[A-Za-z_]*(?i:pass|pwd|secret|token|key)[A-Za-z_]*\d?|[a-z_]+_\d", name)
    )


def _is_identifier(parts: list[str]) -> bool:
    return all(
        is_words(part) or re.fullmatch(r"_*[a-z]+\d*[a-z_]*|[A-Z_]*", part) for part in parts
    )
