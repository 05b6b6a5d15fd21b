"""Parses the model's reply into items, and writes an item into a draft."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from gitmem.archive import filters
from gitmem.errors import InvalidInput, ModelError
from gitmem.formats import cues, expiry, names, pointers, profile, project_paths, text, topic
from gitmem.formats.redact import MARKER, redact
from gitmem.home import disk
from gitmem.language import likeness, phrases
from gitmem.learn import facts, quotes
from gitmem.store.write import topics
from gitmem.store.write.draft import Draft

PROFILE = "profile"
MAX_ITEMS = 100
MAX_CHARS = 8000
_MAX_REPLACED = 10


@dataclass(frozen=True)
class Item:
    """Something to remember. For the profile, `scope` is "profile" and `name` is the section."""

    scope: str
    name: str
    content: str
    quote: str
    summary: str = ""
    replaces: str = ""
    exchange: str = ""  # where the quote was found
    cues: Sequence[str] = ()
    paths: Sequence[str] = ()
    expires: str = ""
    also_replaces: Sequence[str] = ()  # further lines that it makes untrue


def parse(reply: dict[str, Any]) -> list[Item]:
    """The items, global ones first. A malformed one has empty fields, and fails its checks."""
    lists = {key: reply[key] for key in ("topics", PROFILE) if key in reply}
    if reply and not any(isinstance(value, list | dict | None) for value in lists.values()):
        raise ModelError(
            "The model's reply has no list of topics or profile lines.",
            "If this keeps happening, set llm.model to a stronger model.",
        )
    found = []
    for key, value in lists.items():
        for raw in value if isinstance(value, list) else filter(None, [value]):
            found.append(_item(raw if isinstance(raw, dict) else {}, is_profile=key == PROFILE))
    return sorted(found, key=lambda item: item.scope not in ("global", PROFILE))


def path_in(draft: Draft, item: Item) -> str:
    """The file that an item goes to. A name in other letter case means the existing topic."""
    if item.scope == PROFILE:
        return names.PROFILE
    wanted = names.fold(names.file_path(item.name))
    known = (path for path in draft.paths() if names.kind(path) == "topic")
    if existing := next((path for path in known if names.fold(path) == wanted), None):
        return existing
    if MARKER in item.name:
        raise InvalidInput("The topic's name looks like a secret.")
    return names.topic_path(item.name)


def placed(draft: Draft, item: Item) -> Item:
    """The item, under another name if its topic expires at another time than it does.

    A topic expires as a whole, so a code freeze must not take the deploy rules with it.
    """
    if item.scope == PROFILE:
        return item
    stem = re.sub(r"(?:-until-[\d-]{10})?(?:\.md)?$", "", item.name, flags=re.IGNORECASE)
    other = f"{stem}-until-{item.expires}" if item.expires else f"{stem}-notes"
    for name in (item.name, other if item.expires else stem, other):
        moved = replace(item, name=name)
        path = path_in(draft, moved)
        content = text_or_empty(draft, path)
        if topic.parse(content, path).expires == item.expires:
            return moved
        old_path, old = replaced(draft, moved) or ("", "")
        if old_path == path and not _remainder(facts.unwrapped(old), item):
            content = topic.strike(content, old) or content
        if all(text.heading(row)[0] or not row.strip() for row in facts.lines_of(path, content)):
            return moved
    raise InvalidInput(f"{other} expires at another time")


def with_known_lines(draft: Draft, item: Item) -> Item:
    """The item, replacing only those of its lines that the draft has."""
    named = (item.replaces, *item.also_replaces)
    known = [line for line in named if replaced(draft, replace(item, replaces=line))]
    return replace(item, replaces=known[0] if known else "", also_replaces=tuple(known[1:]))


def replaced(draft: Draft, item: Item) -> tuple[str, str] | None:
    """The path and the line or lines that an item replaces. Its own topic is searched first."""
    wanted = facts.words(item.replaces)
    if not likeness.gist(wanted).terms:
        return None
    own, signs = path_in(draft, item), likeness.signs(wanted)
    # Other topics are searched only if the item shares a term with the line that it replaces.
    subject = "\n".join([item.content, item.quote, *item.cues])
    is_related = likeness.gist(wanted).bag & likeness.gist(subject).bag
    for path in sorted(draft.paths(), key=lambda path: path != own) if is_related else [own]:
        content = text_or_empty(draft, path) if names.kind(path) in ("topic", "profile") else ""
        if not likeness.may_hold(facts.folded(content), signs):
            continue
        rows = facts.lines_of(path, content)
        exact = (row for row in rows if facts.words(row) == wanted)
        # Wrapped lines come first, or half of a sentence could pass for the whole.
        close = (
            row
            for row in [*facts.wrapped(rows), *filter(str.strip, rows)]
            if not text.heading(row)[0]
            and any(_is_replaced(passage, item) for passage in _passages(row))
        )
        if line := next(exact, None) or next(close, None):
            return path, line
    return None


def text_or_empty(draft: Draft, path: str) -> str:
    """A file's text. One that cannot be read counts as empty, and `status` names it."""
    try:
        return draft.read(path) or ""
    except InvalidInput:
        return ""


def write(draft: Draft, item: Item) -> None:
    """Add an item, with a trailer for each of its lines, and strike what it replaces."""
    path = path_in(draft, item)
    old_path, old_line = replaced(draft, item) or ("", "")
    added = [item.content]
    if path != names.PROFILE:
        added = _append(draft, path, item)
        _add_cues(draft, path, item)
        _set_paths_and_expiry(draft, path, item)
    if names.PROFILE in (path, old_path):
        _change_profile(draft, item, old_line if old_path == names.PROFILE else "")
    if old_path and old_path != names.PROFILE:
        _strike(draft, old_path, old_line, item)
    for line in item.also_replaces:
        further = replace(item, replaces=line)
        old_path, old_line = replaced(draft, further) or ("", "")
        if old_path == names.PROFILE:
            _change_profile(draft, replace(further, scope="global"), old_line)
        elif old_path:
            _strike(draft, old_path, old_line, further)
    for line in dict.fromkeys(filter(str.strip, added)):
        draft.trailers.append(("Exchange", f"{item.exchange} {disk.key(line)} {path}"))


def _item(raw: dict[str, Any], *, is_profile: bool) -> Item:
    def field(key: str) -> str:
        value = raw.get(key)
        if isinstance(value, list) and all(isinstance(row, str) for row in value):
            value = "\n".join(value)
        if not isinstance(value, str):
            return ""
        return redact(filters.storable(value)).text.strip()

    quote, old = field("quote"), field("replaces")
    # A list names several lines. Within one text, a line break is only a wrap.
    named = text.lines(old) if isinstance(raw.get("replaces"), list) else [old]
    replaces, *more = map(facts.unwrapped, named[:_MAX_REPLACED] or [""])
    if is_profile:
        line = facts.words(field("line"))
        return Item(PROFILE, field("section"), line, quote, "", replaces, also_replaces=more)
    scope = field("scope").lower() or "project"
    name, content, usable = field("name"), field("content"), cues.usable(raw.get("cues"))
    item = Item(scope, name, content, quote, field("summary"), replaces, cues=usable)
    paths, expires = project_paths.parse(field("paths")), expiry.parse(field("expires"))
    return replace(item, paths=paths, expires=expires, also_replaces=more)


def _is_replaced(passage: str, item: Item) -> bool:
    """Whether `replaces` names this passage, or a part of it if the item restates the rest."""
    wanted = facts.words(item.replaces)
    if likeness.same(passage, wanted):
        return True
    restated = likeness.gist(passage).bag <= likeness.gist(f"{wanted}\n{item.content}").bag
    return restated and quotes.is_in(wanted, passage) and not likeness.same(passage, item.content)


def _passages(row: str) -> list[str]:
    """A line and its sentences and clauses. For wrapped lines, only those that cross a break."""
    passage, rows = facts.unwrapped(row), text.lines(row)
    alone = "\n".join(map(facts.words, rows)) if len(rows) > 1 else ""
    return [
        part
        for part in (passage, *phrases.statements(passage), *_clauses(passage))
        if part not in alone
    ]


def _clauses(line: str) -> list[str]:
    sentences = phrases.statements(line)
    return [part for sentence in sentences for part in re.split(r"；|;\s", sentence) if part]


def _append(draft: Draft, path: str, item: Item) -> list[str]:
    before, rows = draft.read(path), text.lines(item.content)
    if before is None:
        # Build the pointer here, so that a summary that looks like a pointer is not taken for one.
        title = topic.parse(item.content, path).title
        line = item.summary and pointers.render(pointers.Pointer(title, path, item.summary))
        topics.put_topic(draft, path, topic.append(None, "\n".join(rows)), line or None)
        return rows
    if text.heading(rows[0])[0] == 1:
        rows = text.lines("\n".join(rows[1:]).strip("\n"))
    # Without a marker, Markdown would run the line into the list's last item.
    in_list = any(text.bullet(row) is not None for row in text.lines(before)[-1:])
    if in_list and len(rows) == 1 and text.bullet(rows[0]) is None:
        rows = [f"- {rows[0]}"]
    topics.put_topic(draft, path, topic.append(before, "\n".join(rows)))
    return rows


def _add_cues(draft: Draft, path: str, item: Item) -> None:
    """Add as many of the item's cues as fit beside those that the topic has."""
    content = draft.read(path) or ""
    wanted = cues.topped_up(topic.parse(content, path).cues, item.cues)
    draft.write(path, topic.with_only_cues_changed(content, wanted))


def _set_paths_and_expiry(draft: Draft, path: str, item: Item) -> None:
    content = draft.read(path) or ""
    old = topic.parse(content, path)
    paths = list(dict.fromkeys([*old.paths, *item.paths]))
    del paths[max(project_paths.MAX_PATHS, len(old.paths)) :]
    expires = None if item.expires == old.expires else item.expires
    # Front matter that cannot be edited is no reason to lose the fact.
    with suppress(InvalidInput):
        changed = topic.with_keys(content, paths=paths, expires=expires)
        topic.check(changed, path)
        draft.write(path, changed)


def _change_profile(draft: Draft, item: Item, old_line: str) -> None:
    section = profile.section_name(item.name) if item.scope == PROFILE else None
    before = draft.read(names.PROFILE)
    sections = profile.parse(before).sections
    gone = old_line.removeprefix("- ") or None
    for name, bullets in sections.items():
        at = bullets.index(gone) if gone in bullets else len(bullets)
        rest = _remainder(gone, item) if gone and gone in bullets else ""
        bullets[at : at + 1] = filter(None, [rest, item.content if name == section else ""])
    if (after := profile.update(before, sections, time.time())) is not None:
        # However many items there are, one commit is one version.
        again = names.PROFILE in draft.changes
        version = profile.parse(before if again else after).version
        draft.write(names.PROFILE, profile.stamped(after, version, ""))


def _strike(draft: Draft, path: str, line: str, item: Item) -> None:
    struck = topic.strike(draft.read(path) or "", line)
    if struck is None:
        return
    old = facts.unwrapped(line)
    if rest := _remainder(old, item):
        struck = topic.append(struck, f"- {rest}" if text.bullet(line) is not None else rest)
    topics.put_topic(draft, path, struck)
    pointer = pointers.parse_line(pointers.line_of(draft.read(names.INDEX), path) or "")
    outdated = likeness.gist(old).bag - likeness.gist(f"{item.content}\n{rest}").bag
    if pointer:
        own = item.summary if path == path_in(draft, item) else ""
        candidates = filter(None, (pointer.summary, own, topic.summary(struck)))
        summary = next((each for each in candidates if not outdated & likeness.gist(each).bag), "")
        numbered = outdated.intersection(likeness.gist(pointer.title).numbers)
        title = names.topic_name(path) if numbered else pointer.title
        if (title, summary) != (pointer.title, pointer.summary):
            line = pointers.render(pointers.Pointer(title, path, summary))
            draft.write(names.INDEX, pointers.put(draft.read(names.INDEX), path, line))


def _remainder(line: str, item: Item) -> str:
    """The sentences of a line that the item does not replace, which are still true."""
    for parts in (phrases.statements(line), _clauses(line)):
        rest = [part for part in parts if not _is_replaced(part, item)]
        if len(rest) < len(parts):
            return "".join(p + (" " if p[-1] in ".!?。！？" else "; ") for p in rest).rstrip("; ")
    return ""
