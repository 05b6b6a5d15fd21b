"""Read files for injection. An unreadable file is recorded and does not hide the others."""

from gitmem.errors import GitmemError
from gitmem.formats import topic
from gitmem.formats.private import without_private
from gitmem.formats.redact import redact
from gitmem.formats.text import lines, one_line
from gitmem.home import failures
from gitmem.home.project import Project
from gitmem.home.roots import Root


def read(project: Project, root: Root, path: str, *, with_secrets: bool = False) -> str | None:
    """A file without its secrets and private spans.

    None if it is missing; "" if unreadable, which is recorded. `with_secrets` skips redaction,
    which is slow, for text that is only compared and never shown.
    """
    try:
        text = root.read(path)
    except GitmemError as error:
        failures.record(project.home, f"reading {root.scope} memory", error)
        return ""
    text = text and without_private(text)
    return text if with_secrets else text and redact(text).text


def is_struck_in(fragment: str, text: str) -> bool:
    """Whether `text` has struck through the line that `fragment` is, or was cut from."""
    if "~~" not in text:
        return False
    struck = one_line(" ".join(filter(topic.is_struck, lines(text))))
    return (fragment[:-1] if fragment.endswith("…") else f"~~{fragment}~~") in struck
