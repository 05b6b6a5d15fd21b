"""What recall keeps about a session: what it has received, and what it is talking about."""

from collections.abc import Sequence

from gitmem.formats.text import bullet, heading, lines, one_line
from gitmem.home import failures, sessions
from gitmem.home.project import Project
from gitmem.quick_typing import Any, NamedTuple

_MAX_RECEIPTS = 2000
_MAX_RECEIPT_CHARS = 150_000
_MAX_ROWS = 500
_RECENT_TEXTS = 16
_RECENT_CHARS = 3000


class Receipt(NamedTuple):
    """A memory that a session has received. `name` is its path, or an exchange's id."""

    scope: str
    kind: str  # a file's kind, "pointer", "exchange", or "handoff" for the end of an exchange
    name: str
    version: str = ""  # from the search index; empty for a piece of the entry block
    lines: Sequence[str] = ()
    conversation: str = ""  # an exchange's file

    @property
    def key(self) -> str:
        return key(self.scope, self.kind, self.name)


def key(scope: str, kind: str, name: str) -> str:
    """What identifies a memory among a session's receipts."""
    return f"{scope}:{kind}:{name}"


class State:
    """One session's state, bounded however long the session runs."""

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {}
        self.had_entry: bool = stored.get("had_entry", False)
        # The time of the last background sync that the entry block includes.
        self.arrival: float = stored.get("arrival", 0.0)
        self.compacted_at: float = stored.get("compacted_at", 0.0)
        receipts = (Receipt(*row) for row in stored.get("receipts", ()))
        self.receipts = {receipt.key: receipt for receipt in receipts}
        # Each root's head when the receipts were last known to hold.
        self.heads: dict[str, str | None] = stored.get("heads", {})
        # The source exchanges of facts that were taken back, as of `heads`. None if unknown.
        self.withdrawn: list[str] | None = stored.get("withdrawn")
        self.checked_at: float = stored.get("checked_at", 0.0)
        self.retractions: list[str] = stored.get("retractions", [])
        self.subject: list[str] = stored.get("subject", [])
        # Whether more than a greeting has been sent, after which "continue" means this session.
        self.opened: bool = stored.get("opened", bool(self.subject))
        # The exchanges shown in a handoff, each with how much of its answer's start was left out.
        self.handed: dict[str, int] = stored.get("handed", {})
        # The sessions that a prompt has asked to resume.
        self.resumed: list[str] = stored.get("resumed", [])
        # The rows of the file table that have nothing more to give: each one's receipt and version.
        self.files: dict[str, list[str]] = stored.get("files", {})
        self.side: list[list[str]] = stored.get("side", [])
        self.recent: list[str] = stored.get("recent", [])
        self.counts: dict[str, int] = stored.get("counts", {})

    @classmethod
    def load(cls, project: Project, session: str) -> "State":
        """The session's state; a fresh one if it cannot be read."""
        with failures.recording(project.home, "session state", OSError, TypeError):
            return cls(sessions.load(project, session, sessions.RECALL_PART))
        return cls()

    def save(self, project: Project, session: str) -> None:
        """Keep the state if the disk allows; the prompt gets its memory either way."""
        receipts = list(self.receipts.values())[-_MAX_RECEIPTS:]
        held = [[receipt.key, receipt.version] for receipt in receipts] if self.files else []
        self.files = {row: its for row, its in list(self.files.items())[-_MAX_ROWS:] if its in held}
        room = _MAX_RECEIPT_CHARS
        for at in reversed(range(len(receipts))):
            room -= sum(map(len, receipts[at].lines))
            if room < 0:
                receipts[at] = receipts[at]._replace(lines=())
        with failures.recording(project.home, "session state", OSError):
            sessions.save(
                project, session, sessions.RECALL_PART, {**vars(self), "receipts": receipts}
            )

    def receive(self, receipt: Receipt) -> None:
        """Note that the session was shown a memory, or more lines of one."""
        before = self.receipts.pop(receipt.key, receipt)
        lines = tuple(dict.fromkeys([*before.lines, *receipt.lines]))
        self.receipts[receipt.key] = receipt._replace(lines=lines)

    def settle(self, row: str, receipt: str) -> None:
        """Note that a row of the file table brings nothing new while this receipt holds."""
        self.files[row] = [receipt, self.receipts[receipt].version]

    def has(self, receipt: Receipt) -> bool:
        """Whether the session was shown all these lines of a memory."""
        held = self.receipts.get(receipt.key)
        return held is not None and set(receipt.lines) <= set(held.lines)

    def note_text(self, text: str) -> None:
        """Keep a text that was injected, so that an answer's echo of it can be recognised."""
        self.recent = [*self.recent, text[:_RECENT_CHARS]][-_RECENT_TEXTS:]

    def count(self, **amounts: int) -> None:
        for name, amount in amounts.items():
            self.counts[name] = self.counts.get(name, 0) + amount


def fragments(text: str) -> tuple[str, ...]:
    """A text's lines without markers or spacing. Each part of a clipped line ends in "…"."""
    found = []
    for line in lines(text):
        words = one_line(heading(line)[1] or bullet(line) or line)
        found += [f"{part.strip()}…" for part in words.split("…")] if "…" in words else [words]
    return tuple(part for part in found if any(map(str.isalnum, part)))
