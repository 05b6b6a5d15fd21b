"""The files of a long conversation: `NAME.md`, `NAME.2.md` and so on, each in its own month."""

from collections.abc import Iterable


def split(path: str) -> tuple[str, int]:
    """The name that a conversation's parts share, and this part's number.

    Any other file, such as a conflict copy, is the only part of its own conversation.
    """
    name, _, number = path.rpartition("/")[2].removesuffix(".md").partition(".")
    return (name, int(number or 1)) if number.isdecimal() or not number else (path, 1)


def numbered(first: str, number: int) -> str:
    """The path of a part, given the path that it would have as the first."""
    return first if number == 1 else f"{first.removesuffix('.md')}.{number}.md"


def grouped(paths: Iterable[str]) -> dict[str, list[str]]:
    """Each conversation's parts, first to last, by the name that they share."""
    found: dict[str, list[str]] = {}
    for (name, _), path in sorted((split(path), path) for path in paths):
        found.setdefault(name, []).append(path)
    return found
