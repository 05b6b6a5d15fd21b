"""Reading memory for a model, with one bad file or root never hiding the rest."""

from gitmem.errors import GitmemError
from gitmem.formats.private import without_private
from gitmem.formats.redact import redact
from gitmem.home import failures
from gitmem.home.project import Project
from gitmem.home.roots import Root


def read(project: Project, root: Root, path: str) -> str | None:
    """A file without its secrets and private spans.

    None if it is missing; "" if unreadable, which is recorded.
    """
    try:
        text = root.read(path)
    except GitmemError as error:
        failures.record(project.home, f"reading {root.scope} memory", error)
        return ""
    return text and redact(without_private(text)).text
