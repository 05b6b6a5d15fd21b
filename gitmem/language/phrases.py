"""Looking for listed phrases in a text, in English and Chinese.

Phrases are looked up as strings: compiling them into patterns would cost each prompt milliseconds.
A list is one string, with "|" between its phrases.
"""

import re

# A set of wide characters would be slow to compile.
_SENTENCE = r"(?s).+?(?:[.!?]\s+|\n\s*|。\s*|！\s*|？\s*|；\s*|$)"


def spaced(text: str) -> str:
    """Lower-case words between single spaces, with Latin letters set apart from Chinese."""
    runs = re.findall(r"[a-z0-9']+|[^\W\x00-\x7f]+", text.lower().replace("’", "'"))
    return f" {' '.join(runs)} "


def padded(phrase: str) -> str:
    """A phrase as it stands in spaced text. Chinese has no spaces between its words."""
    return f" {phrase} " if phrase.isascii() else phrase


def found(words: str, phrases: str) -> list[str]:
    """Those of the phrases that spaced text has."""
    likely = filter(words.__contains__, phrases.split("|"))
    return [phrase for phrase in likely if padded(phrase) in words]


def has(words: str, phrases: str) -> bool:
    return bool(found(words, phrases))


def starts(words: str, phrases: str) -> str:
    """The first of the phrases that spaced text starts with, or ""."""
    leading = (it for it in found(words, phrases) if words.startswith(f" {padded(it).lstrip()}"))
    return next(leading, "")


def length(words: str) -> float:
    """The number of words in spaced text, two Chinese characters counting as one."""
    return sum(1 if word.isascii() else len(word) / 2 for word in words.split())


def sentences(text: str) -> list[str]:
    """A text's sentences and lines, each with the space after it."""
    return re.findall(_SENTENCE, text)
