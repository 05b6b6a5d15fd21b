"""Successive versions of a long list: a tree's entries, or the lines of `MEMORY.md`.

History has a version for each commit, so parsing each whole would take quadratic time. A version
is cut into pieces instead, and those that the next one shares with it are not parsed again.
"""

import re
from typing import NamedTuple

from gitmem.store.git import raw

LINE = re.compile(rb"[^\n]*\n")
# Items in a piece. A smaller one is not reused, so that it joins the additions beside it.
_FEWEST, _MOST = 16, 64
_NEAR_BYTES = 4096


class Piece(NamedTuple):
    data: bytes
    items: list[bytes]


class Listing:
    """The last version that `update` was given. Bytes that form no item are left out."""

    def __init__(self, item: re.Pattern[bytes] = raw.TREE_ENTRY) -> None:
        self.pieces: list[Piece] = []
        self.is_whole = True  # no bytes were left out
        self.added: list[int] = []  # the places of the pieces that the version before lacked
        self.dropped: list[Piece] = []
        self._item = item

    def update(self, data: bytes) -> None:
        before, self.pieces, self.added, self.dropped = self.pieces, [], [], []
        done = missed = 0
        for piece in before:
            size = len(piece.data)
            if len(piece.items) < _FEWEST:
                at = -1
            elif data.startswith(piece.data, done):
                at = done
            else:
                at = data.find(piece.data, done, done + missed + size + _NEAR_BYTES)
                # It is the same piece only if it starts where an item ends.
                if at >= 0 and not self._add(data[done:at], only_whole=True):
                    at = -1
            if at < 0:
                self.dropped.append(piece)
                missed += size
            else:
                self.pieces.append(piece)
                done, missed = at + size, 0
        self.is_whole = self._add(data[done:], only_whole=False)

    def differences(self) -> tuple[set[bytes], set[bytes]]:
        """The items that the last update removed, and those that it added."""
        old = {item for piece in self.dropped for item in piece.items}
        new = {item for at in self.added for item in self.pieces[at].items}
        return old - new, new - old

    def _add(self, data: bytes, *, only_whole: bool) -> bool:
        """Parse new items, and return whether they are all of `data`."""
        items = self._item.findall(data)
        is_whole = sum(map(len, items)) == len(data)
        if is_whole or not only_whole:
            count = -(-len(items) // _MOST)
            for number in range(count):
                own = items[len(items) * number // count : len(items) * (number + 1) // count]
                self.added.append(len(self.pieces))
                self.pieces.append(Piece(b"".join(own), own))
        return is_whole
