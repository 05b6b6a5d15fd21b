"""Model clients behind one small interface.

A harness whose model gitmem can use has a client module here, with two functions:
`note(project, harness, session)` gives what to add to a session's origin, and
`model_for(project, noted, hosted)` gives the model for work with that origin, or None.
If the worker cannot reach that model, the module also sets `RUNNER` and `WHY_NO_MODEL`.
"""

import sys
from types import ModuleType

# By harness. A terminal, whose name is empty, uses Claude Code's model.
_CLIENTS = {"claude-code": "claude_code", "": "claude_code", "dsh": "dsh"}


def client_of(harness: str) -> ModuleType | None:
    """Imports only that client, since a hook calls this."""
    if harness not in _CLIENTS:
        return None
    __import__(name := f"{__name__}.{_CLIENTS[harness]}")
    return sys.modules[name]
