"""An indexed item as callers get it."""

import json
from collections.abc import Iterable, Iterator, Mapping

from gitmem.formats.text import clip
from gitmem.language import phrases
from gitmem.language.terms import is_cjk, terms
from gitmem.quick_typing import NamedTuple
from gitmem.search.tables import SHIFT, Index, exchange_parts

EXCERPT_CHARS = 240
_SURE_LETTERS = 4


class Hit(NamedTuple):
    """A topic, a daily-log entry, an exchange, a conflict copy or the profile. Text is redacted."""

    scope: str
    id: str
    title: str
    excerpt: str
    score: float
    kind: str
    time: float
    project: str
    path: str
    version: str  # changes with the text
    session: str = ""
    harness: str = ""
    question: str = ""
    answer: str = ""
    annotation: str = ""
    titles: tuple[str, ...] = ()  # the conversation's, oldest first
    matched: tuple[str, ...] = ()  # the query's terms that it has
    cue: str = ""  # the topic's cue that the prompt matched best
    overtakes: str = ""  # the name of an older hit that this one may contradict
    overtaken_by: str = ""  # the name of a newer memory, already injected, that may contradict it
    differs: str = ""  # the scope whose topic of this name says something else: team, or the user's
    branch: str = ""  # where the project's code stood at an exchange
    commit: str = ""
    file: str = ""  # the file that brought it
    file_reason: str = ""  # such as "its text names web/api.ts"
    expires: str = ""  # a topic's last day

    @property
    def name(self) -> str:
        """The name by which `read` finds it."""
        return name_of(self.kind, self.id)


def name_of(kind: str, key: str) -> str:
    return f"archive:{key}" if kind == "exchange" else key


def load(
    index: Index,
    passage: int,
    chars: int,
    weights: Mapping[str, float] | None = None,
    score: float = 0.0,
) -> Hit:
    """The hit for a passage's item. `weights` are the matched terms, which steer the excerpt."""
    [(path, about, kind, key, time, version, question, answer, text, start, stop)] = index.rows(
        "SELECT path, about, kind, key, items.time, version, question, answer,"
        " CASE WHEN passages.struck THEN items.struck ELSE text END, start, stop"
        " FROM passages JOIN items ON items.id = item JOIN files ON files.id = item >> ?"
        " WHERE passages.id = ?",
        SHIFT,
        passage,
    )
    about, weights, root = json.loads(about), weights or {}, index.root
    shown = text.strip() if len(text) <= chars else excerpt(text, start, stop, chars, weights)
    hit = Hit(root.scope, key, about["title"], shown, score, kind, time, root.owner, path, version)
    if kind != "exchange":
        return hit._replace(matched=tuple(weights), expires=about.get("expires", ""))
    question, answer, annotation = exchange_parts(text, question, answer)
    branch, commit = about["code"].get(key, ("", ""))
    return hit._replace(
        branch=branch,
        commit=commit,
        title=hit.title or clip(" ".join(question[:200].split()), 80),
        session=about["session"],
        harness=about["harness"],
        question=question,
        answer=answer,
        annotation=annotation,
        titles=tuple(about["titles"]),
        matched=tuple(weights),
    )


def excerpt(text: str, start: int, stop: int, chars: int, weights: Mapping[str, float]) -> str:
    """At most `chars` of a text, around the sentences in start:stop that match best."""
    room = max(chars - 2, 1)
    found = _matching(list(_pieces(text, start, stop, min(max(room // 2, 1), 400))), weights)
    best, first, last = 0.0, start, start
    for at, (begin, end, has) in enumerate(found):
        for _, later_end, more in found[at + 1 : at + 20]:
            if later_end - begin <= room and not more <= has:
                end, has = later_end, has | more
        if (worth := sum(weights[term] for term in sorted(has))) > best:
            best, first, last = worth, begin, end
    # Spare room goes to what leads up to the match, from the start of a line or sentence.
    spare = max(room - (last - first), 0)
    low = max(min(first - spare // 3, len(text) - room), 0)
    if low:
        marks = (text.find(mark, low - 1, first) for mark in ("\n", "。", " "))
        low = next((at + 1 for at in marks if at >= 0), first)
    high = low + room
    if high < len(text):
        marks = (text.rfind(mark, max(last - 1, high - room // 4), high) for mark in "\n。 ")
        high = next((at + 1 for at in marks if at >= 0), high)
    before = "…" if low and text[low - 1] != "\n" else ""
    after = "…" if text[high : high + 9].strip() else ""
    return f"{before}{text[low:high].strip()}{after}"[:chars]


def _pieces(text: str, start: int, stop: int, longest: int) -> Iterator[tuple[int, str]]:
    """Each sentence with its place. One that would fill the excerpt is cut between words."""
    for sentence in phrases.sentences(text[start:stop], semicolons=False):
        while sentence:
            fits = len(sentence) <= longest
            cut = len(sentence) if fits else sentence.rfind(" ", 0, longest) + 1 or longest
            yield start, sentence[:cut]
            start, sentence = start + cut, sentence[cut:]


def _matching(
    pieces: list[tuple[int, str]], wanted: Iterable[str]
) -> list[tuple[int, int, set[str]]]:
    """Where each piece that has some of the terms starts and stops, and which ones it has."""
    # A stem is usually a prefix of its word, so most sentences need no stemming.
    signs = {term: term[: max(len(term) - 1, 2)] for term in wanted}
    unsure = {t for t, sign in signs.items() if len(sign) < _SURE_LETTERS and not is_cjk(t[0])}
    found = []
    for at, piece in pieces:
        lowered = piece.lower()
        has = {term for term, sign in signs.items() if sign in lowered}
        if has & unsure:
            has -= unsure.difference(terms(piece))
        if has:
            found.append((at, at + len(piece), has))
    if found or not signs:
        return found
    stemmed = ((at, at + len(piece), signs.keys() & terms(piece)) for at, piece in pieces)
    return [each for each in stemmed if each[2]]
