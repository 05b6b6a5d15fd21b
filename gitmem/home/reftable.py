"""HEAD in a repository whose refs are stored as reftables. Hooks cannot afford a Git library."""

import os
from contextlib import suppress

from gitmem.home import disk

# The record type of a symbolic ref. Types 0 to 2 hold that many object ids.
_SYMBOLIC = 3
_FIRST_BLOCK_BYTES = 1 << 16


def head(git_dir: str) -> str:
    """The ref that HEAD names; "" if it is detached or the tables cannot be read."""
    folder = os.path.join(git_dir, "reftable")
    tables = os.fsdecode(disk.read(os.path.join(folder, "tables.list")) or b"").split()
    # Git may be compacting the tables, which removes some of them.
    with suppress(OSError, IndexError):
        for name in reversed(tables):
            with open(os.path.join(folder, os.path.basename(name)), "rb") as file:
                if (target := _head_in(file.read(_FIRST_BLOCK_BYTES))) is not None:
                    return os.fsdecode(target)
    return ""


def _head_in(table: bytes) -> bytes | None:
    """HEAD's target, or None if the table has no record of it. Names are sorted, so it is early."""
    block = 24 if table[4] == 1 else 28
    id_bytes = 32 if table[24:block] == b"s256" else 20
    if table[block : block + 1] != b"r":
        return None
    # The records are followed by offsets of three bytes each, and then by their number.
    end = int.from_bytes(table[block + 1 : block + 4]) - 2
    end -= 3 * int.from_bytes(table[end : end + 2])
    at, name = block + 4, b""
    while at < end and name < b"HEAD":
        shared, at = _number(table, at)
        packed, at = _number(table, at)
        length, kind = divmod(packed, 8)
        name = name[:shared] + table[at : at + length]
        _, at = _number(table, at + length)
        size, at = _number(table, at) if kind == _SYMBOLIC else (kind * id_bytes, at)
        if name == b"HEAD":
            return table[at : at + size] if kind == _SYMBOLIC else b""
        at += size
    return None


def _number(table: bytes, at: int) -> tuple[int, int]:
    """A number of variable length, and the position after it."""
    value = table[at] & 0x7F
    while table[at] & 0x80:
        at += 1
        value = (value + 1) << 7 | table[at] & 0x7F
    return value, at + 1
