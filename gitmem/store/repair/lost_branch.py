"""Finding the commit that a damaged branch was at."""

from graphlib import TopologicalSorter

from gitmem.errors import StoreError
from gitmem.formats.redact import redact
from gitmem.home.roots import BRANCH, Root
from gitmem.store.git import locks, objects, raw, refs, repository
from gitmem.store.git.objects import Objects
from gitmem.store.repair import damage

_MOST_COMPARED = 50


def restore(root: Root) -> bool:
    """If the branch names no commit that can be read, move it to the commit most like the files.

    The files stay as they are, so the next transaction commits whatever that commit lacks.
    Returns whether it moved.
    """
    with locks.root_lock(root), objects.opened(root) as store:
        head = root.head()
        is_unreadable = head is not None and _files(store, head) is None
        if not (is_unreadable or repository.is_branch_lost(root)):
            return False
        files = add_files(store)
        differences = {
            commit: len({path for path, _ in committed.items() ^ files.items()})
            for commit in _newest_commits(store)
            if (committed := _files(store, commit)) is not None
        }
        if not differences:
            return False
        # A tie goes to the first, which is the newest.
        nearest = min(differences, key=differences.__getitem__)
        locks.take_git_lock(root, f"{BRANCH}.lock")
        try:
            refs.write(root, BRANCH, nearest)
        finally:
            locks.release_git_lock(root, f"{BRANCH}.lock")
    return True


def add_files(store: Objects) -> dict[str, str]:
    """Add the root's files to `store`, unsaved, and return the blob of each."""
    files = objects.files_on_disk(store.root)
    return {path: store.add_blob(redact(content).text.encode()) for path, content in files}


def _newest_commits(store: Objects) -> list[str]:
    """The commits that could be the branch's, newest first.

    Commits with children count too: `git fetch` or `git stash` can add a child to the branch's tip.
    """
    parents: dict[str, list[str]] = {}
    for name in damage.stored_ids(store.root):
        content = store.read_stored(name)
        if content and content[0] == raw.COMMIT:
            parents[name] = store.parents(name)
    generations: dict[str, int] = {}
    for name in TopologicalSorter(parents).static_order():
        earlier = (generations[parent] for parent in parents.get(name, ()))
        generations[name] = 1 + max(earlier, default=0)
    # By time first, so that a longer history that was abandoned does not crowd out the newest.
    newest = sorted(parents, key=lambda n: (store.commit(n).commit_time, generations[n], n))
    return newest[::-1][:_MOST_COMPARED]


def _files(store: Objects, commit: str) -> dict[str, str] | None:
    try:
        return store.files(commit)
    except StoreError:
        return None
