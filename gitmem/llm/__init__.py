"""Model clients behind one small interface.

A harness whose model gitmem can use has a client module here, with two functions:
`note(project, harness, session)` gives what to add to a session's origin, and
`model_for(project, noted, hosted)` gives the model for work with that origin, or None.
If the worker cannot reach that model, the module also sets `RUNNER` and `WHY_NO_MODEL`.
If gitmem starts the harness for a call, the module may have `obstacle()`, which says why this
terminal's login would not reach a hook.
"""

import sys
from types import ModuleType

# By harness. A terminal, whose name is empty, uses Claude Code's model unless it has a `lender`.
_CLIENTS = {
    "claude-code": "claude_code",
    "codex": "codex",
    "gemini": "gemini",
    "dsh": "dsh",
    "": "claude_code",
}
# The harnesses that gitmem starts for a call, in the order in which a terminal tries them.
PROGRAMS = {"claude-code": "claude", "codex": "codex", "gemini": "gemini"}


def client_of(harness: str) -> ModuleType | None:
    """Imports only that client, since a hook calls this."""
    if harness not in _CLIENTS:
        return None
    __import__(name := f"{__name__}.{_CLIENTS[harness]}")
    return sys.modules[name]
