"""Classify a memory by rules when it is indexed: its worth, and whether it states a change."""

from gitmem.language import phrases, requests
from gitmem.language.terms import terms
from gitmem.quick_typing import NamedTuple
from gitmem.search.tables import CHORE, HINTS_CHANGE, LESSON, NO_CHANGE, STATES_CHANGE, WORK

_READ_CHARS = 1500
_FULL_WORDS = 14

_REASONS = (
    "because|cause|caused|causes|due to|reason|that's why|which is why|otherwise|turns out|"
    "turned out|the problem|the issue|the bug|the culprit|so that|to avoid|rather than|instead of|"
    "decided|chose|went with|recommend|i'd|trade off|tradeoff|never|always|must|from now on|"
    "因为|原因|根因|导致|由于|否则|所以|避免|问题在|问题是|而不是|决定|选择|选用|建议|必须|不能|一律|以后"
)
_CORRECTING = "no|nope|don't|dont|stop|never|not|actually|wait|不是|不对|不要|别|不行"
_CHANGED = (
    "no longer|not any more|anymore|switched|switching|replaced|replaces|reversed|reverted|"
    "rejected|we dropped|abandoned|migrated|moved from|moved off|moved away|deprecated|superseded|"
    "supersedes|retired|changed our|changed my mind|get rid of|got rid of|"
    "不再|改用|改走|改由|改在|改回|换成|换掉|换用|换到|弃用|废弃|放弃|下线|停用|否决|推翻|取代|替代|"
    "迁到|迁移到|切到|切换到|原来的|原先的"
)
_HINTED = (
    "now|instead|earlier|switch|replace|changed|dropped|raised|lowered|loosened|tightened|moved|"
    "removed|increased|reduced|extended|shortened|updated|"
    "现在|改成|改为|改到|已改|调整|调到|提高到|降到|延长|缩短|去掉|删除|放宽|收紧|旧的"
)
_ADMITTING = (
    "was wrong|my mistake|i misread|misdiagnosed|i withdraw|i retract|scratch that|"
    "not the cause|wasn't the cause|isn't the cause|red herring|the real cause|the actual cause|"
    "real culprit|ruled out|rules out|my earlier diagnosis|my diagnosis|my theory|my guess|"
    "判断错|判断有误|判断不对|搞错|说错|看错|猜错|想错|误判|我错了|收回|不是这个原因|真正的原因|真正原因|"
    "实际原因|排除了"
)
_REJECTING = (
    "can't be that|that's not it|not that|not it|didn't help|did not help|didn't fix|didn't work|"
    "no change|still fails|still failing|still happens|still happening|still broken|still slow|"
    "still getting|same error|不是这个|没用|没效果|还是不行|还是报|还是一样|还是慢|还是会|问题还在"
)
_GUESSING = (
    "likely|likeliest|probably|looks like|suspect|might|may be|i think|seems|"
    "可能|应该是|看起来|估计|怀疑|大概|多半"
)


class Traits(NamedTuple):
    worth: int = LESSON
    change: int = NO_CHANGE
    changed: str = ""  # the terms of the sentences that state a change
    withdrawn: bool = False  # the next exchange takes its answer back


def of_note(text: str) -> Traits:
    return Traits(LESSON, *_change(text))


def of_exchange(question: str, answer: str, annotation: str, following: tuple[str, str]) -> Traits:
    """`following` is the next exchange's question and answer, which are empty if there is none."""
    if annotation:  # an exchange that someone annotated is worth keeping
        return of_note(f"{annotation}\n{question}\n{answer}")
    worth = _worth(question, answer)
    change = _change("" if worth == CHORE else f"{question[:300]}\n{answer}")
    return Traits(worth, *change, is_withdrawn(answer, *following))


def _change(text: str) -> tuple[int, str]:
    words = _read(text)
    for change, signs in ((STATES_CHANGE, _CHANGED), (HINTS_CHANGE, _HINTED)):
        if used := "|".join(phrases.found(words, signs)):
            sentences = phrases.sentences(text[:_READ_CHARS])
            stating = [sentence for sentence in sentences if phrases.has(_read(sentence), used)]
            return change, " ".join(dict.fromkeys(terms(" ".join(stating))))
    return NO_CHANGE, ""


def _worth(question: str, answer: str) -> int:
    kind, asked, answered = requests.kind(question), _read(question), _read(answer)
    if kind == "chore":
        return CHORE
    if kind in ("question", "fault", "paste") or phrases.starts(asked, _CORRECTING):
        return LESSON
    if phrases.has(asked + answered, _REASONS):
        return LESSON
    # A report of a few words explains nothing.
    is_full = phrases.length(answered) >= _FULL_WORDS
    return LESSON if is_full and (kind == "remark" or phrases.has(answered, _CHANGED)) else WORK


def is_withdrawn(answer: str, next_question: str, next_answer: str) -> bool:
    if phrases.has(_read(next_answer[:300]), _ADMITTING):
        return True
    # A fix that did not help may still be correct, so only a rejected guess counts as withdrawn.
    rejected = phrases.has(_read(next_question[:200]), _REJECTING)
    return rejected and phrases.has(_read(answer), _GUESSING)


def _read(text: str) -> str:
    return phrases.spaced(text[:_READ_CHARS])
