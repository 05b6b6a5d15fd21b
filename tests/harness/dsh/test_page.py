import httpx

from gitmem.harness.dsh.page import Page
from gitmem.home.project import Project


def test_the_page_s_server_ends_with_the_process_that_started_it(project):
    page = Page(project.home)
    assert project.key in page.url(project)
    with page._process as server:
        try:
            # Topic names must be UTF-8 on disk in any locale.
            assert "-Xutf8" in server.args
            server.stdin.close()
            server.wait(30)
        finally:
            server.kill()


def test_the_page_follows_the_row_s_settings(memory, project):
    memory.write("cache", "Redis keys expire after 30 minutes.\n")

    def tried(overrides):
        page = Page(project.home)
        url = page.url(Project(project.dir, project.home, overrides))
        with page._process, httpx.Client(follow_redirects=True, trust_env=False) as browser:
            status = browser.get(url).url.join("status")
            form = {"do": "why", "prompt": "When do Redis keys expire?"}
            origin = {"Origin": f"http://{status.netloc.decode()}"}
            shown = browser.post(status, data=form, headers=origin).raise_for_status().text
            page._process.stdin.close()
            page._process.wait(30)
            return shown

    assert "30 minutes" in tried({})
    assert "30 minutes" not in tried({"enabled": False})
