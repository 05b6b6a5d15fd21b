"""Each root's remote, and what this machine knows of the last sync. No network is used here."""

import io
import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, fields, replace
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from dulwich.config import ConfigFile
from dulwich.refs import Ref, check_ref_format

from gitmem.errors import InvalidInput
from gitmem.formats.redact import redact
from gitmem.formats.text import encode_lenient
from gitmem.home import disk, lock, scopes
from gitmem.home.project import Home, Project
from gitmem.home.roots import BRANCH, Root
from gitmem.store.git import lineage, locks, refs
from gitmem.store.history.cache import History
from gitmem.store.remote import branches


@dataclass(frozen=True)
class Remote:
    """A root's remote. It is stored in the home, so that no project or root can change it."""

    url: str  # as typed, so perhaps with a password: pass it through `shown`
    branch: str
    shared: str = ""  # the newest commit that both sides are known to have
    shared_count: int = 0  # the commits up to `shared`; used after a purge has changed its id
    behind: int = 0
    synced_at: float = 0.0
    repeat_purge: bool = False
    only_pulled: bool = False  # nothing has been pushed yet
    inherited: bool = False  # the machine's default remote, and not the project's own
    origin_branch: str = ""  # `branches.from_origin` at the time an inherited branch was chosen
    unannounced: bool = False  # a background sync chose it, so a session has to tell the user

    @property
    def shown(self) -> str:
        return f"{shown(self.url)} ({self.branch})"

    def is_same(self, other: "Remote | None") -> bool:
        return other is not None and (self.url, self.branch) == (other.url, other.branch)


@dataclass(frozen=True)
class SyncState:
    """How a root compares with its remote, as of the last sync."""

    url: str
    branch: str
    ahead: int
    behind: int
    synced_at: float
    repeat_purge: bool = False


def state(project: Project, root: Root) -> SyncState | None:
    """None for a root that is not synced."""
    remote = load(project.home, root)
    # Naming a branch for a folder with no memory would make it a known project.
    if remote or os.path.isdir(root.dir):
        with suppress(InvalidInput):  # unreadable settings, which `status` reports
            remote = current(project, root, default_url(project.home))
    if remote is None:
        return None
    ahead = 0
    if root.head() != remote.shared:
        parents = History(root).parents()
        shared = remote.shared_count
        if remote.shared in parents:
            shared = len(lineage.ancestors(parents.__getitem__, [remote.shared]))
        ahead = max(0, len(parents) - shared)
    url = shown(remote.url)
    return SyncState(
        url, remote.branch, ahead, remote.behind, remote.synced_at, remote.repeat_purge
    )


def place(home: Home, root: Root, ending: str) -> str:
    key = f"{root.key}-{root.scope}" if root.owner else root.scope
    return home.state("remotes", key + ending)


def locked(
    home: Home, root: Root, progress: Callable[[str], None] | None = None
) -> AbstractContextManager[None]:
    """The lock for syncing or purging a root. Take it before the packs' lock and the root's."""
    home.prepare()
    disk.make_folder(os.path.dirname(path := place(home, root, ".lock")))
    busy = f"{root.dir} is still being synced or purged."
    return lock.held(path, locks.LONG_WAIT_SECONDS, busy, progress)


def load(home: Home, root: Root) -> Remote | None:
    saved = disk.load_json(place(home, root, ".json"))
    known = {field.name: saved[field.name] for field in fields(Remote) if field.name in saved}
    return Remote(**known) if known.keys() >= {"url", "branch"} else None


def save(home: Home, root: Root, remote: Remote) -> None:
    disk.save_json(place(home, root, ".json"), asdict(remote))


def default_url(home: Home) -> str:
    """The remote of `sync URL --scope all`, for projects with none of their own; else empty."""
    return str(disk.load_json(home.state("remotes", "default.json")).get("url", ""))


def save_default(home: Home, url: str) -> None:
    disk.save_json(home.state("remotes", "default.json"), {"url": url, "shown": shown(url)})


def current(project: Project, root: Root, default: str) -> Remote | None:
    """The remote that one of this project's roots syncs with now."""
    saved = load(project.home, root)
    return saved if saved and not saved.inherited else inherited(project, root, default)


def is_synced(home: Home, root: Root) -> bool:
    """Whether a root has a remote, or will be sent to the default one."""
    if load(home, root):
        return True
    default = default_url(home)
    return bool(default and root.owner and inherited(Project(root.owner, home), root, default))


def inherited(project: Project, root: Root, default: str) -> Remote | None:
    """Where a root goes on the default remote. None if that does not cover it."""
    if not default or not root.owner:
        return None
    settings = project.settings
    if not settings.enabled or (root.holds_conversations and not settings.sync_archive):
        return None
    saved = load(project.home, root)
    other_scope = next(scope for scope in scopes.PROJECT_ROOTS if scope != root.scope)
    other = load(project.home, root._replace(scope=other_scope))
    if saved and not saved.inherited:
        return None
    is_elsewhere = other and not other.inherited and other.url != default
    # Notes already on the default remote stay there when the archive gets a remote of its own.
    if is_elsewhere and not (root.holds_notes and saved):
        return None
    origin_branch = branches.from_origin(root)
    branch = origin_branch or branches.local(project, root.scope)
    if saved and _keeps_branch(root, saved, origin_branch):
        branch = saved.branch
    if root.holds_conversations and (notes := current(project, project.root("project"), default)):
        branch = branches.counterpart(notes.branch, "archive") or branch
    remote = Remote(default, branch, inherited=True, origin_branch=origin_branch)
    if saved and remote.is_same(saved):
        return replace(saved, origin_branch=origin_branch)
    return remote


def _keeps_branch(root: Root, saved: Remote, origin_branch: str) -> bool:
    if saved.origin_branch == origin_branch:
        return True
    if not saved.origin_branch:
        return False  # it has gained an origin, and its clones will look under that name
    # Either the repository was renamed, or another one now lies in this folder.
    return bool(root.head()) and saved.shared in History(root).parents()


def is_withheld(home: Home, root: Root) -> bool:
    return os.path.exists(place(home, root, ".withheld"))


def release(home: Home, root: Root) -> None:
    disk.remove(place(home, root, ".withheld"))


def checked_url(given: str) -> str:
    """An absolute path, or a URL that Git cannot mistake for an option or a command."""
    url = given.strip()
    if not url or not url.isprintable() or re.match(r"(\w+://)?([^/]*@)?-|(ext|fd)::", url, re.I):
        raise InvalidInput(
            f"{shown(url)!r} is not the address of a Git repository.",
            "Give a path, or an SSH or HTTPS URL.",
        )
    if url.lower().startswith("file://"):
        return url2pathname(urlsplit(url).path)
    # Git's own rule: a colon before the first slash makes it `host:path`.
    is_remote = re.match(r"[^/\\]+:", url) and not os.path.splitdrive(url)[0]
    return url if is_remote else os.path.abspath(os.path.expanduser(url))


def checked_branch(given: str) -> str:
    branch = given.strip().removeprefix("refs/heads/")
    ref = Ref(encode_lenient(f"refs/heads/{branch}"))
    if branch[:1] in "-" or branch == "HEAD" or "//" in branch or not check_ref_format(ref):
        raise InvalidInput(f"{given!r} cannot name a Git branch.", "Choose another name.")
    return branch


def shown(url: str) -> str:
    """The URL without credentials. An HTTP user name may be a token, so only SSH's is kept."""
    if found := re.match(r"([^/]*://)(.*)@(.*)", url):
        scheme, user, rest = found.groups()
        if not re.match(r"[^:@/]*(:\d+)?/", user):  # else the @ is in the path
            url = scheme + (f"{user.partition(':')[0]}@" if "ssh" in scheme.lower() else "") + rest
    return url.partition("?")[0] if "://" in url else url


def without_credentials(message: str, url: str) -> str:
    """A message from Git or a server about `url`, made safe to show and log."""
    message = re.sub(
        r"[a-z]+://[^\s']+", lambda found: shown(found[0]), message.replace(url, shown(url))
    )
    if found := re.match(r"[^/]*://([^:]*:)?(.+)@", url):
        for secret in {found[2], unquote(found[2])} if found[2] not in shown(url) else ():
            message = message.replace(secret, "[REDACTED]")
    return redact(message).text


def mirror(root: Root, remote: Remote) -> None:
    """Configure the remote as `origin`, for plain Git. gitmem never reads it back."""
    path = os.path.join(root.git_dir, "config")
    before = disk.read(path) or b""
    tracking = f"refs/remotes/origin/{remote.branch}"
    wanted = {
        ("remote", "origin", "url"): shown(remote.url),
        ("remote", "origin", "fetch"): f"+refs/heads/{remote.branch}:{tracking}",
        ("remote", "origin", "push"): f"{BRANCH}:refs/heads/{remote.branch}",
        ("branch", "main", "remote"): "origin",
        ("branch", "main", "merge"): f"refs/heads/{remote.branch}",
    }
    with suppress(ValueError, OSError):  # a failure here must not stop a sync
        # Settings from an included file must not be copied into the one that includes it.
        config = ConfigFile.from_file(io.BytesIO(before), expand_includes=False)
        was, now = io.BytesIO(), io.BytesIO()
        config.write_to_file(was)
        for (section, name, key), value in wanted.items():
            config.set((section, name), key, os.fsencode(value))
        config.write_to_file(now)
        if now.getvalue() != was.getvalue():
            disk.replace(path, now.getvalue())
        if remote.shared:
            refs.write(root, tracking, remote.shared)
