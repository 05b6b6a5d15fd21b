"""DSH's `/memory` command. What it prints is for the user; the model never sees it."""

from gitmem.errors import InvalidInput
from gitmem.harness.report import Report
from gitmem.memory import Memory

_LOG_LIMIT = 20


def run(memory: Memory, line: str) -> str:
    """Run the command. `line` is what follows `/memory`."""
    report = Report(lambda text, colour: text)
    word, *more = line.split(maxsplit=1) or ["log"]
    match word.lower(), "".join(more).strip() or None:
        case "log", topic:
            lines = [report.commit(commit) for commit in memory.log(topic, limit=_LOG_LIMIT)]
            return "\n".join(lines) or "Nothing has been remembered yet."
        case "why", prompt:
            return "\n".join(report.why(memory.why(prompt)))
        case "undo", None:
            return "\n".join(report.outcome(memory.undo()))
    raise InvalidInput(
        "/memory takes log [topic], why [prompt] or undo.",
        "For an older change, run `gitmem revert REV`.",
    )
