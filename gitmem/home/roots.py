"""A root as readers see it: a folder of Markdown, with no lock taken and no Git library loaded."""

import os
import stat
import sys
import unicodedata
from collections.abc import Iterator

from gitmem.errors import InvalidInput
from gitmem.formats import names, text
from gitmem.home import disk, scopes
from gitmem.quick_typing import NamedTuple

BRANCH = "refs/heads/main"
MAX_FILE_BYTES = 64 << 20
# For indexes and daily logs, which are read a line at a time; topics have a limit of their own.
_MAX_LIST_BYTES = 8 << 20
_MACOS = sys.platform == "darwin"


def spelled(listed: str) -> str:
    """A listed file name as Git stores it. macOS lists NFC or NFD, and opens either."""
    return unicodedata.normalize("NFC", listed) if _MACOS else listed


class Root(NamedTuple):
    scope: str
    dir: str
    cache_dir: str
    owner: str = ""  # the project's folder; the global root has none
    key: str = ""  # names the project's remotes and caches; clones that share a root share it
    home: str = ""  # the home that records where a project's root lies
    in_home: bool = False  # whether a project's root lies there, and not in its `.dsh`

    @property
    def holds_notes(self) -> bool:
        return self.scope in scopes.ALL_NOTES

    @property
    def holds_conversations(self) -> bool:
        return self.scope in scopes.CONVERSATIONS

    @property
    def is_global(self) -> bool:
        return not scopes.BY_NAME[self.scope].of_project

    @property
    def is_team(self) -> bool:
        """Whether the project's own repository tracks this folder, and gitmem only reads it."""
        return not scopes.BY_NAME[self.scope].writable

    @property
    def git_dir(self) -> str:
        return os.path.join(self.dir, ".git")

    @property
    def state_dir(self) -> str:
        """The folder in `.git` for gitmem's locks, state and temporary files."""
        return os.path.join(self.git_dir, "gitmem")

    @property
    def pending_path(self) -> str:
        return os.path.join(self.git_dir, "gitmem", "pending")

    def head(self) -> str | None:
        """The commit that the branch is at; None before the first write."""
        if self.is_team:
            return None
        if (loose := disk.read(os.path.join(self.git_dir, BRANCH))) is not None:
            return _commit_id(loose.decode("ascii", "replace").strip())
        packed = disk.read(os.path.join(self.git_dir, "packed-refs")) or b""
        for line in packed.decode("ascii", "replace").splitlines():
            if line.endswith(" " + BRANCH):
                return _commit_id(line.split()[0])
        return None

    def shallow(self) -> list[str]:
        """The commits whose parents a shallow clone left out."""
        return os.fsdecode(disk.read(os.path.join(self.git_dir, "shallow")) or b"").split()

    def unfinished(self) -> bool:
        """Whether a transaction is under way or was killed, so that files may lag the branch."""
        return not self.is_team and os.path.exists(self.pending_path)

    def max_bytes(self, path: str) -> int:
        if self.holds_conversations:
            return MAX_FILE_BYTES
        from gitmem.formats import topic  # the prompt hook usually reads no file

        is_topic = self.is_team or names.kind(path) in ("topic", "conflict")
        return topic.MAX_BYTES if is_topic else _MAX_LIST_BYTES

    def scan(self, ending: str = ".md") -> dict[str, os.stat_result]:
        """Every `*.md` by its path. Links are listed but not followed, so `read` reports them."""
        return dict(self.walk(ending))

    def walk(self, ending: str = ".md") -> Iterator[tuple[str, os.stat_result]]:
        """What `scan` finds, one at a time."""
        folders = [""]
        while folders:
            prefix = folders.pop()
            try:
                for entry in _entries(os.path.join(self.dir, prefix)):
                    if entry.is_dir(follow_symlinks=False):
                        if entry.name != ".git":
                            folders.append(f"{prefix}{entry.name}/")
                    elif entry.name.endswith(ending):
                        try:
                            yield spelled(prefix + entry.name), entry.stat(follow_symlinks=False)
                        except FileNotFoundError:
                            continue
            except (FileNotFoundError, NotADirectoryError):
                continue
            except PermissionError:
                if not prefix:
                    raise

    def parts(self, path: str) -> list[str]:
        """The files of the conversation that `path` is a part of, first to last."""
        from gitmem.formats import parts

        name = parts.split(path)[0]
        alike = (
            f"{month}/{file}"
            for month in disk.names(self.dir)
            for file in disk.names(os.path.join(self.dir, month))
            if file.startswith(name) and file.endswith(".md")
        )
        return parts.grouped({path, *alike})[name]

    def locate(self, path: str) -> str:
        """Where a file of this root lies on disk. Refuses a path that leaves it or has a link."""
        if reason := names.unsafe(path):
            raise InvalidInput(f"{path!r} cannot be used: {reason}.", "Rename it.")
        place = self.dir
        for part in path.split("/"):
            place = os.path.join(place, part)
            if os.path.islink(place):
                raise InvalidInput(
                    f"{path} is reached through a symbolic link, which gitmem does not follow.",
                    "Put the file itself there.",
                )
        return place

    def read(self, path: str) -> str | None:
        """A file's text as it is on disk, secrets included; None if there is none."""
        place = self.locate(path)
        try:
            status = os.stat(place)
            if stat.S_ISDIR(status.st_mode):
                return None
            if not stat.S_ISREG(status.st_mode):
                raise InvalidInput(f"{path} is not a regular file.", "Move it away.")
            if status.st_size > (limit := self.max_bytes(path)):
                raise InvalidInput(f"{path} is over the limit of {limit >> 20} MiB.", "Split it.")
            data = disk.read(place)
            return None if data is None else text.decode(data, path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise InvalidInput(
                f"{path} cannot be read: {error.strerror}.", "Check its name and permissions."
            ) from error


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    """Scans a descriptor where possible, so that each `stat` need not resolve the path again."""
    if sys.platform == "win32":
        yield from list(os.scandir(folder))
    else:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as entries:
                yield from entries
        finally:
            os.close(descriptor)


def _commit_id(value: str) -> str | None:
    """None for a SHA-256 id or a damaged branch. Such a root can be read but not written."""
    return value if len(value) == 40 and not value.strip("0123456789abcdef") else None
