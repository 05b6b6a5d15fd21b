"""Our entries in Codex's config.toml.

tomlkit counts a comment as part of the table above it, and can misplace keys beside dotted
ones. So our table is added and removed as whole lines where that works, and no text is
accepted unless it parses to exactly the wanted value.
"""

import contextlib
import re
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from gitmem.harness.install.plan import Edit
from gitmem.harness.install.wiring import SERVER, TextFile, is_foreign, refuse_foreign

_SERVERS = "mcp_servers"
_MARK = " # added by gitmem\n"
_OUR_TABLES = re.compile(
    rf"(?:^\n)?^\[{_SERVERS}\.{SERVER}[.\]].*\n?(?:(?![ \t]*\[).*\n?)*", re.MULTILINE
)


class CodexConfig(TextFile):
    """The file is edited with LF line ends, and saved with its original ones."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._crlf = self.text.count("\r\n") == self.text.count("\n") > 0
        self._draft = self.text.replace("\r\n", "\n") if self._crlf else self.text
        try:
            servers = tomllib.loads(self._draft).get(_SERVERS, {})
        except tomllib.TOMLDecodeError as error:
            raise self.refusal(f"it is not valid TOML ({error})") from error
        if not isinstance(servers, dict) or not isinstance(servers.get(SERVER, {}), dict):
            raise self.refusal(f'"{_SERVERS}" is not a table of tables')
        self.server: dict[str, Any] | None = servers.get(SERVER)

    def put_server(self, entry: dict[str, Any]) -> None:
        """Make our server's table hold `entry`."""
        refuse_foreign(self, self.server)
        if entry == self.server:
            return
        document: Any = tomlkit.parse(self._draft)
        if self.server is not None:
            changed = {key: value for key, value in entry.items() if self.server.get(key) != value}
            document[_SERVERS][SERVER].update(changed)
        elif _SERVERS in document:
            document[_SERVERS][SERVER] = entry
        gap = "\n" if self._draft else ""
        appended = self._draft + gap + tomlkit.dumps({_SERVERS: {SERVER: entry}})
        self._accept(entry, appended, tomlkit.dumps(document))

    def set_default(self, key: str, value: int) -> object:
        """A top-level key's value. A missing one is set, and marked for `drop_ours`."""
        if key not in tomllib.loads(self._draft):
            # Insert at the top, but below a schema line, which must stay first.
            at = self._draft.find("\n") + 1 if self._draft.startswith("#:") else 0
            self._draft = f"{self._draft[:at]}{key} = {value}{_MARK}{self._draft[at:]}"
        return tomllib.loads(self._draft)[key]

    def drop_ours(self) -> None:
        """Remove our server, and the keys that `set_default` added."""
        self._draft = re.sub(rf"(?m)^\w+ = \d+{_MARK}", "", self._draft)
        if self.server is not None and not is_foreign(self.server):
            document: Any = tomlkit.parse(self._draft)
            del document[_SERVERS][SERVER]
            self._accept(None, _OUR_TABLES.sub(_comments, self._draft), tomlkit.dumps(document))

    def edit(self, what: str) -> Edit:
        text = self._draft.replace("\n", "\r\n") if self._crlf else self._draft
        return self.edit_to(text, what)

    def _accept(self, entry: dict[str, Any] | None, *texts: str) -> None:
        """Take the first text in which our server is `entry` and all else is as it was."""
        rest = _split_ours(self._draft)[1]
        for text in texts:
            with contextlib.suppress(tomllib.TOMLDecodeError):
                if _split_ours(text) == (entry, rest):
                    self._draft, self.server = text, entry
                    return
        raise self.refusal(f"its servers are not written as [{_SERVERS}.NAME] tables")


def _split_ours(text: str) -> tuple[Any, dict[str, Any]]:
    """Our server's entry, and everything else."""
    value = tomllib.loads(text)
    return value.setdefault(_SERVERS, {}).pop(SERVER, None), value


def _comments(table: re.Match[str]) -> str:
    """What stays of a table that is removed: its comments, and the gap before the next one."""
    lines = table[0].lstrip("\n").splitlines(keepends=True)
    return "".join(line for line in lines if line.strip()[:1] in ("", "#"))
