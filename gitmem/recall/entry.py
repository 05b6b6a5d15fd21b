"""The entry block: how to save, the profile, pinned topics, the indexes, the log, the handoff."""

import time
from collections.abc import Collection, Iterator

from gitmem.formats import daily, expiry, names, pointers, profile, topic
from gitmem.formats.redact import redact
from gitmem.formats.text import clip, heading, lines, one_line
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.outdated.verdicts import Verdicts
from gitmem.recall import frame, outcome, rules, sources, stale_pointers
from gitmem.recall.budget import Limit
from gitmem.recall.render import named
from gitmem.recall.sections import Choice, Piece, Section, choose, render
from gitmem.recall.state import Receipt, State, fragments
from gitmem.search import overview
from gitmem.search.overview import Overview

HOW_TO_SAVE = (
    "You have a memory that lasts across sessions. Save a decision, convention or hard-won fix "
    "with memory_write (scope project, or global if it holds everywhere). Always add `cues`, "
    "without being asked: about eight short phrases that the user might type when the note should "
    "come to mind, such as other words for it, symptoms, and tasks that it governs, in each "
    "language that the user works in. Save a lasting fact about the user with memory_profile, and "
    "a note on today's work with memory_daily. Do not save secrets or what the code already says. "
    "Look things up with memory_search and memory_read."
)

_ARRIVED = "Sync has brought more memory since this session began."
_LINE_CHARS = 1000
LOG_DAYS = 7
_LOG_FILES = 3
_LOG_ENTRIES = 40
# Added to a pointer's `rules.weight`. A new topic equals a rule, so that rules cannot hide it.
_PINNED, _NEWEST, _MOST_FOR_USE = 6, rules.RULE, 3
_NEWEST_TOPICS = 10


def compose(
    project: Project, limit: Limit | None, handoff: str, verdicts: Verdicts
) -> tuple[str, list[Piece]]:
    """The block, within `limit`, and the pieces it shows. Empty if not even its frame fits."""
    ending = handoff and f"\n\n{handoff}"
    bare = frame.wrap(HOW_TO_SAVE + ending)
    parts, chosen = _select(project, limit, bare, verdicts)
    text = frame.wrap(HOW_TO_SAVE + render(parts, chosen) + ending)
    if limit and limit.measure(text) > limit.size:
        return (bare if limit.measure(bare) <= limit.size else ""), []
    return text, [_with_lines(piece) for choice in chosen for piece in choice.pieces]


def compose_sync_addition(
    project: Project, limit: Limit | None, handoff: str, verdicts: Verdicts, state: State
) -> tuple[str, list[Piece]]:
    """What the block would show now and the session lacks. Empty if there is nothing."""
    ending = handoff and f"\n\n{handoff}"
    parts = []
    selected = _select(project, limit, frame.wrap(HOW_TO_SAVE + ending), verdicts)
    for section, choice in zip(*selected, strict=True):
        pieces = map(_with_lines, choice.pieces)
        if new := [piece for piece in pieces if piece.receipt and not state.has(piece.receipt)]:
            parts.append(section._replace(pieces=new))
    text = frame.wrap(_ARRIVED + render(parts, [Choice(part.pieces) for part in parts]) + ending)
    if not (parts or handoff) or (limit and limit.measure(text) > limit.size):
        return "", []
    return text, [piece for part in parts for piece in part.pieces]


def is_sync_addition(text: str) -> bool:
    """Whether `compose_sync_addition` made this text, rather than `compose`."""
    return f"\n{_ARRIVED}\n" in text


def _select(
    project: Project, limit: Limit | None, bare: str, verdicts: Verdicts
) -> tuple[list[Section], list[Choice]]:
    """The sections, and what each shows in the room that `bare` leaves."""
    parts = [section for section in _sections(project, verdicts) if section.pieces]
    room = limit and limit._replace(size=limit.size - limit.measure(bare))
    chosen = choose(parts, room)
    checked: set[Receipt] = set()
    while _refresh_outdated(project, parts, chosen, checked):
        chosen = choose(parts, room)
    if missing := _missing_files(verdicts, chosen):
        parts.insert(0, Section("Files named below that have gone or moved", missing, 0.1))
        chosen = choose(parts, room)
    return parts, chosen


def _missing_files(verdicts: Verdicts, chosen: list[Choice]) -> list[Piece]:
    """A line for each missing file that the project's pointers and log entries name."""
    shown = "\n".join(
        # Without a pointer's link, which names a topic and not a file of the project.
        piece.text.partition("](")[2].partition(")")[2] if it.kind == "pointer" else piece.text
        for choice in chosen
        for piece in choice.pieces
        if (it := piece.receipt) and it.scope != "global" and it.kind != "topic"
    )
    return [Piece(0.0, "", it.sentence(path), None) for path, it in verdicts.files(shown).items()]


def _with_lines(piece: Piece) -> Piece:
    """Add the piece's lines to its receipt. This is slow, so it is done only for shown pieces."""
    return piece._replace(
        receipt=piece.receipt and piece.receipt._replace(lines=fragments(piece.text))
    )


def has_room_for(handoff: str, limit: Limit | None) -> bool:
    """Whether this handoff leaves at least half of the block's room to the sections."""
    if limit is None:
        return True
    return 2 * limit.measure(f"\n\n{handoff}") <= limit.size - limit.measure(
        frame.wrap(HOW_TO_SAVE)
    )


def _sections(project: Project, verdicts: Verdicts) -> list[Section]:
    """The sections, most useful first."""
    roots = project.roots("both")
    pinned: list[Piece] = []
    log: list[Piece] = []
    indexes = []
    for root in reversed(roots):
        files = {path: status.st_mtime for path, status in root.scan().items()}
        listed = overview.read(root) if files else Overview({}, {}, "")
        # The search index has Git's times. For a file that it lacks, the file's own time is used.
        times = {
            path: listed.times.get(path, modified)
            for path, modified in sorted(files.items())
            if path in listed.times or names.kind(path) == "topic"
        }
        for path, about in listed.about.items():
            if expiry.has_passed(about["expires"], time.time()):
                times.pop(path, None)
        for path, changed in times.items():
            if path not in listed.about or listed.about[path]["pinned"]:
                pinned += _pinned(
                    project, root, path, changed, verdicts, known=path in listed.about
                )
        pieces = list(_index(project, root, times, listed))
        indexes.append(Section(f"Index of {root.scope} topics", pieces, 0.6))
        log += _log(project, root, sorted(files))
    for root in project.team():
        from gitmem.recall import team

        indexes.insert(1, Section(team.HEADING, list(team.index(project, root)), 0.6))
    return [
        Section("Profile of the user", list(_profile(project, project.root("global"))), 0.3),
        Section("Pinned topics", pinned, 0.7, skips_long=True),
        *indexes,
        Section("Daily log", sorted(log, key=lambda piece: piece.label), 1.0, _LOG_ENTRIES),
    ]


def _profile(project: Project, root: Root) -> Iterator[Piece]:
    text = topic.standing(sources.read(project, root, names.PROFILE) or "")
    for section, bullets in profile.parse(text).sections.items():
        # Bullets are added at the end, so the distance from it stands for their age.
        for age, bullet in enumerate(bullets, -len(bullets)):
            line = clip(bullet, _LINE_CHARS)
            receipt = Receipt(root.scope, "profile", names.PROFILE)
            yield Piece(age, one_line(section), f"- {line}", receipt)


def _pinned(
    project: Project, root: Root, path: str, changed: float, verdicts: Verdicts, *, known: bool
) -> list[Piece]:
    text = topic.standing(sources.read(project, root, path) or "")
    # Parsing imports YAML, so only files that the search index lacks are parsed here.
    if not known and not ("pinned" in text.lower() and _is_pinned_now(topic.parse(text, path))):
        return []
    rows = lines(text)
    front = topic.front_matter_span(rows)
    body = "\n".join([*rows[: front.start], *rows[front.stop :]]).strip()
    name = named(names.topic_name(path))
    if remark := "" if root.is_global else verdicts.of_note(root.scope, path, body):
        name += f". {remark}"
    receipt = Receipt(root.scope, "topic", path)
    piece = Piece(changed, f"{root.scope} topic {name}", body, receipt, _bare_name(path))
    return [piece] if body else []


def _is_pinned_now(parsed: topic.Topic) -> bool:
    return parsed.pinned and not expiry.has_passed(parsed.expires, time.time())


def _index(
    project: Project, root: Root, times: dict[str, float], listed: Overview
) -> Iterator[Piece]:
    """MEMORY.md without stale or repeated pointers, plus a pointer for each topic it lacks."""
    text = listed.index_text or sources.read(project, root, names.INDEX) or ""
    rows = lines(topic.standing(text))
    targets = _targets(rows, times)
    last = {path: at for at, path in enumerate(targets)}
    newest = set(sorted(times, key=times.__getitem__)[-_NEWEST_TOPICS:])
    used = outcome.uses(project)

    def piece(path: str, line: str, name: str) -> Piece:
        about = listed.about.get(path)
        weight = rules.weight(f"{line} {about['description']}" if about else line)
        weight += _PINNED * bool(about and about["pinned"]) + _NEWEST * (path in newest)
        if used:
            weight += min(round(used.get(outcome.use_key(root.scope, path), 0)), _MOST_FOR_USE)
        return Piece(times[path], "", line, Receipt(root.scope, "pointer", path), name, weight)

    for at, (row, target) in enumerate(zip(rows, targets, strict=True)):
        line = clip(row.rstrip(), _LINE_CHARS)
        if target is None and line and line != pointers.HEADING:
            # Prose has no date, and is kept from the top.
            receipt = None if heading(line)[0] else Receipt(root.scope, "index", names.INDEX)
            yield Piece(-at, "", line, receipt, weight=rules.weight(line))
        elif target and last[target] == at:
            # The pointer was redacted with its file, so a name that it matches holds no secret.
            yield piece(target, line, one_line(names.topic_name(target)))
    for path in times:
        if path not in last and (about := listed.about.get(path)):
            line = pointers.render(pointers.Pointer(about["title"], path, about["description"]))
            yield piece(path, redact(line).text, _bare_name(path))


def _targets(rows: list[str], topics: Collection[str]) -> list[str | None]:
    """The topic that each row points to: "" if that is gone, and None for a row of prose."""
    folded: dict[str, str] = {}
    targets: list[str | None] = []
    for row in rows:
        # Most pointers are as gitmem wrote them, and parsing thousands would slow the hook.
        path = row.partition("](")[2].partition(")")[0]
        if path in topics and row.startswith("- [") and "\\" not in row:
            targets.append(path)
        elif pointer := pointers.parse_line(row):
            folded = folded or {names.fold(path): path for path in topics}
            targets.append(folded.get(names.fold(pointer.path), ""))
        else:
            targets.append(None)
    return targets


def _refresh_outdated(
    project: Project, parts: list[Section], chosen: list[Choice], checked: set[Receipt]
) -> bool:
    """Replace each chosen pointer that repeats what its topic no longer says. True if any did.

    This reads the topics, so it is done only for the pointers that are to be shown.
    """
    changed = False
    # A team note's pointer is derived from it, and so is never outdated.
    for root in project.roots("both"):
        due = {
            receipt.name: (section, piece)
            for section, choice in zip(parts, chosen, strict=True)
            for piece in choice.pieces
            if (receipt := piece.receipt) and receipt not in checked
            if (receipt.kind, receipt.scope) == ("pointer", root.scope)
        }
        checked.update(piece.receipt for _, piece in due.values() if piece.receipt)
        shown = {path: piece.text for path, (_, piece) in due.items()}
        for path, line in stale_pointers.refreshed(project, root, shown).items():
            section, piece = due[path]
            section.pieces[section.pieces.index(piece)] = piece._replace(text=line)
            changed = True
    return changed


def _bare_name(path: str) -> str:
    return one_line(redact(names.topic_name(path)).text)


def _log(project: Project, root: Root, paths: list[str]) -> Iterator[Piece]:
    since = time.strftime("%Y-%m-%d", time.localtime(time.time() - LOG_DAYS * 86400))
    days = [
        path
        for path in paths
        if path[:1].isdigit() and path >= since and names.kind(path) == "daily"
    ]
    for path in days[-_LOG_FILES:]:
        for logged in daily.entries(topic.standing(sources.read(project, root, path) or "")):
            receipt = Receipt(root.scope, "daily", path)
            yield Piece(0.0, names.topic_name(path), f"- {clip(logged, _LINE_CHARS)}", receipt)
