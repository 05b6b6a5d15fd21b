from tests.outdated.coding import Code


def test_the_review_mends_each_kind_of_outdated_memory(client, memory, project_dir):
    code = Code(project_dir)
    code.git("checkout", "-q", "-b", "main")
    base = code.commit({"src/pool.py": "size = 20\n"})
    memory.write("pool", "The size is in src/pool.py.")
    memory.write("freeze", "No releases.", expires="2020-01-01")
    code.git("checkout", "-q", "-b", "<b>exp")
    tip = code.commit({"src/codec.py": "import orjson\n"})
    code.turn("Try orjson", "The project now encodes JSON with orjson.")
    code.git("checkout", "-q", "main")
    code.git("mv", "src/pool.py", "src/db.py")
    [hit] = memory.exchanges()
    assert f"code at &lt;b&gt;exp@{tip[:7]}" in client.get(f"exchange?id={hit.id}").text
    page = client.get("review").text
    assert f"code at main@{base[:7]}" in page and "src/pool.py has moved to src/db.py." in page
    assert "&lt;b&gt;exp is not merged yet." in page
    for form in (
        {"do": "follow", "path": "src/pool.py"},
        {"do": "keep", "scope": "project", "topic": "freeze"},
        {"do": "forget", "scope": "archive", "topic": hit.name},
    ):
        assert all(f'name="{name}" value="{value}"' in page for name, value in form.items())
        assert client.post("review", data=form).status_code == 200
    found = memory.review()
    assert found.missing_files == found.unmerged == found.expired == ()
    assert memory.read("pool") == "The size is in src/db.py."
    (project_dir / ".agents/memory").mkdir(parents=True)
    note = "---\nexpires: 2020-01-01\n---\nSee src/pool.py."
    (project_dir / ".agents/memory/theirs.md").write_text(note, encoding="utf-8")
    assert client.get("review").text.count("This is a team note: change its file") == 2


def test_an_expired_topic_that_was_rewritten_is_not_forgotten_unseen(client, memory):
    memory.write("freeze", "No releases.", expires="2020-01-01")
    seen = memory.review().expired[0].seen
    assert f'name="seen" value="{seen}"' in client.get("review").text
    memory.write("freeze", "Release on Tuesdays.")
    form = {"do": "forget", "scope": "project", "topic": "freeze", "seen": seen}
    assert "changed meanwhile" in client.post("review", data=form).text
    assert memory.read("freeze") == "Release on Tuesdays."
