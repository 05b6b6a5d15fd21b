"""Looking for listed phrases in a text, in English and Chinese.

Phrases are looked up as strings: compiling them into patterns would cost each prompt milliseconds.
A list is one string, with "|" between its phrases.
"""

import re

_SENTENCE_ENDS = (". ", "! ", "? ", ".\t", "!\t", "?\t", "。", "！", "？")


def spaced(text: str) -> str:
    """Lower-case words between single spaces, with Latin letters set apart from Chinese."""
    runs = re.findall(r"[a-z0-9']+|[^\W\x00-\x7f]+", text.lower().replace("’", "'"))
    return f" {' '.join(runs)} "


def padded(phrase: str) -> str:
    """A phrase as `spaced` writes it. Chinese has no spaces between its words."""
    return f" {phrase} " if phrase.isascii() else phrase


def found(words: str, phrases: str) -> list[str]:
    """The phrases that occur in `words`, which comes from `spaced`."""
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


def sentences(text: str, *, semicolons: bool = True) -> list[str]:
    """A text's sentences and lines, each with the white space after it, so they join to the text.

    With `semicolons`, a Chinese semicolon ends a sentence too.
    """
    marked = text  # stays as long as the text, with a line break at each sentence's end
    for end in (*_SENTENCE_ENDS, "；") if semicolons else _SENTENCE_ENDS:
        marked = marked.replace(end, end[:-1] + "\n")
    starts, at = [0], 0
    for piece in marked.split("\n")[:-1]:
        at += len(piece) + 1
        if at > starts[-1]:
            starts.append(at)
            while text[starts[-1] : starts[-1] + 1].isspace():
                starts[-1] += 1
    ends = [*starts[1:], len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True) if start < end]


def statements(line: str) -> list[str]:
    """A line's sentences, trimmed, and not split at an abbreviation or before a closing quote."""
    whole: list[str] = []
    for sentence in sentences(line, semicolons=False):
        if whole and _continues(whole[-1], sentence):
            whole[-1] += sentence
        else:
            whole.append(sentence)
    return [statement for statement in map(str.strip, whole) if statement]


def _continues(before: str, sentence: str) -> bool:
    if before.endswith(("。", "！", "？")):
        return sentence.startswith(("”", "）", "」"))
    end = before.rstrip()[-5:]
    if end.endswith((".", "!", "?")):
        return "a" <= sentence[0] <= "z" or bool(re.search(r"\b[a-z]\.[a-z]\.$", end))
    return not end.endswith(("。", "！", "？"))  # only a line break came between them
