import mimetypes
import re
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest

ADD = {"do": "add", "line": "Shipped."}


def bare(url, **options):
    """A request with no cookie."""
    return httpx.get(url, trust_env=False, verify=False, **options)


def test_nothing_is_served_without_the_token(server, client, memory):
    memory.write("plans", "The launch is in May.")
    origin = client.headers["origin"]
    for url in (origin, f"{origin}/?token=wrong", f"{origin}/?token=", f"{origin}/?token=é"):
        assert bare(url).status_code == 403
    for page in ("", "note?name=plans", "export", "static/page.js"):
        assert client.get(page).status_code == 200
        assert bare(client.base_url.join(page)).status_code == 403
        assert bare(client.base_url.join(page), headers={"cookie": "gitmem=x"}).status_code == 403


def test_the_token_becomes_a_cookie_and_leaves_the_address(server):
    response = bare(f"{server.url}&project=abc")
    folder, _, query = response.headers["location"].partition("?")
    assert (response.status_code, query) == (303, "project=abc")
    cookie = response.headers["set-cookie"]
    assert f"Path={folder};" in cookie and "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert server.url.partition("token=")[2] not in cookie


def test_the_token_given_to_a_browser_works_once(server):
    given = []
    server.open_in(given.append)
    assert [bare(given[0]).status_code for _ in range(2)] == [303, 403]


@pytest.mark.parametrize(
    "host", ["example.test:{port}", "127.0.0.1.example.test:{port}", "127.0.0.1"]
)
def test_another_host_is_refused_even_with_the_token(server, client, host):
    headers = {"host": host.format(port=urlsplit(server.url).port)}
    assert bare(server.url, headers=headers).status_code == 403
    assert client.get("notes", headers=headers).status_code == 403


@pytest.mark.parametrize("origin", ["http://example.test", "http://127.0.0.1:1", "null", None])
def test_a_form_from_elsewhere_changes_nothing(client, memory, origin):
    request = client.build_request("POST", "daily", data=ADD)
    del request.headers["origin"]
    request.headers.update({"origin": origin} if origin else {})
    assert client.send(request).status_code == 403
    assert memory.log() == []
    assert client.post("daily", data=ADD).status_code == 200
    assert [(commit.op, commit.harness) for commit in memory.log()] == [("daily", "web")]


def test_a_link_changes_nothing(client, memory):
    rev = memory.write("plans", "May.").commits[0].id
    for page in ("daily?do=add&line=x", f"revert?rev={rev}&do=revert", "note?name=plans&do=forget"):
        assert client.get(page).status_code == 200
    assert [commit.id for commit in memory.log()] == [rev]


def test_the_script_has_its_type_whatever_the_system_says(request):
    mimetypes.add_type("text/plain", ".js")
    response = request.getfixturevalue("client").get("static/page.js")
    assert response.headers["content-type"].startswith("text/javascript")


def test_every_response_has_the_policy(server, client):
    for response in (*map(client.get, ("", "export", "none", "static/page.js")), bare(server.url)):
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert not re.search(r"unsafe|\*|http|data:", policy)


def test_only_known_projects_and_their_own_files_are_reached(client, memory, project_dir, tmp_path):
    memory.write("plans", "May.")
    (project_dir / "outside.md").write_text("Not memory.")
    assert client.get("notes", params={"project": str(tmp_path)}).status_code == 404
    for page in ("note", "edit", "conflict"):
        response = client.get(page, params={"name": "../../outside"})
        assert response.status_code == 400 and "Not memory." not in response.text
    assert client.get("static/%2e%2e/guard.py").status_code == 404


@pytest.mark.parametrize(
    "back", ["//example.test/?a=b", "https://example.test/?a", "javascript:x?a"]
)
def test_a_form_leads_back_only_to_our_pages(client, memory, back):
    rev = memory.write("plans", "May.").commits[0].id
    asked = {"params": {"rev": rev, "back": back}, "follow_redirects": False}
    response = client.post("revert", data={"do": "revert"}, **asked)
    assert response.headers["location"].startswith("timeline?")


def test_it_listens_on_loopback_only(server):
    assert server._socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_address_first_and_ends_on_ctrl_c(project_dir):
    command = [sys.executable, "-P", "-m", "gitmem", "-C", project_dir, "web", "--no-open"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as process:
        try:
            with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
                assert "Timeline · shop" in browser.get(process.stdout.readline().strip()).text
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0 and "Traceback" not in process.stderr.read()


def test_a_taken_port_is_named(gitmem):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is taken" in gitmem("web", "--port", port, "--no-open", code=1).stderr
