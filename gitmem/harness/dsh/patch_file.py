"""gitmem's row in a DSH patch file, added and removed without touching another character.

A YAML library that rewrote the file would change its quoting, indentation and `!!js` tags. So
the parser only says where things are, and each splice is parsed again before it is trusted.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from gitmem.errors import InvalidInput
from gitmem.formats.text import BOM, decode

NAME = "gitmem"
_ENTRY = {"insert": [{"id": NAME, "name": NAME}]}
_BLOCK = ["- insert:", f"    - id: {NAME}", f"      name: {NAME}"]
_FLOW = f'{{"insert": [{{"id": "{NAME}", "name": "{NAME}"}}]}}'
_CREATED = "# Created by `gitmem install dsh`.\n"


class PatchFile:
    """A `cordis.patch.yml`: a list of entries, of which those with `insert` add plugins."""

    def __init__(self, path: Path, content: bytes | None) -> None:
        self.path = path
        self.content = content
        text = _CREATED if content is None else decode(content, str(path))
        self._bom = BOM if text.startswith(BOM) else ""
        self._text = text.removeprefix(BOM)
        self._entries = self._parse(self._text)

    def rows(self) -> list[dict[str, Any]]:
        """The plugins that it adds."""
        return [row for entry in self._entries for row in _inserted(entry) if isinstance(row, dict)]

    def disabled(self) -> set[str]:
        """The ids of the rows that it switches off."""
        rows = (*self.rows(), *self._entries)
        return {str(row.get("id")) for row in rows if str(row.get("disabled")).lower() == "true"}

    def has_row(self) -> bool:
        return any(_our_positions(self._entries))

    def with_row(self) -> bytes | None:
        """The file with gitmem's row first, so that the user's later entries can adjust it."""
        if self.has_row():
            return self.content
        text = self._checked(_prepend(self._text), [_ENTRY, *self._entries])
        return (self._bom + text).encode()

    def without_row(self) -> bytes | None:
        """The file without gitmem's row; None if gitmem created it and it holds nothing else."""
        if not self.has_row():
            return self.content
        text, entries = self._text, self._parse(self._text)
        while place := next(_our_positions(entries), None):
            entry_at, row_at = place
            top = yaml.compose(text, yaml.BaseLoader)
            assert isinstance(top, yaml.SequenceNode)
            entry = entries[entry_at]
            if len(entry["insert"]) == 1:
                text = _cut(text, top, entry_at)
                del entries[entry_at]
            else:
                rows = next(v for k, v in top.value[entry_at].value if k.value == "insert")
                text = _cut(text, rows, row_at)
                del entry["insert"][row_at]
            self._checked(text, entries)
        return None if text == f"{_CREATED}[]\n" else (self._bom + text).encode()

    def _parse(self, text: str) -> list[dict[str, Any]]:
        mend = "Fix it, then run the command again."
        try:
            # This loader builds only text, lists and mappings, whatever the tags say.
            entries = yaml.load(text, yaml.BaseLoader) or []
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            line = f" at line {mark.line + 1}" if mark else ""
            raise InvalidInput(f"{self.path} is not valid YAML{line}.", mend) from error
        if not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
            raise InvalidInput(f"{self.path} is not a list of patch entries.", mend)
        return entries

    def _checked(self, text: str, expected: list[dict[str, Any]]) -> str:
        with suppress(InvalidInput):
            if self._parse(text) == expected:
                return text
        raise InvalidInput(
            f"{self.path} is laid out in a way that gitmem cannot edit safely.",
            f"Add or remove the entry {_FLOW} by hand, then run the command again.",
        )


def _inserted(entry: dict[str, Any]) -> list[Any]:
    rows = entry.get("insert")
    return rows if isinstance(rows, list) else []


def _our_positions(entries: list[dict[str, Any]]) -> Iterator[tuple[int, int]]:
    for entry_at, entry in enumerate(entries):
        for row_at, row in enumerate(_inserted(entry)):
            if isinstance(row, dict) and row.get("name") == NAME:
                yield entry_at, row_at


def _prepend(text: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    top = yaml.compose(text, yaml.BaseLoader)
    if not isinstance(top, yaml.SequenceNode):
        ended = text if text.endswith("\n") or not text else text + newline
        return ended + newline.join(_BLOCK) + newline
    start, end = top.start_mark.index, top.end_mark.index
    if not top.flow_style:
        above = text[: start - top.start_mark.column].splitlines(keepends=True)
        # A comment stays with the entry under it.
        while above and above[-1].lstrip().startswith("#"):
            above.pop()
        at = sum(map(len, above))
        row = "".join(" " * top.start_mark.column + line + newline for line in _BLOCK)
        return text[:at] + row + text[at:]
    if text[start:end] == "[]" and top.start_mark.column == 0:
        return text[:start] + newline.join(_BLOCK) + text[end:]
    return text[: start + 1] + _FLOW + (", " if top.value else "") + text[start + 1 :]


def _cut(text: str, sequence: yaml.SequenceNode, at: int) -> str:
    item = sequence.value[at]
    start, end = item.start_mark.index, _end(item)
    if sequence.flow_style:
        after = text[end:].lstrip()
        if after.startswith(","):
            return text[:start] + after[1:].removeprefix(" ")
        return text[:start] + text[end:]
    dash = text.rfind("-", 0, start)
    if len(sequence.value) == 1:
        # DSH does not start on a patch file that holds no list.
        return text[:dash] + "[]" + text[end:]
    next_line = text.find("\n", end - 1) + 1 or len(text)
    return text[: text.rfind("\n", 0, dash) + 1] + text[next_line:]


def _end(node: yaml.Node) -> int:
    """Where a node's own text ends. A block's end mark lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(last[1] if isinstance(node, yaml.MappingNode) else last)
    return int(node.end_mark.index)
