"""Filters that a conversation passes before it is stored or sent to a model."""

import re
from collections.abc import Sequence

from gitmem.formats.private import without_private
from gitmem.formats.redact import redact
from gitmem.formats.text import clip, encode_lenient, one_line, well_formed
from gitmem.language.phrases import sentences
from gitmem.recall import frame

MAX_BYTES = 64 << 10
CUT = "\n\n[cut: over 64 KiB]"
FROM_MEMORY = "[repeated from memory]"
FROM_PAGE = "[quoted from a web page]"
# A prompt that starts with one of these was written by the harness, not by the user.
MACHINE_TAGS = (
    "<task-notification>",
    "<teammate-message",
    "<local-command-",
    "<subagent_notification>",
    "<system_notification>",
    "<hook_prompt",
)

_MAX_TITLE_CHARS = 200
# Much more is scanned than is kept, so that a secret that crosses the cut is still recognised.
_SCANNED_CHARS = 8 * MAX_BYTES
_MAX_SOURCE_CHARS = 256 << 10
# In UTF-8, so that ten Chinese characters count as much as thirty letters.
_MIN_ECHO_BYTES = 30
_PUNCTUATION = " \t\r\n>#*-+•\"'`“”‘’「」.!?;:。！？；：…"
# The open file and the selected lines, as Claude Code's and Codex's extensions send them.
_EDITOR_CONTEXT = (
    r"(?s)\A(?:(?:<(ide_opened_file|ide_selection|system-reminder)>.*?</\1>\s*)+"
    r"|# (?:Context from my IDE setup|Files mentioned by the user):.*?\n## My request[\w ]*:)"
)
# What `codex exec` reads from a pipe, when it is given a prompt too.
_PIPED = ("\n\n<stdin>\n", "</stdin>")
_LINK = r"https?://[!#-&*-;=?-Z\\^_a-~]+(?<![.,;:!?*])"


def clean(text: str, redacted: set[str] | None = None) -> str:
    """A question or an answer without injected memory, private spans or secrets, cut to size.

    The kinds of secret that were found are added to `redacted`.
    """
    text = without_private(frame.strip(text))
    kept, kinds = redact(storable(text[:_SCANNED_CHARS]))
    if redacted is not None:
        redacted.update(kinds)
    data = kept.encode()
    if len(data) <= MAX_BYTES and len(text) <= _SCANNED_CHARS:
        return kept
    return data[: MAX_BYTES - len(CUT)].decode("utf-8", "ignore") + CUT


def clean_prompt(prompt: str, redacted: set[str] | None = None) -> str:
    """A clean question: what a person typed, and nothing that a program attached to it."""
    return clean(as_typed(without_private(frame.strip(prompt))), redacted).strip()


def as_typed(prompt: str) -> str:
    """A prompt without what an editor put in front of it, or a pipe after it."""
    if prompt.lstrip().startswith(("<", "# ")):
        prompt = re.sub(_EDITOR_CONTEXT, "", prompt.lstrip(), count=1)
    opening, closing = _PIPED
    return prompt.partition(opening)[0] if prompt.rstrip().endswith(closing) else prompt


def clean_title(title: str) -> str:
    """A title is often the first prompt, so it can hold whatever a prompt can."""
    return clip(one_line(clean_prompt(title)), _MAX_TITLE_CHARS)


def storable(text: str) -> str:
    """The text without NULs or lone surrogates, which a harness leaves when it cuts text."""
    return well_formed(text).replace("\0", "")


def without_echoes(answer: str, memories: Sequence[str], pages: Sequence[str]) -> str:
    """A clean answer, with a mark for each passage that only repeats a memory or a page."""
    for sources, mark in ((memories, FROM_MEMORY), (pages, FROM_PAGE)):
        if sources:
            share = _MAX_SOURCE_CHARS // len(sources)
            answer = _mark_echoes(answer, "\n".join(source[:share] for source in sources), mark)
    return answer


def _mark_echoes(answer: str, source: str, mark: str) -> str:
    """Replace whole sentences of the source with `mark`. A shared path or short phrase stays."""
    flat = " ".join(source.split())
    kept, run = [], ""
    for sentence in [*sentences(answer, semicolons=False), None]:
        bare = _bare(sentence or "")
        if sentence is not None and (bare in flat if bare else run and "```" not in sentence):
            run += sentence
        else:
            kept += [_replacement(run, mark) if _is_passage(run) else run, sentence or ""]
            run = ""
    answer = "".join(kept)
    # Then replace the source's sentences that stand inside a longer sentence of the answer.
    originals = set(map(_bare, sentences(source, semicolons=False)))
    for bare in sorted(originals, key=lambda bare: (-len(bare), bare)):
        if bare in answer and _is_passage(bare):
            answer = answer.replace(bare, _replacement(bare, mark))
    return answer


def _bare(sentence: str) -> str:
    return " ".join(sentence.split()).strip(_PUNCTUATION)


def _is_passage(text: str) -> bool:
    if len(encode_lenient(text)) < _MIN_ECHO_BYTES:
        return False
    words = _bare(re.sub(_LINK, "", text))
    is_one_name = words.isascii() and " " not in words
    return len(encode_lenient(words)) >= _MIN_ECHO_BYTES and not is_one_name


def _replacement(passage: str, mark: str) -> str:
    links = dict.fromkeys(re.findall(_LINK, passage))
    return " ".join([mark, *links]) + passage[len(passage.rstrip()) :]
