"""A topic: any Markdown, with optional front matter. Edits touch only their own lines."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from gitmem.errors import InvalidInput
from gitmem.formats import cues as cue_lists
from gitmem.formats import expiry, front_matter, project_paths
from gitmem.formats.names import topic_name
from gitmem.formats.private import without_private
from gitmem.formats.text import (
    BOM,
    bullet,
    encode,
    encode_lenient,
    ended_lines,
    extend,
    heading,
    is_rule,
    is_table_rule,
    lines,
    one_line,
    splice,
)
from gitmem.quick_typing import Any, NamedTuple

MAX_BYTES = 1024 * 1024
KEYS = ("title", "description", "tags", "pinned", "cues", "paths", "expires")
LISTS = ("tags", "cues", "paths")

_YES = ("true", "yes", "y", "on", "1", "是")
_NO = ("false", "no", "n", "off", "0", "否", "")


class Topic(NamedTuple):
    """A parsed topic. With a `front_matter_error`, the front matter is part of the body."""

    title: str
    description: str = ""
    tags: tuple[str, ...] = ()
    pinned: bool = False
    body: str = ""
    front_matter_error: str = ""
    cues: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    expires: str = ""  # the last day on which it holds, as YYYY-MM-DD

    def without_title(self) -> "Topic":
        """Without a first heading that repeats the title, for a page that shows the title."""
        first, _, rest = self.body.removeprefix(BOM).lstrip("\r\n").partition("\n")
        return self._replace(body=rest) if heading(first.rstrip())[1] == self.title else self


def parse(text: str, name: str) -> Topic:
    """Read a topic. The title comes from the front matter, else the heading, else `name`."""
    rows, ended = lines(text), ended_lines(text)
    span = front_matter_span(rows)
    try:
        topic = _read_keys(rows)
        body = "".join(ended[: span.start] + ended[span.stop :]) if span else "".join(ended)
        topic = topic._replace(body=body.lstrip("\r\n") if span else body)
    except ValueError as error:
        topic = Topic("", body="".join(ended), front_matter_error=str(error))
    title = topic.title or _heading(rows) or topic_name(name).rpartition("/")[2]
    return topic._replace(title=one_line(title))


def check(text: str, name: str) -> None:
    """Refuse a topic that is past a size limit."""
    if len(text) > MAX_BYTES or len(encode_lenient(text)) > MAX_BYTES:
        raise InvalidInput(f"{name} is larger than 1 MiB.", "Split it into several topics.")
    rows = lines(text)
    span = front_matter_span(rows)
    if span and front_matter.too_large(rows[span.start + 1 : span.stop - 1]):
        raise InvalidInput(f"In {name}, {front_matter.TOO_LARGE}.", "Move the text below it.")


def front_matter_span(rows: Sequence[str]) -> range:
    """The indexes of the front matter's lines with both `---`, whether or not it parses."""
    start, end = front_matter.find(rows, KEYS) or (0, None)
    return range(0) if end is None else range(start, end + 1)


def with_keys(
    text: str,
    *,
    tags: Iterable[str] | None = None,
    pinned: bool | None = None,
    paths: Sequence[str] | None = None,
    expires: str | None = None,
) -> str:
    """Set these keys. None leaves a key alone; an empty value or False removes it."""
    try:
        if tags is not None:
            wanted = _tags(list(tags))
            encode("".join(wanted), "A tag")
            if wanted != _read_keys(lines(text)).tags:
                text = with_list(text, "tags", wanted)
        if pinned is not None and pinned != _read_keys(lines(text)).pinned:
            text = _with_key(text, "pinned", "true" if pinned else "")
        if paths is not None and tuple(paths) != _read_keys(lines(text)).paths:
            text = with_list(text, "paths", paths)
        if expires is not None and expires != _keys(lines(text)).get("expires", ""):
            text = _with_key(text, "expires", expires)
    except ValueError as error:
        cause = f"Tags and pins cannot be set, because {error}."
        if tags is None and pinned is None:
            cause = f"Paths and expiry cannot be set, because {error}."
        raise InvalidInput(cause, "Mend the front matter first.") from None
    return text


def with_cues(text: str, cues: Sequence[str]) -> str:
    """Set the cues. An empty list removes the key, and the front matter if it has no other key."""
    try:
        if tuple(cues) == _read_keys(lines(text)).cues:
            return text
        return with_list(text, "cues", cues)
    except ValueError as error:
        cause = f"Cues cannot be set, because {error}."
        raise InvalidInput(cause, "Mend the front matter first.") from None


def with_list(text: str, key: str, items: Sequence[str]) -> str:
    """Set one of `LISTS`. Raises ValueError if the front matter cannot be edited."""
    return _with_key(text, key, _flow_list(items))


def has_key(text: str, key: str) -> bool:
    """Whether the front matter sets this key, even to nothing."""
    rows = lines(text)
    return any(front_matter.key_of(rows[at]) == key for at in front_matter_span(rows))


def split_list(text: str, key: str) -> tuple[str, tuple[str, ...]]:
    """The text without one of `LISTS`, and its items. Unusable front matter stays as it is."""
    if not has_key(text, key):
        return text, ()
    try:
        return _with_key(text, key, ""), getattr(_read_keys(lines(text)), key)
    except ValueError:
        return text, ()


def without_cues(text: str) -> str:
    return split_list(text, "cues")[0]


def with_only_cues_changed(text: str, cues: Sequence[str]) -> str:
    """Like `with_cues`, but returns `text` unchanged if that fails or changes anything else."""
    try:
        changed = with_cues(text, cues)
        check(changed, "")
    except InvalidInput:
        return text
    return changed if same_text(text, changed) else text


def same_text(one: str | None, other: str | None) -> bool:
    """Whether two versions differ in nothing but their cues. None is a missing file."""
    if one == other or one is None or other is None:
        return one == other
    return without_cues(one) == without_cues(other)


def same_facts(one: str | None, other: str | None) -> bool:
    """Whether two versions differ in nothing but their cues, tags, pin, paths and expiry."""
    if one is None or other is None:
        return one == other
    if lines(one.strip())[-1:] != lines(other.strip())[-1:]:  # avoids parsing for most writes
        return False
    ours, theirs = (
        parse(without_cues(each), "")._replace(tags=(), pinned=False, paths=(), expires="")
        for each in (one, other)
    )
    return ours._replace(body=ours.body.strip()) == theirs._replace(body=theirs.body.strip())


def append(text: str | None, addition: str) -> str:
    """The topic with `addition` on lines of its own at the end."""
    return extend(text or "", lines(addition))


def strike(text: str, line: str) -> str | None:
    """Strike through each line, or run of lines, that equals `line` and is not struck yet.

    List markers and spacing do not count.
    """
    wanted, rows = [_plain(row) for row in lines(line)], lines(text)
    span = front_matter_span(rows)
    places = [at for at, row in enumerate(rows) if at not in span and not is_struck(row)]
    plain = [_plain(rows[at]) for at in places]
    struck = {
        at: [_struck(rows[at])]
        for start, first in enumerate(plain)
        if first and [first] == wanted[:1] and plain[start : start + len(wanted)] == wanted
        for at in places[start : start + len(wanted)]
    }
    return splice(text, struck) if struck else None


def is_struck(line: str) -> bool:
    """Whether the whole of this line is struck through."""
    words = _split_marker(line)[1]
    inner = words[2:-2]
    whole = words.startswith("~~") and words.endswith("~~") and inner[:1] not in ("", "~")
    return whole and "~~" not in inner


def standing(text: str) -> str:
    """The text without its struck lines."""
    if "~~" not in text:
        return text
    return splice(text, {at: [] for at, row in enumerate(lines(text)) if is_struck(row)})


def summary(text: str) -> str:
    """The first line of prose that is not struck.

    Without one, it is a table's first row, a line of code, or a heading below the title.
    """
    content = chain(_content(lines(without_private(text))), [("", False)])
    fallback = first_row = ""
    in_table = False
    for at, ((row, is_code), (below, _)) in enumerate(pairwise(content)):
        is_header = is_table_rule(below)
        in_table = is_header or (in_table and "|" in row)
        if is_code or heading(row)[0]:
            fallback = fallback or (_plain(row) if at or is_code else "")
        elif in_table:
            if not (first_row or is_header or is_table_rule(row)):
                first_row = ", ".join(filter(None, map(one_line, row.split("|"))))
        elif words := _plain(row.lstrip("> ")):
            return words
    return first_row or fallback


def _keys(rows: Sequence[str]) -> dict[str, Any]:
    found = front_matter.find(rows, KEYS)
    if found is None:
        return {}
    start, end = found
    if end is None:
        raise ValueError("the front matter has no closing --- line")
    if front_matter.too_large(rows[start + 1 : end]):
        raise ValueError(front_matter.TOO_LARGE)
    return front_matter.load(rows[start + 1 : end], start + 2)


def _read_keys(rows: Sequence[str]) -> Topic:
    """What the front matter sets. Raises ValueError if a value has the wrong type."""
    keys = _keys(rows)
    title, description, tags, pinned, cues, paths, expires = (
        "" if keys.get(key) in (None, "~", "null") else keys[key] for key in KEYS
    )
    if not isinstance(title, str) or not isinstance(description, str):
        raise ValueError("the front matter's title and description must be text; put quotes around")
    if not isinstance(pinned, str) or pinned.lower() not in _YES + _NO:
        raise ValueError("the front matter's `pinned` is neither true nor false")
    if isinstance(tags, str):
        tags = [tags]
    if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
        raise ValueError("the front matter's `tags` is not a list of words")
    title, description = one_line(title), one_line(description)
    return Topic(
        title,
        description,
        _tags(tags),
        pinned.lower() in _YES,
        cues=cue_lists.parse(cues),
        paths=project_paths.parse(paths),
        expires=expiry.parse(expires),
    )


def _tags(given: list[str]) -> tuple[str, ...]:
    tags = ",".join(given).replace("，", ",").replace("、", ",").split(",")
    return tuple(dict.fromkeys(filter(None, map(one_line, tags))))


def _flow_list(items: Sequence[str]) -> str:
    return f"[{', '.join(map(_scalar, items))}]" if items else ""


def _scalar(item: str) -> str:
    """Quoted wherever another YAML reader could take it for something other than text."""
    plain = item[0].isalpha() and all(char.isalnum() or char in "-_/. " for char in item)
    return item if plain and item.lower() not in (*_YES, *_NO, "null") else front_matter.dump(item)


def _with_key(text: str, key: str, value: str) -> str:
    rows = lines(text)
    span, new = front_matter_span(rows), [f"{key}: {value}"] if value else []
    if not span:
        return splice(text, insert={0: ["---", *new, "---"]})
    own, within = [], False
    for at in span[1:-1]:
        if rows[at].strip()[:1] not in ("", "#"):
            within = front_matter.key_of(rows[at]) == key or (within and rows[at][0] in " \t-]")
            if within:
                own.append(at)
    dropped = span if not new and len(own) == len(span) - 2 else own
    edited = splice(text, dict.fromkeys(dropped, ()), {own[0] if own else span[-1]: new})
    before, after = _keys(rows), _keys(lines(edited))
    if dropped is own and ((key in after) != bool(new) or before | {key: ""} != after | {key: ""}):
        raise ValueError("the front matter does not have one key a line")
    return edited


def _content(rows: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each line of content that is not struck, and whether it is code."""
    start, end = front_matter.find(rows, KEYS) or (0, -1)
    if end is None:
        end = next(
            (at for at in range(start + 1, len(rows)) if not front_matter.key_of(rows[at])), None
        )
        end = (end or len(rows)) - 1
    is_code = in_comment = False
    for row in (*rows[:start], *rows[end + 1 :]):
        bare = row.strip()
        if in_comment or (bare.startswith("<!--") and not is_code):
            in_comment = "-->" not in bare
        elif bare.startswith(("```", "~~~")):
            is_code = not is_code
        elif bare and not is_rule(row) and not is_struck(row.lstrip("> ")):
            yield row, is_code


def _heading(rows: Sequence[str]) -> str:
    row, is_code = next(_content(rows), ("", False))
    return "" if is_code else heading(row)[1]


def _split_marker(line: str) -> tuple[str, str]:
    """A line's indent with its list or heading marker, and its words."""
    line = line.rstrip()
    words = line.lstrip(" #").lstrip() if heading(line)[0] else bullet(line)
    if words is None:
        words = line.lstrip()
    return line[: len(line) - len(words)], words


def _plain(line: str) -> str:
    return one_line(_split_marker(line)[1])


def _struck(line: str) -> str:
    marker, words = _split_marker(line)
    # A tilde at either end, or a pair inside, would close the strike or open a code block.
    if "~~" in words or "~" in (words[0], words[-1]):
        words = words.replace("~", "&#126;")
    return f"{marker}~~{words}~~"
