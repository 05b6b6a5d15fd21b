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

# The harnesses that gitmem starts for a call, in the order in which a terminal tries them.
PROGRAMS = {"claude-code": "claude", "codex": "codex", "gemini": "gemini"}
_LENDERS = (*PROGRAMS, "dsh")


def client_of(harness: str) -> ModuleType | None:
    """Imports only that client, since a hook calls this."""
    # A terminal, whose name is empty, uses Claude Code's model unless it has a `lender`.
    if (harness := harness or "claude-code") not in _LENDERS:
        return None
    __import__(name := f"{__name__}.{harness.replace('-', '_')}")
    return sys.modules[name]
