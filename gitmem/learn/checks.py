"""The checks that each item must pass by itself before it is stored."""

import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from gitmem.archive import filters
from gitmem.errors import InvalidInput
from gitmem.formats import expiry, profile, project_paths, text, topic
from gitmem.formats.redact import MARKER
from gitmem.home import disk, scopes
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.language import likeness, literals, phrases
from gitmem.learn import amounts, facts, named_days, proposals, quotes, shorthand
from gitmem.learn.facts import Claim, Note
from gitmem.learn.prompt import Utterance
from gitmem.learn.proposals import Item
from gitmem.learn.withdrawn import REPLACED, Withdrawn
from gitmem.store.write.transaction import preview

# Harnesses load these files themselves, so memory need not repeat them. They are never sent out.
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_NOT_THE_USERS = "a global or profile item must rest on the user's own words"


@dataclass(frozen=True)
class Dropped:
    """An item, or one sentence of it, that was not stored."""

    item: Item
    reason: str


def root_of(project: Project, item: Item) -> Root:
    """The root that an item goes to."""
    return project.root("project" if item.scope == "project" else "global")


class Checks:
    """Judges items in turn. Each one that is kept counts as memory for those after it."""

    def __init__(
        self, project: Project, conversation: Sequence[Utterance], injected: list[str]
    ) -> None:
        self.kept: list[Item] = []
        self.dropped: list[Dropped] = []
        self._project = project
        self._conversation = sorted(conversation, key=lambda message: message.role != "user")
        self._injected = [Note("", "", _unquoted(shown)) for shown in injected]
        self._terms = {role: _terms(conversation, role) for role in ("user", "assistant")}
        self._all_text = " ".join([project.name, *(message.text for message in conversation)])
        self._users_text = " ".join(each.text for each in conversation if each.role == "user")
        self._numbers = amounts.meant(self._all_text)
        self._days = {day for each in conversation for day in named_days.meant(each.text, each.day)}
        self._days |= {each.day for each in conversation}
        self._latest = max((each.time for each in conversation), default=0) or time.time()
        self._drafts = {root.scope: preview(root) for root in project.roots("both")}
        self._withdrawn = Withdrawn(project.roots("both"))
        self._instructions = list(_instructions(project))
        self._files: dict[tuple[str, str], str] = {}
        self._notes: dict[tuple[str, str], Note] = {}
        for scope, draft in self._drafts.items():
            self._read(scope, draft.paths())

    def judge(self, item: Item) -> None:
        """Add the item, or what is left of it, to `kept`, and the rest to `dropped`."""
        try:
            if len(self.kept) + len(self.dropped) >= proposals.MAX_ITEMS:
                raise InvalidInput(f"the reply has more than {proposals.MAX_ITEMS} items")
            _check_shape(item)
            root = root_of(self._project, item)
            draft = self._drafts[root.scope]
            proposals.path_in(draft, item)
            source = self._source(item, needs_user=root.is_global)
            paths = () if root.is_global else tuple(self._named_paths(item))
            expires = item.expires if self._is_named_end(item, source) else ""
            item = replace(item, exchange=source.exchange, paths=paths, expires=expires)
            item = proposals.with_known_lines(draft, item)
            if accepted := self._acceptable_part(item, source):
                accepted = proposals.placed(draft, accepted)
                proposals.write(draft, accepted)
                self._read(root.scope, list(draft.changes))
                self.kept.append(accepted)
        except InvalidInput as error:
            self.dropped.append(Dropped(item, str(error)))

    def _read(self, scope: str, paths: list[str]) -> None:
        for path in paths:
            if facts.holds_facts(path):
                content = proposals.text_or_empty(self._drafts[scope], path)
                self._files[scope, path] = content
                self._notes[scope, path] = facts.note(scope, path, facts.lines_of(path, content))
                # What has expired is no longer known, so it can be learned again.
                expires = topic.has_key(content, "expires") and topic.parse(content, path).expires
                if expires and expiry.has_passed(expires, self._latest):
                    del self._notes[scope, path]

    def _named_paths(self, item: Item) -> Iterator[str]:
        """The item's paths that were said. For a glob, the longest fixed part must have been."""
        said = self._all_text.replace("\\", "/")
        for given in item.paths:
            with suppress(InvalidInput):
                for path in project_paths.checked(
                    given, self._project.checkout_dir, self._project.dir
                ):
                    fixed = max(re.split(r"[*?]|\{.*\}", path), key=len).strip("/")
                    if fixed and fixed in said and MARKER not in path:
                        yield path

    def _is_named_end(self, item: Item, source: Utterance) -> bool:
        """Whether the message names the last day, or the one after it, as "until Monday" may.

        An invented date would hide a lasting fact, and nobody would notice.
        """
        if not item.expires or item.expires < source.day.isoformat():
            return False
        last, named = date.fromisoformat(item.expires), named_days.meant(source.text, source.day)
        return any((day - last).days in (0, 1) for day in named)

    def _source(self, item: Item, *, needs_user: bool) -> Utterance:
        """The first message that has the quote, preferring the user's messages."""
        matching = (each for each in self._conversation if quotes.is_in(item.quote, each.text))
        source = next(matching, None)
        if quotes.is_trivial(item.quote, source.text if source else ""):
            raise InvalidInput("its quote is too short to support anything")
        marked = any(mark in item.quote for mark in (filters.FROM_MEMORY, filters.FROM_PAGE))
        if source is None or source.role != "user":
            if marked or any(quotes.is_in(item.quote, shown.text) for shown in self._injected):
                raise InvalidInput("its quote comes from injected memory or tool output")
            if source is None:
                raise InvalidInput("its quote is not in what the user or the assistant said")
            if needs_user:
                raise InvalidInput(_NOT_THE_USERS)
        return source

    def _acceptable_part(self, item: Item, source: Utterance) -> Item | None:
        """The item without the sentences that may not be stored, which are added to `dropped`."""
        rows, code, is_code = [], [], False
        refusals: dict[str, str] = {}
        # Front matter could pin the topic, and so put the model's words in every session.
        body = topic.parse(item.content, item.name).body.strip("\r\n")
        for row in text.lines(body):
            is_fence = row.lstrip().startswith(("```", "~~~"))
            is_code ^= is_fence
            if is_fence or not any(map(str.isalnum, row)):
                rows.append(row)
            elif is_code:
                # Code with a line missing would be wrong, so a block is kept or dropped whole.
                if why := self._why_line_refused(row, item):
                    raise InvalidInput(why)
                rows.append(row)
                code.append(row)
            elif title := text.heading(row)[1]:
                rows += [] if self._why_line_refused(title.casefold(), item) else [row]
            else:
                sentences = phrases.statements(facts.words(row))
                for sentence in sentences:
                    refusals[sentence] = self._why_refused(sentence, item, source)
                if good := [sentence for sentence in sentences if not refusals[sentence]]:
                    marker = "" if text.bullet(row) is None else "- "
                    rows.append(row if good == sentences else marker + " ".join(good))
        reasons = [*refusals.values()] or [self._why_refused(row, item, source) for row in code]
        if all(reasons):
            raise InvalidInput(reasons[0] if reasons else "it states nothing")
        refused = [Dropped(replace(item, content=it), why) for it, why in refusals.items() if why]
        self.dropped += refused
        # The summary is injected into every session, so it must pass the checks too.
        summary = "" if refused or self._why_line_refused(item.summary, item) else item.summary
        # Cues were written for all of the item, so they may describe what was refused.
        offered = () if refused else item.cues
        cues = [cue for cue in offered if not self._why_withdrawn(Claim(cue), bool(item.replaces))]
        return replace(item, content="\n".join(rows), summary=summary, cues=tuple(cues))

    def _why_refused(self, sentence: str, item: Item, source: Utterance) -> str:
        claim = Claim(sentence, item.quote)
        note = claim.stated_in([*self._notes.values(), *self._instructions])
        # A line can be replaced by one that says less, or that differs only in "can" and "must".
        if note and not (item.replaces and self._only_in_replaced(claim, item)):
            return f"it is already in {note.where}"
        # A fact that was replaced can become true again, if the user says so.
        may_return = bool(item.replaces) and source.role == "user"
        return self._why_withdrawn(claim, may_return) or self._why_unsupported(claim, item, source)

    def _why_line_refused(self, line: str, item: Item) -> str:
        """The checks for a heading, a summary or a line of code, which may repeat what is known."""
        claim = Claim(line)
        return self._why_withdrawn(claim, bool(item.replaces)) or self._why_invented(claim, item)

    def _why_unsupported(self, claim: Claim, item: Item, source: Utterance) -> str:
        """Refuse an item whose quote is real but does not support it, such as a mere question."""
        assistant_terms = (claim.gist.bag & self._terms["assistant"]) - self._terms["user"]
        by_assistant = source.role != "user"
        is_echo = (assistant_terms or by_assistant) and claim.stated_in(self._injected)
        # An assistant that repeats a memory wraps it in words of its own.
        is_wrapped = by_assistant and not item.replaces and any(map(claim.repeats, self._injected))
        if is_echo or is_wrapped:
            return "it comes from injected memory"
        if root_of(self._project, item).is_global:
            borrowed = assistant_terms & claim.gist.exact - amounts.meant(self._users_text)
            sentence = named_days.without(claim.sentence, named_days.meant(source.text, source.day))
            if _unsaid_names(sentence, borrowed, item.quote, self._users_text):
                return _NOT_THE_USERS
        if not claim.gist.negations and quotes.is_denied(item.quote, source.text):
            return "its quote leaves out a negation"
        return self._why_invented(claim, item)

    def _why_invented(self, claim: Claim, item: Item) -> str:
        """Refuse a number, name or piece of code that appears nowhere in the conversation."""
        terms = self._terms["user"] | self._terms["assistant"]
        sentence = named_days.without(claim.sentence, self._days)
        old = " ".join([item.replaces, *item.also_replaces])
        unsaid = sorted(amounts.in_digits(sentence) - self._numbers - amounts.meant(old) - terms)
        # The conversation may say "it" for something that the topic names.
        scope = root_of(self._project, item).scope
        own = self._files.get((scope, proposals.path_in(self._drafts[scope], item)), "")
        known = facts.folded(f"{self._all_text} {old} {own} {MARKER}")
        # Skip a leading label such as "Deploy Steps:", whose capitals do not mark names.
        names = likeness.gist(re.sub(r"^[^:：]{,40}[:：]", "", sentence)).names - terms
        # People shorten names: "mac" for macOS.
        starts = tuple(term for term in terms if len(term) > 2)
        names = frozenset(name for name in names if not name.startswith(starts))
        unsaid += _unsaid_names(sentence, names, item.quote, self._all_text)
        unsaid += re.findall("[A-Za-z]{3,}", " ".join(literals.find(sentence)))
        word = next((it for it in unsaid if it.isdecimal() or facts.folded(it) not in known), "")
        return word and f"nobody said {word}"

    def _only_in_replaced(self, claim: Claim, item: Item) -> bool:
        """Whether the claim rewords the line that it replaces, and no other line states it."""
        old = facts.words(item.replaces)
        if likeness.same(old, claim.sentence):
            return False
        wrapped = re.compile(r"\s*".join(map(re.escape, old.replace(" ", ""))))
        notes = (replace(note, text=wrapped.sub("", note.text)) for note in self._notes.values())
        return not claim.stated_in([*notes, *self._instructions])

    def _why_withdrawn(self, claim: Claim, may_return: bool) -> str:
        if not claim.sentence:
            return ""
        withdrawal = self._withdrawn.find(claim)
        if withdrawal and not (may_return and withdrawal.how == REPLACED):
            return f"it was {withdrawal.how} in {withdrawal.note.where}"
        for (scope, path), content in self._files.items():
            if not may_return and (struck := facts.struck_lines(content)):
                note = facts.note(scope, path, struck)
                if claim.repeats(note):
                    return f"it was struck through in {note.where}"
        return ""


def _check_shape(item: Item) -> None:
    is_profile = item.scope == proposals.PROFILE
    needed = {"section" if is_profile else "name": item.name}
    needed |= {"line" if is_profile else "content": item.content, "quote": item.quote}
    if missing := [key for key, value in needed.items() if not value]:
        raise InvalidInput(f"it has no {' or '.join(missing)}")
    if max(map(len, (item.content, item.quote, item.summary, item.replaces))) > proposals.MAX_CHARS:
        raise InvalidInput(f"it is longer than {proposals.MAX_CHARS:,} characters")
    if is_profile:
        profile.section_name(item.name)
    elif item.scope not in scopes.NOTES:
        raise InvalidInput("its scope is neither project nor global")


def _instructions(project: Project) -> Iterator[Note]:
    for folder in (project.dir, project.home.dir):
        for name in _INSTRUCTIONS:
            path = os.path.join(folder, name)
            with suppress(OSError):
                if os.path.isfile(path) and os.path.getsize(path) <= topic.MAX_BYTES:
                    yield Note(name, "", text.decode_lenient(disk.read(path)))


def _terms(conversation: Sequence[Utterance], role: str) -> set[str]:
    own = (message.text for message in conversation if message.role == role)
    return {term for words in own for term in likeness.gist(words).terms}


def _unsaid_names(sentence: str, terms: Collection[str], quote: str, said: str) -> list[str]:
    """The sentence's words for these terms, except those that were said in shorthand."""
    words = (it for it in likeness.tokens(sentence) if likeness.term(it) in terms)
    return [word for word in words if not shorthand.is_shortened(word, sentence, quote, said)]


def _unquoted(injected: str) -> str:
    return "\n".join(row.removeprefix(">").strip() for row in text.lines(injected))
