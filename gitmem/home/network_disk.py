"""Whether a folder is on a disk that other machines may use too."""

import os
import sys

# Anything through FUSE counts too, since most of it is remote and a false match costs little.
_LINUX_TYPES = (
    *("nfs", "cifs", "smb", "afs", "ceph", "lustre", "gpfs", "beegfs", "gfs2", "ocfs2", "panfs"),
    *("9p", "drvfs", "virtiofs", "vboxsf", "prl_fs", "vmhgfs", "wekafs", "fuse"),
)
_DRIVE_REMOTE = 4


def holds(folder: str) -> bool:
    """False where the system does not say."""
    folder = os.path.realpath(folder)
    try:
        if sys.platform == "win32":
            import ctypes

            drive = os.path.splitdrive(folder)[0] + "\\"
            return bool(ctypes.windll.kernel32.GetDriveTypeW(drive) == _DRIVE_REMOTE)
        if sys.platform == "darwin":
            import subprocess

            listed = subprocess.run(["/bin/df", "-P", "-l", folder], capture_output=True).stdout
            return len(listed.splitlines()) < 2  # with -l, only a local disk is listed
        with open("/proc/self/mounts", "rb") as mounts:
            return linux_type(folder, mounts.read()).startswith(_LINUX_TYPES)
    except OSError:
        return False


def linux_type(folder: str, mounts: bytes) -> str:
    """The type of the innermost mount that holds a folder, from a table like `/proc/mounts`."""
    path = os.fsencode(folder).rstrip(b"/") + b"/"
    for char in b"\\ \t\n":
        path = path.replace(bytes([char]), b"\\%03o" % char)
    longest, found = 0, b""
    for line in mounts.splitlines():
        _, place, kind, *_ = line.split(b" ")
        if path.startswith(place.rstrip(b"/") + b"/") and len(place) >= longest:
            longest, found = len(place), kind
    return os.fsdecode(found)
