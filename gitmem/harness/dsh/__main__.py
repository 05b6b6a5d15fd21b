"""Started by the plugin as `python -m gitmem.harness.dsh [HOME_DIR]`. Ends when its input does."""

import os
import signal
import sys

from gitmem.harness.dsh.bridge import Bridge
from gitmem.harness.dsh.wire import Wire
from gitmem.home.project import Home


def main() -> None:
    # Ctrl-C and a closing terminal signal all of DSH's processes, but DSH may still send a turn.
    for name in ("SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: None)
    # Move the wire off stdin and stdout, where a stray print or a child could corrupt it.
    wire = Wire(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    Bridge(wire, Home.find(sys.argv[1] if len(sys.argv) > 1 else None)).serve()


if __name__ == "__main__":
    main()
