import pytest

from tests.chat_server import ChatServer
from tests.learn.extracting import Learner


@pytest.fixture
def learner(project_dir, no_worker):
    """A project with a scripted model. No worker starts: the test runs the jobs itself."""
    with ChatServer([{}]) as server:
        yield Learner(project_dir, server)
