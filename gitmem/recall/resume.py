"""Whether a prompt asks to resume earlier work, by rules, in Chinese and English.

The words that ask for it are taken out of the prompt, and what remains is its subject. With no
subject, one such word is enough. With a subject the prompt may be an ordinary task ("resume
upload"), so it needs more evidence.
"""

import re
import time
from typing import NamedTuple

from gitmem.recall.state import State
from gitmem.search import dates
from gitmem.search.words import CHINESE_FILLER, CHINESE_GLUE, FILLER, STOP, STOP_CHARACTERS


class Request(NamedTuple):
    """A prompt that asks to resume."""

    subject: str = ""
    days: tuple[dates.Span, ...] = ()  # the days that it names
    date: str = ""  # the words that name them, if it asks what was done then
    # False if it asks to resume only where some session was about the subject.
    certain: bool = True
    # True if it could also mean the present session, as "continue" and "what's left?" do.
    opening_only: bool = False

    @property
    def query(self) -> str:
        """What to search for beside the handoff; "" for nothing."""
        return self.subject or (self.date and f"what {self.date}")


# Phrases are looked up as strings: compiling patterns would cost each prompt milliseconds.
_GO_ON = (
    "continue|continuing|resume|resuming|proceed|go on|carry on|keep going|keep at|keep working|"
    "keep on|press on|pick up|pick back up|pick it up|pick this up|pick that up|pick things up|"
    "pick it back up|picking up|back to|back into|back at|take over|"
    "继续|接着|接上|续上|接下去|往下|回到|接手"
)
_FINISH = "finish|finishing|complete|wrap up|做完|弄完|搞完|写完|干完|改完|完成|收尾|收个尾"
_WHAT_IS_LEFT = (
    "what left|anything left|what else left|what still left|left to do|what remains|remaining|"
    "what next|next step|next steps|what now|where are we|where am i|we stand|things stand|"
    "how far|unfinished|outstanding|pending|still open|still to do|to be done|loose ends|"
    "half done|half finished|not done|status|progress|todo|should i work on|should we work on|"
    "还差|还剩|剩下|剩余|还缺|没做|没完|未完|没弄|没搞|没写完|没干完|一半|进度|进展|下一步|接下来|"
    "待办|要做|该做|该干|怎么样了|咋样了"
)
# Said of a subject, these ask about work on it. "The status of the pod" and "进度条" do not.
_LEFT_OF_SUBJECT = (
    "what left on|what left for|what left of|what left to|what left with|anything left on|"
    "what remains on|what remains of|where are we on|where are we with|we stand|what next on|"
    "what next for|还差什么|还差啥|还差哪|还剩什么|还剩啥|还剩哪|没做完|进展|进度怎|进度如"
)
_STOPPED = (
    "where were we|where was i|where we were|where i was|where were you|catch me up|fill me in|"
    "me up to speed|handoff|hand off|"
    "做到哪|弄到哪|搞到哪|干到哪|写到哪|改到哪|说到哪|聊到哪|讲到哪|进行到|进展到|停在哪|到哪了|"
    "到哪儿了|到哪里了|到哪一步|到哪步|停下的地方|中断的地方"
)
# These follow "we", "I" or "you": "where it left off" is about a program.
_WE_STOPPED = (
    "left off|leave off|leave it|left it|leave things|left things|stop|stopped|get|get to|got to|"
    "end up|ended|paused"
)
_WE_DID = (
    "do|did|doing|done|get done|got done|work on|worked on|working on|up to|in the middle of|"
    "busy with|accomplish"
)
_RECAP = (
    "recap|summarize|summarise|summary|what happened|"
    "做了什么|做了啥|做了哪些|做了些|干了什么|干了啥|干了些|干嘛了|干啥了|在做|在干|在忙|在弄|在搞|"
    "忙了|弄了|搞了|回顾|总结"
)
_EARLIER = (
    "last time|last session|last conversation|last chat|previous session|previous conversation|"
    "other session|earlier|the other day|yesterday|last night|"
    "上次|上一次|上回|之前|先前|刚才|上个会话|上一个会话|上一轮|昨"
)
_WORK = "work|working|task|job|feature|thing|stuff|工作|任务|功能|的活|的事|做|弄|搞|开发"
_GREETINGS = (
    "hi|hello|hey|yo|morning|afternoon|evening|good|back|again|there|i|am|ok|okay|so|alright|"
    "你好|您好|早上好|下午好|晚上好|早安|早|嗨|哈喽|在吗|我回来了|回来了|好的|好|啊|呀"
)
# These name no subject in a request to resume.
_VAGUE = (
    "last|previous|session|conversation|chat|night|time|day|today|left|rest|started|start|point|"
    "place|project|current|quick|quickly|brief|lets|whats|im|whatever|next|got|done|list|bit|"
    "things|tasks|items|far|unfinished|claude|code|codex|gemini|dsh|cursor|copilot|opencode|qwen|"
    "今天|会话|对话|项目|地方|那个|这个|部分|内容|事儿|活儿|提醒|开始|开工|干活|情况|当前|哪些|"
    "一步|晚上|下午|上午|下班|什么|问题|处理|推进|干|啥|来着"
)
# A prompt with one of these tells a program how to behave.
_ABOUT_CODE = (
    "if|when|unless|until|after|instead|should|even|without|error|errors|exception|loop|statement|"
    "keyword|button|execution|rebase|如果|时|就|则|否则|循环|报错|失败|异常|语句|按钮|执行|运行"
)
_MAX_CHARS = 400
_SUBJECT_WORDS = 4


def asked(prompt: str, state: State) -> Request | None:
    """What this prompt of a session asks to resume. Notes in `state` that the session has begun."""
    request, opening = parse(prompt), not state.opened
    state.opened = state.opened or not is_greeting(prompt)
    return request if request and (opening or not request.opening_only) else None


def parse(prompt: str) -> Request | None:
    """What `prompt` asks to resume, or None if it does not ask to."""
    if len(prompt) > _MAX_CHARS:
        return None
    words = _words(prompt)
    stopped = _found(words, _STOPPED) + _after_we(words, _WE_STOPPED) * _has(words, "where|far|off")
    did = _after_we(words, _WE_DID) if _asks_what_was(words) else []
    recap, go_on, finish, left = (
        _found(words, phrases) for phrases in (_RECAP, _GO_ON, _FINISH, _WHAT_IS_LEFT)
    )
    if not (asking := stopped + did + recap + go_on + finish + left):
        return None
    days, undated = dates.spans(prompt, time.time())
    past_days = tuple(day for day in days if day[1] <= time.time())
    earlier = bool(past_days) or _has(words, _EARLIER)
    subject = _subject(_words(undated), asking)
    if subject:
        return _about(words, subject, past_days, earlier, bool(stopped + did), go_on, finish)
    if (did or recap) and not (stopped or go_on or finish or left):
        # Without a time, "summarize" and "what did you do?" are about the text or turn at hand.
        ongoing = _has(words, "was|were|been|来着|在做|在忙|在干|在弄|在搞")
        if not (days or earlier or ongoing or _has(words, "i|we|recap|我|咱")):
            return None
        date = _removed(prompt, undated) if days else ""
        return Request("", tuple(days), date, opening_only=not (days or earlier or ongoing))
    # "刚才" and "earlier" may well mean this session.
    other_session = bool(past_days) or (earlier and not _has(words, "刚才|earlier"))
    return Request("", past_days, opening_only=not (stopped or did or other_session))


def is_greeting(prompt: str) -> bool:
    """Whether `prompt` only says hello, so that the next one still opens the session."""
    return len(prompt) < 40 and not _without(_words(prompt), _GREETINGS.split("|")).strip()


def _about(
    words: str,
    subject: list[str],
    days: tuple[dates.Span, ...],
    earlier: bool,
    stopped: bool,
    go_on: list[str],
    finish: list[str],
) -> Request | None:
    """The request of a prompt that names a subject."""
    request = Request(" ".join(subject), days)
    if stopped:
        # "Where did we stop logging?" and "what did we do about retries?" ask for a fact.
        return request if _has(words, _SURELY_STOPPED) else None
    short = sum(1 if word.isascii() else len(word) / 2 for word in subject) <= _SUBJECT_WORDS
    if not short or _has(words, _ABOUT_CODE):
        return None
    first = words.find(subject[0])
    # Chinese may put the subject first: "昨天的退款继续做".
    commands = [verb for verb in go_on + finish if not verb.isascii() or words.find(verb) < first]
    if earlier and commands:
        return request
    if _has(words, _LEFT_OF_SUBJECT):
        return request._replace(certain=earlier, opening_only=not earlier)
    if commands and _has(words, _WORK) and go_on:
        return request._replace(certain=False)
    with_object = "continue with|continue on|continue the|continue our|carry on with|back to the"
    if commands and (_has(words, with_object) or words.lstrip().startswith(("继续", "接着"))):
        return request._replace(certain=False, opening_only=True)
    return None


_SURELY_STOPPED = (
    "where were we|where was i|where we were|left off|leave off|we stopped|we leave|we left|"
    "catch me up|fill me in|up to speed|we get to|we got to|i get to|working on|in the middle of|"
    "做到哪|弄到哪|搞到哪|干到哪|写到哪|改到哪|说到哪|聊到哪|进行到哪|进展到哪|停下的地方"
)


def _asks_what_was(words: str) -> bool:
    return _has(words, "what|whatever|thing") and _has(words, "did|was|were|have|had|been")


def _after_we(words: str, phrases: str) -> list[str]:
    """The phrases that have "we", "I" or "you" as their subject."""
    if not _has(words, "we|i|you"):
        return []
    plain = _without(words, ["was", "were", "have", "had", "been", "last", "just", "all"])
    plain = f" {' '.join(plain.split())} "
    return [
        phrase
        for phrase in _found(plain, phrases)
        if any(f" {who} {phrase} " in plain for who in ("we", "i", "you"))
    ]


def _subject(words: str, asking: list[str]) -> list[str]:
    """The words that are left without those that ask to resume and those that say nothing."""
    known = [*asking, *"|".join((_EARLIER, _WORK, _GREETINGS, _VAGUE)).split("|")]
    rest = _without(words, known if words.isascii() else [*known, *CHINESE_FILLER])
    rest = "".join(" " if char in STOP_CHARACTERS else char for char in rest)
    return [
        word
        for word in rest.split()
        if word not in STOP and word not in FILLER and set(word) - CHINESE_GLUE
    ]


def _removed(text: str, rest: str) -> str:
    """The stretch of `text` that `rest` has a space in place of."""
    pairs = zip(text.lower(), rest.lower(), strict=False)
    start = next((at for at, (old, new) in enumerate(pairs) if old != new), 0)
    return text[start : start + len(text) - len(rest) + 1]


def _words(text: str) -> str:
    """Lower-case words between single spaces. "What's", "whats" and "what is" become "what"."""
    runs = re.findall(r"[a-z0-9']+|[^\W\x00-\x7f]+", text.lower().replace("’", "'"))
    words = f" {' '.join(run.partition(chr(39))[0] or run.strip(chr(39)) for run in runs)} "
    return words.replace(" whats ", " what ").replace(" is ", " ")


def _padded(phrase: str) -> str:
    return f" {phrase} " if phrase.isascii() else phrase


def _found(words: str, phrases: str) -> list[str]:
    return [phrase for phrase in phrases.split("|") if phrase in words and _padded(phrase) in words]


def _has(words: str, phrases: str) -> bool:
    return bool(_found(words, phrases))


def _without(words: str, phrases: list[str]) -> str:
    for phrase in sorted(phrases, key=lambda phrase: (-len(phrase), phrase)):
        while _padded(phrase) in words:
            words = words.replace(_padded(phrase), " ")
    return words
