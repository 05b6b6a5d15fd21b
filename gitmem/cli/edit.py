"""The command that opens a topic in the user's editor."""

import tempfile

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.errors import GitmemError, InvalidInput
from gitmem.formats import names, text
from gitmem.formats.merge.topics import merge_edit
from gitmem.home import scopes
from gitmem.memory import Memory
from gitmem.store.history.changes import Change
from gitmem.store.write import sharing


@command("edit caching", "edit style --scope global")
@options.topic()
@options.scope("Where it is. Default: project, then global.", *scopes.ALL_NOTES)
def edit(topic: str, scope: str | None) -> None:
    """Open a topic, or a new one, in $VISUAL or $EDITOR."""
    store = memory()
    scope, before = _current(store, topic, scope)
    # As bytes, since click would change a text's line ends.
    typed = click.edit(before.encode(), extension=".md", require_save=False) or b""
    if typed == before.encode():
        output.changed(Change())
        return
    try:
        change = _save(store, topic, scope, before, text.decode(typed, "The edited text"))
    except GitmemError as error:
        if not typed.strip():
            raise
        with tempfile.NamedTemporaryFile(prefix="gitmem-", suffix=".md", delete=False) as file:
            file.write(typed)
        raise GitmemError(str(error), f"Your text is kept in {file.name}.") from error
    output.changed(change)


def _save(store: Memory, topic: str, scope: str, before: str, edited: str) -> Change:
    """Save the edit where the topic is now, merged with what was written meanwhile."""
    if before and edited.strip():
        scope, topic = store.locate(topic, scope)
        now = _current(store, topic, scope)[1]
        merged, overlaps = merge_edit(before, now or None, edited)
        if not overlaps:
            before, edited = now, merged
    return store.write(topic, edited, scope, expect=before)


def _current(store: Memory, topic: str, scope: str | None) -> tuple[str, str]:
    """The topic's scope and text. A name that cannot be saved is refused before any typing."""
    for each in [scope] if scope else ["project", "global"]:
        if path := names.existing(topic, store.project.root(each).scan()):
            if names.kind(path) != "topic":
                raise InvalidInput(f"{path} is not a topic.", f"Edit it in {store.path(each)}.")
            return each, store.read(topic, each)
    sharing.refuse_team_note(store.project, topic)
    names.topic_path(topic)
    return scope or "project", ""
