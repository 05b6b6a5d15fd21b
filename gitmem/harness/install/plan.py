"""The interface of an installer: a module that plans edits to a harness's files and checks them.

Installers only plan. Applying is done here, so `--dry-run` and the report are the same
for every harness, and a file that cannot be parsed stops the install before any write.
"""

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from gitmem.errors import Conflict, InvalidInput
from gitmem.home import disk
from gitmem.home.queue import PYTHON_FLAGS


@dataclass(frozen=True)
class Edit:
    """One file's content before and after. None means that there is no file."""

    path: Path
    old: bytes | None
    new: bytes | None
    what: str = ""  # what gitmem keeps in the file; if empty, the report omits the edit
    record: "Edit | None" = None  # the edit of the side file that uninstall reads


@dataclass(frozen=True)
class Plan:
    """All that installing or uninstalling would do for one harness."""

    edits: Sequence[Edit] = ()
    notes: Sequence[str] = ()
    """Steps left to the user, and warnings."""
    prune: Sequence[Path] = ()
    """Folders of ours, removed in this order if the edits leave them empty."""

    @property
    def changes(self) -> list[Edit]:
        edits = (each for edit in self.edits for each in (edit, edit.record))
        return [edit for edit in edits if edit and edit.old != edit.new]


@dataclass(frozen=True)
class Finding:
    """One result of `gitmem doctor`. It is a problem if `mend`, the advice, is not empty."""

    subject: str
    detail: str
    mend: str = ""
    fix: Callable[[], object] | None = None
    """What `--fix` runs; only for repairs that can lose nothing."""
    is_note: bool = False
    """Worth knowing, but neither a problem nor a check that passed."""

    def __str__(self) -> str:
        return f"{self.detail} {self.mend}".strip()


class Installer(Protocol):
    """The functions of each adapter's `installer` module. `home` is gitmem's HOME_DIR."""

    def present(self) -> bool:
        """Whether the harness is on this machine."""

    def install(self, home: Path) -> Plan:
        """Plan the installation. Raises InvalidInput for a file that cannot be parsed."""

    def uninstall(self) -> Plan:
        """Plan the removal of our entries. A plan with changes means gitmem is installed."""

    def check(self, home: Path, folder: Path) -> list[Finding]:
        """Try the installed commands, for a session in `folder`. Called only if installed."""


def command(home: Path, *args: str) -> list[str]:
    """The absolute command by which a harness starts gitmem."""
    home_option = [] if home == Path.home() / ".dsh" else ["--home", str(home)]
    return [sys.executable, *PYTHON_FLAGS, "-m", "gitmem", *home_option, *args]


def read(path: Path) -> bytes | None:
    """A harness's file, or None if there is none."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", "Fix that first.") from error


def apply(plan: Plan) -> None:
    """Make a plan's changes, replacing each file atomically."""
    for edit in plan.changes:
        if read(edit.path) != edit.old:
            raise Conflict(f"{edit.path} changed meanwhile.", "Run the command again.")
        if edit.old is not None and not os.access(edit.path, os.W_OK):
            raise InvalidInput(f"{edit.path} is read-only.", "Make it writable first.")
    for edit in plan.changes:
        try:
            _replace(edit.path, edit.new)
        except OSError as error:
            cause = f"Cannot write {edit.path}: {error.strerror}."
            raise InvalidInput(cause, "Make it writable and run the command again.") from error
    for folder in plan.prune:
        with contextlib.suppress(OSError):
            folder.rmdir()


def _replace(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink()
        return
    # Dotfiles are often links into a repository: the link stays, and its target changes.
    target = path.resolve()
    # A new file is private, because harnesses later store logins in some of these files.
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
    disk.replace(str(target), content, mode=mode)
    target.chmod(mode)  # the umask may have cleared some bits
