import os

import pytest

from tests.store.machines import bare


@pytest.fixture
def remote(tmp_path, monkeypatch, no_worker):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return bare(tmp_path / "remote.git")
