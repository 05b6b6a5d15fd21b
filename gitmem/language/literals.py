"""Code, paths, flags and addresses in a text. They cannot be reworded: every character counts."""

import re

_MARKED = re.compile(r"^[ \t]*```[^\n]*\n(.*?)^[ \t]*```|`([^`\n]+)`", re.MULTILINE | re.DOTALL)
_WORD = re.compile(r"[!-_a-~]+")
_LOOKS_LIKE_CODE = re.compile(r"\w[/\\_=@(]\w|[a-z]{2}\.[a-z]{2}|^(?:--?|[!^~$/.])\w|^[-+*/]=$")


def words(text: str) -> list[str]:
    """The runs of ASCII, without the punctuation of the prose around them."""
    bare = (word.lstrip("*\"'([").rstrip("*\"')].,;:!?") for word in _WORD.findall(text))
    return [word for word in bare if word]


def find(text: str) -> list[str]:
    """The words that are marked as code or look like code, in order."""
    marked = {word for span in _MARKED.findall(text) for word in words(" ".join(span))}
    return [word for word in words(text) if word in marked or _LOOKS_LIKE_CODE.search(word)]


def agree(one: str, other: str) -> bool:
    """Whether each text has the other's literals in the same order, marked as code or not."""
    sides = (one, iter(words(other))), (other, iter(words(one)))
    return all(literal in rest for text, rest in sides for literal in find(text))


def differ(one: str, other: str) -> bool:
    """Whether each of two texts has a literal that the other lacks."""
    return all({*find(ours)} - {*words(theirs)} for ours, theirs in ((one, other), (other, one)))
