"""Refs in a repository that stores them as reftables. Hooks cannot afford a Git library."""

import mmap
import os
from collections.abc import Iterator
from contextlib import suppress

from gitmem.home import disk

# The record type of a symbolic ref. Types 0 to 2 hold that many object ids.
_SYMBOLIC = 3


def ref(git_dir: str, name: str) -> str:
    """The commit or the ref that a ref names; "" if there is none or the tables cannot be read."""
    folder = os.path.join(git_dir, "reftable")
    tables = os.fsdecode(disk.read(os.path.join(folder, "tables.list")) or b"").split()
    # Git may be compacting the tables, which removes some of them.
    with suppress(OSError, IndexError, ValueError):
        for table in reversed(tables):
            with (
                open(os.path.join(folder, os.path.basename(table)), "rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
            ):
                if (value := _value_in(content, os.fsencode(name))) is not None:
                    return value
    return ""


def _value_in(table: mmap.mmap, wanted: bytes) -> str | None:
    """None if the table has no record of the ref, and "" if it records its deletion."""
    start = 24 if table[4] == 1 else 28
    id_bytes = 32 if table[24:start] == b"s256" else 20
    block_bytes = int.from_bytes(table[5:8])
    # The first block includes the file's header. Names are sorted, so one block can have the ref.
    base, chosen = 0, (0, 0)
    while table[start : start + 1] == b"r":
        end = base + int.from_bytes(table[start + 1 : start + 4])
        if end <= start or end > len(table):
            raise ValueError("the table is damaged")
        # The records are followed by offsets of three bytes each, and then by their number.
        records = start + 4, end - 2 - 3 * int.from_bytes(table[end - 2 : end])
        if next(_records(table, *records, id_bytes), (b"", ""))[0] > wanted:
            break
        chosen = records
        base = start = base + block_bytes if table[end] == 0 and block_bytes else end
    return dict(_records(table, *chosen, id_bytes)).get(wanted)


def _records(table: mmap.mmap, at: int, end: int, id_bytes: int) -> Iterator[tuple[bytes, str]]:
    name = b""
    while at < end:
        shared, at = _number(table, at)
        packed, at = _number(table, at)
        length, kind = divmod(packed, 8)
        name = name[:shared] + table[at : at + length]
        _, at = _number(table, at + length)
        size, at = _number(table, at) if kind == _SYMBOLIC else (kind * id_bytes, at)
        value = table[at : at + size]
        yield name, os.fsdecode(value) if kind == _SYMBOLIC else value[:id_bytes].hex()
        at += size


def _number(table: mmap.mmap, at: int) -> tuple[int, int]:
    """A number of variable length, and the position after it."""
    value = table[at] & 0x7F
    while table[at] & 0x80:
        at += 1
        value = (value + 1) << 7 | table[at] & 0x7F
    return value, at + 1
