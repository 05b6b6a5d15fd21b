"""YAML front matter: where it is in a file, and its keys and values."""

import json
import re
from collections.abc import Collection, Sequence

from gitmem.formats.text import encode_lenient, heading, one_line
from gitmem.quick_typing import Any

MAX_BYTES = 16 * 1024
TOO_LARGE = f"the front matter is larger than {MAX_BYTES // 1024} KiB"
_MAX_DEPTH = 16
_MAX_ALIASES = 16
# Text in quotes without escapes, or words that mean nothing to YAML.
_SCALAR = r'"[^"\\]*"|\w[\w ./-]*(?<! )'


def find(rows: Sequence[str], keys: Collection[str]) -> tuple[int, int | None] | None:
    """The indexes of the opening and closing `---` (None if unclosed), or None if there are none.

    Prose between two horizontal rules is not front matter. Below a title, `---` is usually a
    rule, so the block counts only if it sets one of `keys`.
    """
    filled = (at for at, row in enumerate(rows) if row.strip())
    start = next(filled, None)
    titled = start is not None and heading(rows[start])[0] > 0
    if titled:
        start = next(filled, None)
    if start is None or rows[start].rstrip() != "---":
        return None
    end = next((at for at in filled if rows[at].rstrip() in ("---", "...")), None)
    inside = [row for row in rows[start + 1 : end] if row.strip() and not row.startswith("#")]
    if end is None:
        return (start, None) if inside and key_of(inside[0]) in keys else None
    if any(key_of(row) in keys for row in inside):
        return start, end
    if titled:
        return None
    first = key_of(inside[0]) if inside else ""
    return (start, end) if end == start + 1 or (first and " " not in first) else None


def key_of(row: str) -> str:
    """The top-level key that this line sets, in lower case, or ""."""
    key, colon, _ = row.replace("：", ":").partition(":")
    return key.rstrip().strip("\"'").lower() if colon else ""


def too_large(rows: Sequence[str]) -> bool:
    """Whether front matter with these lines is over the size limit."""
    return len(encode_lenient("\n".join(rows))) > MAX_BYTES


def load(rows: Sequence[str], first_line: int) -> dict[str, Any]:
    """The keys, in lower case, and their values. Raises ValueError with the cause.

    Every scalar stays a string, so `no` is not False and `1.10` is not 1.1.
    """
    if (simple := _simple(rows)) is not None:
        return simple
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    source = "\n".join(rows) + "\n"
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    depth = aliases = 0
    try:
        # Parsing to events neither recurses nor expands aliases, so it is safe on hostile YAML.
        for event in yaml.parse(source, loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > _MAX_DEPTH:
                raise ValueError(f"the front matter is nested more than {_MAX_DEPTH} deep")
            if aliases > _MAX_ALIASES:
                raise ValueError(f"the front matter has more than {_MAX_ALIASES} YAML aliases")
        values = YAMLHandler().load(source, Loader=loader) or {}
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {first_line + mark.line}" if mark else ""
        problem = one_line(str(getattr(error, "problem", None) or error))
        raise ValueError(f"the front matter is not valid YAML{where}: {problem}") from None
    if not isinstance(values, dict):
        raise ValueError("the front matter is not made of `key: value` lines")
    return {key.lower(): value for key, value in values.items()}


def _simple(rows: Sequence[str]) -> dict[str, Any] | None:
    """The keys if each line is as gitmem writes it, else None. YAML is slow to load in a hook."""
    values: dict[str, Any] = {}
    for row in rows:
        key, _, value = row.partition(": ")
        is_list = value.startswith("[") and value.endswith("]")
        inner = value[1:-1] if is_list else value
        written = re.findall(_SCALAR, inner) if is_list else re.findall(_SCALAR, inner)[:1]
        is_key = key.isalpha() and key.islower() and len(key) < 100
        if not (is_key and written and ", ".join(written) == inner and inner.isprintable()):
            return None
        items = [item.strip('"') for item in written]
        values[key] = items if is_list else items[0]
    return values


def dump(value: object) -> str:
    """A value on one line, as JSON that is valid YAML too."""
    return "".join(
        char if char.isprintable() or char > "\uffff" else f"\\u{ord(char):04x}"
        for char in json.dumps(value, ensure_ascii=False)
    )
