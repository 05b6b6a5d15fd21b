"""The result of an operation: its commits, and its diff of each file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields

from gitmem.errors import Outdated
from gitmem.formats import names, text
from gitmem.formats.alignment import align
from gitmem.formats.redact import redact
from gitmem.store.history.cache import Commit

_CONTEXT = 3


def version(scope: str, path: str, content: str | None) -> str:
    """An id for a file's text as it is shown, which is without secrets."""
    return names.blob_id(f"{scope}:{path}\0{redact(content or '').text}")[:12]


@dataclass(frozen=True)
class Diff:
    scope: str
    path: str
    before: str | None
    after: str | None
    project: str = field(default="", compare=False)  # in a draft: the folder of the root's owner
    # The scope and path that `before` had, if they were others.
    moved_from: tuple[str, str] | None = field(default=None, kw_only=True)

    @property
    def patch(self) -> str:
        """As a unified diff. Changed line endings are shown only if nothing else changed."""
        sides = self.before or "", self.after or ""
        old, new = map(text.lines, sides)
        if old == new:
            old, new = map(text.ended_lines, sides)
        if old == new:
            return ""
        old_path = self.moved_from[1] if self.moved_from else self.path
        lines = [
            "--- " + ("/dev/null" if self.before is None else f"a/{old_path}"),
            "+++ " + ("/dev/null" if self.after is None else f"b/{self.path}"),
            *_hunks(old, new),
        ]
        return "".join(line.rstrip("\r\n") + "\n" for line in lines)


@dataclass(frozen=True)
class Change:
    """What one operation did, or in a dry run would do: at most one commit in each root."""

    commits: tuple[Commit, ...] = ()
    diffs: tuple[Diff, ...] = ()
    redacted: tuple[str, ...] = ()  # the kinds of secret that were redacted
    warnings: tuple[str, ...] = ()
    reverted: tuple[Commit, ...] = ()

    @property
    def changed(self) -> bool:
        return bool(self.diffs or self.commits)

    @property
    def seen(self) -> str:
        """The versions that it replaces. Pass a dry run's to the real call, as `seen`."""
        return " ".join(version(diff.scope, diff.path, diff.before) for diff in self.diffs)

    @property
    def left(self) -> str:
        """The versions that it leaves. Pass them to its revert, as `seen`."""
        return " ".join(version(diff.scope, diff.path, diff.after) for diff in self.diffs)

    def check_seen(self, seen: str | None) -> None:
        """Raise Outdated if this change replaces a version that is not among those `seen`."""
        if seen is None:
            return
        versions = set(seen.split())
        # Every write changes the index, and a pointer only follows its topic.
        for diff in [diff for diff in self.diffs if diff.path != names.INDEX] or self.diffs:
            if version(diff.scope, diff.path, diff.before) not in versions:
                raise Outdated(f"{diff.path} was changed meanwhile.", "Look at it again.")

    @classmethod
    def joined(cls, parts: Iterable["Change"]) -> "Change":
        parts = list(parts)
        return cls(
            *(
                tuple(dict.fromkeys(item for part in parts for item in getattr(part, each.name)))
                for each in fields(cls)
            )
        )


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """The hunks of a unified diff. difflib would take minutes on long repetitive texts."""
    rows: list[tuple[str, int, int]] = []  # each with the count of old and of new lines before it
    i = j = 0
    for same_i, same_j in [*align(old, new), (len(old), len(new))]:
        rows += [(f"-{old[at]}", at, j) for at in range(i, same_i)]
        rows += [(f"+{new[at]}", same_i, at) for at in range(j, same_j)]
        rows.append((" " + "".join(old[same_i : same_i + 1]), same_i, same_j))
        i, j = same_i + 1, same_j + 1
    spans: list[list[int]] = []
    for at in (at for at, row in enumerate(rows) if row[0][0] != " "):
        if not spans or at - _CONTEXT > spans[-1][1]:
            spans.append([max(at - _CONTEXT, 0), 0])
        spans[-1][1] = min(at + 1 + _CONTEXT, len(rows) - 1)  # the last row only marks the end
    for start, stop in spans:
        (_, i, j), (_, end_i, end_j) = rows[start], rows[stop]
        yield f"@@ -{_range(i, end_i - i)} +{_range(j, end_j - j)} @@"
        yield from (row[0] for row in rows[start:stop])


def _range(before: int, count: int) -> str:
    return str(before + 1) if count == 1 else f"{before + bool(count)},{count}"
