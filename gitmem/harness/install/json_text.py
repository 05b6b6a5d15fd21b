"""Changes the value of a JSON text while keeping its comments and layout.

Taking out what was put in gives back the original text, byte for byte.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from gitmem.home.commented_json import COMMENT

_SPACE = re.compile(rf"(?:\s+|{COMMENT})*", re.DOTALL)
_GONE: Any = object()


def rewrite(text: str, value: Any) -> str:
    """`text`, which must parse, with the fewest changes that make it hold `value`."""
    reader = _Reader(text)
    before, root, after = reader.space(), reader.node(), reader.space()
    step = re.search(r'\n([ \t]+)"', text)
    layout = _Layout("\r\n" if "\r\n" in text else "\n", step[1] if step else "  ")
    return before + layout.update(root, value, "") + after


@dataclass
class _Node:
    """A value with its text. An object's or array's text is also split into members."""

    value: Any
    text: str
    members: list["_Member"] = field(default_factory=list)
    tail: str = ""


@dataclass
class _Member:
    before: str
    key: str | None
    head: str
    node: _Node
    after: str


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0

    def space(self) -> str:
        found = _SPACE.match(self.text, self.at)
        assert found
        self.at = found.end()
        return found[0]

    def node(self) -> _Node:
        start, bracket = self.at, self.text[self.at]
        if bracket not in "{[":
            value, self.at = json.JSONDecoder().raw_decode(self.text, start)
            return _Node(value, self.text[start : self.at])
        self.at += 1
        members = []
        space = self.space()
        while self.text[self.at] not in "}]":
            member = self._member(space, keyed=bracket == "{")
            members.append(member)
            space = self.space()
            if self.text[self.at] == ",":
                self.at += 1
                member.after, space = space, self.space()
        self.at += 1
        if bracket == "{":
            value = {member.key: member.node.value for member in members}
        else:
            value = [member.node.value for member in members]
        return _Node(value, self.text[start : self.at], members, space)

    def _member(self, before: str, *, keyed: bool) -> _Member:
        start, key = self.at, None
        if keyed:
            key = self.node().value
            self.space()
            self.at += 1
            self.space()
        return _Member(before, key, self.text[start : self.at], self.node(), "")


@dataclass(frozen=True)
class _Layout:
    newline: str
    step: str

    def update(self, node: _Node, value: Any, indent: str) -> str:
        if node.value == value:
            return node.text
        if type(node.value) is not type(value) or not isinstance(value, dict | list):
            return self._dump(value, indent)
        wanted, added = _pair(node, value)
        inner, parts, comments = indent + self.step, [], ""
        for member, new in zip(node.members, wanted, strict=True):
            if "\n" in member.before:
                inner = re.findall(r"\n([ \t]*)", member.before)[-1]
            if new is _GONE:
                comments += member.before.rstrip() + member.after.rstrip()
                continue
            text = member.head + self.update(member.node, new, inner)
            parts.append(self._join(comments, member.before) + text + member.after)
            comments = ""

        # A comment after the last member stays beside it, ahead of what is added.
        comments = self._join(comments, node.tail.rstrip()) if node.tail.strip() else comments
        closing = node.tail[len(node.tail.rstrip()) :]
        inline = bool(node.members) and "\n" not in node.text
        if not node.members:
            closing = self.newline + indent
        for key, new in added:
            head = "" if key is None else f"{json.dumps(key, ensure_ascii=False)}: "
            gap = " " if inline else self.newline + inner
            parts.append(comments + gap + head + self._dump(new, None if inline else inner))
            comments = ""
        tail = self._join(comments, closing) if parts or comments else ""
        return node.text[0] + ",".join(parts) + tail + node.text[-1]

    def _join(self, comments: str, space: str) -> str:
        """Keep a trailing // comment from swallowing what follows it."""
        open_ended = "//" in comments.rpartition("\n")[2] and not re.match(r"[ \t\r]*\n", space)
        return comments + (self.newline if open_ended else "") + space

    def _dump(self, value: Any, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        text = json.dumps(value, ensure_ascii=False, indent=self.step)
        return text.replace("\n", self.newline + indent)


def _pair(node: _Node, value: Any) -> tuple[list[Any], list[tuple[str | None, Any]]]:
    """The new value of each present member, and the (key, value) pairs to add after them."""
    if isinstance(value, dict):
        wanted = [value.get(member.key, _GONE) for member in node.members]
        return wanted, [item for item in value.items() if item[0] not in node.value]
    left, wanted = list(value), []
    for at, old in enumerate(node.value):
        surplus = len(node.value) - at > len(left)
        wanted.append(_GONE if surplus and left[:1] != [old] else left.pop(0))
    return wanted, [(None, item) for item in left]
