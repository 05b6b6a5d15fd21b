"""Whether a name that the model wrote in full was said in a shorter form."""

import re

from gitmem.language import likeness, wording
from gitmem.language.words import STOP, word_set
from gitmem.learn import facts

# These have a meaning of their own, so they are short for no product: "db" is not DynamoDB.
_COMMON = word_set("""
cd ci cli cmd cp css csv db dns gb html http https id io kb ls mb md ms mv os pdf pls pr prs px rm
sdk sql src ssh ssl tb tcp thx tls tmp ui ux vm xml
""")
_UNITS = {
    "kb": r"\d ?k\b|kilobyte|千字节",
    "mb": r"\d ?m\b|\bmeg|兆",
    "gb": r"\d ?g\b|\bgig|[一两二三四五六七八九十百个] ?g\b|吉字节",
    "tb": r"\d ?t\b|terabyte|[一两二三四五六七八九十百个] ?t\b",
    "ms": r"milli|毫秒",
}


def is_shortened(name: str, sentence: str, quote: str, said: str) -> bool:
    """Whether a name in `sentence` is a longer form of something in `said`.

    Initials and dropped vowels fit many names, so those count only in the fact's own `quote`.
    """
    word, lowered = name.casefold(), facts.folded(said)
    if unit := _UNITS.get(word.replace("ib", "b")):
        return bool(re.search(unit, lowered, re.ASCII))
    # "k8s" and "i18n" count the letters that they leave out.
    if f"{word[0]}{len(word) - 2}{word[-1]}" in re.findall("[a-z0-9]+", lowered):
        return True
    # A version may be joined to the name: "pg16".
    stems = set(re.findall("(?<![a-z])([a-z]{2,})[0-9]", lowered))
    if any(likeness.term(stem) == likeness.term(word) for stem in stems):
        return True
    # A short form that the sentence still has was not spelled out.
    unused = _words(quote) - _words(re.sub(r"[(（].*?[)）]", "", sentence)) - STOP - _COMMON
    short = {it for it in unused if 1 < len(it) < 6 and it not in wording.SYNONYMS}
    return bool(short & _initials(name, sentence)) or any(_is_skeleton(it, word) for it in short)


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]+", facts.folded(text)))


def _initials(name: str, sentence: str) -> set[str]:
    """The initials of each run of capitalised words that has the name: "gh", and "gha"."""
    found = set()
    for run in re.findall(r"[A-Z][A-Za-z]*(?: [A-Z][A-Za-z]*){0,5}", sentence):
        words = run.split()
        for at in (at for at, word in enumerate(words) if word == name):
            spans = (words[a:b] for a in range(at + 1) for b in range(at + 1, len(words) + 1))
            found |= {re.sub("[^A-Z]", "", "".join(span)).lower() for span in spans}
    return found


def _is_skeleton(short: str, word: str) -> bool:
    """Whether `short` is the word's first letter and some of its consonants: "tf", Terraform."""
    letters = iter(word)
    # With a vowel, three letters are more likely an ordinary word: "add", "old".
    has_vowel = re.search("[aeiouy]", short[1:] if len(short) == 2 else short)
    return not has_vowel and short[0] == word[0] and all(letter in letters for letter in short)
