"""Detect the topics that one side of a merge renamed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gitmem.formats.text import heading, lines
from gitmem.formats.topic import without_cues


@dataclass
class Renames:
    base: Callable[[str], str | None]
    side: Callable[[str], str | None]
    topics: Sequence[str]

    def new_path(self, source: str) -> str:
        """The path that `source` was renamed to, or `source` if there is no single best match."""
        uncued, now = without_cues(self.base(source) or ""), self.side(source)
        old = _statements(uncued)
        if now is not None and (not old or old & _statements(without_cues(now))):
            return source
        scores = {
            path: 2 if text == uncued else len(old & new) / max(len(old), len(new), 1)
            for path, (text, new) in self._new.items()
        }
        least = max([0.5, *scores.values()])
        best = [path for path, score in scores.items() if score >= least]
        return best[0] if len(best) == 1 else source

    @cached_property
    def _new(self) -> dict[str, tuple[str, set[str]]]:
        """The text of each new topic without its cues, and its statements."""
        new = (path for path in self.topics if self.base(path) is None)
        texts = {path: without_cues(text) for path in new if (text := self.side(path))}
        return {path: (text, _statements(text)) for path, text in texts.items()}


def _statements(text: str) -> set[str]:
    """Headings are left out, since unrelated topics share them."""
    return {row for row in lines(text) if any(map(str.isalnum, row)) and not heading(row)[0]}
