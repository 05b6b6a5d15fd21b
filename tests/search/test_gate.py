"""The gate where most users are: on a handful of notes."""

import pytest

from gitmem.search import find
from tests.search.stores import found, put, talk

ENGLISH = {
    "deploy": "Releases go out with `make ship` from main. Staging first, then production.",
    "database": "We use PostgreSQL 16 on port 5433. Migrations are written with Alembic.",
    "package-manager": "Always use pnpm in this repository, never npm or yarn.",
    "billing": "Stripe webhooks are verified in hooks.py. Refunds need a manager's approval.",
    "flaky-ci": "ECONNREFUSED 127.0.0.1:6379 in CI means that the Redis container is not up yet.",
    "monitoring": "Grafana dashboards live in ops/. Alerts go to the on-call channel in Slack.",
    "style": "Keep functions short. Write comments that give reasons. Add a test for every fix.",
    "auth": "Sessions expire after 30 minutes. Login goes through Okta; do not add passwords.",
    "images": "Thumbnails are made by the worker with libvips and stored in the S3 bucket.",
    "i18n": "Translations come from Crowdin. Never edit the files in locales/ by hand.",
    "people": "Priya owns the checkout flow. Ask her before changing the cart.",
    "feature-flags": "Flags are in LaunchDarkly. Remove a flag two weeks after the rollout.",
    "email": "Transactional mail is sent through Postmark, with templates in MJML.",
    "search": "Product search runs on Meilisearch. Reindex at night.",
    "mobile": "The iOS app is built with Fastlane and goes to TestFlight on Fridays.",
    "logging": "Logs are JSON lines. Never log a customer's address.",
    "rate-limits": "The public API allows 100 requests a minute for each key.",
    "backups": "Snapshots are taken hourly and kept for 35 days.",
    "time-zones": "Store every timestamp in UTC and convert at the edge.",
    "licences": "No GPL dependencies. Legal has approved MIT and Apache.",
}
CHINESE = {
    "部署": "发布用 make ship，先上预发环境，再上生产环境。",
    "数据库": "我们用 PostgreSQL，端口是 5433，迁移脚本用 Alembic 写。",
    "包管理": "这个仓库只用 pnpm，不要用 npm。",
    "支付": "微信支付的回调要先验签，退款需要主管审批。",
    "缓存": "商品详情缓存在 Redis 里，十分钟过期。",
    "监控": "告警发到飞书值班群，仪表盘在 Grafana。",
    "代码风格": "函数要短，注释写原因，每个修复都要加测试。",
    "登录": "登录走短信验证码，会话三十分钟后失效。",
    "图片": "缩略图由后台任务生成，存放在对象存储里。",
    "分工": "购物车由小林负责，改之前先问她。",
    "备份": "每小时做一次快照，保留三十五天。",
    "限流": "开放平台每个密钥每分钟最多一百次请求。",
}
FRAMES = "".join(
    f"    at Layer.handle{n} (/srv/app/router/lib/layer.js:{n}:5)\n" for n in range(400)
)

# The place of the wanted note says how small a store can hold it.
WANTED = [
    (ENGLISH, "deploy", "deploy"),
    (ENGLISH, "deploy?", "deploy"),
    (ENGLISH, "How do I deploy this to the new cluster in Frankfurt?", "deploy"),
    (ENGLISH, "Can we push this to staging?", "deploy"),
    (ENGLISH, "let's release 2.4.0 to staging", "deploy"),
    (ENGLISH, "database", "database"),
    (ENGLISH, "Which port does the database listen on?", "database"),
    (ENGLISH, "Add a migration for the orders table", "database"),
    (ENGLISH, "Which package manager do we use?", "package-manager"),
    (ENGLISH, "install lodash with npm", "package-manager"),
    (
        ENGLISH,
        "Add a retry to the Stripe webhook handler so failed deliveries get queued",
        "billing",
    ),
    (ENGLISH, "Who has to approve a refund?", "billing"),
    (ENGLISH, f"why?\nError: connect ECONNREFUSED 127.0.0.1:6379\n{FRAMES}", "flaky-ci"),
    (ENGLISH, f"{FRAMES}Error: connect ECONNREFUSED 127.0.0.1:6379\n{FRAMES}help", "flaky-ci"),
    (ENGLISH, f"{FRAMES}\nThis came from the Stripe webhook, what is wrong?", "billing"),
    (ENGLISH, "Where are the Grafana dashboards?", "monitoring"),
    (ENGLISH, "search", "search"),
    (ENGLISH, "How long do we keep snapshots?", "backups"),
    (CHINESE, "部署", "部署"),
    (CHINESE, "这个服务怎么部署到新集群？", "部署"),
    (CHINESE, "帮我把这个改动发到预发环境", "部署"),
    (CHINESE, "数据库的端口是多少？", "数据库"),
    (CHINESE, "给订单表加一个迁移", "数据库"),
    (CHINESE, "用 npm 装一下 lodash", "包管理"),
    (CHINESE, "退款要谁同意？", "支付"),
    (CHINESE, "商品页的缓存多久过期", "缓存"),
    (CHINESE, f"{FRAMES}\n微信支付回调报了这个错，帮我看看", "支付"),
    (CHINESE, "购物车是谁负责的？", "分工"),
]
UNWANTED = [
    "ok",
    "OK, thanks!",
    "yes please",
    "continue",
    "go ahead",
    "继续",
    "好的",
    "嗯，可以",
    "",
    "?",
    "Run it again",
    "that's all for today",
    "今天先到这里",
    "can you do it today?",
    "今天能做完吗",
    "one more time",
    "what is 16 * 27?",
    "等十分钟再试",
    "Rename this function",
    "Write a test for the CSV parser",
    "Why does this file not compile?",
    "What is the capital of Australia?",
    "Explain how a red-black tree stays balanced",
    "Sort the list by length",
    "把这个函数改个名字",
    "给解析器写个测试",
    "解释一下红黑树的原理",
    "今天天气怎么样？适合爬山吗？",
    "这个脚本为什么跑不起来",
    f"TypeError: Cannot read properties of undefined (reading 'length')\n{FRAMES}",
]


def fill(root, notes, size):
    for name in list(notes)[:size]:
        put(root, f"{name}.md", notes[name])


def given(root, prompt, **options):
    return [hit.id for hit in find.relevant([root], prompt, limit=5, **options).hits]


@pytest.mark.parametrize("size", [3, 8, 20])
@pytest.mark.parametrize("notes", [ENGLISH, CHINESE], ids=["en", "zh"])
def test_a_small_store_speaks_when_it_should_and_only_then(notes, size, notes_root):
    fill(notes_root, notes, size)
    cases = {p: name for of, p, name in WANTED if of is notes and name in list(notes)[:size]}
    cases |= dict.fromkeys(UNWANTED)
    wrong = {
        prompt[-60:]: got
        for prompt, name in cases.items()
        if (got := given(notes_root, prompt))[:1] != [name] * bool(name) or len(got) > 2
    }
    assert wrong == {}


def test_a_topic_is_called_by_its_title_too(notes_root):
    fill(notes_root, ENGLISH, 20)
    put(notes_root, "a11y.md", "# Accessibility\n\nEvery icon needs a label.")
    assert given(notes_root, "check the accessibility of the modal") == ["a11y"]


def test_two_stack_traces_are_alike_by_their_errors_not_their_libraries(archive_root):
    trace = "Traceback (most recent call last):\n" + "".join(
        f'  File "/usr/lib/python3.12/site-packages/{name}.py", line 7, in invoke\n    {name}()\n'
        for name in ("uvicorn", "starlette", "anyio")
    )
    talk(archive_root, "s", (f"{trace}KeyError: 'tenant'", "The header was missing."))
    assert given(archive_root, f"{trace}ZeroDivisionError: division by zero") == []
    assert given(archive_root, f"{trace}KeyError: 'tenant'") == ["s-0"]


def test_a_huge_prompt_is_read_at_its_ends(notes_root):
    fill(notes_root, ENGLISH, 8)
    assert given(notes_root, "x" * (16 << 20) + "\nWho approves a Stripe refund?") == ["billing"]


def test_keywords_find_a_note_in_the_other_language(notes_root):
    fill(notes_root, ENGLISH, 20)
    assert given(notes_root, "退款要谁批准") == []
    keywords = ["退款", "批准", "refund", "approval"]
    assert given(notes_root, "退款要谁批准", keywords=keywords)[0] == "billing"


def test_a_near_miss_says_why_and_passes_without_the_gate(notes_root):
    fill(notes_root, ENGLISH, 20)
    prompt = "Write a haiku about a leaky bucket, a lighthouse and autumn rain"
    result = find.relevant([notes_root], prompt, limit=5)
    assert result.hits == []
    assert "too little" in {hit.id: why for hit, why in result.rejected}["images"]
    assert "images" in given(notes_root, prompt, gate=False)


def test_skipping_the_best_match_does_not_let_junk_in(notes_root):
    fill(notes_root, ENGLISH, 20)
    prompt = "Add a test for the Stripe webhook refund"
    assert given(notes_root, prompt, skip=lambda hit: hit.id == "billing") == []


def test_a_routine_request_does_not_recall_the_last_time_it_was_made(archive_root):
    talk(archive_root, "s", ("commit and push", "Done."), ("bump Alembic", "Now at 1.14."))
    assert given(archive_root, "commit and push") == []
    assert given(archive_root, "which Alembic version?") == ["s-1"]


@pytest.mark.parametrize("times", [1, 4])
def test_a_question_asked_before_still_gets_its_note(times, notes_root, archive_root):
    question = "Which bastion do staging deploys tunnel through nowadays?"
    put(notes_root, "route.md", "Staging deploys use the zephyr bastion, on port 2222.")
    talk(archive_root, "s", *[(question, "Understood.")] * times, title=question)
    result = find.relevant([notes_root, archive_root], question, limit=8)
    assert "route" in [hit.id for hit in result.hits]


@pytest.mark.parametrize(
    ("prompt", "wanted"),
    [
        ("how do i depoly to stagign", ["deploy"]),
        ("where are the grafanna dashbaords", ["monitoring"]),
        ("who approves a refnud?", ["billing"]),
        # Each is spelled right, and a letter away from a word in the notes.
        ("what is a stripy slack line made of, rope or tape?", []),
        ("is a flog a kind of frog?", []),
    ],
)
def test_a_prompt_is_forgiven_its_typos(prompt, wanted, notes_root):
    fill(notes_root, ENGLISH, 20)
    assert given(notes_root, prompt) == wanted


def test_a_search_matches_the_start_of_a_word(notes_root):
    fill(notes_root, ENGLISH, 20)
    put(notes_root, "cluster.md", "Use kubectl with the prod context.")
    put(notes_root, "hosting.md", "It all runs on Kubernetes.")
    assert sorted(found(notes_root, "kube")) == ["cluster", "hosting"]
    assert found(notes_root, "meili") == ["search"]
