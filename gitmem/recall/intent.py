"""What a prompt is after, by rules, in Chinese and English.

A wrong `continue` withholds memory, while a wrong `shift` only runs a search that has its own
gate. So the rules say `continue` only on evidence.
"""

from collections.abc import Sequence

from gitmem.language import phrases
from gitmem.language.terms import terms
from gitmem.quick_typing import Literal, NamedTuple

Intent = Literal["recall", "continue", "shift"]
_RULE_CHARS = 400
_RULE_SIGNS = (
    *("ever", "always", "now on", "going forward", "in future", "remember", "no,", "nope"),
    *("we use", "we don", "we do not", "we only", "we prefer", " uses "),
    *("以后", "今后", "下次", "一律", "永远", "记住", "我们", "咱们", "项目", "不对", "不是"),
)


class Verdict(NamedTuple):
    """An intent and its reason. A `single` task is a one-off, which gets the light budget."""

    intent: Intent
    reason: str
    single: bool = False
    keywords: tuple[str, ...] = ()


_ACKNOWLEDGEMENTS = (
    "ok|okay|k|kk|yes|yep|yeah|yup|y|no|nope|n|sure|fine|good|great|nice|cool|perfect|right|"
    "alright|all right|thanks|thank you|thx|ty|please|continue|proceed|go|go on|go ahead|"
    "go for it|keep going|carry on|next|do it|do that|done|got it|i see|agreed|lgtm|looks good|"
    "sounds good|makes sense|understood|try again|stop|wait|and|then|now|very|a lot|so much|"
    "好|行|可以|嗯|哦|噢|对|是|不|不用|没问题|没错|收到|明白|知道|了解|懂|谢谢|多谢|感谢|辛苦|继续|"
    "接着|下一步|开始|同意|确认|就这样|就这么办|不错|很|太|棒|请|你|那|做|来|说|的|了|吧|啊|呀|啦|哈"
)
_PAST = (
    "do you remember|you remember|do you recall|remind me|last time|did we|didn't we|did i|"
    "didn't i|have we|haven't we|have i ever|had we|were we|was i|we decided|we agreed|"
    "we discussed|we talked|we chose|we settled|we used to|i told you|i mentioned|you told me|"
    "previously|the other day|earlier session|previous session|last session|earlier conversation|"
    "previous conversation|what was our|what was my|what do you know about|from memory|"
    "还记得|记得吗|记不记得|你记得|回忆|回顾|上次|上一次|上回|那次|当时|当初|来着|曾经|"
    "我说过|提到过|提过|聊过|讨论过|遇到过|告诉过|跟你说过|历史对话|历史记录"
)
# These ask about the past only in a question: "before you commit, ..." does not.
_PAST_TIMES = (
    "yesterday|last week|last month|last year|ago|"
    "之前|以前|先前|此前|昨天|前天|前几天|上周|上个月|去年|我们最后"
)
_QUESTION = "what|which|when|where|who|why|how|吗|什么|怎么|哪|谁|多少|是不是|有没有|如何"
_NEW_SUBJECT = (
    "unrelated|by the way|btw|new topic|new task|another thing|one more thing|different question|"
    "another question|moving on|switching to|换个话题|换个问题|另外|顺便|对了|还有个|另一件|新任务"
)
_REFERS_BACK = (
    "it|it's|that|that's|this|these|those|them|they|there|here|again|retry|still|instead|same|too|both|"
    "above|the other|the first|the second|the third|the last|step|more|less|a bit|shorter|longer|"
    "what about|how about|i meant|are you sure|why|the tests|"
    "它|这个|那个|这样|那样|这里|那里|这些|那些|这是|上面|刚才|刚刚|还是|再|也|同样|改成|换成|"
    "不对|一点|一些|呢|第一|第二|第三|两个|确定吗|为什么|报错|试试"
)
_ONE_OFF = (
    "translate|rename|typo|convert|bump|what is|what's|what does|how do i|how many|define|spell|"
    "quick question|one liner|"
    "翻译|重命名|错别字|拼写|换算|版本号|是什么|什么意思|是多少|怎么查|怎么看|怎么写"
)
_SCANNED_CHARS = 600
# Lengths in words, two Chinese characters counting as one.
_FOLLOW_UP_WORDS = 9
_ONE_OFF_WORDS = 14
_SHARED_TERMS = 0.4
_FOLLOW_UPS_KEPT = 3


def acknowledges(prompt: str) -> bool:
    """Whether `prompt` is a bare "ok", "thanks, go on" or "继续"."""
    if len(prompt) > 60:
        return False
    rest = phrases.spaced(prompt)
    for phrase in sorted(_ACKNOWLEDGEMENTS.split("|"), key=len, reverse=True):
        phrase = phrases.padded(phrase)
        while phrase in rest:
            rest = rest.replace(phrase, " ")
    return not rest.strip()


def classify(prompt: str, earlier: Sequence[str]) -> Verdict:
    """Judge `prompt`, given the session's earlier prompts on the present subject."""
    if acknowledges(prompt):
        return Verdict("continue", "a bare acknowledgement")
    # Around pasted text, the request comes first or last.
    half = _SCANNED_CHARS // 2
    request = prompt if len(prompt) <= _SCANNED_CHARS else f"{prompt[:half]} {prompt[-half:]}"
    words = phrases.spaced(request)
    asks = "?" in request or "？" in request or phrases.has(words, _QUESTION)
    if phrases.has(words, _PAST) or (asks and phrases.has(words, _PAST_TIMES)):
        return Verdict("recall", "asks about the past")
    length = phrases.length(words)
    single = length <= _ONE_OFF_WORDS and phrases.has(words, _ONE_OFF)
    if not earlier:
        return Verdict("shift", "the first subject", single)
    if not phrases.has(words, _NEW_SUBJECT):
        own = set(terms(request))
        if len(own & subject_terms(earlier)) >= _SHARED_TERMS * len(own):
            return Verdict("continue", "the same subject")
        if length <= _FOLLOW_UP_WORDS and not single and phrases.has(words, _REFERS_BACK):
            return Verdict("continue", "a short follow-up")
    return Verdict("shift", "a new subject", single)


def subject_after(prompt: str, verdict: Verdict, earlier: Sequence[str]) -> list[str]:
    """The prompts on the present subject once `prompt` is judged: its first, and the latest."""
    if acknowledges(prompt):
        return list(earlier)
    kept = earlier if verdict.intent == "continue" else ()
    return [*kept[:1], *kept[1:][-_FOLLOW_UPS_KEPT:], prompt[:_SCANNED_CHARS]]


def subject_terms(earlier: Sequence[str]) -> set[str]:
    """The search terms that the earlier prompts have brought up."""
    return set(terms("\n".join(earlier)))


def states_rule(prompt: str) -> bool:
    """Whether a prompt is plainly a standing rule, or corrects the agent on how things are done."""
    # Few prompts have one of these words, so the others never load the rules.
    if len(prompt) > _RULE_CHARS or not any(map(prompt.lower().__contains__, _RULE_SIGNS)):
        return False
    from gitmem.recall import standing

    return standing.is_stated(prompt)
