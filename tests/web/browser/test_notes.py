from pathlib import Path

from tests.support import assert_sound
from tests.web import sample


def test_a_topic_from_writing_to_restoring(person, memory):
    memory.write("queue", "Jobs run on RabbitMQ.")
    person.follow("Notes")
    person.follow("New topic")
    person.box("Name").fill("缓存")
    person.box("Text, in Markdown").fill(
        "# Caching\n\nKeys last **30** minutes. See [jobs](queue.md)."
    )
    person.press("Preview")
    person.sees("30", ".prose strong")
    person.press("Save")
    person.follow("jobs")
    person.sees("RabbitMQ")
    person.follow("Notes")
    person.follow("Caching")
    person.follow("Edit")
    person.box("Text, in Markdown").fill("# Caching\n\nKeys last 10 minutes.")
    person.key("Control+Enter")
    person.press("Pin")
    assert [topic.id for topic in memory.list() if topic.pinned] == ["缓存"]

    person.follow("All its changes")
    person.follow("View this version", within=person.page.locator(".commit").last)
    person.sees("30", ".prose strong")
    person.press("Restore this version")
    assert "**30**" in memory.read("缓存")

    person.page.get_by_text("Move", exact=True).click()
    person.box("Name").fill("a?b")
    person.press("Move or rename")
    person.sees("Windows does not allow ?", "form [role=alert]")
    person.box("Name").fill("caching")
    person.choose("Scope", "Global")
    person.press("Move or rename")
    assert [topic.id for topic in memory.list("global")] == ["caching"]
    person.press("Forget")
    assert memory.list("global") == []
    person.press("Undo")
    assert person.texts(".rows .name") == ["Caching"]
    for root in memory.project.roots("both"):
        assert_sound(root.dir)


def test_saving_over_a_change_is_caught_and_the_text_kept(person, memory):
    memory.write("plans", "May.")
    memory.update_profile("work", add="Writes Python")
    memory.add_exchange("When?", "May.")
    exchange = memory.exchanges()[0].id
    for address, label, meanwhile, now in (
        (
            "edit?name=plans",
            "Text, in Markdown",
            lambda: Path(memory.project.root("project").dir, "plans.md").write_text("Theirs"),
            lambda: memory.read("plans"),
        ),
        (
            "profile?edit=work",
            "One fact a line",
            lambda: memory.update_profile("work", lines="Theirs"),
            lambda: "".join(memory.profile().sections["工作背景"]),
        ),
        (
            f"exchange?id={exchange}&edit=1",
            "Answer",
            lambda: memory.correct(exchange, answer="Theirs"),
            lambda: memory.exchange(exchange).answer,
        ),
    ):
        person.open(address)
        person.box(label).fill("Mine")
        meanwhile()
        person.press("Save")
        person.sees("changed while you were editing", "[role=alert]")
        person.sees("Theirs")
        assert (person.box(label).input_value(), now()) == ("Mine", "Theirs")
        person.press("Save")
        assert now() == "Mine"


def test_typed_text_survives_a_stray_click_and_a_stopped_server(person, server):
    person.open("edit")
    person.box("Text, in Markdown").press_sequentially("Mine")
    asked = []
    person.page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    with person.page.expect_event("dialog"):
        person.page.get_by_role("link", name="Timeline").click(no_wait_after=True)
    server.stop()
    while person.page.evaluate("fetch('static/icon.svg').then(() => true, () => false)"):
        pass
    person.page.get_by_role("button", name="Save").click()
    person.sees("nothing was sent", "[role=alert]")
    assert asked == ["beforeunload"] and person.box("Text, in Markdown").input_value() == "Mine"


def test_profile_and_conflict_copy(person, memory):
    person.open("profile")
    person.follow("Edit", within=person.page.get_by_role("region", name="Personal"))
    person.box("One fact a line").fill("Likes `tabs`\n\n回答请用中文")
    person.press("Save")
    person.sees("tabs", ".prose code")
    assert memory.profile().sections["个人背景"] == ["Likes `tabs`", "回答请用中文"]

    for button, kept in (
        ("Keep the current version", ["May."]),
        ("Keep the lines of both", ["June.", "May."]),
        ("Keep the copy", ["June."]),
    ):
        memory.write("plans", "May.\n")
        sample.conflict_copy(memory, "plans", "June.\n")
        person.follow("Global topics")
        person.follow("Project topics 1 conflict copy")
        person.follow("Resolve")
        assert person.texts("del, ins") == ["May.", "June."]
        person.press(button)
        assert sorted(memory.read("plans").split()) == kept and not person.texts(".alert")


def test_cues_have_a_field_of_their_own(person, memory):
    label = "Cues, one a line: what you might type when this should come to mind"
    person.open("edit")
    person.box("Name").fill("packages")
    person.box("Text, in Markdown").fill("Use pnpm.")
    person.box(label).fill("add a dependency\n安装依赖\n\n<b>npm, yarn</b>")
    person.press("Preview")
    person.press("Save")
    assert person.texts(".cues .tag") == ["add a dependency", "安装依赖", "<b>npm, yarn</b>"]
    assert person.texts(".prose") == ["Use pnpm."]

    person.follow("Edit")
    assert person.box("Text, in Markdown").input_value() == "Use pnpm."
    person.box("Text, in Markdown").fill("Use bun.")
    person.box(label).fill("安装依赖")
    memory.write("packages", None, cues=["written meanwhile"], append=True)
    person.press("Save")
    assert person.texts(".cues .tag") == ["安装依赖", "written meanwhile"]

    person.follow("Edit")
    person.follow("中文")
    person.box("联想词，每行一条：你输入什么时，应当想起这条笔记").fill("")
    person.press("保存")
    assert memory.read("packages") == "Use bun."
