import pytest

from gitmem.language.likeness import covers, gist, may_hold, repeats, same, signs
from gitmem.learn.facts import Note

REWORDED = [
    ("The staging server listens on port 8080.", "Staging server runs on port 8080"),
    ("The staging port is 8080.", "8080 is the staging port"),
    ("We use pnpm for packages.", "For packages, the project uses pnpm."),
    ("Prefers concise answers", "The user likes short replies."),
    ("Never deploy on Fridays.", "Don’t deploy on Friday!"),
    (
        "The deploy script must be run from the repository root.",
        "Run the deployment script from the repo root",
    ),
    ("Retries are capped at three.", "**Retries** are capped at 3"),
    ("Invoices are archived every night", "Invoices are archvied every night"),
    ("Ｒｅｄｉｓ　ｃａｃｈｅｓ ｓｅｓｓｉｏｎｓ", "redis caches sessions"),
    ("测试环境的端口是 8080。", "测试环境使用8080端口"),
    ("用户喜欢简洁的中文回答", "偏好简短的中文回复。"),
    ("Build with `npm run build`.", "build with npm run build"),
    ("不要在周五部署", "星期五不部署"),
    ("缓存三十分钟后过期", "缓存会在 30 分钟之后失效"),
]
DIFFERENT = [
    ("The staging server listens on port 8080.", "The staging server listens on port 8081."),
    ("Needs Python 3.11 or later", "Needs Python 3.12 or later"),
    ("The timeout is 30 s", "The timeout is 30 ms"),
    ("The offset is 5", "The offset is -5"),
    ("Retry 3 times, wait 5 seconds", "Retry 5 times, wait 3 seconds"),
    ("Retries are capped at three", "Retries are capped at four"),
    (
        "Alice reviews every database migration before release",
        "Alicia reviews every database migration before release",
    ),
    (
        "the monorepo installs its frontend packages with npm",
        "the monorepo installs its frontend packages with pnpm",
    ),
    ("The billing backend is written in Go", "The billing backend is written in Rust"),
    ("The billing backend is written in C++", "The billing backend is written in C#"),
    ("Customers in region A get the beta", "Customers in region B get the beta"),
    ("The staging server listens on port 8080", "The production server listens on port 8080"),
    ("Deploy the billing service on Fridays", "Never deploy the billing service on Fridays"),
    ("The cache is shared between workers", "The cache isn't shared between workers"),
    ("Redis is used", "Redis is not used"),
    ("Tracing is enabled in the nightly build", "Tracing is disabled in the nightly build"),
    ("The handler for uploads is synchronous", "The handler for uploads is asynchronous"),
    ("Prefers tabs over spaces", "Prefers spaces over tabs"),
    ("Use tabs, not spaces", "Use spaces, not tabs"),
    ("Alice reports to Bob", "Bob reports to Alice"),
    ("Alert when load > limit", "Alert when load < limit"),
    ("Call `cache.get(key)`.", "Call `cache.set(key)`."),
    ("```\ncount += 1\n```", "```\ncount -= 1\n```"),
    ("The column is `user`", "The column is `name`"),
    ("Logs go to /var/log", "Logs go to /var/run/log"),
    ("Pin react to ^18.2", "Pin react to ~18.2"),
    ("Send alerts to ann@a.com", "Send alerts to ann@b.com"),
    ("测试环境使用订单缓存", "测试环境禁用订单缓存"),
    ("测试环境的端口是 8080", "测试环境的端口是 9090"),
    ("张三负责支付模块的代码评审", "张伟负责支付模块的代码评审"),
    ("每周一发布新版本", "每周二发布新版本"),
    ("可以在周五部署", "不可以在周五部署"),
    ("订单数据存放在 MySQL 里", "订单数据存放在 MongoDB 里"),
]


@pytest.mark.parametrize("pair", REWORDED)
def test_light_rewording_is_the_same_fact(pair):
    for one, other in (pair, pair[::-1]):
        assert same(one, other)
        assert covers(gist(one), gist(other))
        assert may_hold(Note("a note", "", one).lowered, signs(other))


@pytest.mark.parametrize("pair", DIFFERENT)
def test_a_number_a_name_or_a_negation_makes_another_fact(pair):
    for one, other in (pair, pair[::-1]):
        assert not same(one, other)
        assert not covers(gist(one), gist(other))
        assert not repeats(gist(one), gist(other))


@pytest.mark.parametrize(
    ("known", "new", "covered"),
    [
        ("Use pnpm, not npm.", "The project uses pnpm.", True),
        ("Use pnpm instead of npm.", "The project uses npm.", False),
        ("The staging API listens on port 8080", "The staging API exposes port 8080", True),
        ("Staging uses port 8080 and production uses port 9090", "Staging uses port 8080", True),
        ("Staging uses port 8080 and production uses port 9090", "Staging uses port 9090", False),
        ("Staging uses the Redis cache", "Staging disables the Redis cache", False),
        ("Turn tracing on in production", "Turn tracing off in production", False),
        ("Tests use pytest", "Tests use pytest and hypothesis", False),
        ("Nightly browser tests use pytest", "Nightly browser tests use pytest and xdist", False),
        ("The Acme API key rotates monthly in the vault", "Works at Acme", False),
    ],
)
def test_a_part_is_covered_and_an_addition_is_not(known, new, covered):
    assert covers(gist(known), gist(new)) is covered


def test_words_that_the_speaker_never_said_are_rewording():
    known, new = gist("The cart cache expires nightly"), gist("The cart cache is cleared nightly")
    assert covers(known, new, quote=gist("remember, the cart cache expires nightly"))
    assert not covers(known, new, quote=gist("the cart cache is cleared nightly"))


def test_a_withdrawn_fact_is_repeated_inside_a_longer_one_but_not_by_its_change():
    old = gist("The package manager is npm")
    assert repeats(gist("The package manager for the whole monorepo is npm"), old)
    assert not repeats(gist("The package manager switched from npm to pnpm"), old)


@pytest.mark.parametrize(
    ("old", "new", "repeated"),
    [
        ("User prefers tabs.", "The user prefers tabs for indentation.", True),
        ("Uses Neovim", "The user's editor is Neovim", True),
        ("The database is PostgreSQL.", "The main database is PostgreSQL.", True),
        ("Uses Neovim", "Uses Neovim and Zed", False),
        ("Uses Neovim", "Dropped Neovim", False),
        ("The cache", "The cache is slow", False),
        ("Staging uses the Redis cache", "Staging disables the Redis cache", False),
    ],
)
def test_a_short_fact_is_repeated_with_one_more_word(old, new, repeated):
    assert repeats(gist(new), gist(old)) is repeated


@pytest.mark.parametrize(
    "pair",
    [
        ("Reviewers can squash commits", "Reviewers must squash commits"),
        ("The user table holds emails", "The team table holds emails"),
        ("他负责支付", "我负责支付"),
        ("if (!ready) abort()", "if (ready) abort()"),
        ("Undo it with git reset --hard", "Undo it with git reset hard"),
        ("Run `cp old new`", "Run `cp new old`"),
        ("`npm run serve`", "`npm run`"),
    ],
)
def test_texts_that_cannot_stand_for_each_other_are_no_duplicates(pair):
    assert not same(*pair) and not same(*pair[::-1])


def test_long_texts_differ_by_one_word():
    text = " ".join(f"Step {n} copies the ledger to bucket{n}." for n in range(60))
    assert same(text, f"{text} Thanks!")
    assert not same(text, text.replace("Step 31 copies", "Step 31 moves"))
    assert not same(text, text.replace("Step 31 copies", "Step 31 never copies"))
    assert not same(f"Ann pays Bob. {text}", f"Bob pays Ann. {text}")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Copy data from staging to prod", "Copy data to staging from prod"),
        ("Sync from db staging to db prod", "Sync to db staging from db prod"),
        ("Uses redis", "Used redis"),
        ("Works at Acme", "Worked at Acme"),
        ("Staging is not used for demos", "Staging was not used for demos"),
        ("Staging isn't public", "Staging wasn't public"),
        ("The server is on port 80", "The server was on port 80"),
    ],
)
def test_another_direction_or_tense_is_not_a_repeat_to_delete(first, second):
    assert not same(first, second, strict=True)
    assert not same(second, first, strict=True)
