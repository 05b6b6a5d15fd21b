"""Text to index terms: stemmed words, the parts of identifiers, and CJK characters and pairs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, groupby

import snowballstemmer

from gitmem.language.words import IRREGULAR, STOP, STOP_CHARACTERS
from gitmem.quick_typing import Any

# Longer runs are hashes or encoded data; their start is enough to find them.
MAX_TERM = 40
_VERSION_PARTS = 3

_idle_stemmers: list[Any] = []


def terms(text: str) -> list[str]:
    """The terms of a text, in order and with repeats."""
    found: list[str] = []
    for word in split(text):
        found += cjk_terms(word) if is_cjk(word[0]) else word_terms(word)
    return found


def words_with(wanted: Iterable[str], texts: Iterable[str]) -> list[str]:
    """For each wanted term, the first word in `texts` that has it."""
    missing, found = set(wanted), []
    for word in (word for text in texts for word in split(text)):
        if not is_cjk(word[0]):
            if missing.intersection(word_terms(word)):
                found.append(word)
            missing.difference_update(word_terms(word))
            continue
        pairs = [word[at : at + 2] in missing for at in range(len(word))]
        inside = (own or before for own, before in zip(pairs, [False, *pairs], strict=False))
        found += "".join(c if keep else " " for c, keep in zip(word, inside, strict=True)).split()
        missing.difference_update(cjk_terms(word))
    return found


def split(text: str) -> Iterator[str]:
    """Words and runs of CJK characters, without accents or full-width forms. Case is kept."""
    if not text.isascii():
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare)
    for word in re.findall(r"\w+(?:(?<=[0-9])\.[0-9]\w*)*", text):
        if word.isascii() or is_cjk(min(word)):
            yield word
        else:
            yield from ("".join(run) for _, run in groupby(word, is_cjk))


def is_cjk(character: str) -> bool:
    """Whether a letter is Chinese, Japanese or Korean. Rare scripts above them count too."""
    return character >= "\u2e80"


def cjk_terms(run: str) -> list[str]:
    """Every pair of neighbours, then every character that means something alone."""
    return [*map(str.__add__, run, run[1:]), *(c for c in run if c not in STOP_CHARACTERS)]


@lru_cache(maxsize=50_000)
def word_terms(word: str) -> tuple[str, ...]:
    """A word's stem, then those of an identifier's parts. `a_b` and `aB` are the same.

    A version's parts are its prefixes: 16.2.1 has 16 and 16.2.
    """
    whole = word.replace("_", "").casefold()
    if not whole or whole in STOP:
        return ()
    if len(word) > 2 and word[-1] == "s" and word[:-1].isupper():  # the stemmer leaves "PRs" alone
        return tuple(dict.fromkeys([*word_terms(word[:-1]), _stem(whole)]))
    parts: list[str] = []
    if word.isascii() and not (word.isalpha() and word[1:].islower()):
        for part in re.findall(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]|[0-9.]+", word):
            parts += accumulate(part.split(".", _VERSION_PARTS), "{}.{}".format)
    if not 1 < len(parts) <= 8:
        return (_stem(whole),)
    lowered = (part.lower() for part in parts if len(part) > 1 and part != whole)
    return _stem(whole), *(_stem(part) for part in lowered if part not in STOP)


def _stem(word: str) -> str:
    return stems([word])[0]


def stems(words: list[str]) -> list[str]:
    """The stem of each word, which must be in lower case."""
    # A stemmer cannot be used by two threads at once, so take it from the pool while in use.
    try:
        stemmer = _idle_stemmers.pop()
    except IndexError:
        stemmer = snowballstemmer.stemmer("english")
    found: list[str] = stemmer.stemWords([IRREGULAR.get(word, word)[:MAX_TERM] for word in words])
    _idle_stemmers.append(stemmer)
    return found
