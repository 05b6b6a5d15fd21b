"""Reading from Git what the history cache stores about each commit."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from dulwich.objects import Commit

from gitmem.formats import text, topic
from gitmem.home import progress
from gitmem.home.roots import Root
from gitmem.store.git import lineage, objects
from gitmem.store.history import message

Blobs = Mapping[str, tuple[str | None, str | None]]  # path: its blob before and after


class Record:
    """A commit, with its message parsed and the Markdown files that it changed."""

    def __init__(self, commit: Commit, parents: Sequence[str], blobs: Blobs) -> None:
        self.subject, self.trailers = message.parse(text.decode_lenient(commit.message))
        values = dict(self.trailers)
        self.id = commit.id.decode()
        self.parents = tuple(parents)
        self.time: int = commit.author_time
        self.author = text.decode_lenient(commit.author)
        self.reverts = tuple(value for key, value in self.trailers if key == "Reverts")
        plain_git_op = "revert" if self.reverts else "merge" if len(parents) > 1 else "edit"
        self.op = values.get("Op") or plain_git_op
        self.change = values.get("Change") or self.id
        self.harness = values.get("Harness", "")
        self.session = values.get("Session", "")
        self.model = values.get("Model", "")
        self.origin = values.get("Origin", "")
        self.code = [value for key, value in self.trailers if key == "Code"]
        self.blobs = {path: blobs[path] for path in blobs if _is_cached(path)}
        # For a merge: the blob of each file that it took unchanged from one side only.
        self.taken: dict[str, str | None] = {}
        # For a merge: for each changed topic, the parents' blobs that differ from it only in cues.
        self.same_text: dict[str, list[str]] = {}


def records_after(
    root: Root, head: str, known: Callable[[str], bool], limit: int | None = None
) -> Iterator[Record]:
    """The commits up to `head` that are not `known`, oldest first. Busy if over `limit`."""
    with objects.opened(root) as store:
        commits = lineage.oldest_first(store, head, known, limit)
        for commit in progress.counted("Reading commits", commits):
            parents = store.parents(commit)
            compared: Sequence[str | None] = parents or [None]
            sides = [store.changes(parent, commit) for parent in compared]
            # As in `git log`, a merge changes only the files that differ from every parent.
            blobs = {p: pair for p, pair in sides[0].items() if all(p in side for side in sides)}
            record = Record(store.commit(commit), parents, blobs)
            record.taken = {
                path: new
                for side in sides
                for path, (_, new) in side.items()
                if path not in blobs and _is_cached(path)
            }
            if len(parents) > 1 and root.holds_notes:
                record.same_text = {path: _same_text(store, path, sides) for path in record.blobs}
            yield record


def _same_text(store: objects.Objects, path: str, sides: Sequence[Blobs]) -> list[str]:
    read = store.lenient_text
    changes = (side[path] for side in sides)
    return [old for old, new in changes if old and topic.same_text(read(old), new and read(new))]


def _is_cached(path: str) -> bool:
    """Only Markdown. Plain Git can also commit a name that is not UTF-8, which SQLite refuses."""
    return path.endswith(".md") and text.well_formed(path) == path
