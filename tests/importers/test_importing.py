import json
import os
import shutil

import pytest

from gitmem import Memory
from gitmem.archive import capture
from gitmem.archive.filters import FROM_MEMORY, FROM_PAGE
from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import daily, pointers
from gitmem.harness import registry
from gitmem.importers.batch import ALREADY_THERE
from gitmem.recall import frame
from tests.archive.archived import (
    EXPORT,
    KEY,
    MEMORY_JSON,
    OLD_PROJECT,
    commits,
    folder,
    said,
    talks,
    turn,
)
from tests.support import FIXTURES, assert_sound, files

pytestmark = pytest.mark.usefixtures("no_worker")

OLD_NOTES = FIXTURES / "dsh-plugin-memory"
TIME = 1788423150120


@pytest.fixture
def source(tmp_path):
    def write(name, content):
        path = tmp_path / "source" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def entry(**fields):
    return {"question": "Which port?", "answer": "4173", "time": TIME, **fields}


def own_fields(entries):
    keys = ("time", "question", "answer", "sessionTitle", "annotation")
    return sorted(tuple(each.get(key, "") for key in keys) for each in entries)


def test_memory_json_keeps_ids_times_and_titles(memory, project):
    assert memory.import_(MEMORY_JSON).added == 7
    old = json.loads(MEMORY_JSON.read_bytes())
    for each in old["entries"]:
        hit = memory.exchange(each["id"])
        assert (hit.question, hit.answer) == (each["question"], each["answer"])
        assert hit.time == each["time"] / 1000
    titles = {talk.session: talk.titles for talk in talks(project)}
    for session, history in old["titleHistory"].items():
        assert list(titles[session]) == [(it["title"], it["at"] / 1000) for it in history]
    assert_sound(folder(project))


@pytest.mark.parametrize(
    "path", [MEMORY_JSON, EXPORT, FIXTURES / "claude-code", OLD_NOTES / "project/.dsh/memory"]
)
def test_an_import_is_one_change_and_adds_nothing_the_second_time(memory, project, path):
    planned = memory.import_(path, dry_run=True)
    assert not os.path.exists(os.path.join(project.dir, ".dsh"))
    first, second = memory.import_(path), memory.import_(path)
    assert first.added == planned.added > 0
    assert len({commit.change for commit in first.change.commits}) == 1
    assert (second.added, second.change.changed) == (0, False)
    assert [reason for _, reason in second.skipped].count(ALREADY_THERE) == first.added
    memory.undo()
    assert memory.import_(path).added == first.added


def test_an_export_adds_only_what_memory_json_lacked(memory):
    memory.import_(MEMORY_JSON)
    assert memory.import_(EXPORT).added == 1


def test_corrected_and_forgotten_exchanges_stay_so(memory, project):
    memory.import_(MEMORY_JSON)
    memory.forget("archive:m1-mtl8yudt")
    memory.correct("m2-mtl98m1j", answer="Corrected.")
    again = memory.import_(MEMORY_JSON)
    assert again.added == 0
    assert "forgotten" in dict(again.skipped)["entry 1 (m1-mtl8yudt)"]


@pytest.mark.parametrize("import_first", [True, False])
def test_a_turn_that_both_plugins_recorded_is_stored_once(memory, project, import_first):
    old = json.loads(MEMORY_JSON.read_bytes())["entries"][2]
    if import_first:
        memory.import_(MEMORY_JSON)
    turn(project, old["turn"], old["question"], old["answer"], old["sessionId"])
    talks(project)
    memory.import_(MEMORY_JSON)
    assert len(said(project)) == 7


def test_bad_entries_are_named_and_hide_no_others(memory, project, source):
    entries = [
        entry(id="twice", answer=""),
        entry(id="twice", question=f"Use {KEY} \ud83d<private>hush</private>"),
        "text",
        entry(question=None),
        entry(time=None),
        entry(time="01/02/2026"),
        entry(time=1e300),
        entry(answer={"text": "x"}),
    ]
    path = source("array.json", entries)
    result = memory.import_(path)
    assert said(project) == [("Which port?", ""), ("Use [REDACTED] ?", "4173")]
    assert result.change.redacted == ("API key",)
    causes = ["not an object", "no question", "no time", "could be", "neither", "answer is not"]
    for number, (cause, skipped) in enumerate(zip(causes, result.skipped, strict=True), 3):
        assert (skipped.item, cause in skipped.reason) == (f"entry {number}", True)
    assert memory.import_(path).added == 0


@pytest.mark.parametrize(
    "time",
    [1788423150000, "1788423150000", 1788423150, 1.78842315e12, "2026-09-03T16:12:30+08:00"],
)
def test_times_in_any_spelling(memory, source, time):
    memory.import_(source("a.json", "\ufeff" + json.dumps([entry(time=time)], indent=1)))
    assert memory.export()["entries"][0]["time"] == 1788423150000


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", json.dumps([entry(), entry()])[:-9], "not valid JSON"),
        ("a.json", "", "not valid JSON"),
        ("a.json", {"name": "package"}, "no list of entries"),
        ("a.json", {"entries": {"a": entry()}}, "no list of entries"),
        ("a.json", "7", "no list of entries"),
        ("a.json", {"entries": [entry()], "version": 2}, "version 1"),
        ("a.json", "[" * 5000, "nested"),
        ("a.json", "[]".encode("utf-16"), "UTF-8"),
        ("a.jsonl", '{"hello": 1}\n', "not a transcript of any harness"),
        ("a.jsonl", '{"hello": 1}\n'.encode("utf-16"), "UTF-8"),
        ("a.png", b"\x89PNG", "no kind"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_is_refused_whole(memory, project, source, name, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        memory.import_(source(name, content))
    assert not folder(project).exists()


def test_a_missing_or_oversized_source_is_refused(memory, source, tmp_path):
    with pytest.raises(NotFound):
        memory.import_(tmp_path / "nothing")
    os.truncate(path := source("memory.json", "["), (256 << 20) + 1)
    for each in (path, path.parent):
        with pytest.raises(InvalidInput, match="256 MiB"):
            memory.import_(each)


def test_of_several_projects_the_others_stay_out(tmp_path):
    (tmp_path / "tidewater").mkdir()
    memory = Memory(tmp_path / "tidewater")
    result = memory.import_(EXPORT)
    assert result.added == 7
    assert result.skipped == (("entry 2", r"it is from another project, C:\projects\handbook"),)
    assert "--scope all" in result.change.warnings[0]
    assert memory.import_(EXPORT, "all").added == 1


def test_other_projects_on_this_machine_stay_out_even_if_this_one_has_nothing(
    memory, source, tmp_path
):
    for name in ("blog", "wiki"):
        (tmp_path / name).mkdir()
    path = source("a.json", [entry(projectPath=str(tmp_path / name)) for name in ("blog", "wiki")])
    assert [memory.import_(path, scope).added for scope in (None, "all")] == [0, 2]


def test_an_export_round_trips(memory, tmp_path, source):
    result = memory.import_(EXPORT)
    assert "All went to shop" in result.change.warnings[0]
    exported, old = memory.export(), json.loads(EXPORT.read_bytes())
    assert own_fields(exported["entries"]) == own_fields(old["entries"])
    assert [it["time"] for it in exported["entries"]] == [it["time"] for it in old["entries"]]
    assert list(exported) == list(old)
    assert list(exported["entries"][1]) == [*old["entries"][1], "gitmem"]
    memory.import_(source("a.json", [entry(answer="  a\r\n\n", annotation="Old.")]))
    (tmp_path / "other").mkdir()
    other = Memory(tmp_path / "other")
    other.import_(source("export.json", memory.export()))
    assert own_fields(other.export()["entries"]) == own_fields(memory.export()["entries"])
    assert other.export("port 4173", since=TIME / 1000, until=TIME / 1000)["entries"][
        0
    ].items() >= {
        ("answer", "  a\r\n\n"),
        ("annotation", "Old."),
    }
    assert (other.export(scope="all")["count"], other.export(since=1788652691)["count"]) == (18, 4)


def test_of_a_projects_folder_only_the_memory_is_read(memory, source):
    old = source("README.md", "# Not a memory").parent
    for plugins in (OLD_NOTES / "project", OLD_PROJECT):
        shutil.copytree(plugins, old, dirs_exist_ok=True)
    result = memory.import_(old)
    assert (result.notes, result.exchanges) == (8, 7)
    assert "SKIP LOCKED" in memory.read("decisions/queue")
    assert [item for item, _ in result.skipped] == ["config.json"]


def test_an_archive_beside_its_memory_json_is_one_source(memory, project, tmp_path):
    shutil.copytree(OLD_PROJECT, project.dir, dirs_exist_ok=True)
    memory.import_(project.dir)
    (tmp_path / "other").mkdir()
    assert Memory(tmp_path / "other").import_(project.dir).added == 7
    memory.correct("m1-mtl8yudt", answer="Thirty minutes.")
    assert memory.import_(project.dir).added == 0


def test_exports_that_overlap_add_each_exchange_once(memory, source):
    source("memory-db-export-1.json", [entry()])
    later = source("memory-db-export-2.json", [entry(), entry(answer="4174")])
    assert memory.import_(later.parent).added == 2


def test_of_claude_codes_whole_folder_no_projects_notes_are_taken(memory, source):
    transcript = FIXTURES / "claude-code" / "interactive.transcript.jsonl"
    source("-home-me-shop/a.jsonl", transcript.read_bytes())
    projects = source("-home-me-blog/memory/style.md", "Tabs.").parents[2]
    result = memory.import_(projects)
    assert (result.notes, result.exchanges) == (0, 3)
    assert result.skipped[0].item == "-home-me-blog/memory/style.md"


def test_another_archive_is_read_as_conversations(memory, project, tmp_path):
    memory.import_(MEMORY_JSON)
    (tmp_path / "other").mkdir()
    other = Memory(tmp_path / "other")
    other.import_(folder(project))
    assert files(folder(other.project)) == files(folder(project))


@pytest.mark.parametrize(
    ("harness", "name"),
    [
        ("claude-code", "interactive"),
        ("claude-code", "headless-subagent"),
        ("codex", "interactive"),
        ("codex", "headless"),
    ],
)
def test_a_transcript_gives_what_its_hooks_captured(memory, project, tmp_path, harness, name):
    for line in (FIXTURES / harness / f"{name}.hooks.jsonl").read_bytes().splitlines():
        event = registry.adapter(harness).parse(json.loads(line))
        if event and event.step == "prompt":
            capture.note_prompt(project, event.session, event.turn, event.prompt)
        elif event and event.step == "answer":
            turn(project, event.turn, "", event.answer, event.session)
    captured = said(project)
    transcript = FIXTURES / harness / f"{name}.transcript.jsonl"
    assert memory.import_(transcript).added == 0
    (tmp_path / "other").mkdir()
    other = Memory(tmp_path / "other")
    result = other.import_(transcript)
    assert said(other.project) == captured != []
    assert {reason for _, reason in result.skipped} <= {"the turn has no final answer"}
    titles = ["Package manager choice", "Package manager chat"] if name == "interactive" else []
    assert [title for title, _ in talks(other.project)[0].titles] == titles


def test_a_fork_a_subagent_and_a_cut_line_add_nothing(memory, source):
    text = (FIXTURES / "claude-code" / "interactive.transcript.jsonl").read_text("utf-8")
    source("fork.jsonl", text.replace("ab9be972-", "00000000-"))
    source("agent.jsonl", text.replace('"isSidechain":false', '"isSidechain":true'))
    path = source("a.jsonl", "\ufeff" + text.replace("\n", "\r\n\r\n") + '{"type": "us')
    result = memory.import_(path.parent)
    assert result.added == 3
    reasons = {reason for _, reason in result.skipped}
    assert {"it is a subagent's", "the source has this turn twice", "it cannot be read"} < reasons


@pytest.mark.parametrize("has_ids", [False, True])
def test_an_older_codexs_transcript(memory, project, source, has_ids):
    def transcript(name, origin):
        rows = [("session_meta", {"id": name, "source": origin})]
        for at, question in enumerate(["用哪个队列？", "Which port?", "Never mind."]):
            events = [{"type": "task_started", "turn_id": f"t{at}"}] * has_ids + [
                {"type": "user_message", "message": question},
                {"type": "agent_message", "message": "Let me look."},
                {"type": "agent_message", "message": f"Answer {at}."},
            ]
            rows += [("event_msg", event) for event in events]
        rows.append(("event_msg", {"type": "turn_aborted"}))
        lines = (
            json.dumps({"timestamp": f"2025-10-29T00:00:{at:02}Z", "type": kind, "payload": it})
            for at, (kind, it) in enumerate(rows)
        )
        return source(f"{name}.jsonl", "\n".join(lines))

    assert [memory.import_(transcript("own", "cli")).added for _ in range(2)] == [2, 0]
    assert not memory.import_(transcript("other", {"subagent": "review"})).added
    assert said(project) == [("用哪个队列？", "Answer 0."), ("Which port?", "Answer 1.")]


def test_a_transcript_is_filtered_like_a_captured_turn(memory, project, source):
    fact, page = "We chose PostgreSQL for the job queue in May.", "Version 9 drops the old driver."
    injected = {"type": "hook_additional_context", "content": [frame.wrap(f"> Agent: {fact}")]}

    def message(kind, content):
        return {"type": kind, "uuid": "u1", "message": {"content": content}}

    rows = [
        message("user", [{"type": "text", "text": f"Use {KEY}<private>hush</private>"}]),
        {"type": "attachment", "attachment": injected},
        message("assistant", [{"type": "tool_use", "id": "t1", "name": "WebFetch"}]),
        message("user", [{"type": "tool_result", "tool_use_id": "t1", "content": f"New: {page}"}]),
        message("assistant", f"{fact} But wait. New: {page}"),
    ]
    stamp = {"sessionId": "s1", "timestamp": "2026-09-01T10:00:00Z"}
    memory.import_(source("s1.jsonl", "\n".join(json.dumps(row | stamp) for row in rows)))
    assert said(project) == [("Use [REDACTED]", f"{FROM_MEMORY} But wait. {FROM_PAGE}")]


def test_notes_keep_their_text_dates_and_pointers(memory, project, source):
    os.utime(source("Style.MD", "\ufeff# Style\r\nTabs.\r\n"), (1.7e9, 1.7e9))
    index = source("MEMORY.md", "# Index\n- [House style](Style.MD) — tabs\n- Ship on Mondays\n")
    shutil.copy(FIXTURES / "claude-code" / "memory" / "use-pnpm.md", index.parent)
    os.utime(index, (1.6e9, 1.6e9))
    assert memory.import_(index.parent).skipped == ()
    assert memory.read("Style") == "\ufeff# Style\r\nTabs.\r\n"
    assert memory.read("index-notes") == "# Index\n- Ship on Mondays\n"
    dates = {topic.id: topic.time for topic in memory.list()}
    assert (dates["Style"], dates["index-notes"]) == (1.7e9, 1.6e9)
    assert dates["use-pnpm"] <= 1798218500
    assert set(pointers.parse(memory.read("MEMORY"))) > {
        ("House style", "Style.md", "tabs"),
        ("use-pnpm", "use-pnpm.md", "Package manager choice"),
    }
    assert_sound(project.root("project").dir)


def test_notes_overwrite_nothing_and_each_one_left_out_is_named(memory, source):
    memory.write("style", "Spaces.")
    memory.write("queue", "PostgreSQL.")
    left_out = {
        "style.md": ("Tabs.", "another text"),
        "Queue.md": ("Kafka.", "only by case"),
        "gbk.md": ("缓存".encode("gbk"), "UTF-8"),
        "empty.md": ("\n", "empty"),
        "big.md": ("x" * (1 << 20) + "x", "1 MiB"),
        "profile.md": ("## 工作背景\n- Backend", "--scope global"),
        "logo.png": ("", "not Markdown"),
    }
    for name, (content, _) in left_out.items():
        source(name, content)
    result = memory.import_(source("deep/good.md", f"Key {KEY}").parent.parent)
    assert (result.added, memory.read("deep/good")) == (1, "Key [REDACTED]")
    assert memory.read("style") == "Spaces."
    assert {item: left_out[item][1] in why for item, why in result.skipped} == dict.fromkeys(
        left_out, True
    )


def test_logs_and_the_profile_are_joined_with_what_is_there(memory, source):
    memory.import_(source("2026-09-01.md", "- ours\n- both\n"))
    memory.import_(source("2026-09-01.md", "- both\n- theirs\n"))
    assert daily.entries(memory.read("2026-09-01")) == ["ours", "both", "theirs"]
    memory.update_profile("work", add="Ours")
    path = source("profile.md", "## 工作背景\n- Theirs\n- Ours\n")
    assert [memory.import_(path, "global").added for _ in range(2)] == [1, 0]
    assert memory.profile().sections["工作背景"] == ["Ours", "Theirs"]


def test_import_and_export_at_the_command_line(gitmem, project, source, tmp_path):
    path = source("a.json", [entry(), entry(time=None)])
    done = gitmem("import", path)
    assert "Reading a.json" in done.stderr
    assert done.stdout.startswith("Skipped entry 2: it has no time\n")
    assert done.stdout.endswith("Imported 1 exchange.\n")
    gitmem("export", "--since", "2026-09-01", "-o", tmp_path / "out.json")
    again = json.loads(gitmem("import", tmp_path / "out.json", "--json").stdout)
    assert again["skipped"] == [{"item": "entry 1", "reason": ALREADY_THERE}]
    assert (again["added"], len(commits(project))) == (0, 1)
