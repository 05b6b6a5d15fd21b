"""A query or prompt as weighted words and spans of time. It is only ever text, never syntax."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, pairwise

from gitmem.formats import dates
from gitmem.language import frequent, phrases, requests, words
from gitmem.language.terms import is_cjk, split, word_terms
from gitmem.quick_typing import Literal, NamedTuple

# Levels of informativeness: how much a word tells about what the user wants.
DISTINCT, COMMON, FILLER = 1.0, 0.4, 0.05
_COMMONEST, _DERIVED = 0.3, 0.7
# In ranking, a word that says nothing still has this weight.
LEAST = 0.5
_LONE_CHARACTER = 0.3
_JOINED = 0.7
# Many pairs of Chinese characters are the end of one word and the start of the next.
_PAIR = 0.7
# Many files share a folder, so its name is this much of a word.
_FOLDER = 0.4

# Of a long prompt, the request is at the start or the end; what was pasted lies between.
_EDGE_BYTES = 1000
_FAULT_SIGNS = ("Caused by", "Error:", "error:", "Exception:", "ERROR", "FATAL", "panic")
_FAULT_REACH = 100_000
_TRACEBACK = "Traceback (most recent call last)"
_LIBRARIES = ("/lib/python", "-packages", "node_modules", "node:internal", "at java.")
_SHORT_CHARS = 300
_MAX_KEYWORDS = 40
_LISTED = words.FILLER | words.ROUTINE


Source = Literal["prose", "identifier", "path"]


class Word(NamedTuple):
    """A word of a query. A CJK character is half of one, and is found by a pair that it is in."""

    informativeness: float
    size: float
    forms: tuple[tuple[str, float], ...]  # terms with how much of the word each is, most first
    source: Source = "prose"


class Query(NamedTuple):
    """What is asked. Sentences are kept apart so that one of many can be relevant by itself."""

    weights: dict[str, float]
    sentences: list[list[Word]]
    keywords: list[list[Word]]
    spans: list[dates.Span]
    asks: bool
    request: requests.Request = requests.Request()

    @property
    def has_subject(self) -> bool:
        """Whether there is more to it than a date and words that any request could have."""
        telling = {word for word in chain(*self.sentences) if word.informativeness > FILLER}
        return sum(word.informativeness * word.size for word in telling) > 0.5

    def is_common(self, term: str) -> bool:
        """Whether one of its terms says little about what is wanted."""
        return self.weights[term] <= _weight(COMMON)


def parse(text: str, keywords: Sequence[str] = ()) -> Query:
    """Read a text, and the keywords that a model may have chosen for it."""
    spans: list[dates.Span] = []
    weights: dict[str, float] = {}
    request = requests.read(text)
    text = _without_frames(text)
    if len(text) <= _SHORT_CHARS:
        spans, rest = dates.spans(text, time.time())
        # A note may also spell the date out.
        if spans and re.findall("[0-9]", text) != re.findall("[0-9]", rest):
            weights = {term: 0.3 for word in words_of(text) for term, _ in word.forms}
        text = rest
    else:
        text = _abridged(text)
    lowered = text.lower()
    lines = dict.fromkeys(map(str.strip, phrases.sentences(text, semicolons=False)))
    sentences = [found for line in lines if (found := list(words_of(line)))]
    # Keywords come in English and Chinese. A memory uses one language, so they are grouped.
    chosen = list(words_of(" ".join(word[:100] for word in keywords[:_MAX_KEYWORDS])))
    groups = [[word for word in chosen if word.size == size] for size in (1.0, 0.5)]
    for word in chain(*sentences, *groups):
        whole = _weight(word.informativeness)
        for term, share in word.forms:
            if (weight := whole * (share if share > 0.5 else 0.5)) > weights.get(term, 0.0):
                weights[term] = weight
    if len(text) <= _SHORT_CHARS:
        for term in _compounds(text):
            weights.setdefault(term, _JOINED)
    asks = bool(spans) and (not any(split(text)) or any(cue in lowered for cue in words.ASKING))
    return Query(weights, sentences, [group for group in groups if group], spans, asks, request)


def _weight(level: float) -> float:
    return LEAST + (1 - LEAST) * level


def _without_frames(text: str) -> str:
    """A text without the libraries' part of a stack trace, which unrelated traces have too."""
    if len(text) > _FAULT_REACH or not any(sign in text for sign in (_TRACEBACK, *_LIBRARIES)):
        return text
    kept, quoted = [], False
    for line in text.replace(_TRACEBACK, "").split("\n"):
        bare = line.lstrip()
        is_frame = bare.startswith(("at ", 'File "')) and any(sign in bare for sign in _LIBRARIES)
        # A Python frame is followed by its line of code.
        if not is_frame and not (quoted and line.startswith("    ")):
            kept.append(line)
        quoted = is_frame and bare.startswith("File")
    return "\n".join(kept)


def _abridged(text: str) -> str:
    """The start and the end of a long text, and a few lines from between that report a fault."""
    start = text[:_EDGE_BYTES].encode("utf-8", "replace")[:_EDGE_BYTES].decode("utf-8", "ignore")
    end = text[-_EDGE_BYTES:].encode("utf-8", "replace")[-_EDGE_BYTES:].decode("utf-8", "ignore")
    if len(start) + len(end) >= len(text):
        return text
    between = text[len(start) : min(len(text) - len(end), _FAULT_REACH)]
    places = [at for sign in _FAULT_SIGNS if (at := between.rfind(sign)) >= 0][:3]
    faults = [between[max(between.rfind("\n", 0, at) + 1, at - 60) : at + 140] for at in places]
    return "\n".join([start, *(fault.partition("\n")[0] for fault in faults), end])


def words_of(text: str) -> Iterator[Word]:
    rest, paths = requests.split_paths(text)
    yield from _plain_words(rest)
    for path in paths:
        *folders, name = re.split(r"[/\\]", path)
        stem, dot, extension = name.rpartition(".")
        for part, size in (
            (" ".join(folders), _FOLDER),
            (stem, 1.0),
            (extension, 0.0 if dot else 1.0),
        ):
            yield from (word._replace(size=size, source="path") for word in _plain_words(part))


def _plain_words(text: str) -> Iterator[Word]:
    for word in split(text):
        if is_cjk(word[0]):
            yield from _characters(word)
        elif word_terms(word):
            yield _spelled_word(word)


@lru_cache(maxsize=10_000)
def _spelled_word(word: str) -> Word:
    """A word that is not CJK and has terms. Cached, since pasted text repeats its words."""
    whole, *parts = word_terms(word)
    shares = [(part, _word_level(part) / len(parts)) for part in parts]
    shares.sort(key=lambda form: -form[1])
    source: Source = "identifier" if parts and requests.is_identifier(word) else "prose"
    return Word(_word_level(whole, word), 1.0, ((whole, 1.0), *shares), source)


@lru_cache(maxsize=10_000)
def informativeness(term: str) -> float:
    """How much an indexed term says, from `FILLER` to `DISTINCT`."""
    if not is_cjk(term[0]):
        return _word_level(term)
    if len(term) == 1 or term in words.CHINESE_FILLER or not words.CHINESE_GLUE.isdisjoint(term):
        return FILLER
    return COMMON if term in words.CHINESE_COMMON else _PAIR


def _word_level(term: str, word: str = "") -> float:
    """A term's informativeness. The word lists are unstemmed, so each likely base is tried."""
    bases = [word.lower(), term, f"{term}e", f"{term[:-1]}y"]
    if word:
        bases += [bases[0].removesuffix(ending) for ending in ("s", "ed", "ing")]
    for base in filter(_LISTED.__contains__, bases):
        if word_terms(base) == (term,):
            return FILLER if base in words.FILLER else COMMON
    if len(term) == 1 or term.isdigit():
        return COMMON
    # "Accessibility" is much rarer than "access", which is its stem.
    least = _DERIVED if len(word) > len(term) + 5 else _COMMONEST
    places = _places()
    if term not in places:
        return DISTINCT
    return max(_COMMONEST + (DISTINCT - _COMMONEST) * places[term] / len(places), least)


@cache
def _places() -> dict[str, int]:
    """How far down the list of frequent stems each one is."""
    stems = frequent.STEMS.split()
    return dict(zip(stems, range(len(stems)), strict=True))


def _characters(run: str) -> Iterator[Word]:
    levels = _character_levels(run)
    pairs = [(pair, 1.0) for pair in map(str.__add__, run, run[1:])]
    for at, own in enumerate(levels):
        # A character pairs with a neighbour that is as informative; filler pairs only with filler.
        most = DISTINCT if own > FILLER else FILLER
        first = at - (at > 0 and own <= levels[at - 1] <= most)
        last = at + (at < len(pairs) and own <= levels[at + 1] <= most)
        if first < last or own == FILLER:
            yield Word(own, 0.5, (*pairs[first:last], (run[at], _LONE_CHARACTER)))
        else:
            # An unpaired character may be a word by itself, or the end of an unlisted word.
            around = pairs[max(at - 1, 0) : at + 1]
            yield Word(own, 0.5, (*around, (run[at], 0.6 if around else 1.0)))


def _character_levels(run: str) -> list[float]:
    levels: list[float] = []
    while (at := len(levels)) < len(run):
        for word in (run[at : at + 3], run[at : at + 2]):
            if word in words.CHINESE_FILLER or word in words.CHINESE_COMMON:
                levels += [FILLER if word in words.CHINESE_FILLER else COMMON] * len(word)
                break
        else:
            is_glue = run[at] in words.CHINESE_GLUE or "ぁ" <= run[at] <= "ゖ"
            levels.append(FILLER if is_glue else DISTINCT)
    return levels


def _compounds(text: str) -> Iterator[str]:
    """Neighbouring words as one, since "drop down" and "e-mail" are also written that way."""
    found = [word.lower() for word in split(text)]
    for first, second in pairwise(found):
        joined = first + second
        if joined.isascii() and joined.isalpha() and word_terms(first) and len(second) > 1:
            yield from word_terms(joined)
