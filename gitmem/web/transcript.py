"""A conversation's file as a person reads it, so that its diff shows what was said."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gitmem.errors import InvalidInput
from gitmem.formats import conversation
from gitmem.store.write.draft import Diff
from gitmem.web.language import Language


def of(diff: Diff, language: Language) -> Diff:
    """The diff between two transcripts. It stays the file's where only that shows the change."""
    if diff.scope != "archive":
        return diff
    try:
        before, after = (
            side and "".join(_lines(conversation.parse(side), language))
            for side in (diff.before, diff.after)
        )
    except InvalidInput:
        return diff
    return diff if before == after else replace(diff, before=before, after=after)


def _lines(talk: conversation.Conversation, language: Language) -> Iterator[str]:
    if talk.title:
        yield language.say("Title: {text}", text=talk.title) + "\n"
    for each in talk.exchanges:
        yield f"[{datetime.fromtimestamp(each.time):%Y-%m-%d %H:%M}]\n"
        yield language.say("Question: {text}", text=each.question) + "\n"
        yield language.say("Answer: {text}", text=each.answer) + "\n"
        if each.annotation:
            yield language.say("Annotation: {text}", text=each.annotation) + "\n"
