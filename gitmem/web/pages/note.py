"""One note: reading it now or as it was, editing it, and settling its conflict copy."""

from starlette.responses import Response

from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import cues as cue_lists
from gitmem.formats import names, text, topic
from gitmem.home import scopes
from gitmem.store.history.changes import Diff
from gitmem.web.pages.notes import scope_of
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit

_VERSIONS = 8


def note(visit: Visit) -> Response:
    memory, scope, name = visit.memory, scope_of(visit), visit.param("name")
    path = names.file_path(name)
    versions = memory.log(name, scope, limit=_VERSIONS)
    now = content = _text(visit, name, scope) if versions else memory.read(name, scope)
    commit = memory.commit(visit.param("at"), scope) if visit.param("at") else None
    if commit:
        changed = memory.diffs(commit, [path])
        content = changed[0].after if changed else memory.read(name, scope, at=commit.id)
    return render(
        visit,
        "note.html",
        scope=scope,
        name=names.topic_name(path),
        kind=names.kind(path),
        note=None if content is None else topic.parse(content, name).without_title(),
        note_url=lambda other: visit.url("note", scope=scope, name=other),
        versions=versions,
        commit=commit,
        restoring=Diff(scope, path, now, content),
        copies=[c for c in memory.files("conflict", scope) if path in (c, names.conflict_of(c))],
    )


def pin(visit: Visit) -> Done:
    pinned = bool(visit.field("pinned"))
    change = visit.memory.write(visit.param("name"), None, scope_of(visit), pinned=pinned)
    message = (
        visit.say("Pinned. Every session starts with it.") if pinned else visit.say("Unpinned.")
    )
    return Done(message, visit.here(), change)


def move(visit: Visit) -> Done:
    name, to = visit.field("name").strip(), scope_of(visit, visit.field("to"))
    path = names.topic_path(name)
    change = visit.memory.move(visit.param("name"), name, scope_of(visit), to=to)
    then = visit.url("note", scope=to, name=names.topic_name(path))
    return Done(visit.say("Moved."), then, change)


def forget(visit: Visit) -> Done:
    name, scope = visit.param("name"), scope_of(visit)
    change = visit.memory.forget(name, scope)
    is_log = names.kind(names.file_path(name)) == "daily"
    then = visit.url("daily") if is_log else visit.url("notes", scope=scope)
    return Done(visit.say("Forgot “{name}”. It stays in history.", name=name), then, change)


def restore(visit: Visit) -> Done:
    change = visit.memory.restore(visit.param("name"), scope_of(visit), at=visit.param("at"))
    message = visit.say("Restored.") if change.changed else visit.say("Nothing changed.")
    return Done(message, visit.here(at=""), change)


def editor(visit: Visit) -> Response:
    """After a conflict the form's base becomes the newer text, so a second save overwrites it."""
    scope, name = scope_of(visit), visit.param("name")
    now = _text(visit, name, scope) if name else None
    if name and now is None and not visit.form:
        visit.memory.read(name, scope)  # raises the error that explains why
    rest, cues = topic.split_list(now or "", "cues")
    entered, base, listed = visit.field("text", rest), names.blob_id(rest), "\n".join(cues)
    overlaps = bool(name) and visit.has_conflict("save")
    return render(
        visit,
        "edit.html",
        scope=scope,
        name=name,
        text=entered,
        cues=visit.field("cues", listed),
        first_cues=visit.field("first_cues", listed),
        base=base if overlaps else visit.field("base", base),
        overwriting=Diff(scope, f"{name}.md", now and rest, entered) if overlaps else None,
        preview=topic.parse(entered, name) if visit.field("do") == "preview" else None,
    )


def save(visit: Visit) -> Done:
    name = visit.param("name") or visit.field("name").strip()
    scope = scope_of(visit, visit.field("to"))
    now = _text(visit, name, scope) or ""
    if now and not visit.param("name"):
        raise InvalidInput(visit.say("There is a topic of that name already. Choose another."))
    # Cues that the worker wrote meanwhile are no reason to refuse the text.
    rest, cues = topic.split_list(now, "cues")
    if visit.field("base") not in (names.blob_id(rest), names.blob_id(now)):
        raise visit.edit_conflict()
    entered = visit.field("text")
    unchanged = now and entered == rest.replace("\r\n", "\n")
    content = now if unchanged else entered.replace("\n", text.line_end(now))
    first, edited = (cue_lists.parse(text.lines(visit.field(f))) for f in ("first_cues", "cues"))
    wanted = [*edited, *(cue for cue in cues if cue not in first)]
    if not unchanged:
        wanted += topic.parse(entered, name).cues
    elif edited == first:
        wanted = list(cues)
    is_set = tuple(wanted) == topic.parse(content, name).cues
    change = visit.memory.write(name, content, scope, cues=None if is_set else wanted, expect=now)
    return visit.saved(change, visit.url("note", scope=scope, name=names.topic_name(name)))


def conflict(visit: Visit) -> Response:
    name = visit.param("name")
    if (original := names.conflict_of(names.file_path(name))) is None:
        raise NotFound(visit.say("That is not a conflict copy."))
    if visit.param("scope") in scopes.CONVERSATIONS:
        taken = visit.memory.resolve(name, visit.param("scope"), keep="copy", dry_run=True)
        diff = next((each for each in taken.diffs if each.path == original), taken.diffs[0])
    else:
        scope = scope_of(visit)
        diff = Diff(scope, original, _text(visit, original, scope), visit.memory.read(name, scope))
    return render(visit, "conflict.html", diff=diff)


def resolve(visit: Visit) -> Done:
    name, scope = visit.param("name"), visit.param("scope", "project")
    change = visit.memory.resolve(name, scope, keep=visit.field("keep"))
    then = visit.url("notes", scope=scope) if scope in scopes.NOTES else visit.url("conversations")
    return Done(visit.say("Resolved."), then, change)


def _text(visit: Visit, name: str, scope: str) -> str | None:
    try:
        return visit.memory.read(name, scope)
    except NotFound:
        return None


PAGES = [
    Page("note", note, {"pin": pin, "move": move, "forget": forget, "restore": restore}),
    Page("edit", editor, {"save": save, "preview": editor}),
    Page("conflict", conflict, {"resolve": resolve}),
]
