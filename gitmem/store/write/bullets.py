"""Changes to the files that are lists: the daily log and the profile."""

import datetime
import time
from collections.abc import Sequence

from rapidfuzz import process

from gitmem.errors import Conflict, InvalidInput, NotFound
from gitmem.formats import daily, names, profile, text, topic
from gitmem.formats.redact import redact
from gitmem.home.roots import Root
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write.draft import Draft
from gitmem.store.write.transaction import transact


def add_daily(actor: Actor, root: Root, line: str) -> Change:
    _check(line)

    def edit(draft: Draft) -> None:
        today = datetime.date.today()
        path = names.daily_path(today)
        draft.write(path, daily.append(draft.read(path), today, draft.redact(line)))
        draft.subject = today.isoformat()

    return transact(root, actor, "daily", edit)


def change_daily(
    actor: Actor, root: Root, day: datetime.date, entry: str, line: str | None, occurrence: int
) -> Change:
    """Entries that were added or changed meanwhile stay, since this one is found by its text."""
    path, wanted = names.daily_path(day), "\n".join(text.lines(entry.strip()))
    if line is not None:
        _check(line)

    def edit(draft: Draft) -> None:
        log = draft.read(path) or ""
        present = daily.entries(log)
        # The caller saw redacted text, if plain Git or an older release committed a secret.
        found = [at for at, each in enumerate(present) if wanted in (each, redact(each).text)]
        if not 0 < occurrence <= len(found):
            near = process.extractOne(wanted, present, score_cutoff=60)
            raise NotFound(
                f"The log of {day} has no entry {text.clip(wanted, 80)!r}.",
                f"Did you mean {near[0]!r}?" if near else f"Run `gitmem read {day}` to see it.",
            )
        if line is None or line.strip() != wanted:
            new = line and draft.redact(line)
            draft.apply({path: daily.replace(log, found[occurrence - 1], new)})
        draft.subject = f"{day} (one entry)"

    return transact(root, actor, "forget" if line is None else "daily", edit)


def change_profile(
    actor: Actor,
    section: str | None,
    *,
    add: Sequence[str] = (),
    remove: Sequence[str] = (),
    lines: Sequence[str] | None = None,
    expect: Sequence[str] | None = None,
) -> Change:
    """`lines` replaces the section. With no section, `remove` searches all of them."""
    if section is None and (add or lines is not None):
        raise InvalidInput("No section is named.", f"Name one of {', '.join(profile.ALIASES)}.")
    chosen = profile.SECTIONS if section is None else (profile.section_name(section),)
    for line in (*add, *remove, *filter(str.strip, lines or ())):
        _check(line)

    def edit(draft: Draft) -> None:
        before = draft.read(names.PROFILE)
        sections = profile.parse(before).sections
        # `expect` may be redacted text, if plain Git or an older release committed a secret.
        shown = profile.parse(before and redact(before).text).sections
        if expect is not None and list(expect) not in (sections[chosen[0]], shown[chosen[0]]):
            raise Conflict("The profile was changed meanwhile.", "Look at it again, then save.")
        wanted = {name: sections[name] if lines is None else list(lines) for name in chosen}
        present = [bullet for bullets in wanted.values() for bullet in bullets]
        gone = {_bullet(line, present) for line in remove}
        for name, bullets in wanted.items():
            kept = (bullet for bullet in bullets if bullet not in gone)
            wanted[name] = [draft.redact(bullet) for bullet in (*kept, *add)]
        if (after := profile.update(before, wanted, time.time())) is not None:
            draft.write(names.PROFILE, after)
            now = profile.parse(after).sections
            draft.subject = ", ".join(name for name in chosen if now[name] != sections[name])

    return transact(actor.project.root("global"), actor, "profile", edit)


def _bullet(line: str, present: list[str]) -> str:
    wanted_line = text.one_line(line)
    for spelling in (wanted_line, text.bullet(wanted_line)):
        if spelling in present:
            return spelling
    near = process.extractOne(wanted_line, present, score_cutoff=60)
    raise NotFound(
        f"The profile has no line {text.clip(wanted_line, 80)!r}.",
        f"Did you mean {near[0]!r}?" if near else "Run `gitmem profile` to see its lines.",
    )


def _check(line: str) -> None:
    if not line.strip():
        raise InvalidInput("The line is empty.", "Give its text.")
    if len(line) > topic.MAX_BYTES or len(text.encode(line, "The line")) > topic.MAX_BYTES:
        raise InvalidInput("The line is over the limit of 1 MiB.", "Shorten it.")
