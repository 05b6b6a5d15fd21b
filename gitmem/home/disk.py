"""Files that are replaced whole: a reader, or a crash, sees the old one or the new one."""

import json
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress

from gitmem.quick_typing import Any

TEMPORARY_PREFIX = "tmp_"
_NOT_LISTED = (TEMPORARY_PREFIX, ".", "desktop.ini", "Thumbs.db")
_WINDOWS = os.name == "nt"
_TRIES_ON_WINDOWS = 300  # three seconds, which outlasts a hook that is reading the file
_READ_TRIES_ON_WINDOWS = 50


def replace(
    path: str, data: bytes, *, durable: bool = True, via: str | None = None, mode: int = 0o666
) -> None:
    """Write `data` to `path` through a temporary file in the folder `via` (default: its own)."""
    folder = os.path.dirname(path)
    make_folder(folder, durable=durable)
    temporary = os.path.join(via or folder, TEMPORARY_PREFIX + os.urandom(6).hex())
    if _WINDOWS:
        mode |= 0o200  # there, a read-only file can be neither replaced nor deleted
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        rename(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    if durable:
        sync_folder(folder)


def make_folder(path: str, *, durable: bool = True) -> None:
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        if parent != path:
            make_folder(parent, durable=durable)
        os.makedirs(path, exist_ok=True)
        if durable:
            sync_folder(parent)


def sync_folder(path: str) -> None:
    """Make the names in a folder durable. Windows cannot open a folder, and journals them."""
    if os.name != "nt":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        _when_closed(os.unlink, path)


def rename(source: str, target: str) -> None:
    """Move a file or folder. A file at `target` is replaced."""
    _when_closed(os.replace, source, target)


def _when_closed(step: Callable[..., None], *paths: str) -> None:
    """Windows will not replace or delete a file that is open, and readers take no lock.

    Nor will it if the file is read-only, as Git's objects are.
    """
    for _ in range(_TRIES_ON_WINDOWS if _WINDOWS else 0):
        with suppress(PermissionError):
            return step(*paths)
        with suppress(OSError):
            os.chmod(paths[-1], os.stat(paths[-1]).st_mode | 0o200)
        time.sleep(0.01)
    try:
        return step(*paths)
    except PermissionError as error:
        if _WINDOWS:  # its own words are often only "Access is denied"
            error.strerror = "it is open in another program, or access is denied"
        raise


def read(path: str) -> bytes | None:
    """None if there is no such file. Windows refuses to open one while it is being replaced."""
    for _ in range(_READ_TRIES_ON_WINDOWS if _WINDOWS else 0):
        with suppress(PermissionError):
            return _read_once(path)
        time.sleep(0.01)
    return _read_once(path)


def _read_once(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def names(folder: str) -> list[str]:
    """The sorted names in a folder, without temporary, hidden and file managers' files."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith(_NOT_LISTED))
    except (FileNotFoundError, NotADirectoryError):
        return []


def load_json(path: str) -> dict[str, Any]:
    """A state file that gitmem wrote. One that is missing or damaged counts as empty."""
    try:
        value = json.loads(read(path) or b"{}")
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def save_json(path: str, value: dict[str, Any], *, durable: bool = True) -> None:
    # Not escaped to ASCII, so that a purge can find text in state files as it does elsewhere.
    text = json.dumps(value, ensure_ascii=False)
    replace(path, text.encode("utf-8", "replace"), durable=durable, mode=0o600)


def key(text: str) -> str:
    """A short hash of any text, usable as a file name. hashlib is too slow to load in a hook."""
    data = text.encode("utf-8", "replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
