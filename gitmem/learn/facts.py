"""Splits notes into facts, and finds the fact that a new sentence repeats."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from gitmem.formats import names, profile, text, topic
from gitmem.language import likeness, phrases
from gitmem.language.likeness import Gist

_BETWEEN_CLAUSES = re.compile(r"[,;]\s|[，；]|\sand\s")
_WRAP_IN_CHINESE = re.compile(
    r"(?<=[\u3000-\u9fff\uff00-\uffef])\n(?=[\u3000-\u9fff\uff00-\uffef])"
)
_NOT_PROSE = re.compile(r"\s*(?:\||```|~~~|---|===)")


@dataclass(frozen=True)
class Note:
    """A text that states facts. `where` is its name in messages, such as "project deploy"."""

    where: str
    title: str
    text: str

    @cached_property
    def lowered(self) -> str:
        return folded(f"{self.title}\n{self.text}")


class Claim:
    """A sentence that extraction would store, with the quote that it rests on."""

    def __init__(self, sentence: str, quote: str = "") -> None:
        self.sentence = sentence
        self.gist = likeness.gist(sentence)
        self._quoted = Claim(quote) if quote else None
        self._quote_gist = self._quoted.gist if self._quoted else None
        self._signs = likeness.signs(sentence)

    def stated_in(self, notes: Iterable[Note]) -> Note | None:
        """The first note that says all of this already, perhaps a clause at a time."""
        clauses = [Claim(clause) for clause in _BETWEEN_CLAUSES.split(self.sentence)]
        clauses = [clause for clause in clauses if clause.gist.terms]
        divisible = len(clauses) > 1 and all(len(clause.gist.terms) > 1 for clause in clauses)
        for note in filter(self._may_be_in, notes):
            if self._covered(note) or (divisible and all(c._covered(note) for c in clauses)):
                return note
        return None

    def repeats(self, note: Note) -> bool:
        """Whether this states one of the note's facts, even among other things.

        If the quote is exactly that fact, the claim repeats it whatever its wording or language.
        """
        if self._quoted and self._quoted._is_fact_of(note):
            return True
        repeated = (likeness.repeats(self.gist, *it, self._quote_gist) for it in self._near(note))
        return self._may_be_in(note) and (self._is_line_of(note) or any(repeated))

    def _is_fact_of(self, note: Note) -> bool:
        """Whether this says what one of the note's sentences says, no more and no less."""
        return self._may_be_in(note) and any(
            likeness.covers(known, self.gist, context) and likeness.covers(self.gist, known)
            for known, context in self._near(note)
        )

    def _may_be_in(self, note: Note) -> bool:
        return likeness.may_hold(note.lowered, self._signs)

    def _covered(self, note: Note) -> bool:
        return self._is_line_of(note) or any(
            likeness.covers(known, self.gist, context, self._quote_gist)
            for known, context in self._near(note)
        )

    def _is_line_of(self, note: Note) -> bool:
        """A sentence of only stop words has no gist, so look for its exact text."""
        sentence = folded(self.sentence).rstrip(".。")
        return not self.gist.terms and sentence in note.lowered

    def _near(self, note: Note) -> Iterator[tuple[Gist, frozenset[str]]]:
        for heading, passage in _passages(note.text):
            title = f"{note.title}. {heading}"
            if likeness.may_hold(folded(f"{title} {passage}"), self._signs):
                context = likeness.gist(title).bag
                for sentence in phrases.statements(passage):
                    yield likeness.gist(sentence), context


def words(line: str) -> str:
    """A line without its list marker and extra spacing."""
    return text.one_line(text.bullet(line) or line)


def unwrapped(passage: str) -> str:
    """Several lines joined into one. Chinese lines are joined without a space."""
    rows = (words(row.lstrip().removeprefix("> ")) for row in text.lines(passage))
    return _WRAP_IN_CHINESE.sub("", "\n".join(filter(None, rows))).replace("\n", " ")


def wrapped(rows: Iterable[str]) -> list[str]:
    """Each run of two or more lines across which a sentence may continue."""
    runs: list[list[str]] = [[]]
    for row in rows:
        is_prose = row.strip() and not text.heading(row)[0] and not _NOT_PROSE.match(row)
        if not is_prose or text.bullet(row) is not None:
            runs.append([])
        if is_prose:
            runs[-1].append(row)
        if row.rstrip().endswith(tuple(".!?:。！？：")):
            runs.append([])
    return ["\n".join(run) for run in runs if len(run) > 1]


def holds_facts(path: str) -> bool:
    return names.kind(path) in ("topic", "profile", "daily")


def lines_of(path: str, content: str | None) -> list[str]:
    """The lines of a topic or a daily log that are not struck, or the profile's bullets."""
    if path == names.PROFILE:
        sections = profile.parse(content).sections
        return [f"- {bullet}" for bullets in sections.values() for bullet in bullets]
    rows = text.lines(topic.standing(content or ""))
    front_matter = topic.front_matter_span(rows)
    return rows[: front_matter.start] + rows[front_matter.stop :]


def struck_lines(content: str) -> list[str]:
    """The text of each struck line."""
    rows = filter(topic.is_struck, text.lines(content)) if "~~" in content else ()
    return [row[row.index("~~") :].rstrip()[2:-2].replace("&#126;", "~") for row in rows]


def note(scope: str, path: str, rows: Iterable[str]) -> Note:
    """A note made of some lines of a file."""
    name = names.topic_name(path)
    if path == names.PROFILE:
        return Note("the profile", "", "\n".join(rows))
    return Note(f"{scope} {name}", name if names.kind(path) == "topic" else "", "\n".join(rows))


def _passages(content: str) -> Iterator[tuple[str, str]]:
    """Each line under its heading, and each paragraph too, in case its lines are wrapped."""
    heading, run = "", list[str]()
    for row in [*text.lines(content), ""]:
        level, title = text.heading(row)
        if level or not row.strip() or text.bullet(row) is not None:
            if len(run) > 1:
                yield heading, unwrapped("\n".join(run))
            run = []
        if level:
            heading = title
            yield "", title
        elif row.strip():
            run.append(row)
            yield heading, words(row)


def folded(content: str) -> str:
    """A text in the form in which words are compared: NFKC, then case-folded."""
    return (content if content.isascii() else unicodedata.normalize("NFKC", content)).casefold()
