"""dsh-memory-db's `memory.json`, its export, or a bare array of entries."""

import codecs
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import ijson

from gitmem.archive import filters
from gitmem.archive.capture import exchange_id
from gitmem.archive.exchanges import loose_session
from gitmem.errors import InvalidInput
from gitmem.formats import times
from gitmem.formats.conversation import Exchange
from gitmem.formats.text import clip, one_line
from gitmem.home import disk
from gitmem.importers.batch import Batch, shown

# The file is streamed, because a string with one emoji takes four bytes a character. Only the
# Python backend accepts the lone surrogates that the plugin leaves when it truncates text.
_JSON = ijson.get_backend("python")
_MAX_DEPTH = 32
_ID = re.compile(r"[A-Za-z0-9][\w.:-]{0,99}", re.ASCII)
_NUMBER = re.compile(r"\d{1,16}(\.\d*)?")
_LAST_SECOND = 253370764800  # in the year 9999


def read(batch: Batch, path: str, name: str) -> None:
    """Add the file's entries to the batch. Raises if it is truncated or of another format."""
    latest: dict[str, tuple[str, float]] = {}
    histories: dict[str, Any] = {}
    number = 0
    for key, value in _parts(path, name):
        if key == "version" and value not in (1, "1"):
            raise InvalidInput(f"{name} is not of version 1.", "Import an export of it instead.")
        if key == "titleHistory" and isinstance(value, dict):
            histories = value
        if key == "entries":
            item = f"entry {(number := number + 1)}"
            try:
                title = _add_entry(batch, item, value, name)
            except InvalidInput as error:
                batch.skip(item, str(error))
                continue
            found = batch.found[-1]
            if title and latest.get(found.session, ("", 0))[0] != title:
                latest[found.session] = (title, found.time)
    for session, history in histories.items():
        batch.titles[session] = _history(batch, session, history)
    for session, (title, time) in latest.items():
        titles = batch.titles.setdefault(session, [])
        if title not in dict(titles):
            titles.append((title, max([time, *(at for _, at in titles)])))


def _parts(path: str, name: str) -> Iterator[tuple[str, Any]]:
    """Yield ("entries", entry) for each entry, and (key, value) for other top-level keys."""
    key, level, depth, listed = "entries", 1, 0, False
    builder = ijson.ObjectBuilder()
    for event, value in _events(path, name):
        if depth == 1 and event == "map_key":
            key, level = value, 1
        elif event == "start_array" and key == "entries" and depth < 2 and not listed:
            depth, level, listed = depth + 1, depth + 1, True
        elif depth == 0 or (depth <= level and event in ("end_map", "end_array")):
            depth += (event == "start_map") - event.startswith("end_")
        else:
            builder.event(event, value)
            depth += event.startswith("start_") - event.startswith("end_")
            if depth > _MAX_DEPTH:
                raise InvalidInput(f"{name} is nested too deeply to hold exchanges.")
            if depth == level:
                yield key, builder.value
                builder = ijson.ObjectBuilder()
    if not listed:
        raise InvalidInput(
            f"{name} has no list of entries.", "Give dsh-memory-db's memory.json or an export."
        )


def _events(path: str, name: str) -> Iterator[tuple[str, Any]]:
    with open(path, "rb") as file:
        file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
        try:
            yield from _JSON.basic_parse(file)
        except (ijson.JSONError, ValueError) as error:
            if "codec can't decode" in str(error):
                raise InvalidInput(f"{name} is not UTF-8 text.", "Save it as UTF-8.") from None
            raise InvalidInput(
                f"{name} is not valid JSON: {clip(shown(str(error)[:500]), 80)}.",
                "Mend it; nothing was imported.",
            ) from None


def _add_entry(batch: Batch, item: str, entry: Any, file: str) -> str:
    """Add an entry to the batch, and return its session title."""
    if not isinstance(entry, dict):
        raise InvalidInput("it is not an object")
    entry = {key.lower(): value for key, value in entry.items() if value is not None}

    def field(key: str) -> str:
        value = entry.get(key.lower(), "")
        if isinstance(value, dict | list | bool):
            raise InvalidInput(f"its {key} is not text")
        return str(value)

    question, answer = batch.clean(field("question")), batch.clean(field("answer"))
    if not question.strip():
        was_given = field("question").strip()
        raise InvalidInput("its question is private" if was_given else "it has no question")
    time, title = _time(entry.get("time")), filters.clean_title(field("sessionTitle"))
    session, turn, name = filters.storable(field("sessionId")), field("turn"), field("id")
    harness = "dsh" if session else ""
    captured_as = exchange_id(session, turn) if session and turn else ""
    export = file if field("projectPath") and not name else ""
    versions: tuple[str, ...] = ()
    if ids := _exported_ids(entry.get("gitmem")):
        name, session, harness, versions = ids
        captured_as, export = name, file
    elif _is_id(name):
        item = f"{item} ({name})"
    else:
        name = disk.key(f"{time}\n{question}\n{answer}")
    batch.add(
        item,
        Exchange(name, time, question, answer, batch.clean(field("annotation"))),
        sys.intern(session or loose_session(title, time)),
        sys.intern(harness),
        captured_as,
        sys.intern(field("projectPath")),
        export=export,
        versions=versions,
    )
    return title


def _exported_ids(given: object) -> tuple[str, str, str, tuple[str, ...]] | None:
    """The id, session, harness and versions that gitmem's own export adds to an entry."""
    match given:
        case {"id": str(name), "session": str(session), "harness": str(harness), **more}:
            versions = more.get("versions")
            if _is_id(name) and isinstance(versions, list):
                return name, shown(session), shown(harness), tuple(map(str, versions))
    return None


def _is_id(name: str) -> bool:
    return bool(_ID.fullmatch(name)) and shown(name) == name


def _history(batch: Batch, session: str, history: Any) -> list[tuple[str, float]]:
    titles = []
    for number, change in enumerate(history if isinstance(history, list) else [history], 1):
        try:
            if not isinstance(change, dict) or not isinstance(change.get("title"), str):
                raise InvalidInput("it has no title")
            titles.append((filters.clean_title(change["title"]), _time(change.get("at"))))
        except InvalidInput as error:
            batch.skip(f"title {number} of {clip(session, 80)}", str(error))
    return titles


def _time(value: object) -> float:
    """Parse milliseconds or a date. Ten digits mean seconds, or the year would be 1970."""
    if value is None or value == "":
        raise InvalidInput("it has no time")
    is_number = isinstance(value, Decimal) and abs(value.adjusted()) < 20
    written = one_line(f"{value:f}" if is_number else str(value))
    time = -1.0
    if _NUMBER.fullmatch(written):
        time = float(written) if 1e9 <= float(written) < 1e10 else float(written) / 1000
    elif isinstance(value, str) and re.search(r"\d{4}", written):
        time = times.span(written)[0]
    if not 0 <= time < _LAST_SECOND:
        raise InvalidInput(
            f"its time, {clip(shown(written), 40)}, is neither milliseconds nor a date"
        )
    return round(time, 3)
