"""Git's objects as plain bytes, and the packs that hold them.

Parsing each version of a tree of thousands into objects would take most of the time here.
"""

import hashlib
import io
import os
import re
import stat
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import NamedTuple

from dulwich.object_format import SHA1
from dulwich.pack import (
    OFS_DELTA,
    apply_delta,
    load_pack_index,
    pack_object_header,
    write_pack_index_v2,
)
from filelock import FileLock, Timeout

from gitmem.errors import Busy, StoreError
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.store.git import advice, locks
from gitmem.store.git.deltas import delta
from gitmem.store.git.objects import TREE_ENTRY, Objects

COMMIT, TREE, BLOB, TAG = 1, 2, 3, 4
FOLDER, SUBMODULE = b"40000", b"160000"
_KINDS = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob", TAG: b"tag"}
_NUMBERS = {name: number for number, name in _KINDS.items()}
LINK = re.compile(rb"^(tree|parent|object) ([0-9a-f]{40})$", re.MULTILINE)
_OURS = "pack-gitmem-"
_TEMPORARY = "tmp_gitmem_"
_WAIT_SECONDS = 600.0
_QUIET_SECONDS = 1.0
# Every 32nd version is a delta on the 32nd before it, and so on up, which keeps chains short.
_STRIDES = (1, 32, 32**2, 32**3)
_WORTH = 0.7


class Pack(NamedTuple):
    path: str  # without an extension
    size: int
    objects: int

    @property
    def ours(self) -> bool:
        """Another's pack may have no deltas at all."""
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


def delete(path: str) -> None:
    """Windows refuses to delete a file that is read-only, as objects are."""
    with suppress(FileNotFoundError):
        if os.name == "nt":
            os.chmod(path, stat.S_IWRITE)
        os.unlink(path)


@contextmanager
def locked(root: Root) -> Iterator[None]:
    """Be the only one who packs or deletes objects. Take it before the root's lock, not after."""
    own, busy = os.path.dirname(root.pending_path), f"{root.dir} is still being packed."
    with ExitStack() as stack:
        with locks.unless_moved(root):
            disk.make_folder(own)
            stack.enter_context(held(os.path.join(own, "packs.lock"), busy))
        for name in os.listdir(packs) if os.path.isdir(packs := folder(root, "pack")) else ():
            stem = os.path.join(packs, os.path.splitext(name)[0])
            whole = os.path.exists(f"{stem}.pack") and os.path.exists(f"{stem}.idx")
            if name.startswith((_TEMPORARY, _OURS)) and not whole:
                delete(os.path.join(packs, name))
        yield


@contextmanager
def held(path: str, busy: str, progress: Callable[[str], None] | None = None) -> Iterator[None]:
    """A lock that slow work may be holding. `busy` says which, and `progress` is told of a wait."""
    lock = FileLock(path)
    try:
        try:
            lock.acquire(timeout=_QUIET_SECONDS if progress else _WAIT_SECONDS)
        except Timeout:
            if not progress:
                raise
            progress(f"{busy} Waiting for that to end.")
            lock.acquire(timeout=_WAIT_SECONDS)
    except Timeout as error:
        raise Busy(busy, "Try again.") from error
    try:
        yield
    finally:
        lock.release()


def name_of(kind: int, data: bytes) -> str:
    digest = hashlib.sha1(b"%s %d\0" % (_KINDS[kind], len(data)), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def read(objects: Objects, name: str) -> tuple[int, bytes]:
    """An object's kind and content."""
    # Not through dulwich if it is loose, since that would parse it.
    with suppress(Exception):  # whatever is wrong, the last line reports it
        if stored := disk.read(folder(objects.root, name[:2], name[2:])):
            header, _, data = zlib.decompress(stored).partition(b"\0")
            return _NUMBERS[header.split()[0]], data
        return objects.store.get_raw(name.encode())  # type: ignore[arg-type]
    found = objects[name]
    return found.type_num, found.as_raw_string()


def entries(tree: bytes) -> list[bytes]:
    return TREE_ENTRY.findall(tree)


def fields(entry: bytes) -> tuple[bytes, str, str]:
    """A tree entry's mode, name and id."""
    mode, _, name = entry[:-21].partition(b" ")
    return mode.lstrip(b"0"), name.decode("utf-8", "surrogateescape"), entry[-20:].hex()


def parents(objects: Objects, commit: str) -> list[str]:
    return links(read(objects, commit)[1])[1:]


def links(data: bytes) -> list[str]:
    """A commit's tree and then its parents, or what a tag names."""
    return [name.decode() for _, name in LINK.findall(data.partition(b"\n\n")[0])]


class _Stored(NamedTuple):
    offset: int
    data: bytes


class Writer:
    """One new pack. Give it each path's versions in order: each is stored against the last."""

    def __init__(self, root: Root, file: io.BufferedRandom, prefix: str) -> None:
        self._root = root
        self._prefix = prefix
        self.written: dict[str, tuple[int, int]] = {}  # id: its offset and checksum
        self._file = file
        self._chains: dict[tuple[int, str], tuple[int, list[_Stored]]] = {}
        self._whole: dict[int, _Stored] = {}  # by kind, a base for a path's first version
        file.write(bytes(12))

    def add(self, kind: int, data: bytes, path: str) -> str:
        name = name_of(kind, data)
        if name in self.written:
            return name
        count, bases = self._chains.get((kind, path), (0, []))
        level = max(at for at, stride in enumerate(_STRIDES) if count % stride == 0)
        base = bases[level] if bases else self._whole.get(kind)
        new = _Stored(self._file.tell(), data)
        change = delta(base.data, data) if base else data
        if base and len(change) < _WORTH * len(data):
            # The other copy is about to be deleted, so this one has to be right.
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
        if not self.written:
            return None
        file = self._file
        file.seek(0)
        file.write(struct.pack(">4sLL", b"PACK", 2, len(self.written)))
        file.seek(0)
        checksum = hashlib.file_digest(file, "sha1").digest()
        file.write(checksum)
        file.flush()
        os.fsync(file.fileno())
        file.close()
        path = self._prefix + checksum.hex()
        index = io.BytesIO()
        rows = sorted((bytes.fromhex(name), *place) for name, place in self.written.items())
        write_pack_index_v2(index, rows, checksum)
        if not os.path.exists(f"{path}.idx"):
            os.replace(file.name, f"{path}.pack")
            disk.replace(f"{path}.idx", index.getvalue())
        return path


@contextmanager
def writing(objects: Objects) -> Iterator[Writer]:
    """In a root, call it with the packs locked. What is not published is thrown away."""
    disk.make_folder(place := os.fspath(objects.store.pack_dir))
    # A remote is not ours to keep, so its packs get the names that Git gives.
    name = _OURS if place == folder(objects.root, "pack") else "pack-"
    path = os.path.join(place, _TEMPORARY + os.urandom(6).hex())
    try:
        with open(path, "x+b") as file:
            yield Writer(objects.root, file, os.path.join(place, name))
    finally:
        delete(path)
