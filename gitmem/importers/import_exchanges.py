"""Puts imported exchanges into the archive: each once, and none that was forgotten."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gitmem.archive.conversations import Conversations, on_disk, withdrawn
from gitmem.home import disk
from gitmem.home.project import Project
from gitmem.importers.batch import ALREADY_THERE, Batch, Found, Skipped, content_of, shown
from gitmem.store.write.draft import Draft
from gitmem.store.write.transaction import listing

_FORGOTTEN = "it was forgotten; reverting that brings it back"
_TRANSCRIBED = ("claude-code", "codex")


def put_exchanges(draft: Draft, batch: Batch) -> tuple[int, list[Skipped]]:
    """Write the exchanges that are new. Returns how many, and the rest."""
    new, skipped = _sift(draft, batch.found)
    sessions: dict[str, list[Found]] = {}
    for each in new:
        sessions.setdefault(each.session, []).append(each)
    files = Conversations(draft)
    for session, group in sessions.items():
        # A source and a hook see the same title at different times.
        known = {title for _, talk in files.of(session) for title, _ in talk.titles}
        fresh = [(title, at) for title, at in batch.titles.get(session, ()) if title not in known]
        files.add(session, group[0].harness, fresh, [batch.exchange(each) for each in group])
    return len(new), skipped


def of_project(project: Project, found: Sequence[Found], is_folder: bool) -> tuple[set[str], str]:
    """The other projects' folders, whose exchanges stay out, and a remark on what was decided.

    A file, or a store of memory, that names one project was chosen for this one. A folder of
    transcripts was not: it holds whatever the harness was used for.
    """
    folders = {each.folder for each in found} - {""}
    sessions = [it for it in found if is_folder and it.folder and it.harness in _TRANSCRIBED]
    outermost = min(folders, key=len, default="")
    is_one = all(f"{folder}/".startswith((f"{outermost}/", f"{outermost}\\")) for folder in folders)
    if not sessions and (len(folders) < 2 or (is_one and not os.path.isdir(outermost))):
        return set(), ""
    # From another machine, or from before a move.
    unknown = {folder for folder in folders if not os.path.isdir(folder)}
    own = {folder for folder in folders if _is_within(project, folder)} or {
        each.folder for each in found if each.folder in unknown and _is_named(project, each)
    }
    others = listing(sorted(map(shown, folders - own)))
    # Codex keeps all projects together, and Claude Code each in a subfolder.
    of_any_project = any(each.harness == "codex" or "/" in each.item for each in sessions)
    if not own and unknown == folders and not of_any_project:
        origin = f"several folders ({others})" if len(folders) > 1 else others
        return set(), f"The source is from {origin}. All went to {project.name}."
    remark = f"Left out what is from {others}. Import it there, or take it too with --scope all."
    return folders - own, remark if others else ""


def _is_named(project: Project, found: Found) -> bool:
    """By the folder that the session ran in, or the one that Claude Code filed it under."""
    name = project.name.lower()
    filed_under = found.item.lower().rpartition("/")[0]
    return name in re.split(r"[\\/]", found.folder.lower()) or (
        "/" not in filed_under and filed_under.endswith(f"-{name}")
    )


def _is_within(project: Project, folder: str) -> bool:
    if os.path.isabs(folder) and os.path.isdir(folder):
        return Project(folder, project.home).dir == project.dir
    return folder.startswith(os.path.join(project.dir, ""))


def _sift(draft: Draft, found: Sequence[Found]) -> tuple[list[Found], list[Skipped]]:
    """An exchange is known by its id, or else by its words and time.

    The latter are counted, so that a source's own doubles survive as it has them.
    """
    stored: dict[str, tuple[float, int]] = {}
    for _, talk in on_disk(draft.root):
        stored.update((old.id, (old.time, content_of(old))) for old in talk.exchanges)
    # An export has no ids, so an older one is told from new exchanges only by what it says.
    gone: dict[str | int, str] = {}
    for old in withdrawn(draft.root):
        gone[old.id] = gone[content_of(old)] = ALREADY_THERE if old.id in stored else _FORGOTTEN
    unclaimed = Counter(content for _, content in stored.values())
    turns: set[object] = set()
    reasons: dict[int, str] = {}
    found = list(_with_distinct_ids(found, stored))
    for at, each in enumerate(found):
        ids = (each.id, each.captured_as)
        if name := next((name for name in ids if name in stored), ""):
            unclaimed[stored[name][1]] -= 1
            reasons[at] = ALREADY_THERE
        elif gone.keys() & ids:
            reasons[at] = _FORGOTTEN
        if at in reasons:
            turns.update(_marks(each))
    for at, each in enumerate(found):
        if at not in reasons and unclaimed[each.content] > 0:
            unclaimed[each.content] -= 1
            reasons[at] = ALREADY_THERE
        elif at not in reasons and each.content in gone:
            reasons[at] = gone[each.content]
        elif at not in reasons and turns.intersection(_marks(each)):
            reasons[at] = "the source has this turn twice"
        turns.update(_marks(each))
    skipped = [Skipped(found[at].item, reasons[at]) for at in sorted(reasons)]
    return [each for at, each in enumerate(found) if at not in reasons], skipped


def _with_distinct_ids(
    found: Sequence[Found], stored: Mapping[str, tuple[float, int]]
) -> Iterable[Found]:
    """Where two exchanges claim one id, the later gets another, the same at every import."""
    claims: Counter[str] = Counter()
    for each in found:
        name, time = each.id, each.time
        claims[name] += 1
        taken = claims[name] > 1 or abs(stored.get(name, (time,))[0] - time) > 0.002
        if taken and name != each.captured_as:
            other = disk.key(f"{name}\n{time}\n{claims[name]}")
            each = each._replace(id=other)
        yield each


def _marks(found: Found) -> tuple[object, ...]:
    """What a turn is recognised by. A forked session repeats its parent's under another name."""
    if found.captured_as == found.id:
        return found.captured_as, found.content
    return (found.captured_as,) if found.captured_as else ()
