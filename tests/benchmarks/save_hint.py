"""The benchmark prompts that get the line about saving: `python -m tests.benchmarks.save_hint`."""

import json
from pathlib import Path

from gitmem.recall import intent
from tests.benchmarks.intent import cases


def prompts():
    """Every distinct thing that a user types in the benchmarks' data."""
    found = [case.prompt for case in cases()]
    for path in sorted(Path(__file__).with_name("data").glob("*.json")):
        for project in json.loads(path.read_text("utf-8")):
            found += [each["q"] for each in project.get("exchanges", ())]
            for key in ("prompts", "queries", "silent"):
                found += [it if isinstance(it, str) else it["text"] for it in project.get(key, ())]
    return list(dict.fromkeys(found))


if __name__ == "__main__":
    every = prompts()
    hinted = list(filter(intent.states_rule, every))
    print(f"{len(hinted)} of {len(every)} model-written prompts get the line:", *hinted, sep="\n")
