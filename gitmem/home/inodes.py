"""Recognising a renamed folder by its inode, without leaving anything in it."""

import os
import sys
from contextlib import suppress

from gitmem.home import disk

# From statx(2): the working directory, the flag that asks for the birth time, and the layout.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_BYTES = 256
_BTIME_OFFSET = 80


def note(home_dir: str, folder: str) -> None:
    with suppress(OSError):
        status = os.stat(folder)
        facts = {"dir": folder, "modified": status.st_mtime_ns, "changed": status.st_ctime_ns}
        if disk.load_json(path := _path(home_dir, status)) != facts:
            disk.save_json(path, facts, durable=False)


def earlier_path(home_dir: str, folder: str) -> str:
    """The folder's path when it was last noted; "" if it has not been renamed since."""
    try:
        status = os.stat(folder)
        noted = disk.load_json(_path(home_dir, status))
    except OSError:
        return ""
    if noted.get("dir", folder) == folder:
        return ""
    # A deleted folder's inode is soon given to a new one, which is born after the note was made.
    is_same = status.st_mtime_ns == noted["modified"] or 0 < _birth_ns(folder) <= noted["changed"]
    return str(noted["dir"]) if is_same else ""


def _path(home_dir: str, status: os.stat_result) -> str:
    return os.path.join(home_dir, "gitmem", "inodes", f"{status.st_dev}-{status.st_ino}.json")


def _birth_ns(folder: str) -> int:
    """When a folder was created; 0 where the system does not say."""
    if sys.platform == "linux":
        import ctypes
        import struct

        # Python's `stat` has no birth time on Linux.
        statx = getattr(ctypes.CDLL(None), "statx", None)
        result = ctypes.create_string_buffer(_STATX_BYTES)
        if not statx or statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, result):
            return 0
        seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
        is_known = struct.unpack_from("I", result)[0] & _STATX_BTIME
        return int(seconds * 10**9 + nanoseconds) if is_known else 0
    if sys.platform == "win32":
        return os.stat(folder).st_ctime_ns  # there, this is the time of creation
    # Less a microsecond, since a float may have been rounded up.
    return int(getattr(os.stat(folder), "st_birthtime", 0) * 10**9) - 1000
