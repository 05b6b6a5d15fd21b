"""Guesses the languages that a user works in, from the scripts in their text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, names, pointers, profile
from gitmem.home.project import Project
from gitmem.recall import sources

_CONVERSATIONS = 20
_QUESTION_CHARS = 300
# One pasted word must not add a language.
_MIN_SHARE = 0.05
# Japanese comes before Chinese, whose characters it shares.
_LETTERS = {
    "Japanese": "[\u3040-\u30ff]{2}",
    "Korean": "[\uac00-\ud7af]{2}",
    "Chinese": "[\u4e00-\u9fff]{2}",
}


def of_user(project: Project, more: Sequence[str] = ()) -> list[str]:
    """English, plus the languages of recent prompts, of memory and of the texts in `more`."""
    found = {"English"}
    for texts in (list(_questions(project)), [*_memory(project), *more]):
        each = [_language(text) for text in texts]
        found |= {name for name in set(each) if each.count(name) >= _MIN_SHARE * len(each)}
    return sorted(found)


def _language(text: str) -> str:
    return next((name for name, letters in _LETTERS.items() if re.search(letters, text)), "English")


def _questions(project: Project) -> Iterator[str]:
    for root in (root for root in project.roots() if root.holds_conversations):
        files = root.scan()
        for path in sorted(files, key=lambda path: -files[path].st_mtime)[:_CONVERSATIONS]:
            with suppress(InvalidInput):
                for exchange in conversation.parse(root.read(path) or "").exchanges:
                    yield exchange.question[:_QUESTION_CHARS]


def _memory(project: Project) -> Iterator[str]:
    for root in project.roots("both"):
        for pointer in pointers.parse(sources.read(project, root, names.INDEX)):
            yield f"{pointer.title} {pointer.summary}"
    sections = profile.parse(sources.read(project, project.root("global"), names.PROFILE)).sections
    for bullets in sections.values():
        yield from bullets
