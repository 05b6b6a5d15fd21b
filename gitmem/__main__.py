"""The `gitmem` program. Hooks are dispatched without importing click, which is slow."""

import gc
import os
import sys


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # Topic names are UTF-8 in Git, so they must be on disk too, whatever the locale.
        words = [word.encode("utf-8", "surrogateescape") for word in sys.argv[1:]]
        python = os.fsencode(sys.executable)
        os.execv(python, [python, b"-P", b"-Xutf8", b"-m", b"gitmem", *words])

    options: dict[str, str] = {}
    rest = sys.argv[1:]
    while len(rest) > 1 and rest[0] in ("--home", "-C"):
        options[rest[0]], rest = rest[1], rest[2:]
    if rest[:1] == ["hook"] and not {"--help", "-h"} & set(rest):
        gc.disable()  # a hook exits too soon to need garbage collection
        from gitmem.harness import hook

        harness = next((word for word in rest[1:] if not word.startswith("-")), "")
        hook.main(harness, options.get("--home"), options.get("-C"))
    else:
        from gitmem.cli.main import cli

        cli(prog_name="gitmem")


if __name__ == "__main__":
    main()
