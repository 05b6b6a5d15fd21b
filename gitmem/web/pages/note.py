"""One note: reading it now or as it was, editing it, and settling its conflict copy."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from starlette.responses import Response

from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import cues as cue_lists
from gitmem.formats import names, text, topic
from gitmem.harness import session_start
from gitmem.home import scopes
from gitmem.store.history.cache import Commit
from gitmem.store.history.changes import Diff, version
from gitmem.store.history.renames import Place
from gitmem.store.history.versions import edits, exists, present
from gitmem.store.write import conflicts
from gitmem.web.editing import editing
from gitmem.web.markdown import linked
from gitmem.web.pages.notes import scope_of
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Paged, Visit


def note(visit: Visit) -> Response:
    """An old address shows the topic where it is now. A redirect would lose the notice."""
    memory, asked = visit.memory, (scope_of(visit), visit.param("name"))
    commit = memory.commit(visit.param("at")) if visit.param("at") else None
    scope, name = memory.locate(asked[1], asked[0], at=commit.id if commit else None)
    if not memory.log(name, scope, limit=1) and _text(visit, name, scope) is None:
        scope, name = memory.locate(name)  # a link may be to a topic of the other scope
    path, versions = f"{name}.md", versions_of(visit, scope, name)
    now = content = _text(visit, name, scope) if versions.items else memory.read(name, scope)
    if commit:
        content = _text(visit, asked[1], asked[0], commit.id)
    is_there = scope == asked[0] and name in (asked[1], names.topic_name(asked[1]))
    return render(
        visit,
        "note.html",
        scope=scope,
        name=name,
        old_name=None if is_there or visit.done else asked[1],
        kind=names.kind(path),
        note=None if content is None else topic.parse(content, name).without_title(),
        note_url=_note_url(visit, scope, path),
        versions=versions,
        commit=commit,
        restoring=Diff(scope, path, now, content),
        seen=version(scope, path, now),
        copies=_copies(visit, scope, path),
    )


def _note_url(visit: Visit, scope: str, path: str) -> Callable[[str], str]:
    """A move leaves a note's text alone, so a link may be relative to any place that it had."""
    roots, here = visit.project.roots("both"), (visit.project.root(scope), path)

    @cache
    def places() -> list[Place]:
        return list(dict.fromkeys([here, *((it.root, it.path) for it in edits(roots, here))]))

    def url(link: str) -> str:
        for root, own in places() if places()[1:] else ():
            name = linked(own, link)
            if not names.unsafe(f"{name}.md") and exists(present(roots, (root, f"{name}.md"))):
                return visit.url("note", scope=root.scope, name=name)
        return visit.url("note", scope=scope, name=linked(path, link))

    return url


def versions_of(visit: Visit, scope: str, name: str) -> Paged[Commit]:
    """A page of a note's versions. A move between scopes has two commits, and is listed once."""
    commits = visit.memory.log(name, scope, limit=2 * visit.fetch_limit)
    changes = list({commit.change: commit for commit in commits}.values())
    return visit.paged(changes[visit.offset :])


def forgotten(visit: Visit) -> Response:
    topics = visit.memory.forgotten()
    page = visit.paged(topics[visit.offset :], len(topics))
    return render(visit, "forgotten.html", page=page)


def pin(visit: Visit) -> Done:
    pinned = bool(visit.field("pinned"))
    change = visit.memory.write(visit.param("name"), None, scope_of(visit), pinned=pinned)
    if warnings := list(session_start.pin_warnings(visit.memory.project, change)):
        change = replace(change, warnings=(*change.warnings, *warnings))
        return Done(visit.say("Pinned."), visit.here(), change, is_warning=True)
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
    change = visit.memory.forget(name, scope, seen=visit.field("seen"))
    is_log = names.kind(names.file_path(name)) == "daily"
    then = visit.url("daily") if is_log else visit.url("notes", scope=scope)
    return Done(visit.say("Forgot “{name}”. It stays in history.", name=name), then, change)


def restore(visit: Visit) -> Done:
    change = visit.memory.restore(
        visit.param("name"), scope_of(visit), at=visit.param("at"), seen=visit.field("seen")
    )
    message = visit.say("Restored.") if change.changed else visit.say("Nothing changed.")
    return Done(message, visit.here(at=""), change)


def editor(visit: Visit) -> Response:
    scope, name = scope_of(visit), visit.param("name")
    now = None
    if name:
        scope, name = visit.memory.locate(name, scope)
        now = _text(visit, name, scope) if visit.form else visit.memory.read(name, scope)
    rest, cues = topic.split_list(now or "", "cues")
    edit, listed = editing(visit, "text", now and rest), "\n".join(cues)
    return render(
        visit,
        "edit.html",
        scope=scope,
        name=name,
        edit=edit,
        cues=visit.field("cues", listed),
        first_cues=visit.field("first_cues", listed),
        overwriting=Diff(scope, f"{name}.md", now and edit.now, edit.merged),
        preview=topic.parse(edit.merged, name) if visit.field("do") == "preview" else None,
    )


def save(visit: Visit) -> Done:
    scope, name = scope_of(visit, visit.field("to")), visit.field("name").strip()
    if visit.param("name"):
        scope, name = visit.memory.locate(visit.param("name"), scope)
    now = _text(visit, name, scope)
    if now and not visit.param("name"):
        raise InvalidInput(visit.say("There is a topic of that name already. Choose another."))
    # The cues have a field of their own, and are merged as a set.
    rest, cues = topic.split_list(now or "", "cues")
    edit = editing(visit, "text", now and rest)
    edit.check_shown(visit)
    unchanged = now and edit.merged == edit.now
    content = now if now and unchanged else edit.merged.replace("\n", text.line_end(now or ""))
    first, edited = (cue_lists.parse(text.lines(visit.field(f))) for f in ("first_cues", "cues"))
    wanted = [cue for cue in edited if cue in cues or cue not in first]
    wanted += [cue for cue in cues if cue not in first]
    if not unchanged:
        wanted += topic.parse(edit.merged, name).cues
    elif edited == first:
        wanted = list(cues)
    is_set = tuple(wanted) == topic.parse(content, name).cues
    change = visit.memory.write(
        name, content, scope, cues=None if is_set else wanted, expect=now or ""
    )
    then = visit.url("note", scope=scope, name=names.topic_name(name))
    return edit.remark_on(visit, visit.saved(change, then))


def conflict(visit: Visit) -> Response:
    name, scope = visit.param("name"), visit.param("scope", "project")
    if (original := names.conflict_of(names.file_path(name))) is None:
        raise NotFound(visit.say("That is not a conflict copy."))
    taken = visit.memory.resolve(name, scope, keep="copy", dry_run=True)
    copy = next(diff for diff in taken.diffs if names.kind(diff.path) == "conflict")
    changed = [diff for diff in taken.diffs if diff != copy and diff.path != names.INDEX]
    diff = changed[0] if changed else Diff(copy.scope, original, copy.before, copy.before)
    return render(visit, "conflict.html", diff=diff, seen=taken.seen)


def resolve(visit: Visit) -> Done:
    name, scope = visit.param("name"), visit.param("scope", "project")
    change = visit.memory.resolve(name, scope, keep=visit.field("keep"), seen=visit.field("seen"))
    then = visit.url("notes", scope=scope) if scope in scopes.NOTES else visit.url("conversations")
    return Done(visit.say("Resolved."), then, change)


def _copies(visit: Visit, scope: str, path: str) -> dict[str, list[str]]:
    """By scope, the conflict copies of a note, or the note itself if it is one."""
    roots, place = visit.project.roots("both"), (visit.project.root(scope), path)
    return {
        root.scope: [
            copy
            for copy in visit.memory.files("conflict", root.scope)
            if place in ((root, copy), conflicts.topic_of(roots, root, copy))
        ]
        for root in roots
    }


def _text(visit: Visit, name: str, scope: str, at: str | None = None) -> str | None:
    try:
        return visit.memory.read(name, scope, at=at)
    except NotFound:
        return None


PAGES = [
    Page("note", note, {"pin": pin, "move": move, "forget": forget, "restore": restore}),
    Page("edit", editor, {"save": save, "preview": editor}),
    Page("forgotten", forgotten),
    Page("conflict", conflict, {"resolve": resolve}),
]
