"""A file as a person reads it: a conversation as what was said, the profile in their language."""

from collections.abc import Iterator
from dataclasses import replace

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, names, times
from gitmem.home import scopes
from gitmem.store.history.changes import Diff
from gitmem.web.language import Language


def of(diff: Diff, language: Language) -> Diff:
    """The diff between two transcripts, or the file's own diff if the transcripts are equal."""
    if diff.path == names.PROFILE:
        before, after = (side and language.sections(side) for side in (diff.before, diff.after))
        return replace(diff, before=before, after=after)
    if diff.scope not in scopes.CONVERSATIONS:
        return diff
    try:
        before, after = (
            side and "".join(_lines(conversation.parse(side), language))
            for side in (diff.before, diff.after)
        )
    except InvalidInput:
        return diff
    return diff if before == after else replace(diff, before=before, after=after)


def spoken(exchange: conversation.Exchange, language: Language) -> str:
    question = language.say("Question: {text}", text=exchange.question)
    return f"{question}\n{language.say('Answer: {text}', text=exchange.answer)}\n"


def _lines(parsed: conversation.Conversation, language: Language) -> Iterator[str]:
    if parsed.title:
        yield language.say("Title: {text}", text=parsed.title) + "\n"
    for each in parsed.exchanges:
        yield f"[{times.local(each.time):%Y-%m-%d %H:%M}]\n"
        yield spoken(each, language)
        if each.annotation:
            yield language.say("Annotation: {text}", text=each.annotation) + "\n"
