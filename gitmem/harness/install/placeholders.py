"""The empty parts of a user's settings file that install filled, and uninstall must put back.

Once filled, a user's `"Stop": []` looks like a list that gitmem made. So it is recorded in a file
beside the settings, which any gitmem finds, whatever its home. Most settings need no such file.
"""

import json
from pathlib import Path
from typing import Any

from gitmem.harness.install.plan import Edit, read
from gitmem.home import disk


class Placeholders:
    def __init__(self, settings: Path) -> None:
        self._path = settings.with_name(f"{settings.name}.gitmem")
        self._old = read(self._path)
        saved = disk.load_json(str(self._path))
        self.text: str | None = saved.get("empty_file")
        """The whole file, if it held no setting."""
        self.values: dict[str, Any] = saved.get("empty_values", {})
        """Each empty list, empty object or null, by its dotted key."""
        self.had: dict[str, bool] = saved.get("had_keys", {})
        """Whether the file had a required key, where uninstall could not tell."""

    def edit(self) -> Edit:
        record = {"empty_file": self.text, "empty_values": self.values, "had_keys": self.had}
        is_needed = self.text is not None or self.values or self.had
        new = f"{json.dumps(record)}\n".encode() if is_needed else None
        return Edit(self._path, self._old, new, "what was empty, for uninstall")
