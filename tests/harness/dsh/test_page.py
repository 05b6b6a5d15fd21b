from gitmem.harness.dsh.page import Page


def test_the_page_s_server_ends_with_the_process_that_started_it(project):
    page = Page(project.home)
    assert project.key in page.url(project)
    with page._process as server:
        try:
            # In another locale the program would start itself again, without what watches stdin.
            assert "-Xutf8" in server.args
            server.stdin.close()
            server.wait(30)
        finally:
            server.kill()
