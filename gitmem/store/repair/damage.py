"""Finding what a power cut, a full disk or a killed `git` left in a root. Nothing is changed."""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dulwich.config import ConfigFile

from gitmem.errors import StoreError
from gitmem.home import disk
from gitmem.home.roots import BRANCH, Root
from gitmem.store.git import locks, objects, packs, raw, refs, repository
from gitmem.store.git.raw import Content
from gitmem.store.history import markers

# Takes an object's id and path, and returns a copy of the object if it has one.
Restore = Callable[[str, str], Content | None]
PACKED_REF = re.compile(rb"(# pack-refs with:[ a-z-]*|\^[0-9a-f]{40}|[0-9a-f]{40} refs/[^\0 ]+)\n")
_LOOSE_REF = re.compile(rb"[0-9a-f]{40}\s*|ref: refs/[^\0\s]+\s*")
_CHECKSUM_BYTES = 20


def describe(root: Root) -> list[str]:
    """A sentence for each repairable fault, except a lost branch and missing objects."""
    git_dir = Path(root.git_dir)
    folders = [git_dir / name for name in repository.FOLDERS if repository.exists(root)]
    found = [f"{folder} is missing." for folder in folders if not folder.is_dir()]
    is_damaged = {
        "HEAD": repository.is_head_damaged(root),
        "config": is_config_damaged(root),
        "index": is_index_damaged(root),
        "packed-refs": is_packed_refs_damaged(root),
    }
    paths = [str(git_dir / name) for name in is_damaged if is_damaged[name]]
    found += [f"{path} is damaged." for path in (*paths, *broken_refs(root), *object_files(root))]
    if _is_marker_damaged(root):
        found.append(f"{os.path.join(root.dir, repository.MARKER)} is damaged.")
    if root.head():
        paths = [os.path.join(root.dir, name) for name in repository.files_missing_rules(root)]
        found += [f"{path} has lost gitmem's rules." for path in paths]
    return found


def held_locks(root: Root) -> list[str]:
    """Git's lock files that are still there after as long as a write would wait."""
    git_dir, end = Path(root.git_dir), time.monotonic() + locks.GIT_WAIT_SECONDS
    held = sorted([*git_dir.glob("*.lock"), *git_dir.glob("refs/**/*.lock")])
    while True:
        held = [
            lock
            for lock in held
            if not locks.is_ours(root, os.path.relpath(lock, git_dir)) and lock.exists()
        ]
        if not held or time.monotonic() > end:
            return list(map(str, held))
        time.sleep(0.02)


def is_config_damaged(root: Root) -> bool:
    try:
        ConfigFile.from_path(os.path.join(root.git_dir, "config"))
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return False


def is_index_damaged(root: Root) -> bool:
    """A missing Git index counts too: a plain `git commit` would then delete every file."""
    data = disk.read(path := os.path.join(root.git_dir, "index"))
    if data is None:
        return root.head() is not None and not root.unfinished()
    has_no_checksum = data.endswith(bytes(_CHECKSUM_BYTES))  # by the setting index.skipHash
    return not (data.startswith(b"DIRC") and (has_no_checksum or is_checksum_right(path)))


def is_packed_refs_damaged(root: Root) -> bool:
    packed = disk.read(os.path.join(root.git_dir, "packed-refs")) or b""
    return not all(map(PACKED_REF.fullmatch, packed.splitlines(keepends=True)))


def broken_refs(root: Root) -> list[str]:
    """The loose refs, other than the branch, whose content is not valid."""
    git_dir = Path(root.git_dir)
    return [
        str(path)
        for path in sorted(git_dir.glob("refs/**/[!.]*"))
        if path != git_dir / BRANCH and path.suffix != ".lock" and path.is_file()
        if (data := disk.read(str(path))) is not None and not _LOOSE_REF.fullmatch(data)
    ]


def object_files(root: Root) -> list[str]:
    """The loose objects, packs and pack indexes that do not match their checksums."""
    folder, loose = packs.folder(root), sorted(packs.loose(root))
    damaged = (name for name in loose if not objects.read_loose(folder, name))
    found = [os.path.join(folder, name[:2], name[2:]) for name in damaged]
    ends = (pack.path + end for pack in packs.listed(root) for end in (".pack", ".idx"))
    found += [path for path in ends if not is_checksum_right(path)]
    return [path for path in found if os.path.exists(path)]  # upkeep may have just packed it


def is_checksum_right(path: str) -> bool:
    """A pack, a pack index and the Git index each end with the SHA-1 of their content."""
    digest = hashlib.sha1(usedforsecurity=False)
    with suppress(FileNotFoundError), open(path, "rb") as file:
        left = os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES
        while left > 0 and (chunk := file.read(min(left, 1 << 20))):
            digest.update(chunk)
            left -= len(chunk)
        return file.read() == digest.digest()
    return False


def missing_objects(root: Root, restore: Restore = lambda name, path: None) -> list[str]:
    """The ids that the branch, a stash or a tag needs, and neither root nor `restore` has."""
    tips = [tip for tip in (root.head(), *refs.own(root).values(), *refs.stashes(root)) if tip]
    wanted = [(tip, "", False) for tip in reversed(dict.fromkeys(tips))]
    seen, shallow, stored = set(tips), set(root.shallow()), stored_ids(root)
    entries_seen: set[bytes] = set()
    missing = []
    with objects.opened(root) as store:
        while wanted:
            name, path, is_blob = wanted.pop()
            if is_blob and name in stored:
                continue
            content = store.read_stored(name) or restore(name, path)
            if content is None:
                missing.append(name)
                continue
            kind, data = content
            needed: list[tuple[str, str, bool]] = []
            if kind == raw.TREE:
                fresh = set(raw.entries(data)) - entries_seen
                entries_seen |= fresh
                for mode, entry, inner in map(raw.fields, sorted(fresh)):
                    if mode != raw.SUBMODULE:
                        needed.append((inner, f"{path}/{entry}", mode != raw.FOLDER))
            elif kind != raw.BLOB:
                links = raw.links(data)[: 1 if name in shallow else None]
                needed = [(link, "", False) for link in reversed(links)]
            for each in needed:
                if each[0] not in seen:
                    seen.add(each[0])
                    wanted.append(each)
    return missing


def stored_ids(root: Root) -> set[str]:
    found = packs.loose(root)
    for pack in packs.listed(root):
        with suppress(FileNotFoundError, *objects.UNREADABLE):
            found |= pack.ids()
    return found


def _is_marker_damaged(root: Root) -> bool:
    with suppress(StoreError), objects.opened(root) as store:  # `missing_objects` reports it
        if (head := root.head()) and not root.unfinished():
            committed = markers.at(store, head)
            on_disk = disk.read(os.path.join(root.dir, repository.MARKER))
            return bool(markers.repaired(store, head)) or committed not in (None, on_disk)
    return False
