"""Hits as the model reads them, and how they are shortened to share a budget."""

import time
from collections.abc import Callable, Iterable, Sequence

from gitmem.formats.redact import redact
from gitmem.formats.text import clip, one_line
from gitmem.language import phrases
from gitmem.language.terms import terms
from gitmem.outdated.verdicts import Verdicts
from gitmem.recall import frame
from gitmem.search.hits import Hit

# If each item would get fewer characters than this, fewer items are shown.
_MIN_CHARS = 80
_TITLE_CHARS = 80
_EARLIER_TITLES = 3
_DAY = 86400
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


class Item:
    """A hit ready to show. Each part is a prefix and its text."""

    def __init__(self, hit: Hit, heading: str, parts: list[tuple[str, Passage]]) -> None:
        self.hit, self.heading, self.parts = hit, heading, parts
        self.longest = max(len(passage.text) for _, passage in parts)

    def body(self, chars: int) -> str:
        """The text, each part condensed to at most `chars`."""
        return "\n".join(prefix + passage.within(chars) for prefix, passage in self.parts)

    def summarised(self, summary: str) -> "Item":
        passage = Passage(summary, self.hit.matched)
        return Item(self.hit, f"{self.heading}, summarised", [("", passage)])


def prepare(hit: Hit, chars: int, now: float, verdicts: Verdicts | None = None) -> Item:
    """The item for a hit, with at most `chars` of its text, and any remark from `verdicts`."""
    texts = {"Note: ": hit.annotation, "User: ": hit.question, "Agent: ": hit.answer}
    texts = {prefix: text for prefix, text in texts.items() if text.strip()} or {"": hit.excerpt}
    # Shortest first, so that what one part does not need goes to the others.
    for done, prefix in enumerate(sorted(texts, key=lambda prefix: len(texts[prefix]))):
        texts[prefix] = Passage(texts[prefix], hit.matched).within(chars // (len(texts) - done))
        chars -= len(texts[prefix])
    parts = [(prefix, Passage(text, hit.matched)) for prefix, text in texts.items()]
    caution = f". Newer than {named(hit.overtakes)}; they may disagree" if hit.overtakes else ""
    if hit.differs:
        caution += f". The {hit.differs} topic of this name differs; neither is known to be right"
    if hit.overtaken_by:
        caution += f". Older than {named(hit.overtaken_by)}, which you have; they may disagree"
    if verdicts and (remark := verdicts.remark(hit, "\n".join(texts.values()))):
        caution += f". {remark}"
    return Item(hit, _heading(hit, now) + caution, parts)


def render(items: Sequence[Item], chars: int) -> list[str]:
    """The items' blocks: notes by rank, then past exchanges, newest first.

    But an item goes ahead of any earlier one that it may disagree with.
    """
    notes = [item for item in items if item.hit.kind != "exchange"]
    exchanges = [item for item in items if item.hit.kind == "exchange"]
    exchanges.sort(key=lambda item: -item.hit.time)
    ordered: list[Item] = []
    for item in sorted(notes + exchanges, key=lambda item: bool(item.hit.overtakes)):
        places = (at for at, other in enumerate(ordered) if _may_correct(item.hit, other.hit))
        ordered.insert(next(places, len(ordered)), item)
    return [f"## {item.heading}\n{frame.quote(item.body(chars))}" for item in ordered]


def _may_correct(later: Hit, earlier: Hit) -> bool:
    """Whether it overtakes the other, or is from a later day and matched for the same reason."""
    if later.overtakes == earlier.name:
        return True
    shared = len(set(later.matched) & set(earlier.matched))
    same_reason = later.overtakes or 2 * shared >= len(earlier.matched)
    return bool(same_reason) and later.time - earlier.time >= _DAY


def share(items: Sequence[Item], fits: Callable[[list[str]], bool]) -> tuple[list[Item], int]:
    """The items that fit, and the length for each. Items are shortened before any is dropped."""
    kept = list(items)
    while kept and not fits(render(kept, _MIN_CHARS)):
        kept.pop()
    low, high = _MIN_CHARS, max((item.longest for item in kept), default=0)
    if not kept or fits(render(kept, high)):
        return kept, high
    while high - low > 8:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(render(kept, middle)) else (low, middle)
    return kept, low


def label(text: str) -> str:
    """Redacted text in quotes, safe to stand on one of gitmem's own lines."""
    return '"' + clip(one_line(text), _TITLE_CHARS).replace('"', "'") + '"'


def named(name: str) -> str:
    """A file's name in quotes, redacted but not clipped, so that it can be looked up."""
    return '"' + one_line(redact(name).text).replace('"', "'") + '"'


def _heading(hit: Hit, now: float) -> str:
    stamp = "%Y-%m-%d %H:%M" if hit.kind == "exchange" else "%Y-%m-%d"
    when = f"{time.strftime(stamp, time.localtime(hit.time))}, {age(now - hit.time)}"
    if hit.kind == "daily":
        return f"Daily log ({when})"
    if hit.kind == "index":
        return f"Notes in the {hit.scope} index, MEMORY.md ({when})"
    if hit.kind == "exchange":
        *earlier, title = hit.titles or [""]
        where = f" in {label(title)}" if title else ""
        if earlier:
            where += f", earlier titled {' then '.join(map(label, earlier[-_EARLIER_TITLES:]))}"
        return f"Past exchange {label(f'archive:{hit.id}')}{where} ({when})"
    name = f"{hit.scope} topic {named(hit.id)}"
    if hit.kind == "conflict":
        return f"Unresolved conflict copy, which may be wrong: {name} ({when})"
    titled = "" if hit.title.casefold() == hit.id.casefold() else f", titled {label(hit.title)}"
    return f"{name[0].upper()}{name[1:]}{titled} ({when})"


def age(seconds: float) -> str:
    days = int(seconds // _DAY)
    for unit, length in (("year", 365), ("month", 30), ("day", 1)):
        if days >= 2 * length:
            return f"{days // length} {unit}s ago"
    return "a day ago" if days == 1 else "less than a day ago"
