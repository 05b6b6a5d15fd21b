import re

import pytest

from gitmem.errors import GitmemError
from gitmem.web.language import Language, chinese
from tests.support import git
from tests.web import catalogue

HAN = re.compile("[一-鿿]")


def test_every_text_has_its_chinese_and_no_other_is_kept():
    assert set(chinese()["page"]) == catalogue.texts()


def test_the_chinese_has_the_same_blanks():
    for english, other in chinese()["page"].items():
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", other)), english
    for english, other in chinese()["library"].items():
        other.format(*range(english.count("{}")))


def test_what_is_retold_is_still_said():
    source = catalogue.library() + "project memory"  # said as "{scope} memory"
    pieces = (p for said in chinese()["library"] for p in re.split(r"\{\}|[.,:] ", said))
    assert [piece for piece in pieces if piece.strip(" .") not in source] == []


def test_one_and_many():
    said = [Language("en").say("{n} entr[y|ies]", n=n) for n in (0, 1, 5000)]
    assert said == ["0 entries", "1 entry", "5,000 entries"]


@pytest.mark.parametrize(
    "mistake",
    [
        *(
            lambda memory, name=name: memory.write(name, "Text.")
            for name in ("", "../x", "a:b", ".x", "MEMORY", "2020-01-01", "x" * 300, "nul", "Plans")
        ),
        lambda memory: memory.write("x", " "),
        lambda memory: memory.write("x", "x" * (2 << 20)),
        lambda memory: memory.read("plan"),
        lambda memory: memory.read("zzz"),
        lambda memory: memory.move("plans", "plans"),
        lambda memory: memory.daily(""),
        lambda memory: memory.commit("abcdef"),
        lambda memory: memory.exchange("none"),
        lambda memory: memory.add_exchange("", "Yes."),
        lambda memory: memory.add_exchange("Why?", "x" * 70000),
        lambda memory: memory.log(since="soonish"),
        lambda memory: memory.log(since="01/02/2020"),
        lambda memory: memory.resolve("plans"),
        lambda memory: memory.sync(),
        lambda memory: (memory.move("plans", "dates"), memory.forget("plans")),
        lambda memory: (memory.move("plans", to="global"), memory.forget("plans")),
        lambda memory: (git(memory.path(), "switch", "-q", "--detach"), memory.daily("x")),
        lambda memory: (git(memory.path(), "switch", "-qc", "other"), memory.daily("x")),
    ],
)
def test_what_the_library_says_of_a_mistake_is_retold(memory, mistake):
    memory.write("plans", "May.")
    with pytest.raises(GitmemError) as raised:
        mistake(memory)
    retold = re.sub("`.*?`", "", Language("zh").translate_message(str(raised.value)))
    assert HAN.search(retold) and not re.search("[a-z]+ [a-z]+ [a-z]+", retold), retold
    assert not re.search("(global|project)[ 记]", retold), retold


def test_the_browser_chooses_until_the_switch_is_used(client):
    chinese_first = {"accept-language": "fr, zh-CN;q=0.9, en;q=0.8"}
    assert "<h1>时间线</h1>" in client.get("", headers=chinese_first).text
    client.get("notes?lang=en")
    assert "<h1>Timeline</h1>" in client.get("", headers=chinese_first).text
