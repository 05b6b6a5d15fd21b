"""The draft on which a change is made before it is committed."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from gitmem.errors import InvalidInput
from gitmem.formats import front_matter, names, text, topic
from gitmem.formats.redact import redact
from gitmem.home.roots import Root
from gitmem.store.history.changes import Change, Diff
from gitmem.store.history.message import Trailer


class Draft:
    """A root's files as a change sees them: what was committed, with its own writes on top."""

    def __init__(
        self,
        root: Root,
        committed: Collection[str],
        read: Callable[[str], str | None],
        unreadable: Mapping[str, str],
    ) -> None:
        self.root = root
        self.subject = ""  # what follows "op: "; it names topics, never their text
        self.trailers: list[Trailer] = []
        self.undoable = True  # False for automatic changes, which `undo` skips
        self.even_if_empty = False  # commit even without changes, to record the trailers
        self.warnings: list[str] = []
        self.redacted: list[str] = []
        self.changes: dict[str, str | None] = {}
        self._committed = committed
        self._read = read
        self._unreadable = unreadable
        self._before: dict[str, str | None] = {}

    def paths(self) -> list[str]:
        """The Markdown files."""
        every = (*self._committed, *(path for path in self.changes if path not in self._committed))
        return [path for path in every if path.endswith(".md") and self.has(path)]

    def has(self, path: str) -> bool:
        return self.changes[path] is not None if path in self.changes else path in self._committed

    def read(self, path: str) -> str | None:
        if path in self.changes:
            return self.changes[path]
        return self._read(path) if path in self._committed else None

    def write(self, path: str, content: str, *, redacted: bool = False) -> str:
        """Set a file, and return its text as it will be stored: without secrets.

        Pass `redacted` if the new lines are redacted already, to avoid scanning a long index.
        """
        limit = self.root.max_bytes(path)
        if len(content) > limit or len(text.encode(content, path)) > limit:
            raise InvalidInput(f"{path} would pass the limit of {limit >> 20} MiB.", "Split it.")
        if not self.has(path):
            self._claim(path)
        stored = content if redacted else self.redact(content)
        check_growth(self.root, path, content, stored)
        self._set(path, stored)
        return stored

    def delete(self, path: str) -> None:
        self._set(path, None)
        self.__dict__.pop("_folded", None)

    def apply(self, files: Mapping[str, str | None]) -> None:
        """Write many files, and delete those given as None."""
        for path in [path for path, content in files.items() if content is None]:
            self.delete(path)
        for path, content in files.items():
            if content is not None:
                self.write(path, content)

    def redact(self, content: str) -> str:
        """Redact text before it is shortened, since a truncated secret would not be recognised."""
        clean = redact(content)
        self.redacted += clean.kinds
        return clean.text

    def keep_date(self, path: str, time: float) -> None:
        self.trailers.append(("Date", f"{int(time)} {path}"))

    def change(self) -> Change:
        diffs = (
            Diff(self.root.scope, path, self._before[path], after)
            for path, after in self.changes.items()
            if path.endswith(".md")
        )
        return Change((), tuple(diffs), tuple(dict.fromkeys(self.redacted)), tuple(self.warnings))

    def _set(self, path: str, content: str | None) -> None:
        if path in self._unreadable:
            raise InvalidInput(self._unreadable[path])
        if path not in self._before:
            self._before[path] = self.read(path)
        if content == self._before[path]:
            self.changes.pop(path, None)
        else:
            self.changes[path] = content

    def _claim(self, path: str) -> None:
        """Reserve a new path. Refuse it if Windows or macOS would confuse it with another."""
        self.root.locate(path)
        spellings = _with_folders(path)
        for spelling in spellings:
            other = self._folded.get(names.fold(spelling.rstrip("/")), spelling)
            if other != spelling:
                same_kind = other.endswith("/") == spelling.endswith("/")
                how = "differs only by case from" if same_kind else "has the same name as"
                is_fixed = path in (names.INDEX, names.PROFILE)
                raise InvalidInput(
                    f"{spelling} {how} {other}.",
                    f"Rename {other} in {self.root.dir}."
                    if is_fixed
                    else "Use the existing name, or another one.",
                )
            self._check_path_free(spelling)
        self._folded.update((names.fold(spelling.rstrip("/")), spelling) for spelling in spellings)

    def _check_path_free(self, spelling: str) -> None:
        """Refuse a path that an untracked file or folder blocks, since it could not be written."""
        name = spelling.rstrip("/")
        place = os.path.join(self.root.dir, name)
        is_other_kind = os.path.lexists(place) and os.path.isdir(place) != spelling.endswith("/")
        if is_other_kind and not any(f"{each}/".startswith(f"{name}/") for each in self._committed):
            raise InvalidInput(f"{place} is in the way.", "Move it, or choose another name.")

    @cached_property
    def _folded(self) -> dict[str, str]:
        paths = [*self.paths(), *self._unreadable]
        folders = {folder for path in paths if "/" in path for folder in _with_folders(path)[:-1]}
        return {names.fold(spelling.rstrip("/")): spelling for spelling in (*folders, *paths)}


def check_growth(root: Root, path: str, content: str, stored: str) -> None:
    """Refuse text that redaction makes too large: the placeholder is longer than some secrets."""
    if stored == content:
        return
    limit = root.max_bytes(path)
    if len(text.encode(stored, path)) > limit:
        raise InvalidInput(
            f"{path} would pass the limit of {limit >> 20} MiB once its secrets are redacted.",
            "Take them out, or split it.",
        )
    if _has_large_front_matter(stored) and not _has_large_front_matter(content):
        raise InvalidInput(
            f"In {path}, {front_matter.TOO_LARGE} once its secrets are redacted.", "Take them out."
        )


def _has_large_front_matter(content: str) -> bool:
    rows = text.lines(content[: 2 * front_matter.MAX_BYTES])
    span = topic.front_matter_span(rows)
    return bool(span) and front_matter.too_large(rows[span.start + 1 : span.stop - 1])


def _with_folders(path: str) -> list[str]:
    return [path[: end + 1] for end, char in enumerate(path) if char == "/"] + [path]
