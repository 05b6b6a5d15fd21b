"""Which topics need cues: those with none, then those that changed much since they got some."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitmem.errors import InvalidInput
from gitmem.formats import names, topic
from gitmem.formats.private import without_private
from gitmem.formats.redact import redact
from gitmem.home import disk
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.language.terms import terms
from gitmem.store.history import cue_history

# A topic has changed much if this share of its terms, and this many, came or went.
_CHANGED_SHARE = 0.4
_CHANGED_TERMS = 6
_POSTPONE_SECONDS = 7 * 86400


class Need(NamedTuple):
    """A topic that needs cues. `kept` are the cues that a person or an agent wrote."""

    root: Root
    path: str
    content: str
    kept: tuple[str, ...]


def find(project: Project, limit: int) -> list[Need]:
    """The project and global topics that need cues, the most recently changed first."""
    roots = project.roots("both")
    unchecked = [(root, *each) for root in roots[::-1] for each in _unchecked(root)]
    needs: list[Need] = []
    not_needed = []
    for version in sorted(unchecked, key=lambda each: topic.has_key(each[2], "cues")):
        if len(needs) == limit:
            break
        if need := _need(roots, *version):
            needs.append(need)
        else:
            not_needed.append(version)
    postpone(not_needed)
    return needs


def postpone(versions: Sequence[tuple[Root, str, str]]) -> None:
    """Skip these versions of topics for a week, to save a history lookup or a model call."""
    now = time.time()
    for root in {version[0] for version in versions}:
        own = {_key(path, content): now for at, path, content in versions if at == root}
        disk.save_json(_postponed_path(root), _postponed(root) | own, durable=False)


def visible_text(content: str) -> str:
    """What a model may read of a topic: no cues, private spans or struck lines."""
    return topic.standing(without_private(topic.without_cues(content))).strip()


def _unchecked(root: Root) -> Iterator[tuple[str, str]]:
    waiting = _postponed(root)
    for path, _ in sorted(root.scan().items(), key=lambda each: (-each[1].st_mtime, each[0])):
        with suppress(InvalidInput):  # `status` names a file that cannot be read
            content = root.read(path) if names.kind(path) == "topic" else None
            if content and _key(path, content) not in waiting:
                yield path, content


def _need(roots: Sequence[Root], root: Root, path: str, content: str) -> Need | None:
    cues = topic.parse(content, path).cues
    if topic.has_key(content, "cues") and not cues:
        return None  # `cues: []` says that none are wanted
    described = _described_version(roots, root, path, has_cues=bool(cues))
    if described is None and cues:
        return None  # typed by hand, and not committed yet
    if described is not None and not _changed_much(described, content):
        return None
    # A file with a secret in it differs from its commit, and is left as it was typed.
    if redact(content).kinds or not terms(topic.parse(visible_text(content), path).body):
        return None
    if topic.with_only_cues_changed(content, ["?"]) == content:
        return None
    generated = cue_history.generated(roots, root, path)
    return Need(root, path, content, tuple(cue for cue in cues if cue not in generated))


def _described_version(roots: Sequence[Root], root: Root, path: str, has_cues: bool) -> str | None:
    """The version for which the cues were last set, or deliberately removed."""
    for step in cue_history.steps(roots, root, path):
        if step.added or (step.removed and topic.same_text(step.before, step.after)):
            return step.after
        if step.removed and not has_cues:
            return None  # the cues were removed together with their text, as in a revert
    return None


def _changed_much(old: str, new: str) -> bool:
    before, after = (set(terms(visible_text(side))) for side in (old, new))
    changed = len(before ^ after)
    return changed >= max(_CHANGED_TERMS, _CHANGED_SHARE * len(before | after))


def _postponed(root: Root) -> dict[str, float]:
    since = time.time() - _POSTPONE_SECONDS
    return {key: at for key, at in disk.load_json(_postponed_path(root)).items() if at > since}


def _postponed_path(root: Root) -> str:
    return os.path.join(root.cache_dir, "cues.json")


def _key(path: str, content: str) -> str:
    return names.blob_id(f"{path}\n{content}")
