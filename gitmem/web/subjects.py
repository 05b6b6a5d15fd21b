"""Naming a change on the page, from the subjects of its commits."""

import re
from collections.abc import Sequence

from gitmem.store.history.message import OPS
from gitmem.web.language import Language

_OP = re.compile(rf"(?:^|(?<=, ))(?:(?:{'|'.join(OPS)}): )+")
_EXCHANGES = re.compile(r"archive:[^\s,]+| and (\d+) more")
_PART = re.compile(r"(a fact of )?(.*) in [0-9a-f]{7}")
_DAILY_ENTRY = re.compile(r"([\d-]{10}) \(one entry\)")
_REMOVING_OPS = ("forget", "dedupe")


def ops(subject: str) -> list[str]:
    """The operations that a subject starts with. A revert's repeats the subject that it reverts."""
    return found[0].split(": ")[:-1] if (found := _OP.match(subject)) else []


def title(language: Language, subjects: Sequence[str]) -> str:
    """What a change is about, without its operation and without ids."""
    abouts = [_OP.sub("", language.sections(subject)) for subject in subjects]
    if all(about.startswith("archive:") for about in abouts):
        # The commits of a revert in several archives each name their own exchanges.
        count = sum(int(more or 1) for about in abouts for more in _EXCHANGES.findall(about))
        return language.say("{n} entr[y|ies]", n=count)
    if subjects[0].startswith("revert: ") and (part := _PART.fullmatch(abouts[0])):
        return language.say("a fact of {name}", name=part[2]) if part[1] else part[2]
    if entry := _DAILY_ENTRY.fullmatch(abouts[0]):
        return language.say("an entry of {day}", day=entry[1])
    return ", ".join(dict.fromkeys(abouts))


def after_revert(language: Language, subjects: Sequence[str]) -> str:
    """What reverting this change did. To revert a removal or a revert brings something back."""
    named = ops(subjects[0])
    removals = sum(op == "revert" or op in _REMOVING_OPS for op in named)
    name = title(language, subjects)
    if removals % 2:
        return language.say("Restored “{name}”.", name=name)
    if set(named) & set(_REMOVING_OPS):
        return language.say("Removed “{name}” again.", name=name)
    return language.say("Reverted “{name}”.", name=name)
