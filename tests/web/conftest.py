import threading

import httpx
import pytest

from gitmem.web.server import Server


@pytest.fixture
def server(project, no_worker):
    """The real server, on a port of its own. No worker starts."""
    running = Server(project)
    thread = threading.Thread(target=running.run)
    thread.start()
    yield running
    running.stop()
    thread.join()


@pytest.fixture
def client(server):
    """Has come with the token, and sends forms as the page itself does."""
    origin = server.url.partition("/?")[0]
    options = {"follow_redirects": True, "trust_env": False, "verify": False, "timeout": 60}
    with httpx.Client(headers={"origin": origin}, **options) as opened:
        opened.base_url = opened.get(server.url).url
        yield opened
