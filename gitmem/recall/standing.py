"""Recognise a prompt that plainly gives a standing rule or a correction.

A miss costs little, since the entry block also asks the agent to save. Only clear wordings count.
"""

import re

from gitmem.language import phrases, requests

_LASTING = "from now on|going forward|must never|must always|从今以后|今后|一律|永远不要|永远别"
_LEADING = "please|and|but|also|so|ok|no|we|you|should|must|请|那|还有|另外|我们|咱们|你"
# These count only at the start of a clause: "升级以后" means "after upgrading".
_OPENING = (
    "don't ever|do not ever|in future|remember that|remember we|以后|记住|下次别|下次不要|下次记得"
)
_PUTTING_OFF = "以后再|以后有|以后可能|以后会|以后可以|以后说|记住密码|记住我|记住登录"
# After "never" or "always", these describe what happens and prescribe nothing.
_DESCRIBING = (
    "mind|the|a|an|at|in|on|when|after|been|had|got|get|saw|seen|heard|knew|thought|did|made|ran|"
    "said|went|came|forget|end|see|null|empty|zero|true|false"
)
_CORRECTING = "no|nope|wrong|actually|不对|不是|错了|不"
_OUR_WAY = (
    "we use|we only use|we prefer|project uses|repo uses|"
    "我们用|我们只用|我们都用|我们统一|我们是用|咱们用|项目用|项目里用"
)
_NOT_OUR_WAY = "we don't use|we dont use|we do not use|我们不用|咱们不用|项目不用|我们从不"
_FORBIDDING = "no don't|no dont|no do not"
_BARE_WORDS = 8
_CONTRAST = "not|instead of|不是|不用|别用|不要用"
_ASKING = "why|what|how|where|which|who|is|are|do we|does|did|should|can we"
_ASKING_ANYWHERE = "为什么|为啥|怎么|吗"


def is_stated(prompt: str) -> bool:
    """Never true of a question or a chore."""
    # "不对" opens a correction, but by itself it reads as a report of a fault.
    kind = requests.kind(prompt.removeprefix("不对"))
    if kind in ("chore", "question", "general", "paste") or "?" in prompt or "？" in prompt:
        return False
    # Quoted words are text to put somewhere, not the user's own.
    unquoted = re.sub(r"""(?s)```.*?```|["“「][^"”」]*["”」]""", " ", prompt)
    words = phrases.spaced(unquoted)
    clauses = list(map(phrases.spaced, re.split(r"[,.;:!]\s|[，。；：！\n]|\s-\s", unquoted)))
    if phrases.has(words, _ASKING_ANYWHERE) or any(phrases.starts(it, _ASKING) for it in clauses):
        return False
    if phrases.has(words, _LASTING) or any(map(_prescribes, clauses)):
        return True
    corrects, contrasts = phrases.starts(words, _CORRECTING), phrases.has(words, _CONTRAST)
    if phrases.has(words, _OUR_WAY):
        return bool(corrects or contrasts)
    # "No, don't do that" names nothing to remember.
    if phrases.starts(words, _FORBIDDING) and phrases.length(words) > _BARE_WORDS:
        return True
    names_choice = any(phrases.starts(clause, "use|用") for clause in clauses)
    return bool(corrects and contrasts and names_choice) or any(
        phrases.starts(clause, _NOT_OUR_WAY) for clause in clauses
    )


def _prescribes(clause: str) -> bool:
    while leading := phrases.starts(clause, _LEADING):
        clause = " " + clause[len(leading) + 1 :].lstrip()
    if phrases.starts(clause, _OPENING):
        return not phrases.starts(clause, _PUTTING_OFF)
    first, verb, *_ = *clause.split(), "", ""
    is_inflected = verb.endswith(("s", "ed", "ing")) and not verb.endswith("ss")
    is_order = verb.isalpha() and not is_inflected and verb not in _DESCRIBING.split("|")
    return first in ("never", "always") and is_order
