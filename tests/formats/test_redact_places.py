"""Secrets in URLs, tables and cookies, and what looks like them."""

import pytest

from gitmem.formats.redact import redact
from tests.formats.test_redact import COMMIT, PASSWORD, TOKEN, assert_redacted, patterns_compiled


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("postgres://ann:§@db:5432/shop", "ab/cd+9Z=="),
        ("amqp://john.doe:§@mq/a@b", "7x/my/secret"),
        ("postgres://ann:§@db/shop/a@b", PASSWORD),
        ("| password | § |", "hunter2x9"),
        ("> |**DB password** (prod)|`§`|Ann|\r\n", PASSWORD),
        ("| 数据库密码 | § | 勿外传 |", PASSWORD),
        ("| API key | § |", TOKEN),
        (
            "| User | Password | Host |\n|--|--|--|\n| ann | § | db01.lan |\n| bob | § | x |",
            PASSWORD,
        ),
        ("Cookie: theme=dark; sessionid=§; lang=zh-CN", "8f3a9c2e71"),
        ("Set-Cookie: connect.sid=§; Path=/a1b2c3d4e5f6g7h8i9; HttpOnly", f"s%3A{TOKEN}.a/b"),
        (f"curl -H 'cookie: BDUSS=§' -d 'id={COMMIT}'", TOKEN),
        ('{"Cookie": "a=1; JSESSIONID=§", "Set-Cookie": "SID=§"}', TOKEN),
        ('curl --cookie "session=§" example.com', TOKEN),
        ('Cookie：session="§"', TOKEN),
        ("SK：§", TOKEN),
        ("华为云的sk是§，别外传", TOKEN),
        ("OBS_SK=§", TOKEN),
        ('{"sk": "§"}', TOKEN),
        ("| SK | § |", TOKEN),
    ],
)
def test_a_secret_is_found(template, secret):
    assert_redacted(template, secret)


@pytest.mark.parametrize(
    "text",
    [
        "http://localhost:5173/@vite/client http://host:port/u/ann@b.com http://h:$PORT/a@b",
        "git+ssh://git@example.com:team/shop.git@main file://C:/Users/ann@corp/x",
        "oci://example.com:5000/app@sha256:ab12 docker://node:20-alpine@sha256:ab12",
        "http://h:{port}/a@b http://h:%d/a@b (http://localhost:3000)/@ann",
        "| password | varchar(255) |\n| password | VARCHAR2 |\n| password | `hashed` |",
        "| 密码 | varchar |\n| Reset password | SHOP-1234 |\n| token | 2026-12-25 |",
        f"| Key | Tokens |\n|--|--|\n| {COMMIT} | 12345678 |",
        "| User | Password |\n|--|--|\n| ann | see Vault |\n\n| web | nginx1.25 |",
        r"Sk = '\xa8\xaf\xb4\xb8\u02c2-\u02c5'",
        "cat f | grep password | md5sum | sort",
        "Cookie: theme=dark; lang=zh-CN; session=<id>; sid=${SID}; auth=required",
        'document.cookie = "sid=" + sid;\ncookie = Cookie(session=request.session2)',
        f'task: {COMMIT}\nSK: ORDER#20240101abc\nsk = SigningKey.generate()\nsk="order_20240101"',
    ],
)
def test_what_only_looks_like_one_stays(text):
    assert redact(text) == (text, ())


def test_clean_tables_and_talk_of_cookies_compile_no_pattern():
    clean = (
        "| Host | Disk |\n| db01.lan | 500GiB |\n"
        "Cookies: ask Ann. cookie-parser, task: 1, disk=2, skip, sk-learn, SK Hynix"
    )
    assert patterns_compiled("a", clean)[1] <= 1  # that of `sk-` keys
