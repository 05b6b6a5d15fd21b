"""Which memories a prompt gets: the search, less what the session has or must not get."""

from collections.abc import Collection, Sequence
from functools import cached_property

from gitmem.formats.text import heading, lines
from gitmem.home.project import Project
from gitmem.language.terms import terms
from gitmem.recall import changes, intent
from gitmem.recall.state import Receipt, State, fragments, key
from gitmem.search import find
from gitmem.search.hits import Hit


class Selection:
    """Searches on behalf of one prompt. `session` is None for a preview."""

    def __init__(self, project: Project, session: str | None, state: State, prompt: str) -> None:
        self._project = project
        self._session = session
        self._state = state
        self._prompt = prompt
        self._roots = project.readable()
        self.stale = False

    def search(self, limit: int, keywords: Sequence[str], *, gate: bool = True) -> find.Relevant:
        found = find.relevant(
            self._roots,
            self._prompt,
            limit=limit,
            keywords=keywords,
            skip=self._barred,
            known=self._received,
            chars=self._project.settings.relevance_budget_chars,
            gate=gate,
            wait_for_index=self._session is None,
        )
        self.stale |= bool(found.stale)
        hits = [
            _unseen_lines(hit, self._state) if hit.kind == "index" else hit for hit in found.hits
        ]
        return found._replace(hits=[hit for hit in hits if hit])

    def brings_subject(self, hit: Hit) -> bool:
        """Whether a follow-up matches `hit` strongly, by words that are new to the session."""
        fresh = _words(hit.matched) - intent.subject_terms(self._state.subject)
        return len(fresh) >= 2 or not fresh.isdisjoint(terms(hit.title))

    def supersedes(self, hit: Hit) -> bool:
        """Whether the session holds an earlier version of `hit`."""
        before = self._state.receipts.get(receipt(hit, "").key)
        by_line = hit.kind in ("daily", "index")
        return before is not None and not by_line and before.version != hit.version

    def _barred(self, hit: Hit) -> bool:
        return hit.kind == "exchange" and (self._withdrawn is None or hit.id in self._withdrawn)

    @cached_property
    def _withdrawn(self) -> Collection[str] | None:
        if self._session is None:
            return changes.withdrawn_exchanges(self._project)
        return self._state.withdrawn

    def _received(self, hit: Hit) -> bool:
        is_own = hit.kind == "exchange" and hit.session == self._session
        if is_own and hit.time >= self._state.compacted_at:
            return True
        if hit.kind == "index":
            return _unseen_lines(hit, self._state) is None
        return is_received(hit, self._state)


def is_received(hit: Hit, state: State) -> bool:
    """Whether the session has this version of a memory, and of a long one this part."""
    now = receipt(hit, hit.excerpt)
    before = state.receipts.get(now.key)
    if before is None:
        return False
    shown = "\n".join(before.lines)
    if hit.kind == "daily" or not before.version:
        return all(line.rstrip("…") in shown for line in now.lines)
    if before.version != hit.version:
        return False
    # Another part of a long topic is injected if it has terms that the shown part lacked.
    asked = _words(hit.matched) - set(terms(f"{shown}\n{hit.title}\n{hit.id}"))
    return not shown or asked.isdisjoint(terms(hit.excerpt))


def receipt(hit: Hit, shown: str) -> Receipt:
    """The record of having shown this text of a hit."""
    if hit.kind == "exchange":
        return Receipt(hit.scope, hit.kind, hit.id, hit.version, conversation=hit.path)
    return Receipt(hit.scope, hit.kind, hit.path, hit.version, fragments(shown))


def _words(matched: Sequence[str]) -> set[str]:
    """The matched terms without lone Chinese characters, which are too ambiguous."""
    return {term for term in matched if len(term) > 1}


def _unseen_lines(hit: Hit, state: State) -> Hit | None:
    """A hit in MEMORY.md without the lines already shown. None if one of those matches best."""
    before = state.receipts.get(key(hit.scope, hit.kind, hit.path))
    if before is None:
        return hit
    received, wanted = "\n".join(before.lines), set(hit.matched)
    kept: list[str] = []
    title, title_kept = "", True
    best = {True: 0, False: 0}
    for line in lines(hit.excerpt):
        if heading(line)[0]:
            title, title_kept = line, False
        elif parts := fragments(line):
            seen = all(part.rstrip("…") in received for part in parts)
            best[seen] = max(best[seen], len(wanted.intersection(terms(f"{title} {line}"))))
            if not seen:
                kept += [line] if title_kept else [title, line]
                title_kept = True
    return hit._replace(excerpt="\n".join(kept)) if best[False] >= max(best[True], 1) else None
