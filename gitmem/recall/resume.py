"""Whether a prompt asks to resume earlier work, by rules, in Chinese and English.

Each clause is read by itself. The words that ask to resume and those that say nothing are taken
out, and what remains is its subject. With no subject, one asking word is enough. With a subject
the clause may be an ordinary task ("resume upload"), so it needs more evidence.
"""

import re
import time
from collections.abc import Iterable

from gitmem.formats import dates
from gitmem.language import phrases
from gitmem.language.phrases import has, padded
from gitmem.language.words import CHINESE_FILLER, CHINESE_GLUE, FILLER, STOP, STOP_CHARACTERS
from gitmem.quick_typing import NamedTuple
from gitmem.recall import resume_words as known
from gitmem.recall.state import State

_MAX_CHARS = 400
_SUBJECT_WORDS = 4
# Beside a bare "continue", more than this is a task of its own.
_REMARK_WORDS = 12
_MISTYPED = ("continue", "yesterday", "resume", "where", "working", "proceed")
_TO_DO = "|".join((known.GO_ON, known.FINISH, known.LEFT, known.STATUS))
_SIGNS = "|".join(
    (_TO_DO, known.STOPPED, known.WHERE_STOPPED, known.RECAP, known.SUMMARY, known.ASKING)
)
_TIMES = "|".join((known.OTHER_SESSION, known.OTHER_DAY, known.EARLIER))
_NO_SUBJECT = "|".join((_SIGNS, _TIMES, known.DOING, known.WORK, known.GREETINGS, known.VAGUE))


class Request(NamedTuple):
    """A prompt that asks to resume."""

    subject: str = ""
    days: tuple[dates.Span, ...] = ()  # the days that it names
    date: str = ""  # the words that name them, if it asks what was done then
    # False if it asks to resume only where some session was about the subject.
    certain: bool = True
    # True if later in a session it means that session, as "continue" and "what's left?" do.
    opening_only: bool = False
    # True if it names an earlier session or day, and so cannot mean the present session.
    earlier: bool = False
    recap: bool = False  # True if it only asks what was done
    remark: str = ""  # the prompt's other clauses

    @property
    def query(self) -> str:
        """What to search for beside the handoff; "" for nothing."""
        return f"{self.subject or (self.date and f'what {self.date}')} {self.remark}".strip()


def asked(prompt: str, state: State) -> Request | None:
    """What this prompt of a session asks to resume. Notes in `state` that the session has begun."""
    request, opening = parse(prompt), not state.opened
    state.opened = state.opened or not is_greeting(prompt)
    return request if request and (opening or not request.opening_only) else None


def goes_on(prompt: str) -> bool:
    """Whether, later in a session, `prompt` only asks to go on with it or what is left of it."""
    request = parse(prompt)
    return request is not None and request.opening_only and not request.query


def parse(prompt: str) -> Request | None:
    """What `prompt` asks to resume, or None if it does not ask to."""
    if (
        len(prompt) > _MAX_CHARS
        or "```" in prompt
        or not phrases.found(whole := _words(prompt), _SIGNS)
    ):
        return None
    days, undated = dates.spans(prompt, time.time())
    past_days = tuple(day for day in days if day[1] <= time.time())
    earlier = bool(past_days) or has(whole, f"{known.OTHER_SESSION}|{known.OTHER_DAY}")
    dated = earlier or bool(days) or has(whole, known.EARLIER)
    texts = re.split(r"[,;!?\n，。；！？…—]|\.(?: |$)| - |(?= (?:and|then|but) )", undated)
    clauses = [(text, words, _subject(words)) for text in texts if (words := _words(text)).strip()]
    found = []
    for at, (_, words, subject) in enumerate(clauses):
        others = [
            other
            for other in (*clauses[:at], *clauses[at + 1 :])
            if other[2] and not has(other[1], known.INTERRUPTION)
        ]
        if has(words, f"{known.LATER}|{known.REFUSING}"):
            continue
        request = _about(words, subject, earlier) if subject else _bare(words, earlier, dated)
        if request and others:
            request = _with_remarks(request, words, others, first=others[0] in clauses[:at])
        found += [request] if request else []
    if not found:
        return None
    best = max(found, key=lambda each: (each.certain, not each.opening_only, not each.recap))
    if best.recap:
        best = best._replace(days=tuple(days), date=_removed(prompt, undated) if days else "")
    return best._replace(days=best.days or past_days, earlier=earlier or bool(best.date))


def is_greeting(prompt: str) -> bool:
    """Whether `prompt` only says hello, so that the next one still opens the session."""
    return len(prompt) < 40 and not _without(_words(prompt), known.GREETINGS.split("|")).strip()


def _bare(words: str, earlier: bool, dated: bool) -> Request | None:
    """The request of a clause that names no subject. `dated` says that the prompt names a time."""
    # These name no subject either, but make the clause one about code: "use continue instead".
    if has(words, "use|instead|mean|means|the left|to left|加"):
        return None
    we = has(words, known.WE)
    if has(words, known.WHERE_STOPPED) or (
        has(words, known.STOPPED) and has(words, "where|far|off|from")
    ):
        # After an interruption, "go on where you stopped" is about the answer at hand.
        return Request(opening_only=not earlier and has(words, "you|你|中断|打断|断的|断掉"))
    if has(words, _TO_DO):
        # "Should I?" is a reply, unless it asks what is to be done.
        if has(words, "should i|should we|shall we|supposed to") and not (
            has(words, known.GO_ON)
            or (has(words, "what|where") and has(words, f"{known.DOING}|start"))
        ):
            return None
        return Request(opening_only=not earlier)
    ongoing = has(words, known.ONGOING)
    did = has(words, known.ASKING) and has(words, known.DOING)
    if (
        has(words, known.RECAP)
        or (has(words, known.SUMMARY) and (dated or ongoing or has(words, "session|we|上下文")))
        or (
            did
            and (dated or (ongoing and has(words, "you|来着")) or (we and has(words, known.WAS)))
        )
        or (earlier and has(words, known.ASKING) and has(words, f"{known.WAS}|session"))
    ):
        return Request(recap=True, opening_only=not (earlier or (did and (dated or ongoing))))
    return None


def _about(words: str, subject: list[str], earlier: bool) -> Request | None:
    """The request of a clause that names a subject."""
    request = Request(" ".join(subject))
    if has(words, known.STOPPED_ON_SUBJECT):
        # "I was working on the parser and it crashed" may bring a task of its own.
        telling = has(words, "was working|were working|in the middle")
        return request._replace(certain=False, opening_only=True) if telling else request
    if _length(subject) > _SUBJECT_WORDS or has(words, f"{known.CONDITIONS}|{known.ABOUT_CODE}"):
        return None
    first = words.find(subject[0])
    # Chinese may put the subject first: "昨天的退款继续做".
    go_on, finish = (
        [
            verb
            for verb in phrases.found(words, verbs)
            if not verb.isascii() or words.find(verb) < first
        ]
        for verbs in (known.GO_ON, known.FINISH)
    )
    if (earlier and (go_on or finish)) or (
        go_on and has(words, "unfinished|remaining|the rest|没做完|未完|剩下")
    ):
        return request._replace(opening_only=not earlier)
    if _length(subject) <= 1 and has(words, known.OTHER_SESSION) and has(words, _TO_DO):
        return request
    if has(words, known.LEFT_OF_SUBJECT):
        return request._replace(certain=earlier, opening_only=not earlier)
    if go_on and has(words, known.WORK):
        return request._replace(certain=False)
    if go_on and (has(words, known.WITH_OBJECT) or has(words, "继续|接着")):
        return request._replace(certain=False, opening_only=True)
    return None


def _with_remarks(
    request: Request, words: str, others: list[tuple[str, str, list[str]]], *, first: bool
) -> Request | None:
    """The request, given the prompt's other clauses that have a subject, as (text, words, subject).

    `first` says that one of them comes before the request.
    """
    if request.opening_only or not request.certain:
        is_step = has(others[0][1], known.CONDITIONS) or phrases.starts(words, "and|then|然后|再")
        is_task = sum(_length(subject) for *_, subject in others) > _REMARK_WORDS
        # After "the build is red", "what now?" and "finish it" are about the build.
        if is_task or (
            first and (is_step or not has(words, f"{known.GO_ON}|{known.WHERE_STOPPED}"))
        ):
            return None
    elif request.recap and first:
        return None  # "The retries: what did we do last time?" asks for a fact.
    [(_, other, subject), *more] = others
    # "The refund dialog, where were we?"
    if first and not (more or request.subject) and _without(other, [*subject, "the"]).isspace():
        return request._replace(subject=" ".join(subject))
    return request._replace(remark=", ".join(text.strip() for text, *_ in others))


def _subject(words: str) -> list[str]:
    """The words that remain once resume phrases and filler are removed."""
    empty = phrases.found(words, _NO_SUBJECT)
    rest = _without(words, [*empty, *filter(words.__contains__, CHINESE_FILLER)])
    rest = "".join(" " if char in STOP_CHARACTERS else char for char in rest)
    return [
        word
        for word in rest.split()
        if word not in STOP and word not in FILLER and set(word) - CHINESE_GLUE
    ]


def _length(subject: list[str]) -> float:
    return phrases.length(" ".join(subject))


def _removed(text: str, rest: str) -> str:
    """The part of `text` that was replaced by a space to give `rest`."""
    pairs = zip(text.lower(), rest.lower(), strict=False)
    start = next((at for at, (old, new) in enumerate(pairs) if old != new), 0)
    return text[start : start + len(text) - len(rest) + 1]


def _words(text: str) -> str:
    """Spaced text in the form of the phrase lists, with typos in the main words corrected."""
    spaced = phrases.spaced(text if text.isascii() else text.translate(known.TRADITIONAL))
    runs = spaced.replace(" don't ", " dont ").replace(" whats ", " what ").split()
    stems = (run.partition("'")[0] or run.strip("'") for run in runs if run != "is")
    return f" {' '.join(map(_corrected, stems))} "


def _corrected(word: str) -> str:
    """The main word that `word` is one dropped, added, swapped or wrong letter away from."""
    for right in _MISTYPED:
        if word[:1] == right[0] and abs(len(word) - len(right)) < 2 and word not in STOP:
            pairs = zip(word, right, strict=False)
            at = next((at for at, (a, b) in enumerate(pairs) if a != b), min(len(word), len(right)))
            dropped = word[at:] == right[at + 1 :]
            swapped = (
                word[at : at + 2] == right[at : at + 2][::-1] and word[at + 2 :] == right[at + 2 :]
            )
            # An added or wrong letter easily makes another word: "resumes", "worming".
            other = (
                len(right) > 7
                and at < len(right)
                and word[at + 1 :] in (right[at:], right[at + 1 :])
            )
            if dropped or swapped or other:
                return right
    return word


def _without(words: str, unwanted: Iterable[str]) -> str:
    for phrase in sorted(unwanted, key=lambda phrase: (-len(phrase), phrase)):
        while padded(phrase) in words:
            words = words.replace(padded(phrase), " ")
    return words
