import re

from tests.team.test_reading import FACT


def test_a_topic_is_shared_from_the_page_and_then_only_read(client, memory, project_dir):
    def share(preview):
        seen = re.search(r'name="seen" value="(.*?)"', preview)[1]
        return client.post("share?scope=project&name=caching", data={"do": "share", "seen": seen})

    memory.write("caching", f"{FACT}\n<private>Mine.</private>")
    assert "share?" in client.get("note?name=caching").text
    file = project_dir / ".agents/memory/caching.md"
    preview = client.get("share?scope=project&name=caching").text
    assert "Mine." not in preview and not file.exists()
    assert "Commit it" in share(preview).text and file.read_text() == f"{FACT}\n"

    file.write_text("Redis keys last <script>an hour</script>.")
    assert share(preview).status_code == 409 and "an hour" in file.read_text()
    assert "differs from yours" in client.get("team").text
    assert "differs from the team" in client.get("review").text
    assert re.search(r'href="team\?[^"]*name=caching', client.get("notes?q=redis").text)
    shown = client.get("team?name=caching").text
    assert "&lt;script&gt;an hour" in shown and 'value="forget"' not in shown
    refused = client.post("note?scope=team&name=caching", data={"do": "forget"})
    assert "only reads team notes" in refused.text and file.exists()
    share(client.get("share?scope=project&name=caching").text)
    assert file.read_text() == f"{FACT}\n"
