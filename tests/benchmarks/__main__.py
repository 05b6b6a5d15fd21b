"""Measure recall and speed. Each speed figure is a ratio to a baseline from the same run."""

import argparse
import os
import tempfile
import time
from pathlib import Path

from tests.benchmarks import (
    growth,
    hooks,
    intent,
    natural,
    pages,
    quality,
    realistic,
    redaction,
    searching,
    stores,
    turns,
    writing,
)

AT_EACH_SIZE = {
    "hooks": hooks.report,
    "search": searching.report,
    "write": writing.write,
    "disk": writing.disk,
}
ACROSS_SIZES = {"pages": pages.report, "growth": growth.report}
PARTS = ("quality", "realistic", "intent", "redaction", "turns", "natural")
PARTS += (*AT_EACH_SIZE, "log", *ACROSS_SIZES)
SIZES = {size.name: size for size in (stores.USUAL, stores.LARGE)}
LONG_HISTORY = stores.Size("long-history", 300, 0, 5000)


def speed(folder, parts, sizes, long_history=LONG_HISTORY):
    """Print these parts' figures. Those that compare two sizes are left out if there is one."""
    for size in sizes:
        if chosen := [report for part, report in AT_EACH_SIZE.items() if part in parts]:
            print(f"\n{size.name}: {size.topics:,} topics and {size.exchanges:,} exchanges")
            for report in chosen:
                report(stores.built(folder, size))
    if "log" in parts:
        print(f"\n{long_history.topics:,} topics with a long history")
        writing.log(stores.built(folder, long_history))
    for part, report in ACROSS_SIZES.items():
        if part in parts and len(sizes) == 2:
            print(f"\n{part}: {sizes[1].name} against {sizes[0].name}")
            report(*(stores.built(folder, size) for size in sizes))


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the recall sets; see quality.py")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="these parts")
    parser.add_argument("--size", choices=SIZES, help="this size alone")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the stores here")
    given, start = parser.parse_args(), time.monotonic()
    if "quality" in given.only and not (given.data and (given.data / "offtopic.json").is_file()):
        parser.error("quality needs the folder of recall sets; give it, or choose with --only")
    with tempfile.TemporaryDirectory() as scratch:
        # Neither gitmem nor Git may see the user's own settings.
        for name in [name for name in os.environ if name.startswith(("GIT", "XDG_"))]:
            del os.environ[name]
        os.environ["HOME"] = scratch
        if "quality" in given.only:
            quality.report(given.data)
            print()
        if "realistic" in given.only:
            realistic.report(given.data)
            print()
        if "intent" in given.only:
            intent.report()
        if "redaction" in given.only:
            redaction.report()
        if "turns" in given.only:
            print("\nturns: one long session, against its first 100 turns")
            turns.report()
        folder = (given.keep or Path(scratch)).resolve()
        if "natural" in given.only and given.data:
            print("\nnatural text, at the usual size")
            natural.report(folder, given.data)
        sizes = [SIZES[given.size]] if given.size else list(SIZES.values())
        speed(folder, given.only, sizes)
    print(f"\nThat took {(time.monotonic() - start) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
