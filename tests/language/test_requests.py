import pytest

from gitmem.language import requests
from gitmem.search import traits

KINDS = {
    "chore": [
        "rename the variable resp to response in _auth.py",
        "look at httpx/_redact.py",
        "ok, commit that and push",
        "add a docstring to parse_config",
        "how many lines is models.py",
        "把 UserDao 里没用的 import 删了",
        "登录按钮加个圆角",
    ],
    "general": ["make this loop faster", "difference between a set and a list", "这段能简化吗"],
    "task": ["add date-fns", "expose the invoice total in the API", "给订单表加个字段"],
    "question": ["what do we use for retries?", "why was the rename undone", "端口是多少"],
    "fault": ["the import fails on Windows", "KeyError: 'tenant'", "打印没反应"],
    "remark": ["totals are a cent off", "金额差了一分钱"],
    "paste": ["rename this. " * 40],
}


@pytest.mark.parametrize(("kind", "prompts"), KINDS.items(), ids=list(KINDS))
def test_kinds_of_request(kind, prompts):
    assert {prompt: requests.kind(prompt) for prompt in prompts} == dict.fromkeys(prompts, kind)


@pytest.mark.parametrize(
    ("question", "answer", "worth"),
    [
        ("format everything", "Ran the formatter, because three files differed.", traits.CHORE),
        ("add a /health route", "Added it to server.py.", traits.WORK),
        ("add a /health route", "Added. It skips the database, to avoid restarts.", traits.LESSON),
        ("no, use uv", "Done.", traits.LESSON),
        ("为什么不用 Redis 锁", "单机重启会丢锁。", traits.LESSON),
        ("never rename columns, the ETL reads them", "Understood.", traits.LESSON),
    ],
)
def test_what_an_exchange_is_worth(question, answer, worth):
    assert traits.of_exchange(question, answer, "", ("", "")).worth == worth
