"""Over HTTP: every page in odd states, bad input, and work that must not grow with the store."""

import html
import re
from datetime import datetime
from pathlib import Path

import pytest

from gitmem import Memory
from gitmem.home import failures
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.search import fresh
from gitmem.store.git.objects import Objects
from tests.support import assert_sound, files, git
from tests.web import sample

LISTINGS = ("timeline", "notes", "profile", "daily", "conversations", "titles", "status", "check")


def alert(response):
    found = re.search(r'role="alert".*?<span>(.*?)</span>', response.text, re.S)
    return html.unescape(found[1])


def field(response, name):
    """What a browser would send back for it."""
    pattern = rf'<textarea name="{name}"[^>]*>\n(.*?)</textarea>|name="{name}" value="(.*?)"'
    return html.unescape("".join(re.search(pattern, response.text, re.S).groups("")))


def test_looking_at_an_empty_store_creates_nothing(client, project_dir, home):
    for page in (*LISTINGS, "edit", "add", "import", "dedupe", "clear", "export"):
        assert client.get(page).status_code == 200, page
    assert not (project_dir / ".dsh").exists() and not (home / "memory").exists()


def test_every_page_renders_in_chinese(client, memory):
    for page in sample.every_page(memory, "周五不发布。"):
        response = client.get(page, headers={"accept-language": "zh"})
        assert response.status_code == 200 and 'lang="zh-CN" data-theme' in response.text, page


def test_a_folder_whose_memory_is_the_global_one(client, memory, home):
    memory.write("style", "Short lines.", "global")
    inside = Project(home / "memory")
    inside.remember()
    for page in (*LISTINGS, "note?name=style"):
        url = client.base_url.join(page).copy_add_param("project", inside.key)
        assert client.get(url).status_code == 200, page


def test_a_bad_address_gets_a_message_and_is_no_failure(client, memory):
    memory.write("plans", "May.")
    memory.add_exchange("Why?", "Because.")
    for page, said in {
        "timeline?since=soonish": "is not a date",
        "timeline?op=fly": "is not an operation",
        "timeline?scope=moon": "is not a scope",
        "timeline?topic=../x": "cannot name a topic",
        "conversations?since=2021-01-01&until=2020-01-01": "ends before it starts",
        "export?until=never": "is not a date",
        "notes?scope=archive": "project or are global",
        "note?name=plan": "Did you mean 'plans'",
        "note?name=a%00b": "NUL",
        "note": "it is empty",
        "note?name=plans&at=zzz": "no commit",
        "edit?name=none": "no topic",
        "conflict?name=plans": "not a conflict copy",
        "commit?rev=": "no commit",
        "revert?rev=abcdef": "no commit",
        "exchange?id=none": "no exchange",
    }.items():
        response = client.get(page)
        assert response.status_code in (400, 404) and said in alert(response), page
    for odd in (
        "page=-1",
        "page=999999",
        "page=" + "9" * 30,
        "page=²",
        'q="%2A(%00',
        "q=%ED%A0%80",
    ):
        for page in LISTINGS:
            assert client.get(f"{page}?{odd}").status_code == 200, (page, odd)
    assert failures.recent(memory.project.home) == []


def test_a_bad_form_gets_a_message_and_keeps_what_was_typed(client, memory):
    memory.write("plans", "May.")
    before = memory.log(scope="all")
    new = {"do": "save", "base": field(client.get("edit"), "base")}
    for page, form, said in (
        ("edit", {**new, "name": "a:b", "text": "\n<Mine> & more"}, "Windows does not allow"),
        ("edit", {**new, "name": "plans", "text": "Mine"}, "of that name already"),
        ("edit", {**new, "name": "big", "text": "x" * (2 << 20)}, "larger than 1 MiB"),
        ("edit?name=plans", {"do": "save", "text": "Mine"}, "while you were editing"),
        ("note?name=plans", {"do": "move", "name": "MEMORY"}, "reserved"),
        ("add", {"do": "add", "question": "Why?", "answer": "So.", "time": "x"}, "not a date"),
        ("add", {"do": "add", "question": " ", "answer": "So."}, "question is empty"),
        ("import", {"do": "import", "pasted": "[{"}, "not valid JSON"),
        ("import", {"do": "import", "pasted": '[{"question": "Why?"}]'}, "has no time"),
        ("import", {"do": "import"}, "choose a file"),
        ("daily", {"do": "add", "line": " "}, "is empty"),
        ("conversations", {"do": "delete"}, "Tick the entries"),
        ("dedupe", {"do": "dedupe"}, "Tick the entries"),
        ("clear", {"do": "clear"}, "has changed"),
        ("status", {"do": "why", "prompt": " "}, "Type a prompt"),
        ("status", {"do": "sync"}, "No remote is set"),
        ("exchange?id=gone", {"do": "save", "answer": "Mine"}, "no exchange"),
        ("add", {"do": "fly", "answer": "Mine"}, "no such form"),
    ):
        response = client.post(page, data=form)
        assert 400 <= response.status_code < 500 and said in alert(response), (page, said)
        for name in form.keys() - {"do", "base"}:
            assert field(response, name) == form[name], (page, name)
    assert memory.log(scope="all") == before and failures.recent(memory.project.home) == []


def test_the_timeline_offers_the_name_for_a_title(client, memory):
    memory.write("api/paging", "# Long lists\n\nUse cursors.")
    for typed in ("Long lists", "Paging"):
        assert ">api/paging</a>" in client.get("timeline", params={"topic": typed}).text, typed


def test_a_merge_is_reverted_only_after_its_preview(client, memory, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    for name, each in (("theirs", Memory(memory.project.dir, tmp_path / "b")), ("ours", memory)):
        each.write(name, "Text.", "global")
        each.sync(str(tmp_path / "remote.git"))
    [merge] = memory.log(op="merge")
    shown = client.get(f"commit?rev={merge.id}").text
    assert "Preview revert" in shown and 'value="revert"' not in shown
    assert "theirs.md</a>" in client.get(f"revert?rev={merge.id}").text


def test_only_switches_can_be_set(client, memory):
    form = {"do": "switch", "key": "llm.base_url", "value": "default", "for": "default"}
    assert "no such switch" in alert(client.post("status", data=form))


def test_a_full_disk_keeps_the_text_and_shows_in_status(client, monkeypatch):
    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Memory, "add_exchange", full)
    response = client.post("add", data={"do": "add", "question": "Why?", "answer": "Mine"})
    assert "No space left" in alert(response) and field(response, "answer") == "Mine"
    assert "No space left" in client.get("status").text


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_edit_keeps_the_file_s_own_bytes(client, memory, end):
    original = f"\ufeff{end}# Plans{end}May.{end}"
    memory.write("plans", original)
    for old, new, commits in (("May", "May", 1), ("May", "June", 2)):
        form = client.get("edit?name=plans")
        sent = re.sub("\r?\n", "\r\n", field(form, "text").replace(old, new))
        client.post(form.url, data={"do": "save", "base": field(form, "base"), "text": sent})
        assert memory.read("plans") == original.replace(old, new) and len(memory.log()) == commits


def test_secrets_are_not_shown_and_not_saved(client, memory):
    secret, root = "ghp_" + "a1B2c3D4e5F6" * 3, memory.project.root("project").dir
    form = {"do": "save", "name": "keys", "base": field(client.get("edit"), "base")}
    assert "Secrets were taken out" in client.post("edit", data={**form, "text": secret}).text
    assert secret not in str(files(root))
    Path(root, "typed.md").write_text(f"The token is {secret}\n")
    for page in ("notes", "note?name=typed", "edit?name=typed", "notes?q=token", "check"):
        response = client.get(page)
        assert "typed" in response.text and secret not in response.text, page


def test_bad_files_and_plain_git_hide_nothing(client, memory):
    memory.write("plans", "May.")
    root = Path(memory.project.root("project").dir)
    (root / "binary.md").write_bytes(b"\xff\xfe\x00")
    (root / "odd #?&%.md").write_text("---\ntitle: [\n---\nStill here.\n")
    git(root, "add", ".")
    git(root, "commit", "-qm", "By hand\n\nGitmem-Op: <b>")
    assert "By hand" in client.get("timeline").text
    link = re.search(r'href="(note\?[^"]*odd[^"]*)"', client.get("notes").text)[1]
    assert "Still here." in client.get(html.unescape(link)).text
    assert "binary.md" in client.get("check").text
    assert "not UTF-8" in alert(client.get("note?name=binary"))


def test_broken_settings_are_named_on_status(client, memory):
    memory.write("plans", "May.")
    Path(memory.project.home.config_path).write_text("enabled = [")
    response = client.get("status")
    assert response.status_code == 200 and "is not valid TOML" in response.text


def test_a_global_extraction_shows_its_source_from_another_project(client, memory):
    said = "I always want short commit subjects."
    sample.extracted(sample.other_project(memory), f"{said} Really.", "style", said, "global")
    assert f"{said} Really.</a>" in client.get("timeline?op=extract").text


def test_deleting_across_projects_commits_in_each(client, memory):
    both = (memory, sample.other_project(memory))
    for each in both:
        each.add_exchange("Why?", "So.")
    chosen = re.findall(r'name="chosen" value="(.*?)"', client.get("conversations?scope=all").text)
    response = client.post("conversations", data={"do": "delete", "chosen": chosen})
    assert "Deleted 2 entries" in response.text and "Undo" in response.text
    for each in both:
        assert each.exchanges() == []
        assert_sound(each.project.root("archive").dir)


def test_no_page_reads_a_whole_root(client, memory, tmp_path, monkeypatch):
    (folder := tmp_path / "notes").mkdir()
    for n in range(70):
        (folder / f"topic-{n}.md").write_text(f"Fact {n}.")
    memory.import_(folder)
    sample.exchanges(memory, 70)
    rev = memory.write("topic-1", "Changed.").commits[0].id
    pages = [
        *("timeline", "timeline?scope=archive", f"commit?rev={rev}", "notes", "notes?page=2"),
        *("notes?q=fact", "note?name=topic-1", f"note?name=topic-1&at={rev}", "edit?name=topic-1"),
        *("profile", "daily", "conversations", "conversations?q=answer", "titles", "status"),
        f"exchange?id={memory.exchanges(limit=1)[0].id}",
    ]
    client.get("status")
    whole = []

    def spied(real):
        def spy(self, *arguments):
            whole.extend([real.__name__] * (getattr(self, "root", self).scope != "global"))
            return real(self, *arguments)

        return spy

    monkeypatch.setattr(fresh, "_SECONDS_PER_FILE", 60)
    for owner, name in ((Root, "scan"), (Objects, "entries"), (Objects, "changes")):
        monkeypatch.setattr(owner, name, spied(getattr(owner, name)))
    for page in pages:
        assert (client.get(page).status_code, whole) == (200, []), page
    assert client.get("check").status_code == 200 and whole


@pytest.mark.parametrize(
    ("time", "status"),
    [("0001-01-01", 400), ("0001-01-02", 200), ("1900-01-01", 200), ("9999-12-30 23:59", 200)],
)
def test_a_far_off_time_breaks_no_listing(client, memory, time, status):
    form = {"do": "add", "question": "When?", "answer": "Then.", "time": time}
    assert client.post("add", data=form).status_code == status
    stored = [hit.time for hit in memory.exchanges() if hit.question == "When?"]
    assert stored == ([datetime.fromisoformat(time).timestamp()] if status == 200 else [])
    for page in (*LISTINGS, "timeline?scope=archive", "export"):
        assert client.get(page).status_code == 200, page
    assert failures.recent(memory.project.home) == []


def test_the_editor_does_not_bring_back_a_cue_that_was_removed_meanwhile(client, memory):
    memory.write("db", "One.", cues=["alpha"])
    form = {"do": "save", "original": "One.", "text": "Two."}
    form |= dict.fromkeys(("first_cues", "cues"), "alpha\nbeta")
    client.post("edit?scope=project&name=db", data=form)
    assert memory.read("db") == "---\ncues: [alpha]\n---\nTwo."
