"""Cues: short phrases that someone might type when a topic should come to mind."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gitmem.errors import InvalidInput
from gitmem.formats.private import without_private
from gitmem.formats.text import clip, encode, one_line, well_formed

# Together these keep any list of cues within the front matter's limit.
MAX_CUES = 40
MAX_CHARS = 120
_MAX_FROM_A_MODEL = 16

# Part of every prompt that asks a model for cues.
GUIDANCE = (
    "About eight short phrases that the user might type when this note should come to mind, in "
    "words that it does not use: synonyms, symptoms, tasks that it governs. Cover each language "
    'that the user works in. For a note on pnpm: "add a dependency", "install a package", '
    '"lockfile conflict", "安装依赖".'
)


def parse(value: object) -> tuple[str, ...]:
    """The cues in a YAML value or an argument, each once.

    A list's items stay whole. A single phrase is split at its line ends, else at its commas.
    """
    phrases = list(_phrases(value)) if value else []
    # Splitting could separate a private span from its closing tag.
    if len(phrases) == 1 and without_private(phrases[0]) == phrases[0]:
        rows = phrases[0].strip().splitlines()
        phrases = rows if len(rows) > 1 else re.split("[,，、;；]", phrases[0])
    return unique(filter(None, map(one_line, phrases)))


def unique(cues: Iterable[str]) -> tuple[str, ...]:
    """The cues without repeats, ignoring letter case. The first spelling is kept."""
    first: dict[str, str] = {}
    for cue in cues:
        first.setdefault(cue.casefold(), cue)
    return tuple(first.values())


def topped_up(kept: Sequence[str], more: Iterable[str]) -> tuple[str, ...]:
    """All of `kept`, then as many of `more` as the limit allows."""
    return unique([*kept, *more])[: max(MAX_CUES, len(kept))]


def checked(given: str | Iterable[str]) -> tuple[str, ...]:
    """The cues that a caller gave. Raises InvalidInput if they are over a limit."""
    phrases = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(phrase, str) for phrase in phrases):
        raise InvalidInput("A cue is not text.", "Give a list of short phrases.")
    cues = parse(phrases)
    if len(cues) > MAX_CUES:
        raise InvalidInput(f"A topic can have at most {MAX_CUES} cues.", "Give about eight.")
    for cue in cues:
        encode(cue, "A cue")
        if len(cue) > MAX_CHARS:
            cause = f"The cue {clip(cue, 30)!r} is longer than {MAX_CHARS} characters."
            raise InvalidInput(cause, "Shorten it, and put the facts in the text.")
        if not without_private(f"{cue}\n").endswith("\n"):
            raise InvalidInput("A cue opens <private> and does not close it.", "Add </private>.")
    return cues


def usable(value: object) -> tuple[str, ...]:
    """The cues in a model's reply, without those that are too long or hold a secret."""
    from gitmem.formats.redact import MARKER, redact

    return tuple(
        cue
        for cue in parse([without_private(well_formed(phrase)) for phrase in _phrases(value)])
        if len(cue) <= MAX_CHARS and cue.isprintable() and MARKER not in redact(cue).text
        if any(map(str.isalnum, cue))
    )[:_MAX_FROM_A_MODEL]


def _phrases(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _phrases(item)
    elif isinstance(value, dict):  # how YAML reads an unquoted `- error: no such file`
        for key, rest in value.items():
            yield f"{key}: {' '.join(_phrases(rest))}"
