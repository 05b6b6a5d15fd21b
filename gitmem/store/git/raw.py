"""Git's objects as plain bytes.

A walk through history meets many versions of a tree with thousands of entries. Parsing each
with dulwich would take most of its time.
"""

import hashlib
import re

COMMIT, TREE, BLOB, TAG = 1, 2, 3, 4
FOLDER, SUBMODULE = b"40000", b"160000"
KINDS = {b"commit": COMMIT, b"tree": TREE, b"blob": BLOB, b"tag": TAG}
_KIND_NAMES = {kind: name for name, kind in KINDS.items()}
LINK = re.compile(rb"^(tree|parent|object) ([0-9a-f]{40})$", re.MULTILINE)
TREE_ENTRY = re.compile(rb"[^\0]+\0.{20}", re.DOTALL)
Content = tuple[int, bytes]  # an object's kind and bytes


def decode(data: bytes) -> str:
    """Plain Git can commit any bytes, so `encode` must restore them exactly."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def id_of(kind: int, data: bytes) -> str:
    digest = hashlib.sha1(b"%s %d\0" % (_KIND_NAMES[kind], len(data)), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def entries(tree: bytes) -> list[bytes]:
    return TREE_ENTRY.findall(tree)


def fields(entry: bytes) -> tuple[bytes, str, str]:
    """A tree entry's mode, name and id."""
    mode, _, name = entry[:-21].partition(b" ")
    return mode.lstrip(b"0"), decode(name), entry[-20:].hex()


def links(data: bytes) -> list[str]:
    """The ids in a commit (its tree, then its parents) or in a tag (its target)."""
    return [target.decode() for _, target in LINK.findall(data.partition(b"\n\n")[0])]
