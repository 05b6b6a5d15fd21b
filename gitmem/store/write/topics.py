"""Changes to topics, each of which also updates the topic's pointer in the index."""

import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from gitmem.errors import GitmemError, InvalidInput, NotFound, Outdated
from gitmem.formats import cues as cue_lists
from gitmem.formats import expiry, names, pointers, project_paths, text, topic
from gitmem.formats.redact import redact
from gitmem.home import disk
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.git import objects
from gitmem.store.history import reading
from gitmem.store.history.cache import History
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write.draft import Draft
from gitmem.store.write.together import RootEdit, transact_together
from gitmem.store.write.transaction import preview, transact


def put_topic(draft: Draft, path: str, content: str, index_line: str | None = None) -> None:
    """Write a topic and its pointer. A pointer that a person wrote is kept, unless one is given."""
    topic.check(content, path)
    before = draft.read(path)
    stored = draft.write(path, content)
    parsed = topic.parse(stored, path)
    if error := parsed.front_matter_error:
        draft.warnings.append(f"The front matter of {path} is kept as plain text, because {error}.")
    elif not parsed.expires and topic.has_key(stored, "expires"):
        draft.warnings.append(f"{path} will not expire: its `expires` is not a YYYY-MM-DD date.")
    if names.kind(path) != "topic":
        return
    index = draft.read(names.INDEX)
    line = None if index_line or before is None else pointers.line_of(index, path)
    if line is None or before is None:
        line = pointers.derive(path, stored, index_line and draft.redact(index_line))
    else:
        line = pointers.refresh(line, before, stored)
    draft.write(names.INDEX, pointers.put(index, path, draft.redact(line)), redacted=True)


def keep_dates(draft: Draft) -> None:
    """Keep the date of each topic in which no fact has changed, but only a key such as `tags`."""
    diffs = (diff for diff in draft.change().diffs if names.kind(diff.path) == "topic")
    same = {diff.path for diff in diffs if topic.same_facts(diff.before, diff.after)}
    dates = History(draft.root).changed_at() if same else {}
    for path in sorted(dates.keys() & same):
        draft.keep_date(path, dates[path])


def remove_topic(draft: Draft, path: str) -> None:
    draft.delete(path)
    if (index := draft.read(names.INDEX)) is not None:
        draft.write(names.INDEX, pointers.remove(index, path), redacted=True)


def write(
    actor: Actor,
    root: Root,
    name: str,
    content: str | None,
    *,
    index_line: str | None = None,
    append: bool = False,
    tags: Iterable[str] | None = None,
    pinned: bool | None = None,
    cues: Iterable[str] | None = None,
    paths: Iterable[str] | None = None,
    expires: str | date | None = None,
    expect: str | None = None,
) -> Change:
    """Without `content` only the front matter or the pointer changes.

    `cues` and `paths` replace the topic's, or with `append` are added to them. If `content` has
    none, the topic keeps its own, unless `expect` shows that the caller saw them and removed them.
    """
    folders = actor.project.checkout_dir, actor.project.dir
    wanted_paths = None if paths is None else project_paths.checked(paths, *folders)
    last_day = None if expires is None else expiry.checked(expires)
    wanted_cues = None if cues is None else cue_lists.checked(cues)
    wanted_tags = None if tags is None else [tags] if isinstance(tags, str) else list(tags)
    if content is not None:
        text.encode(content[: topic.MAX_BYTES + 1], name)
        topic.check(content, name)
        if not content.strip():
            raise InvalidInput(f"The text for {name!r} is empty.", "To remove a topic, forget it.")
    moved = None
    with suppress(GitmemError):  # a history that cannot be read is no reason to lose a note
        moved = reading.moved(actor.project.roots("both"), root, name)

    def edit(draft: Draft) -> None:
        path = _writable(draft, name)
        before = draft.read(path)
        if expect is not None and expect not in (before or "", redact(before or "").text):
            raise Outdated(f"{path} was changed meanwhile.", "Look at it again, then save.")
        if content is None and before is None:
            raise not_found(actor.project, root, name, draft.paths())
        if moved and before is None:
            if append:
                raise NotFound(str(moved), "Append to that one.")
            draft.warnings.append(f"{moved} This is a new topic beside it.")
        old = topic.parse(before or "", path)
        after = content or before or ""
        if append and content and before is not None:
            after = topic.append(before, content)
        all_paths, given = None, topic.parse(after, path)
        if wanted_paths is not None:
            earlier = given.paths if append else ()
            all_paths = project_paths.parse([*earlier, *map(draft.redact, wanted_paths)])
        elif expect is None and not (topic.has_key(after, "paths") or given.front_matter_error):
            all_paths = old.paths or None
        after = topic.with_keys(
            after, tags=wanted_tags, pinned=pinned, paths=all_paths, expires=last_day
        )
        if wanted_cues is not None:
            kept = topic.parse(after, path).cues if append else ()
            # Redact each cue separately: redacting the YAML list could remove a quotation mark.
            all_cues = cue_lists.unique([*kept, *map(draft.redact, wanted_cues)])
            if len(all_cues) > cue_lists.MAX_CUES:
                draft.warnings.append(f"{path} keeps only its newest {cue_lists.MAX_CUES} cues.")
            after = topic.with_cues(after, all_cues[-cue_lists.MAX_CUES :])
        elif expect is None and not topic.has_key(after, "cues"):
            after = topic.with_only_cues_changed(after, old.cues)
        new = topic.parse(after, path)
        # When the text is replaced, a summary written for the old text no longer applies.
        replaced = before is not None and content is not None and not append
        outdated = replaced and not set(text.lines(old.body)) <= set(text.lines(new.body))
        if outdated and not index_line and names.kind(path) == "topic":
            put_topic(draft, path, after, pointers.derive(path, draft.redact(after)))
        else:
            put_topic(draft, path, after, index_line)
        if replaced and pinned is None and old.pinned and not new.pinned:
            draft.warnings.append(f"{path} is no longer pinned: the new text has no `pinned` key.")
        if replaced and expires is None and old.expires and not new.expires:
            draft.warnings.append(f"{path} no longer expires: the new text has no `expires` key.")
        if expiry.has_passed(new.expires, time.time()):
            draft.warnings.append(f"{path} expired after {new.expires}, so it is not injected.")
        if replaced and old.cues and new.front_matter_error:
            draft.warnings.append(f"{path} no longer has cues: its new front matter is not valid.")
        keep_dates(draft)
        draft.subject = names.topic_name(path)

    return transact(root, actor, "write", edit)


def forget(
    actor: Actor, root: Root, name: str, *, dry_run: bool = False, seen: str | None = None
) -> Change:
    def edit(draft: Draft) -> None:
        path = _found(actor, draft, name)
        if names.kind(path) in ("index", "profile"):
            raise _reserved(path)
        remove_topic(draft, path)
        draft.subject = names.topic_name(path)

    return transact(root, actor, "forget", edit, dry_run=dry_run, seen=seen)


def move(
    actor: Actor, source: Root, name: str, target: Root, new_name: str | None, *, dry_run: bool
) -> Change:
    """Rename a topic, or move it to another root. Its conflict copies go with it."""
    now = preview(source)
    old = _found(actor, now, name)
    if names.kind(old) in ("index", "profile", "daily"):
        raise _reserved(old)
    new = _new_path(new_name or old)
    content = now.read(old) or ""
    where = "" if source == target else f"{target.scope}:"
    subject = f"{names.topic_name(old)} → {where}{names.topic_name(new)}"
    line = pointers.line_of(now.read(names.INDEX), old)
    if source == target and old == new:
        raise InvalidInput(f"{name!r} is already there.", "Give a new name or the other scope.")

    copies = {path: now.read(path) or "" for path in now.paths() if names.conflict_of(path) == old}
    keys = set(map(disk.key, text.lines(content)))
    sources = dict.fromkeys(History(source).sources(path=old))
    cited = [(exchange, key) for exchange, key, _ in sources if key in keys]
    # Within one root, the history cache carries the date over a rename.
    date = None if source == target else _committed_date(source, old, content)

    def arrive(draft: Draft) -> None:
        # Identical text under the new name is allowed: it resumes a move that was killed.
        if draft.has(new) and draft.read(new) != content:
            raise InvalidInput(f"{target.scope} memory already has {new}.", "Choose another name.")
        # Redact the file on disk, only to report any secret that is left out of the move.
        draft.redact(source.read(old) or "")
        put_topic(draft, new, content, line and pointers.renamed(line, new, content))
        for copy in copies.values():
            draft.write(names.conflict_path(new, copy), copy)
        # Repeat the sources, so that forgetting the new name also withdraws their exchanges.
        draft.trailers += [("Exchange", f"{exchange} {key} {new}") for exchange, key in cited]
        if date is not None:
            draft.keep_date(new, date)
        draft.subject = subject

    def leave(draft: Draft) -> None:
        if redact(draft.read(old) or "").text != content:
            raise Outdated(f"{old} was changed meanwhile, so it stays.", "Move it again.")
        remove_topic(draft, old)
        for path, copy in copies.items():
            if redact(draft.read(path) or "").text == copy:
                draft.delete(path)
        draft.subject = subject

    def both(draft: Draft) -> None:
        leave(draft)
        arrive(draft)

    edits = [(source, both)] if source == target else [(target, arrive), (source, leave)]
    steps = [RootEdit(root, actor, edit) for root, edit in edits]
    return transact_together(steps, "move", dry_run=dry_run)


def _committed_date(root: Root, path: str, content: str) -> float | None:
    """A topic's date, unless `content` is an edit that is not committed yet."""
    history = History(root)
    if blob := history.blobs().get(path):
        with objects.opened(root) as store:
            if store.text(blob, path) == content:
                return history.changed_at().get(path)
    return None


def _found(actor: Actor, draft: Draft, name: str) -> str:
    if path := names.existing(name, set(draft.paths())):
        return path
    draft.root.read(names.file_path(name))  # names the cause, if the file is there but unreadable
    raise not_found(actor.project, draft.root, name, draft.paths())


def not_found(project: Project, root: Root, name: str, paths: Iterable[str]) -> NotFound:
    """The error for a topic that is not among a root's `paths`, saying where it is if it can."""
    roots = project.roots("both")
    for other in roots:
        path = other != root and names.existing(name, other.scan())
        if path and names.kind(path) == "topic":
            return NotFound(
                f"There is no topic {name!r} in {root.scope} memory, but {other.scope} has one.",
                f"Give the scope {other.scope}.",
            )
    return reading.moved(roots, root, name) or reading.missing(name, root.scope, paths)


def _writable(draft: Draft, name: str) -> str:
    """The path to write to. An adopted topic keeps its name even if it is invalid for new ones."""
    path = names.existing(name, set(draft.paths()))
    return path if path and names.kind(path) == "topic" else _new_path(name)


def _new_path(name: str) -> str:
    path = names.topic_path(name)
    if redact(path).kinds:
        raise InvalidInput("The topic's name looks like a secret.", "Choose another name.")
    return path


def _reserved(path: str) -> InvalidInput:
    return InvalidInput(
        f"{path} is not a topic.", "Edit the file, or for the profile run `gitmem profile`."
    )
