"""Reading the objects of a repository that is reached by its path, within a deadline.

dulwich maps packs into memory, where a hung disk would stop every thread. So a pack is copied to
the local disk when an object in it is first needed.
"""

import os
from contextlib import suppress
from functools import partial

from dulwich.object_format import SHA1
from dulwich.object_store import BaseObjectStore, DiskObjectStore
from dulwich.objects import ObjectID, RawObjectID
from dulwich.pack import Pack

from gitmem.home import disk, progress
from gitmem.store.git import objects, raw
from gitmem.store.remote.deadline import Deadline

_BLOCK_BYTES = 256 << 10


def folders(store: BaseObjectStore) -> list[str]:
    """A repository's folder of objects, and those that it borrows from."""
    assert isinstance(store, DiskObjectStore)
    return [os.fspath(store.path), *(path for each in store.alternates for path in folders(each))]


class PathObjects(BaseObjectStore):
    """An alternate store, of which dulwich calls only `get_raw`."""

    def __init__(self, sources: list[str], copies: str, deadline: Deadline) -> None:
        super().__init__()
        self._sources, self._copies, self._deadline = sources, copies, deadline
        self._packs: dict[str, Pack] = {}  # by the original's path, once its index is copied
        self._unfetched: dict[str, str] = {}  # for the same paths: where the pack is to go

    def get_raw(self, name: RawObjectID | ObjectID) -> raw.Content:
        found = self._packed(ObjectID(name)) or self._deadline.run(partial(self._loose, name))
        if not found:
            self._deadline.run(self._copy_indexes)
        if found := found or self._packed(ObjectID(name)):
            return found
        raise KeyError(name)

    def close(self) -> None:
        for pack in list(self._packs.values()):
            pack.close()

    def _loose(self, name: bytes) -> raw.Content | None:
        each = (objects.read_loose(folder, name.decode()) for folder in self._sources)
        return next(filter(None, each), None)

    def _packed(self, name: ObjectID) -> raw.Content | None:
        for source, pack in list(self._packs.items()):
            if name not in pack:
                continue
            if copy := self._unfetched.get(source):
                try:
                    self._deadline.run(partial(self._copy, f"{source}.pack", f"{copy}.pack"))
                except FileNotFoundError:  # `git gc` has moved its objects to another pack
                    self._packs.pop(source).close()
                    continue
                del self._unfetched[source]
            return pack.get_raw(name)
        return None

    def _copy_indexes(self) -> None:
        for folder in (os.path.join(each, "pack") for each in self._sources):
            names = set(disk.names(folder))
            for name, ending in map(os.path.splitext, sorted(names)):
                source = os.path.join(folder, name)
                if ending != ".idx" or f"{name}.pack" not in names or source in self._packs:
                    continue
                copy = os.path.join(self._copies, os.urandom(8).hex())
                with suppress(FileNotFoundError):
                    self._copy(f"{source}.idx", f"{copy}.idx")
                    self._unfetched[source] = copy
                    self._packs[source] = Pack(
                        copy, object_format=SHA1, delta_base_cache_limit=objects.DELTA_CACHE_BYTES
                    )

    def _copy(self, source: str, target: str) -> None:
        with open(source, "rb") as original:
            self._deadline.extend()
            blocks = range(0, os.fstat(original.fileno()).st_size, _BLOCK_BYTES)
            with open(target, "wb") as copy:
                for _ in progress.counted("Receiving blocks", blocks):
                    block = original.read(_BLOCK_BYTES)
                    self._deadline.extend()
                    copy.write(block)
