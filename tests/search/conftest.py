import pytest


@pytest.fixture
def notes_root(project):
    return project.root("project")


@pytest.fixture
def archive_root(project):
    return project.root("archive")
