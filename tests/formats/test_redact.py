"""Secrets here are built from pieces, so that no scanner takes this file for a leak."""

import json
import random
import string
import subprocess
import sys

import frontmatter
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmem.formats import conversation, pointers
from gitmem.formats.conversation import Conversation, Exchange, Title
from gitmem.formats.redact import MARKER, redact, redact_edited

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
_random = random.Random(7)


def noise(length, alphabet=ALNUM):
    return "".join(_random.choices(alphabet, k=length))


def armour(word, kind="RSA "):
    return f"-----{word} {kind}PRIVATE" + " KEY-----"


UUID = "3f2b8c1e-9a47-4d15-b6e2-7c0d5a914e38"
COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"
TOKEN = noise(32)
PASSWORD = "Tr0ub" + "4dor!x"
JWT = "ey" + f"J{noise(33)}.eyJ{noise(50)}.{noise(43)}"
BODY = [noise(64, ALNUM + "+/") for _ in range(3)]
KEYS = {
    "openai": "sk-" + noise(48),
    "openai project": "sk-" + "proj-" + noise(150, ALNUM + "-_"),
    "anthropic": "sk-" + "ant-api03-" + noise(93, ALNUM + "-_") + "AA",
    "deepseek, dashscope": "sk-" + noise(32, HEX),
    "openrouter": "sk-" + "or-v1-" + noise(64, HEX),
    "groq": "gsk" + "_" + noise(52),
    "github": "ghp" + "_" + noise(36),
    "github fine-grained": "github" + f"_pat_{noise(22)}_{noise(59)}",
    "gitlab": "glpat" + "-" + noise(20, ALNUM + "-_"),
    "aws": "AK" + "IA" + noise(16, string.ascii_uppercase + "234567"),
    "google": "AI" + "za" + noise(35, ALNUM + "-_"),
    "slack": "xox" + f"b-{noise(12, string.digits)}-{noise(12, string.digits)}-{noise(24)}",
    "stripe": "sk" + "_live_" + noise(24),
    "npm": "npm" + "_" + noise(36),
    "pypi": "pypi" + "-AgEIcHlwaS5vcmc" + noise(70, ALNUM + "-_"),
    "hugging face": "hf" + "_" + noise(34, string.ascii_letters),
    "alibaba": "LT" + "AI" + noise(20),
    "tencent": "AK" + "ID" + noise(32),
    "volcengine": "AK" + "LT" + noise(43),
    "zhipu": f"{noise(32, HEX)}.{noise(16)}",
    "baidu": "bce-v3/" + f"ALTAK-{noise(21)}/{noise(40, HEX)}",
    "baidu access key": "ALT" + "AK" + noise(21),
    "modelscope": "ms-" + UUID,
    "jwt": JWT,
}


def assert_redacted(template, secret):
    result = redact(template.replace("§", secret))
    assert result.text == template.replace("§", MARKER)
    assert result.kinds
    assert redact(result.text) == (result.text, ())


@pytest.mark.parametrize("provider", KEYS)
def test_a_key_is_found_by_its_shape(provider):
    for template in ("§", "Use §.", "我的是§别外传", "`§`\r\n", '"a\\n§"', "İİ (§), then §"):
        assert_redacted(template, KEYS[provider])


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD=§",
        "export PGPASSWORD='§' && psql",
        "SMTP_PASS=§\r\nPORT=25",
        "db:\n  password: §\n  host: x",
        '{"password": "§", "user": "ann"}',
        r'"{\"password\":\"§\"}"',
        'password: str = "§"',
        'connect(password=b"§")',
        "$c = ['passwd' => '§'];",
        "config['password'] = '§'",
        "tool --password § --verbose",
        "tool --db-password=§",
        "mysql -u root -p§ shop",
        "sshpass -p § ssh host",
        "redis-cli -h cache -a § ping",
        "curl -u ann:§ https://example.com",
        "postgres://ann:§@db:5432/shop",
        "redis://:§@cache",
        "Server=db;Pwd=§;Port=1",
        "<password>§</password>",
        "**Password:** §",
        "- **password**: `§`",
        "The password is §.",
        "The password for the staging db is §.",
        "docker login -u ann -p § example.com",
        "İstanbul password = §",
        "数据库密码：§，不要外传",
        "密码是 §",
        "密码改成§了",
        "密码 §",
        "口令为“§”",
        "> password: §\n> next",
        "- [password: §](db.md) — password=§",
    ],
)
def test_a_password_is_found_by_its_place(template):
    assert_redacted(template, PASSWORD)


@pytest.mark.parametrize(
    "template",
    [
        "API_KEY=§",
        "apiKey: '§',",
        "X-Api-Key: §",
        "aws_secret_access_key = §",
        "AMAP_KEY=§",
        "API_KEY_PROD=§",
        '"client_secret":"§"',
        "//registry.example.com/:_authToken=§",
        "tool --token §",
        "https://discord.com/api/webhooks/123456789012345678/§",
        "https://example.com/?page=1&access_token=§&x=1",
        "Authorization: Bearer §",
        '{"Authorization": "Basic §"}',
        "send bearer § along",
        "my api key is §",
        "密钥是 §",
        "我的key是§",
        "令牌：§。",
        "https://hooks.slack.com/services/§",
        "git clone https://§@example.com/shop.git",
    ],
)
def test_a_token_is_found_by_its_place(template):
    assert_redacted(template, TOKEN)
    assert_redacted(template, COMMIT)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("ARK_API_KEY=§", UUID),
        ("DB_PASSWORD=§", "swordfish"),
        ("  password: §\n", "swordfish"),
        ("password: §", "hunter2"),
        ("password=§", "password123"),
        ("password=§", "Admin_2024"),
        ("password: §", "my_s3cret_pw"),
        ("password: §", "john.doe1985"),
        ("密码：§", "123456"),
        ("密码是§", "Abc@1234"),
        ("passphrase = '§'", "correct horse battery staple"),
        ("mysql://root:§@db/shop", "p@ss:w0rd"),
        ("mysql://root:§@db/shop", "pa#ss1"),
        ("JWT_SECRET=§", "supersecret"),
        ("token=§", noise(3000)),
        ("AWS_SECRET_ACCESS_KEY=§", "wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYzq81Lm0aQe"),
    ],
)
def test_plain_and_awkward_values(template, secret):
    assert_redacted(template, secret)


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\n> ", "\n    ", "\\n", " ", '\\n" +\n  "'])
@pytest.mark.parametrize(
    "lines",
    [
        [armour("BEGIN"), *BODY, "Ab1=", armour("END")],
        [armour("BEGIN", ""), *BODY, "Ab1c", armour("END", "")],
        [armour("BEGIN"), "Proc-Type: 4,ENCRYPTED", "", *BODY, armour("END")],
        [armour("BEGIN", "OPENSSH "), *BODY],
        [*BODY, "Ab==", armour("END")],
    ],
    ids=["whole", "short last line", "encrypted", "end cut", "start cut"],
)
def test_a_private_key_goes_and_what_is_around_it_stays(lines, joint):
    assert_redacted("Here:\n> §\n\n### Answer\n\n> Thanks\n", joint.join(lines))


def test_a_cut_key_does_not_swallow_the_text_before_a_later_end_line():
    template = f"> §\n\n## Next exchange\n\n> It closes with {armour('END')}\n"
    assert_redacted(template, "\n> ".join([armour("BEGIN"), *BODY]))


@pytest.mark.parametrize(
    "text",
    [
        f"Fixed in {COMMIT}, request {UUID}; see {COMMIT[:32]}.conversationlogs",
        f"cache_key = {COMMIT}\nkey: {UUID}\nnext_page_token={TOKEN}\nPUBLIC_KEY={TOKEN}",
        "token = get_token()\npassword = getpass.getpass()\nsecret = secrets.token_hex(32)",
        "password: str\npassword: SecretStr\npassword: string;\npassword: Optional[str] = None",
        "private_key: Ed25519PrivateKey | None\nprivate_key: ed25519.Ed25519PrivateKey",
        "MLKEM768X25519PrivateKey = hpke.MLKEM768X25519PrivateKey",
        'api_key=os.environ["X"]\napiKey: process.env.OPENAI_API_KEY\npassword=self.password2',
        "login(password=password1, token=token_v2)\nif password == other1234:",
        'PASSWORD=${VAR}\nPASSWORD=$DB_PW\nPASSWORD="$(cat f)"\ntoken: ${{ secrets.T0KEN }}',
        "API_KEY=<your-key>\nAPI_KEY=your_api_key_here\nsk-" + "x" * 32,
        "max_tokens = 1024\nmax_token = 100000\ntoken_count: 12345678\nbypass=abc123456",
        "task-0123456789abcdef0123456789abcdef sk-learn sk-learn-compatible-estimators",
        "hf_hub_download npm_config_registry ASIAN AKIA LTAI",
        "https://example.com:8080/a@b ssh://git@example.com:22/x https://user:${PW}@host",
        "postgres://user:password@localhost/db",
        "ssh://continuous-integration-bot@example.com http://localhost:8080#a@b",
        "Bearer authentication, Authorization: Bearer <token>, Authorization: Basic credentials",
        "The password is stored in 1Password. The token is short-lived. Password: ask Ann.",
        "password: required\npassword: rotated\nThe password is bcrypt-hashed",
        "密码是必填项。密钥：见 1Password。密码：bcrypt 哈希。密码为 8-20 位。密钥是 RSA-2048。",
        '"password": "Enter your password"\ninput("Password: ") + suffix("x")',
        'PASSWORD_FIELD = "password"\n"password": "string?"\nurl = "?password="+pw+"&a"',
        "PWD: '/Users/ann'\nOID_DIGEST_KEY = '1.2.840.113549.1.9.4'",
        "PWD=/home/ann/shop\nprivate_key: ~/.ssh/id_ed25519\nmysql -u root -p shop",
        "secret: my-app-tls-v2\ntoken: 2026-12-25T10:00:00Z",
        f"A key file starts with {armour('BEGIN')} and ends with {armour('END')}.",
        "-----BEGIN PUBLIC KEY-----\n" + "\n".join(BODY) + "\n-----END PUBLIC KEY-----",
    ],
)
def test_code_and_prose_stay(text):
    assert redact(text) == (text, ())


@pytest.mark.parametrize(
    "said",
    [
        KEYS["openai"] + " works",
        'password="hunter22',
        "password=`hunter22",
        "密码是“hunter22",
        "\n".join([armour("BEGIN"), *BODY]),
    ],
)
def test_a_conversation_and_a_pointer_still_parse(said):
    title = Title(said.replace("\n", " "), 1.0)
    exchanges = (Exchange("a", 2.0, said, said), Exchange("b", 3.0, "next", "one"))
    text = redact(conversation.render(Conversation("s", "dsh", (title,), exchanges))).text
    first, second = conversation.parse(text).exchanges
    assert (first.question, first.answer) == (redact(said).text,) * 2
    assert second == exchanges[1]
    assert "hunter22" not in text
    [pointer] = pointers.parse(redact(f"- [{title.title}](db.md) — about it").text)
    assert (pointer.path, pointer.summary) == ("db.md", "about it")


def test_secrets_are_found_all_through_a_large_text():
    assert_redacted(("缓存 " * 300 + "password=§\n") * 700, PASSWORD)


def test_kinds_are_named_once_in_order():
    text = f"{KEYS['github']} password={PASSWORD} token={KEYS['github']}"
    assert redact(text).kinds == ("GitHub token", "password")


@pytest.mark.parametrize("start", ["", "\ufeff", "\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "line",
    [
        "title: § is the key",
        "tags: [a, use §, b]",
        "tags: ['mysql -p', mysql -p, mysql -phunter22]",
        "tags: [password=hunter22, b]",
        "db: {password: hunter22, x: y}",
        "title: 'password=''hunter22'' §'",
        'title: "password=`hunter22"',
        "title: 'password=\"hunter22'",
        "title: " + json.dumps('password="hunter22" §'),
        "pem: |\n  " + "\n  ".join([armour("BEGIN"), *BODY]),
    ],
)
def test_front_matter_still_parses(start, line_end, line):
    text = f"{start}---\n{line}\npinned: true\n---\n§\n".replace("§", KEYS["openai"])
    result = redact(text.replace("\n", line_end)).text
    post = frontmatter.loads(result.removeprefix("\ufeff"))
    assert (post["pinned"], post.content) == (True, MARKER)
    assert not any(secret in result for secret in (KEYS["openai"], "hunter22", BODY[0]))


PIECES = st.sampled_from(
    [
        *KEYS.values(),
        TOKEN,
        PASSWORD,
        MARKER,
        "password",
        "token",
        "密码",
        "是",
        "Bearer ",
        "DB_PASSWORD=",
        "name: ",
        "value: ",
        "mysql -p",
        "password: |\n  ",
        ";",
        "://",
        "a",
        "1",
        "\r\n",
        "> ",
        "---\n",
        *" \n:=\"'\\@-_.,[]()",
    ]
)


@settings(max_examples=400)
@given(st.lists(PIECES, max_size=14).map("".join))
def test_redaction_is_idempotent_and_keeps_the_lines(text):
    result = redact(text)
    assert redact(result.text) == (result.text, ())
    assert [result.text.count(end) for end in "\r\n"] == [text.count(end) for end in "\r\n"]
    assert bool(result.kinds) == (result.text != text)


def patterns_compiled(*texts):
    """How many regular expressions a new process compiles to redact each text in turn."""
    code = (
        "import json, re, sys; from unittest import mock\n"
        "from gitmem.formats.redact import redact\n"
        "for text in json.load(sys.stdin):\n"
        "    with mock.patch('re.compile', wraps=re.compile) as spy: redact(text)\n"
        "    print(spy.call_count)"
    )
    counts = subprocess.check_output([sys.executable, "-c", code], input=json.dumps(texts).encode())
    return [int(count) for count in counts.split()]


def test_clean_text_compiles_next_to_nothing():
    clean = "The key is the URL; tokens expire. 缓存一天。The task-list is at https://example.com"
    for_clean, for_secret = patterns_compiled(clean, f"password={PASSWORD}")
    assert for_clean <= 1 and for_secret > 0


def test_a_telegram_token_is_found():
    assert_redacted("https://api.telegram.org/bot123456789:§/getMe", "AA" + noise(33))


@pytest.mark.parametrize(
    "text",
    [
        "密码为 AES-256-GCM 加密",
        "The token is JWT-RS256.",
        "The password for the db is in 1Password, and the key for the cache is user:123:profile.",
        "The password for admins is required.",
        "The first pass of the build is 120000 lines.",
        "The token for the next page is page_2_of_10.",
    ],
)
def test_talk_about_secrets_stays(text):
    assert redact(text) == (text, ())


@pytest.mark.parametrize("at", [0, 1, 700, 1499, 1500])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([], ["password=hunter2x9Qz"]),
        (["password:", "", "end."], ["password:", "  hunter2x9Qz", "", "end."]),
        (["password: |", "", "and", "  hunter2x9Qz"], ["password: |", "  hunter2x9Qz"]),
        (["password=hunter2x9Qz"], ["password=hunter2x9Qz", "more"]),
    ],
)
def test_an_edit_of_a_long_text_loses_its_secret(at, old, new):
    rows = [f"- line {number} of a long index" for number in range(1500)]
    before, after = ("\n".join([*rows[:at], *edit, *rows[at:]]) for edit in (old, new))
    assert redact_edited(after, redact(before).text) == redact(after).text != after
