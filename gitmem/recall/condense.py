"""Shortening a text without a model, by keeping the sentences that best match the prompt."""

from collections.abc import Iterable

from gitmem.formats.text import clip
from gitmem.language import phrases
from gitmem.language.terms import terms

_GAP = " … "


class Passage:
    """A text that can be shortened to any length. Its sentences are ranked on first use."""

    def __init__(self, text: str, wanted: Iterable[str]) -> None:
        self.text = text.strip()
        self._wanted = frozenset(wanted)
        self._prefixes = {term[: max(len(term) - 1, 2)] for term in self._wanted}
        self._ranked: list[tuple[int, str]] = []

    def within(self, chars: int) -> str:
        """The whole text if it fits, else its best sentences in their order, gaps marked."""
        if len(self.text) <= chars:
            return self.text
        ranked = self._rank()
        kept = {}
        room = chars - len(_GAP)
        if len(ranked[0][1]) + len(_GAP) > room:
            return clip(self._from_match(ranked[0][1].strip(), chars), chars)
        for at, sentence in ranked:
            if len(sentence) + len(_GAP) <= room:
                kept[at] = sentence
                room -= len(sentence) + len(_GAP)
        text = ""
        for at in range(len(ranked)):
            if at in kept:
                text += kept[at]
            elif at == 0 or at - 1 in kept:
                text = text.rstrip() + _GAP
        return text.strip()

    def _rank(self) -> list[tuple[int, str]]:
        if not self._ranked:
            sentences = phrases.sentences(self.text)
            self._ranked = sorted(enumerate(sentences), key=lambda pair: -self._matches(pair[1]))
        return self._ranked

    def _matches(self, text: str) -> int:
        # A stem is usually a prefix of its word, so most words need no stemming.
        if not (present := list(filter(text.lower().__contains__, self._prefixes))):
            return 0
        pairs = zip(text.split(), text.lower().split(), strict=False)
        likely = [word for word, lowered in pairs for prefix in present if prefix in lowered]
        return len(self._wanted.intersection(terms(" ".join(dict.fromkeys(likely)))))

    def _from_match(self, sentence: str, chars: int) -> str:
        """Skip ahead in a sentence that is too long by itself, to the stretch that matches best."""
        starts = range(0, len(sentence), max(chars // 2, 1))
        start = max(starts, key=lambda at: self._matches(sentence[at : at + chars - 2]))
        return f"…{sentence[start:]}" if start else sentence
