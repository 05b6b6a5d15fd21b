"""A conversation in the archive: front matter, then exchanges whose every line is quoted.

Quoting is what keeps a question or an answer from ever being read as the file's own structure.
"""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from gitmem.errors import InvalidInput
from gitmem.formats import front_matter, names
from gitmem.formats.text import BOM, clip, one_line
from gitmem.quick_typing import Any, NamedTuple

_KEYS = ("session", "harness", "titles")
PARTS = ("question", "answer", "annotation")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAME_CHARS = "abcdefghijklmnopqrstuvwxyz0123456789-_"
# What a text file cannot hold safely is written as a character reference: NUL, CR, a lone
# surrogate, and the ampersand of anything that looks like one of these references.
_REFERENCE = r"&(#(0|13|38|5[5-7][0-9]{3});)"
# The branch and commit are the annotation's first line, because release 0.1.0 refuses a file with
# any other key or heading, and keeps annotations through every rewrite and merge.
_BRANCH_START, _COMMIT_START, _BRANCH_END = "<!-- branch: ", ", commit: ", " -->"


class Exchange(NamedTuple):
    """One question and its answer. The time is in Unix seconds, kept to the millisecond."""

    id: str
    time: float
    question: str
    answer: str
    annotation: str = ""
    branch: str = ""  # the branch that the project's code was on
    commit: str = ""  # and its commit


class Title(NamedTuple):
    """A title that the conversation had, and from when."""

    title: str
    at: float


class Conversation(NamedTuple):
    """One session's exchanges, and its titles from oldest to newest."""

    session: str
    harness: str
    titles: tuple[Title, ...] = ()
    exchanges: tuple[Exchange, ...] = ()

    @property
    def title(self) -> str:
        """The current title, or "" if there has been none."""
        return self.titles[-1].title if self.titles else ""


def parse(text: str, *, last: int | None = None) -> Conversation:
    """Read a conversation, or only its `last` exchanges.

    Text that a rewrite would lose is refused, with its line number.
    """
    text = text.removeprefix(BOM).replace("\r\n", "\n")
    if text.startswith("---\r"):
        raise InvalidInput("The conversation's lines end in CR alone.", "Save it with LF or CRLF.")
    top, *blocks = text.split("\n## ")
    exchanges: list[Exchange] = []
    try:
        conversation = _read_front_matter(top.split("\n"))
    except ValueError as error:
        raise _refusal(str(error)) from None
    for at in range(len(blocks))[-last if last else 0 :]:
        try:
            exchanges.append(_exchange(blocks[at]))
        except ValueError as error:
            line = "\n".join([top, *blocks[:at]]).count("\n") + 2
            raise _refusal(f"the exchange at line {line} {error}") from None
    return conversation._replace(exchanges=tuple(exchanges))


def render(conversation: Conversation) -> str:
    rows = ["---", f"session: {front_matter.dump(conversation.session)}"]
    rows.append(f"harness: {front_matter.dump(conversation.harness)}")
    if conversation.titles:
        rows.append("titles:")
    for title, at in conversation.titles:
        rows.append(f"  - {front_matter.dump({'at': _timestamp(at), 'title': title})}")
    rows.append("---")
    for exchange in conversation.exchanges:
        plain = exchange.id and not exchange.id.lower().strip(_NAME_CHARS)
        name = exchange.id if plain else front_matter.dump(exchange.id)
        rows += ["", f"## {_timestamp(exchange.time)} {name}"]
        rows += ["", "### Question", "", _quoted(exchange.question)]
        rows += ["", "### Answer", "", _quoted(exchange.answer)]
        if annotation := _with_position(exchange):
            rows += ["", "### Annotation", "", _quoted(annotation)]
    return "\n".join(rows) + "\n"


def file_name(session: str) -> str:
    """A name, with `.md`, that works on every system and that no other session gets."""
    if len(session) <= 100 and not session.strip(_NAME_CHARS):
        try:
            return names.topic_path(session)
        except InvalidInput:
            pass
    import hashlib

    readable = "".join(char if char in _NAME_CHARS else "-" for char in session[:60].lower())
    digest = hashlib.sha256(session.encode("utf-8", "surrogatepass")).hexdigest()
    return f"{readable.strip('-') or 'session'}+{digest[:16]}.md"


def path(session: str, time: float) -> str:
    """The path of a conversation that began at `time`. Months are UTC, so machines agree."""
    return f"{_timestamp(time)[:7]}/{file_name(session)}"


def _read_front_matter(rows: Sequence[str]) -> Conversation:
    start, end = front_matter.find(rows, _KEYS) or (0, None)
    if end is None:
        raise ValueError("it does not start with front matter between two --- lines")
    for at, row in enumerate(rows):
        if row.strip() and not start <= at <= end:
            raise ValueError(f"line {at + 1} is outside any exchange")
    inside = rows[start + 1 : end]
    try:
        keys = _parse_as_json(inside)
    except (ValueError, RecursionError):
        keys = _parse_as_yaml(inside, start + 2)
    session, harness, titles = keys.get("session"), keys.get("harness", ""), keys.get("titles")
    if not isinstance(session, str) or not isinstance(harness, str):
        raise ValueError("its front matter must give `session` and `harness` as text")
    return Conversation(session, harness, tuple(map(_title, titles or ())))


def _parse_as_json(rows: Sequence[str]) -> dict[str, Any]:
    """The front matter as `render` writes it, read without the cost of importing YAML."""
    session, harness, *titles = rows
    if titles[:1] not in ([], ["titles:"]):
        raise ValueError
    return {
        "session": json.loads(session.removeprefix("session: ")),
        "harness": json.loads(harness.removeprefix("harness: ")),
        "titles": [json.loads(row.removeprefix("  - ")) for row in titles[1:]],
    }


def _parse_as_yaml(rows: Sequence[str], first_line: int) -> dict[str, Any]:
    if front_matter.too_large(rows):
        raise ValueError(front_matter.TOO_LARGE)
    keys = front_matter.load(rows, first_line)
    loaded = json.dumps(keys)
    for line, row in enumerate(rows, first_line):
        comment = re.search(r"(^|\s)#", row)
        if comment and not (comment[1] and " #" in loaded):
            raise ValueError(f"line {line} has a comment, which would be lost")
    if unknown := [key for key in keys if key not in _KEYS]:
        raise ValueError(f"its front matter has the unknown key {clip(unknown[0], 40)!r}")
    return keys


def _title(item: object) -> Title:
    match item:
        case {"at": str(at), "title": str(title), **others} if not others:
            return Title(title, parse_time(at, "a title "))
    raise ValueError("each of its `titles` must have `at` and `title`, and nothing else")


def _exchange(block: str) -> Exchange:
    top, *parts = block.split("\n### ")
    first, _, stray = top.partition("\n")
    when, _, name = first.strip().partition(" ")
    if name[:2].isdigit() and name[2:3] == ":":
        clock, _, name = name.partition(" ")
        when = f"{when}T{clock}"
    time, name = parse_time(when), name.strip()
    if name.startswith('"'):
        try:
            name = json.loads(name)
        except ValueError:
            raise ValueError("has an id whose quotes do not match") from None
    elif not name or " " in name:
        raise ValueError("needs a heading of a time and an id")
    if stray.strip():
        raise ValueError(f"has text above its question: {clip(one_line(stray), 40)!r}")
    texts: dict[str, str] = {}
    for part in parts:
        label, _, quoted = part.partition("\n")
        label = label.strip().lower()
        if label not in PARTS or label in texts:
            raise ValueError(f"has an extra heading, {clip(label, 40)!r}")
        texts[label] = _unquoted(quoted)
    annotation, branch, commit = _split_position(texts.get("annotation", ""))
    question, answer = texts.get("question", ""), texts.get("answer", "")
    return Exchange(name, time, question, answer, annotation, branch, commit)


def _with_position(exchange: Exchange) -> str:
    annotation = exchange.annotation
    position = exchange.branch + (exchange.commit and _COMMIT_START + exchange.commit)
    # An annotation that looks like a branch line gets an empty branch line before it.
    if not position and not annotation.startswith(_BRANCH_START):
        return annotation
    line = _BRANCH_START + position.replace("\n", " ") + _BRANCH_END
    return f"{line}\n{annotation}" if annotation else line


def _split_position(stored: str) -> tuple[str, str, str]:
    """The annotation, the branch and the commit."""
    line, _, rest = stored.partition("\n")
    if line.startswith(_BRANCH_START) and line.endswith(_BRANCH_END):
        branch, _, commit = line[len(_BRANCH_START) : -len(_BRANCH_END)].partition(_COMMIT_START)
        return rest, branch, commit
    return stored, "", ""


def _quoted(text: str) -> str:
    if "&#" in text:
        text = re.sub(_REFERENCE, r"&#38;\1", text)
    text = text.replace("\r", "&#13;").replace("\0", "&#0;")
    text = text.encode("utf-8", "xmlcharrefreplace").decode("utf-8")
    return "\n".join([f"> {row}" if row else ">" for row in text.split("\n")])


def _unquoted(quoted: str) -> str:
    """The text of a quote. A line that someone added without `>` is kept as part of it."""
    quoted = quoted.lstrip()
    # Blank lines around the quote are layout; spaces at the end of its last line are text.
    last = quoted.find("\n", len(quoted.rstrip()))
    body = quoted if last < 0 else quoted[:last]
    text = f"\n{body}".replace("\n>", "\n").replace("\n ", "\n")[1:]
    if "&#" in text:
        text = re.sub(_REFERENCE, lambda found: chr(int(found[2])), text)
    return text


def _timestamp(seconds: float) -> str:
    try:
        moment = _EPOCH + timedelta(milliseconds=round(seconds * 1000))
    except (OverflowError, ValueError):
        cause = f"The time {seconds:.0f} is not within the years 1 to 9999 in UTC."
        raise InvalidInput(cause, "Give a nearer date, or Unix seconds.") from None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_time(timestamp: str, subject: str = "") -> float:
    """Unix seconds for an ISO time, which is UTC if it has no zone. Raises ValueError."""
    try:
        moment = datetime.fromisoformat(timestamp)
    except ValueError:
        cause = f"{subject}has {clip(timestamp, 40)!r} for a time, not one like 2030-01-31T09:30Z"
        raise ValueError(cause) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _refusal(why: str) -> InvalidInput:
    return InvalidInput(
        f"The conversation cannot be read: {why}.",
        "Mend it; notes of your own go under an exchange's '### Annotation'.",
    )
