"""Profile sections, daily entries and links, as the pages show them."""

import html
import re

from gitmem.formats.profile import SECTIONS


def test_the_profile_s_sections_are_in_the_page_s_language(client, memory):
    rev = memory.update_profile("work", add="Backend").commits[0].id
    for page in (
        "timeline",
        f"commit?rev={rev}",
        f"revert?rev={rev}",
        "note?name=profile&scope=global",
        "notes?q=backend",
    ):
        shown = client.get(page).text
        assert "Backend" in shown and not any(name in shown for name in SECTIONS), page
    assert "工作背景" in client.get("timeline", headers={"accept-language": "zh"}).text


def test_a_daily_entry_is_not_read_as_markdown(client, memory):
    path = memory.daily("Emptied __init__.py").commits[0].paths[0]
    for page in ("daily", f"note?name={path}", "notes?q=emptied"):
        assert "Emptied __init__.py" in client.get(page).text, page


def test_a_notes_links_still_lead_somewhere_after_it_moves(client, memory):
    memory.write("guests", "Expected on Monday.")
    memory.write("house/keys", "Under the mat.")
    memory.write("door", "See [who](guests.md).")
    memory.move("door", "house/gate")
    memory.write("house/gate", "And [how](keys.md).", append=True)
    memory.move("house/gate", to="global")
    page = client.get("note?name=house/gate&scope=global").text
    for label, expected in {"who": "Expected on Monday.", "how": "Under the mat."}.items():
        address = html.unescape(re.search(f'href="([^"]*)">{label}<', page)[1])
        assert expected in client.get(client.base_url.join(address)).text
