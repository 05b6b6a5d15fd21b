from gitmem.formats.conversation import Conversation, Exchange, render
from gitmem.store.history.changes import Diff
from gitmem.web import transcript
from gitmem.web.language import Language

TALK = Conversation("s1", "dsh", exchanges=(Exchange("e1", 1600000000, "端口？", "{8080} [a|b]"),))


def test_a_capture_shows_what_was_said():
    shown = transcript.of(Diff("archive", "a.md", None, render(TALK)), Language("zh"))
    assert shown.before is None
    assert shown.after.splitlines()[1:] == ["问题：端口？", "回答：{8080} [a|b]"]


def test_a_change_that_a_transcript_cannot_show_stays_as_it_is():
    for diff in (
        Diff("archive", "a.md", render(TALK), render(TALK._replace(harness="codex"))),
        Diff("archive", "a.md", render(TALK), "Broken by hand."),
        Diff("project", "a.md", None, render(TALK)),
    ):
        assert transcript.of(diff, Language("en")) == diff
