"""The ways that a secret is carried, as the benchmark's tuning set lists them."""

import subprocess
import sys

import pytest

from gitmem.formats import conversation
from gitmem.formats.conversation import Conversation, Exchange, Title
from gitmem.formats.redact import redact
from tests.benchmarks import redaction
from tests.formats.test_redact import BODY, armour, assert_redacted

CASES = list(redaction.cases("tuning"))
FRAMES = {
    "alone": lambda text: text,
    "CRLF": lambda text: f"Notes\n\n{text}\n\nMore\n".replace("\n", "\r\n"),
    "quoted": lambda text: "> " + text.replace("\n", "\n> ") + "\n\n### Answer\n",
}


@pytest.mark.parametrize("frame", FRAMES)
def test_each_secret_goes_whole_and_nothing_else_does(frame):
    wrong = {
        (template, result)
        for group, template, value in CASES
        if (result := redaction.outcome(group, FRAMES[frame](template), value)) != "right"
    }
    assert not wrong


def test_what_was_redacted_stays_as_it_is_and_a_conversation_still_parses():
    texts = [template.replace("§", value) for _, template, value in CASES[::3]]
    for text in texts:
        clean = redact(text).text
        assert redact(clean) == (clean, ())
        exchanges = (Exchange("a1b2c3d4", 2.0, text, text), Exchange("e5f6a7b8", 3.0, "so", "on"))
        titles = (Title(text.replace("\n", " "), 1.0),)
        stored = redact(conversation.render(Conversation("s", "dsh", titles, exchanges))).text
        first, second = conversation.parse(stored).exchanges
        assert (first.question, first.answer, second) == (clean, clean, exchanges[1])


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("DB_PASSWORD=§\nPORT=1", "Xk9f;T2q=Lm7"),
        ("DB_PASSWORD=§", "it's\"a`b\\c1"),
        ("DB_PASSWORD=§", "(Xk9f)T2q]"),
        ("DB_PASSWORD=§ ./run", "two\\ words1"),
        ("DB_PASSWORD=§", "Grüße€2024"),
        ("DB_PASSWORD=§，别外传", "abc12密码xyz9"),
        ("DB_PASSWORD=§;DB_USER=ann", "Xk9f;T2qLm7"),
        ("DB_PASSWORD=§", "Xk9f;" + "T2qLm7," * 500 + "Z"),
        ("DB_PASSWORD='§'", "it'\\''s-Xk9f"),
        ("ALTER USER ann PASSWORD '§';", "it''s-Xk9f"),
        ('password = "§"', 'Xk9f\\"T2q'),
        ('"PASSWORD=§\\nPORT=1"', "Xk9f;T2qLm7"),
        ("db:\n  password: §\n  port: 1", "correct horse battery staple"),
        ("db:\n  password: § # old\n", "Xk9f T2qLm7"),
        ("db:\n  password: >-\n    §\n    §\n  port: 1", "Xk9fT2qLm7"),
        ("Server=db;Password=§;Port=1", "my own Xk9f"),
        ("postgres://ann:§@db.lan/shop", "p@ss/w0rd"),
        ("postgres://ann:§@db/shop", "wh?t<1s>"),
        ('JWT_SECRET="§"', "my own long phrase"),
        ("DB_PASSWORD_REPLICA=§", "swordfish"),
        ("[client]\nuser = ann\npassword = §\n", "swordfish"),
        ("db:\n  password:\n    §\n  port: 1", "swordfish"),
        ('password: "§\n  §"\nport: 1', "Xk9fT2qLm7"),
        ("password = <<EOT\n§\nEOT", "Xk9fT2qLm7"),
        ("数据库密码是\n§", "Xk9fT2qLm7"),
        ("口令为“§”", "admin"),
        ("masterauth §", "Xk9fT2qLm7"),
        ("DB_PASSWORD=§", "[REDACTED];T2qLm7Zr44"),
        ("Authorization: Bearer §", "12|u8Jq2LmZ0xVt7RbN4cWy"),
    ],
)
def test_a_value_goes_whole(template, secret):
    assert_redacted(template, secret)


@pytest.mark.parametrize(
    "template",
    [
        "HASHID_SALT=§",
        "SALT=§",
        'const passwordSalt = "§";',
        "define('NONCE_SALT', '§');",
        "hashids.salt: §",
        "export AZURE_DEVOPS_EXT_PAT=§",
        "github_pat: §",
        "我的 PAT 是 §",
        "jwt.sign(payload, '§')",
        'jwt.encode({"sub": 1, "a": 2}, "§", algorithm="HS256")',
    ],
)
def test_salts_access_tokens_and_signing_keys_go(template):
    assert_redacted(template, "Hq7vRz2mKd94LwTx")


@pytest.mark.parametrize(
    "text",
    [
        "SALT_ROUNDS=10",
        "PASSWORD_SALT = os.urandom(16)",
        'TOKEN_SALT = "email-confirm"',
        'DATE_PAT = "%Y%m%dT%H%M%S.%f0Z"',
        'ID_PAT = r"^ab12[0-9a-f]{8}-x9y8z7$"',
        "COMPAT=Hq7vRz2mKd94LwTx",
        "BUILD_PATH=Hq7vRz2mKd94LwTx",
        "GH_PAT: ${{ secrets.GH_PAT }}",
        "jwt.sign(payload, 'secret')",
    ],
)
def test_what_only_resembles_them_stays(text):
    assert redact(text).text == text


def test_generated_passwords_go_whole():
    for password in redaction.random_passwords(300):
        assert_redacted('password = "§"', password)
        assert redaction.outcome("password", "DB_PASSWORD=§", password) in ("right", "missed")


@pytest.mark.parametrize("margin", ["+", "-", "> -", "-    ", "+  # ", "   12→", "k.pem-3-", "// "])
@pytest.mark.parametrize("last", [["Ab1=", armour("END")], []])
def test_a_private_key_goes_from_a_diff_or_a_listing(margin, last):
    key = f"\n{margin}".join([armour("BEGIN"), *BODY, *last])
    assert_redacted(f"@@ -1,5 +1,5 @@\n{margin}§\n\nDone.", key)


def test_a_value_is_found_across_the_blocks_of_a_large_text():
    assert_redacted("- name: DB_PASSWORD\n  value: §\n" * 12000, "Xk9fT2qLm7")


def test_ordinary_talk_of_secrets_compiles_no_pattern():
    code = (
        "import re; from gitmem.formats.redact import redact\n"
        "redact('a'); before = len(re._cache)\n"
        "redact('Why does the password reset fail when the token expires? Pass the key to auth,'\n"
        "  ' then zip the secrets folder. 修改密码以后令牌就失效了。')\n"
        "print(len(re._cache) - before)"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) == 0
