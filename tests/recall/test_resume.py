import pytest

from gitmem.recall import resume
from tests.support import FIXTURES

ANY_TIME = """
where were we?|Where was I|so, where did we leave off?|pick up where we left off yesterday
let's pick up from where I stopped|what was I doing|what were we working on?|catch me up
what did I do yesterday|finish that thing from last night|continue from last time
hey, remind me what we were in the middle of|how far did we get?|resume the previous session
carry on with yesterday's work|what's left from yesterday|what have I been working on
where did we get to last time|Continue where Codex left off yesterday|recap the last session
上次做到哪了|接着昨天的|继续上次的工作|我们刚才说到哪儿了|昨天干了啥|把昨晚没做完的做完
上回弄到哪一步了？|昨天那个接着弄|上次还剩什么没做|早，昨天进度怎么样了|我昨天在忙什么来着
"""
OPENING = """
continue|Continue.|go on|please keep going|ok, carry on|resume|proceed|let's continue|back to work
what's left?|whats next|what is still to do|where are we|any loose ends?|status?|finish it
继续|继续吧|请继续|接着做|还差什么|还剩哪些没做|下一步做什么|现在进度如何|我回来了，继续干活
"""
ORDINARY = """
continue the loop when x is None|resume upload|resume the download where it left off
add a resume button|why does continue skip the finally block|ok|thanks|yes do it|hello
what is the status code for a timeout|pick up the config from the environment|summarize this
what did we decide about retries?|what did we do about the flaky test|where did we stop logging ids
the job should continue if one file fails|move the icon to the left|show a progress bar
finish the sentence in the README|go back to using tabs|what did you do?|fix the remaining errors
遇到空值就继续循环|加一个进度条|断点续传怎么实现|上次那个超时是怎么解决的|总结一下这个文件
失败时继续执行下一个|好的|剩余库存字段改成整数|为什么任务完成后没有回调
"""


def each(prompts):
    return prompts.strip().replace("\n", "|").split("|")


@pytest.mark.parametrize(("prompts", "opening_only"), [(ANY_TIME, False), (OPENING, True)])
def test_some_prompts_ask_for_an_earlier_session_only_when_they_open_one(prompts, opening_only):
    requests = {prompt: resume.parse(prompt) for prompt in each(prompts)}
    found = {prompt: it and (it.subject, it.opening_only) for prompt, it in requests.items()}
    assert found == dict.fromkeys(requests, ("", opening_only))


def test_ordinary_prompts():
    assert [prompt for prompt in each(ORDINARY) if resume.parse(prompt)] == []


def test_model_written_prompts_of_both_kinds():
    text = (FIXTURES / "resume_prompts.txt").read_text(encoding="utf-8")
    asking, ordinary = (part.strip().splitlines()[1:] for part in text.split("\n\n"))

    def asks(prompt):
        request = resume.parse(prompt)
        return request is not None and request.certain

    assert min(len(asking), len(ordinary)) > 150
    assert [prompt for prompt in asking if not asks(prompt)] == []
    assert [prompt for prompt in ordinary if asks(prompt)] == []


def test_other_clauses_are_searched_for_unless_they_explain_an_interruption():
    assert resume.parse("Pick up where we left off. Mind the rate limiter").query == (
        "Mind the rate limiter"
    )
    assert resume.parse("my session crashed, keep going").query == ""


@pytest.mark.parametrize(
    ("prompt", "subject"),
    [
        ("continue the refund work", "refund"),
        ("where did we leave off on the OAuth migration?", "oauth migration"),
        ("what's left on invoices", "invoices"),
        ("pick up yesterday's cache task", "cache"),
        ("继续做退款", "退款"),
        ("昨天的上传功能接着做", "上传"),
        ("the refund dialog, where were we?", "refund dialog"),
        ("登录页做到哪了", "登录页"),
    ],
)
def test_the_subject_is_what_remains(prompt, subject):
    assert resume.parse(prompt).subject == subject
