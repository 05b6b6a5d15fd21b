"""Which of a side's new topics is an old one under another name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gitmem.formats.text import heading, lines


@dataclass
class Trail:
    base: Callable[[str], str | None]
    side: Callable[[str], str | None]
    topics: Sequence[str]

    def place(self, source: str) -> str:
        """The one new topic that is most like `source`, if that left its name. Else `source`."""
        then, now = self.base(source), self.side(source)
        old = _statements(then)
        if now is not None and (not old or old & _statements(now)):
            return source
        scores = {
            path: 2 if self.side(path) == then else len(old & new) / max(len(old), len(new), 1)
            for path, new in self._new.items()
        }
        least = max([0.5, *scores.values()])
        best = [path for path, score in scores.items() if score >= least]
        return best[0] if len(best) == 1 else source

    @cached_property
    def _new(self) -> dict[str, set[str]]:
        new = (path for path in self.topics if self.base(path) is None)
        return {path: _statements(text) for path in new if (text := self.side(path))}


def _statements(text: str | None) -> set[str]:
    """Headings are left out, since unrelated topics share them."""
    return {row for row in lines(text or "") if any(map(str.isalnum, row)) and not heading(row)[0]}
