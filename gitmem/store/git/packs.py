"""The files that hold a root's objects: listing, locking and deleting them, and writing a pack."""

import hashlib
import io
import os
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from dulwich.object_format import SHA1
from dulwich.pack import (
    OFS_DELTA,
    apply_delta,
    load_pack_index,
    pack_object_header,
    write_pack_index_v2,
)

from gitmem.errors import StoreError
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.store.git import advice, locks, raw, repository
from gitmem.store.git.deltas import delta

_OURS = "pack-gitmem-"
_TEMPORARY = "tmp_gitmem_"
# Every 32nd version is a delta on the 32nd before it, and so on up, which keeps chains short.
_STRIDES = (1, 32, 32**2, 32**3)
_MAX_DELTA_RATIO = 0.7  # of the object's size; a larger delta is not worth storing


class Pack(NamedTuple):
    path: str  # without an extension
    size: int
    objects: int

    @property
    def ours(self) -> bool:
        """Whether gitmem wrote it with deltas. Any other pack may have no deltas."""
        return os.path.basename(self.path).startswith(_OURS)

    def ids(self) -> set[str]:
        with closing(load_pack_index(f"{self.path}.idx", SHA1)) as index:
            return {name.decode() for name in index}


def folder(root: Root, *parts: str) -> str:
    return os.path.join(root.git_dir, "objects", *parts)


def listed(root: Root) -> list[Pack]:
    found = []
    for name in disk.names(folder(root, "pack")):
        path, extension = os.path.splitext(folder(root, "pack", name))
        if extension == ".pack" and os.path.exists(f"{path}.idx"):
            with suppress(FileNotFoundError), open(path + extension, "rb") as file:
                objects = int.from_bytes(file.read(12)[8:])
                found.append(Pack(path, os.fstat(file.fileno()).st_size, objects))
    return found


def loose(root: Root) -> set[str]:
    fans = (name for name in disk.names(folder(root)) if len(name) == 2)
    names = (fan + rest for fan in fans for rest in disk.names(folder(root, fan)))
    return {name for name in names if re.fullmatch("[0-9a-f]{40}", name)}


@contextmanager
def locked(root: Root) -> Iterator[None]:
    """The lock for packing or deleting objects. Take it before the root's lock."""
    busy = f"{root.dir} is still being packed."
    with locks.inside(root, "packs.lock", locks.LONG_WAIT_SECONDS, busy):
        # Delete the unfinished packs of a holder that was killed.
        for name in os.listdir(packs) if os.path.isdir(packs := folder(root, "pack")) else ():
            stem = os.path.join(packs, os.path.splitext(name)[0])
            whole = os.path.exists(f"{stem}.pack") and os.path.exists(f"{stem}.idx")
            if name.startswith((_TEMPORARY, _OURS)) and not whole:
                repository.delete(os.path.join(packs, name))
        yield


def write_index(path: str, entries: Iterable[Any], pack_checksum: bytes) -> None:
    index = io.BytesIO()
    write_pack_index_v2(index, entries, pack_checksum)
    disk.replace(path, index.getvalue())


class _Stored(NamedTuple):
    offset: int
    data: bytes


class Writer:
    """One new pack. Add each path's versions in order, so that each is a delta on the last."""

    def __init__(self, root: Root, file: io.BufferedRandom, prefix: str) -> None:
        self._root = root
        self._prefix = prefix
        self.written: dict[str, tuple[int, int]] = {}  # id: its offset and checksum
        self._file = file
        self._chains: dict[tuple[int, str], tuple[int, list[_Stored]]] = {}
        self._whole: dict[int, _Stored] = {}  # by kind, a base for a path's first version
        file.write(bytes(12))

    def add(self, kind: int, data: bytes, path: str, name: str = "") -> str:
        """Returns the object's id. Give it as `name` only if the bytes were checked against it."""
        name = name or raw.id_of(kind, data)
        if name in self.written:
            return name
        count, bases = self._chains.get((kind, path), (0, []))
        level = max(at for at, stride in enumerate(_STRIDES) if count % stride == 0)
        base = bases[level] if bases else self._whole.get(kind)
        new = _Stored(self._file.tell(), data)
        change = delta(base.data, data) if base else data
        if base and len(change) < _MAX_DELTA_RATIO * len(data):
            # Verify the delta, since the object's other copy is about to be deleted.
            if b"".join(apply_delta(base.data, change)) != data:
                step = f"Run {advice.git(self._root, 'gc')} instead."
                raise StoreError(f"Object {name} could not be packed.", step)
            header = pack_object_header(OFS_DELTA, new.offset - base.offset, len(change), SHA1)
        else:
            change, header = data, pack_object_header(kind, None, len(data), SHA1)
            self._whole[kind] = new
        stored = header + zlib.compress(change)
        self._file.write(stored)
        self.written[name] = new.offset, zlib.crc32(stored)
        self._chains[kind, path] = count + 1, [new] * (level + 1) + bases[level + 1 :]
        return name

    def publish(self) -> str | None:
        """Make the pack durable and visible, and return its path. It takes no more objects."""
        file = self._file
        if not self.written:
            file.close()  # a purge deletes every other file here, and Windows no open one
            return None
        file.seek(0)
        file.write(struct.pack(">4sLL", b"PACK", 2, len(self.written)))
        file.seek(0)
        checksum = hashlib.file_digest(file, "sha1").digest()
        file.write(checksum)
        file.flush()
        os.fsync(file.fileno())
        file.close()
        path = self._prefix + checksum.hex()
        rows = sorted((bytes.fromhex(name), *place) for name, place in self.written.items())
        if not os.path.exists(f"{path}.idx"):
            disk.rename(file.name, f"{path}.pack")
            write_index(f"{path}.idx", rows, checksum)
        return path


@contextmanager
def new_pack(root: Root, pack_dir: str, via: str | None) -> Iterator[Writer]:
    """A new pack in `pack_dir`, which is discarded unless it is published."""
    disk.make_folder(pack_dir)
    # The next holder of `locked` would delete a half-published pack that has our prefix.
    is_ours = via is None and pack_dir == folder(root, "pack")
    path = os.path.join(via or pack_dir, _TEMPORARY + os.urandom(6).hex())
    try:
        with open(path, "x+b") as file:
            yield Writer(root, file, os.path.join(pack_dir, _OURS if is_ours else "pack-"))
    finally:
        repository.delete(path)
