"""Which project a working directory belongs to. Reads `.git` itself: no program, no GIT_DIR."""

import os
from collections.abc import Callable, Iterator

from gitmem.home import disk, scopes

# By scope, the name of a root's folder: in a project's `.dsh`, or in its folder in the home.
ROOT_FOLDERS = {
    name: os.path.basename(scopes.BY_NAME[name].folder) for name in scopes.PROJECT_ROOTS
}


def root_dir(project_dir: str, scope: str) -> str:
    return os.path.join(project_dir, *scopes.BY_NAME[scope].folder.split("/"))


def find_project(
    start: str, global_dir: str, has_home_root: Callable[[str, str], bool]
) -> tuple[str, str]:
    """The project's folder, and its place in the checkout that holds `start`.

    They differ in a linked worktree. Inside the global root, which has no owner, both are the root.
    `has_home_root` is given a folder, and its path in its checkout or "".
    """
    for folder in upward(start):
        parent, name = os.path.split(folder)
        if os.path.basename(parent) == ".dsh" and name in ROOT_FOLDERS.values():
            return os.path.dirname(parent), os.path.dirname(parent)
        if folder == global_dir:
            return folder, folder

    def has_root(folder: str) -> bool:
        return os.path.realpath(root_dir(folder, "project")) != global_dir and any(
            os.path.isdir(root_dir(folder, scope)) for scope in ROOT_FOLDERS
        )

    if top := top_level(start):
        main = _main_checkout(top)
        for folder in upward(os.path.normpath(os.path.join(main, os.path.relpath(start, top)))):
            inner = os.path.relpath(folder, main)
            if folder == main or has_root(folder) or has_home_root(folder, inner):
                return folder, os.path.normpath(os.path.join(top, inner))
    above_home = set(upward(_user_home()))
    for folder in upward(start):
        if folder in above_home:
            break
        if has_root(folder) and _same_owner(root_dir(folder, "project"), start):
            return folder, folder
        if has_home_root(folder, ""):
            return folder, folder
    return start, start


def top_level(start: str) -> str | None:
    """The checkout that holds a folder. One at the user's home is ignored: it holds dotfiles."""
    home = _user_home()
    for folder in upward(start):
        if folder == home:
            break
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
    return None


def common_dir(top: str) -> str:
    """The Git folder that a checkout shares with its linked worktrees."""
    own = own_git_dir(top)
    return os.path.realpath(os.path.join(own, _read(os.path.join(own, "commondir"))))


def worktrees(top: str) -> list[str]:
    """The linked worktrees of a checkout's repository."""
    folder = os.path.join(common_dir(top), "worktrees")
    records = (os.path.join(folder, name) for name in disk.names(folder))
    markers = ((record, _read(os.path.join(record, "gitdir"))) for record in records)
    return [os.path.realpath(os.path.join(at, os.path.dirname(it))) for at, it in markers if it]


def own_git_dir(top: str) -> str:
    marker = os.path.join(top, ".git")
    if os.path.isdir(marker):
        return os.path.realpath(marker)
    return os.path.realpath(os.path.join(top, _read(marker).removeprefix("gitdir:").strip()))


def _main_checkout(top: str) -> str:
    common = common_dir(top)
    if common == own_git_dir(top):
        return top
    for line in _read(os.path.join(common, "config")).splitlines():
        name, _, value = line.partition("=")
        if name.strip() == "worktree":  # set in a submodule
            return os.path.realpath(os.path.join(common, value.strip().strip('"')))
    parent = os.path.dirname(common)
    # A bare repository has no main checkout, so the repository itself is the project.
    beside = os.path.exists(os.path.join(parent, ".git")) and own_git_dir(parent) == common
    return parent if beside else common


def _same_owner(root: str, start: str) -> bool:
    """Someone else's root in a shared folder, such as /tmp, must not reach this user's prompts."""
    try:
        owner = os.stat(os.path.dirname(root)).st_uid
        return owner in (os.stat(start).st_uid, os.stat(_user_home()).st_uid)
    except OSError:
        return False


def _read(path: str) -> str:
    return os.fsdecode(disk.read(path) or b"").strip()


def _user_home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def upward(folder: str) -> Iterator[str]:
    while True:
        yield folder
        folder, name = os.path.split(folder)
        if not name:
            return
