from pathlib import Path

import pytest

from gitmem.errors import StoreError
from gitmem.home import scopes


@pytest.mark.parametrize("place", ["project", "home"])
def test_one_record_adds_a_scope_that_is_searched_and_never_written(memory, monkeypatch, place):
    record = scopes.Scope("shared", "docs/memory", "notes", writable=False, synced=False)
    monkeypatch.setitem(scopes.BY_NAME, "shared", record)
    for group in ("ALL", "NOTES"):
        monkeypatch.setattr(scopes, group, (*getattr(scopes, group), "shared"))
    memory.configure("project_roots", place)
    memory.write("own", "Deploy on Mondays.")
    folder = Path(memory.project.dir, "docs", "memory")
    folder.mkdir(parents=True)
    (folder / "caching.md").write_text("Prices are cached for five minutes.")
    assert [(hit.scope, hit.id) for hit in memory.search("cached")] == [("shared", "caching")]
    assert "five minutes" in memory.read("caching")
    with pytest.raises(StoreError, match="only reads"):
        memory.write("caching", "Ten minutes.", "shared")
    assert [file.name for file in folder.iterdir()] == ["caching.md"]
