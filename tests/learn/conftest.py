import pytest

from gitmem.home import queue
from tests.chat_server import ChatServer
from tests.learn.extracting import Learner


@pytest.fixture
def learner(project_dir, monkeypatch):
    """A project with a scripted model. No worker starts: the test runs the jobs itself."""
    monkeypatch.setattr(queue, "wake", lambda home: None)
    with ChatServer([{}]) as server:
        yield Learner(project_dir, server)
