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


def has(words: str, phrases: str) -> bool:
    """Whether spaced text has one of the phrases."""
    return any(padded(phrase) in words for phrase in phrases.split("|"))


def starts(words: str, phrases: str) -> str:
    """The first of the phrases that spaced text starts with, or ""."""
    found = (
        p for p in phrases.split("|") if words.startswith(f" {p} " if p.isascii() else f" {p}")
    )
    return next(found, "")


def length(words: str) -> float:
    """The number of words in spaced text, two Chinese characters counting as one."""
    return sum(1 if word.isascii() else len(word) / 2 for word in words.split())


def sentences(text: str) -> list[str]:
    """A text's sentences and lines, each with the space after it."""
    return re.findall(_SENTENCE, text)
