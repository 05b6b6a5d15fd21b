"""Detecting by their text that topics were renamed or joined, which Git does not record."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Generic, TypeVar

from gitmem.formats import names, topic
from gitmem.formats.text import bullet, heading, lines, one_line
from gitmem.store.git.objects import Objects

K = TypeVar("K", bound=Hashable)
Phrases = frozenset[tuple[str, ...]]

_CJK = "\u2e80-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[{_CJK}]|[^\\W{_CJK}]+")
_RENAMED_SHARE = 0.5
# Where the deletion and the addition are separate commits, only the text links them.
_COPIED_SHARE = 0.75


def is_topic(path: str) -> bool:
    return path.endswith(".md") and names.kind(path) in ("topic", "conflict")


def own_changes(objects: Objects, commit: str) -> dict[str, tuple[str | None, str | None]]:
    """What a commit changes from its first parent."""
    return objects.changes(next(iter(objects.parents(commit)), None), commit)


def words_of(line: str) -> str:
    """A line without its marker and spacing, or "" if it has no words."""
    return one_line(bullet(line) or line) if any(map(str.isalnum, line)) else ""


def statements(text: str) -> list[str]:
    """A topic's lines. Front matter and headings count only if it has nothing else."""
    rows = lines(text)
    front = topic.front_matter_span(rows)
    body = [row for at, row in enumerate(rows) if at not in front and not heading(row)[0]]
    return list(filter(None, map(words_of, body))) or list(filter(None, map(words_of, rows)))


def phrases(rows: Iterable[str]) -> Phrases:
    """Pairs of adjacent words, so that an edited line still matches in part."""
    found: set[tuple[str, ...]] = set()
    for row in rows:
        words = _WORD.findall(row.casefold())
        found.update([tuple(words)] if len(words) == 1 else pairwise(words))
    return frozenset(found)


def share(part: Phrases, whole: Phrases) -> float:
    return len(part & whole) / len(part) if part else 0.0


class Texts:
    """Compares texts by their ids, and reads each once."""

    def __init__(self, read: Callable[[str], str]) -> None:
        self.read = lru_cache(maxsize=256)(read)
        self.phrases = lru_cache(maxsize=1024)(lambda name: phrases(statements(self.read(name))))

    def resembles(self, one: str, other: str) -> bool:
        """Whether half of either is in the other."""
        mine, yours = self.phrases(one), self.phrases(other)
        return one == other or max(share(mine, yours), share(yours, mine)) >= _RENAMED_SHARE

    def is_copied(self, source: str, target: str) -> bool:
        return share(self.phrases(source), self.phrases(target)) >= _COPIED_SHARE

    def score(self, one: str, other: str) -> tuple[bool, float]:
        """Higher for the closer pair. Titles count here, since they tell lookalikes apart."""
        mine, yours = (phrases(lines(topic.without_cues(self.read(n)))) for n in (one, other))
        return one == other, len(mine & yours) / max(len(mine | yours), 1)

    def closest(self, name: str, candidates: Mapping[K, str]) -> list[K]:
        """The candidate that is most like a text, or several if they are equally so."""
        own = self.phrases(name)
        near = {key: each for key, each in candidates.items() if own & self.phrases(each)}
        scores = {key: self.score(name, each) for key, each in near.items()}
        best = max(scores.values(), default=None)
        return [key for key, score in scores.items() if score == best]

    def is_closest(self, one: str, name: str, candidates: Iterable[str]) -> bool:
        """Whether `closest` would choose `one`. For most texts, a few comparisons say no."""
        own, score = self.phrases(name), self.score(name, one)
        near = (each for each in candidates if own & self.phrases(each))
        return bool(own & self.phrases(one)) and all(self.score(name, it) <= score for it in near)


class Moves(Generic[K]):
    """Where text went within one change, given each topic's blob before and after."""

    def __init__(
        self, texts: Texts, changes: Mapping[K, tuple[str | None, str | None]], *, by_hand: bool
    ) -> None:
        self._texts = texts
        self.left = {key: old for key, (old, new) in changes.items() if old and not new}
        self.arrived = {key: new for key, (old, new) in changes.items() if new and not old}
        self._edited: dict[K, tuple[str, str]] = {}
        for key, (old, new) in changes.items() if by_hand and len(changes) > 1 else ():
            if old and new and texts.resembles(old, new):
                self._edited[key] = old, new
            elif old and new:  # its name was reused, or another file was moved onto it
                self.left[key], self.arrived[key] = old, new

    def sources(self, target: K) -> list[K]:
        """The topics that were renamed to this one."""
        return [source for source in self.left if self._is_renamed(source, target)]

    def targets(self, source: K) -> list[K]:
        """The topics that this one was renamed to: several, if it was split."""
        return [target for target in self.arrived if self._is_renamed(source, target)]

    def is_joined(self, source: K, target: K) -> bool:
        """Whether a person pasted a topic into another, and deleted it."""
        if source not in self.left or target not in self._edited:
            return False
        old, new = map(self._texts.phrases, self._edited[target])
        return share(self._texts.phrases(self.left[source]), new - old) >= _RENAMED_SHARE

    def _is_renamed(self, source: K, target: K) -> bool:
        old, new, texts = self.left.get(source), self.arrived.get(target), self._texts
        if not old or not new or source == target:
            return False
        return old == new or (
            texts.resembles(old, new)
            and (
                source in texts.closest(new, self.left)
                or target in texts.closest(old, self.arrived)
            )
        )
