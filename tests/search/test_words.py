"""Which spellings find a text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.language import frequent
from gitmem.language.terms import terms
from gitmem.search import find, query
from tests.search.stores import found, put

FOUND = [
    ("We are deploying on Fridays.", "deployed"),
    ("The policies were rewritten.", "policy"),
    ("Lena wrote it.", "write"),
    ("Call parseInvoiceHeader first.", "invoice header"),
    ("Call parseInvoiceHeader first.", "parse_invoice_header"),
    ("Raise MAX_RETRY_COUNT.", "retries"),
    ("An HTTPServer per tenant.", "server"),
    ("See src/billing/refunds.py", "refund"),
    ("Use the dropdown.", "drop down"),
    ("PRs need a second reader.", "PR"),
    ("One VM for each tenant.", "VMs"),
    ("Pinned to 16.2.1.", "16.2"),
    ("It needs python3.11", "3.11"),
    ("Meet at the café.", "cafe"),
    ("Meet at the cafe.", "CAFÉ"),
    ("ＲＥＤＩＳ", "redis"),
    ("Развёртывание идёт ночью.", "ночью"),
    ("我们每周五部署到生产环境。", "部署"),
    ("用Redis做缓存", "redis"),
    ("用Redis做缓存", "缓存怎么做的"),
    ("小林养了一只猫。", "猫"),
    ("金曜日に本番環境へデプロイします。", "環境"),
    ("金曜日に本番環境へデプロイします。", "ﾃﾞﾌﾟﾛｲ"),
    ("금요일마다 배포를 진행합니다.", "배포"),
    ("Kubernetes runs it.", "kuberentes"),
    ("Kubernetes runs it.", "ubernetes"),
    ("The migration is slow.", "migraton"),
    ("Redis holds it.", "reddis"),
]
SYNTAX = [
    '"redis',
    "redis*",
    "redis AND",
    "NOT redis",
    "OR redis OR",
    "NEAR(redis, 2",
    "terms: redis",
    "-redis",
    "^redis",
    "{redis}",
    "redis'; DROP TABLE items; --",
    "redis\0",
    "redis \ud800",
    "redis 1.2.",
    "%redis_",
]


@pytest.mark.parametrize(("text", "asked"), FOUND)
def test_a_text_is_found_by(text, asked, notes_root):
    put(notes_root, "one.md", text)
    put(notes_root, "two.md", "Lunch is at noon. 午饭吃面条。")
    assert found(notes_root, asked) == ["one"]


def test_a_topic_is_found_by_its_name_and_header(notes_root):
    header = "---\ntitle: Shipping\ndescription: Couriers\ntags: [parcels]\n---\n"
    put(notes_root, "ops/warehouse.md", header + "Text.")
    for asked in ("warehouse", "shipping", "courier", "parcel"):
        assert found(notes_root, asked) == ["ops/warehouse"]
    assert found(notes_root, "description") == []


def test_a_word_that_is_known_is_not_taken_for_a_typo(notes_root):
    put(notes_root, "one.md", "The batch is late.")
    put(notes_root, "two.md", "The patch is late.")
    assert found(notes_root, "patch") == ["two"]
    assert found(notes_root, "xylophone") == []


def test_the_exact_version_or_pair_of_characters_comes_first(notes_root):
    put(notes_root, "a.md", "Broken in 4.12.3. 署名在底部。")
    put(notes_root, "b.md", "Broken in 4.3.12. 部署在周五。")
    assert found(notes_root, "broken in 4.12.3")[0] == "a"
    assert found(notes_root, "broken in 4.3.12")[0] == "b"
    assert found(notes_root, "部署")[0] == "b"


def test_a_query_is_never_syntax(notes_root):
    put(notes_root, "cache.md", "Redis 1.2 holds it.")
    assert {asked: found(notes_root, asked) for asked in SYNTAX} == {a: ["cache"] for a in SYNTAX}
    assert [found(notes_root, asked) for asked in ("", " ", "*", '""', "the", "_")] == [[]] * 6


@given(st.text() | st.text("ab1._ 部署の-\"'*é٣", max_size=12))
def test_any_text_is_indexed_and_found_by_itself(notes_root, text):
    put(notes_root, "2024-01-02.md", "- " + " ".join(text.splitlines()).replace("\0", " "))
    hits = found(notes_root, text)
    if set(terms(text)) & query.parse(text).weights.keys():
        assert hits == ["2024-01-02"]
    assert len(find.relevant([notes_root], text, limit=5).hits) <= 1


def test_a_word_says_less_the_more_that_software_uses_it():
    [said] = query.parse("thanks, functions timeouts Grafana").sentences
    says = [word.informativeness for word in said]
    assert says == sorted(set(says))
    assert len(stems := frequent.STEMS.split()) == len(set(stems))
