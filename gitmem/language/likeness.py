"""Whether two texts say the same thing, in English or Chinese.

A similarity score cannot tell: "port 8080" and "port 8081" score higher than any rewording. So a
text is reduced to the terms that carry its meaning, and the terms that only one side has decide.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile

from rapidfuzz.distance import OSA, LCSseq

from gitmem.language import literals, wording
from gitmem.language.terms import is_cjk, word_terms

_HAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W{_HAN}]"
_CHINESE_WORDS = {*wording.CHINESE_LIGHT, *wording.SYNONYMS, *wording.NEGATIONS, *wording.REVERSALS}
_TOKEN = re.compile(
    "|".join(
        [
            r"(?<![\w)])-\d[\d.]*(?<!\.)",
            rf"\d+(?:[.:]\d+)+|\d+(?![\d_])(?={_LETTER}{{0,3}}(?!{_LETTER}))",
            rf"{_LETTER}+(?:\+\+|#)?",
            *sorted((w for w in _CHINESE_WORDS if is_cjk(w[0]) and w[1:]), key=lambda w: -len(w)),
            rf"[{''.join(wording.NUMERALS)}]+|[{_HAN}]",
            r"[<>!=]=|&&|\|\||(?<=\w )[-<>+*/](?= \w)|(?<!\S)--?[a-zA-Z]\b|[%$€£¥✓✗✅❌]",
            r"[,;。\n]|[.!?)](?!\S)",
        ]
    )
)
_STOPS = frozenset(",;。\n.!?)") | {"but", "但"}
_PAST = re.compile(r"\b(?:(?:was|were|had|did)(?=\b|n.t)|[a-z]{2,}ed\b)|以前|曾经")
_SHORT_TERMS = 60  # past this, the order of terms is compared as a whole
TYPO_LETTERS = 6


@dataclass(frozen=True)
class Gist:
    """What a text says, without its wording."""

    text: str
    terms: tuple[str, ...]
    names: frozenset[str]
    exact: frozenset[str]  # numbers, signs and names: one more or less makes another fact
    negated: frozenset[str]
    negations: int
    light: frozenset[str]  # its words from `wording.LIGHT`
    order: tuple[str, ...]  # the terms with the pivots between them

    @cached_property
    def bag(self) -> frozenset[str]:
        return frozenset(self.terms)

    @cached_property
    def numbers(self) -> tuple[str, ...]:
        return tuple(term for term in self.terms if not term.isalpha())


def tokens(text: str) -> list[str]:
    """The words, Chinese characters, numbers, signs and stops of a text."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
    if "'" in text:
        text = re.sub(r"(?i)\b(?:ca|wo)n't\b|n't\b", " not", text)
        text = re.sub(r"(?i)(?<=\w)'(?:s|m|d|ll|re|ve)\b", "", text)
    return _TOKEN.findall(text)


@lru_cache(maxsize=100_000)
def term(token: str) -> str:
    """What a token adds to a gist: "" for a light word, a stop or a negation."""
    word = token.casefold()
    if word in _STOPS or word in wording.NEGATIONS:
        return ""
    if is_cjk(word[0]):
        if word in wording.CHINESE_LIGHT or word in wording.CHINESE_GLUE:
            return ""
        return _numeral(word) if word[0] in wording.NUMERALS else wording.SYNONYMS.get(word, word)
    if not word.isalpha():
        return wording.SYNONYMS.get(word, word)
    if word in wording.LIGHT or _stem(word) in _LIGHT_STEMS:
        # "US" and "Go" are names; `gist` handles a capital that only opens a sentence.
        return word if token.isupper() and 1 < len(token) < 4 and word != "ok" else ""
    return _SYNONYM_STEMS.get(_stem(word), _stem(word))


def gist(text: str) -> Gist:
    """Reduce a text to what it says."""
    return _gist(text) if len(text) < 500 else _gist.__wrapped__(text)  # cache only short texts


@lru_cache(maxsize=2048)
def _gist(text: str) -> Gist:
    terms: list[str] = []
    order: list[str] = []
    names, exact, negated, light = set(), set(), set(), set()
    negations, clause, denial, previous = 0, 0, None, "."
    found = tokens(text)
    chinese = any(is_cjk(token[0]) for token in found if token.isalpha())
    for token in [*found, "."]:
        word = token.casefold()
        if word in wording.PIVOTS:
            order.append(f"<{word}>")
        opens = previous in _STOPS and previous not in ",;)"
        meaning = term(token)
        # A capital inside a sentence makes a name even of "Go" or of the "A" in "plan A".
        capital = token[1:] != word[1:] or (token != word and not opens and token != "I")
        if word in _STOPS:
            if denial is not None:
                negated.update(terms[denial:] or terms[clause:])
            clause, denial = len(terms), None
        elif word in wording.NEGATIONS:
            negations += 1
            denial = len(terms) if denial is None else denial
        elif meaning or (token != word and len(word) < 3 and capital and word not in _TITLE_WORDS):
            meaning = meaning or word
            parts = list(meaning) if is_cjk(meaning[0]) else [meaning]
            terms += parts
            order += parts
            if not meaning.isalpha() or word in wording.QUALIFIERS or word in wording.REVERSALS:
                exact.update(parts)
            elif capital or (chinese and meaning.isascii()):
                names.add(meaning)
        else:
            light.add(_stem(word) if word.isascii() else word)
        previous = token
    sets = frozenset(names), frozenset(exact | names), frozenset(negated)
    return Gist(text, tuple(terms), *sets, negations, frozenset(light), tuple(order))


def same(first: str, second: str, *, strict: bool = False) -> bool:
    """Whether the longer of two texts can stand for both.

    If `strict`, either can, so one may be deleted: neither has a word of its own, as "partially".
    """
    if first.split() == second.split():
        return True
    one, two = sorted((gist(first), gist(second)), key=lambda each: len(each.terms))
    if not one.terms or one.negations != two.negations or _negation_differs(one, two):
        return False
    if _words_contrast(one, two) or not literals.agree(first, second):
        return False
    if len(one.terms) > _SHORT_TERMS:
        in_order = LCSseq.similarity(one.terms, two.terms) >= 0.98 * len(one.terms)
        if not in_order or _exact_terms(one, two) != _exact_terms(two, one):
            return False
    elif _swapped(one, two, _pivots(one) | one.bag):
        return False
    fewer, more = Counter(one.terms), Counter(two.terms)
    lost, added = _unmatched(list((fewer - more).elements()), list((more - fewer).elements()), two)
    if lost or one.numbers != two.numbers or two.exact.intersection(added):
        return False
    if strict:
        is_as_sure = one.light & _HEDGES == two.light & _HEDGES
        return not added and is_as_sure and _past_forms(first) == _past_forms(second)
    return len(added) <= len(two.terms) // 8


def covers(
    known: Gist, new: Gist, context: Collection[str] = (), quote: Gist | None = None
) -> bool:
    """Whether `new` adds nothing to `known`, which stands under a title with the terms `context`.

    With the `quote` that `new` is based on, words that the model added to the quote are ignored.
    """
    shared = known.bag & new.bag
    if not shared or _conflict(known, new):
        return False
    own = [each for each in dict.fromkeys(new.terms) if each not in shared and each not in context]
    added, omitted = _unmatched(own, sorted(known.bag - shared), known, new)
    if new.exact.intersection(added):
        return False
    if not added and _is_contiguous(new, known, shared):
        return len(shared) >= 3 or len(omitted) <= len(shared)
    if known.exact.intersection(omitted) or len(omitted) > len(shared):
        return False
    if _numbers_in(known, shared) != _numbers_in(new, shared):
        return False
    if not added:
        return True
    if quote and not quote.bag.intersection(added) and known.bag <= quote.bag:
        return len(added) <= len(shared)
    # Allow a few new words in place of light ones, such as "exposes" for "listens on".
    return (
        not omitted
        and len(added) <= _max_new_terms(shared)
        and bool(known.light - new.light - _BARE)
    )


def repeats(new: Gist, old: Gist, context: Collection[str] = (), quote: Gist | None = None) -> bool:
    """Whether `new` states `old` again, reworded or with a little more."""
    if covers(old, new, context, quote):
        return True
    added = new.bag - old.bag - set(context)
    if not old.bag or not old.bag <= new.bag or added & (wording.CHANGES | new.exact - new.names):
        return False
    if _conflict(old, new) or _numbers_in(old, old.bag) != _numbers_in(new, old.bag):
        return False
    if len(old.bag) >= 3:
        return len(added) <= len(old.bag)
    # "Prefers tabs" is a fact. A heading such as "The cache" is only a subject.
    return len(added) == 1 and not added & new.names and bool(old.light - _BARE)


def signs(text: str) -> list[tuple[str, ...]]:
    """A few substrings for each term. A lower-case text that has the term contains one of them."""
    spelled = {term(token): token.casefold() for token in tokens(text)}
    return [
        (token[:4], meaning[:3], *_SPELLINGS.get(meaning, ()))
        for meaning, token in spelled.items()
        if meaning
    ]


def may_hold(lowered: str, wanted: list[tuple[str, ...]]) -> bool:
    """A quick test that avoids computing most texts' gist. `wanted` comes from `signs`."""
    return 3 * sum(any(sign in lowered for sign in each) for each in wanted) >= len(wanted)


def _max_new_terms(shared: Collection[str]) -> int:
    is_chinese = any(is_cjk(each[0]) for each in shared)  # a Chinese word is two terms
    return len(shared) // 6 * 2 if is_chinese else min(len(shared) // 3, 2)


def _conflict(known: Gist, new: Gist) -> bool:
    swapped = _swapped(known, new, _pivots(known))
    return swapped or _negation_differs(known, new) or literals.differ(known.text, new.text)


def _words_contrast(one: Gist, two: Gist) -> bool:
    def has_own(own: Gist, other: Gist, family: list[frozenset[str]]) -> bool:
        return any(sense & own.light and not sense & other.light for sense in family)

    return any(has_own(one, two, family) and has_own(two, one, family) for family in _CONTRASTS)


def _negation_differs(one: Gist, two: Gist) -> bool:
    shared = one.bag & two.bag
    first, second = one.negated & shared, two.negated & shared
    return bool(first) != bool(second) or not (first <= second or second <= first)


def _past_forms(text: str) -> set[str]:
    """What "was on port 80" and "worked at Acme" say may no longer hold."""
    return set(_PAST.findall(text.lower()))


def _after(one: Gist, pivot: str) -> list[str]:
    """The terms between a pivot and the next one."""
    rest = one.order[one.order.index(pivot) + 1 :] if pivot in one.order else ()
    return list(takewhile(one.bag.__contains__, rest))


def _pivots(one: Gist) -> frozenset[str]:
    return frozenset(each for each in one.order if each[0] == "<" and each[-1] == ">")


def _swapped(one: Gist, two: Gist, pivots: Collection[str]) -> bool:
    """Whether two terms have changed places around a pivot: tabs over spaces, spaces over tabs."""
    source = _after(one, "<from>")
    if source and any(source == _after(two, to) != _after(one, to) for to in ("<to>", "<into>")):
        return True  # "from staging to prod", "to staging from prod"
    counts = Counter(one.order) + Counter(two.order)
    place = {each: at for at, each in enumerate(two.order) if counts[each] == 2}
    shared = [each for each in one.order if each in place]
    for at, pivot in enumerate(shared):
        if pivot in pivots:
            crossed = any(place[each] > place[pivot] for each in shared[:at] if each in one.bag)
            if crossed and any(place[e] < place[pivot] for e in shared[at:] if e in one.bag):
                return True
    return False


def _is_contiguous(part: Gist, whole: Gist, shared: Collection[str]) -> bool:
    """Whether the shared terms follow one another in `whole` just as they do in `part`."""
    inner = " ".join(each for each in part.terms if each in shared)
    return f" {inner} " in f" {' '.join(whole.terms)} "


def _exact_terms(one: Gist, other: Gist) -> list[str]:
    return [each for each in one.terms if each in one.exact or each in other.exact]


def _numbers_in(one: Gist, shared: Collection[str]) -> list[str]:
    return list(dict.fromkeys(number for number in one.numbers if number in shared))


def _unmatched(left: list[str], right: list[str], *sides: Gist) -> tuple[list[str], list[str]]:
    """Both lists without the pairs that differ by a typo."""
    if len(left) * len(right) > 400:
        return left, right
    exact = {each for side in sides for each in side.exact}
    for word in [each for each in left if len(each) >= TYPO_LETTERS and each not in exact]:
        typos = (other for other in right if other not in exact and _is_typo(word, other))
        if (meant := next(typos, None)) is not None:
            left.remove(word)
            right.remove(meant)
    return left, right


def _is_typo(word: str, other: str) -> bool:
    # A replaced letter, or an added first letter, too often makes another real word.
    exchanged = len(word) == len(other) and sorted(word) != sorted(other)
    return word[0] == other[0] and not exchanged and OSA.distance(word, other, score_cutoff=1) == 1


def _numeral(word: str) -> str:
    """Chinese numerals below a hundred as digits."""
    tens, ten, ones = word.partition("十")
    if ten and len(tens) < 2 and len(ones) < 2:
        return str(10 * wording.NUMERALS.get(tens, 1) + wording.NUMERALS.get(ones, 0))
    return "".join(str(wording.NUMERALS[digit]) for digit in word)


def _stem(word: str) -> str:
    return next(iter(word_terms(word)), word)


_LIGHT_STEMS = frozenset(map(_stem, wording.LIGHT - wording.LIGHT_AS_WRITTEN))
_SYNONYM_STEMS = {
    _stem(word): _stem(meant) for word, meant in wording.SYNONYMS.items() if word.isascii()
}
_CONTRASTS = [
    [frozenset(_stem(word) if word.isascii() else word for word in sense) for sense in family]
    for family in wording.CONTRASTS
]
_HEDGES = frozenset(_stem(word) if word.isascii() else word for word in wording.HEDGES)
_TITLE_WORDS = frozenset(("an", "as", "at", "by", "do", "in", "is", "it", "of", "on", "to", "we"))
_BARE = frozenset(("a", "an", "the", "and", "的", "了"))
_SPELLINGS: dict[str, list[str]] = {}
for _word, _meant in wording.SYNONYMS.items():
    _SPELLINGS.setdefault(_SYNONYM_STEMS.get(_stem(_word), _meant), []).append(_word[:4])
